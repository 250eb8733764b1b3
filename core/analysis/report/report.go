// Package report sums calls in groups: by period, model, session, cause, tool and more.
package report

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

// Request selects the calls to sum and the dimensions to group by.
type Request struct {
	query.Filter
	// ThenBy subdivides each group of GroupBy.
	GroupBy Dimension
	ThenBy  []Dimension
	Scope   Scope
	Now     model.Millis
	// Days replaces the calls of its period. It must be empty unless SupportsDayTotals is true.
	Days DayRange
}

// Dimensions returns GroupBy followed by ThenBy.
func (r Request) Dimensions() []Dimension { return append([]Dimension{r.GroupBy}, r.ThenBy...) }

// Scope restricts a report to one row of another report.
type Scope struct {
	Dimension Dimension
	Key       string
}

// Report holds the totals of the selected calls by group. It retains no session.
type Report struct {
	Request
	Groups []*Group
	// Total covers all the selected calls. The groups of Tool sum to less.
	Total      Group
	Projection Projection
	DataGaps
}

// DataGaps counts the conditions that make the totals inexact.
type DataGaps struct {
	// ZeroUsageCount counts successful replies for which the provider reported no usage.
	ZeroUsageCount int
	// LogMissingCount counts turns of an external runtime for which only OpenClaw's summary row exists.
	LogMissingCount int
	// CompactionCount counts compactions, whose calls OpenClaw does not record.
	CompactionCount int
	// FutureCount counts calls dated after the present.
	FutureCount int
	// AssumedBilledCount counts priced calls that a subscription may have covered.
	AssumedBilledCount int
}

// IsComplete reports whether the totals include all the usage of every reply.
func (g DataGaps) IsComplete() bool { return g.ZeroUsageCount == 0 && g.LogMissingCount == 0 }

func (g *DataGaps) countGaps(call *model.Call, now model.Millis) {
	if call.Flags.Has(model.LogMissing) {
		g.LogMissingCount++
	}
	if call.PrecedingFlags.Has(model.AfterCompaction) && call.Runtime == "" {
		g.CompactionCount++
	}
	if call.IsAssumedBilled && call.CostUSD > 0 {
		g.AssumedBilledCount++
	}
	if call.Time > now.AddClockSkew() {
		g.FutureCount++
	}
}

func (g *DataGaps) mergeGaps(other DataGaps) {
	g.ZeroUsageCount += other.ZeroUsageCount
	g.LogMissingCount += other.LogMissingCount
	g.CompactionCount += other.CompactionCount
	g.FutureCount += other.FutureCount
	g.AssumedBilledCount += other.AssumedBilledCount
}

// Build groups the selected calls. Periods are sorted oldest first, and other groups by descending cost.
func Build(sessions iter.Seq[*model.Session], request Request) *Report {
	b := builder{
		Report:      &Report{Request: request},
		groups:      map[string]*Group{},
		scopeCursor: keyCursor{dimension: request.Scope.Dimension},
		projector:   newProjector(request.Filter, request.Now),
	}
	for _, dimension := range request.Dimensions() {
		b.cursors = append(b.cursors, keyCursor{dimension: dimension})
	}
	b.Total = *b.SumGroups()
	b.isByTool = slices.Contains(request.Dimensions(), Tool)
	b.addDayTotals()
	for session := range sessions {
		if request.MatchesSession(session) {
			b.addSession(session)
		}
	}
	b.sortGroups()
	if !b.isByTool {
		b.Total = *b.SumGroups()
	}
	b.Projection = b.projector.buildProjection()
	return b.Report
}

// SumGroups returns the sum of r.Groups.
func (r *Report) SumGroups() *Group {
	sum := &Group{Key: "total", Label: "total"}
	for _, group := range r.Groups {
		sum.mergeSums(&group.Sums)
	}
	return sum
}

type builder struct {
	*Report
	cursors     []keyCursor
	scopeCursor keyCursor
	isByTool    bool
	groups      map[string]*Group
	keyBuffer   []byte
	projector   projector
}

