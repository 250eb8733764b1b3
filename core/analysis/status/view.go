package status

import (
	"cmp"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

// sessionView combines the transcript, session entry and trace activity of one session.
type sessionView struct {
	session  *model.Session
	lastCall *model.Call
	// entry is nil if it is stale.
	entry    *model.SessionEntry
	activity model.TraceActivity
	asOf     model.Millis
}

// newSessionView excludes data dated after now. snapshotTime is zero unless --at is set.
func newSessionView(session *model.Session, activity model.TraceActivity, snapshotTime, now model.Millis) sessionView {
	v := sessionView{session: excludeFutureCalls(session, now), asOf: cmp.Or(snapshotTime, now.AddClockSkew())}
	v.lastCall = v.session.LastCall()
	if activity.ResultAt <= now.AddClockSkew() {
		v.activity = activity
	}
	if len(v.session.Calls) == len(session.Calls) {
		v.entry = v.getLiveEntry()
	}
	return v
}

// resolveRoute returns the route of a live entry, else of the newest request, else of the config.
func (v sessionView) resolveRoute(gateway *session.GatewayState) *model.Route {
	var route *model.Route
	if zeroUsage := v.session.ZeroUsageRequests; v.lastCall != nil {
		route = v.lastCall.Current()
	} else if len(zeroUsage) > 0 {
		route = zeroUsage[len(zeroUsage)-1].Current()
	}
	entry := v.entry
	if route == nil {
		route = gateway.GetPrimaryRoute(v.session.Agent)
		entry = v.session.Entry
	}
	if entry == nil || entry.Model == "" || route != nil && entry.Model == route.Model {
		return route
	}
	routeKey := gatewayconfig.RouteKey{Agent: v.session.Agent, Provider: entry.Provider, Model: entry.Model}
	if route != nil {
		routeKey.Provider = cmp.Or(routeKey.Provider, route.Provider)
	}
	return gateway.ResolveRoute(routeKey)
}

func (v sessionView) fillLastTurn(card *Card, mode pricing.Mode) {
	switch {
	case v.lastCall != nil:
		first, end := v.session.GetTurnRange(len(v.session.Calls) - 1)
		turn := model.SumCalls(v.session.Calls[first:end])
		card.HitRate = v.lastCall.HitRate()
		card.TurnHitRate = turn.HitRate()
		card.CostUSD = turn.Cost()
		card.CostEstimated = turn.EstimatedCount > 0
		card.LastCallAt = v.lastCall.Time
	case v.entry != nil:
		isBilled := mode == pricing.Always || mode != pricing.Never && !card.Subscription
		card.HitRate = v.entry.HitRate()
		card.TurnHitRate = card.HitRate
		card.CostUSD = model.OptionalIf(isBilled && v.entry.CostUSD > 0, v.entry.CostUSD)
		card.CostEstimated = true
	}
	if v.hasNewerTracedCall() {
		card.HitRate = v.activity.Result.HitRate()
	}
	for _, request := range v.session.ZeroUsageRequests {
		card.NoUsage = card.NoUsage || v.lastCall == nil && !request.Flags.Has(model.Failed)
	}
}

// hasNewerTracedCall reports whether the trace has the result of a call that the transcript lacks.
func (v sessionView) hasNewerTracedCall() bool {
	if v.activity.ResultAt == 0 || v.lastCall == nil {
		return v.activity.ResultAt != 0
	}
	counts := v.lastCall.Usage
	counts.Output = 0
	return v.activity.ResultAt > v.lastCall.End() && v.activity.Result != counts
}

// getPendingRequestTime returns the send time of a request in flight, or zero.
func (v sessionView) getPendingRequestTime() model.Millis {
	answeredAt := v.activity.FinishedAt
	if v.lastCall != nil {
		answeredAt = max(answeredAt, v.lastCall.End())
	}
	if zeroUsage := v.session.ZeroUsageRequests; len(zeroUsage) > 0 {
		answeredAt = max(answeredAt, zeroUsage[len(zeroUsage)-1].End())
	}
	if v.activity.RequestedAt > answeredAt {
		return v.activity.RequestedAt
	}
	return v.session.PendingRequestTime
}
