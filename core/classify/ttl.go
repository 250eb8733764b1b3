package classify

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// defaultTTLEstimate is the TTL of a route with none documented, until a longer one has been observed.
const defaultTTLEstimate = 10 * time.Minute

// estimateTTL returns the TTL of what call cached, using the observations up to timestamp. recorded is the
// retention of its run, if known.
func (r *routeEstimates) estimateTTL(call *model.Call, recorded model.Retention, timestamp model.Millis) model.CacheTTL {
	newTTL := func(ttl time.Duration, source model.TTLSource, retention model.Retention) model.CacheTTL {
		return model.CacheTTL{Seconds: int32(ttl / time.Second), Source: source, Retention: retention}
	}
	// An Anthropic-compatible endpoint that reports no writes has its own caching behavior.
	isDocumented := call.Family != model.ClaudeHost || call.Caching == model.ReportsWrites
	switch {
	case call.CacheWrite1h > 0:
		return newTTL(gatewayconfig.LongTTL, model.TTLRecorded, model.Long)
	case isDocumented && recorded != model.Unset && call.GetTTL(recorded) > 0 && (recorded == model.Long || !call.HasTTLOverride):
		return newTTL(call.GetTTL(recorded), model.TTLRecorded, recorded)
	case r.hasLongHit(timestamp, call.ShortTTL):
		return newTTL(gatewayconfig.LongTTL, model.TTLLongHit, model.Long)
	case call.Flags.Has(model.ShortWrite) && call.Family.ChargesForRetention() && call.Retention != model.Short && !call.HasTTLOverride:
		return newTTL(gatewayconfig.ShortTTL, model.TTLRecorded, model.Short)
	case call.Route.TTL > 0 && (isDocumented || call.HasTTLOverride):
		return newTTL(call.Route.TTL, model.TTLConfigured, call.Retention)
	}
	return newTTL(max(r.getObservedTTL(timestamp), defaultTTLEstimate), model.TTLEstimated, cmp.Or(recorded, call.Retention))
}

// TTLEstimates holds what all history shows about each route's cache. Every cached session is reclassified when it
// changes, so it retains only data that can affect a classification.
type TTLEstimates struct {
	routes map[routeKey]firstUse
	// intervals are in time order, starting at an agent's first hit on a model that reports writes.
	intervals map[agentModel][]model.IdleInterval
	// automaticTTLs are the TTL estimates of automatic caches, each valid from its Time.
	automaticTTLs map[routeKey][]model.IdleInterval
}

type routeKey struct{ gateway, provider, model string }

// agentModel is the scope of a TTL setting.
type agentModel struct {
	agent model.AgentID
	model string
}

// firstUse has the times at which a route first reported a cache read and a cache write.
type firstUse struct{ read, write model.Millis }

// EstimateTTLs computes the estimates from the observations of each session's sources. It does not retain the
// yielded slices.
func EstimateTTLs(sessions iter.Seq2[model.AgentID, []*model.CacheObservations]) *TTLEstimates {
	estimates := &TTLEstimates{map[routeKey]firstUse{}, map[agentModel][]model.IdleInterval{}, map[routeKey][]model.IdleInterval{}}
	for agent, sources := range sessions {
		for _, observations := range sources {
			for i := range observations.Routes {
				estimates.addObservations(agent, &observations.Routes[i], sources)
			}
		}
	}
	isHit := func(interval model.IdleInterval) bool { return interval.IsHit }
	for key, intervals := range estimates.intervals {
		if !slices.ContainsFunc(intervals, isHit) {
			delete(estimates.intervals, key)
			continue
		}
		intervals = compactIntervals(intervals)
		estimates.intervals[key] = intervals[slices.IndexFunc(intervals, isHit):]
	}
	for key, intervals := range estimates.automaticTTLs {
		if !slices.ContainsFunc(intervals, isHit) {
			intervals = nil
		}
		if estimates.automaticTTLs[key] = estimateAutomaticTTLs(compactIntervals(intervals)); estimates.automaticTTLs[key] == nil {
			delete(estimates.automaticTTLs, key)
		}
	}
	return estimates
}

// compactIntervals sorts gaps in place and removes the duplicates that a copied session contributes.
// Ties on Time are ordered by every other field, so that duplicates are adjacent.
func compactIntervals(intervals []model.IdleInterval) []model.IdleInterval {
	slices.SortFunc(intervals, func(a, b model.IdleInterval) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), model.CompareTrueFirst(a.IsHit, b.IsHit), cmp.Compare(a.Seconds, b.Seconds))
	})
	return slices.Compact(intervals)
}

func (p *TTLEstimates) addObservations(agent model.AgentID, observations *model.RouteObservations, sources []*model.CacheObservations) {
	route := routeKey{agent.Gateway, observations.Provider, observations.Model}
	existing := p.routes[route]
	if updated := (firstUse{model.MinTime(existing.read, observations.FirstReadTime), model.MinTime(existing.write, observations.FirstWriteTime)}); updated != existing {
		p.routes[route] = updated
	}
	switch key := (agentModel{agent, observations.Model}); {
	case len(observations.IdleIntervals) == 0:
	case observations.FirstWriteTime != 0:
		p.intervals[key] = appendUnexplainedIntervals(p.intervals[key], observations.IdleIntervals, sources)
	default:
		p.automaticTTLs[route] = appendUnexplainedIntervals(p.automaticTTLs[route], observations.IdleIntervals, sources)
	}
}

