package demo

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/warmtop/warmtop/model"
)

// rolloutWriter writes a Codex thread, on a subscription.
type rolloutWriter struct {
	*logFile
	total  model.Usage
	callID string
}

func (r *rolloutWriter) getPath(startedAt model.Millis) string {
	timestamp := startedAt.Time()
	return filepath.Join("sessions", timestamp.Format("2006/01/02"), "rollout-"+timestamp.Format("2006-01-02T15-04-05-")+r.id+".jsonl")
}

func (r *rolloutWriter) writeRow(now model.Millis, kind, payload string, values ...any) {
	line := fmt.Appendf(nil, `{"timestamp":"%v","ordinal":%d,"type":%q,"payload":{`, now, r.rowCount, kind)
	r.write(append(fmt.Appendf(line, payload, values...), "}}\n"...))
	r.rowCount++
}

func (r *rolloutWriter) writeHeader(now model.Millis, system string, tools []string) {
	r.writeRow(now, "session_meta", `"session_id":%q,"id":%[1]q,"timestamp":"%v","cwd":%s,"originator":%q,"cli_version":"0.154.0",`+
		`"source":"vscode","model_provider":"openai","base_instructions":{"text":%s},"dynamic_tools":%s`,
		r.id, now, encodeString(r.workspace), r.originator, encodeString(system), encodeTools(tools))
}

var collaborationMode = encodeString(generateText("working together", 3800))

func (r *rolloutWriter) writePrompt(now model.Millis, text, modelID, effort string) {
	r.turnCount++
	r.writeRow(now, "event_msg", `"type":"task_started","turn_id":%q,"model_context_window":%d`, r.turnID(), contextWindow)
	r.writeRow(now, "turn_context", `"turn_id":%q,"model":%q,"collaboration_mode":{"settings":{"developer_instructions":%s}},"effort":%q`,
		r.turnID(), modelID, collaborationMode, effort)
	r.writeRow(now, "response_item", `"type":"message","role":"user","content":[{"type":"input_text","text":%s}]`, encodeString(text))
	r.writeRow(now, "event_msg", `"type":"item_completed","turn_id":%q,"item":{"type":"UserMessage","content":[{"type":"text","text":%s}]}`,
		r.turnID(), encodeString(text))
}

func formatCodexUsage(usage model.Usage) string {
	return fmt.Sprintf(`{"input_tokens":%d,"cached_input_tokens":%d,"cache_write_input_tokens":%d,"output_tokens":%d,`+
		`"reasoning_output_tokens":0,"total_tokens":%d}`, usage.Prompt(), usage.CacheRead, usage.CacheWrite, usage.Output, usage.Tokens())
}

// formatQuotaWindow returns the JSON of a rate-limit window whose usage grows linearly over length.
func formatQuotaWindow(now model.Millis, length time.Duration) string {
	start := model.ToMillis(now.Time().Truncate(length))
	return fmt.Sprintf(`{"used_percent":%d,"window_minutes":%.0f,"resets_at":%d}`,
		10+60*now.Sub(start)/length, length.Minutes(), start.Add(length).Time().Unix())
}

func (r *rolloutWriter) writeReply(now model.Millis, usage model.Usage, text, tool string) {
	r.total.Add(usage)
	r.callID = r.newRowID("call_")
	r.writeRow(now, "event_msg", `"type":"item_completed","turn_id":%q,"item":{"type":"AgentMessage","content":[{"type":"Text","text":%s}]}`,
		r.turnID(), encodeString(text))
	r.writeRow(now, "response_item", `"type":"message","role":"assistant","content":[{"type":"output_text","text":%s}]`, encodeString(text))
	if tool != "" {
		r.writeRow(now, "response_item", `"type":"function_call","name":%q,"arguments":"{}","call_id":%q`, tool, r.callID)
	}
	r.writeRow(now, "token_usage_record", `"thread_id":%q,"turn_id":%q,"response_id":%q,"usage":%s,"thread_token_usage":%s`,
		r.id, r.turnID(), r.newRowID("resp_"), formatCodexUsage(usage), formatCodexUsage(r.total))
	r.writeRow(now, "event_msg", `"type":"token_count","info":{"total_token_usage":%s,"last_token_usage":%s,"model_context_window":%d},`+
		`"rate_limits":{"limit_id":"codex","primary":%s,"secondary":%s,"plan_type":"plus"}`,
		formatCodexUsage(r.total), formatCodexUsage(usage), contextWindow, formatQuotaWindow(now, 5*time.Hour), formatQuotaWindow(now, 7*model.Day))
	if tool == "" {
		r.writeRow(now, "event_msg", `"type":"task_complete","turn_id":%q,"last_agent_message":%s`, r.turnID(), encodeString(text))
	}
}

func (r *rolloutWriter) writeToolResult(now model.Millis, text string) {
	output := encodeString(text)
	r.writeRow(now, "event_msg", `"type":"item_completed","turn_id":%q,"item":{"type":"CommandExecution","stdout":%s,`+
		`"aggregated_output":%[2]s,"formatted_output":%[2]s}`, r.turnID(), output)
	r.writeRow(now, "response_item", `"type":"function_call_output","call_id":%q,"output":%s`, r.callID, output)
}

func (r *rolloutWriter) writeCompaction(now model.Millis) {
	r.writeRow(now, "compacted", `"message":"","replacement_history":[]`)
}