func (b *builder) addSession(session *model.Session) {
	if b.isByTool || b.Scope.Dimension == Tool {
		b.addToolShares(session)
	}
	for _, filter := range b.Days.Subtract(b.Filter) {
		b.projector.addSession(session, filter)
		if !b.isByTool && b.Scope.Dimension != Tool {
			b.addCalls(session, filter)
		}
		for request := range filter.IterateZeroUsage(session) {
			asCall := model.Call{Request: request.Request, Billing: &model.Billing{Route: request.Route}, Trigger: request.Trigger}
			if isMissingUsage(request) && b.Scope.Dimension != Tool && b.isInScope(session, &asCall) {
				b.ZeroUsageCount++
			}
		}
	}
}

// isMissingUsage reports whether request succeeded, so that its provider should have reported usage.
func isMissingUsage(request model.ZeroUsageRequest) bool { return !request.Flags.Has(model.Failed) }

func (b *builder) addCalls(session *model.Session, filter query.Filter) {
	var group *Group
	for i, call := range filter.IterateCalls(session) {
		if !b.isInScope(session, call) {
			continue
		}
		if b.advanceCursors(session, call) || group == nil {
			group = b.getGroup(model.CallRef{Session: session, Index: i}, "")
		}
		group.Include(call)
		b.countGaps(call, b.Now)
	}
}

func (b *builder) isInScope(session *model.Session, call *model.Call) bool {
	if b.Scope.Dimension == "" || b.Scope.Dimension == Tool {
		return true
	}
	b.scopeCursor.advance(session, call)
	return b.scopeCursor.key == b.Scope.Key
}

// advanceCursors moves every cursor to call, and reports whether any key changed.
func (b *builder) advanceCursors(session *model.Session, call *model.Call) (hasChanged bool) {
	for i := range b.cursors {
		hasChanged = b.cursors[i].advance(session, call) || hasChanged
	}
	return hasChanged
}

// getGroup returns the group of the cursors' current keys, and creates it if it is missing.
func (b *builder) getGroup(ref model.CallRef, tool string) *Group {
	b.keyBuffer = b.keyBuffer[:0]
	for i := range b.cursors {
		k := &b.cursors[i]
		if k.dimension == Tool {
			k.key = tool
		}
		if k.dimension == Session {
			b.keyBuffer = append(append(b.keyBuffer, ref.Session.Agent...), 0) // Two agents can use one id.
		}
		b.keyBuffer = append(append(b.keyBuffer, k.key...), 0)
	}
	group := b.groups[string(b.keyBuffer)]
	if group == nil {
		group = newGroup(b.cursors, ref)
		b.groups[string(b.keyBuffer)] = group
		b.Groups = append(b.Groups, group)
	}
	return group
}

// sortGroups sorts b.Groups so that groups with the same first key are adjacent.
func (b *builder) sortGroups() {
	totalsByFirstKey := map[string]*model.Totals{}
	for _, group := range b.Groups {
		totalsByFirstKey[group.Keys[0]] = cmp.Or(totalsByFirstKey[group.Keys[0]], &model.Totals{})
		totalsByFirstKey[group.Keys[0]].Merge(group.Totals)
	}
	compareByCost := func(dimension Dimension, x, y *model.Totals) int {
		if dimension.IsPeriod() {
			return 0
		}
		return cmp.Or(cmp.Compare(y.CostUSD, x.CostUSD), cmp.Compare(y.Tokens(), x.Tokens()))
	}
	slices.SortFunc(b.Groups, func(x, y *Group) int {
		if x.Keys[0] != y.Keys[0] {
			return cmp.Or(compareByCost(b.GroupBy, totalsByFirstKey[x.Keys[0]], totalsByFirstKey[y.Keys[0]]), slices.Compare(x.Keys, y.Keys))
		}
		last := b.cursors[len(b.cursors)-1].dimension
		return cmp.Or(compareByCost(last, &x.Totals, &y.Totals), slices.Compare(x.Keys, y.Keys), strings.Compare(x.Label, y.Label))
	})
}
