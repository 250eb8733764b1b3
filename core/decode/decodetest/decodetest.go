// Package decodetest formats and decodes the rows of runtime logs, for tests.
package decodetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

// LogStartTime is the timestamp at which test logs start.
var LogStartTime = model.ToMillis(time.Date(2026, 9, 14, 9, 0, 0, 0, time.UTC))

// AtSecond returns the timestamp that is seconds after LogStartTime.
func AtSecond(seconds int) model.Millis {
	return LogStartTime.Add(time.Duration(seconds) * time.Second)
}

// DecodeLines passes lines to decoder, and returns its first session and all errors.
func DecodeLines(decoder decode.Decoder, lines []string) (records model.SessionRecords, errs []error) {
	for _, line := range lines {
		if err := decoder.DecodeLine([]byte(line), 0); err != nil {
			errs = append(errs, err)
		}
	}
	return decoder.Records()[0], errs
}

// DecodeLog decodes lines as a log of runtime. Any error fails the test.
func DecodeLog(t *testing.T, runtime *decode.Runtime, lines ...string) model.SessionRecords {
	t.Helper()
	records, errs := DecodeLines(runtime.NewDecoder(nil, nil), lines)
	if errs != nil {
		t.Fatal(errs)
	}
	return records
}

// ListUsage returns the usage of each request.
func ListUsage(records model.SessionRecords) (all []model.Usage) {
	for _, request := range records.Requests {
		all = append(all, request.Usage)
	}
	return all
}

// FindFlagged returns the indexes of the requests that have flag.
func FindFlagged(records model.SessionRecords, flag model.Flags) (indexes []int) {
	for i, request := range records.Requests {
		if request.Flags.Has(flag) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// AssertEqual compares the printed forms of actual and expected, so that expected can be a string.
func AssertEqual[Actual, Expected any](t *testing.T, label string, actual Actual, expected Expected) {
	t.Helper()
	if fmt.Sprint(actual) != fmt.Sprint(expected) {
		t.Errorf("%s: got %v, expected %v", label, actual, expected)
	}
}

// FormatCodexRow returns a rollout row of type kind. payload is the members of an object, without braces.
func FormatCodexRow(second int, kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"%v","ordinal":%d,"type":%q,"payload":{%s}}`, AtSecond(second), second, kind, payload)
}

// FormatRecordRow returns a token_usage_record whose response id and input count derive from second.
func FormatRecordRow(second int) string {
	return FormatCodexRow(second, "token_usage_record", fmt.Sprintf(`"turn_id":"t","response_id":"r%d","usage":{"input_tokens":%[1]d},"thread_token_usage":{}`, second))
}

// FormatLimitsRow returns a token_count whose 5-hour and weekly windows are short and long percent used.
func FormatLimitsRow(second, short, long int) string {
	return FormatCodexRow(second, "event_msg", fmt.Sprintf(`"type":"token_count","info":null,"rate_limits":{"limit_id":"codex",`+
		`"primary":{"used_percent":%d,"window_minutes":300},"secondary":{"used_percent":%d,"window_minutes":10080}}`, short, long))
}

// FormatClaudeRow returns a Claude Code row with the JSON members in fields.
func FormatClaudeRow(second int, fields string) string {
	return fmt.Sprintf(`{"parentUuid":null,%s,"uuid":"u%d","timestamp":"%v","sessionId":"s"}`, fields, second, AtSecond(second))
}

// FormatClaudeReply returns an assistant row with output tokens. more is appended to its members.
func FormatClaudeReply(second int, id string, output int, more string) string {
	return FormatClaudeRow(second, fmt.Sprintf(`"message":{"id":%q,"model":"claude-opus-4-6","content":[],"stop_reason":"end_turn",`+
		`"usage":{"input_tokens":3,"cache_creation_input_tokens":9000,"output_tokens":%d}},"type":"assistant"%s`, id, output, more))
}
