package report

import (
	"slices"
	"sort"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

// DayTotals holds the totals of one local day, from which a report can be built without the day's calls.
type DayTotals struct {
	query.Period
	Routes []RouteTotals
}

// RouteTotals sums one agent's calls with one model and trigger.
type RouteTotals struct {
	RouteTotalsKey
	Sums Sums
	Gaps DataGaps
	// FirstCallTime is the earliest first call of the sessions that contributed a call, or zero.
	FirstCallTime model.Millis
}

// RouteTotalsKey has the attributes by which day totals can be grouped and filtered.
type RouteTotalsKey struct {
	model.AgentID
	Provider, Model string
	Trigger         model.Trigger
}

// DayRange holds the totals of consecutive days, oldest first.
type DayRange []DayTotals

// Subtract returns the parts of the period of filter that are outside the range, which must lie within it.
func (d DayRange) Subtract(filter query.Filter) []query.Filter {
	if len(d) == 0 {
		return []query.Filter{filter}
	}
	before, after := filter, filter
	before.Until, after.Since = d[0].Start, d[len(d)-1].End
	return slices.DeleteFunc([]query.Filter{before, after}, func(part query.Filter) bool { return part.Until != 0 && part.Since >= part.Until })
}

// SupportsDayTotals reports whether day totals have every attribute that the request groups or filters by.
func (r Request) SupportsDayTotals() bool {
	return r.Session == "" && r.Scope == Scope{} && !slices.ContainsFunc(r.Dimensions(), func(dimension Dimension) bool {
		return !slices.Contains([]Dimension{Day, Week, Month, Provider, Model, Agent, Trigger}, dimension)
	})
}

// AddSession adds the requests of session that fall on any of days, which are sorted and need not be consecutive.
func AddSession(days []DayTotals, session *model.Session) {
	first := sort.Search(len(days), func(i int) bool {
		return days[i].End > model.MinTime(session.FirstCallTime, getFirstZeroUsageTime(session))
	})
	for i := first; i < len(days) && days[i].Start <= session.LastEventTime; i++ {
		day := &days[i]
		filter := query.Filter{Since: day.Start, Until: day.End}
		for _, call := range filter.IterateCalls(session) {
			totals := day.getRouteTotals(RouteTotalsKey{session.AgentID, call.Provider, call.Model, call.Trigger})
			totals.Sums.Include(call)
			totals.Gaps.countGaps(call, day.End)
			totals.FirstCallTime = model.MinTime(totals.FirstCallTime, session.FirstCallTime)
		}
		for request := range filter.IterateZeroUsage(session) {
			if isMissingUsage(request) {
				day.getRouteTotals(RouteTotalsKey{session.AgentID, request.Provider, request.Model, request.Trigger}).Gaps.ZeroUsageCount++
			}
		}
	}
}

func getFirstZeroUsageTime(session *model.Session) model.Millis {
	if len(session.ZeroUsageRequests) == 0 {
		return 0
	}
	return session.ZeroUsageRequests[0].Time
}

// getRouteTotals returns the totals of key, and creates them if they are missing.
func (d *DayTotals) getRouteTotals(key RouteTotalsKey) *RouteTotals {
	for i := len(d.Routes) - 1; i >= 0; i-- {
		if d.Routes[i].Trigger == key.Trigger && d.Routes[i].RouteTotalsKey == key {
			return &d.Routes[i]
		}
	}
	d.Routes = append(d.Routes, RouteTotals{RouteTotalsKey: key})
	return &d.Routes[len(d.Routes)-1]
}

// addDayTotals adds the request's stored days. Each RouteTotals is filtered and grouped through a session of one
// call with its attributes.
func (b *builder) addDayTotals() {
	call := model.Call{Request: &model.Request{}, Billing: &model.Billing{Route: &model.Route{}}}
	session := &model.Session{Calls: []model.Call{call}}
	for _, day := range b.Days {
		for i := range day.Routes {
			totals, call := &day.Routes[i], &session.Calls[0]
			session.AgentID = totals.AgentID
			call.Time, call.Provider, call.Model, call.Trigger = day.Start, totals.Provider, totals.Model, totals.Trigger
			if !b.MatchesSession(session) {
				continue
			}
			b.projector.firstCallTime = model.MinTime(b.projector.firstCallTime, totals.FirstCallTime)
			if !b.MatchesCall(call) {
				continue
			}
			b.mergeGaps(totals.Gaps)
			if totals.Sums.CallCount > 0 {
				b.advanceCursors(session, call)
				b.getGroup(model.CallRef{Session: session}, "").mergeSums(&totals.Sums)
				b.projector.addTotals(day.Start, totals.Sums.Totals)
			}
		}
	}
}
