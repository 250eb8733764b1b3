package replay_test

import (
	"math"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/replay"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

func buildPlan(from, to gatewaySettings, sample timeline.Call) (plan replay.Plan) {
	if from.retention != to.retention {
		plan.Retention = to.retention
	}
	plan.Interval = model.OptionalIf(from.interval != to.interval, to.interval)
	plan.IsIsolated = model.OptionalIf(from.isIsolated != to.isIsolated, to.isIsolated)
	plan.HasLightContext = model.OptionalIf(from.hasLightContext != to.hasLightContext, to.hasLightContext)
	if from.usesSmallModel != to.usesSmallModel {
		plan.ModelCall = replay.WithRoute(sample, map[bool]*model.Route{true: haiku.Route, false: opus.Route}[to.usesSmallModel], to.retention)
	}
	if to.isPruningEnabled {
		plan.PruningPlan = replay.PruningPlan{PruneAfter: 5 * time.Minute, IsPruningPersistent: true}
	}
	return plan
}

func TestForecast_Within5PercentOfFakeGateway(t *testing.T) {
	const interval = 30 * time.Minute
	short, long := gatewaySettings{retention: model.Short, interval: interval}, gatewaySettings{retention: model.Long, interval: interval}
	isolated := gatewaySettings{retention: model.Long, interval: interval, isIsolated: true}
	for name, change := range map[string][2]gatewaySettings{
		"long":                  {short, long},
		"short":                 {long, short},
		"none":                  {short, {retention: model.None, interval: interval}},
		"from none":             {{retention: model.None}, {retention: model.Long}},
		"off":                   {short, {retention: model.Short}},
		"rarer":                 {short, {retention: model.Short, interval: 2 * time.Hour}},
		"long at 55m":           {short, {retention: model.Long, interval: 55 * time.Minute}},
		"isolated":              {short, {retention: model.Short, interval: interval, isIsolated: true}},
		"isolated and long":     {short, isolated},
		"isolated under long":   {long, isolated},
		"light":                 {isolated, {retention: model.Long, interval: interval, isIsolated: true, hasLightContext: true}},
		"everything":            {short, {retention: model.Long, interval: interval, isIsolated: true, hasLightContext: true, usesSmallModel: true}},
		"shared again":          {isolated, short},
		"isolated, then rarer":  {isolated, {retention: model.Long, interval: 2 * time.Hour, isIsolated: true}},
		"isolated, then faster": {{retention: model.Long, interval: 2 * time.Hour, isIsolated: true}, isolated},
		"pruning":               {{retention: model.Short}, {retention: model.Short, isPruningEnabled: true}},
	} {
		for seed := range uint64(12) {
			s := generateWorkload(seed)
			calls := runWorkload(s, change[0])
			simulation := replay.NewSimulation(calls, 0)
			simulation.WorkspaceTokens = s.workspaceTokens
			if relativeError := simulation.Baseline.USD/simulation.Actual.USD - 1; math.Abs(relativeError) > 0.01 {
				t.Errorf("%s, seed %d: baseline error = %.1f%%, expected at most 1%%", name, seed, 100*relativeError)
			}
			forecast, billedUSD := simulation.Forecast(buildPlan(change[0], change[1], calls.Calls[0])).USD, runWorkload(s, change[1]).SumCalls().CostUSD
			if math.Abs(forecast/billedUSD-1) > 0.05 {
				t.Errorf("%s, seed %d: forecast = $%.2f, expected within 5%% of $%.2f", name, seed, forecast, billedUSD)
			}
		}
	}
}

// newChatTimeline returns one conversation on Opus with short retention. Each turn is {minutes, cacheRead,
// cacheWrite}.
func newChatTimeline(turns ...[3]int32) *timeline.Agent {
	agent := &timeline.Agent{Conversations: []timeline.Conversation{{FirstPrompt: turns[0][1] + turns[0][2], FirstTrigger: model.Chat, IsMain: true}}}
	for i, turn := range turns {
		call := timeline.Call{
			Time: epoch.Add(time.Duration(turn[0]) * time.Minute), Billing: opus, CacheRead: turn[1], CacheWrite: turn[2], Trigger: model.Chat,
			Caching: model.ReportsWrites, Pricing: model.Recorded, OpensTurn: true, IsColdStart: i == 0,
			TTL: model.CacheTTL{Seconds: 300, Source: model.TTLConfigured, Retention: model.Short},
		}
		call.CostUSD = opus.Rates.ComputeCost(call.Usage()).Total()
		agent.Calls = append(agent.Calls, call)
	}
	return agent
}

func assertNear(t *testing.T, label string, actual, expected float64) {
	t.Helper()
	if math.Abs(actual-expected) > 1e-6*max(expected, 1) {
		t.Errorf("%s = %v, expected %v", label, actual, expected)
	}
}

var longRetentionPlan = replay.Plan{Retention: model.Long}

func TestForecast_RetentionDoesNotAffectCompaction(t *testing.T) {
	agent := newChatTimeline([3]int32{0, 0, 11_500}, [3]int32{1, 11_500, 50_000}, [3]int32{20, 0, 70_000})
	agent.Calls[2].IsAfterCompaction = true
	const prefix = 10_000
	assertNear(t, "tokens", replay.NewSimulation(agent, 0).Forecast(longRetentionPlan).Tokens, 2*(11_500+50_000+70_000-prefix)+0.1*(11_500+prefix))
}

func TestForecast_RetentionDoesNotAffectBreakBeforeExpiry(t *testing.T) {
	agent := newChatTimeline([3]int32{0, 0, 50_000}, [3]int32{1, 0, 51_000})
	assertNear(t, "tokens", replay.NewSimulation(agent, 0).Forecast(longRetentionPlan).Tokens, 2*101_000)
}

func TestForecast_UsesObservedHitRate(t *testing.T) {
	agent := newChatTimeline([3]int32{0, 0, 40_000}, [3]int32{1, 0, 40_000}, [3]int32{2, 0, 40_000}, [3]int32{3, 0, 40_000}, [3]int32{30, 0, 40_000})
	assertNear(t, "tokens", replay.NewSimulation(agent, 0).Forecast(longRetentionPlan).Tokens, 2*190_000+0.1*10_000)
}

func TestBaseline_DivergesWithWrongTTL(t *testing.T) {
	simulation := replay.NewSimulation(newChatTimeline([3]int32{0, 0, 10_000}, [3]int32{1, 10_000, 90_000}, [3]int32{30, 100_000, 100}), 0)
	if simulation.Baseline.USD < 1.5*simulation.Actual.USD {
		t.Errorf("baseline = $%v, expected at least 1.5 times the actual $%v", simulation.Baseline.USD, simulation.Actual.USD)
	}
}

func TestForecast_ScalesRecordedCost(t *testing.T) {
	agent := newChatTimeline([3]int32{0, 0, 100_000}, [3]int32{30, 0, 100_000})
	for i := range agent.Calls {
		agent.Calls[i].CostUSD *= 1.2
	}
	simulation := replay.NewSimulation(agent, 0)
	assertNear(t, "baseline", simulation.Baseline.USD, 1.2*1.25)
	assertNear(t, "none", simulation.Forecast(replay.Plan{Retention: model.None}).USD, 1.2)
}

func TestForecast_RouteWithoutCaching(t *testing.T) {
	agent := newChatTimeline([3]int32{0, 0, 0}, [3]int32{1, 0, 0})
	for i := range agent.Calls {
		agent.Calls[i].Input = 50_000
	}
	assertNear(t, "tokens", replay.NewSimulation(agent, 0).Forecast(longRetentionPlan).Tokens, 100_000)
}

// newWarmedTimeline returns a chat with a ten-minute automatic cache, which heartbeats read and refresh.
func newWarmedTimeline() *timeline.Agent {
	agent := newChatTimeline([3]int32{0, 0, 10_000}, [3]int32{1, 10_000, 90_000}, [3]int32{9, 100_000, 0}, [3]int32{17, 100_000, 0}, [3]int32{25, 100_000, 0})
	for i := range agent.Calls {
		call := &agent.Calls[i]
		call.Caching = model.Automatic
		call.TTL = model.CacheTTL{Seconds: 600}
		call.Input = call.CacheWrite
		call.CacheWrite = 0
		if i == 2 || i == 3 {
			call.Trigger = model.Heartbeat
			call.IsBeforeExpiry = true
			call.RefreshesChatCache = true
		}
	}
	return agent
}

func TestBaseline_AutomaticCaching(t *testing.T) {
	assertNear(t, "tokens", replay.NewSimulation(newWarmedTimeline(), 0).Baseline.Tokens, 100_000+0.1*310_000)
}

func TestForecast_DisabledHeartbeatsExpireChatCache(t *testing.T) {
	disabled := replay.Plan{HeartbeatPlan: replay.HeartbeatPlan{Interval: model.Some[time.Duration](0)}}
	assertNear(t, "tokens", replay.NewSimulation(newWarmedTimeline(), 0).Forecast(disabled).Tokens, 200_000+0.1*10_000)
}

func TestForecast_ActiveHours(t *testing.T) {
	calls := runWorkload(generateWorkload(1), gatewaySettings{retention: model.None, interval: time.Hour})
	hours := &gatewayconfig.ActiveHours{Start: 8 * 60, End: 20 * 60, Zone: time.UTC}
	var expectedUSD float64
	for _, call := range calls.Calls {
		if hour := call.Time.Time().UTC().Hour(); call.Trigger != model.Heartbeat || hour >= 8 && hour < 20 {
			expectedUSD += call.CostUSD
		}
	}
	assertNear(t, "cost", replay.NewSimulation(calls, 0).Forecast(replay.Plan{HeartbeatPlan: replay.HeartbeatPlan{ActiveHours: hours}}).USD, expectedUSD)
}

func TestForecast_PruningBelowThreshold(t *testing.T) {
	s := generateWorkload(2)
	s.turns = s.turns[:15]
	simulation := replay.NewSimulation(runWorkload(s, gatewaySettings{retention: model.Short}), 0)
	assertNear(t, "cost", simulation.Forecast(replay.Plan{PruningPlan: replay.PruningPlan{PruneAfter: time.Minute, IsPruningPersistent: true}}).USD, simulation.Actual.USD)
}

func TestForecast_TransientPruningCostsMore(t *testing.T) {
	s := workload{toolTokens: 5000, systemTokens: 5000}
	for i := range 30 {
		s.turns = append(s.turns, workloadTurn{offset: time.Duration(i) * 10 * time.Minute, resultTokens: []int32{1500, 1500}})
	}
	simulation := replay.NewSimulation(runWorkload(s, gatewaySettings{retention: model.Short}), 0)
	persistentUSD := simulation.Forecast(replay.Plan{PruningPlan: replay.PruningPlan{PruneAfter: time.Minute, IsPruningPersistent: true}}).USD
	transientUSD := simulation.Forecast(replay.Plan{PruningPlan: replay.PruningPlan{PruneAfter: time.Minute}}).USD
	if persistentUSD >= simulation.Actual.USD || transientUSD <= simulation.Actual.USD {
		t.Errorf("actual = $%v, persistent = $%v, transient = $%v, expected persistent < actual < transient", simulation.Actual.USD, persistentUSD, transientUSD)
	}
}

func TestBaseline_UsesInitialCache(t *testing.T) {
	agent := newChatTimeline([3]int32{0, 0, 10_000}, [3]int32{1, 10_000, 90_000}, [3]int32{2, 100_000, 0})
	assertNear(t, "tokens", replay.NewSimulation(agent, agent.LastCallTime()).Baseline.Tokens, 10_000)
}
