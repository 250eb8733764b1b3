package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/warmtop/warmtop/model"
)

// DriverName identifies a factor of cost.
type DriverName string

// The values of DriverName.
const (
	Turns        DriverName = "turns"
	CallsPerTurn DriverName = "callsPerTurn"
	PromptSize   DriverName = "promptSize"
	Misses       DriverName = "misses"
	Prices       DriverName = "prices"
	Output       DriverName = "output"
)

// Driver is the part of the cost difference that one factor explains.
type Driver struct {
	Name DriverName `json:"name"`
	model.Amount
	// TopSource is the source with the largest contribution.
	TopSource Source `json:"mostly"`
	// Before and After are the factor's value for TopSource: turns, calls per turn, tokens per call, hit rate, or
	// dollars per million uncached tokens.
	Before model.Optional[float64] `json:"before"`
	After  model.Optional[float64] `json:"after"`
}

// Source identifies the calls of one agent, trigger and cron job.
type Source struct {
	Agent   string `json:"agent"`
	Trigger string `json:"trigger"`
	Job     string `json:"job,omitempty"`
}

func compareSources(a, b Source) int {
	return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Trigger, b.Trigger), cmp.Compare(a.Job, b.Job))
}

// SourceCost is the cost of a source in each period.
type SourceCost struct {
	Source
	Before model.Amount `json:"before"`
	After  model.Amount `json:"after"`
}

// Difference returns After minus Before.
func (s SourceCost) Difference() float64 { return s.After.Value() - s.Before.Value() }

// workload holds the sums from which the factors of a source's cost are computed.
type workload struct {
	turnCount, callCount, promptTokens, cacheReadTokens, outputTokens float64
	// uncachedCost is the cost of the prompts without caching.
	uncachedCost, promptCost, outputCost float64
}

func (w *workload) addScaled(other workload, factor float64) {
	w.turnCount += factor * other.turnCount
	w.callCount += factor * other.callCount
	w.promptTokens += factor * other.promptTokens
	w.cacheReadTokens += factor * other.cacheReadTokens
	w.outputTokens += factor * other.outputTokens
	w.uncachedCost += factor * other.uncachedCost
	w.promptCost += factor * other.promptCost
	w.outputCost += factor * other.outputCost
}

func (w *workload) totalCost() float64 { return w.promptCost + w.outputCost }

// costFactors holds the factors whose product is a cost.
type costFactors map[DriverName]float64

func (w *workload) computePromptFactors() costFactors {
	return costFactors{
		Turns: w.turnCount, CallsPerTurn: w.callCount / w.turnCount, PromptSize: w.promptTokens / w.callCount, Prices: w.uncachedCost / w.promptTokens,
		Misses: w.promptCost / w.uncachedCost,
	}
}

func (w *workload) computeOutputFactors() costFactors {
	return costFactors{Turns: w.turnCount, CallsPerTurn: w.callCount / w.turnCount, Output: w.outputTokens / w.callCount, Prices: w.outputCost / w.outputTokens}
}

// getMetric returns the user-facing value of the factor name.
func (w *workload) getMetric(name DriverName) model.Optional[float64] {
	switch name {
	case Turns:
		return model.Some(w.turnCount)
	case CallsPerTurn:
		return model.Ratio(w.callCount, w.turnCount)
	case PromptSize:
		return model.Ratio(w.promptTokens, w.callCount)
	case Misses:
		return model.Ratio(w.cacheReadTokens, w.promptTokens)
	case Prices:
		return model.Ratio(1e6*w.uncachedCost, w.promptTokens)
	case Output:
		return model.Ratio(w.outputTokens, w.callCount)
	}
	return model.Optional[float64]{}
}

// decomposeDifference attributes the cost difference to factors by the logarithmic mean Divisia index, which sums
// exactly and is independent of factor order.
func decomposeDifference(before, after workload) costFactors {
	if before.callCount == 0 || after.callCount == 0 {
		return costFactors{Turns: after.totalCost() - before.totalCost()}
	}
	contributions := costFactors{}
	decomposeProduct := func(from, to float64, beforeValue, afterValue costFactors, fallbackDriver DriverName) {
		if from <= 0 || to <= 0 {
			contributions[fallbackDriver] += to - from
			return
		}
		mean := from
		if ratio := math.Log(to / from); math.Abs(ratio) > 1e-9 {
			mean = (to - from) / ratio
		}
		for name := range beforeValue {
			contributions[name] += mean * math.Log(afterValue[name]/beforeValue[name])
		}
	}
	decomposeProduct(before.promptCost, after.promptCost, before.computePromptFactors(), after.computePromptFactors(), Prices)
	decomposeProduct(before.outputCost, after.outputCost, before.computeOutputFactors(), after.computeOutputFactors(), Output)
	return contributions
}

// attributeDifference sets r.Drivers and r.Sources, each sorted by descending absolute difference.
func (r *Result) attributeDifference() {
	r.Unit = model.SelectUnit(r.Before.Cost().Known && r.After.Cost().Known)
	r.Sessions = r.After.selectTopSessions(r.Unit)
	before, after := r.Before.listWorkloads(r.Unit), r.After.listWorkloads(r.Unit)
	union := maps.Clone(before)
	maps.Copy(union, after)
	sources := slices.SortedFunc(maps.Keys(union), compareSources)
	contributions := make([]costFactors, len(sources))
	for i, source := range sources {
		beforeValue, afterValue := before[source], after[source]
		contributions[i] = decomposeDifference(beforeValue, afterValue)
		r.Sources = append(r.Sources, SourceCost{source, model.NewAmount(beforeValue.totalCost(), r.Unit), model.NewAmount(afterValue.totalCost(), r.Unit)})
	}
	for _, name := range []DriverName{Turns, CallsPerTurn, PromptSize, Misses, Prices, Output} {
		var sum float64
		for _, contribution := range contributions {
			sum += contribution[name]
		}
		if math.Abs(sum) < 1e-9 {
			continue
		}
		topIndex := 0
		for i, contribution := range contributions {
			if contribution[name]*sum > contributions[topIndex][name]*sum {
				topIndex = i
			}
		}
		beforeValue, afterValue := before[sources[topIndex]], after[sources[topIndex]]
		r.Drivers = append(r.Drivers, Driver{name, model.NewAmount(sum, r.Unit), sources[topIndex], beforeValue.getMetric(name), afterValue.getMetric(name)})
	}
	slices.SortStableFunc(r.Drivers, func(a, b Driver) int { return cmp.Compare(math.Abs(b.Value()), math.Abs(a.Value())) })
	slices.SortStableFunc(r.Sources, func(a, b SourceCost) int { return cmp.Compare(math.Abs(b.Difference()), math.Abs(a.Difference())) })
}
