package advise_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/analysis/advise"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/internal/fixture"
	"github.com/warmtop/warmtop/model"
)

const (
	day           = model.Day
	hour          = time.Hour
	minute        = time.Minute
	defaultConfig = `agents: {defaults: {}}`
)

type turn = fixture.Turn

var (
	now        = fixture.At(100 * day)
	repeatTurn = fixture.RepeatTurn
	// firstTurns grows a chat to 100,000 tokens, and expiredTurns continues it after each expiry.
	firstTurns     = []turn{{Write: 10_000}, {At: minute, Read: 10_000, Write: 90_000}}
	expiredTurns   = repeatTurn(8, 20*minute, 20*minute, turn{Write: 100_000})
	heartbeatTurns = repeatTurn(20, 3*hour, 30*minute, turn{Write: 100_000, Heartbeat: true})
)

func newChatSession(turns ...[]turn) fixture.Session {
	return fixture.Session{Key: "agent:main:main", Turns: slices.Concat(turns...)}
}

func runAdvise(snapshot *session.Snapshot, trial *gatewayconfig.Resolver) advise.Advice {
	return advise.Advise(snapshot, advise.Request{
		Now: now, CountWorkspaceTokens: func(session.AgentSessions) int64 { return 2000 }, TrialResolvers: map[string]*gatewayconfig.Resolver{"": trial},
	})
}

func adviseFirstAgent(t *testing.T, fields string, sessions ...fixture.Session) *advise.AgentAdvice {
	return runAdvise(fixture.NewSnapshot(fixture.NewResolver(t, "2026.9.6", fields), sessions...), nil).Agents[0]
}

// formatSteps returns the steps of options as setting=value pairs.
func formatSteps(options ...*advise.Option) string {
	var pairs []string
	for _, option := range options {
		for _, step := range option.Steps {
			pairs = append(pairs, fmt.Sprint(step.Setting, "=", step.Value))
		}
	}
	return strings.Join(pairs, " ")
}

func TestAdvise_StepSavingsSumToTotal(t *testing.T) {
	agent := adviseFirstAgent(t, defaultConfig, newChatSession(firstTurns, expiredTurns, heartbeatTurns))
	if actual := formatSteps(agent.Recommended); actual != "heartbeat.isolatedSession=true cacheRetention=long" {
		t.Errorf("recommendation = %s, expected isolation and long retention", actual)
	}
	var sum float64
	for _, step := range agent.Recommended.Steps {
		sum += step.Saving.Value()
	}
	if agent.Current.CostUSD != agent.ActualUSD || math.Abs(sum-agent.Recommended.SavingUSD.Value) > 1e-9 {
		t.Errorf("current cost = %v, expected %v; sum of steps = %v, expected %v", agent.Current.CostUSD, agent.ActualUSD, sum, agent.Recommended.SavingUSD)
	}
}

func TestAdvise_OmitsLongRetentionIfHeartbeatsMiss(t *testing.T) {
	if actual := formatSteps(adviseFirstAgent(t, defaultConfig, newChatSession(firstTurns, expiredTurns[:2], heartbeatTurns)).SingleChanges...); strings.Contains(actual, "long") || !strings.Contains(actual, "every=off") {
		t.Errorf("single changes = %s, expected every=off and no long retention", actual)
	}
}

func TestAdvise_SmallModelRequiresIsolation(t *testing.T) {
	advice := runAdvise(fixture.NewSnapshot(fixture.NewResolver(t, "2026.9.6", defaultConfig), newChatSession(firstTurns, heartbeatTurns)), nil)
	advice.GenerateOptionPatches()
	hasSmallModel := false
	for _, option := range advice.Agents[0].Options {
		isSmallModel := strings.Contains(option.Config, "haiku")
		hasSmallModel = hasSmallModel || isSmallModel
		if isSmallModel && !strings.Contains(option.Config, `"isolatedSession": true`) {
			t.Errorf("expected isolatedSession in %s", option.Config)
		}
	}
	if !hasSmallModel {
		t.Error("expected an option with a small model")
	}
}

func TestAdvise_ReplayPeriod(t *testing.T) {
	old := repeatTurn(10, -40*day, hour, turn{Write: 100_000})
	if agent := adviseFirstAgent(t, defaultConfig, newChatSession(old, firstTurns, expiredTurns)); agent.CallCount != 10 {
		t.Errorf("replayed %d calls, expected 10", agent.CallCount)
	}
	moved := repeatTurn(7, 2*day, hour, turn{Input: 9000, Model: "openai-codex/gpt-5.4"})
	agent := adviseFirstAgent(t, defaultConfig, newChatSession(firstTurns, expiredTurns, moved))
	if agent.CallCount != 7 || agent.Model != "openai-codex/gpt-5.4" || formatSteps(agent.Options...) != "" {
		t.Errorf("%d calls on %s with steps %q, expected 7 on the new model and no step", agent.CallCount, agent.Model, formatSteps(agent.Options...))
	}
}

func TestAdvise_IgnoresFutureCalls(t *testing.T) {
	snapshot := fixture.NewSnapshot(fixture.NewResolver(t, "2026.9.6", defaultConfig), newChatSession(firstTurns, expiredTurns, repeatTurn(9, 400*day, minute, heartbeatTurns[0])))
	snapshot.NewestCallTime = fixture.At(3 * hour)
	if agent := runAdvise(snapshot, nil).Agents[0]; agent.CallCount != 10 || agent.Heartbeats.Count != 0 || agent.Heartbeats.NextAt != 0 {
		t.Errorf("%d calls with heartbeats %+v, expected 10 and no heartbeat", agent.CallCount, agent.Heartbeats)
	}
}

