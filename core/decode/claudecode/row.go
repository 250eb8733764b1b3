package claudecode

import (
	"bytes"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

var rowPrefix = decode.RowPrefix{Text: `{"parentUuid":`, Signature: `Uuid":`, SignatureOffset: len(`{"parent`)}

// row accumulates the fields of one line, so that a truncated line has no effect on the records.
type row struct {
	line, kind, subtype           []byte
	time                          model.Millis
	session, agent, workingDir    []byte
	isSidechain, isMeta           bool
	id, model, effort, stopReason []byte
	ttl, credential, shapeHash    []byte
	isToolResult                  bool
	trigger                       model.Trigger
	call                          model.Request
	toolCalls                     []string
	tools                         *decode.ToolSet
	system                        []byte
	tokensBefore, tokensAfter     int64
	byteCount                     int
	err                           error
}

// ignoredRowTypes lists the row types that contain no information about calls.
var ignoredRowTypes = []string{
	"agent-color", "agent-name", "agent-setting", "ai-title", "api-request-blob", "atis-latch", "attribution-snapshot",
	"bridge-session", "content-replacement", "continued-in", "cost-state", "custom-title", "file-history-delta",
	"file-history-snapshot", "last-prompt", "mode", "permission-mode", "pr-link", "progress", "queue-operation", "summary",
	"tag", "task-summary", "tools-used", "worktree-state",
}

func (d *logDecoder) readField(key []byte) {
	j, r := &d.json, &d.row
	switch string(key) {
	case "type":
		if r.kind = j.ReadBytes(); slices.Contains(ignoredRowTypes, string(r.kind)) {
			d.skipRemainder()
		}
	case "userType":
		// The remaining fields are the same in every row.
		if j.Skip(); string(r.kind) == "assistant" && r.time != 0 && r.call.Tokens() > 0 && len(d.Requests) > 0 {
			d.skipRemainder()
		}
	case "subtype":
		r.subtype = j.ReadBytes()
	case "timestamp":
		r.time = j.ReadTimestamp()
	case "sessionId":
		r.session = j.ReadBytes()
	case "agentId":
		r.agent = j.ReadBytes()
	case "cwd":
		r.workingDir = j.ReadBytes()
	case "isSidechain":
		r.isSidechain = j.ReadTrue()
	case "isMeta", "isCompactSummary":
		r.isMeta = j.ReadTrue() || r.isMeta
	case "message":
		j.ReadObject(d.readMessageField)
	case "effort":
		r.effort = j.ReadBytes()
	case "promptCacheRequested":
		r.ttl = j.ReadBytes()
	case "credential":
		r.credential = j.ReadBytes()
	case "shapeHash":
		r.shapeHash = j.ReadBytes()
	case "attachment", "shape":
		j.ReadObject(d.readPromptField)
	case "compactMetadata":
		j.ReadObject(d.readCompactionField)
	default:
		j.Skip()
	}
}

// skipRemainder stops parsing the line, unless it appears corrupt. This skips most of a log's bytes.
func (d *logDecoder) skipRemainder() {
	if d.row.line != nil && rowPrefix.IsSingleRow(d.row.line) {
		d.json.Stop()
	}
	d.row.line = nil
}

func (d *logDecoder) readMessageField(key []byte) {
	j, r := &d.json, &d.row
	switch name := string(key); {
	case name == "id":
		r.id = j.ReadBytes()
	case name == "model":
		r.model = j.ReadBytes()
	case name == "stop_reason":
		r.stopReason = j.ReadBytes()
	case name == "usage":
		r.call, r.err = j.ReadUsage()
	case name == "content" && j.IsAtString():
		d.readText()
	case name == "content":
		j.ReadArray(func() { j.ReadObject(d.readBlockField) })
	default:
		j.Skip()
	}
}

func (d *logDecoder) readBlockField(key []byte) {
	j, r := &d.json, &d.row
	switch name := string(key); {
	case name == "tool_use_id":
		j.Skip()
		r.isToolResult = true
		d.skipToolResult()
	case name == "name" && len(r.toolCalls) < decode.MaxToolCalls:
		r.toolCalls = append(r.toolCalls, sanitize.Label(string(j.ReadBytes())))
	case name == "text" && r.id == nil && r.model == nil:
		d.readText()
	default:
		j.Skip()
	}
}

// readText reads the text of a user message. Claude Code also stores local notices as user messages, and sends no
// request for them.
func (d *logDecoder) readText() {
	r := &d.row
	text := d.json.ReadText()
	for _, notice := range []string{"<local-command-", "[Request interrupted"} {
		if bytes.HasPrefix(text, []byte(notice)) {
			r.stopReason = []byte(notice)
		}
	}
	if r.trigger == model.UnknownTrigger {
		r.trigger = d.DetectTrigger(text)
	}
}

// skipToolResult extracts a tool result's timestamp, which follows its text, without parsing that text.
func (d *logDecoder) skipToolResult() {
	r := &d.row
	const length = len("2026-01-01T00:00:00.000Z")
	end := bytes.Index(r.line, []byte(`Z",`)) + 1
	if end < length || string(r.kind) != "user" || !bytes.HasSuffix(r.line[:end-length], []byte(`"timestamp":"`)) {
		return
	}
	var timestamp time.Time
	if timestamp.UnmarshalText(r.line[end-length:end]) == nil && timestamp.Sub(d.LastEventTime.Time()).Abs() < model.Day {
		r.time = model.ToMillis(timestamp)
		d.skipRemainder()
	}
}

// readPromptField reads a field of a prompt_snapshot or of a request shape, and skips other attachments.
func (d *logDecoder) readPromptField(key []byte) {
	j, r := &d.json, &d.row
	switch string(key) {
	case "type":
		if r.subtype = j.ReadBytes(); string(r.subtype) != "prompt_snapshot" {
			r.kind = []byte("attachment")
			d.skipRemainder()
		}
	case "systemPrompt":
		d.readSnapshot()
	case "system":
		r.system = j.ReadRaw()
	case "tools":
		r.tools = decode.ReadToolSet(j.ReadRaw())
	default:
		j.Skip()
	}
}

// readSnapshot slices the system prompt and the tools out of a line in the standard layout, without parsing them.
func (d *logDecoder) readSnapshot() {
	r := &d.row
	_, rest, _ := bytes.Cut(r.line, []byte(`"systemPrompt":`))
	if end := bytes.Index(rest, []byte(`],"`)); end > 1 && rest[end-1] == '"' && rest[end-2] != '\\' && rowPrefix.IsSingleRow(r.line) {
		list, hasTools := bytes.CutPrefix(rest[end:], []byte(`],"tools":`))
		if hasTools {
			r.tools = decode.ReadToolSet(decode.TrimToLastBracket(list))
		}
		if r.tools != nil || !bytes.Contains(list, []byte(`"tools":`)) && !hasTools {
			r.kind = []byte("attachment")
			r.system = rest[:end+1]
			d.json.Stop()
			return
		}
	}
	r.system = d.json.ReadRaw()
}

func (d *logDecoder) readCompactionField(key []byte) {
	switch string(key) {
	case "preTokens":
		d.row.tokensBefore = d.json.ReadCount()
	case "postTokens":
		d.row.tokensAfter = d.json.ReadCount()
	default:
		d.json.Skip()
	}
}
