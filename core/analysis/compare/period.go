package compare

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/replay"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// PeriodTotals holds the totals of the calls in one period.
type PeriodTotals struct {
	report.Group
	TurnCount int

	sources  map[Source]*workloadByUnit
	sessions []SessionUsage
}

// workloadByUnit is indexed by model.Unit. UnitUSD covers the priced calls, and UnitTokens all calls.
type workloadByUnit [model.UnitCount]workload

func (w *workloadByUnit) addScaled(other *workloadByUnit, factor float64) {
	for unit := range w {
		w[unit].addScaled(other[unit], factor)
	}
}

// SessionUsage is the usage of one session in a period.
type SessionUsage struct {
	model.Identity
	// Trigger is the trigger with the highest token cost.
	Trigger       string                  `json:"trigger"`
	TurnCount     int                     `json:"turns"`
	LargestPrompt int64                   `json:"largestPrompt"`
	HitRate       model.Optional[float64] `json:"hitRate"`
	model.Amount

	cost model.Cost
}

func newPeriodTotals(key string, period query.Period) *PeriodTotals {
	return &PeriodTotals{Group: report.Group{Key: key, Label: key, Period: period}, sources: map[Source]*workloadByUnit{}}
}

// MarshalJSON encodes the totals as a report row, with the period's bounds and turn count.
func (s *PeriodTotals) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		report.Row
		From  model.Millis `json:"from"`
		To    model.Millis `json:"to"`
		Turns int          `json:"turns"`
	}{s.Row(), s.Start, s.End, s.TurnCount})
}

func (s *PeriodTotals) getWorkload(source Source) *workloadByUnit {
	if s.sources[source] == nil {
		s.sources[source] = &workloadByUnit{}
	}
	return s.sources[source]
}

// addSession adds the calls of session that are in the period and match filter.
func (s *PeriodTotals) addSession(session *model.Session, filter query.Filter) {
	if session.LastEventTime < s.Start || session.FirstCallTime >= s.End || s.End <= s.Start {
		return
	}
	filter.Since = s.Start
	filter.Until = s.End
	var usage SessionUsage
	byTrigger := map[model.Trigger]*workloadByUnit{}
	turn, pricedTurn := int32(-1), int32(-1)
	for _, call := range filter.IterateCalls(session) {
		s.Include(call)
		usage.LargestPrompt = max(usage.LargestPrompt, call.Prompt())
		sum := byTrigger[call.Trigger]
		if sum == nil {
			sum = &workloadByUnit{}
			byTrigger[call.Trigger] = sum
		}
		sum[model.UnitTokens].addScaled(getTokenWorkload(call, call.Turn != turn || sum[model.UnitTokens].callCount == 0), 1)
		turn = call.Turn
		if call.Pricing.HasCost() {
			sum[model.UnitUSD].addScaled(getDollarWorkload(call, call.Turn != pricedTurn || sum[model.UnitUSD].callCount == 0), 1)
			pricedTurn = call.Turn
		}
	}
	var all workloadByUnit
	var maxCost float64
	for _, trigger := range model.Triggers {
		if sum := byTrigger[trigger]; sum != nil {
			s.getWorkload(Source{session.Label(), trigger.String(), session.Job}).addScaled(sum, 1)
			all.addScaled(sum, 1)
			if sum[model.UnitTokens].totalCost() >= maxCost {
				maxCost = sum[model.UnitTokens].totalCost()
				usage.Trigger = trigger.String()
			}
		}
	}
	if usage.TurnCount = int(all[model.UnitTokens].turnCount); usage.TurnCount > 0 {
		usage.Identity = session.Identity()
		usage.HitRate = all[model.UnitTokens].getMetric(Misses)
		usage.cost = model.Cost{USD: all[model.UnitUSD].totalCost(), Tokens: all[model.UnitTokens].totalCost()}
		s.TurnCount += usage.TurnCount
		s.sessions = append(s.sessions, usage)
	}
}