// MergeObservations adds the observations of one session's sources to merged. EstimateTTLs gives the same result
// for merged as for the sessions that were added to it.
func MergeObservations(merged *model.CacheObservations, sources []*model.CacheObservations) {
	for _, observations := range sources {
		for _, added := range observations.Routes {
			i := slices.IndexFunc(merged.Routes, func(route model.RouteObservations) bool {
				return route.Provider == added.Provider && route.Model == added.Model && (route.FirstWriteTime == 0) == (added.FirstWriteTime == 0)
			})
			if i < 0 {
				i = len(merged.Routes)
				merged.Routes = append(merged.Routes, model.RouteObservations{Provider: added.Provider, Model: added.Model})
			}
			route := &merged.Routes[i]
			route.FirstReadTime = model.MinTime(route.FirstReadTime, added.FirstReadTime)
			route.FirstWriteTime = model.MinTime(route.FirstWriteTime, added.FirstWriteTime)
			route.IdleIntervals = appendUnexplainedIntervals(route.IdleIntervals, added.IdleIntervals, sources)
		}
	}
}

// appendUnexplainedIntervals appends intervals to result, except the misses that a prompt change explains.
func appendUnexplainedIntervals(result, intervals []model.IdleInterval, sources []*model.CacheObservations) []model.IdleInterval {
	for _, interval := range intervals {
		hasChanged := slices.ContainsFunc(sources, func(observations *model.CacheObservations) bool {
			next, _ := slices.BinarySearch(observations.PromptChanges, interval.Time.Add(-time.Duration(interval.Seconds-1)*time.Second))
			return next < len(observations.PromptChanges) && observations.PromptChanges[next] <= interval.Time
		})
		if interval.IsHit || !hasChanged {
			result = append(result, interval)
		}
	}
	return result
}

// estimateAutomaticTTLs computes, after each interval, the longest duration up to which recent hits most outnumber
// recent misses. It returns only the changes of that estimate.
func estimateAutomaticTTLs(intervals []model.IdleInterval) (ttls []model.IdleInterval) {
	const windowSize, minLead = 64, 2
	byLength := func(a, b model.IdleInterval) int {
		return cmp.Or(cmp.Compare(a.Seconds, b.Seconds), cmp.Compare(a.Time, b.Time))
	}
	var recent []model.IdleInterval
	var current int32
	for i, interval := range intervals {
		index, _ := slices.BinarySearchFunc(recent, interval, byLength)
		recent = slices.Insert(recent, index, interval)
		if i >= windowSize {
			index, _ = slices.BinarySearchFunc(recent, intervals[i-windowSize], byLength)
			recent = slices.Delete(recent, index, index+1)
		}
		lead, maxLead, ttlSeconds := 0, minLead, int32(0)
		for _, observed := range recent {
			if !observed.IsHit {
				lead--
			} else if lead++; lead >= maxLead {
				maxLead = lead
				ttlSeconds = (observed.Seconds/60 + 1) * 60 // Gaps on a schedule differ by a few seconds.
			}
		}
		if ttlSeconds != current {
			current = ttlSeconds
			ttls = append(ttls, model.IdleInterval{Time: interval.Time, Seconds: ttlSeconds})
		}
	}
	return ttls
}

// Equal reports whether p and other yield the same classifications.
func (p *TTLEstimates) Equal(other *TTLEstimates) bool {
	return other != nil && maps.Equal(p.routes, other.routes) && maps.EqualFunc(p.intervals, other.intervals, slices.Equal) &&
		maps.EqualFunc(p.automaticTTLs, other.automaticTTLs, slices.Equal)
}

// routeEstimates is the part of TTLEstimates that applies to one agent's route.
type routeEstimates struct {
	firstUse
	intervals, automaticTTLs []model.IdleInterval
}

func (p *TTLEstimates) getRouteEstimates(agent model.AgentID, rates model.ModelRates) routeEstimates {
	route := routeKey{agent.Gateway, rates.Provider, rates.Model}
	return routeEstimates{p.routes[route], p.intervals[agentModel{agent, rates.Model}], p.automaticTTLs[route]}
}

func (r *routeEstimates) getCachingMode(timestamp model.Millis) model.CachingMode {
	switch {
	case r.write != 0 && timestamp >= r.write:
		return model.ReportsWrites
	case r.read != 0 && timestamp >= r.read:
		return model.Automatic
	}
	return model.NoCaching
}

func getIntervalsUpTo(intervals []model.IdleInterval, timestamp model.Millis) []model.IdleInterval {
	return intervals[:model.SearchByTime(intervals, timestamp+1, func(interval *model.IdleInterval) model.Millis { return interval.Time })]
}

// hasLongHit reports whether the newest idle interval longer than shortTTL, up to timestamp, ended in a hit.
func (r *routeEstimates) hasLongHit(timestamp model.Millis, shortTTL time.Duration) bool {
	for _, interval := range slices.Backward(getIntervalsUpTo(r.intervals, timestamp)) {
		if interval.Seconds > ceilSeconds(shortTTL) {
			return interval.IsHit && r.getCachingMode(interval.Time) == model.ReportsWrites
		}
	}
	return false
}

// getObservedTTL returns the estimated TTL of an automatic cache as of timestamp, or zero.
func (r *routeEstimates) getObservedTTL(timestamp model.Millis) time.Duration {
	estimates := getIntervalsUpTo(r.automaticTTLs, timestamp)
	if len(estimates) == 0 {
		return 0
	}
	return time.Duration(estimates[len(estimates)-1].Seconds) * time.Second
}
