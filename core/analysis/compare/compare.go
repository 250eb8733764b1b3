package compare

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/replay"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// IncompleteReason is the reason that a Result has no saving or no baseline.
type IncompleteReason string

// The values of IncompleteReason.
const (
	NoChange         IncompleteReason = "no-change"
	NoCalls          IncompleteReason = "no-calls"
	NoEarlierCalls   IncompleteReason = "no-earlier-calls"
	TooFewTurns      IncompleteReason = "too-few-turns"
	TooFewDays       IncompleteReason = "too-few-days"
	InaccurateReplay IncompleteReason = "poor-replay"
	// NotReplayable applies to a change of release, which no replay plan describes.
	NotReplayable IncompleteReason = "not-replayable"
	// NoPrices applies to a change of model, which token counts alone cannot evaluate.
	NoPrices IncompleteReason = "no-prices"
)

// Result is the comparison of two periods.
type Result struct {
	// Changes are all detected changes, oldest first. ComparedChanges are those between the two periods, or on the
	// compared day.
	Changes         []Change      `json:"changes"`
	ComparedChanges []Change      `json:"compared"`
	SplitTime       model.Millis  `json:"around"`
	Before          *PeriodTotals `json:"before"`
	After           *PeriodTotals `json:"after"`
	// BaselineDayCount is the number of days that Before averages in a result of DayWithBaseline.
	BaselineDayCount int `json:"usualDays,omitempty"`
	// SavedUSD is the cost of the later calls replayed under the earlier settings, minus their actual cost.
	SavedUSD    model.Optional[float64] `json:"savedUsd"`
	SavedTokens model.Optional[int64]   `json:"savedTokens"`
	// UnrecordedUSD is the cost of one-hour writes above their recorded price. SavedUSD does not include it.
	UnrecordedUSD float64 `json:"unrecordedUsd,omitempty"`
	// Drivers and Sources each sum to the cost difference.
	Drivers []Driver     `json:"drivers"`
	Sources []SourceCost `json:"sources"`
	// Sessions are the most expensive of the later period.
	Sessions         []SessionUsage   `json:"sessions"`
	IncompleteReason IncompleteReason `json:"shortfall,omitempty"`
	// SearchedFrom is the start of the period in which no change was detected.
	SearchedFrom model.Millis `json:"-"`
	// Unit applies to every amount. It is UnitTokens if either period has no price.
	Unit model.Unit `json:"-"`
}

func newResult(changes []Change) *Result {
	return &Result{Changes: changes, ComparedChanges: []Change{}, Drivers: []Driver{}, Sources: []SourceCost{}, Sessions: []SessionUsage{}}
}

// Saving returns the saving in r.Unit.
func (r *Result) Saving() model.Amount {
	return model.Cost{USD: r.SavedUSD.Value, Tokens: float64(r.SavedTokens.Value)}.In(r.Unit)
}

const (
	// SearchPeriod is the time before the newest call that is searched for changes.
	SearchPeriod = 30 * model.Day
	// maxChangeSkew is the longest time between the first calls that show simultaneous changes.
	maxChangeSkew = 12 * time.Hour
	// MinTurns is the number of turns after a change that its evaluation requires.
	MinTurns = 5
)

// DefaultToRecent returns filter with a zero Since set to SearchPeriod before the newest call.
func DefaultToRecent(filter query.Filter, newest, now model.Millis) query.Filter {
	if filter.Since == 0 {
		filter.Since = min(newest, cmp.Or(filter.Until, newest), now).Add(-SearchPeriod)
	}
	return filter
}

// DefaultToCentered returns filter with each zero bound set to half a SearchPeriod from timestamp.
func DefaultToCentered(filter query.Filter, timestamp model.Millis) query.Filter {
	filter.Since = cmp.Or(filter.Since, timestamp.Add(-SearchPeriod/2))
	filter.Until = cmp.Or(filter.Until, timestamp.Add(SearchPeriod/2))
	return filter
}

// SessionSource yields a superset of the sessions that a filter selects.
type SessionSource func(query.Filter) iter.Seq[*model.Session]

// SessionsFromSlice returns a SessionSource over sessions that are in memory.
func SessionsFromSlice(sessions []*model.Session) SessionSource {
	return func(query.Filter) iter.Seq[*model.Session] { return slices.Values(sessions) }
}

