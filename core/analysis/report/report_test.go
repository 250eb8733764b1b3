package report_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

var (
	noon = model.ToMillis(time.Date(2026, 10, 15, 12, 0, 0, 0, time.Local))
	opus = &model.Billing{
		Route: &model.Route{Provider: "anthropic", Model: "claude-opus-4-6", Family: model.Anthropic},
		Rates: model.Rates{Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	}
)

func afterNoon(n float64) model.Millis { return noon.Add(time.Duration(n * float64(time.Hour))) }

func newCall(timestamp model.Millis, read, write int64) model.Call {
	result := model.Call{
		Request: &model.Request{Time: timestamp, Usage: model.Usage{CacheRead: read, CacheWrite: write}},
		Billing: opus, Pricing: model.Recorded, Caching: model.ReportsWrites, IsClassified: true, Trigger: model.Chat,
	}
	result.CostUSD = result.ListCost().Total()
	return result
}

func newSession(id string, calls ...model.Call) *model.Session {
	result := &model.Session{Calls: calls, FirstCallTime: calls[0].Time, LastEventTime: calls[len(calls)-1].Time}
	result.Agent = "main"
	result.ID = id
	return result
}

func buildReport(request report.Request, sessions ...*model.Session) *report.Report {
	request.Now = afterNoon(10)
	return report.Build(slices.Values(sessions), request)
}

func isNear(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(math.Abs(b), 1) }

func generateSessions(sessionCount, callCount int) (all []*model.Session) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range sessionCount {
		var sessionCalls []model.Call
		timestamp := afterNoon(-2000 * random.Float64())
		trigger := model.Chat
		for range callCount {
			timestamp = timestamp.Add(time.Duration(random.IntN(600)) * time.Second)
			next := newCall(timestamp, random.Int64N(90_000), random.Int64N(9000))
			if random.IntN(5) == 0 {
				trigger = model.Triggers[random.IntN(len(model.Triggers))]
				next.LostTokens = 2000
				next.Cause = []model.Cause{model.TTLExpired, model.ToolsChange}[random.IntN(2)]
				next.Origin = []model.Origin{model.NoOrigin, model.TurnKind}[random.IntN(2)]
			}
			next.Trigger = trigger
			sessionCalls = append(sessionCalls, next)
		}
		session := newSession(fmt.Sprint(i), sessionCalls...)
		session.Agent = fmt.Sprint("agent", i%3)
		session.Job = []string{"", "digest", "backup"}[random.IntN(3)]
		session.Channel = []string{"", "telegram"}[random.IntN(2)]
		all = append(all, session)
	}
	return all
}

func TestBuild_DimensionsPartitionCalls(t *testing.T) {
	sessions := generateSessions(12, 40)
	filter := query.Filter{Since: afterNoon(-1500)}
	var expected model.Totals
	for ref := range filter.IterateSlice(sessions) {
		expected.AddCall(ref.Call())
	}
	partitioning := slices.DeleteFunc(slices.Clone(report.Dimensions), func(dimension report.Dimension) bool { return dimension == report.Tool })
	for _, dimension := range partitioning {
		single := buildReport(report.Request{Filter: filter, GroupBy: dimension}, sessions...)
		for _, second := range partitioning {
			combined := buildReport(report.Request{Filter: filter, GroupBy: dimension, ThenBy: []report.Dimension{second}}, sessions...)
			if actual := combined.Total; actual.CallCount != expected.CallCount || actual.Usage != expected.Usage || !isNear(actual.Breakdown.Total(), expected.CostUSD) {
				t.Fatalf("%s,%s: got %+v, expected %+v", dimension, second, actual.Totals, expected)
			}
			var firstKeys []string
			for _, group := range combined.Groups {
				firstKeys = append(firstKeys, group.Keys[0])
			}
			if len(slices.Compact(firstKeys)) != len(single.Groups) {
				t.Errorf("%s,%s: expected rows with the same first key to be adjacent", dimension, second)
			}
		}
		for _, group := range single.Groups {
			scoped := buildReport(report.Request{Filter: filter, GroupBy: report.Session, Scope: report.Scope{Dimension: dimension, Key: group.Key}}, sessions...)
			if scoped.Total.Usage != group.Usage {
				t.Errorf("%s %s: expected the usage of its sessions to sum to the row", dimension, group.Key)
			}
		}
	}
}

