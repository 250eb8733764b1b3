package doctor

import (
	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/model"
)

// Counts holds the number of calls that were read, restored and corrected.
type Counts struct {
	CallCount int `json:"calls"`
	// HistoryOnlyCount counts the calls that exist only in warmtop's history.
	HistoryOnlyCount int         `json:"keptCalls"`
	ZeroUsageCount   int         `json:"repliesWithoutUsage"`
	Corrected        Corrections `json:"corrected"`
	futureCount      int
}

// Corrections counts the recorded values that were implausible and were corrected.
type Corrections struct {
	Input      int `json:"input"`
	TurnSums   int `json:"turnSums"`
	CostUnits  int `json:"costUnits"`
	LongWrites int `json:"longWrites"`
	Times      int `json:"times"`
}

func incrementIf(counter *int, condition bool) {
	if condition {
		*counter++
	}
}

func (c *Counts) addCall(call *model.Call, now model.Millis) {
	c.CallCount++
	incrementIf(&c.HistoryOnlyCount, call.Flags.Has(model.FromHistory))
	incrementIf(&c.futureCount, call.Time > now.AddClockSkew())
	incrementIf(&c.Corrected.Input, call.Flags.Has(model.CorrectedInput))
	incrementIf(&c.Corrected.TurnSums, call.IsTurnSum(call.Request))
	incrementIf(&c.Corrected.CostUnits, pricing.HasImplausibleCost(call))
	incrementIf(&c.Corrected.LongWrites, pricing.IsCostRaised(call))
	incrementIf(&c.Corrected.Times, call.Flags.Has(model.CorrectedTime))
}

// modelUsage holds the counters of one agent on one model.
type modelUsage struct {
	// route is the route of the newest request.
	route                                                     *model.Route
	callCount, unpricedCount, zeroUsageCount, logMissingCount int
	// uncachedCount counts the Claude calls that should have cached, and partialCount the calls with neither
	// output nor cache counts.
	cachedCount, uncachedCount, partialCount int
	lastCallTime, lastZeroUsageTime          model.Millis
	// newestSession is the session that status lists first for this model.
	newestSession *model.Session
}

func (u *modelUsage) getLastUsedTime() model.Millis { return max(u.lastCallTime, u.lastZeroUsageTime) }

func (u *modelUsage) countCaching(call *model.Call) {
	switch {
	case call.Cached() > 0:
		u.cachedCount++
	case call.Output == 0 && !call.Flags.Has(model.Failed|model.OutputUnknown):
		u.partialCount++
	case call.IsClaude && call.Prompt() >= max(call.MinCacheableTokens, model.MinBreakTokens) && call.TTL.Retention != model.None:
		u.uncachedCount++
	}
}

// agentActivity holds the model usage and last heartbeat of one agent.
type agentActivity struct {
	// originalAgentID is the agent's id before redaction, or empty if it has no session.
	originalAgentID string
	usageByModel    map[modelKey]*modelUsage
	// lastHeartbeatTime is the time of the newest heartbeat, and heartbeatTTL the TTL of its cache, if known.
	lastHeartbeatTime model.Millis
	heartbeatTTL      model.CacheTTL
}

type modelKey struct{ provider, model string }

func (a *agentActivity) getModelUsage(route *model.Route, timestamp model.Millis) *modelUsage {
	key := modelKey{route.Provider, route.Model}
	usage := a.usageByModel[key]
	if usage == nil {
		usage = &modelUsage{}
		a.usageByModel[key] = usage
	}
	if usage.route == nil || timestamp > usage.getLastUsedTime() {
		usage.route = route.Current()
	}
	return usage
}

func (a *agentActivity) addSession(session *model.Session, counts *Counts, now model.Millis) {
	for i := range session.Calls {
		call := &session.Calls[i]
		counts.addCall(call, now)
		usage := a.getModelUsage(call.Route, call.Time)
		usage.callCount++
		usage.lastCallTime = max(usage.lastCallTime, call.Time)
		incrementIf(&usage.unpricedCount, call.Pricing == model.Unpriced)
		incrementIf(&usage.logMissingCount, call.Flags.Has(model.LogMissing))
		usage.countCaching(call)
		if call.Trigger == model.Heartbeat && call.Time > a.lastHeartbeatTime {
			a.lastHeartbeatTime = call.Time
			a.heartbeatTTL = model.OptionalIf(call.CachedTokensAfter() > 0, call.TTL).Value
		}
		if call == session.LastCall() && (usage.newestSession == nil || isPreferredSession(session, usage.newestSession)) {
			usage.newestSession = session
		}
	}
	for _, zeroUsage := range session.ZeroUsageRequests {
		// Rows of external runtimes have no usage by design.
		if !zeroUsage.Flags.Has(model.Failed) && zeroUsage.Runtime == "" {
			counts.ZeroUsageCount++
			usage := a.getModelUsage(zeroUsage.Route, zeroUsage.Time)
			usage.zeroUsageCount++
			usage.lastZeroUsageTime = max(usage.lastZeroUsageTime, zeroUsage.Time)
		}
	}
}

// isPreferredSession reports whether a is preferred to b: top-level before subagent, whose TTL may be shorter, and
// then newer.
func isPreferredSession(a, b *model.Session) bool {
	if isTopLevel := a.Parent.ID == ""; isTopLevel != (b.Parent.ID == "") {
		return isTopLevel
	}
	return a.LastEventTime > b.LastEventTime || a.LastEventTime == b.LastEventTime && a.ID > b.ID
}