// AroundChange compares the calls before and after timestamp, or the newest change if timestamp is zero. agents
// holds the calls that filter selects.
func AroundChange(agents []*timeline.Agent, timestamp model.Millis, filter query.Filter, sessions SessionSource) *Result {
	r := newResult(DetectChanges(agents))
	if timestamp == 0 && len(r.Changes) == 0 {
		r.IncompleteReason = NoChange
		for _, agent := range agents {
			r.SearchedFrom = model.MinTime(r.SearchedFrom, agent.FirstCallTime())
		}
		return r
	}
	r.selectChanges(timestamp)
	if timestamp == 0 {
		agents = slices.DeleteFunc(slices.Clone(agents), func(agent *timeline.Agent) bool { return !hasAgentChanged(r.ComparedChanges, agent.AgentID) })
	}
	before, after := r.computePeriods(agents)
	r.Before = newPeriodTotals("before", before)
	r.After = newPeriodTotals("after", after)
	filter.Since = before.Start
	filter.Until = after.End
	for session := range sessions(filter) {
		if filter.MatchesSession(session) && (timestamp != 0 || hasAgentChanged(r.ComparedChanges, session.AgentID)) {
			r.Before.addSession(session, filter)
			r.After.addSession(session, filter)
		}
	}
	r.attributeDifference()
	switch {
	case r.After.CallCount == 0:
		r.IncompleteReason = NoCalls
	case r.Before.CallCount == 0:
		r.IncompleteReason = NoEarlierCalls
	case r.After.TurnCount < MinTurns:
		r.IncompleteReason = TooFewTurns
	case len(r.ComparedChanges) == 0:
		r.IncompleteReason = NoChange
	case slices.ContainsFunc(r.ComparedChanges, Change.lacksPrices):
		r.IncompleteReason = NoPrices
	default:
		r.computeSaving(agents)
	}
	return r
}

func hasAgentChanged(changes []Change, agent model.AgentID) bool {
	return slices.ContainsFunc(changes, func(change Change) bool { return change.AgentID() == agent })
}

// selectChanges sets r.ComparedChanges to the changes near timestamp, or near the last change if it is zero.
func (r *Result) selectChanges(timestamp model.Millis) {
	center := timestamp
	if timestamp == 0 {
		center = r.Changes[len(r.Changes)-1].Time
	}
	for _, change := range r.Changes {
		// A date argument means midnight, and a change is dated by the next call.
		if since := change.Time.Sub(center); since >= -maxChangeSkew && since < model.Day {
			r.ComparedChanges = append(r.ComparedChanges, change)
		}
	}
	r.SplitTime = timestamp
	if len(r.ComparedChanges) > 0 {
		r.SplitTime = r.ComparedChanges[0].Time
	}
}

// computePeriods returns the period from r.SplitTime to the next change, and a period of equal length before it.
func (r *Result) computePeriods(agents []*timeline.Agent) (before, after query.Period) {
	before = query.Period{Start: r.SplitTime, End: r.SplitTime}
	after = before
	var lastBefore model.Millis
	for _, agent := range agents {
		before.Start = min(before.Start, agent.FirstCallTime())
		after.End = max(after.End, agent.LastCallTime()+1)
		if i := agent.FindCallIndex(r.SplitTime); i > 0 {
			lastBefore = max(lastBefore, agent.Calls[i-1].Time)
		}
	}
	for _, change := range r.Changes {
		switch {
		case !hasAgentChanged(r.ComparedChanges, change.AgentID()) || slices.Contains(r.ComparedChanges, change):
		case change.Time < r.SplitTime:
			before.Start = max(before.Start, change.Time)
		default:
			after.End = min(after.End, change.Time)
		}
	}
	length := max(after.End.Sub(after.Start), model.Day)
	before.Start = max(before.Start, lastBefore.Add(-length))
	return before, after
}

func (r *Result) computeSaving(agents []*timeline.Agent) {
	var saved model.Cost
	r.IncompleteReason = NotReplayable
	for _, agent := range agents {
		var plan replay.Plan
		// The oldest change of a setting is reversed last, since it has the earlier value.
		for _, change := range slices.Backward(r.ComparedChanges) {
			if change.AgentID() == agent.AgentID {
				change.addReversal(&plan)
			}
		}
		calls := agent.Slice(r.Before.Start, r.After.End)
		if plan == (replay.Plan{}) || len(calls.Calls) == 0 {
			continue
		}
		r.IncompleteReason = ""
		simulation := replay.NewSimulation(calls, r.SplitTime)
		if !simulation.IsAccurate(r.Unit) {
			r.IncompleteReason = InaccurateReplay
			return
		}
		saved = saved.Add(simulation.Forecast(plan).Sub(simulation.Actual))
		if plan.Retention != model.Unset && plan.Retention != model.Long {
			r.UnrecordedUSD += sumUnrecordedSurcharge(agent.Slice(r.SplitTime, r.After.End))
		}
	}
	r.SavedUSD = model.OptionalIf(r.IncompleteReason == "" && r.Unit == model.UnitUSD, saved.USD)
	r.SavedTokens = model.OptionalIf(r.IncompleteReason == "", int64(saved.Tokens))
}

