package check_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/warmtop/warmtop/core/analysis/check"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

var (
	claudeRoute = &model.Route{Provider: "openrouter", Model: "anthropic/claude-opus-4.6", IsClaude: true, MinCacheableTokens: 4096}
	gptRoute    = &model.Route{Provider: "openrouter", Model: "openai/gpt-5.4"}
	localRoute  = &model.Route{Provider: "ollama", Model: "qwen"}
)

// newRepeatCall returns a call a minute after the previous one, with the given token counts.
func newRepeatCall(route *model.Route, prompt, reusable, read int64) model.Call {
	call := model.Call{
		Request: &model.Request{Time: 1, Usage: model.Usage{Input: prompt - read, CacheRead: read}},
		Billing: &model.Billing{Route: route}, ReusableTokens: int32(reusable), IsClassified: true, PrecedingFlags: model.OpensTurn,
		GapSeconds: 60, GapTTL: model.CacheTTL{Seconds: 300},
	}
	if reusable > 0 {
		call.Caching = model.Automatic
	}
	return call
}

func modifyCall(call model.Call, change func(*model.Call)) model.Call {
	change(&call)
	return call
}

// runCheck checks calls after a cold start on the same route.
func runCheck(rules check.Rules, isComplete bool, calls ...model.Call) *check.Result {
	session := &model.Session{FirstCallTime: 1}
	if len(calls) > 0 {
		start := newRepeatCall(calls[0].Route, calls[0].Prompt(), 0, 0)
		start.IsClassified = false
		start.Cause = model.ColdStart
		session.Calls = append([]model.Call{start}, calls...)
	}
	return check.Run(slices.Values([]*model.Session{session}), query.Filter{}, rules, isComplete)
}

func TestRun_Outcomes(t *testing.T) {
	hit := newRepeatCall(claudeRoute, 9000, 9000, 9000)
	uncached := newRepeatCall(claudeRoute, 9000, 0, 0)
	unclassified := modifyCall(hit, func(c *model.Call) { c.IsClassified = false })
	logMissing := modifyCall(newRepeatCall(claudeRoute, 9000, 9000, 9000), func(c *model.Call) { c.Flags = model.LogMissing })
	for name, test := range map[string]struct {
		calls    []model.Call
		expected check.Outcome
	}{
		"a hit":                        {[]model.Call{hit}, check.Pass},
		"no calls":                     {nil, check.Unknown},
		"Claude never caches":          {[]model.Call{uncached}, check.Fail},
		"a prompt too small to cache":  {[]model.Call{newRepeatCall(claudeRoute, 3000, 0, 0)}, check.Warn},
		"uncached, after the TTL":      {[]model.Call{hit, modifyCall(uncached, func(c *model.Call) { c.GapSeconds = 301 })}, check.Pass},
		"uncached, after a compaction": {[]model.Call{hit, modifyCall(uncached, func(c *model.Call) { c.PrecedingFlags = model.AfterCompaction })}, check.Pass},
		"another model never caches":   {[]model.Call{hit, newRepeatCall(localRoute, 9000, 0, 0), newRepeatCall(localRoute, 9000, 0, 0)}, check.Warn},
		"a few calls unclassified":     {[]model.Call{hit, hit, unclassified}, check.Warn},
		"most calls unclassified":      {[]model.Call{hit, unclassified, unclassified, unclassified}, check.Unknown},
		"a runtime's logs are missing": {[]model.Call{logMissing, logMissing}, check.Unknown},
		"a miss on another model":      {[]model.Call{hit, newRepeatCall(gptRoute, 9000, 0, 0), newRepeatCall(gptRoute, 9000, 9000, 4000)}, check.Warn},
	} {
		result := runCheck(check.Rules{}, true, test.calls...)
		if result.Outcome != test.expected || result.HasInsufficientData() != (test.expected == check.Unknown) {
			t.Errorf("%s: result = %+v, expected %s", name, result, test.expected)
		}
		if result.HasInsufficientData() && slices.ContainsFunc(result.Rows, func(row *check.Row) bool { return row.Outcome == check.Pass }) {
			t.Errorf("%s: expected no passing row with insufficient data", name)
		}
	}
	if result := runCheck(check.Rules{}, false, hit); result.Outcome != check.Unknown {
		t.Errorf("outcome = %s with an unread file, expected unknown", result.Outcome)
	}
}

func TestRun_MostSpecificFloorApplies(t *testing.T) {
	rules := check.Rules{Floors: map[string]float64{"all": 0.1, "stable": 0.2, "openrouter": 0.3, "openrouter/stable": 0.4, "openruter": 1}}
	for _, key := range []string{"openrouter/stable", "openrouter", "stable", "all"} {
		result := runCheck(rules, true, newRepeatCall(claudeRoute, 9000, 9000, 4500))
		if result.Rows[0].Floor.Value != rules.Floors[key] || result.Outcome != check.Pass || fmt.Sprint(result.UnusedFloors) != "[openruter]" {
			t.Errorf("expected the floor of %s, got %+v in %+v", key, result.Rows[0], result)
		}
		delete(rules.Floors, key)
	}
}
