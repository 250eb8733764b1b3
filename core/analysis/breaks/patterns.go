package breaks

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/model"
)

// PatternKind identifies a pattern.
type PatternKind string

// The values of PatternKind.
const (
	StoppedCaching  PatternKind = "stopped-caching"
	LongActsShort   PatternKind = "long-acts-short"
	TrimmedHistory  PatternKind = "trimmed-history"
	TurnStartMisses PatternKind = "turn-start-misses"
	ProviderDrops   PatternKind = "provider-drops"
	HostDrops       PatternKind = "host-drops"
	VolatileSystem  PatternKind = "volatile-system-prompt"
	StuckReads      PatternKind = "stuck-reads"
	Alternating     PatternKind = "alternating-prompts"
	NeverCaches     PatternKind = "never-caches"
	CachingOff      PatternKind = "caching-off"
	BelowMinimum    PatternKind = "below-minimum"
	Plateau         PatternKind = "plateau"
)

// explainingKinds are the patterns that are assigned the breaks with no other explanation.
var explainingKinds = []PatternKind{StoppedCaching, LongActsShort, TrimmedHistory, StuckReads, TurnStartMisses, ProviderDrops, HostDrops}

func (c PatternKind) explainsBreaks() bool { return slices.Contains(explainingKinds, c) }

// IsFault is false for a pattern that is normal on its route, or that the user configured.
func (c PatternKind) IsFault() bool {
	return !slices.Contains([]PatternKind{CachingOff, BelowMinimum, Plateau, ProviderDrops, HostDrops}, c)
}

// Measure identifies the quantity in Pattern.USD and Pattern.Tokens.
type Measure string

// The values of Measure: the loss from breaks, the tokens that a plateau did not read, or the whole cost of the
// calls.
const (
	Lost   Measure = "lost"
	Unread Measure = "unread"
	Spent  Measure = "spent"
)

// Pattern is a cache behaviour that recurs across an agent's calls on one model.
type Pattern struct {
	Kind      PatternKind `json:"code"`
	Agent     string      `json:"agent"`
	Model     string      `json:"model"`
	CallCount int         `json:"calls"`
	// IsFault is false for a pattern that is normal on the route, or that the user configured.
	IsFault bool                    `json:"fault"`
	Measure Measure                 `json:"stake"`
	USD     model.Optional[float64] `json:"usd"`
	Tokens  int64                   `json:"tokens,omitempty"`
	// Rates compares turn starts with tool loops or, for StoppedCaching, the calls after the last hit with those
	// before.
	Rates RateComparison `json:"rates,omitzero"`
	// FirstCall is the earliest call that matches the pattern, and LastHit the route's last cache hit.
	FirstCall, LastHit model.CallRef `json:"-"`
}

// IsGrouped reports whether one of Result.Groups contains the pattern's breaks.
func (p *Pattern) IsGrouped() bool {
	return p.Kind.explainsBreaks() && p.Measure == Lost || p.Kind == Alternating && p.FirstCall.Call().Origin == model.TurnKind
}

// listPatterns returns the detected patterns: faults first, then by descending cost in unit.
func (r statsByRoute) listPatterns(unit model.Unit) []Pattern {
	patterns := []Pattern{}
	for _, route := range r {
		for kind, rates := range route.detected {
			if stats := getOrCreate(route.matches, kind); stats.CallCount > 0 {
				pattern := stats.buildPattern(kind, rates)
				pattern.LastHit = route.sinceHit.lastHit
				patterns = append(patterns, pattern)
			}
		}
	}
	getCost := func(pattern Pattern) float64 {
		return model.Cost{USD: pattern.USD.Value, Tokens: float64(pattern.Tokens)}.Value(unit)
	}
	slices.SortFunc(patterns, func(a, b Pattern) int {
		return cmp.Or(model.CompareTrueFirst(a.IsFault, b.IsFault), cmp.Compare(getCost(b), getCost(a)), cmp.Compare(b.Tokens, a.Tokens),
			cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Kind, b.Kind))
	})
	return patterns
}

// patternMatches holds the totals of the calls that match a pattern.
type patternMatches struct {
	model.Totals
	firstCall    model.CallRef
	unreadTokens int64
	// inHistoryCount counts the breaks that read part of the conversation.
	inHistoryCount int
}

func (s *patternMatches) addCall(ref model.CallRef) {
	call := ref.Call()
	s.AddCall(call)
	s.unreadTokens += int64(call.ReusableTokens) - call.CacheRead
	if call.IsBreak() && call.Break.FirstUncachedCallIndex != model.BeforeHistory {
		s.inHistoryCount++
	}
	if s.firstCall.Session == nil || compareNewestFirst(ref, s.firstCall) > 0 {
		s.firstCall = ref
	}
}

func (s *patternMatches) buildPattern(kind PatternKind, rates RateComparison) Pattern {
	pattern := Pattern{
		Kind: kind, Agent: s.firstCall.Session.Label(), Model: s.firstCall.Call().Name(), CallCount: s.CallCount, IsFault: kind.IsFault(),
		Measure: Lost, USD: s.Wasted(), Tokens: s.LostTokens, Rates: rates, FirstCall: s.firstCall,
	}
	switch {
	case kind == TurnStartMisses:
		// A read that reaches the previous turn means that the turn was re-serialized after it ended, which is
		// normal.
		pattern.IsFault = 2*s.inHistoryCount <= s.CallCount
	case kind == Plateau:
		rate := s.firstCall.Call().Rates
		pattern.Measure = Unread
		pattern.Tokens = s.unreadTokens
		pattern.USD = model.OptionalIf(s.Cost().Known && rate.IsKnown(), model.ComputeUSD(s.unreadTokens, rate.Input-rate.CacheRead))
	case s.BreakCount == 0:
		pattern.Measure = Spent
		pattern.Tokens = s.Tokens()
		pattern.USD = s.Cost()
	}
	return pattern
}
