package model

import "time"

// TTLSource identifies how a TTL was determined.
type TTLSource uint8

// The sources.
const (
	TTLEstimated TTLSource = iota
	TTLConfigured
	TTLLongHit
	TTLRecorded
)

// CacheTTL is a cache's time to live and its source.
type CacheTTL struct {
	Seconds   int32
	Source    TTLSource
	Retention Retention
}

// Duration returns the TTL.
func (l CacheTTL) Duration() time.Duration { return time.Duration(l.Seconds) * time.Second }

// Covers reports whether the cache outlives gap, measured from the start of one call to the start of the next.
func (l CacheTTL) Covers(gap time.Duration) bool { return gap <= l.Duration() }

// CacheObservations holds the per-route cache hits and misses of one source. TTL estimates use those of every
// source, so they do not depend on the query period.
type CacheObservations struct {
	Routes []RouteObservations
	// PromptChanges are the start times of runs whose tools or system prompt differ from the previous run's.
	PromptChanges []Millis
}

// RouteObservations are the observations for one provider and model.
type RouteObservations struct {
	Provider, Model               string
	FirstReadTime, FirstWriteTime Millis
	IdleIntervals                 []IdleInterval
}

// IdleInterval is a long idle period, and whether the call after it hit the cache.
type IdleInterval struct {
	// Time is the start of the call after the idle period.
	Time    Millis
	Seconds int32
	IsHit   bool
}
