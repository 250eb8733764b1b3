package classify

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// ObservationCollector extracts the cache observations from one source's records, and can resume after an append.
// The zero value has seen no request.
type ObservationCollector struct {
	routes []model.RouteObservations
	// routeIndexes has the index in routes of each ModelRates.
	routeIndexes []int
	// previous is the last call, and flags are those of the requests since.
	previous        *model.Request
	flags           model.Flags
	minPromptTokens int64
}

// Collect adds the requests of records from index first, and returns the observations of all. The requests are in
// time order. Earlier results are not modified.
func (c *ObservationCollector) Collect(records *model.SessionRecords, first int) (observations model.CacheObservations) {
	c.routes = slices.Clone(c.routes)
	for _, rates := range records.ModelRates[len(c.routeIndexes):] {
		i := slices.IndexFunc(c.routes, func(route model.RouteObservations) bool {
			return route.Provider == rates.Provider && route.Model == rates.Model
		})
		if i < 0 {
			i = len(c.routes)
			c.routes = append(c.routes, model.RouteObservations{Provider: rates.Provider, Model: rates.Model})
		}
		c.routeIndexes = append(c.routeIndexes, i)
	}
	for i := 1; i < len(records.Runs); i++ {
		before, run := &records.Runs[i-1], &records.Runs[i]
		if run.Start.Sub(before.Start) > defaultTTLEstimate && hasPromptChanged(before, run) {
			observations.PromptChanges = append(observations.PromptChanges, run.Start)
		}
	}
	for i := first; i < len(records.Requests); i++ {
		c.addRequest(&records.Requests[i])
	}
	observations.Routes = c.routes
	return observations
}

func (c *ObservationCollector) addRequest(request *model.Request) {
	c.flags |= request.Flags
	if request.Tokens() == 0 {
		return
	}
	route := &c.routes[c.routeIndexes[request.RatesIndex]]
	if request.CacheRead > 0 {
		route.FirstReadTime = cmp.Or(route.FirstReadTime, request.Time)
	}
	if request.CacheWrite > 0 {
		route.FirstWriteTime = cmp.Or(route.FirstWriteTime, request.Time)
	}
	if c.previous == nil {
		c.minPromptTokens = request.Prompt()
	} else if c.routeIndexes[c.previous.RatesIndex] == c.routeIndexes[request.RatesIndex] {
		if interval, isInformative := measureInterval(c.previous, request, c.flags, c.minPromptTokens); isInformative {
			route.IdleIntervals = append(route.IdleIntervals, interval)
		}
	}
	c.previous, c.flags, c.minPromptTokens = request, 0, min(c.minPromptTokens, request.Prompt())
}

// measureInterval returns the idle interval between previous and call, and whether it is informative about the
// TTL.
func measureInterval(previous, call *model.Request, flags model.Flags, base int64) (interval model.IdleInterval, isInformative bool) {
	idle := call.Time.Sub(previous.Time)
	if idle <= defaultTTLEstimate || (flags | previous.Flags&^model.PrecedingEventFlags).Has(model.AfterReset|model.TurnSum|model.LogMissing) ||
		hasPartialUsage(previous) || hasPartialUsage(call) {
		return interval, false
	}
	interval = model.IdleInterval{Time: call.Time, Seconds: ceilSeconds(idle)}
	isExplained := flags.Has(model.AfterCompaction | model.AfterThinkingChange | model.AfterConfigChange)
	if previous.CacheWrite == 0 && call.CacheWrite == 0 {
		reusable := min(previous.Prompt(), call.Prompt())
		interval.IsHit = isReadBeyondPrefix(call.CacheRead, reusable, base)
		return interval, interval.IsHit || 2*call.CacheRead < reusable && !isExplained && call.Trigger == previous.Trigger
	}
	reusable := min(previous.Cached(), call.Prompt())
	interval.IsHit = model.IsNearlyFullRead(reusable, call.CacheRead)
	return interval, interval.IsHit || call.CacheRead == 0 && model.IsBreak(reusable, 0) && idle <= gatewayconfig.LongTTL && !isExplained
}

func ceilSeconds(duration time.Duration) int32 {
	return int32(min(math.Ceil(duration.Seconds()), math.MaxInt32))
}
