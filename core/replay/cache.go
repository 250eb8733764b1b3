package replay

import (
	"cmp"
	"math"
	"time"

	"github.com/warmtop/warmtop/model"
)

// cacheEntry is the simulated provider's cache entry for one cacheKey.
type cacheEntry struct {
	lastUsedAt         model.Millis
	ttlSeconds, tokens int32
}

// isAlive reports whether the entry is unexpired at timestamp. A non-zero observedTTL, in seconds, overrides
// e.ttl. The idle time is truncated to seconds because hourly heartbeats arrive milliseconds late and still read a
// one-hour cache.
func (e cacheEntry) isAlive(timestamp model.Millis, observedTTL int32) bool {
	return e.tokens > 0 && model.CacheTTL{Seconds: cmp.Or(observedTTL, e.ttlSeconds)}.Covers(timestamp.Sub(e.lastUsedAt).Truncate(time.Second))
}

// findReadableChain returns the longest unexpired chain that s can read.
func (s *replayStep) findReadableChain(cache []cacheEntry, observedTTL int32) (best cacheEntry, ok bool) {
	for _, index := range [...]int32{s.chainSlot, s.alternateSlot} {
		if candidate := cache[index]; !s.isHistoryReset && candidate.isAlive(s.time, observedTTL) && candidate.tokens > best.tokens {
			best = candidate
		}
	}
	return best, best.tokens > 0
}

// hasShrunk reports whether the prompt is too small to have cached as a prefix.
func (s *replayStep) hasShrunk(cached cacheEntry) bool {
	return s.prompt < cached.tokens-model.MinBreakTokens
}

// countCacheableTokens returns the prompt tokens that are read from or written to the cache under terms.
func (s *replayStep) countCacheableTokens(t cacheTerms) int32 {
	switch {
	case t.caching == model.NoCaching:
		return 0
	case t.caching == model.ReportsWrites && getRecordedTerms(s.call).caching == model.ReportsWrites:
		return max(s.prompt-s.call.Input, 0)
	}
	return s.prompt
}

// writeCache stores the prompt of s in cache, and refreshes the alternate chain if that is unexpired.
func (s *replayStep) writeCache(cache []cacheEntry, t cacheTerms, tokens int32) {
	if other := &cache[s.alternateSlot]; other.isAlive(s.time, 0) {
		other.lastUsedAt = s.time
	}
	cache[s.chainSlot] = cacheEntry{s.time, t.ttlSeconds, tokens}
	cache[s.prefixSlot] = cacheEntry{s.time, t.ttlSeconds, tokens}
}

// RelativeError returns (Baseline - Actual) / Actual in unit.
func (sim *Simulation) RelativeError(unit model.Unit) model.Optional[float64] {
	return model.Ratio(sim.Baseline.Sub(sim.Actual).Value(unit), sim.Actual.Value(unit))
}

// IsAccurate reports whether RelativeError is within 5%, which a forecast requires.
func (sim *Simulation) IsAccurate(unit model.Unit) bool {
	const maxError = 0.05
	return math.Abs(sim.RelativeError(unit).Value) <= maxError
}

// Forecast returns Actual plus the difference between the replay under plan and Baseline.
func (sim *Simulation) Forecast(plan Plan) model.Cost {
	if plan == (Plan{}) {
		return sim.Actual
	}
	forecast := sim.Actual.Add(sim.replayPlan(plan)).Sub(sim.Baseline)
	return model.Cost{USD: max(forecast.USD, 0), Tokens: max(forecast.Tokens, 0)}
}

