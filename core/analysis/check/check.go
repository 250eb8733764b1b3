// Package check compares the cache reuse of repeated prompts with minimum rates (floors), as OpenClaw's regression
// gate does.
package check

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

// Outcome is the result of a row or of a whole check.
type Outcome string

// The values of Outcome. Unknown means that there is too little data to pass.
const (
	Pass    Outcome = "pass"
	Warn    Outcome = "warn"
	Fail    Outcome = "fail"
	Unknown Outcome = "unknown"
)

// Rules holds the user's floors, keyed as in ListFloorKeys, and the limit on wasted dollars.
type Rules struct {
	Floors      map[string]float64
	MaxWasteUSD model.Optional[float64]
}

// Result is the outcome of a check, with its rows and counts.
type Result struct {
	Outcome     Outcome                 `json:"outcome"`
	Rows        []*Row                  `json:"lanes"`
	WastedUSD   model.Optional[float64] `json:"wastedUsd"`
	MaxWasteUSD model.Optional[float64] `json:"maxWasteUsd"`
	// CallCount includes replies with no usage. UnclassifiedCount counts those, and calls with partial usage.
	CallCount         int `json:"calls"`
	UnclassifiedCount int `json:"unjudgedCalls"`
	// UncachedCount counts the calls that repeat a prompt on a route that reports no caching and has no floor.
	UncachedCount int `json:"uncachedCalls"`
	// IsComplete is false if some usage could not be read.
	IsComplete bool `json:"complete"`
	// UnusedFloors are the keys of Rules.Floors that match no provider in the calls.
	UnusedFloors []string `json:"-"`
}

// HasInsufficientData reports whether the check has no calls, unread files or mostly unclassified calls.
func (r *Result) HasInsufficientData() bool {
	return r.CallCount == 0 || !r.IsComplete || 2*r.UnclassifiedCount > r.CallCount
}

// ExceedsWasteLimit reports whether WastedUSD is above MaxWasteUSD.
func (r *Result) ExceedsWasteLimit() bool {
	return r.MaxWasteUSD.Known && r.WastedUSD.Value > r.MaxWasteUSD.Value
}

// IsWasteLimitUnchecked reports whether MaxWasteUSD is set and WastedUSD is unknown.
func (r *Result) IsWasteLimitUnchecked() bool { return r.MaxWasteUSD.Known && !r.WastedUSD.Known }

// Run checks the calls that match filter against rules. isComplete is whether all their files were readable.
func Run(sessions iter.Seq[*model.Session], filter query.Filter, rules Rules, isComplete bool) *Result {
	result := &Result{Rows: []*Row{}, MaxWasteUSD: rules.MaxWasteUSD, IsComplete: isComplete}
	providers := map[string]*providerStats{}
	getStats := func(route *model.Route) *providerStats {
		name := route.Original().Provider
		stats := providers[name]
		if stats == nil {
			stats = &providerStats{name: route.Provider, originalName: name}
			providers[name] = stats
		}
		return stats
	}
	var totals model.Totals
	for session := range sessions {
		if !filter.MatchesSession(session) {
			continue
		}
		for i, call := range filter.IterateCalls(session) {
			totals.AddCall(call)
			getStats(call.Route).addCall(model.CallRef{Session: session, Index: i})
		}
		for request := range filter.IterateZeroUsage(session) {
			if !request.Flags.Has(model.Failed) {
				getStats(request.Route).addUnclassified()
			}
		}
	}
	for _, stats := range providers {
		result.CallCount += stats.callCount
		result.UnclassifiedCount += stats.unclassifiedCount
		result.UncachedCount += stats.uncachedCount
		result.Rows = append(result.Rows, stats.evaluateRows(rules)...)
	}
	slices.SortStableFunc(result.Rows, func(a, b *Row) int {
		return cmp.Or(cmp.Compare(a.Provider, b.Provider), slices.Index(userconfig.CallKinds, a.Kind)-slices.Index(userconfig.CallKinds, b.Kind))
	})
	result.WastedUSD = model.OptionalIf(totals.CallCount > 0 && totals.Wasted().Known, totals.WastedUSD)
	result.UnusedFloors = findUnusedFloors(rules, providers)
	result.Outcome = result.computeOutcome()
	return result
}

func (r *Result) computeOutcome() Outcome {
	hasOutcome := func(outcome Outcome) bool {
		return slices.ContainsFunc(r.Rows, func(row *Row) bool { return row.Outcome == outcome })
	}
	switch {
	case hasOutcome(Fail) || r.ExceedsWasteLimit():
		return Fail
	case r.HasInsufficientData():
		return Unknown
	case hasOutcome(Warn) || len(r.Rows) == 0 || r.UnclassifiedCount+r.UncachedCount > 0 || r.IsWasteLimitUnchecked():
		return Warn
	}
	return Pass
}

func findUnusedFloors(rules Rules, providers map[string]*providerStats) []string {
	unused := maps.Clone(rules.Floors)
	for name := range providers {
		for _, kind := range userconfig.CallKinds {
			for _, key := range userconfig.ListFloorKeys(name, kind) {
				delete(unused, key)
			}
		}
	}
	return slices.Sorted(maps.Keys(unused))
}
