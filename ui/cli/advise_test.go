package cli_test

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
)

func TestAdvise_ForecastMatchesSimulatedRetention(t *testing.T) {
	homes, actual := map[string]*testHome{}, map[string]float64{}
	for _, retention := range []model.Retention{model.None, model.Short, model.Long} {
		h := simulateDay(t, retention)
		homes[retention.String()] = h
		actual[retention.String()] = h.runJSON("report").getObject("total").getNumber("costUsd")
	}
	for name, h := range homes {
		var order []string
		for _, option := range h.runJSON("advise").getList("agents")[0].getList("options") {
			if retention := fmt.Sprint(option["retention"]); option["heartbeat"] == "off" &&
				fmt.Sprint(option["changes"]) == "[]" {
				order = append(order, retention)
				if math.Abs(option.getNumber("costUsd")/actual[retention]-1) > 0.02 {
					t.Errorf("from %s, %s is forecast at %v, expected %v", name, retention, option["costUsd"], actual[retention])
				}
			}
		}
		if fmt.Sprint(order) != "[long short none]" {
			t.Errorf("from %s: order = %v, expected [long short none]", name, order)
		}
	}
}

func TestAdvise_SummarySections(t *testing.T) {
	h := newDemoHome(t)
	text := h.mustRun("advise")
	h.assertContains(text, "Latest change", "research: retention short → long", "Give heartbeats their own session",
		"warmtop advise --undo > warmtop-undo.json5", "warmtop advise --patch | openclaw config patch --stdin --dry-run",
		"openclaw config patch --file warmtop-undo.json5")
	if strings.Contains(text, "Every option") {
		t.Errorf("expected the option table only with --all:\n%s", text)
	}
	h.assertContains(h.mustRun("advise", "--all", "--agent", "main"), "Every option", "warmtop advise --agent main --patch")
}

func TestAdvise_TrialOfPatchEqualsRecommendation(t *testing.T) {
	h := newDemoHome(t)
	for _, agent := range h.runJSON("advise", "--try", h.writeFile("patch.json5", h.mustRun("advise", "--patch"))).getList("agents") {
		h.assertFields(fmt.Sprint(agent["agent"]), agent.getObject("tried"), jsonObject{"costUsd": agent.getObject("recommended")["costUsd"]})
	}
}

func TestAdvise_SensitiveListRequiresManualEdit(t *testing.T) {
	h := newTestHome(t)
	h.writeGatewayConfig(`meta: {lastTouchedVersion: "2026.7.1"},
		agents: {list: [{id: "main", params: {cacheRetention: "short"}, memorySearch: {remote: {apiKey: "hunter2"}}}]}`)
	h.writeTranscript("s", generateCalls(9, func(i int) callSpec { return callSpec{minute: float64(6 * i), write: 90_000} })...)
	h.assertContains(h.mustRun("advise"), `in the block of agent main, set params.cacheRetention to "long"`)
	for _, flag := range []string{"--patch", "--undo", "--json", "--all"} {
		if stdout, stderr, status := h.runCommand("advise", flag); status != 0 || strings.Contains(stdout+stderr, "hunter2") {
			t.Errorf("%s: status %d: %s%s", flag, status, stdout, stderr)
		}
	}
}

func TestAdvise_PatchRejectsHideAndMultipleGateways(t *testing.T) {
	h, other := newDemoHome(t), simulateDay(t, model.Short)
	for _, arguments := range [][]string{{"--hide"}, {h.dir + "/.openclaw", other.dir + "/.openclaw"}} {
		if stdout, _, status := h.runCommand(append([]string{"advise", "--patch"}, arguments...)...); status != 2 || stdout != "" {
			t.Errorf("%v: status %d: %s", arguments, status, stdout)
		}
	}
}

func TestAdvise_TrialOfDocumentedConfigs(t *testing.T) {
	h := simulateDay(t, model.Short)
	for fragment, expected := range map[string]jsonObject{
		"agents:\n  list:\n    - {id: main, params: {cacheRetention: long}, heartbeat: {every: 55m}}\n    - {id: alerts, params: {cacheRetention: none}}": {"retention": "long", "heartbeat": "55m"},
		"agents:\n  defaults:\n    contextPruning: {mode: cache-ttl, ttl: 1h}":                                                                            {"retention": "short", "unpriced": "[contextPruning]"},
	} {
		h.assertFields(fragment, h.runJSON("advise", "--try", h.writeFile("try.yaml", fragment)).getList("agents")[0].getObject("tried"), expected)
	}
}

func TestAdvise_StormIsFirstFinding(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("s", generateCalls(25, func(i int) callSpec {
		return callSpec{minute: float64(2 * i), input: 9000, route: "kimi/code", prompt: "[OpenClaw heartbeat poll]"}
	})...)
	h.assertFields("the first finding", h.runJSON("advise").getList("findings")[0], jsonObject{"code": "heartbeat-storm", "usd": nil})
	h.assertContains(h.mustRun("advise"), "Fix this first", "full-price tokens", "Less than a day")
}

// simulateDay simulates the same day of chat under retention.
func simulateDay(t *testing.T, retention model.Retention) *testHome {
	h := newTestHome(t)
	chat := h.newGateway(demo.Options{Agents: []demo.Agent{{ID: "main", Model: demo.Opus, Retention: retention}}}).NewChat("main",
		"main")
	for _, offset := range []float64{-400, -398, -380, -350, -349, -330, -200, -197, -160, -120} {
		chat.RunTurn(atMinute(offset), demo.Turn{Results: []int{1500}})
	}
	return h
}

func TestAdvise_PatchCommandNamesStateDir(t *testing.T) {
	other := filepath.Join(newDemoHome(t).dir, ".openclaw")
	h := newTestHome(t)
	h.now = newDemoHome(t).now
	if text := h.mustRun("advise", other); strings.Contains(text, "| openclaw") || !strings.Contains(text, "| OPENCLAW_STATE_DIR=") {
		t.Errorf("expected OPENCLAW_STATE_DIR in the commands:\n%s", text)
	}
}
