package cli_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
)

func TestWhy_Patterns(t *testing.T) {
	const heartbeatPrompt = "[OpenClaw heartbeat poll]"
	for code, test := range map[string]struct {
		config string
		call   func(i int) callSpec
	}{
		"stuck-reads":         {"", func(i int) callSpec { return callSpec{read: 5000, write: 4000 + 500*i} }},
		"plateau":             {"", func(i int) callSpec { return callSpec{read: 9000, input: 2000 + 500*i, route: "openai/gpt-5.4"} }},
		"never-caches":        {"", func(i int) callSpec { return callSpec{input: 9000 + i, route: "proxy/m"} }},
		"below-minimum":       {"", func(i int) callSpec { return callSpec{input: 900 + i} }},
		"alternating-prompts": {"", func(i int) callSpec { return callSpec{write: 9000, prompt: []string{"", heartbeatPrompt}[i%2]} }},
		"long-acts-short": {
			`agents: {defaults: {params: {cacheRetention: "long"}}}`,
			func(i int) callSpec { return callSpec{minute: float64(8 * i), write: 9000} },
		},
		"": {"", func(i int) callSpec { return callSpec{read: 9000 * i, write: 9000} }},
	} {
		h := newTestHome(t)
		h.writeGatewayConfig(test.config)
		h.writeTranscript("s", generateCalls(7, test.call)...)
		if joinField(h.runJSON("why").getList("patterns"), "code") != code {
			t.Errorf("expected %q, got %v", code, h.runJSON("why")["patterns"])
		}
	}
	for code, suffix := range map[string]func(int) int{
		"volatile-system-prompt": func(i int) int { return i }, "alternating-prompts": func(i int) int { return i % 2 },
	} {
		h := newTestHome(t)
		chat := h.newGateway(demo.Options{
			Agents: []demo.Agent{{ID: "main", Model: demo.Opus, Retention: model.Short}}, Trajectory: true,
		}).NewChat("main", "main")
		for i := range 6 {
			chat.Files["USER.md"] = fmt.Sprint("The time is ", suffix(i))
			chat.RunTurn(atMinute(4*float64(i)), demo.Turn{Results: []int{2000}})
		}
		if actual := joinField(h.runJSON("why").getList("patterns"), "code"); actual != code {
			t.Errorf("expected %q, got %q", code, actual)
		}
	}
}

func TestWhy_RankingAndEvidence(t *testing.T) {
	h := newDemoHome(t)
	h.assertContains(h.mustRun("why", "--since", startTime.String(), "--text"), "the agent rewrote SOUL.md",
		"+ Be brief and kind, and mention the tide.", "removed browser",
		"tool result pruned", "against a TTL of 5m (agents.entries.main.params)", "reuse stopped after")
	var origins []string
	for _, group := range h.runJSON("why", "--since", startTime.String()).getList("origins") {
		origins = append(origins, fmt.Sprint(group["origin"], " ", group["cause"]))
	}
	if expected := []string{"turn-kind <nil>", "<nil> tools", "workspace-edit <nil>"}; !slices.Equal(origins[:3], expected) {
		t.Errorf("got %q", origins)
	}
	h.assertContains(h.mustRun("why", "--share"), "OpenClaw 2026.9.6", "| edits to ", "Calls around the most expensive break", "| → |")
}

func TestWhy_TextIsOptInAndMasked(t *testing.T) {
	h := newTestHome(t)
	chat := h.newGateway(demo.Options{Agents: []demo.Agent{{ID: "main", Model: demo.Opus, Retention: model.Short}}}).NewChat("main", "main")
	chat.RunTurn(atMinute(0), demo.Turn{Results: []int{2000}})
	chat.RunTurn(atMinute(20), demo.Turn{Text: "Water the beans with " + demo.Secret})
	h.assertContains(h.mustRun("why", "--text"), "Water the beans with [masked]")
	for _, args := range [][]string{{"why"}, {"why", "--json"}, {"why", "--share"}} {
		if actual := h.mustRun(args...); strings.Contains(fmt.Sprint(actual), "beans") {
			t.Errorf("%v shows the message: %v", args, actual)
		}
	}
}

func TestWhy_FixDependsOnRouteAndSettings(t *testing.T) {
	const heartbeatPrompt = "[OpenClaw heartbeat poll]"
	const engine = `models: {providers: {own: {baseUrl: "http://127.0.0.1:11434", api: "ollama"}}}`
	for expected, test := range map[string]struct {
		config string
		second callSpec
	}{
		`"long" keeps the cache for 1h`: {"", callSpec{minute: 20, write: 9000}},
		"No setting on this route":      {"", callSpec{minute: 200, write: 9000}},
		"Keep the model loaded":         {engine, callSpec{minute: 20, input: 9000, route: "own/qwen"}},
		"isolatedSession to true":       {"", callSpec{minute: 20, write: 9000, prompt: heartbeatPrompt}},
		"isolatedSession is set now":    {`agents: {defaults: {heartbeat: {isolatedSession: true}}}`, callSpec{minute: 20, write: 9000, prompt: heartbeatPrompt}},
	} {
		h := newTestHome(t)
		h.writeGatewayConfig(test.config)
		first := callSpec{write: 9000}
		if test.second.route != "" {
			first = callSpec{read: 2000, input: 7000, route: test.second.route}
		}
		h.writeTranscript("s", first, test.second)
		if actual := fmt.Sprint(h.runJSON("why").getList("origins")[0]["fix"]); !strings.Contains(actual, expected) {
			t.Errorf("expected %q, got %q", expected, actual)
		}
	}
}

func TestWhy_OmitsRetentionFixAlreadyApplied(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("s", callSpec{write: 9000}, callSpec{minute: 20, write: 9100},
		callSpec{minute: 50, read: 9100, write: 100}, callSpec{minute: 90, read: 9200, write: 100})
	h.assertContains(h.mustRun("why"), "Nothing more to change: the newest calls keep their cache for 1h")
}

func TestWhy_HeadlineSumsActionableLoss(t *testing.T) {
	const heartbeatPrompt = "[OpenClaw heartbeat poll]"
	h := newTestHome(t)
	h.writeTranscript("s", callSpec{write: 20_000}, callSpec{minute: 20, write: 20_000}, callSpec{minute: 200, write: 20_000, prompt: heartbeatPrompt})
	h.assertContains(h.mustRun("why", "--cost", "never"), "lost 40k tokens, of which 20k could have been avoided, and perhaps 20k more.")
}

func TestWhy_PartlyPricedColdStartsUseTokens(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("priced", callSpec{write: 9000})
	h.writeTranscript("unpriced", callSpec{minute: 1, input: 9000, route: "proxy/m"})
	h.assertContains(h.mustRun("why"), "cold start · 2 calls · 18k tokens spent")
}
