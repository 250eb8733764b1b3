package status_test

import (
	"math"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/heartbeat"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

var (
	now  = model.ToMillis(time.Date(2026, 10, 5, 12, 0, 0, 0, time.UTC))
	opus = &model.Billing{
		Route: &model.Route{Provider: "anthropic", Model: "claude-opus-4-6", Family: model.Anthropic, IsClaude: true, ContextWindow: 200_000},
		Rates: model.Rates{Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	}
)

func afterNow(n int) model.Millis { return now.Add(time.Duration(n) * time.Minute) }

func newCall(minute int, read, write int64) model.Call {
	return model.Call{
		Request: &model.Request{Time: afterNow(minute), Usage: model.Usage{CacheRead: read, CacheWrite: write}},
		Billing: opus, Pricing: model.Recorded, Caching: model.ReportsWrites, IsClassified: true, RefreshesChatCache: true,
		TTL: model.CacheTTL{Seconds: 300, Retention: model.Short}, Turn: int32(minute),
	}
}

func newSession(calls ...model.Call) *model.Session {
	result := &model.Session{Calls: calls, FirstCallTime: calls[0].Time, LastEventTime: calls[len(calls)-1].Time}
	result.Agent = "main"
	return result
}

func newSnapshot(sessions ...*model.Session) *session.Snapshot {
	gateway := &session.GatewayState{Resolver: gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: &gatewayconfig.Config{}, UserConfig: userconfig.Default()})}
	return &session.Snapshot{Sessions: sessions, Gateways: []*session.GatewayState{gateway}}
}

func buildCard(session *model.Session) status.Card {
	return status.NewCardBuilder(newSnapshot(session)).BuildCard(session, now)
}

func TestBuildCard_IgnoresSummedContextSize(t *testing.T) {
	for stored, expected := range map[int64]int64{35_000: 35_000, 50_000: 30_000, 60_000: 30_000, 400_001: 30_000} {
		chat := newSession(newCall(-3, 0, 10_000), newCall(-2, 10_000, 10_000), newCall(-1, 20_000, 10_000))
		chat.Entry = &model.SessionEntry{PromptSize: stored}
		if actual := buildCard(chat).ContextUsed; actual != model.Some(expected) {
			t.Errorf("stored size %d: context = %v, expected %d", stored, actual, expected)
		}
	}
	for _, contextTokens := range []int32{0, 70_000} {
		summed := newCall(-1, 150_000, 9000)
		summed.Flags = model.TurnSum
		summed.ContextTokens = contextTokens
		chat := newSession(summed)
		chat.Entry = &model.SessionEntry{PromptSize: summed.Prompt()}
		card := buildCard(chat)
		if expected := model.NonZero(int64(contextTokens)); card.ContextUsed != expected || card.CachedTokens != expected ||
			card.NextColdUSD.Known != expected.Known || card.CacheReadSource != status.FromTurn {
			t.Errorf("ContextTokens = %d: unexpected card %+v", contextTokens, card.Fields)
		}
	}
}

func TestBuildCard_IgnoresFutureCalls(t *testing.T) {
	futureSession := newSession(newCall(-20, 0, 9000), newCall(500_000, 9000, 170_000))
	futureSession.Entry = &model.SessionEntry{UpdatedAt: futureSession.LastEventTime, PromptSize: 179_000}
	futureSession.PendingRequestTime = futureSession.LastEventTime
	card := buildCard(futureSession)
	if card.Cache != status.Cold || card.ExpiresAt != afterNow(-15) || card.ContextUsed.Value != 9000 ||
		card.FutureCalls != 1 || card.InFlightSince != 0 {
		t.Errorf("card = %+v, expected the values of the past call", card.Fields)
	}
	if card := buildCard(newSession(newCall(500_000, 0, 9000))); card.Cache != status.Unknown {
		t.Errorf("cache = %s with only a future call, expected unknown", card.Cache)
	}
	active := newSession(newCall(-1, 0, 9000))
	if newest := status.SelectRecent([]*model.Session{futureSession, active}, query.Filter{}, now, 1); newest[0] != active {
		t.Error("expected the active session before the one dated in the future")
	}
}

func TestBuildCard_SkippedHeartbeat(t *testing.T) {
	for skipCount, expected := range map[int]heartbeat.Effect{0: heartbeat.BeforeExpiry, 4: heartbeat.Skipped} {
		chat := newSession(newCall(-1, 0, 9000))
		chat.Key = "agent:main:main"
		state := newSnapshot(chat)
		state.Gateways[0].Schedules = map[string]model.Schedule{"main": {IsEnabled: true, NextRunAt: afterNow(2), SkipCount: skipCount}}
		if actual := status.NewCardBuilder(state).BuildCard(chat, now).HeartbeatEffect; actual != model.Some(expected) {
			t.Errorf("%d skips: effect = %v, expected %v", skipCount, actual, expected)
		}
	}
}

func TestBuildCard_ColdCostUsesCallRetention(t *testing.T) {
	other := &model.Billing{Route: &model.Route{Provider: "minimax", Model: "m2", Family: model.ClaudeHost}, Rates: opus.Rates}
	for _, test := range []struct {
		billing   *model.Billing
		retention model.Retention
		expected  float64
	}{{opus, model.Short, 0.625}, {opus, model.Long, 1}, {other, model.Long, 0.625}} {
		writeCall := newCall(-1, 0, 100_000)
		writeCall.Billing = test.billing
		writeCall.TTL = model.CacheTTL{Seconds: 1234, Retention: test.retention}
		card := buildCard(newSession(writeCall))
		if math.Abs(card.NextColdUSD.Value-test.expected) > 1e-9 || card.TTLSeconds.Value != 1234 {
			t.Errorf("%s under %s: unexpected cold cost %v or TTL %v", test.billing.Model, test.retention, card.NextColdUSD, card.TTLSeconds)
		}
	}
}

func TestBuildCard_TurnHitRate(t *testing.T) {
	chat := newSession(newCall(-2, 0, 9000), newCall(-1, 9000, 0))
	chat.Calls[1].Turn = chat.Calls[0].Turn
	if card := buildCard(chat); card.HitRate.Value != 1 || card.TurnHitRate.Value != 0.5 {
		t.Errorf("call hit rate = %v, turn hit rate = %v, expected 1 and 0.5", card.HitRate, card.TurnHitRate)
	}
}
