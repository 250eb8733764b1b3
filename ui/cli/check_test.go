package cli_test

import (
	"strings"
	"testing"
)

func TestCheck_Outcomes(t *testing.T) {
	const gpt = "openai/gpt-5.4"
	for name, test := range map[string]struct {
		calls         []callSpec
		config, flags string
		expected      string
		status        int
	}{
		"a large result and an idle gap": {
			calls:    []callSpec{{write: 9000}, {minute: 1, read: 9000, write: 50_000, loop: true}, {minute: 30, write: 60_000}},
			expected: "pass",
		},
		"a miss on Anthropic": {
			calls: []callSpec{{write: 9000}, {minute: 1, read: 8640, write: 900}}, expected: "96.0% in stable calls", status: 1,
		},
		"a lower floor": {
			calls:    []callSpec{{write: 9000}, {minute: 1, read: 8640, write: 900}},
			flags:    "--floor anthropic/stable=0.9",
			expected: "pass",
		},
		"a miss on OpenAI": {
			calls:    []callSpec{{input: 9000, route: gpt}, {minute: 1, read: 7000, input: 2500, route: gpt, loop: true}},
			expected: "warn: openai reused 77.8% in tool calls, below the floor of 85.0%",
		},
		"OpenAI's image lane": {
			calls:    []callSpec{{input: 9000, route: gpt}, {minute: 1, read: 7500, input: 2500, route: gpt, image: true}},
			expected: "82.0%  pass",
		},
		"caching off, and none shown": {
			calls: []callSpec{{input: 9000}, {minute: 1, input: 9000, read: 32}}, config: "none", expected: "pass",
		},
		"caching off, yet shown": {calls: []callSpec{{write: 9000}}, config: "none", expected: "caching off", status: 1},
		"caching on, yet none shown": {
			calls: []callSpec{{input: 9000}, {minute: 1, input: 9100}}, config: "short", expected: "0.0%", status: 1,
		},
		"waste": {
			calls:    []callSpec{{write: 90_000}, {minute: 30, write: 90_000}},
			flags:    "--max-waste 0.25",
			expected: "above the cap",
			status:   1,
		},
	} {
		h := newTestHome(t)
		h.writeTranscript("s", test.calls...)
		if test.config != "" {
			h.writeGatewayConfig(`agents: {defaults: {params: {cacheRetention: "` + test.config + `"}}}`)
		}
		if stdout, _, status := h.runCommand(append([]string{"check"}, strings.Fields(test.flags)...)...); status != test.status ||
			!strings.Contains(stdout, test.expected) {
			t.Errorf("%s: status %d:\n%s", name, status, stdout)
		}
	}
}

func TestCheck_MCPFloor(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("s", callSpec{
		write: 9000, extra: `},"stopReason":"toolUse","content":[{"type":"toolCall","name":"tides__today"}],"rest":{"a":1`,
	}, callSpec{minute: 1, read: 9000, loop: true})
	h.assertFields("the row", h.runJSON("check").getList("lanes")[0], jsonObject{"lane": "mcp", "outcome": "pass"})
}

func TestCheck_InsufficientDataIsError(t *testing.T) {
	h := newThreeCallHome(t)
	assertInsufficientData := func(arguments ...string) {
		t.Helper()
		stdout, stderr, status := h.runCommand(append([]string{"check"}, arguments...)...)
		if status != 2 || !strings.Contains(stdout, "unknown: ") || stderr == "" {
			t.Errorf("%v: status %d: %s%s", arguments, status, stdout, stderr)
		}
	}
	assertInsufficientData("--agent", "mian")
	assertInsufficientData("--model", "haiku")
	assertInsufficientData("--on", "yesterday")
	h.writeFile(".openclaw/agents/main/sessions/cut.jsonl", `{"type":"message","message":{"role":"assistant","usage":{"input":`+"\n")
	assertInsufficientData()
}