func TestAdvise_ExtrapolationRequiresOneDay(t *testing.T) {
	if agent := adviseFirstAgent(t, defaultConfig, newChatSession(firstTurns, heartbeatTurns)); agent.Current.PerMonthUSD.Known || agent.Heartbeats.PerDayUSD.Known {
		t.Errorf("per month = %v, per day = %v, expected both unknown", agent.Current.PerMonthUSD, agent.Heartbeats.PerDayUSD)
	}
	agent := adviseFirstAgent(t, defaultConfig, newChatSession(repeatTurn(7, 0, 12*hour, turn{Write: 100_000})))
	if expected := 10 * agent.ActualUSD.Value; math.Abs(agent.Current.PerMonthUSD.Value-expected) > 1e-9 {
		t.Errorf("per month = %v, expected %v", agent.Current.PerMonthUSD, expected)
	}
}

func TestAdvise_WithheldReasons(t *testing.T) {
	turnTotals := repeatTurn(9, 0, 20*minute, turn{Write: 100_000, Flags: model.LogMissing})
	recordedShort := repeatTurn(9, 0, 20*minute, turn{Write: 100_000, Flags: model.ShortWrite})
	lateHits := repeatTurn(8, 7*minute, 7*minute, turn{Read: 100_000, Write: 10})
	other := fixture.Session{Key: "agent:b:main", Turns: []turn{{At: 9 * day, Write: 10}}}
	for expected, agent := range map[advise.WithheldReason]*advise.AgentAdvice{
		advise.TooFewTurns:      adviseFirstAgent(t, defaultConfig, newChatSession(firstTurns, expiredTurns[:3])),
		advise.CallsMissing:     adviseFirstAgent(t, defaultConfig, newChatSession(turnTotals)),
		advise.ConfigPending:    adviseFirstAgent(t, `agents: {defaults: {params: {cacheRetention: "long"}}}`, newChatSession(recordedShort)),
		advise.InaccurateReplay: adviseFirstAgent(t, defaultConfig, newChatSession(firstTurns, lateHits)),
		advise.Removed:          adviseFirstAgent(t, `agents: {entries: {b: {}}}`, newChatSession(firstTurns, expiredTurns)),
		advise.NoSetting:        adviseFirstAgent(t, defaultConfig, newChatSession(repeatTurn(9, 0, hour, turn{Input: 9000, Model: "some/model"}))),
		advise.Idle:             adviseFirstAgent(t, "", newChatSession(firstTurns, expiredTurns), other),
	} {
		if agent.Withheld != expected || agent.Recommended != agent.Current || len(agent.SingleChanges) > 0 {
			t.Errorf("expected reason %s, got %q with recommendation %q", expected, agent.Withheld, formatSteps(agent.Recommended))
		}
	}
}

func TestAdvise_OmitsIneffectiveSettings(t *testing.T) {
	storm := repeatTurn(60, 3*hour, 27*time.Second, heartbeatTurns[0])
	onCLI := repeatTurn(9, 0, 20*minute, turn{Write: 100_000, Model: "claude-cli/claude-opus-4-6"})
	for name, c := range map[string]struct {
		release           gatewayconfig.Release
		config, forbidden string
		session           fixture.Session
	}{
		"already light":           {"2026.9.6", `agents: {defaults: {heartbeat: {lightContext: true}}}`, "light", newChatSession(firstTurns, heartbeatTurns)},
		"already off":             {"2026.9.6", `agents: {defaults: {heartbeat: {every: "0m"}}}`, "heartbeat", newChatSession(firstTurns, heartbeatTurns)},
		"an early release":        {"2026.2.1", defaultConfig, "isolated", newChatSession(firstTurns, heartbeatTurns)},
		"event-driven heartbeats": {"2026.9.6", defaultConfig, "every", newChatSession(firstTurns, storm)},
		"another runtime":         {"2026.9.6", defaultConfig, "Retention", newChatSession(onCLI)},
		"a route with no cache":   {"2026.9.6", defaultConfig, "Retention", newChatSession(repeatTurn(9, 0, minute, turn{Input: 100_000}))},
	} {
		agent := runAdvise(fixture.NewSnapshot(fixture.NewResolver(t, c.release, c.config), c.session), nil).Agents[0]
		if actual := formatSteps(agent.Options...); strings.Contains(actual, c.forbidden) {
			t.Errorf("%s: steps = %s, expected no %s", name, actual, c.forbidden)
		}
	}
}

func TestAdvise_TrialListsUnpricedSettings(t *testing.T) {
	gateway := fixture.NewResolver(t, "2026.7.1", defaultConfig)
	fragment, _ := gatewayconfig.ParseFragment("try.json5", []byte(`{agents: {defaults: {params: {cacheRetention: "none"}, contextTokens: 50000}}}`))
	trial, err := gateway.WithFragment(fragment)
	if err != nil {
		t.Fatal(err)
	}
	option := runAdvise(fixture.NewSnapshot(gateway, newChatSession(firstTurns, expiredTurns)), trial).Agents[0].Trial
	const uncached = 910_000*5e-6 + 100*25e-6
	if math.Abs(option.CostUSD.Value-uncached) > 1e-9 || fmt.Sprint(option.Unpriced) != "[contextTokens]" {
		t.Errorf("cost = %v with unpriced %v, expected the uncached cost and contextTokens", option.CostUSD, option.Unpriced)
	}
}
