package cli_test

import (
	"testing"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
)

func TestDoctor_SourcesSettingsAndFindings(t *testing.T) {
	h := newTestHome(t)
	gateway := h.newGateway(demo.Options{
		Agents: []demo.Agent{{ID: "main", Model: demo.Opus, Retention: model.Short, Heartbeat: time.Hour}}, Trace: true,
	})
	gateway.NewChat("main", "main").RunTurn(startTime, demo.Turn{})
	h.writeTranscript("other", callSpec{input: 9, route: "hub/q"})
	h.writeFile(".openclaw/agents/main/sessions/old.jsonl.bak-1-2", "")
	h.assertContains(h.mustRun("doctor"), "OpenClaw 2026.9.6", "old.jsonl.bak-1-2  backup copy",
		"short  agents.entries.main.params", "cache-trace.jsonl")
	h.assertContains(joinField(h.runJSON("doctor").getList("gateways")[0].getList("findings"), "code"), "missing-price", "unbounded-trace")
}

func TestDoctor_TTLEqualsStatus(t *testing.T) {
	h := newTestHome(t)
	h.writeGatewayConfig(`agents: {defaults: {model: "anthropic/claude-opus-4-6", params: {cacheRetention: "short"}}}`)
	h.writeTranscript("s", callSpec{minute: 50, write: 9000, extra: `,"cacheWrite1h":9000`})
	h.assertFields("the card", h.getFirstCard(), jsonObject{"ttlSeconds": 3600})
	ttl := h.runJSON("doctor").getList("gateways")[0].getList("agents")[0].getList("settings")[2]
	h.assertFields("the setting", ttl, jsonObject{"name": "ttl", "value": "1h", "origin": h.getFirstCard()["ttlSource"]})
}

func TestDoctor_ReportsMissingData(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("s", callSpec{noOutput: true, route: "hub/m"})
	h.assertContains(h.mustRun("doctor"), "There is no config", "reported no usage for 1 reply")
	h.writeGatewayConfig(`models: {providers: {hub: {api: "openai-completions"}}}`)
	h.assertContains(h.mustRun("doctor"), "supportsUsageInStreaming")
	h.writeTranscript("s", callSpec{write: 9000})
	h.assertContains(h.mustRun("doctor"), "does what it appears to")
	h.writeGatewayConfig("agents: {")
	h.assertContains(h.mustRun("doctor"), "openclaw.json:1", "The config could not be read")
}
