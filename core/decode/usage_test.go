package decode_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

func newUsage(input, output, read, write int64) model.Usage {
	return model.Usage{Input: input, Output: output, CacheRead: read, CacheWrite: write}
}

func formatReply(counts string) string {
	return `{"type":"message","message":{"role":"assistant","provider":"p","model":"m","timestamp":1790000005000,"usage":` + counts + "}}"
}

func decodeTranscript(t *testing.T, prompts []string, lines ...string) model.SessionRecords {
	t.Helper()
	decoder := decode.New(decode.Transcript, nil, prompts)
	for _, line := range lines {
		if err := decoder.DecodeLine([]byte(line), 0); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	return decoder.Records()[0]
}

func TestTranscript_NormalizesProviderUsage(t *testing.T) {
	for name, test := range map[string]struct {
		counts   string
		expected model.Usage
	}{
		"OpenClaw": {`{"input":1,"output":2,"cacheRead":3,"cacheWrite":4,"totalTokens":999}`, newUsage(1, 2, 3, 4)},
		"Anthropic": {
			`{"input_tokens":1,"output_tokens":2,"cache_read_input_tokens":30,"cache_creation_input_tokens":4}`,
			newUsage(1, 2, 30, 4),
		},
		"Responses": {
			`{"input_tokens":100,"output_tokens":2,"input_tokens_details":{"cached_tokens":60}}`, newUsage(40, 2, 60, 0),
		},
		"Responses with writes": {
			`{"input_tokens":100,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}`, newUsage(10, 0, 60, 30),
		},
		"Chat Completions": {
			`{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":5}}`,
			newUsage(35, 7, 60, 5),
		},
		"DeepSeek": {
			`{"prompt_tokens":100,"completion_tokens":7,"prompt_cache_hit_tokens":64,"prompt_cache_miss_tokens":36}`,
			newUsage(36, 7, 64, 0),
		},
		"Gemini": {
			`{"promptTokenCount":100,"cachedContentTokenCount":70,"candidatesTokenCount":5,"thoughtsTokenCount":3}`,
			newUsage(30, 8, 70, 0),
		},
		"Gemini CLI":            {`{"input_tokens":100,"cached":70,"output_tokens":5}`, newUsage(30, 5, 70, 0)},
		"Gemini CLI with input": {`{"input":31,"input_tokens":100,"cached":70}`, newUsage(31, 0, 70, 0)},
		"Bedrock": {
			`{"inputTokens":1,"outputTokens":2,"cacheReadInputTokens":3,"cacheWriteInputTokens":4}`, newUsage(1, 2, 3, 4),
		},
		"Codex":                {`{"input_tokens":100,"cached_input_tokens":80,"output_tokens":1}`, newUsage(20, 1, 80, 0)},
		"llama.cpp":            {`{"timings":{"prompt_n":9,"predicted_n":4}}`, newUsage(9, 4, 0, 0)},
		"cached_tokens always": {`{"input":100,"cached_tokens":80}`, newUsage(20, 0, 80, 0)},
		"zero beats an alias":  {`{"input_tokens":9,"input":0,"output":null,"output_tokens":3}`, newUsage(0, 3, 0, 0)},
		"odd numbers":          {`{"input":-4,"output":2.9,"cacheRead":"30","cacheWrite":1e2}`, newUsage(0, 2, 30, 100)},
	} {
		if actual := decodeTranscript(t, nil, formatReply(test.counts)).Requests[0].Usage; actual != test.expected {
			t.Errorf("%s: got %+v, expected %+v", name, actual, test.expected)
		}
	}
}

func TestTranscript_RejectsOversizedCount(t *testing.T) {
	for _, count := range []string{"1e12", "1e999", `"99999999999999999999"`} {
		decoder := decode.New(decode.Transcript, nil, nil)
		if err := decoder.DecodeLine([]byte(formatReply(`{"input":`+count+`}`)), 0); err == nil || len(decoder.Records()[0].Requests) > 0 {
			t.Errorf("input %s: expected an error and no request", count)
		}
	}
}

func TestTranscript_RejectsDeepNesting(t *testing.T) {
	line := `{"data":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + "}"
	if err := decode.New(decode.Transcript, nil, nil).DecodeLine([]byte(line), 0); err == nil ||
		!strings.Contains(err.Error(), "deep") {
		t.Errorf("error = %v, expected a nesting error", err)
	}
}

func TestTranscript_RecoversCallAfterTornLine(t *testing.T) {
	decoder := decode.New(decode.Transcript, nil, nil)
	err := decoder.DecodeLine([]byte(`{"type":"message","message":{"role":"toolResult","content":"cut he`+formatReply(`{"input":7}`)), 0)
	if requests := decoder.Records()[0].Requests; err == nil || len(requests) != 1 || requests[0].Input != 7 {
		t.Errorf("requests = %+v with error %v, expected one request and an error", requests, err)
	}
}

func TestTranscript_TriggerMarkers(t *testing.T) {
	for text, expected := range map[string]model.Trigger{
		"[OpenClaw heartbeat poll]":                       model.Heartbeat,
		"System: a job ended\n\nRead HEARTBEAT.md if any": model.Heartbeat,
		"Check the boats, then rest.":                     model.Heartbeat,
		"Please edit HEARTBEAT.md":                        model.UnknownTrigger,
		"[OpenClaw exec completion]":                      model.Exec,
		"[cron:42 nightly] Sum up":                        model.Cron,
		"[Subagent Context] You are a helper":             model.Subagent,
		"[Telegram Ada] hello":                            model.Chat,
	} {
		user := fmt.Sprintf(`{"type":"message","message":{"role":"user","content":[{"type":"text","text":%q}]}}`, text)
		if actual := decodeTranscript(t, []string{"Check the boats"}, user, formatReply(`{"input":1}`)).Requests[0].Trigger; actual != expected {
			t.Errorf("%q: got %v, expected %v", text, actual, expected)
		}
	}
}

func TestTranscript_IgnoresSyntheticReplies(t *testing.T) {
	records := decodeTranscript(t, nil,
		`{"type":"message","message":{"role":"assistant","provider":"openclaw","model":"delivery-mirror","timestamp":1,"usage":{"input":5}}}`,
		`{"type":"message","message":{"role":"assistant","provider":"clawdbot","model":"gateway-injected","timestamp":2}}`,
		`{"type":"message","message":{"role":"assistant","provider":"p","openclawDeliveryMirror":{},"timestamp":3}}`)
	if len(records.Requests) != 0 {
		t.Errorf("requests = %+v, expected none", records.Requests)
	}
}

func TestStreamDecoder_CountsEachCallOnce(t *testing.T) {
	claude := func(id string, output int) string {
		return fmt.Sprintf(`{"type":"assistant","message":{"id":%q,"model":"claude-opus-4-6","usage":{"input_tokens":3,"cache_read_input_tokens":90,"output_tokens":%d}}}`+"\n", id, output)
	}
	for name, test := range map[string]struct {
		text     string
		expected []model.Usage
	}{
		"claude-stream-json": {
			claude("a", 1) + claude("a", 8) + `{"type":"user"}` + "\n" + claude("b", 2) +
				`{"type":"result","usage":{"input_tokens":6,"output_tokens":10}}`,
			[]model.Usage{newUsage(3, 8, 90, 0), newUsage(3, 2, 90, 0)},
		},
		"gemini-stream-json": {
			`{"type":"init","model":"gemini-2.5-pro"}` + "\n" +
				`{"type":"result","stats":{"input_tokens":100,"cached":70,"output_tokens":5,"total_tokens":105}}`,
			[]model.Usage{newUsage(30, 5, 70, 0)},
		},
		"Gemini CLI": {
			"{\n  \"response\": \"ok\",\n  \"stats\": {\"models\": {\"gemini-2.5-pro\": {\n\"tokens\": {\"prompt\": 100, \"cached\": 70, \"candidates\": 5, \"thoughts\": 1}}}}\n}\n",
			[]model.Usage{newUsage(30, 6, 70, 0)},
		},
		"Anthropic events": {
			"event: message_start\n" + `data: {"type":"message_start","message":{"id":"a","type":"message","usage":{"input_tokens":3,"cache_creation_input_tokens":40,"output_tokens":1}}}` +
				"\nevent: message_delta\n" + `data: {"type":"message_delta","usage":{"output_tokens":25}}` + "\n" +
				`data: {"type":"message_stop"}`,
			[]model.Usage{newUsage(3, 25, 0, 40)},
		},
		"Responses events": {
			`{"type":"response.created","response":{"id":"r","usage":null}}` + "\n" +
				`{"type":"response.completed","response":{"id":"r","object":"response","usage":{"input_tokens":50,"output_tokens":2,"input_tokens_details":{"cached_tokens":20}}}}`,
			[]model.Usage{newUsage(30, 2, 20, 0)},
		},
		"Gemini chunks": {
			`{"candidates":[{}],"usageMetadata":{"promptTokenCount":9}}` + "\n" +
				`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":4}}`,
			[]model.Usage{newUsage(9, 4, 0, 0)},
		},
		"equal responses with no id": {
			`{"usage":{"inputTokens":5}}` + "\n" + `{"usage":{"inputTokens":5}}`,
			[]model.Usage{newUsage(5, 0, 0, 0), newUsage(5, 0, 0, 0)},
		},
	} {
		var stream decode.StreamDecoder
		var errs []error
		for line := range strings.Lines(test.text) {
			errs = append(errs, stream.DecodeLine([]byte(line), 1790000001000))
		}
		var actual []model.Usage
		err := errors.Join(append(errs, stream.Close())...)
		for _, request := range stream.Records()[0].Requests {
			actual = append(actual, request.Usage)
		}
		if err != nil || !slices.Equal(actual, test.expected) {
			t.Errorf("%s: got %+v, %v; expected %+v", name, actual, err, test.expected)
		}
	}
}