func (sim *Simulation) replayPlan(plan Plan) (total model.Cost) {
	others, heartbeats := sim.otherSteps, sim.planHeartbeats(plan.HeartbeatPlan)
	cache := make([]cacheEntry, len(sim.slots))
	copy(cache, sim.initialCache)
	pruner := newPruner(plan.PruningPlan, sim.agent)
	for len(others)+len(heartbeats) > 0 {
		queue := &others
		if len(others) == 0 || len(heartbeats) > 0 && heartbeats[0].time < others[0].time {
			queue = &heartbeats
		}
		s := (*queue)[0]
		*queue = (*queue)[1:]
		if pruner != nil && (queue == &others || !plan.IsIsolated.Value) {
			pruner.applyPruning(&s)
		}
		total = total.Add(sim.replayCall(&s, &plan, cache))
	}
	return total
}

func (sim *Simulation) replayCall(s *replayStep, plan *Plan, cache []cacheEntry) model.Cost {
	call := s.call
	if call.IsTurnTotal {
		return GetActualCost(call)
	}
	t, isUnchanged := plan.resolveTerms(call)
	usage := model.Usage{Input: int64(s.prompt), Output: int64(call.Output)}
	if cacheable := s.countCacheableTokens(t); cacheable > 0 && (isUnchanged || int64(s.prompt) >= t.MinCacheableTokens) {
		var observedTTL int32
		if isUnchanged {
			observedTTL = call.GapTTLSeconds
		}
		usage.CacheRead = int64(min(sim.estimateCacheRead(s, cache, observedTTL, plan), cacheable))
		if t.caching == model.ReportsWrites {
			usage.CacheWrite = int64(cacheable) - usage.CacheRead
		}
		usage.Input -= usage.Cached()
		s.writeCache(cache, t, cacheable)
	}
	if t.Billing != call.Billing {
		return t.computeCost(usage)
	}
	// The recorded cost is authoritative, so list prices only scale it.
	recorded := getRecordedTerms(call)
	listCost := recorded.computeCost(call.Usage()).USD
	if len(t.Price.Tiers) > 0 && t.Price.GetRates(int64(s.prompt)) != t.Price.GetRates(int64(call.Prompt())) {
		t.Billing = &model.Billing{Route: t.Route, Rates: t.Price.GetRates(int64(s.prompt))}
	}
	cost := t.computeCost(usage)
	if listCost > 0 {
		cost.USD *= call.CostUSD / listCost
	} else {
		cost.USD = call.CostUSD
	}
	return cost
}

// estimateCacheRead returns the tokens that s reads from cache.
func (sim *Simulation) estimateCacheRead(s *replayStep, cache []cacheEntry, observedTTL int32, plan *Plan) int32 {
	source, isAlive := s.findReadableChain(cache, observedTTL)
	switch {
	case isAlive && s.chainRead != unknownRead:
		return s.chainRead
	case isAlive && !s.hasShrunk(source) && !s.call.OpensTurn:
		return source.tokens
	case isAlive && !s.hasShrunk(source):
		h := sim.statistics[normalizeTrigger(s.call)]
		hitRate := (h.hitCount + h.priorHitRate) / (h.turnCount + 1)
		return max(int32(hitRate*float64(source.tokens)+(1-hitRate)*float64(sim.estimatePartialRead(s, plan))), s.externalRead)
	case !cache[s.prefixSlot].isAlive(s.time, observedTTL):
		return s.externalRead
	case s.prefixRead != unknownRead:
		return s.prefixRead
	}
	return max(min(sim.estimatePartialRead(s, plan), sim.sizes.getMaxPrefixRead(sim.agent, s.call)), s.externalRead)
}

// estimatePartialRead returns the tokens that a turn reads when it misses its chain.
func (sim *Simulation) estimatePartialRead(s *replayStep, plan *Plan) int32 {
	trigger := normalizeTrigger(s.call)
	read := sim.sizes.firstPrompt[trigger] - suffixTokens
	if h := sim.statistics[trigger]; h.partialCount > 0 {
		read = int32(h.partialReadTokens / h.partialCount)
	}
	if trigger == model.Heartbeat {
		read += sim.getWorkspaceDelta(plan.HeartbeatPlan)
	}
	return max(read, 0)
}