// sumUnrecordedSurcharge returns the extra cost of one-hour writes that were priced as five-minute writes.
func sumUnrecordedSurcharge(agent *timeline.Agent) (usd float64) {
	for i := range agent.Calls {
		if call := &agent.Calls[i]; call.TTL.Retention == model.Long && !call.IsLongWrite && call.Pricing.HasCost() {
			usd += model.ComputeUSD(int64(call.CacheWrite), call.GetWriteRate(model.Long)-call.GetWriteRate(model.Short))
		}
	}
	return usd
}

const (
	// baselineRadiusDays is the number of days on each side of a day that can contribute to its baseline.
	baselineRadiusDays = 14
	changeRadiusDays   = 3
	// MinBaselineDays is the number of days with calls that a baseline requires.
	MinBaselineDays = 3
)

// GetBaselinePeriod returns the period whose calls DayWithBaseline reads.
func GetBaselinePeriod(day query.Period) query.Period {
	return query.Period{Start: day.Start.DayStart(-baselineRadiusDays), End: day.Start.DayStart(baselineRadiusDays + 1)}
}

// DayWithBaseline compares day with the interquartile mean, by cost, of the surrounding days. If day has not ended
// at now, the other days are cut at the same time of day.
func DayWithBaseline(day query.Period, now model.Millis, filter query.Filter, sessions SessionSource) *Result {
	filter.Since = GetBaselinePeriod(day).Start
	filter.Until = GetBaselinePeriod(day).End
	days := make([]*PeriodTotals, 2*baselineRadiusDays+1)
	for i := range days {
		period := query.GetDay(day.Start.DayStart(i - baselineRadiusDays))
		if now < day.End {
			period.End = min(period.End, period.Start+max(now.AddClockSkew()-day.Start, 0))
		}
		period.End = min(period.End, now.AddClockSkew())
		days[i] = newPeriodTotals(period.Start.Time().Format(time.DateOnly), period)
	}
	accumulatingSessions := func(yield func(*model.Session) bool) {
		for session := range sessions(filter) {
			if !filter.MatchesSession(session) {
				continue
			}
			for _, totals := range days {
				totals.addSession(session, filter)
			}
			if !yield(session) {
				return
			}
		}
	}
	// Change detection needs the days on each side of day.
	week := filter
	week.Since = day.Start.DayStart(-changeRadiusDays)
	week.Until = day.Start.DayStart(changeRadiusDays + 1)
	r := newResult(DetectChanges(timeline.Collect(accumulatingSessions, week, now)))
	for _, change := range r.Changes {
		if change.Time >= day.Start && change.Time < day.End {
			r.ComparedChanges = append(r.ComparedChanges, change)
		}
	}
	r.After = days[baselineRadiusDays]
	r.Unit = model.SelectUnit(r.After.Cost().Known)
	baselineDays := selectBaselineDays(slices.Concat(days[:baselineRadiusDays], days[baselineRadiusDays+1:]), r.Unit)
	switch {
	case r.After.CallCount == 0:
		r.IncompleteReason = NoCalls
	case len(baselineDays) == 0:
		r.IncompleteReason = TooFewDays
		r.Sessions = r.After.selectTopSessions(r.Unit)
	default:
		r.BaselineDayCount = len(baselineDays)
		r.Before = averagePeriods("usual", baselineDays)
		r.attributeDifference()
	}
	return r
}

func selectBaselineDays(days []*PeriodTotals, unit model.Unit) []*PeriodTotals {
	// A day with no price cannot be ranked in dollars.
	days = slices.DeleteFunc(days, func(day *PeriodTotals) bool { return day.CallCount == 0 || unit == model.UnitUSD && !day.Cost().Known })
	if len(days) < MinBaselineDays {
		return nil
	}
	slices.SortStableFunc(days, func(a, b *PeriodTotals) int { return cmp.Compare(a.Amount(unit).Value(), b.Amount(unit).Value()) })
	quarter := (len(days) + 1) / 4
	return days[quarter : len(days)-quarter]
}
