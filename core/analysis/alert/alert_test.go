package alert_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/analysis/alert"
	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

var (
	noon = model.ToMillis(time.Date(2026, 10, 5, 12, 0, 0, 0, time.Local))
	opus = &model.Billing{
		Route: &model.Route{Provider: "anthropic", Model: "claude-opus-4-6", Family: model.Anthropic, ContextWindow: 200_000},
		Rates: model.Rates{Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	}
)

func afterNoon(seconds int) model.Millis { return noon.Add(time.Duration(seconds) * time.Second) }

// testSession is one session of the agent "research" on the gateway "work".
type testSession struct{ model.Session }

func newTestSession() *testSession {
	c := &testSession{}
	c.SessionID = model.SessionID{AgentID: model.AgentID{Gateway: "work", Agent: "research"}, ID: "s"}
	for hour := range 14 {
		c.addCall(3600*(hour-40), 9000, 0.1)
	}
	return c
}

func (c *testSession) addCall(second int, prompt int64, usd float64) *model.Call {
	c.Calls = append(c.Calls, model.Call{
		Request: &model.Request{Time: afterNoon(second), Usage: model.Usage{CacheWrite: prompt}, Flags: model.OpensTurn},
		Billing: opus, Pricing: model.Recorded, CostUSD: usd, Caching: model.ReportsWrites, IsClassified: true, RefreshesChatCache: true,
		TTL: model.CacheTTL{Seconds: 300, Source: model.TTLRecorded}, Trigger: model.Chat, Turn: int32(len(c.Calls)),
	})
	c.FirstCallTime = c.Calls[0].Time
	c.LastEventTime = afterNoon(second)
	return c.LastCall()
}

func (c *testSession) addBreak(second int, tokens int32, usd float64) *model.Call {
	call := c.addCall(second, 9000, usd)
	call.LostTokens = tokens
	call.WastedUSD = usd
	call.Cause = model.Unexplained
	return call
}

func (c *testSession) newSnapshot() *session.Snapshot {
	gateway := gatewayconfig.NewResolver(gatewayconfig.Inputs{Label: "work", Config: &gatewayconfig.Config{}, UserConfig: userconfig.Default()})
	return &session.Snapshot{Sessions: []*model.Session{new(c.Session)}, Gateways: []*session.GatewayState{{Resolver: gateway}}}
}

func parseConfig(t *testing.T, text string) *userconfig.Config {
	t.Helper()
	parsed, err := userconfig.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// checkTwice calls monitor.Check with two equal snapshots, and returns the kinds that fire.
func checkTwice(monitor *alert.Monitor, c *testSession, second int) string {
	var kinds string
	for _, snapshot := range []*session.Snapshot{c.newSnapshot(), c.newSnapshot()} {
		for _, fired := range monitor.Check(status.NewCardBuilder(snapshot), afterNoon(second)) {
			kinds += string(fired.Kind)
		}
	}
	return kinds
}

func TestCheck_FiresEachAlertOnce(t *testing.T) {
	for name, test := range map[string]struct {
		settings string
		// events adds calls from noon, and the check runs seconds later.
		events   func(*testSession)
		seconds  int
		expected alert.Kind
	}{
		"a small break":         {"", func(c *testSession) { c.addBreak(1, 190_000, 0.9) }, 9, ""},
		"a costly break":        {"", func(c *testSession) { c.addBreak(1, 9000, 1) }, 9, alert.CostlyBreak},
		"an unpriced break":     {"", func(c *testSession) { c.addBreak(1, 150_000, 0).Pricing = model.Unpriced }, 9, alert.CostlyBreak},
		"a manual model change": {"", func(c *testSession) { c.addBreak(1, 9000, 1).Cause = model.ModelChange }, 9, ""},
		"a fallback": {"", func(c *testSession) {
			call := c.addBreak(1, 9000, 1)
			call.Cause = model.ModelChange
			call.Origin = model.Fallback
		}, 9, alert.CostlyBreak},
		"three breaks": {"", func(c *testSession) {
			for i := range 3 {
				c.addBreak(1+i, 9000, 0.1)
			}
		}, 9, alert.RepeatedBreaks},
		"a large cache":                {"", func(c *testSession) { c.addCall(1, 120_000, 0) }, 260, alert.Expiring},
		"a threshold of zero":          {"alerts: {expiringWithin: 0}", func(c *testSession) { c.addCall(1, 120_000, 0) }, 300, ""},
		"a job's cache":                {"", func(c *testSession) { c.addCall(1, 120_000, 0).Trigger = model.Cron }, 260, ""},
		"a full window":                {"", func(c *testSession) { c.addCall(1, 185_000, 0) }, 9, alert.ContextFull},
		"the gateway's budget":         {"budgets: {daily: 2}", func(c *testSession) { c.addCall(1, 9000, 2.1) }, 9, alert.OverBudget},
		"an agent's budget":            {"budgets: {agents: {Research: 2}}", func(c *testSession) { c.addCall(1, 9000, 2.1) }, 9, alert.OverBudget},
		"yesterday's cost is excluded": {"budgets: {daily: 1}", func(c *testSession) { c.addCall(1, 9000, 0.5) }, 9, ""},
		"a spike":                      {"", func(c *testSession) { c.addCall(1, 9000, 6) }, 9, alert.SpendSpike},
		"a call in the future": {"budgets: {daily: 2}", func(c *testSession) {
			c.addBreak(9000, 9000, 6).CacheWrite = 190_000
		}, 9, ""},
		"a storm": {"", func(c *testSession) {
			for i := range 12 {
				c.addCall(1+120*i, 9000, 0).Trigger = model.Heartbeat
			}
		}, 1400, alert.Storm},
	} {
		c := newTestSession()
		monitor := alert.NewMonitor(parseConfig(t, test.settings), query.Filter{}, noon)
		actual := checkTwice(monitor, c, 0)
		test.events(c)
		if actual += checkTwice(monitor, c, test.seconds) + checkTwice(monitor, c, test.seconds+1); actual != string(test.expected) {
			t.Errorf("%s: fired %q, expected %q", name, actual, test.expected)
		}
		// A new monitor fires only the alerts that are still actionable.
		lateAlerts := checkTwice(alert.NewMonitor(parseConfig(t, test.settings), query.Filter{}, afterNoon(test.seconds)), c, test.seconds)
		if (lateAlerts != "") != slices.Contains([]alert.Kind{alert.OverBudget, alert.Expiring}, test.expected) {
			t.Errorf("%s: a monitor started later fired %q, expected only an actionable alert", name, lateAlerts)
		}
	}
}

func TestCheck_ContextFullFiresOncePerCompaction(t *testing.T) {
	c := newTestSession()
	c.addCall(-5, 185_000, 0)
	monitor := alert.NewMonitor(userconfig.Default(), query.Filter{}, noon)
	actual := []string{checkTwice(monitor, c, 0)}
	for i, kind := range []model.EventKind{model.ThinkingEvent, model.ThinkingEvent, model.CompactionEvent} {
		c.Events = append(c.Events, model.SessionEvent{Kind: kind, Time: afterNoon(10*i + 1)})
		c.addCall(10*i+2, 185_000, 0)
		actual = append(actual, checkTwice(monitor, c, 10*i+3))
	}
	if fmt.Sprintf("%q", actual) != `["" "context-full" "" "context-full"]` {
		t.Errorf("unexpected sequence of alerts %q", actual)
	}
}

func TestCheck_RaisedBudgetFiresAgain(t *testing.T) {
	c := newTestSession()
	c.addCall(1, 9000, 3)
	monitor := alert.NewMonitor(userconfig.Default(), query.Filter{}, noon)
	var actual []string
	for _, budget := range []string{"2", "2", "4"} {
		monitor.SetConfig(parseConfig(t, "budgets: {daily: "+budget+"}"))
		actual = append(actual, checkTwice(monitor, c, 5))
	}
	c.addCall(6, 9000, 1.5)
	if actual = append(actual, checkTwice(monitor, c, 9)); fmt.Sprintf("%q", actual) != `["over-budget" "" "" "over-budget"]` {
		t.Errorf("unexpected sequence of alerts %q", actual)
	}
}