func TestBuild_IndependentOfSessionOrder(t *testing.T) {
	keys := func(sessions []*model.Session) (keys []string) {
		for _, group := range buildReport(report.Request{GroupBy: report.Job, ThenBy: []report.Dimension{report.Day}}, sessions...).Groups {
			keys = append(keys, fmt.Sprint(group.Key, group.CallCount))
		}
		return keys
	}
	sessions := generateSessions(20, 10)
	expected := keys(sessions)
	slices.Reverse(sessions)
	if actual := keys(sessions); !slices.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestBuild_UsesChannelOfRun(t *testing.T) {
	chat := newSession("s", newCall(noon, 0, 9000), newCall(afterNoon(1), 0, 1000))
	chat.Channel = "discord"
	chat.Runs = []model.Run{{Start: noon, End: noon + 1, Channel: "telegram"}}
	if rows := buildReport(report.Request{GroupBy: report.Channel}, chat).Rows(); len(rows) != 2 || rows[0].Key != "telegram" || rows[1].Key != "discord" {
		t.Errorf("unexpected rows %+v", rows)
	}
}

func TestBuild_SessionRowHasParent(t *testing.T) {
	chat := newSession("chat", newCall(noon, 0, 9000))
	subagent := newSession("helper", newCall(noon, 0, 1000))
	chat.Gateway = "work"
	subagent.Gateway = "work"
	subagent.Parent = chat.SessionID
	rows := buildReport(report.Request{GroupBy: report.Session}, subagent, chat).Rows()
	if rows[0].Parent.Known || rows[1].Parent != model.Some(rows[0].Key) {
		t.Errorf("unexpected rows %+v", rows)
	}
}

// newToolLoop returns a session whose prompts grow by results, after a first prompt of 10,000 tokens.
func newToolLoop(results ...model.ToolUse) *model.Session {
	calls := []model.Call{newCall(noon, 0, 10_000)}
	var lists model.ToolCalls
	for i, result := range results {
		calls[i].ToolListKey = lists.AddToolNames([]string{result.Name})
		calls = append(calls, newCall(afterNoon(float64(i+1)), calls[i].Prompt(), int64(result.Tokens)))
		calls[i+1].MinPromptTokens = 10_000
	}
	result := newSession("s", calls...)
	result.ToolCalls = lists
	return result
}

func TestBuild_ToolShares(t *testing.T) {
	loop := func() *model.Session {
		return newToolLoop(model.ToolUse{Name: "read", Tokens: 8000}, model.ToolUse{Name: "exec", Tokens: 1000}, model.ToolUse{Name: "read", Tokens: 500})
	}
	compacted := loop()
	compacted.Calls[3].PrecedingFlags = model.AfterCompaction
	pruned := loop()
	pruned.Calls[3] = newCall(afterNoon(3), 14_000, 500)
	pruned.Calls[3].MinPromptTokens = 10_000
	for name, test := range map[string]struct {
		session  *model.Session
		filter   query.Filter
		expected string
	}{
		"all":         {loop(), query.Filter{}, "read 2 8500 16000; exec 1 1000 1000"},
		"a period":    {loop(), query.Filter{Since: afterNoon(3)}, "read 1 500 8000; exec 0 0 1000"},
		"compacted":   {compacted, query.Filter{}, "read 1 8000 8000; exec 1 1000 0"},
		"half pruned": {pruned, query.Filter{}, "read 2 8000 12000; exec 1 1000 500"},
	} {
		totals := buildReport(report.Request{Filter: test.filter, GroupBy: report.Tool}, test.session)
		var actual []string
		for _, group := range totals.Groups {
			actual = append(actual, fmt.Sprint(group.Key, " ", group.ResultCount, " ", group.CacheWrite, " ", group.CacheRead))
			if expected := (6.25*float64(group.CacheWrite) + 0.5*float64(group.CacheRead)) / 1e6; !isNear(group.CostUSD, expected) {
				t.Errorf("%s: %s costs %v, expected %v", name, group.Key, group.CostUSD, expected)
			}
		}
		if strings.Join(actual, "; ") != test.expected || totals.SumGroups().CostUSD >= totals.Total.CostUSD {
			t.Errorf("%s: got %v, expected %s", name, actual, test.expected)
		}
	}
}

func TestBuild_DataGapsRespectScope(t *testing.T) {
	chat := newSession("s", newCall(afterNoon(-24), 0, 9000), newCall(noon, 0, 9000), newCall(afterNoon(9000), 0, 9000))
	chat.Calls[1].Flags = model.LogMissing
	chat.ZeroUsageRequests = []model.ZeroUsageRequest{
		{Request: &model.Request{Time: afterNoon(-23)}, Route: opus.Route},
		{Request: &model.Request{Time: noon, Flags: model.Failed}, Route: opus.Route},
	}
	for key, expected := range map[string]report.DataGaps{"2026-10-14": {ZeroUsageCount: 1}, "2026-10-15": {LogMissingCount: 1}, "2027-10-25": {FutureCount: 1}} {
		actual := buildReport(report.Request{GroupBy: report.Session, Scope: report.Scope{Dimension: report.Day, Key: key}}, chat)
		if actual.DataGaps != expected || actual.IsComplete() != (expected.FutureCount == 1) {
			t.Errorf("%s: gaps = %+v, expected %+v", key, actual.DataGaps, expected)
		}
	}
}

func TestRow_UnknownCostIsUnset(t *testing.T) {
	unclassified := newCall(noon, 0, 9000)
	unclassified.IsClassified = false
	free := newCall(noon, 0, 0)
	unpriced := newCall(noon, 0, 9000)
	unpriced.Pricing = model.Unpriced
	unpriced.CostUSD = 0
	unpriced.LostTokens = 9000
	for name, test := range map[string]struct {
		calls                      []model.Call
		isCostKnown, isWastedKnown bool
	}{
		"no call could be classified": {[]model.Call{unclassified}, true, false},
		"the break has no price":      {[]model.Call{newCall(noon, 0, 9000), unpriced}, true, false},
		"free and unpriced":           {[]model.Call{free, unpriced}, false, false},
		"free":                        {[]model.Call{free}, true, true},
	} {
		if row := buildReport(report.Request{GroupBy: report.Day}, newSession("s", test.calls...)).Row(); row.CostUSD.Known != test.isCostKnown || row.WastedUSD.Known != test.isWastedKnown {
			t.Errorf("%s: cost = %v, wasted = %v, expected known = %v and %v", name, row.CostUSD, row.WastedUSD, test.isCostKnown, test.isWastedKnown)
		}
	}
}

func TestBuild_ProjectionRequiresWholeMonth(t *testing.T) {
	var calls []model.Call
	for day := -30; day <= 0; day++ {
		calls = append(calls, newCall(afterNoon(float64(24*day)), 0, 160_000)) // $1
	}
	chat := newSession("s", calls...)
	const dailyUSD = 8 / (7 + 22.0/24) // Today and the seven days before it, up to 22:00.
	remainingDays := query.GetMonth(noon).End.Sub(afterNoon(10)).Hours() / 24
	for filter, isKnown := range map[query.Filter]bool{
		{}: true, {Since: query.GetMonth(noon).Start}: true, {Since: afterNoon(-48)}: false, {Until: noon}: false,
	} {
		actual := buildReport(report.Request{Filter: filter, GroupBy: report.Day}, chat).Projection
		if actual.MonthToDateUSD.Known != isKnown || actual.ProjectedUSD.Known != isKnown ||
			isKnown && (!isNear(actual.MonthToDateUSD.Value, 15) || !isNear(actual.ProjectedUSD.Value, 15+dailyUSD*remainingDays)) {
			t.Errorf("%+v: projection = %+v, expected known = %v", filter, actual, isKnown)
		}
	}
}

func BenchmarkBuild(b *testing.B) {
	sessions := generateSessions(2000, 89)
	for _, request := range []report.Request{{GroupBy: report.Day}, {GroupBy: report.Session}, {GroupBy: report.Day, ThenBy: []report.Dimension{report.Trigger}}} {
		b.Run(fmt.Sprint(request.Dimensions()), func(b *testing.B) {
			for b.Loop() {
				buildReport(request, sessions...)
			}
		})
	}
}
