package decode

import (
	"bytes"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// transcriptEvent is one line of a transcript, or one row of transcript_events.
type transcriptEvent struct {
	kind, id, thinking           []byte
	firstKeptEntryID, workingDir []byte
	time                         model.Millis
	isFork                       bool
	tokensBefore, tokensAfter    int64
	message                      message
	// wrappedEvent is the event inside a line of a cold archive.
	wrappedEvent []byte
}

// read decodes line. If isUsageOnly is set it stops at a tool result, which has most of a transcript's bytes and
// no usage, unless the line appears truncated or joined to a call.
func (e *transcriptEvent) read(r *JSONReader, line []byte, isUsageOnly bool) error {
	*e = transcriptEvent{message: message{isUsageOnly: isUsageOnly, toolCalls: e.message.toolCalls[:0]}}
	afterRole := func() {
		if isUsageOnly && e.message.role == toolRole && endsWithBrace(line) && !containsUsage(line) {
			r.Stop()
		}
	}
	err := r.ReadDocument(line, func(key []byte) {
		switch string(key) {
		case "type":
			e.kind = r.ReadBytes()
		case "id":
			e.id = r.ReadBytes()
		case "timestamp":
			e.time = r.ReadTimestamp()
		case "message":
			e.message.read(r, afterRole)
		case "parentSession":
			e.isFork = len(r.ReadBytes()) > 0
		case "cwd":
			e.workingDir = r.ReadBytes()
		case "thinkingLevel":
			e.thinking = r.ReadBytes()
		case "firstKeptEntryId":
			e.firstKeptEntryID = r.ReadBytes()
		case "tokensBefore":
			e.tokensBefore = r.ReadCount()
		case "tokensAfter":
			e.tokensAfter = r.ReadCount()
		case "row":
			r.ReadMember("event_json", func() { e.wrappedEvent = r.ReadBytes() })
		default:
			r.Skip()
		}
	})
	if err == nil && e.wrappedEvent != nil {
		return e.read(r, e.wrappedEvent, isUsageOnly)
	}
	return err
}

// containsUsage reports whether line contains a usage object. It searches for braces, which are much rarer in text
// than quotes.
func containsUsage(line []byte) bool {
	for {
		brace := bytes.IndexByte(line, '{')
		if brace < 0 {
			return false
		}
		if bytes.HasSuffix(bytes.TrimRight(line[:brace], ": \t"), []byte(`"usage"`)) {
			return true
		}
		line = line[brace+1:]
	}
}

type transcriptDecoder struct {
	RecordBuilder
	reader JSONReader
	event  transcriptEvent
}

func (t *transcriptDecoder) DecodeLine(line []byte, _ int64) error {
	return readWithRecovery(line, `{"type":"message"`, t.readEvent)
}

func (t *transcriptDecoder) readEvent(line []byte) error {
	if err := t.event.read(&t.reader, line, true); err != nil {
		return err
	}
	if t.event.message.role == toolRole {
		t.recordToolResult(line)
	}
	return t.applyEvent(&t.event)
}

func (t *transcriptDecoder) applyEvent(e *transcriptEvent) error {
	switch string(e.kind) {
	case "message":
		return t.addMessage(&e.message, e.time)
	case "session":
		if t.SessionID == "" {
			t.SessionID = sanitize.Label(string(e.id))
			t.IsFork = e.isFork
			t.Workspace = computeDirDigest(string(e.workingDir))
		}
		t.UpdateTimeRange(e.time)
	case "compaction":
		t.addEvent(model.AfterCompaction, model.SessionEvent{
			Time: e.time, Kind: model.CompactionEvent, TokensBefore: e.tokensBefore, TokensAfter: e.tokensAfter,
		})
	case "reset":
		t.addEvent(model.AfterReset, model.SessionEvent{Time: e.time, Kind: model.ResetEvent})
	case "thinking_level_change":
		level := sanitize.Label(string(e.thinking))
		if t.Thinking != "" && level != t.Thinking {
			t.addEvent(model.AfterThinkingChange, model.SessionEvent{Time: e.time, Kind: model.ThinkingEvent, From: t.Thinking, To: level})
		}
		t.Thinking = level
	case "model_change", "custom", "custom_message", "leaf", "branch_summary", "label", "session_info":
	case "":
		// Early transcripts, and the wrappers of a cold archive, have no type.
		return t.addMessage(&e.message, e.time)
	default:
		return NewUnknownEventError(e.kind, e.message.usage.normalize())
	}
	return nil
}
