package cli_test

import (
	"strings"
	"testing"
)

func TestContext_ItemsAndTips(t *testing.T) {
	h := newTestHome(t)
	h.writeGatewayConfig(`meta: {lastTouchedVersion: "2026.7.1"}, agents: {defaults: {contextPruning: {mode: "cache-ttl", ttl: "10m"}}}`)
	h.writeTranscript("s", callSpec{minute: 10, write: 75_000}, callSpec{minute: 55, write: 70_000},
		callSpec{minute: 58, read: 70_000, write: 15_000, image: true})
	h.writeFile(".openclaw/agents/main/sessions/s.jsonl", h.readFile(".openclaw/agents/main/sessions/s.jsonl")+
		`{"type":"message","message":{"role":"toolResult","toolName":"exec","content":"`+strings.Repeat("x", 40_000)+`"}}`+"\n")
	h.writeSessionEntry(`"contextTokens":100000,"systemPromptReport":{"generatedAt":5,"systemPrompt":{"chars":40000},"skills":{"promptChars":9000,"entries":[{"name":"tides","blockChars":9000}]},` +
		`"injectedWorkspaceFiles":[{"name":"MEMORY.md","rawChars":31000,"injectedChars":20000,"truncated":true}],"tools":{"entries":[{"name":"browser","schemaChars":4000}]}}`)
	window := h.runJSON("context").getList("sessions")[0]
	h.assertFields("the window", window, jsonObject{"full": 0.85, "growthPerTurn": 5000, "turnsLeft": 3})
	h.assertFields("a file", window.getList("files")[0], jsonObject{"tokens": 5000, "truncated": true, "warmUsd": 0.0025, "coldUsd": 0.03125})
	h.assertFields("a result", window.getList("toolResults")[0], jsonObject{"name": "exec", "tokens": 10_000})
	h.assertFields("pruning", window.getObject("pruning"), jsonObject{"armsAt": atMinute(68), "savedTokens": 5000})
	h.assertContains(h.mustRun("context"), "browser", "tides", "/compact", "smaller model", "toolResultMaxChars", "imageMaxDimensionPx",
		"Shorten the descriptions", "MEMORY.md is cut")
	h.writeGatewayConfig(`meta: {lastTouchedVersion: "2026.8.2"}`)
	if output := h.mustRun("context"); strings.Contains(output, "toolResultMaxChars") || !strings.Contains(output, "One result of exec") {
		t.Errorf("a tip must name no retired key:\n%s", output)
	}
}

func TestContext_ImagesExpireAfterThreeTurns(t *testing.T) {
	for turns, expected := range map[int]int{3: 2, 4: 1, 5: 0} {
		h := newTestHome(t)
		h.writeTranscript("s", generateCalls(turns, func(i int) callSpec { return callSpec{write: 20_000, image: i < 2} })...)
		if images := h.runJSON("context").getList("sessions")[0].getList("images"); len(images) != expected {
			t.Errorf("%d turns: %d images, expected %d", turns, len(images), expected)
		}
	}
}