func newWorkload(call *model.Call, opensTurn bool) workload {
	w := workload{callCount: 1, promptTokens: float64(max(call.Prompt(), 1)), cacheReadTokens: float64(call.CacheRead), outputTokens: float64(call.Output)}
	if opensTurn {
		w.turnCount = 1
	}
	return w
}

func getTokenWorkload(call *model.Call, opensTurn bool) workload {
	w := newWorkload(call, opensTurn)
	compact := timeline.NewCall(call)
	w.uncachedCost = w.promptTokens
	w.promptCost = replay.GetActualCost(&compact).Tokens
	return w
}

// getDollarWorkload splits the cost of call into prompt and output in the proportions of the list price.
func getDollarWorkload(call *model.Call, opensTurn bool) workload {
	w := newWorkload(call, opensTurn)
	listCost := call.ListCost()
	if listCost.Total() == 0 || call.Rates.Input == 0 {
		w.uncachedCost = call.CostUSD
		w.promptCost = call.CostUSD
		return w
	}
	scale := call.CostUSD / listCost.Total()
	w.uncachedCost = scale * model.ComputeUSD(int64(w.promptTokens), call.Rates.Input)
	w.outputCost = scale * listCost.Output
	w.promptCost = call.CostUSD - w.outputCost
	return w
}

func (s *PeriodTotals) listWorkloads(unit model.Unit) map[Source]workload {
	workloads := map[Source]workload{}
	for source, sum := range s.sources {
		if w := sum[unit]; w.callCount > 0 {
			workloads[source] = w
		}
	}
	return workloads
}

// Amount returns the cost of the period in unit.
func (s *PeriodTotals) Amount(unit model.Unit) model.Amount {
	cost := model.Cost{USD: s.CostUSD}
	for _, sum := range s.sources {
		cost.Tokens += sum[model.UnitTokens].totalCost()
	}
	return cost.In(unit)
}

// topSessionCount is the maximum length of Result.Sessions.
const topSessionCount = 5

func (s *PeriodTotals) selectTopSessions(unit model.Unit) []SessionUsage {
	for i, session := range s.sessions {
		s.sessions[i].Amount = session.cost.In(unit)
	}
	slices.SortFunc(s.sessions, func(a, b SessionUsage) int {
		return cmp.Or(cmp.Compare(b.Value(), a.Value()), cmp.Compare(a.SessionID, b.SessionID))
	})
	return append([]SessionUsage{}, s.sessions[:min(len(s.sessions), topSessionCount)]...)
}

// averagePeriods returns the arithmetic mean of periods, under key.
func averagePeriods(key string, periods []*PeriodTotals) *PeriodTotals {
	mean := newPeriodTotals(key, periods[0].Period)
	ratio := 1 / float64(len(periods))
	for _, totals := range periods {
		mean.Start = min(mean.Start, totals.Start)
		mean.End = max(mean.End, totals.End)
		mean.Merge(totals.Totals)
		mean.TurnCount += totals.TurnCount
		mean.Breakdown.Add(totals.Breakdown, ratio)
		mean.SavedUSD += ratio * totals.SavedUSD
		for source, sum := range totals.sources {
			mean.getWorkload(source).addScaled(sum, ratio)
		}
	}
	mean.CostUSD *= ratio
	mean.WastedUSD *= ratio
	for _, count := range []*int64{&mean.Input, &mean.Output, &mean.CacheRead, &mean.CacheWrite, &mean.LostTokens} {
		*count = int64(math.Round(float64(*count) * ratio))
	}
	// Counts are rounded up, so that a few priced calls do not become zero.
	priced := mean.PricedCount()
	for _, count := range []*int{&priced, &mean.TurnCount, &mean.BreakCount, &mean.EstimatedCount, &mean.SubscriptionCount, &mean.UnpricedCount, &mean.UnknownOutputCount} {
		*count = (*count + len(periods) - 1) / len(periods)
	}
	mean.CallCount = priced + mean.SubscriptionCount + mean.UnpricedCount
	return mean
}
