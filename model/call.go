package model

import "time"

// Pricing identifies the source of a call's cost, or the reason that it has none.
type Pricing uint8

// The kinds of pricing.
const (
	Unpriced Pricing = iota
	OnSubscription
	Estimated
	Recorded
)

// HasCost reports whether the call is included in USD totals.
func (p Pricing) HasCost() bool { return p >= Estimated }

// Billing is a route with the rates that apply to a call on it.
type Billing struct {
	*Route
	// Rates has the five-minute write rate.
	Rates Rates
}

// Call is a request that used tokens, with its cost and classification.
type Call struct {
	*Request
	*Billing
	// Break is nil unless the call broke the cache.
	Break              *BreakDetails
	CostUSD, WastedUSD float64
	// ReusableTokens is the number of tokens that the previous call left in the cache. LostTokens is the part of
	// them that a break did not read.
	ReusableTokens, LostTokens int32
	Turn                       int32
	// MinPromptTokens is the session's smallest prompt so far, which approximates its tools and system prompt.
	MinPromptTokens int32
	// LongWriteTokens is the part of CacheWrite that has a one-hour TTL.
	LongWriteTokens int32
	// GapSeconds is the idle time before the call, which is compared with GapTTL. TTL applies to the cache that
	// this call wrote.
	GapSeconds  int32
	GapTTL, TTL CacheTTL
	// PrecedingFlags are the flags of all events since the previous call, including those on failed requests.
	PrecedingFlags Flags
	// CandidateOrigins are the origins whose events preceded a call that was expected to hit, whether or not it
	// did.
	CandidateOrigins BitSet[Origin]
	Cause            Cause
	Origin           Origin
	Certainty        Certainty
	Trigger          Trigger
	Pricing          Pricing
	Caching          CachingMode
	// IsClassified is false for a cold start, and if this call or the previous one lacks per-request usage.
	IsClassified bool
	// RefreshesChatCache is true if the call restarted the TTL of the chat's cache.
	RefreshesChatCache bool
	// IsBeforeExpiry marks a heartbeat's first call if it started before the chat's cache expired.
	IsBeforeExpiry bool
	// IsAvoidable marks a break that a setting or a change in usage could have prevented.
	IsAvoidable bool
	// IsRevert marks a break that restored the tools and system prompt from before the previous change.
	IsRevert bool
}

// IsBreak reports whether the call lost cached tokens.
func (c *Call) IsBreak() bool { return c.LostTokens > 0 }

// Gap returns the idle time before the call.
func (c *Call) Gap() time.Duration { return time.Duration(c.GapSeconds) * time.Second }

// IsWithinTTL reports whether the call started before its cache was due to expire.
func (c *Call) IsWithinTTL() bool { return c.GapTTL.Covers(c.Gap()) }

// IsSingleRequest reports whether the call's usage is that of one request, and so can be compared with another's.
func (c *Call) IsSingleRequest() bool { return !c.Flags.Has(LogMissing) && !c.IsTurnSum(c.Request) }

// ShouldHit reports whether the call is within the TTL, with the same model as previous and no compaction in
// between.
func (c *Call) ShouldHit(previous *Call) bool {
	return c.IsClassified && c.IsWithinTTL() && !c.PrecedingFlags.Has(AfterCompaction) && c.IsSameModel(previous.Route)
}

// PrimaryCause returns the actionable cause. Some releases put the thinking level in the system prompt, so a
// change of level is first detected as SystemSuffix.
func (c *Call) PrimaryCause() Cause {
	if c.Cause == SystemSuffix && c.Break.SecondaryCauses.Has(ThinkingChange) {
		return ThinkingChange
	}
	return c.Cause
}

// IsExpected reports whether the call's cause is a normal cost of using the agent. A fallback never is.
func (c *Call) IsExpected() bool { return c.Cause.IsExpected() && c.Origin != Fallback }

// Cost returns the call's cost in USD.
func (c *Call) Cost() Optional[float64] { return OptionalIf(c.Pricing.HasCost(), c.CostUSD) }

// Wasted returns the USD that the lost tokens cost above the cache-read price.
func (c *Call) Wasted() Optional[float64] {
	return OptionalIf(c.Pricing.HasCost() && (c.LostTokens == 0 || c.IsFree || c.Rates.IsKnown()), c.WastedUSD)
}

// CachedTokensAfter returns the number of tokens that the call left in the cache.
func (c *Call) CachedTokensAfter() int64 {
	switch c.Caching {
	case ReportsWrites:
		return c.Cached()
	case Automatic:
		return c.Prompt()
	default:
		return 0
	}
}

// ListCost returns the cost of each token type at the call's rates.
func (c *Call) ListCost() CostBreakdown {
	cost := c.Rates.ComputeCost(c.Usage)
	if c.LongWriteTokens > 0 {
		cost.CacheWrite += ComputeUSD(int64(c.LongWriteTokens), c.GetWriteRate(Long)-c.Rates.EffectiveWriteRate())
	}
	return cost
}

// A loss is a break if it is at least MinBreakTokens and at least MinBreakRatio of the reusable tokens.
const (
	MinBreakTokens = 1000
	MinBreakRatio  = 0.05
)

// IsBreak reports whether reading only read of the reusable tokens is a break.
func IsBreak(reusable, read int64) bool {
	lost := reusable - read
	return lost >= MinBreakTokens && lost*(1/MinBreakRatio) >= reusable
}

// IsNearlyFullRead reports whether read is within MinBreakRatio of cached.
func IsNearlyFullRead(cached, read int64) bool {
	return cached > 0 && float64(read) >= (1-MinBreakRatio)*float64(cached)
}
