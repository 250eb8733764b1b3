package classify

import (
	"slices"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// callPair is a call, its predecessor and the known changes between them.
type callPair struct {
	*Classifier
	index          int
	call, previous *model.Call
	// run and previousRun are nil where none was recorded.
	run, previousRun *model.Run
	model.BreakDetails
}

// explainBreaks sets the candidate origins of each call from index first, and the cause and origin of each break.
func (c *Classifier) explainBreaks(first int) {
	calls := c.session.Calls
	p := callPair{Classifier: c}
	if first > 0 {
		p.call = &calls[first-1]
	}
	for i := first; i < len(calls); i++ {
		p.index = i
		p.previous = p.call
		p.call = &calls[i]
		if p.isTurnStart() {
			copy(p.turnStarts[1:], p.turnStarts[:])
			p.turnStarts[0] = i
		}
		if !p.call.IsClassified {
			continue
		}
		p.BreakDetails = model.BreakDetails{}
		if p.isTurnStart() || p.call.IsBreak() {
			p.compareRuns()
		}
		if p.call.IsBreak() {
			p.explainBreak()
		} else if p.isTurnStart() && p.call.ShouldHit(p.previous) {
			p.call.CandidateOrigins = p.findCandidateOrigins()
		}
	}
}

func (p *callPair) isTurnStart() bool { return p.previous == nil || p.previous.Turn != p.call.Turn }

func (p *callPair) compareRuns() {
	p.run = p.session.FindRunOfCall(p.index)
	p.previousRun = p.session.FindRunOfCall(p.index - 1)
	if p.run != nil && p.previousRun != nil {
		p.RequestChanges = CompareDigests(&p.previousRun.Digests, &p.run.Digests)
	}
	if p.call.Runtime == model.Codex && p.System == model.Same {
		// OpenClaw adds workspace files to each request outside Codex's log.
		p.RequestChanges = model.RequestChanges{Tools: p.Tools, Thinking: p.Thinking}
	}
}

func (p *callPair) explainBreak() {
	call := p.call
	if call.ShouldHit(p.previous) {
		p.RequestChanges = MergeChanges(p.FetchChanges(model.CallRef{Session: p.session, Index: p.index}), p.RequestChanges)
		if p.Retention != model.Unset && call.GapTTL.Source != model.TTLRecorded && p.previous.GetTTL(p.Retention) > 0 {
			call.GapTTL = p.routes[p.previous.RatesIndex].estimateTTL(p.previous, p.Retention, call.Time)
		}
	}
	p.FirstUncachedCallIndex = p.findFirstUncachedCall()
	p.findCause()
	p.findOrigin()
	call.IsAvoidable = p.isAvoidable()
	call.Break = new(p.BreakDetails)
	if p.From != p.To {
		call.IsRevert = p.To == p.previousPrefixID
		p.previousPrefixID = p.From
	}
}

// findFirstUncachedCall returns the index of the first call whose prompt was not fully reread, or
// model.BeforeHistory.
func (p *callPair) findFirstUncachedCall() int32 {
	// Automatic caches read in blocks, so a read can fall a little short of a prompt that it covers.
	const blockTokens = 256
	read := p.call.CacheRead
	base := int64(p.previous.MinPromptTokens)
	if read <= base-blockTokens {
		return model.BeforeHistory
	}
	// A read near the smallest prompt may be a system prompt that has grown since.
	isNearStart := 2*read <= 3*base
	calls := p.session.Calls
	i := p.index - 1
	for ; i > 0 && calls[i].Cause != model.ColdStart && !calls[i].PrecedingFlags.Has(model.AfterCompaction); i-- {
		if cachedTokens := calls[i-1].CachedTokensAfter(); cachedTokens > 0 && cachedTokens <= read+blockTokens {
			// A cache that reports writes is read up to where one of them ended.
			isNearStart = isNearStart && p.call.Caching == model.ReportsWrites && cachedTokens != read
			break
		}
	}
	if isNearStart || i == 0 {
		return model.BeforeHistory
	}
	return int32(i)
}

// isStablePrefixRead reports whether the tools and the system prompt above the cache boundary were read.
func (p *callPair) isStablePrefixRead() bool {
	// Token counts estimated from characters are imprecise, so these bounds are wide.
	stable := int64(p.previous.MinPromptTokens) * 2 / 5
	if p.StableChars > 0 {
		stable = int64(min(p.StableChars/model.CharsPerToken, p.previous.MinPromptTokens)) * 3 / 5
	}
	return p.call.CacheRead > 0 && p.call.CacheRead >= stable
}

// hasPromptShrunk reports whether the prompt shrank enough to imply that messages changed.
func (p *callPair) hasPromptShrunk() bool {
	decrease := p.previous.Prompt() - p.call.Prompt()
	return decrease >= model.MinBreakTokens || decrease > 0 && p.FirstUncachedCallIndex != model.BeforeHistory
}

func (p *callPair) findCause() {
	call := p.call
	isStableRead := p.isStablePrefixRead()
	isUnlocated := p.System == model.Changed && p.Prefix == model.NotKnown
	hasNoPrefixChange := p.Tools != model.Changed && p.System != model.Changed
	isInHistory := isStableRead && p.History != model.Same && (p.IsPrefixUnchanged() || hasNoPrefixChange && p.hasPromptShrunk())

	type candidate struct {
		cause               model.Cause
		applies, isInferred bool
	}
	candidates := [...]candidate{
		{model.Compaction, call.PrecedingFlags.Has(model.AfterCompaction), false},
		{model.ModelChange, !call.IsSameModel(p.previous.Route), false},
		{model.TTLExpired, !call.IsWithinTTL(), call.GapTTL.Source == model.TTLEstimated},
		{model.ToolsChange, p.Tools == model.Changed, false},
		{model.SystemPrefix, p.Prefix == model.Changed || isUnlocated && !isStableRead, isUnlocated},
		{model.SystemSuffix, isStableRead && p.Prefix != model.Changed && (p.Suffix == model.Changed || isUnlocated), isUnlocated},
		{model.ThinkingChange, p.Thinking == model.Changed || call.PrecedingFlags.Has(model.AfterThinkingChange), false},
		{model.HistoryEdit, isInHistory, p.History != model.Changed},
	}
	first := slices.IndexFunc(candidates[:], func(c candidate) bool { return c.applies })
	if first < 0 {
		call.Cause = model.Unexplained
		return
	}
	call.Cause = candidates[first].cause
	call.Certainty = model.Proven
	if candidates[first].isInferred {
		call.Certainty = model.Likely
	}
	for _, other := range candidates[first+1:] {
		// Fingerprints change on most calls, so they are no evidence when another cause applies.
		if other.applies && other.cause != model.HistoryEdit {
			p.SecondaryCauses = p.SecondaryCauses.With(other.cause)
		}
	}
}

// isAvoidable reports whether a setting or a change in usage could have prevented the break.
func (p *callPair) isAvoidable() bool {
	call := p.call
	switch call.Origin {
	case model.Fallback:
		return call.IsWithinTTL()
	case model.Restart, model.WorkspaceEdit, model.Pruning:
		return true
	case model.FollowOn:
		return p.Command == "/think" // The other commands cause expected costs.
	case model.TurnKind:
		kind := model.GetDistinguishingTrigger(p.previous, call)
		return kind != model.SubagentResult && kind != model.AgentMessage && kind != model.Event
	case model.Upgrade, model.NewDay, model.OldImage:
		return false
	case model.NoOrigin:
	}
	switch call.Cause {
	case model.TTLExpired:
		return p.getMaxTTL().Covers(call.Gap())
	case model.ToolsChange, model.SystemPrefix, model.SystemSuffix, model.ThinkingChange:
		return true
	case model.HistoryEdit:
		return call.Trigger == model.Heartbeat || call.Certainty == model.Proven
	default:
		return false
	}
}

// getMaxTTL returns the longest TTL that a setting can give the call's conversation.
func (p *callPair) getMaxTTL() model.CacheTTL {
	switch call := p.call; {
	case call.Runtime == model.ClaudeCode:
		return model.CacheTTL{Seconds: ceilSeconds(gatewayconfig.LongTTL)}
	case call.Family != model.Gemini && p.Resolver.SupportsSetting(call.Route, gatewayconfig.LongRetention): // Gemini caches only the system prompt.
		return model.CacheTTL{Seconds: ceilSeconds(call.LongTTL)}
	}
	return model.CacheTTL{}
}
