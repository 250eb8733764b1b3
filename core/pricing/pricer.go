// Package pricing computes the cost of calls.
package pricing

import (
	"cmp"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// Mode selects the calls whose cost is shown.
type Mode string

// The modes.
const (
	Auto   Mode = "auto"
	Always Mode = "always"
	Never  Mode = "never"
)

// Pricer prices one session's calls on one route.
type Pricer struct {
	resolver      *gatewayconfig.Resolver
	routeKey      gatewayconfig.RouteKey
	recordedRates model.Rates
	// route has the settings of the last request. They apply until routeUntil, or indefinitely if that is zero.
	route      *model.Route
	routeUntil model.Millis
	// recordedBilling and listBilling cache the billing of calls with and without a recorded cost.
	recordedBilling, listBilling *model.Billing
}

// NewPricer returns the pricer of rates for the agent of session.
func NewPricer(resolver *gatewayconfig.Resolver, session *model.Session, rates model.ModelRates) Pricer {
	routeKey := gatewayconfig.RouteKey{
		Agent: session.Agent, Provider: rates.Provider, Model: rates.Model, API: rates.API, Runtime: rates.Runtime, Payer: rates.Payer,
	}
	return Pricer{resolver: resolver, routeKey: routeKey, recordedRates: rates.RecordedRates}
}

// ResolveRouteAt returns the route with the settings in effect at timestamp, which must not decrease between calls.
func (t *Pricer) ResolveRouteAt(timestamp model.Millis) *model.Route {
	if t.route == nil || t.routeUntil != 0 && timestamp >= t.routeUntil {
		t.route, t.routeUntil = t.resolver.ResolveRouteAt(t.routeKey, timestamp)
		t.recordedBilling, t.listBilling = nil, nil
	}
	return t.route
}

// getBilling returns the rates derived from the recorded cost if isRecorded is true, with listRates as the
// fallback.
func (t *Pricer) getBilling(listRates model.Rates, isRecorded bool) *model.Billing {
	rates, cached := listRates, &t.listBilling
	if isRecorded {
		recordedRates := t.recordedRates
		if recordedRates.CacheWrite > 1.001*model.ShortWriteFactor*recordedRates.Input && t.route.HasLongWritePrice() {
			recordedRates.CacheWrite = model.ShortWriteFactor * recordedRates.Input // The recorded rate included one-hour writes.
		}
		rates = recordedRates.Or(rates)
		cached = &t.recordedBilling
	}
	if t.route.HasLongWritePrice() {
		rates.CacheRead = cmp.Or(rates.CacheRead, model.ReadFactor*rates.Input)
		rates.CacheWrite = cmp.Or(rates.CacheWrite, model.ShortWriteFactor*rates.Input)
	}
	if *cached == nil || (*cached).Rates != rates {
		*cached = &model.Billing{Route: t.route, Rates: rates}
	}
	return *cached
}

// getListRates returns the list rates for request. A turn total is priced at the base tier.
func (t *Pricer) getListRates(request *model.Request) model.Rates {
	if t.route.IsTurnSum(request) {
		return t.route.Price.GetRates(0)
	}
	return t.route.Price.GetRates(request.Prompt())
}

// PriceCall sets the billing and cost of call. retention is the value that its run recorded.
func (t *Pricer) PriceCall(call *model.Call, retention model.Retention, mode Mode) {
	t.ResolveRouteAt(call.Time)
	listRates := t.getListRates(call.Request)
	isRecorded := call.RecordedUSD > 0 && model.IsPlausibleCost(call.RecordedUSD, call.Usage, listRates)
	call.Billing = t.getBilling(listRates, isRecorded)
	call.LongWriteTokens = countLongWriteTokens(call, retention)
	switch {
	case mode == Never:
	case call.IsSubscription && mode != Always:
		call.Pricing = model.OnSubscription
	case isRecorded:
		call.Pricing = model.Recorded
		call.CostUSD = call.RecordedUSD + t.computeUndercharge(call)
	case call.Flags.Has(model.FreeOfCharge) || call.IsFree:
		call.Pricing = model.Recorded
	case call.Rates.IsKnown():
		call.Pricing = model.Estimated
		call.CostUSD = call.ListCost().Total()
	}
}

// countLongWriteTokens returns the part of the call's write that is charged at the one-hour rate.
func countLongWriteTokens(call *model.Call, retention model.Retention) int32 {
	switch {
	case !call.HasLongWritePrice():
		return 0
	case call.CacheWrite1h == 0 && retention == model.Long && !call.Flags.Has(model.ShortWrite):
		return int32(call.CacheWrite)
	}
	return call.CacheWrite1h
}

// HasImplausibleCost reports whether the call's recorded cost was ignored as implausible.
func HasImplausibleCost(call *model.Call) bool {
	return call.RecordedUSD > 0 && !call.IsSubscription && !model.IsPlausibleCost(call.RecordedUSD, call.Usage, call.Price.GetRates(0))
}

// IsCostRaised reports whether the call's recorded cost was raised to the one-hour write price.
func IsCostRaised(call *model.Call) bool {
	return call.Pricing == model.Recorded && call.CostUSD > call.RecordedUSD
}

// computeUndercharge returns the USD that older releases omit by pricing a one-hour write as a five-minute one.
func (t *Pricer) computeUndercharge(call *model.Call) float64 {
	if call.LongWriteTokens == 0 {
		return 0
	}
	listCost := call.ListCost()
	missingUSD := listCost.CacheWrite - model.ComputeUSD(call.CacheWrite, t.recordedRates.CacheWrite)
	if t.recordedRates.CacheWrite == 0 {
		// Only a total was recorded, so it is corrected only if it matches the five-minute price.
		shortCost := call.Rates.ComputeCost(call.Usage).Total()
		missingUSD = 0
		if call.RecordedUSD > 0.999*shortCost && call.RecordedUSD < 1.001*shortCost {
			missingUSD = listCost.Total() - shortCost
		}
	}
	if missingUSD < 1e-9 {
		return 0
	}
	return missingUSD
}

// ComputeWaste returns the USD that the call's lost tokens cost above the cache-read price.
func ComputeWaste(call *model.Call) float64 {
	if call.CostUSD == 0 {
		return 0
	}
	lostTokens := int64(call.LostTokens)
	writtenTokens := min(lostTokens, call.CacheWrite)
	chargedUSD := model.ComputeUSD(writtenTokens, model.ComputeRate(call.ListCost().CacheWrite, call.CacheWrite)) +
		model.ComputeUSD(lostTokens-writtenTokens, call.Rates.Input)
	return max(chargedUSD-model.ComputeUSD(lostTokens, call.Rates.CacheRead), 0)
}
