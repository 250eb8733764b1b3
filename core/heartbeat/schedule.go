// Package heartbeat computes the schedule and cost of an agent's heartbeats, and whether they keep its chat cache
// warm.
package heartbeat

import (
	"cmp"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

// computeMedianGap returns the median interval between times, or zero if there are fewer than two.
func computeMedianGap(times []model.Millis) time.Duration {
	var gaps []time.Duration
	for i := 1; i < len(times); i++ {
		gaps = append(gaps, times[i].Sub(times[i-1]))
	}
	return model.Median(gaps).Round(time.Second)
}

// Storm is an hour with far more heartbeats than the configured interval produces.
type Storm struct {
	Count int          `json:"heartbeatsInAnHour"`
	Until model.Millis `json:"until"`
}

const (
	minStormCount   = 10
	defaultInterval = 30 * time.Minute
)

// findWorstStorm returns the hour of times with the most heartbeats, or nil if that count is below the storm
// threshold.
func findWorstStorm(times []model.Millis, interval time.Duration) (worst *Storm) {
	threshold := max(minStormCount, 2*int(time.Hour/cmp.Or(interval, defaultInterval))+1)
	for first, last := 0, 0; last < len(times); last++ {
		for times[last].Sub(times[first]) > time.Hour {
			first++
		}
		if count := last - first + 1; count >= threshold && (worst == nil || count >= worst.Count) {
			worst = &Storm{count, times[last]}
		}
	}
	return worst
}

// ScheduleState is the configured and observed heartbeat schedule of an agent.
type ScheduleState struct {
	Config           gatewayconfig.HeartbeatSettings
	ObservedInterval time.Duration
	// HostSession is the session that heartbeats run in.
	HostSession *model.Session
	// MissedChatCache is true if the last heartbeat before expiry did not read the chat's cache.
	MissedChatCache bool
	// IsSkipped is true while OpenClaw skips the heartbeat. SkipReason is OpenClaw's reason code, if any.
	IsSkipped  bool
	SkipReason string

	schedule    *model.Schedule
	recentTimes []model.Millis
}

// The observed interval is computed from at most observationCount heartbeats within observationPeriod.
const (
	observationPeriod = model.Day
	observationCount  = 24
)

// NewScheduleState returns the state at now, from the agent's config, cron table and calls.
func NewScheduleState(snapshot *session.Snapshot, agent session.AgentSessions, now model.Millis) *ScheduleState {
	gateway := snapshot.GetGateway(agent.AgentID)
	state := &ScheduleState{Config: gateway.ResolveHeartbeat(agent.Agent)}
	lastSession := state.collectHeartbeats(agent, min(agent.Sessions[0].LastEventTime, now.AddClockSkew()))
	if i := slices.IndexFunc(agent.Sessions, func(session *model.Session) bool {
		return session.Key == state.Config.SessionKey && !session.IsArchived
	}); i >= 0 {
		state.HostSession = agent.Sessions[i]
	}
	if lastSession != nil && (state.HostSession == nil || !state.Config.IsKnown && !lastSession.IsArchived && lastSession.LastEventTime > state.HostSession.LastEventTime) {
		state.HostSession = lastSession
	}
	schedule, ok := gateway.Schedules[agent.Agent]
	// The cron table describes only the present, so it does not apply to an earlier snapshot.At.
	if ok && (snapshot.At == 0 || schedule.LastRunAt <= snapshot.At) {
		state.schedule = &schedule
	}
	beforeSkips := schedule.LastRunAt.Add(-time.Duration(schedule.SkipCount) * state.Interval())
	if schedule.IsStalled() && (snapshot.At == 0 || state.getLastRunTime() == 0 || beforeSkips <= snapshot.At) {
		state.IsSkipped = true
		state.SkipReason = schedule.SkipReason
	}
	return state
}

// collectHeartbeats records the heartbeats in the observationPeriod before until, and returns the session of the
// newest.
func (state *ScheduleState) collectHeartbeats(agent session.AgentSessions, until model.Millis) (lastSession *model.Session) {
	filter := query.Filter{Trigger: model.Heartbeat.String(), Since: until.Add(-observationPeriod), Until: until + 1}
	var newest, newestBeforeExpiry model.Millis
	recordRequest := func(session *model.Session, request *model.Request) {
		if request.Flags.Has(model.OpensTurn) {
			state.recentTimes = append(state.recentTimes, request.Time)
		}
		if request.Time > newest {
			newest = request.Time
			lastSession = session
		}
	}
	for _, session := range agent.Sessions {
		if session.LastEventTime < filter.Since {
			break
		}
		for _, call := range filter.IterateCalls(session) {
			recordRequest(session, call.Request)
			if call.IsBeforeExpiry && call.Time > newestBeforeExpiry {
				newestBeforeExpiry = call.Time
				state.MissedChatCache = !call.RefreshesChatCache
			}
		}
		for zeroUsage := range filter.IterateZeroUsage(session) {
			recordRequest(session, zeroUsage.Request)
		}
	}
	slices.Sort(state.recentTimes)
	state.ObservedInterval = computeMedianGap(state.recentTimes[max(len(state.recentTimes)-observationCount, 0):])
	return lastSession
}

func (state *ScheduleState) getLastRunTime() model.Millis {
	if len(state.recentTimes) == 0 {
		return 0
	}
	return state.recentTimes[len(state.recentTimes)-1]
}

// Interval returns the configured interval, or the observed one if there is no config.
func (state *ScheduleState) Interval() time.Duration {
	if state.Config.IsKnown {
		return state.Config.Interval
	}
	return state.ObservedInterval
}

// maxMissedHeartbeats is the number of intervals without a heartbeat after which an unconfigured schedule counts
// as stopped.
const maxMissedHeartbeats = 3

// PredictNextRun returns the time of the next heartbeat, or zero. isExact is true if it comes from the cron table.
func (state *ScheduleState) PredictNextRun(now model.Millis) (dueAt model.Millis, isExact bool) {
	interval, last := state.Interval(), state.getLastRunTime()
	switch {
	case state.schedule != nil && !state.schedule.IsEnabled:
		return 0, true
	case state.schedule != nil && state.schedule.NextRunAt != 0:
		dueAt, isExact = state.schedule.NextRunAt, true
	case interval <= 0 || last == 0 || !state.Config.IsKnown && now.Sub(last) > maxMissedHeartbeats*interval:
		return 0, false
	default:
		dueAt = last.Add((max(now.Sub(last), 0)/interval + 1) * interval)
	}
	for limit := dueAt.Add(2 * model.Day); !state.Config.ActiveHours.Contains(dueAt); dueAt = dueAt.Add(max(interval, time.Minute)) {
		if dueAt > limit {
			return 0, isExact
		}
	}
	return dueAt, isExact
}

// FindStorm returns the storm in the hour before now, or nil.
func (state *ScheduleState) FindStorm(now model.Millis) *Storm {
	first, _ := slices.BinarySearch(state.recentTimes, now.Add(-time.Hour))
	return findWorstStorm(state.recentTimes[first:], state.Config.Interval)
}

// Effect is the effect of the next heartbeat on a chat's cache.
type Effect string

// The values of Effect.
const (
	BeforeExpiry Effect = "in time"
	AfterExpiry  Effect = "too late"
	NotWarming   Effect = "not warming"
	Skipped      Effect = "skipped"
)

// PredictEffect returns the effect of a heartbeat at dueAt on a cache that expires at expiresAt.
func (state *ScheduleState) PredictEffect(dueAt, expiresAt model.Millis) Effect {
	switch {
	case state.IsSkipped:
		return Skipped
	case state.MissedChatCache || state.Config.IsIsolated || state.Config.HasLightContext || state.Config.Model != "":
		return NotWarming
	case dueAt <= expiresAt:
		return BeforeExpiry
	}
	return AfterExpiry
}
