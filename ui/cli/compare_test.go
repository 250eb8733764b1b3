package cli_test

import (
	"math"
	"testing"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

// simulateTwoDays simulates a day with short retention, and a busier day with secondRetention.
func simulateTwoDays(t *testing.T, secondRetention model.Retention) *testHome {
	h := newTestHome(t)
	gateway := h.newGateway(demo.Options{Agents: []demo.Agent{{ID: "main", Model: demo.Opus, Retention: model.Short}}})
	chat := gateway.NewChat("main", "main")
	for i := range 6 {
		chat.RunTurn(startTime.Add(-2*model.Day+time.Duration(i)*20*time.Minute), demo.Turn{Results: []int{1500}})
	}
	chat.Retention = secondRetention
	for i := range 15 {
		chat.RunTurn(startTime.Add(-model.Day+time.Duration(i)*12*time.Minute), demo.Turn{Results: []int{1500}})
	}
	return h
}

func TestCompare_SavingMatchesSimulation(t *testing.T) {
	changed, unchanged := simulateTwoDays(t, model.Long), simulateTwoDays(t, model.Short)
	expected := unchanged.runJSON("report").getObject("total").getNumber("costUsd") - changed.runJSON("report").getObject("total").getNumber("costUsd")
	result := changed.runJSON("compare")
	changed.assertFields("the change", result.getList("changes")[0], jsonObject{"kind": "retention", "agent": "main", "from": "short", "to": "long"})
	if math.Abs(result.getNumber("savedUsd")/expected-1) > 0.02 {
		t.Errorf("savedUsd = %v, expected %v", result["savedUsd"], expected)
	}
	changed.assertContains(changed.mustRun("compare"), "It saved "+format.USD(result.getNumber("savedUsd")))
	unchanged.assertFields("no change", unchanged.runJSON("compare"), jsonObject{"savedUsd": nil, "shortfall": "no-change"})
	unchanged.assertContains(unchanged.mustRun("compare", "--around", "yesterday"), "no change of retention", "before", "after")
}

func TestCompare_DayEqualsReportRow(t *testing.T) {
	h := newDemoHome(t)
	row := h.runJSON("report", "--on", "yesterday").getObject("total")
	delete(row, "key")
	delete(row, "label")
	h.assertFields("the day", h.runJSON("compare", "--on", "yesterday").getObject("after"), row)
	h.assertContains(h.mustRun("compare", "--on", "yesterday"), "Sunday 4 October 2026", "main heartbeat", "A usual day is")
	if _, stderr, status := h.runCommand("compare", "--on", "week"); status != 2 {
		t.Errorf("--on week: status = %d, expected 2: %s", status, stderr)
	}
}
