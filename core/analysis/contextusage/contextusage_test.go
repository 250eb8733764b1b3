package contextusage_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/warmtop/warmtop/core/analysis/contextusage"
	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

// measureTurns measures a Claude session with one request per turn, in a window of 200,000 tokens.
func measureTurns(release gatewayconfig.Release, runtime string, report *model.PromptReport, history []model.HistoryItemSize, turns ...model.Request) contextusage.Breakdown {
	gateway := gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: &gatewayconfig.Config{}, UserConfig: userconfig.Default(), Release: release})
	route := gateway.ResolveRoute(gatewayconfig.RouteKey{Provider: "anthropic", Model: "claude-opus-4-5", Runtime: runtime})
	card := status.Card{Session: &model.Session{}, Route: route}
	for i := range turns {
		card.Session.Calls = append(card.Session.Calls, model.Call{Request: &turns[i], Billing: &model.Billing{Route: route}, Turn: int32(i)})
	}
	card.ContextUsed = model.Some(turns[0].Prompt())
	card.ContextLimit = model.Some(route.ContextWindow)
	return contextusage.Measure(card, report, history, gateway)
}

func newRequest(tokens int64) model.Request { return model.Request{Usage: model.Usage{Input: tokens}} }

func TestMeasure_TipsByReleaseAndRuntime(t *testing.T) {
	history := []model.HistoryItemSize{{Name: "exec", Chars: 280_000}, {IsImage: true}}
	for _, test := range []struct {
		release  gatewayconfig.Release
		runtime  string
		tokens   int64
		expected []contextusage.TipKind
	}{
		{"2026.7.1", "", 150_000, []contextusage.TipKind{contextusage.Compact, contextusage.LimitToolResults, contextusage.EnablePruning, contextusage.ShrinkImages}},
		{"2026.8.2", "", 150_000, []contextusage.TipKind{contextusage.Compact, contextusage.RequestSmallerResults, contextusage.EnablePruning, contextusage.ShrinkImages}},
		{"2026.8.2", "", 50_000, []contextusage.TipKind{contextusage.RequestSmallerResults, contextusage.ShrinkImages}},
		{"2026.7.1", model.ClaudeCode, 150_000, []contextusage.TipKind{contextusage.StartNewSession, contextusage.RequestSmallerResults}},
	} {
		var actual []contextusage.TipKind
		for _, tip := range measureTurns(test.release, test.runtime, nil, history, newRequest(test.tokens)).Tips {
			actual = append(actual, tip.Kind)
		}
		if !slices.Equal(actual, test.expected) {
			t.Errorf("tips = %v, expected %+v", actual, test)
		}
	}
}

func TestMeasure_SectionsSumToContextUsed(t *testing.T) {
	report := &model.PromptReport{SystemChars: 8000, Files: []model.PromptSection{
		{Name: "SOUL.md", Chars: 4000}, {Name: "USER.md", RawChars: 2000}, {Name: "BOOTSTRAP.md"},
	}}
	for _, used := range []int64{1200, 5000, 90_000} {
		breakdown := measureTurns("", "", report, []model.HistoryItemSize{{Chars: 40_000}}, newRequest(used))
		var sum int64
		for _, section := range breakdown.Sections {
			sum += section.Tokens
		}
		if sum != used || len(breakdown.Files) != 2 || breakdown.Files[1].Tokens != 500 {
			t.Errorf("expected sections that sum to %d and two files, got %d and %+v", used, sum, breakdown.Files)
		}
	}
}

func TestMeasure_GrowthIgnoresTurnSums(t *testing.T) {
	sum := newRequest(90_000)
	sum.Flags = model.TurnSum
	unknown := measureTurns("", "", nil, nil, newRequest(10_000), sum).GrowthPerTurn
	sum.ContextTokens = 12_000
	if actual := fmt.Sprint(unknown, measureTurns("", "", nil, nil, newRequest(10_000), sum).GrowthPerTurn); actual != model.Unknown+" 2000" {
		t.Errorf("growth = %s, expected unknown and 2000", actual)
	}
}
