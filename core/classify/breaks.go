package classify

import (
	"cmp"
	"time"

	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/model"
)

// hasPartialUsage reports whether call succeeded but its provider reported only part of its usage.
func hasPartialUsage(call *model.Request) bool {
	return call.Output == 0 && call.Cached() == 0 && !call.Flags.Has(model.Failed|model.OutputUnknown)
}

// detectBreak sets the idle time before call, the newest call, and the tokens that it lost.
func (c *Classifier) detectBreak(call *model.Call) {
	previous := c.previous
	reference := cmp.Or(c.lastRefresh, previous)
	if call.Trigger != model.Heartbeat && c.lastChatRefresh != nil {
		reference = c.lastChatRefresh
	}
	call.GapSeconds = ceilSeconds(call.Time.Sub(reference.Time))
	call.GapTTL = reference.TTL
	if reference.TTL.Source != model.TTLRecorded && reference.IsSameModel(call.Route) {
		call.GapTTL = c.routes[call.RatesIndex].estimateTTL(reference, model.Unset, call.Time)
	}
	call.IsClassified = call.IsSingleRequest() && previous.IsSingleRequest() && !hasPartialUsage(call.Request) && !hasPartialUsage(previous.Request)
	if !call.IsClassified {
		return
	}
	call.ReusableTokens = int32(c.countReusableTokens(call))
	if call.GapTTL.Source == model.TTLEstimated && isReadBeyondPrefix(call.CacheRead, int64(call.ReusableTokens), int64(previous.MinPromptTokens)) {
		call.GapTTL.Seconds = max(call.GapTTL.Seconds, call.GapSeconds)
	}
	if c.isBreak(call) {
		call.LostTokens = call.ReusableTokens - int32(call.CacheRead)
		call.WastedUSD = pricing.ComputeWaste(call)
	}
}

// isReadBeyondPrefix reports whether read clearly exceeds the prefix that other sessions could have kept cached.
// base is the session's smallest prompt, which overestimates that prefix if the session started with a long
// history.
func isReadBeyondPrefix(read, reusable, base int64) bool {
	const maxSharedPrefix = 50_000
	return read >= base+model.MinBreakTokens && 4*read >= 5*base || read > maxSharedPrefix && 5*read >= 4*reusable
}

// countReusableTokens returns the tokens that the previous call left cached, given the route's caching mode as of
// call.
func (c *Classifier) countReusableTokens(call *model.Call) int64 {
	previous := *c.previous
	if previous.Caching == model.NoCaching && previous.IsSameModel(call.Route) && call.Caching == model.Automatic {
		previous.Caching = model.Automatic
	}
	// Bedrock occasionally reports twice the true write, which the next call's read reveals.
	if half := previous.CacheRead + previous.CacheWrite/2; previous.Family == model.ClaudeHost && previous.CacheWrite > 0 && call.CacheRead == half {
		return half
	}
	return min(previous.CachedTokensAfter(), call.Prompt())
}

// cacheBuildTime is how long DeepSeek may take to make a prompt readable.
const cacheBuildTime = 5 * time.Second

func (c *Classifier) isBreak(call *model.Call) bool {
	previous := c.previous
	switch {
	case !model.IsBreak(int64(call.ReusableTokens), call.CacheRead):
		return false
	case previous.Caching == model.ReportsWrites, call.CacheRead < previous.CacheRead, c.hasPrefixChanged(call):
		return true
	}
	isStillBuilding := call.Family == model.DeepSeek && call.Time.Sub(previous.End()) < cacheBuildTime
	return 2*call.CacheRead < int64(call.ReusableTokens) && !isStillBuilding
}

// hasPrefixChanged reports whether the records show a change to the prompt prefix of call, the newest call.
func (c *Classifier) hasPrefixChanged(call *model.Call) bool {
	newest := len(c.session.Calls) - 1
	return call.PrecedingFlags.Has(model.AfterCompaction) || !call.IsSameModel(c.previous.Route) ||
		hasPromptChanged(c.session.FindRunOfCall(newest-1), c.session.FindRunOfCall(newest))
}

func hasPromptChanged(before, after *model.Run) bool {
	if before == nil || after == nil || before == after {
		return false
	}
	changes := CompareDigests(&before.Digests, &after.Digests)
	return changes.Tools == model.Changed || changes.System == model.Changed
}
