package codex_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/decode/codex"
	"github.com/warmtop/warmtop/core/decode/decodetest"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

func TestCodexDecoder_RunningTotals(t *testing.T) {
	count := func(second, total, last int) string {
		return decodetest.FormatCodexRow(second, "event_msg", fmt.Sprintf(`"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},`+
			`"last_token_usage":{"input_tokens":%d,"cached_input_tokens":100,"output_tokens":5}}`, total, last))
	}
	log := decodetest.DecodeLog(t, codex.Runtime,
		decodetest.FormatCodexRow(0, "session_meta", `"id":"t"`),
		decodetest.FormatCodexRow(1, "event_msg", `"type":"user_message","message":"hello"`),
		decodetest.FormatCodexRow(2, "turn_context", `"model":"gpt-5"`),
		decodetest.FormatCodexRow(3, "event_msg", `"type":"token_count","info":null`),
		decodetest.FormatCodexRow(4, "response_item", `"type":"function_call","name":"shell","arguments":"{}"`),
		decodetest.FormatCodexRow(5, "response_item", `"type":"function_call_output","output":"x"`),
		count(6, 900_000_000, 1000), count(7, 900_000_000, 1000),
		decodetest.FormatCodexRow(8, "response_item", `"type":"message","role":"assistant","content":[]`),
		count(9, 900_001_200, 1200))
	decodetest.AssertEqual(t, "usage", decodetest.ListUsage(log), "[{900 5 100 0} {1100 5 100 0}]")
	decodetest.AssertEqual(t, "start", log.Requests[0].Time, decodetest.AtSecond(2))
	decodetest.AssertEqual(t, "in flight", log.PendingRequestTime, model.Millis(0))
}

func TestCodexDecoder_SkipsCopiedHistory(t *testing.T) {
	log := decodetest.DecodeLog(t, codex.Runtime,
		decodetest.FormatCodexRow(0, "session_meta", `"session_id":"root","id":"child","subagent_history_start_ordinal":4`),
		decodetest.FormatCodexRow(1, "session_meta", `"session_id":"root","id":"root"`),
		decodetest.FormatCodexRow(2, "compacted", `"message":""`),
		decodetest.FormatCodexRow(4, "event_msg", `"type":"task_started","turn_id":"a"`),
		decodetest.FormatCodexRow(5, "token_usage_record", `"response_id":"r","usage":{"input_tokens":50,"cached_input_tokens":20,"cache_write_input_tokens":25}`))
	decodetest.AssertEqual(t, "ids", []string{log.SessionID, log.Parent}, "[child root]")
	decodetest.AssertEqual(t, "title", log.Title, "subagent:child")
	decodetest.AssertEqual(t, "marks", len(log.Events), 0)
	decodetest.AssertEqual(t, "usage", decodetest.ListUsage(log), "[{5 0 20 25}]")
	decodetest.AssertEqual(t, "trigger", log.Requests[0].Trigger, model.Subagent)
}

func TestCodexDecoder_RejectsInvalidCounts(t *testing.T) {
	for _, usage := range []string{`{"input_tokens":9,"output_tokens":1e12}`, `{"input_tokens":9,"output_tokens":oops}`, `{"input_tokens":9,`} {
		log, errs := decodetest.DecodeLines(codex.Runtime.NewDecoder(nil, nil), []string{decodetest.FormatCodexRow(1, "token_usage_record", `"turn_id":"t","response_id":"r","usage":`+usage)})
		if len(errs) != 1 || len(log.Requests) != 0 {
			t.Errorf("%s: %d calls with errors %v, expected no call and one error", usage, len(log.Requests), errs)
		}
	}
}

func TestCodexDecoder_KeysAfterPayload(t *testing.T) {
	more := func(row string) string { return strings.TrimSuffix(row, "}") + `,"metadata":{"a":1}}` }
	log := decodetest.DecodeLog(t, codex.Runtime, more(decodetest.FormatRecordRow(1)), more(decodetest.FormatLimitsRow(2, 5, 6)), more(decodetest.FormatCodexRow(3, "turn_context", `"model":"gpt-5"`)))
	decodetest.AssertEqual(t, "calls", len(log.Requests), 1)
	decodetest.AssertEqual(t, "readings", len(log.Quotas), 2)
	decodetest.AssertEqual(t, "model", log.DecoderState.Rates.Model, "gpt-5")
}

func TestCodexDecoder_CompactsEqualReadings(t *testing.T) {
	lines := []string{decodetest.FormatRecordRow(1)}
	for second := 2; second < 500; second++ {
		lines = append(lines, decodetest.FormatLimitsRow(second, second/200, 40))
	}
	log := decodetest.DecodeLog(t, codex.Runtime, lines...)
	seen := func(timestamp model.Millis) (text string) {
		for _, quota := range session.MergeQuotas(nil, &log.RuntimeMetadata, timestamp) {
			text += fmt.Sprintf("%v at %v; ", quota.RemainingRatio, quota.SeenAt.Sub(decodetest.LogStartTime).Seconds())
		}
		return text
	}
	decodetest.AssertEqual(t, "readings", len(log.Quotas), 8)
	decodetest.AssertEqual(t, "now", seen(0), "0.98 at 499; 0.6 at 499; ")
	decodetest.AssertEqual(t, "earlier", seen(decodetest.AtSecond(300)), "0.99 at 200; 0.6 at 2; ")
}

func TestCodexDecoder_RepeatedTruncatedLimits(t *testing.T) {
	truncated := strings.TrimSuffix(decodetest.FormatLimitsRow(2, 5, 6), "}")
	for name, firstRow := range map[string]string{
		"per-call rows":  decodetest.FormatRecordRow(1),
		"running totals": decodetest.FormatCodexRow(1, "session_meta", `"id":"t"`),
	} {
		log, errs := decodetest.DecodeLines(codex.Runtime.NewDecoder(nil, nil), []string{firstRow, truncated, truncated})
		decodetest.AssertEqual(t, name+": errors", len(errs), 2)
		decodetest.AssertEqual(t, name+": readings", len(log.Quotas), 0)
	}
}
