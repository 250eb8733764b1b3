package doctor_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/analysis/doctor"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

var (
	now       = model.ToMillis(time.Date(2026, 10, 5, 9, 0, 0, 0, time.UTC))
	testRoute = &model.Route{Provider: "hub", Model: "m"}
)

type gatewayFixture struct {
	inputs   gatewayconfig.Inputs
	schedule model.Schedule
	filter   query.Filter
	sessions []*model.Session
}

// addSession adds a session of agent with one call, minutes before now.
func (i *gatewayFixture) addSession(agent string, minutes time.Duration) *model.Call {
	request := &model.Request{Time: now.Add(-minutes * time.Minute), Usage: model.Usage{CacheWrite: 9000}}
	session := &model.Session{Calls: []model.Call{{Request: request, Billing: &model.Billing{Route: testRoute}, Pricing: model.Estimated}}}
	session.Agent = agent
	i.sessions = append(i.sessions, session)
	return session.LastCall()
}

func (i *gatewayFixture) addZeroUsageRequests(minutes time.Duration, flags model.Flags) {
	zeroUsage := model.ZeroUsageRequest{Request: &model.Request{Time: now.Add(-minutes * time.Minute), Flags: flags}, Route: testRoute}
	i.sessions[0].ZeroUsageRequests = slices.Repeat([]model.ZeroUsageRequest{zeroUsage}, 3)
}

func (i *gatewayFixture) addUncachedCalls(route *model.Route, output int64) {
	for range 3 {
		call := i.addSession("main", 5)
		call.Route = route
		call.Usage = model.Usage{Input: 9000, Output: output}
	}
}

func (i *gatewayFixture) diagnose() doctor.Diagnosis {
	snapshot := &session.Snapshot{Gateways: []*session.GatewayState{{
		Resolver: gatewayconfig.NewResolver(i.inputs), Schedules: map[string]model.Schedule{"main": i.schedule},
	}}}
	return doctor.Diagnose(snapshot, slices.Values(i.sessions), i.filter, now)
}

func newHealthyFixture() *gatewayFixture {
	i := &gatewayFixture{inputs: gatewayconfig.Inputs{StateDir: "/state", HasConfig: true, Config: &gatewayconfig.Config{}, UserConfig: userconfig.Default()}}
	i.addSession("main", 60)
	return i
}

func TestDiagnose_DiagnosticCodes(t *testing.T) {
	addHeartbeat := func(i *gatewayFixture, seconds int32) {
		call := i.addSession("main", 5)
		call.Trigger = model.Heartbeat
		call.Caching = model.ReportsWrites
		call.TTL = model.CacheTTL{Seconds: seconds, Source: model.TTLRecorded}
	}
	addMisspelledBudget := func(i *gatewayFixture) {
		i.inputs.UserConfig.Budgets.Agents = map[string]userconfig.Amount{"mian": 1, "main": 1}
	}
	for name, change := range map[string]func(*gatewayFixture){
		"healthy:":                            func(*gatewayFixture) {},
		"no config:no-config":                 func(i *gatewayFixture) { i.inputs.HasConfig = false },
		"nothing read:no-calls":               func(i *gatewayFixture) { i.sessions = nil },
		"a wrong clock:future-calls":          func(i *gatewayFixture) { i.addSession("main", -600) },
		"usage stopped:no-usage":              func(i *gatewayFixture) { i.addZeroUsageRequests(5, 0) },
		"usage came back:":                    func(i *gatewayFixture) { i.addZeroUsageRequests(90, 0) },
		"failures have no usage:":             func(i *gatewayFixture) { i.addZeroUsageRequests(5, model.Failed) },
		"counts without output:partial-usage": func(i *gatewayFixture) { i.addUncachedCalls(testRoute, 0) },
		"Claude with no cache:never-cached":   func(i *gatewayFixture) { i.addUncachedCalls(&model.Route{Model: "c", IsClaude: true}, 9) },
		"Claude with caching off:": func(i *gatewayFixture) {
			i.addUncachedCalls(&model.Route{Model: "c", IsClaude: true, Retention: model.None}, 9)
		},
		"a lost log:missing-logs":         func(i *gatewayFixture) { i.addSession("main", 5).Flags = model.LogMissing },
		"a late heartbeat:slow-heartbeat": func(i *gatewayFixture) { addHeartbeat(i, 300) },
		"a timely heartbeat:":             func(i *gatewayFixture) { addHeartbeat(i, 3600) },
		"no route:skipped-heartbeat": func(i *gatewayFixture) {
			addHeartbeat(i, 300)
			i.schedule = model.Schedule{IsEnabled: true, SkipCount: 2, SkipReason: "no-route"}
		},
		"quiet hours:": func(i *gatewayFixture) {
			i.schedule = model.Schedule{IsEnabled: true, SkipCount: 9, SkipReason: "quiet-hours"}
		},
		"two agents with no price:missing-price": func(i *gatewayFixture) {
			i.addSession("a", 5).Pricing = model.Unpriced
			i.addSession("b", 5).Pricing = model.Unpriced
		},
		"a budget for an unknown agent:unmatched-entry": addMisspelledBudget,
		"a budget for a filtered agent:": func(i *gatewayFixture) {
			addMisspelledBudget(i)
			i.filter.Agent = "main"
		},
	} {
		i := newHealthyFixture()
		change(i)
		diagnosis, codes := i.diagnose(), ""
		for _, diagnostic := range append(diagnosis.Diagnostics, diagnosis.Gateways[0].Diagnostics...) {
			codes += string(diagnostic.Code)
		}
		if _, expected, _ := strings.Cut(name, ":"); codes != expected {
			t.Errorf("%s: codes = %q, expected %q", name, codes, expected)
		}
	}
}

func TestDiagnose_Counts(t *testing.T) {
	i := newHealthyFixture()
	i.addSession("main", 9).Flags = model.FromHistory | model.CorrectedInput
	i.addSession("main", 8).Flags = model.FromHistory | model.CorrectedTime | model.TurnSum
	i.addSession("main", 7).RecordedUSD = 1e-9
	raised := i.addSession("main", 6)
	raised.Pricing = model.Recorded
	raised.RecordedUSD = 0.05
	raised.CostUSD = 0.08
	expected := doctor.Counts{CallCount: 5, HistoryOnlyCount: 2, Corrected: doctor.Corrections{Input: 1, TurnSums: 1, CostUnits: 1, LongWrites: 1, Times: 1}}
	if actual := i.diagnose().Gateways[0].Counts; actual != expected {
		t.Errorf("counts = %+v, expected %+v", actual, expected)
	}
}
