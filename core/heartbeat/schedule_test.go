package heartbeat_test

import (
	"slices"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/heartbeat"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/internal/fixture"
	"github.com/warmtop/warmtop/model"
)

const minute = time.Minute

var (
	chatTurn            = fixture.Turn{Write: 50_000, Long: true}
	refreshingHeartbeat = fixture.Turn{At: 30 * minute, Read: 50_000, Write: 10, Long: true, Heartbeat: true}
	now                 = fixture.At(40 * minute)
)

func newSnapshot(t *testing.T, turns ...fixture.Turn) *session.Snapshot {
	gateway := fixture.NewResolver(t, "2026.9.6", `agents: {defaults: {heartbeat: {every: "30m"}}}`)
	return fixture.NewSnapshot(gateway, fixture.Session{Key: "agent:main:main", Turns: turns})
}

func newState(snapshot *session.Snapshot, now model.Millis) *heartbeat.ScheduleState {
	return heartbeat.NewScheduleState(snapshot, session.GroupByAgent(snapshot.Sessions)[0], now)
}

func TestPredictEffect(t *testing.T) {
	missingHeartbeat := refreshingHeartbeat
	missingHeartbeat.Read = 9000
	newSkippedSnapshot := func(reason string, snapshotTime model.Millis) *session.Snapshot {
		s := newSnapshot(t, chatTurn, refreshingHeartbeat)
		s.At = snapshotTime
		s.Gateways[0].Schedules = map[string]model.Schedule{"main": {IsEnabled: true, LastRunAt: fixture.At(150 * minute), SkipCount: 4, SkipReason: reason}}
		return s
	}
	for name, c := range map[string]struct {
		snapshot *session.Snapshot
		dueAt    time.Duration
		expected heartbeat.Effect
	}{
		"warming":              {newSnapshot(t, chatTurn, refreshingHeartbeat), 60 * minute, heartbeat.BeforeExpiry},
		"late":                 {newSnapshot(t, chatTurn, refreshingHeartbeat), 91 * minute, heartbeat.AfterExpiry},
		"seen to miss":         {newSnapshot(t, chatTurn, missingHeartbeat), 60 * minute, heartbeat.NotWarming},
		"skipped":              {newSkippedSnapshot("no-route", 0), 60 * minute, heartbeat.Skipped},
		"skipped at the time":  {newSkippedSnapshot("no-route", now), 60 * minute, heartbeat.Skipped},
		"skipped only later":   {newSkippedSnapshot("no-route", fixture.At(29*minute)), 60 * minute, heartbeat.BeforeExpiry},
		"skipped for one turn": {newSkippedSnapshot("requests-in-flight", 0), 60 * minute, heartbeat.BeforeExpiry},
	} {
		if actual := newState(c.snapshot, now).PredictEffect(fixture.At(c.dueAt), fixture.At(90*minute)); actual != c.expected {
			t.Errorf("%s: effect = %s, expected %s", name, actual, c.expected)
		}
	}
}

func TestScheduleState_IgnoresFutureHeartbeats(t *testing.T) {
	state := newState(newSnapshot(t, append(fixture.RepeatTurn(20, 300*model.Day, minute, refreshingHeartbeat), chatTurn, refreshingHeartbeat)...), now)
	if dueAt, _ := state.PredictNextRun(now); dueAt != fixture.At(60*minute) || state.FindStorm(now) != nil {
		t.Errorf("due = %v, storm = %v, expected minute 60 and no storm", dueAt, state.FindStorm(now))
	}
}

func TestSummarize_RefreshesIdleSpendAndStorms(t *testing.T) {
	s := newSnapshot(t, append(fixture.RepeatTurn(12, 5*time.Hour, minute, fixture.Turn{Write: 8000, Heartbeat: true}), chatTurn, refreshingHeartbeat)...)
	nextDay := fixture.At(model.Day)
	actual := heartbeat.Summarize(newState(s, nextDay), timeline.Collect(slices.Values(s.Sessions), query.Filter{}, nextDay)[0], nextDay)
	if actual.Count != 13 || actual.RefreshCount != 1 || actual.IdleTokens != 12*8010 || actual.Storm == nil || actual.Storm.Count != 12 {
		t.Errorf("summary = %+v, expected 13 heartbeats, one refresh and a storm of 12", actual)
	}
}
