// Package replay simulates an agent's calls against a model of the provider's cache, under other settings.
//
// The cache has one chain for each conversation, trigger and model, and one prefix (the tools and system
// prompt) for each trigger and model. A call whose chain was unexpired in the recording reads its recorded
// cacheRead, since no TTL prevents such a break. A call whose chain is unexpired only in the simulation
// reads the expected value from the agent's hit statistics.
package replay

import (
	"cmp"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// Plan describes how settings differ from those of the recorded calls. The zero value changes nothing.
type Plan struct {
	// Retention applies to the Claude calls for which IsTunable is true.
	Retention model.Retention
	// Calls on ReplacedRoute are cached and priced like ReplacementCall.
	ReplacedRoute   *model.Route
	ReplacementCall *timeline.Call
	HeartbeatPlan
	PruningPlan
}

// HeartbeatPlan describes how the heartbeat settings differ.
type HeartbeatPlan struct {
	// Interval is zero to disable heartbeats.
	Interval                    model.Optional[time.Duration]
	ActiveHours                 *gatewayconfig.ActiveHours
	IsIsolated, HasLightContext model.Optional[bool]
	// ModelCall is the call whose caching and rates heartbeats use, regardless of Plan.Retention.
	ModelCall *timeline.Call
}

// cacheTerms holds the caching mode, TTL and rates of a call.
type cacheTerms struct {
	*model.Billing
	caching    model.CachingMode
	ttlSeconds int32
	// writeRetention selects the rate of cache writes.
	writeRetention model.Retention
	isPriced       bool
}

func getRecordedTerms(call *timeline.Call) cacheTerms {
	t := cacheTerms{call.Billing, call.Caching, call.TTL.Seconds, model.Short, call.Pricing.HasCost()}
	if call.IsLongWrite {
		t.writeRetention = model.Long
	}
	if t.caching == model.ReportsWrites && call.CacheRead+call.CacheWrite == 0 {
		t.caching = model.NoCaching
	}
	return t
}

// IsTunable reports whether a replay can change the retention of call. It is false if the storage price is
// unknown, or if caching was requested and the provider reported none.
func IsTunable(call *timeline.Call) bool {
	return call.IsTunable && call.HasLongWritePrice() && call.Family.ChargesForRetention() &&
		(getRecordedTerms(call).caching == model.ReportsWrites || call.TTL.Retention == model.None)
}

// resolveTerms returns the terms of call under p, and whether they equal its recorded terms.
func (p *Plan) resolveTerms(call *timeline.Call) (t cacheTerms, isUnchanged bool) {
	template := call
	if p.ModelCall != nil && call.Trigger == model.Heartbeat {
		return getRecordedTerms(p.ModelCall), false
	}
	if p.ReplacedRoute != nil && call.IsSameModel(p.ReplacedRoute) {
		template = p.ReplacementCall
	}
	t = getRecordedTerms(template)
	if p.Retention == model.Unset || !IsTunable(template) {
		return t, template == call
	}
	t.caching = model.ReportsWrites
	t.ttlSeconds = int32(template.GetTTL(p.Retention) / time.Second)
	t.writeRetention = p.Retention
	if p.Retention == model.None {
		t.caching = model.NoCaching
	}
	return t, false
}

// computeCost prices usage at the list rates of t.
func (t *cacheTerms) computeCost(usage model.Usage) model.Cost {
	factor := 1.0
	switch {
	case t.writeRetention == model.Long && t.HasLongWritePrice():
		factor = model.LongWriteFactor
	case t.caching == model.ReportsWrites:
		factor = model.ShortWriteFactor
	}
	cost := model.Cost{Tokens: float64(usage.Input) + model.ReadFactor*float64(usage.CacheRead) + factor*float64(usage.CacheWrite)}
	if t.isPriced {
		rates := t.Rates
		rates.CacheWrite = t.GetWriteRate(cmp.Or(t.writeRetention, model.Short))
		cost.USD = rates.ComputeCost(usage).Total()
	}
	return cost
}

// WithRoute returns a copy of call that is cached and priced on route, another model of the same provider.
func WithRoute(call timeline.Call, route *model.Route, retention model.Retention) *timeline.Call {
	call.Billing = &model.Billing{Route: route, Rates: route.Price.GetRates(0)}
	call.Pricing = model.Estimated
	if route.IsTunable && route.HasLongWritePrice() {
		call.Caching = model.ReportsWrites
		call.CacheWrite = call.Prompt()
		call.TTL.Seconds = int32(route.GetTTL(retention) / time.Second)
		call.IsLongWrite = retention == model.Long
		if retention == model.None {
			call.Caching = model.NoCaching
		}
	}
	return &call
}

// GetActualCost returns the CostUSD of call, and its prompt in full-price tokens.
func GetActualCost(call *timeline.Call) model.Cost {
	t := getRecordedTerms(call)
	return model.Cost{USD: call.CostUSD, Tokens: t.computeCost(call.Usage()).Tokens}
}
