package heartbeat

import (
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// idleThreshold is the time after a chat call from which heartbeats count as idle spend.
const idleThreshold = time.Hour

// Summary holds the totals of an agent's heartbeats over a period.
type Summary struct {
	ConfiguredSeconds model.Optional[int64] `json:"configuredSeconds"`
	ObservedSeconds   model.Optional[int64] `json:"observedSeconds"`
	ActiveHours       string                `json:"activeHours"`
	NextAt            model.Millis          `json:"nextAt"`
	IsNextExact       bool                  `json:"nextIsExact"`
	IsSkipped         bool                  `json:"skipped"`
	SkipReason        string                `json:"skipReason,omitempty"`
	Count             int                   `json:"count"`
	// BeforeExpiryCount counts the heartbeats that ran while the chat cache was warm, and RefreshCount those that
	// refreshed it.
	BeforeExpiryCount int                     `json:"timely"`
	RefreshCount      int                     `json:"warmed"`
	CostUSD           model.Optional[float64] `json:"costUsd"`
	PerDayUSD         model.Optional[float64] `json:"perDayUsd"`
	// IdleUSD was spent more than an hour after the agent's last chat call.
	IdleUSD    model.Optional[float64] `json:"idleUsd"`
	Tokens     int64                   `json:"tokens"`
	IdleTokens int64                   `json:"idleTokens"`
	Storm      *Storm                  `json:"storm"`

	Config           gatewayconfig.HeartbeatSettings `json:"-"`
	ObservedInterval time.Duration                   `json:"-"`
	HostSession      *model.Session                  `json:"-"`
}

// Summarize returns the totals of the heartbeats among the calls of agent.
func Summarize(state *ScheduleState, agent *timeline.Agent, now model.Millis) Summary {
	times := agent.ListHeartbeatTimes()
	summary := Summary{
		Config:            state.Config,
		HostSession:       state.HostSession,
		ObservedInterval:  computeMedianGap(times),
		Count:             len(times),
		ActiveHours:       state.Config.ActiveHours.String(),
		ConfiguredSeconds: model.OptionalIf(state.Config.IsKnown, int64(state.Config.Interval.Seconds())),
		IsSkipped:         state.IsSkipped,
		SkipReason:        state.SkipReason,
		Storm:             findWorstStorm(times, state.Config.Interval),
	}
	summary.ObservedSeconds = model.NonZero(int64(summary.ObservedInterval.Seconds()))
	summary.NextAt, summary.IsNextExact = state.PredictNextRun(now)
	var all, idle timeline.Totals
	var lastChat model.Millis
	for i := range agent.Calls {
		call := &agent.Calls[i]
		if call.IsUserTriggered() {
			lastChat = call.Time
		}
		if call.Trigger != model.Heartbeat {
			continue
		}
		all.Add(call)
		if call.Time.Sub(lastChat) > idleThreshold {
			idle.Add(call)
		}
		if call.OpensTurn && call.IsBeforeExpiry {
			summary.BeforeExpiryCount++
		}
		if call.OpensTurn && call.RefreshesChatCache {
			summary.RefreshCount++
		}
	}
	summary.CostUSD = model.OptionalIf(all.IsCostKnown(), all.CostUSD)
	summary.PerDayUSD = agent.ExtrapolateCost(model.Day, summary.CostUSD)
	summary.IdleUSD = model.OptionalIf(all.IsCostKnown(), idle.CostUSD)
	summary.Tokens = all.TokenCount
	summary.IdleTokens = idle.TokenCount
	return summary
}
