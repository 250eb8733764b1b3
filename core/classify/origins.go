package classify

import (
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// originRule associates an origin with an event, and with the breaks that the event can explain.
type originRule struct {
	origin model.Origin
	// hasOccurred reports whether the event occurred, whether or not the cache broke.
	hasOccurred func(*callPair) bool
	// inferCause returns the part of the request that the event must have changed, or Healthy if the event cannot
	// explain where reuse stopped.
	inferCause func(*callPair) model.Cause
}

// originRules are in order of precedence. Every origin except pruning applies only to the first call of a turn.
var originRules = [...]originRule{
	{model.Upgrade, (*callPair).hasReleaseChanged, (*callPair).inferUpgradeCause},
	{model.Restart, (*callPair).hasConfigChanged, (*callPair).inferPrefixCause},
	{model.FollowOn, (*callPair).followsCommand, (*callPair).inferHistoryCause},
	{model.WorkspaceEdit, (*callPair).hasWorkspaceChanged, (*callPair).inferWorkspaceCause},
	{model.TurnKind, (*callPair).hasTriggerChanged, (*callPair).inferTriggerCause},
	{model.NewDay, (*callPair).hasDateChanged, (*callPair).inferDateCause},
	{model.Pruning, (*callPair).isPruningCandidate, (*callPair).inferHistoryCause},
	{model.OldImage, (*callPair).isImageRemoved, (*callPair).inferImageCause},
}

// findCandidateOrigins returns the origins whose events preceded the call.
func (p *callPair) findCandidateOrigins() (origins model.BitSet[model.Origin]) {
	for _, rule := range originRules {
		if (p.isTurnStart() || rule.origin == model.Pruning) && rule.hasOccurred(p) {
			origins = origins.With(rule.origin)
		}
	}
	return origins
}

func (p *callPair) findOrigin() {
	call := p.call
	if call.Cause == model.ModelChange && p.isFallback() {
		call.Origin = model.Fallback
	}
	if !call.ShouldHit(p.previous) {
		return
	}
	call.CandidateOrigins = p.findCandidateOrigins()
	for _, rule := range originRules {
		if !call.CandidateOrigins.Has(rule.origin) {
			continue
		}
		if cause := rule.inferCause(p); cause != model.Healthy {
			call.Origin = rule.origin
			if cause != call.Cause {
				call.Cause = cause
				call.Certainty = model.Likely
			}
			return
		}
	}
}

// getEventsBetween returns the session's events in the half-open range from to until.
func (p *callPair) getEventsBetween(from, until model.Millis) []model.SessionEvent {
	events := p.session.Events
	events = events[model.SearchByTime(events, from, (*model.SessionEvent).GetTime):]
	return events[:model.SearchByTime(events, until, (*model.SessionEvent).GetTime)]
}

// isFallback reports whether the model changed because a request failed, or changed back afterwards.
func (p *callPair) isFallback() bool {
	if p.run != nil && p.run.IsFallback || p.hasFailureBefore(p.index) {
		return true
	}
	isUserSelected := slices.ContainsFunc(p.getEventsBetween(p.previous.Time, p.call.Time), func(event model.SessionEvent) bool { return event.To == "/model" })
	previousTurn, _ := p.session.GetTurnRange(p.index - 1)
	p.IsReversal = !isUserSelected && (p.previousRun != nil && p.previousRun.IsFallback || p.hasFailureBefore(previousTurn))
	return p.IsReversal
}

// hasFailureBefore reports whether a request to another model failed immediately before call i.
func (p *callPair) hasFailureBefore(i int) bool {
	// A model change within maxFallbackDelay of a failed request is an automatic fallback. A later change is
	// manual.
	const maxFallbackDelay = 10 * time.Second
	call := &p.session.Calls[i]
	isRecentFailure := func(request *model.Request, route *model.Route) bool {
		return request.Flags.Has(model.Failed) && !call.IsSameModel(route) && call.Time.Sub(request.End()) <= maxFallbackDelay &&
			!slices.ContainsFunc(p.getEventsBetween(request.Time, call.Time), func(event model.SessionEvent) bool { return event.To == "/model" })
	}
	zeroUsage := p.session.ZeroUsageRequests
	count := model.SearchByTime(zeroUsage, call.Time+1, func(request *model.ZeroUsageRequest) model.Millis { return request.Time })
	if count > 0 && isRecentFailure(zeroUsage[count-1].Request, zeroUsage[count-1].Route) {
		return true
	}
	return i > 0 && isRecentFailure(p.session.Calls[i-1].Request, p.session.Calls[i-1].Route)
}

func (p *callPair) hasBothRuns() bool { return p.run != nil && p.previousRun != nil }

func (p *callPair) hasReleaseChanged() bool {
	return p.hasBothRuns() && p.run.Release != p.previousRun.Release && p.run.Release != "" && p.previousRun.Release != ""
}

func (p *callPair) hasConfigChanged() bool {
	if p.hasBothRuns() && p.run.Config != 0 && p.previousRun.Config != 0 {
		return p.run.Config != p.previousRun.Config
	}
	next, _ := slices.BinarySearch(p.Restarts, p.previous.Time)
	hasRestarted := next < len(p.Restarts) && p.Restarts[next] < p.call.Time
	// A restart alone changes nothing, so it counts only where the tools were seen to change.
	return hasRestarted && p.Tools == model.Changed && !p.hasTriggerChanged() || p.hasPrecedingFlag(model.AfterConfigChange, p.turnStarts[1]+1, p.index+1)
}

// hasPrecedingFlag reports whether any call in the half-open range first to end has flag in its PrecedingFlags.
func (p *callPair) hasPrecedingFlag(flag model.Flags, first, end int) bool {
	for i := first; i < end; i++ {
		if p.session.Calls[i].PrecedingFlags.Has(flag) {
			return true
		}
	}
	return false
}

// followsCommand reports whether a chat command immediately preceded the previous turn.
func (p *callPair) followsCommand() bool {
	var from model.Millis
	if before := p.turnStarts[1] - 1; before >= 0 {
		from = p.session.Calls[before].Time
	}
	for _, event := range p.getEventsBetween(from, p.session.Calls[p.turnStarts[1]].Time+1) {
		if event.Kind == model.CommandEvent {
			p.Command = event.To
		}
	}
	return p.Command != ""
}

func (p *callPair) hasWorkspaceChanged() bool {
	var agentEdits model.BitSet[model.SectionIndex]
	for _, event := range p.getEventsBetween(p.session.Calls[p.turnStarts[1]].Time, p.call.Time) {
		if event.Kind == model.EditEvent && p.isInPrompt(event.To) {
			agentEdits |= model.NewSectionSet(event.To)
		}
	}
	switch {
	case p.Workspace.IsExact():
		// A turn with another trigger may receive different files without any edit.
		if p.EditedSections = p.Sections; p.hasTriggerChanged() {
			p.EditedSections &= agentEdits | p.SavedSections
		}
	case agentEdits == 0 && p.System == model.Changed:
		p.EditedSections = p.SavedSections
	default:
		p.EditedSections = agentEdits
	}
	p.IsEditedByAgent = p.EditedSections&agentEdits != 0
	return p.EditedSections != 0
}

// isInPrompt reports whether an edit to the file name affects a running conversation. Claude Code retains its
// initial system prompt.
func (p *callPair) isInPrompt(name string) bool {
	return p.call.Runtime != model.ClaudeCode && (name == model.SkillFile || slices.Contains(p.Resolver.ListPromptFiles(), name))
}

func (p *callPair) hasTriggerChanged() bool {
	switch model.GetDistinguishingTrigger(p.previous, p.call) {
	case model.UnknownTrigger:
		return false
	case model.Chat:
		if p.hasBothRuns() && p.run.Channel != "" && p.previousRun.Channel != "" {
			return p.run.Channel != p.previousRun.Channel
		}
		return p.call.Envelope != p.previous.Envelope
	default:
		return true
	}
}

// firstDatedRelease is the first release whose system prompt contains the date.
const firstDatedRelease = "2026.8"

func (p *callPair) hasDateChanged() bool {
	if p.Date != model.NotKnown {
		return p.Date == model.Changed
	}
	if p.zone == nil {
		p.zone = p.Resolver.UserZone()
	}
	return p.session.Calls[p.turnStarts[1]].Time.Time().In(p.zone).YearDay() != p.call.Time.Time().In(p.zone).YearDay() &&
		!p.getRelease().IsBefore(firstDatedRelease)
}

func (p *callPair) getRelease() gatewayconfig.Release {
	if p.run != nil && p.run.Release != "" && p.call.Runtime == "" {
		return gatewayconfig.Release(p.run.Release)
	}
	return p.Resolver.Release
}

// minPruningOriginTokens is the smallest decrease in prompt size for which model.Pruning is a candidate origin.
const minPruningOriginTokens = 5000

// isPruningCandidate reports whether the prompt shrank by minPruningOriginTokens or more, or grew back by
// that much after such a decrease, on a route that supports pruning. Pruning need not be enabled.
func (p *callPair) isPruningCandidate() bool {
	getDecrease := func(i int) int64 {
		if call := &p.session.Calls[i]; call.IsClassified && !call.PrecedingFlags.Has(model.AfterCompaction) && call.IsSameModel(p.session.Calls[i-1].Route) {
			return p.session.Calls[i-1].Prompt() - call.Prompt()
		}
		return 0
	}
	p.IsReversal = getDecrease(p.index-1) >= minPruningOriginTokens && getDecrease(p.index) <= -minPruningOriginTokens
	return (p.IsReversal || getDecrease(p.index) >= minPruningOriginTokens) && p.Resolver.SupportsSetting(p.call.Route, gatewayconfig.ContextPruning)
}

// imageRetentionTurns is the number of finished turns whose images are retained. Releases before 2026.5 retain
// none.
const imageRetentionTurns = 3

// getImageExpiryRange returns the call range of the turn whose images are first omitted in this turn.
func (p *callPair) getImageExpiryRange() (first, end int) {
	if release := p.getRelease(); release != "" && !release.IsBefore("2026.5") {
		return p.turnStarts[imageRetentionTurns+1], p.turnStarts[imageRetentionTurns]
	}
	return p.turnStarts[1], p.index
}

func (p *callPair) isImageRemoved() bool {
	first, end := p.getImageExpiryRange()
	return first >= 0 && p.call.Runtime == "" && p.hasPrecedingFlag(model.AfterImage, first, end)
}

func (p *callPair) inferImageCause() model.Cause {
	if first, _ := p.getImageExpiryRange(); int(p.FirstUncachedCallIndex) > first {
		return model.Healthy // The image was read again.
	}
	return p.inferHistoryCause()
}

// inferHistoryCause returns HistoryEdit if the loss is after the tools and system prompt.
func (p *callPair) inferHistoryCause() model.Cause {
	if cause := p.call.Cause; cause == model.HistoryEdit || cause == model.Unexplained && p.isStablePrefixRead() && p.History != model.Same {
		return model.HistoryEdit
	}
	return model.Healthy
}

// inferPrefixCause returns a cause if the loss is, or may be, in the tools or system prompt.
func (p *callPair) inferPrefixCause() model.Cause {
	switch cause := p.call.Cause; cause {
	case model.ToolsChange, model.SystemPrefix, model.SystemSuffix:
		return cause
	case model.Unexplained:
		// Equal sizes can hide a change, but one that loses the tools too is far more often an eviction.
		if p.FirstUncachedCallIndex == model.BeforeHistory && p.System != model.Same && (!p.IsPrefixUnchanged() || p.call.CacheRead > 0) {
			return model.SystemPrefix
		}
	default:
	}
	return model.Healthy
}

func (p *callPair) inferWorkspaceCause() model.Cause {
	if p.call.Cause == model.ToolsChange {
		return model.Healthy
	}
	return p.inferPrefixCause()
}

func (p *callPair) inferTriggerCause() model.Cause {
	if p.call.Cause == model.ThinkingChange && !p.call.PrecedingFlags.Has(model.AfterThinkingChange) {
		return model.ThinkingChange
	}
	if cause := p.inferPrefixCause(); cause != model.Healthy {
		return cause
	}
	return p.inferHistoryCause()
}

// inferUpgradeCause never returns Healthy, since a new release can also change how requests are routed.
func (p *callPair) inferUpgradeCause() model.Cause {
	if cause := p.inferTriggerCause(); cause != model.Healthy {
		return cause
	}
	return p.call.Cause
}

// inferDateCause returns a cause if reuse stopped at the end of the system prompt, which contains the date.
func (p *callPair) inferDateCause() model.Cause {
	switch cause := p.call.Cause; {
	case cause == model.SystemSuffix, cause == model.SystemPrefix && p.Date == model.Changed:
		return cause
	case (cause == model.HistoryEdit || cause == model.Unexplained) && p.System != model.Same && p.isStablePrefixRead() &&
		p.FirstUncachedCallIndex == model.BeforeHistory:
		return model.SystemSuffix
	}
	return model.Healthy
}
