package status

import "github.com/warmtop/warmtop/model"

// CounterSource identifies the origin of a counter's value.
type CounterSource string

// The values of CounterSource. FromTurn is a live value that sums all the calls of the turn.
const (
	FromLive       CounterSource = "live"
	FromTurn       CounterSource = "turn"
	FromTranscript CounterSource = "transcript"
)

// Counters are the four counts as /status shows them. They are for display, and are never summed.
type Counters struct {
	Input      model.Optional[int64] `json:"input"`
	Output     model.Optional[int64] `json:"output"`
	CacheRead  model.Optional[int64] `json:"cacheRead"`
	CacheWrite model.Optional[int64] `json:"cacheWrite"`
	Total      model.Optional[int64] `json:"total"`

	InputSource      CounterSource `json:"inputSource,omitempty"`
	OutputSource     CounterSource `json:"outputSource,omitempty"`
	CacheReadSource  CounterSource `json:"cacheReadSource,omitempty"`
	CacheWriteSource CounterSource `json:"cacheWriteSource,omitempty"`
}

// maxTurnLookback is the number of earlier turns that an entry's counters are compared with.
const maxTurnLookback = 50

// getLiveEntry returns the session's entry, or nil if it is stale.
func (v sessionView) getLiveEntry() *model.SessionEntry {
	entry := v.session.Entry
	if entry == nil || entry.UpdatedAt > v.asOf || v.lastCall != nil && entry.UpdatedAt != 0 && entry.UpdatedAt < v.lastCall.Time {
		return nil
	}
	for lookback, i := 0, len(v.session.Calls)-1; lookback <= maxTurnLookback && i >= 0 && entry.Tokens() > 0; lookback++ {
		first, end := v.session.GetTurnRange(i)
		if matchesTurn(entry.Usage, v.session.Calls[first:end]) {
			if lookback > 0 {
				return nil
			}
			break
		}
		i = first - 1
	}
	return entry
}

// matchesTurn reports whether each non-zero value of counters equals the sum of turn or its last call's value.
func matchesTurn(counters model.Usage, turn []model.Call) bool {
	sum, last := model.SumCalls(turn), turn[len(turn)-1]
	matches := func(value, summed, lastValue int64) bool { return value == 0 || value == summed || value == lastValue }
	return matches(counters.Input, sum.Input, last.Input) && matches(counters.Output, sum.Output, last.Output) &&
		matches(counters.CacheRead, sum.CacheRead, last.CacheRead) && matches(counters.CacheWrite, sum.CacheWrite, last.CacheWrite)
}

// mergeCounters applies the fallback rule: a non-zero live value overrides the last call's.
func (v sessionView) mergeCounters() (c Counters) {
	var live, last, turn model.Usage
	if v.entry != nil {
		live = v.entry.Usage
	}
	tracedAt := v.activity.ResultAt
	if tracedAt != 0 && (v.lastCall == nil || tracedAt >= v.lastCall.Time) && (live.Tokens() == 0 || tracedAt > v.entry.UpdatedAt) {
		live = v.activity.Result
	}
	if v.lastCall != nil {
		first, end := v.session.GetTurnRange(len(v.session.Calls) - 1)
		last = v.lastCall.Usage
		turn = model.SumCalls(v.session.Calls[first:end]).Usage
	}
	isTurnSum := v.lastCall != nil && v.lastCall.IsTurnSum(v.lastCall.Request)
	merge := func(live, last, turn int64, isRecorded bool) (model.Optional[int64], CounterSource) {
		switch {
		case isTurnSum && isRecorded && (live == 0 || live == last):
			return model.Some(last), FromTurn
		case live != 0 && live != last && live == turn:
			return model.Some(live), FromTurn
		case live != 0:
			return model.Some(live), FromLive
		case isRecorded:
			return model.Some(last), FromTranscript
		}
		return model.Optional[int64]{}, ""
	}
	hasCall := v.lastCall != nil
	c.Input, c.InputSource = merge(live.Input, last.Input, turn.Input, hasCall)
	c.Output, c.OutputSource = merge(live.Output, last.Output, turn.Output, hasCall && !v.lastCall.Flags.Has(model.OutputUnknown))
	c.CacheRead, c.CacheReadSource = merge(live.CacheRead, last.CacheRead, turn.CacheRead, hasCall)
	c.CacheWrite, c.CacheWriteSource = merge(live.CacheWrite, last.CacheWrite, turn.CacheWrite, hasCall)
	c.Total = model.NonZero(c.Input.Value + c.Output.Value + c.CacheRead.Value + c.CacheWrite.Value)
	if v.entry != nil && v.entry.PromptSize > 0 {
		c.Total = model.Some(v.entry.PromptSize)
	}
	return c
}
