// Package breaks groups cache breaks by origin, ranks the groups by cost, and detects patterns across calls.
package breaks

import (
	"cmp"
	"iter"
	"slices"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

// GroupKey holds the attributes that a group's breaks share, so that one fix applies to all of them.
type GroupKey struct {
	// Exactly one of Origin, Pattern and Cause is set.
	Origin  model.Origin
	Pattern PatternKind
	Cause   model.Cause
	// Trigger is the trigger that caused a TurnKind origin, or Heartbeat for other breaks in heartbeat calls.
	Trigger model.Trigger
	// ExceedsLongTTL is true for expiries after an idle time that no retention covers.
	ExceedsLongTTL bool
}

// Category classifies a group by whether the user can prevent its breaks.
type Category uint8

// The values of Category.
const (
	Actionable Category = iota
	Unavoidable
	Expected
	Unknown
)

// Categories is the display order of groups.
var Categories = []Category{Actionable, Unavoidable, Expected, Unknown}

// Group holds the calls that share a GroupKey.
type Group struct {
	GroupKey
	Category          Category
	Totals, Avoidable model.Totals
	// Calls are the most expensive calls in descending order, and Worst is the first.
	Calls []model.CallRef
	Worst model.CallRef
	// Newest is the last call on the route of Worst, which shows whether its settings have changed since.
	Newest model.CallRef
	// EditedSections are the prompt sections that a WorkspaceEdit changed.
	EditedSections model.BitSet[model.SectionIndex]
	// ProvenCount counts the breaks whose cause has direct evidence.
	ProvenCount int
	// Rates compares the turns after the origin's event with the turns after no event.
	Rates RateComparison
	// Patterns are the detected patterns of kind GroupKey.Pattern.
	Patterns []Pattern
}

// MissRate counts the misses among calls that should have hit.
type MissRate struct {
	MissCount int `json:"missed"`
	CallCount int `json:"of"`
}

func (r *MissRate) addCall(isMiss bool) {
	r.CallCount++
	if isMiss {
		r.MissCount++
	}
}

// Ratio returns MissCount / CallCount.
func (r MissRate) Ratio() float64 { return model.Ratio(r.MissCount, r.CallCount).Value }

// RateComparison compares a subset of calls with other calls of the same gateway.
type RateComparison struct {
	Subject  MissRate `json:"these"`
	Baseline MissRate `json:"others"`
}

const minSampleSize = 5

// HasInsufficientData reports whether either side has fewer than minSampleSize calls.
func (r RateComparison) HasInsufficientData() bool {
	return min(r.Subject.CallCount, r.Baseline.CallCount) < minSampleSize
}

// IsSimilar reports whether the subject's miss rate is under twice that of a large enough baseline.
func (r RateComparison) IsSimilar() bool {
	return r.Baseline.CallCount >= minSampleSize && r.Subject.Ratio() < 2*r.Baseline.Ratio()
}

// Options holds the parameters of Analyze.
type Options struct {
	// MaxCallsPerGroup limits the length of Group.Calls. Zero means no limit.
	MaxCallsPerGroup int
}

// Result is the analysis of the selected calls.
type Result struct {
	Totals model.Totals
	// Actionable sums the groups of that category, and Avoidable their avoidable breaks.
	Actionable, Avoidable model.Totals
	// Groups are in display order. Causes groups the same calls by cause only.
	Groups, Causes []Group
	Patterns       []Pattern
	// ZeroUsageCount counts the successful replies that reported no usage.
	ZeroUsageCount int
}

// IsMostlyPriced reports whether most breaks have a price, in which case they are ranked in dollars instead of
// tokens.
func (r *Result) IsMostlyPriced() bool { return 2*r.Totals.PricedBreakCount > r.Totals.BreakCount }

// Analyze groups the breaks of the calls that match filter. It iterates sessions a second time if a pattern
// explains some breaks.
func Analyze(sessions iter.Seq[*model.Session], filter query.Filter, options Options) Result {
	routes := statsByRoute{}
	totals := newAggregator(options)
	zeroUsageCount := 0
	for session := range sessions {
		if !filter.MatchesSession(session) {
			continue
		}
		for i := range filter.IterateCalls(session) {
			ref := model.CallRef{Session: session, Index: i}
			routes.getStats(ref).addCall(ref)
			totals.addCall(ref, "")
		}
		for request := range filter.IterateZeroUsage(session) {
			if !request.Flags.Has(model.Failed) {
				zeroUsageCount++
			}
		}
	}
	explainsBreaks := false
	for _, route := range routes {
		explainsBreaks = route.detectPatterns() || explainsBreaks
	}
	if explainsBreaks {
		totals = newAggregator(options)
		for ref := range filter.IterateSessions(sessions) {
			totals.addCall(ref, routes.getStats(ref).assignPattern(ref))
		}
	}
	totals.ZeroUsageCount = zeroUsageCount
	totals.Patterns = routes.listPatterns(model.SelectUnit(totals.IsMostlyPriced()))
	totals.Groups = totals.rankGroups(totals.groups, routes)
	totals.Causes = totals.rankGroups(totals.causes, routes)
	for _, group := range totals.Groups {
		if group.Category == Actionable {
			totals.Actionable.Merge(group.Totals)
			totals.Avoidable.Merge(group.Avoidable)
		}
	}
	return totals.Result
}

// aggregator accumulates groups from a stream of calls, in bounded memory.
type aggregator struct {
	Options
	Result
	groups, causes map[GroupKey]*Group
	// afterEvent counts the turns after each origin's event, and afterNoEvent those after none.
	afterEvent   map[GroupKey]*MissRate
	afterNoEvent MissRate
}

func newAggregator(options Options) *aggregator {
	return &aggregator{Options: options, groups: map[GroupKey]*Group{}, causes: map[GroupKey]*Group{}, afterEvent: map[GroupKey]*MissRate{}}
}

// predictableOrigins are the origins whose event is known before the call that it may break.
var predictableOrigins = []model.Origin{model.Restart, model.FollowOn, model.WorkspaceEdit, model.TurnKind, model.NewDay, model.OldImage}

func (r *aggregator) addCall(ref model.CallRef, pattern PatternKind) {
	call := ref.Call()
	r.Totals.AddCall(call)
	if isHitExpected(ref) && opensTurn(ref) {
		if call.CandidateOrigins == 0 {
			r.afterNoEvent.addCall(call.IsBreak())
		}
		for _, origin := range predictableOrigins {
			if call.CandidateOrigins.Has(origin) {
				getOrCreate(r.afterEvent, getOriginKey(ref, origin)).addCall(call.IsBreak())
			}
		}
	}
	if call.Cause == model.Healthy {
		return
	}
	r.addToGroup(getOrCreate(r.groups, getGroupKey(ref, pattern)), ref)
	r.addToGroup(getOrCreate(r.causes, GroupKey{Cause: call.Cause}), ref)
}

func getOrCreate[K comparable, V any](table map[K]*V, key K) *V {
	if table[key] == nil {
		table[key] = new(V)
	}
	return table[key]
}

// isHitExpected reports whether a call had at least MinBreakTokens reusable and no expected cause for a miss.
func isHitExpected(ref model.CallRef) bool {
	return ref.Call().ReusableTokens >= model.MinBreakTokens && ref.Call().ShouldHit(ref.Previous())
}

func opensTurn(ref model.CallRef) bool { return ref.Call().Turn != ref.Previous().Turn }

func getOriginKey(ref model.CallRef, origin model.Origin) GroupKey {
	if origin == model.TurnKind {
		return GroupKey{Origin: origin, Trigger: model.GetDistinguishingTrigger(ref.Previous(), ref.Call())}
	}
	return GroupKey{Origin: origin}
}

func getGroupKey(ref model.CallRef, pattern PatternKind) GroupKey {
	switch call := ref.Call(); {
	case pattern != "":
		return GroupKey{Pattern: pattern}
	case call.Origin != model.NoOrigin:
		return getOriginKey(ref, call.Origin)
	case call.Trigger == model.Heartbeat && !call.IsExpected() && call.Cause != model.Unexplained:
		return GroupKey{Cause: call.Cause, Trigger: model.Heartbeat}
	default:
		return GroupKey{Cause: call.PrimaryCause(), ExceedsLongTTL: call.Cause == model.TTLExpired && !call.IsAvoidable}
	}
}

func (r *aggregator) addToGroup(group *Group, ref model.CallRef) {
	call := ref.Call()
	group.Totals.AddCall(call)
	if call.IsAvoidable {
		group.Avoidable.AddCall(call)
	}
	if call.Certainty == model.Proven {
		group.ProvenCount++
	}
	if call.Origin == model.WorkspaceEdit {
		group.EditedSections |= call.Break.EditedSections
	}
	group.Calls = append(group.Calls, ref)
	if r.MaxCallsPerGroup > 0 && len(group.Calls) >= 2*r.MaxCallsPerGroup {
		r.truncateCalls(group)
	}
}

func (r *aggregator) truncateCalls(group *Group) {
	slices.SortFunc(group.Calls, CompareByLoss)
	group.Worst = group.Calls[0]
	if r.MaxCallsPerGroup > 0 && len(group.Calls) > r.MaxCallsPerGroup {
		group.Calls = slices.Delete(group.Calls, r.MaxCallsPerGroup, len(group.Calls))
	}
}

// CompareByLoss orders calls by descending loss, then newest first.
func CompareByLoss(a, b model.CallRef) int {
	first, second := a.Call(), b.Call()
	if order := cmp.Or(cmp.Compare(second.WastedUSD, first.WastedUSD), cmp.Compare(second.LostTokens, first.LostTokens)); order != 0 {
		return order
	}
	return compareNewestFirst(a, b)
}

func compareNewestFirst(a, b model.CallRef) int {
	return cmp.Or(cmp.Compare(b.Call().Time, a.Call().Time), cmp.Compare(a.Call().ID, b.Call().ID))
}

func (r *aggregator) rankGroups(table map[GroupKey]*Group, routes statsByRoute) (groups []Group) {
	for key, group := range table {
		group.GroupKey = key
		if rate := r.afterEvent[key]; rate != nil {
			group.Rates = RateComparison{*rate, r.afterNoEvent}
		}
		for _, pattern := range r.Patterns {
			if pattern.Kind == key.Pattern {
				group.Patterns = append(group.Patterns, pattern)
			}
		}
		group.Category = categorizeGroup(group)
		r.truncateCalls(group)
		group.Newest = routes.getStats(group.Worst).newest
		groups = append(groups, *group)
	}
	getCost := func(group Group) float64 {
		return model.Cost{USD: group.Totals.WastedUSD, Tokens: float64(group.Totals.LostTokens)}.Value(model.SelectUnit(r.IsMostlyPriced()))
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(slices.Index(Categories, a.Category), slices.Index(Categories, b.Category)),
			cmp.Compare(getCost(b), getCost(a)), cmp.Compare(b.Totals.LostTokens, a.Totals.LostTokens),
			compareNewestFirst(a.Worst, b.Worst))
	})
	return groups
}

func categorizeGroup(group *Group) Category {
	switch {
	case group.Cause.IsExpected():
		return Expected
	case group.Cause == model.Unexplained, group.ProvenCount == 0 && group.Rates.IsSimilar():
		return Unknown
	case group.Avoidable.CallCount > 0, group.Trigger == model.Heartbeat, len(group.Patterns) > 0 && group.Patterns[0].IsFault:
		return Actionable
	}
	return Unavoidable
}
