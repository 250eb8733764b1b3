package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/warmtop/warmtop/model"
)

// CacheState is the state of a session's cache.
type CacheState string

// The values of CacheState.
const (
	Warm    CacheState = "warm"
	Cold    CacheState = "cold"
	Off     CacheState = "off"
	Unknown CacheState = "unknown"
)

// Remaining returns the time until the cache expires, which is negative after expiry.
func (c Card) Remaining() time.Duration { return c.ExpiresAt.Sub(c.Now) }

// findLastRefresh returns the call that starts the countdown: the last that refreshed the chat's cache or, in a
// heartbeat-only session, the last that used the cache.
func (v sessionView) findLastRefresh() (lastCached *model.Call) {
	for i := range slices.Backward(v.session.Calls) {
		call := &v.session.Calls[i]
		if call.RefreshesChatCache {
			return call
		}
		if lastCached == nil && call.CachedTokensAfter() > 0 {
			lastCached = call
		}
		if call.Cause == model.ColdStart {
			break
		}
	}
	return lastCached
}

func (v sessionView) fillCacheState(card *Card) {
	card.Cache = Unknown
	if v.lastCall == nil {
		if route := card.Route; route != nil {
			card.Retention = model.NonZero(route.Retention.String())
			if route.IsCachingDisabled(route.Retention) {
				card.Cache = Off
			}
		}
		return
	}
	card.Retention = model.NonZero(cmp.Or(v.lastCall.TTL.Retention, v.lastCall.Retention).String())
	refresh := v.findLastRefresh()
	if v.lastCall.CachedTokensAfter() == 0 && v.lastCall.IsCachingDisabled(v.lastCall.TTL.Retention) {
		card.Cache = Off
		return
	}
	if refresh == nil {
		return
	}
	ttl := refresh.TTL
	refreshedAt := refresh.Time
	cached := min(cmp.Or(refresh.CachedTokensAfter(), refresh.Prompt()), getPromptSize(refresh))
	if v.hasNewerTracedCall() && v.activity.Result.Cached() > 0 &&
		(v.session.NextTrigger != model.Heartbeat || model.IsNearlyFullRead(cached, v.activity.Result.CacheRead)) {
		refreshedAt = v.activity.ResultAt
		cached = v.activity.Result.Cached()
		if v.activity.RequestedAt > v.lastCall.End() && v.activity.RequestedAt < refreshedAt {
			refreshedAt = v.activity.RequestedAt
		}
	}
	card.Retention = model.NonZero(cmp.Or(ttl.Retention, refresh.Retention).String())
	card.TTLSeconds = model.Some(int64(ttl.Seconds))
	card.TTL = ttl
	card.TTLRoute = refresh.Route
	card.IsTTLEstimated = ttl.Source == model.TTLEstimated
	card.ExpiresAt = refreshedAt.Add(ttl.Duration())
	card.CachedTokens = model.NonZero(cached)
	card.Cache = Cold
	if card.Remaining() > 0 {
		card.Cache = Warm
	}
	if rates := refresh.Rates; cached > 0 && refresh.Pricing.HasCost() && (rates.IsKnown() || refresh.IsFree) {
		card.NextWarmUSD = model.Some(model.ComputeUSD(cached, rates.CacheRead))
		card.NextColdUSD = model.Some(model.ComputeUSD(cached, refresh.GetWriteRate(ttl.Retention)))
	}
}
