package codex_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/decode/codex"
	"github.com/warmtop/warmtop/core/decode/decodetest"
	"github.com/warmtop/warmtop/internal/property"
)

// permuteKeys re-encodes value with the members of each object in random order, and padding around each member.
// Strings and numbers retain their encoding, as does total_token_usage, whose text is hashed into request IDs.
func permuteKeys(random *rapid.T, value []byte, padding string) string {
	var reader decode.JSONReader
	var members []string
	switch value[0] {
	case '{':
		if err := reader.ReadDocument(value, func(key []byte) {
			member := string(bytes.TrimSpace(reader.ReadRaw()))
			if string(key) != "total_token_usage" {
				member = permuteKeys(random, []byte(member), padding)
			}
			members = append(members, fmt.Sprintf("%q%s:%[2]s%s", key, padding, member))
		}); err != nil {
			random.Fatalf("%s: got error %v, expected a valid object", value, err)
		}
		return "{" + padding + strings.Join(rapid.Permutation(members).Draw(random, "members"), padding+","+padding) + padding + "}"
	case '[':
		var items []json.RawMessage
		if err := json.Unmarshal(value, &items); err != nil {
			random.Fatalf("%s: got error %v, expected a valid array", value, err)
		}
		for _, item := range items {
			members = append(members, permuteKeys(random, item, padding))
		}
		return "[" + padding + strings.Join(members, ","+padding) + "]"
	}
	return string(value)
}

// The decoder stops early and skips by byte searches. Neither may depend on the layout of a row, or match text
// that resembles a key.
func TestCodexDecoder_IndependentOfKeyOrderAndWhitespace(t *testing.T) {
	const decoy = `"\",\"role\":\"user\",\"name\":\"x\",\"item\":{\"type\":\"A\"},\"usage\":{\"input_tokens\":1},\"rate_limits\":null,Z\",\""`
	payloads := [][2]string{
		{"response_item", `"type":"message","id":TEXT,"role":"assistant"`},
		{"response_item", `"type":"message","id":TEXT,"role":"user"`},
		{"response_item", `"type":"function_call","arguments":TEXT,"name":"r\u0065ad"`},
		{"response_item", `"type":"custom_tool_call","input":TEXT,"name":"exec"`},
		{"response_item", `"type":"web_search_call","query":TEXT`},
		{"response_item", `"type":"function_call_output","output":TEXT`},
		{"event_msg", `"type":"task_started","note":TEXT,"turn_id":"t"`},
		{"event_msg", `"type":"item_completed","turn_id":TEXT,"item":{"type":"UserMessage","content":[{"text":"[cron:1 a]"}]}`},
		{"event_msg", `"type":"item_completed","turn_id":TEXT,"item":{"type":"AgentMessage","content":[{"text":"[cron:1 a]"}]}`},
		{"event_msg", `"type":"token_count","note":TEXT,"rate_limits":{"plan_type":"pro","primary":{"used_percent":SMALL,"window_minutes":300}}`},
		{"event_msg", `"type":"token_count","rate_limits":{"limit_id":"spark","primary":{"used_percent":SMALL,"window_minutes":300}},"note":TEXT`},
		{"event_msg", `"type":"token_count","note":TEXT,"rate_limits":null`},
		{"token_usage_record", `"turn_id":TEXT,"response_id":"rSMALL","usage":{"input_tokens":1SMALL},"more":{"usage":{"input_tokens":7}}`},
		{"token_usage_record", `"usage":{"input_tokens":1SMALL},"note":TEXT,"response_id":"rSMALL"`},
		{"event_msg", `"type":"token_count","info":{"total_token_usage":{"input_tokens":9SMALL},"last_token_usage":{"input_tokens":1SMALL,"output_tokens":5}}`},
		{"event_msg", `"type":"token_count","info":{"last_token_usage":{"input_tokens":1SMALL}},"rate_limits":{"primary":{"used_percent":7,"window_minutes":300}}`},
		{"event_msg", `"type":"user_message","message":"[cron:1 a]","note":TEXT`},
		{"event_msg", `"type":"agent_message","message":"[cron:1 a]","note":TEXT`},
		{"event_msg", `"type":"task_complete","turn_id":"t","last_agent_message":TEXT`},
		{"turn_context", `"model":"gpt-SMALL","collaboration_mode":{"settings":{"developer_instructions":TEXT}},"effort":"levelSMALL"`},
		{"session_meta", `"session_id":"s","id":"s","cwd":"/srv/a","originator":"openclaw","model_provider":"openai","base_instructions":{"text":TEXT}`},
	}
	property.Check(t, func(random *rapid.T) {
		var standardRows, permutedRows []string
		for i, payload := range rapid.SliceOfN(rapid.SampledFrom(payloads), 1, 20).Draw(random, "rows") {
			text := rapid.SampledFrom([]string{`""`, decoy, `"` + strings.Repeat("long ", 80) + `"`}).Draw(random, "text")
			members := strings.NewReplacer("TEXT", text, "SMALL", fmt.Sprint(rapid.IntRange(1, 2).Draw(random, "number"))).Replace(payload[1])
			row := decodetest.FormatCodexRow(i, payload[0], members)
			standardRows = append(standardRows, row)
			padding := rapid.SampledFrom([]string{"", " "}).Draw(random, "padding")
			if rapid.Bool().Draw(random, "hasStandardEnvelope") {
				object := permuteKeys(random, []byte("{"+members+"}"), padding)
				row = decodetest.FormatCodexRow(i, payload[0], object[1:len(object)-1])
			} else {
				row = padding + permuteKeys(random, []byte(row), padding)
			}
			permutedRows = append(permutedRows, row)
		}
		expected, standardErrs := decodetest.DecodeLines(codex.Runtime.NewDecoder(nil, nil), standardRows)
		actual, permutedErrs := decodetest.DecodeLines(codex.Runtime.NewDecoder(nil, nil), permutedRows)
		actual.ToolResults, expected.ToolResults = nil, nil // These are sizes in bytes.
		if err := errors.Join(append(standardErrs, permutedErrs...)...); err != nil || !reflect.DeepEqual(actual, expected) {
			random.Fatalf("rows:\n%s\nerror %v\n  actual %+v\nexpected %+v", strings.Join(permutedRows, "\n"), err, actual, expected)
		}
	})
}
