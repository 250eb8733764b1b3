package demo

import (
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/warmtop/warmtop/model"
)

// claudeLogWriter writes a Claude Code session.
type claudeLogWriter struct {
	*logFile
	callID string
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)

func (l *claudeLogWriter) getPath(model.Millis) string {
	return filepath.Join("projects", notAlphanumeric.ReplaceAllString(l.workspace, "-"), l.id+".jsonl")
}

// writeRow writes a row with leadingFields before its uuid and trailingFields after its timestamp.
func (l *claudeLogWriter) writeRow(now model.Millis, leadingFields, trailingFields string) {
	parent := l.newRowID("")
	l.rowCount++
	l.write(fmt.Appendf(nil, `{"parentUuid":%q,"isSidechain":false,%s,"uuid":%q,"timestamp":"%v"%s,"userType":"external",`+
		`"entrypoint":"sdk-cli","cwd":%s,"sessionId":%q,"version":"2.1.281"}`+"\n", parent, leadingFields, l.newRowID(""), now, trailingFields, encodeString(l.workspace), l.id))
}

func (l *claudeLogWriter) writeHeader(now model.Millis, system string, tools []string) {
	l.writeRow(now, fmt.Sprintf(`"attachment":{"type":"prompt_snapshot","systemPrompt":["You are running inside OpenClaw.",%s],"tools":%s},`+
		`"type":"attachment"`, encodeString(system), encodeTools(tools)), "")
}

func (l *claudeLogWriter) writePrompt(now model.Millis, text, modelID, effort string) {
	l.model = modelID
	l.effort = effort
	l.write(fmt.Appendf(nil, `{"type":"queue-operation","operation":"dequeue","timestamp":"%v","sessionId":%q}`+"\n", now, l.id))
	l.writeRow(now, fmt.Sprintf(`"type":"user","message":{"role":"user","content":%s}`, encodeString(text)), "")
}

func (l *claudeLogWriter) writeReply(now model.Millis, usage model.Usage, text, tool string) {
	l.callID = l.newRowID("")
	var longWriteTokens int64
	if l.hasLongWrites {
		longWriteTokens = usage.CacheWrite
	}
	writeBlock := func(content, stopReason string, output int64) {
		l.writeRow(now, fmt.Sprintf(`"message":{"id":"msg_%s","type":"message","role":"assistant","model":%q,"content":[%s],"stop_reason":%s,`+
			`"usage":{"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d,`+
			`"service_tier":"standard","cache_creation":{"ephemeral_1h_input_tokens":%d,"ephemeral_5m_input_tokens":%d}}},`+
			`"requestId":"req_%[1]s","type":"assistant"`,
			l.callID, l.model, content, stopReason, usage.Input, usage.CacheWrite, usage.CacheRead, output, longWriteTokens, usage.CacheWrite-longWriteTokens),
			fmt.Sprintf(`,"effort":%q`, l.effort))
	}
	content := fmt.Sprintf(`{"type":"text","text":%s}`, encodeString(text))
	if tool == "" {
		writeBlock(content, `"end_turn"`, usage.Output)
		return
	}
	writeBlock(content, "null", 1)
	writeBlock(fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, l.callID, tool), `"tool_use"`, usage.Output)
}

func (l *claudeLogWriter) writeToolResult(now model.Millis, text string) {
	output := encodeString(text)
	l.writeRow(now, fmt.Sprintf(`"type":"user","message":{"role":"user","content":[{"tool_use_id":"toolu_%s","type":"tool_result","content":%s}]}`,
		l.callID, output), fmt.Sprintf(`,"toolUseResult":{"type":"text","file":{"content":%s}}`, output))
	l.writeRow(now, `"attachment":{"type":"total_tokens_reminder","text":"There is room left."},"type":"attachment"`, "")
}

func (l *claudeLogWriter) writeCompaction(now model.Millis) {
	l.writeRow(now, `"type":"system","subtype":"compact_boundary"`, `,"compactMetadata":{"trigger":"auto"}`)
}
