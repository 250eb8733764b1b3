package breaks

import (
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

type routeKey struct {
	agent           model.AgentID
	provider, model string
}

type statsByRoute map[routeKey]*routeStats

func (r statsByRoute) getStats(ref model.CallRef) *routeStats {
	stats := getOrCreate(r, routeKey{ref.Session.AgentID, ref.Call().Provider, ref.Call().Model})
	if stats.matches == nil {
		stats.matches = map[PatternKind]*patternMatches{}
	}
	return stats
}

// routeStats accumulates one agent's calls on one model. It is independent of the order of sessions.
type routeStats struct {
	// matches holds the matching calls of each pattern. Those of explainingKinds are recounted after
	// detectPatterns.
	matches  map[PatternKind]*patternMatches
	detected map[PatternKind]RateComparison
	// turnStarts and toolLoops count the calls that no origin or other pattern explains. allCalls counts every
	// call.
	turnStarts, toolLoops, allCalls MissRate
	hasCached                       bool
	isAutomatic, isClaudeHost       bool
	warmTurnCount                   int
	newest                          model.CallRef
	// sinceHit holds the misses after the last hit, and sinceLongHit those after the last hit beyond the short
	// TTL.
	sinceHit, sinceLongHit missStreak
}

// missStreak holds the times of the misses since lastHit.
type missStreak struct {
	lastHit model.CallRef
	misses  []model.Millis
}

func (s *missStreak) includes(call *model.Call) bool {
	return s.lastHit.Session == nil || call.Time > s.lastHit.Call().Time
}

func (s *missStreak) addCall(ref model.CallRef, isHit bool) {
	switch timestamp := ref.Call().Time; {
	case !s.includes(ref.Call()):
	case isHit:
		s.lastHit = ref
		s.misses = slices.DeleteFunc(s.misses, func(miss model.Millis) bool { return miss <= timestamp })
	default:
		s.misses = append(s.misses, timestamp)
	}
}

func (r *routeStats) addCall(ref model.CallRef) {
	call := ref.Call()
	if r.newest.Session == nil || compareNewestFirst(ref, r.newest) < 0 {
		r.newest = ref
	}
	r.hasCached = r.hasCached || call.Cached() > 0
	isHealthy := !call.IsBreak() && model.IsNearlyFullRead(int64(call.ReusableTokens), call.CacheRead)
	for i := 0; !isHealthy && i < len(patternMatchers); i++ {
		if matcher := patternMatchers[i]; (call.IsClassified || matcher.kind == BelowMinimum) && matcher.matches(ref) {
			getOrCreate(r.matches, matcher.kind).addCall(ref)
		}
	}
	if !call.IsClassified {
		return
	}
	if isAfterShortTTL(ref) && (!call.IsBreak() || suggestsShortTTL(ref)) {
		r.sinceLongHit.addCall(ref, !call.IsBreak())
	}
	if isMiss := isFullMiss(ref); isMiss || isHitExpected(ref) && call.CacheRead > 0 && !call.IsBreak() {
		r.allCalls.addCall(isMiss)
		r.sinceHit.addCall(ref, !isMiss)
	}
	if !isHitExpected(ref) {
		return
	}
	r.isAutomatic = r.isAutomatic || call.Caching == model.Automatic
	r.isClaudeHost = call.Family == model.ClaudeHost
	rate := &r.toolLoops
	if opensTurn(ref) {
		r.warmTurnCount++
		rate = &r.turnStarts
	}
	if !call.IsBreak() || isUnattributed(call) && !isTrimmedMidTurn(ref) {
		rate.addCall(call.IsBreak())
	}
}

// patternMatchers has the predicate of each pattern. A break is assigned to the first of explainingKinds that
// matches.
var patternMatchers = []struct {
	kind    PatternKind
	matches func(model.CallRef) bool
}{
	{StoppedCaching, isFullMiss},
	{LongActsShort, func(ref model.CallRef) bool { return isAfterShortTTL(ref) && suggestsShortTTL(ref) }},
	{TrimmedHistory, isTrimmedMidTurn},
	{StuckReads, func(ref model.CallRef) bool { return isUnattributed(ref.Call()) && hasConstantRead(ref) }},
	{TurnStartMisses, func(ref model.CallRef) bool { return isUnattributed(ref.Call()) && opensTurn(ref) }},
	{ProviderDrops, func(ref model.CallRef) bool { return isUnattributed(ref.Call()) }},
	{HostDrops, func(ref model.CallRef) bool { return isUnattributed(ref.Call()) && !opensTurn(ref) }},
	{VolatileSystem, func(ref model.CallRef) bool {
		call := ref.Call()
		return call.Origin != model.TurnKind && (call.Cause == model.SystemPrefix || call.Cause == model.SystemSuffix)
	}},
	{Alternating, func(ref model.CallRef) bool {
		call := ref.Call()
		return call.IsBreak() && isHitExpected(ref) && (call.IsRevert || (call.Trigger == model.Heartbeat) != (ref.Previous().Trigger == model.Heartbeat))
	}},
	{NeverCaches, func(ref model.CallRef) bool {
		return isUncached(ref) && !ref.Call().IsCachingDisabled(ref.Call().TTL.Retention)
	}},
	{CachingOff, func(ref model.CallRef) bool {
		return isUncached(ref) && ref.Call().IsCachingDisabled(ref.Call().TTL.Retention)
	}},
	{BelowMinimum, func(ref model.CallRef) bool {
		return ref.Call().Cached() == 0 && ref.Call().Prompt() < ref.Call().MinCacheableTokens
	}},
	{Plateau, func(ref model.CallRef) bool {
		call := ref.Call()
		return !call.IsBreak() && model.IsBreak(int64(call.ReusableTokens), call.CacheRead) && hasConstantRead(ref)
	}},
}

func isUncached(ref model.CallRef) bool { return ref.Call().Cached() == 0 && isCacheable(ref) }

// isUnattributed reports whether no evidence explains the break of call.
func isUnattributed(call *model.Call) bool {
	return call.Origin == model.NoOrigin && (call.Cause == model.Unexplained ||
		call.Cause == model.HistoryEdit && call.Certainty == model.Likely && call.Trigger != model.Heartbeat)
}

func isCacheable(ref model.CallRef) bool {
	call, previous := ref.Call(), ref.Previous()
	return call.ShouldHit(previous) && min(call.Prompt(), previous.Prompt()) >= max(call.MinCacheableTokens, model.MinBreakTokens)
}

// isFullMiss reports whether a call read under half its prompt on a route that has cached before.
func isFullMiss(ref model.CallRef) bool {
	call := ref.Call()
	return call.Caching != model.NoCaching && isCacheable(ref) && !call.IsCachingDisabled(call.TTL.Retention) &&
		(call.IsBreak() || call.Cached() == 0) && 2*call.CacheRead < min(call.Prompt(), ref.Previous().Prompt())
}

// isTrimmedMidTurn reports whether an unattributed break has a smaller prompt than the previous call of its turn.
func isTrimmedMidTurn(ref model.CallRef) bool {
	return isUnattributed(ref.Call()) && !opensTurn(ref) && ref.Call().Prompt() < ref.Previous().Prompt()
}

// minConstantReadRun is the number of consecutive equal cacheRead values that hasConstantRead requires.
const minConstantReadRun = 4

// hasConstantRead reports whether a call is in a run of calls with equal cacheRead and different prompt sizes.
func hasConstantRead(ref model.CallRef) bool {
	calls := ref.Session.Calls
	hasSameRead := func(i int) bool {
		return i > 0 && i < len(calls) && calls[i].CacheRead > 0 && calls[i].CacheRead == calls[i-1].CacheRead &&
			calls[i].Prompt() != calls[i-1].Prompt() && calls[i].ShouldHit(&calls[i-1])
	}
	length := 1
	for i := ref.Index; length < minConstantReadRun && hasSameRead(i); i-- {
		length++
	}
	for i := ref.Index + 1; length > 1 && length < minConstantReadRun && hasSameRead(i); i++ {
		length++
	}
	return length >= minConstantReadRun
}

// isAfterShortTTL reports whether the idle time before a call with long retention exceeds the short TTL but not
// the long TTL.
func isAfterShortTTL(ref model.CallRef) bool {
	call := ref.Call()
	idle := call.Time.Sub(ref.Previous().Time)
	// Providers retain an entry slightly past its TTL, so a hit just after five minutes is not evidence.
	return call.Retention == model.Long && call.ReusableTokens > 0 && call.IsSameModel(ref.Previous().Route) &&
		idle > gatewayconfig.ShortTTL+30*time.Second && idle <= call.LongTTL
}

func suggestsShortTTL(ref model.CallRef) bool {
	call := ref.Call()
	return call.Cause == model.Unexplained ||
		call.Cause == model.TTLExpired && !call.GapTTL.Covers(call.Time.Sub(ref.Previous().Time))
}

// The thresholds of the miss-rate patterns.
const (
	minMissCount = 5
	// The miss rate of turn starts must be at least turnStartFactor times that of tool loops, and at least
	// minTurnStartMissRatio.
	turnStartFactor, minTurnStartMissRatio = 4, 0.05
	maxDropRatio                           = 0.3
)

// detectPatterns sets r.detected, and resets the matches of explainingKinds. It reports whether any of those was
// detected.
func (r *routeStats) detectPatterns() (explainsBreaks bool) {
	countMatches := func(kind PatternKind) int { return getOrCreate(r.matches, kind).CallCount }
	since := MissRate{len(r.sinceHit.misses), len(r.sinceHit.misses)}
	before := MissRate{r.allCalls.MissCount - since.MissCount, r.allCalls.CallCount - since.CallCount}
	hasStopped := since.MissCount >= minMissCount && before.CallCount-before.MissCount >= 3 && before.Ratio() < 0.5
	missesTurnStarts := r.turnStarts.MissCount >= minMissCount && r.toolLoops.CallCount >= minMissCount &&
		r.turnStarts.Ratio() >= max(turnStartFactor*r.toolLoops.Ratio(), minTurnStartMissRatio)
	drops := r.toolLoops
	if !missesTurnStarts && r.isAutomatic {
		drops = MissRate{r.toolLoops.MissCount + r.turnStarts.MissCount, r.toolLoops.CallCount + r.turnStarts.CallCount}
	}
	if hasStopped {
		drops.MissCount -= since.MissCount
	}
	isDropping := drops.MissCount >= minMissCount && drops.Ratio() <= maxDropRatio

	r.detected = map[PatternKind]RateComparison{}
	for kind, isDetected := range map[PatternKind]bool{
		StoppedCaching:  hasStopped,
		TurnStartMisses: missesTurnStarts,
		ProviderDrops:   isDropping && r.isAutomatic,
		HostDrops:       isDropping && !r.isAutomatic && r.isClaudeHost,
		LongActsShort:   len(r.sinceLongHit.misses) >= 2,
		TrimmedHistory:  countMatches(TrimmedHistory) >= 3,
		StuckReads:      countMatches(StuckReads) >= minConstantReadRun-1,
		Plateau:         countMatches(Plateau) >= minConstantReadRun-1,
		Alternating:     countMatches(Alternating) >= 2,
		VolatileSystem:  countMatches(VolatileSystem) >= 3 && 2*countMatches(VolatileSystem) > r.warmTurnCount && 2*countMatches(Alternating) < countMatches(VolatileSystem),
		NeverCaches:     countMatches(NeverCaches) >= 4 && !r.hasCached,
		CachingOff:      countMatches(CachingOff) >= 4,
		BelowMinimum:    countMatches(BelowMinimum) >= 2,
	} {
		switch {
		case !isDetected:
		case kind == StoppedCaching:
			r.detected[kind] = RateComparison{since, before}
		case kind == TurnStartMisses || kind == ProviderDrops || kind == HostDrops:
			r.detected[kind] = RateComparison{r.turnStarts, r.toolLoops}
		default:
			r.detected[kind] = RateComparison{}
		}
		if kind.explainsBreaks() {
			explainsBreaks = explainsBreaks || isDetected
			delete(r.matches, kind)
		}
	}
	return explainsBreaks
}

// assignPattern returns the pattern that explains the break at ref, or "", and adds the call to its matches.
func (r *routeStats) assignPattern(ref model.CallRef) PatternKind {
	call := ref.Call()
	for _, matcher := range patternMatchers {
		_, isDetected := r.detected[matcher.kind]
		hasEnded := matcher.kind == StoppedCaching && !r.sinceHit.includes(call) || matcher.kind == LongActsShort && !r.sinceLongHit.includes(call)
		if isDetected && !hasEnded && matcher.kind.explainsBreaks() && call.IsClassified && matcher.matches(ref) {
			getOrCreate(r.matches, matcher.kind).addCall(ref)
			return matcher.kind
		}
	}
	return ""
}
