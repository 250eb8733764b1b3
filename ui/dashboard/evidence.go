package dashboard

import (
	"maps"
	"slices"

	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// explanationCache holds the evidence fetched so far. Each batch of keys yields a new map, so none is modified.
type explanationCache = asyncResult[[explanationBatchSize]explanationKey, map[explanationKey]classify.Explanation]

type explanationKey struct {
	callID              uint64
	cause               model.Cause
	origin              model.Origin
	isRedacted, hasText bool
}

func (s *sharedState) newExplanationKey(ref model.CallRef) explanationKey {
	return explanationKey{ref.Call().ID, ref.Call().Cause, ref.Call().Origin, s.isRedacted, s.isTextShown}
}

// getExplanation returns the cached evidence for the break at ref.
func (s *sharedState) getExplanation(ref model.CallRef) (classify.Explanation, bool) {
	explanation, isCached := s.explanations.value[s.newExplanationKey(ref)]
	return explanation, isCached
}

// Evidence is fetched in small batches, so that the selected break is never queued behind many others. The cache
// is cleared when it exceeds maxCachedExplanations.
const (
	explanationBatchSize  = 2
	maxCachedExplanations = 512
)

// requestExplanations starts fetching evidence for the first of refs that are not cached. It modifies refs.
func (s *sharedState) requestExplanations(refs []model.CallRef) {
	refs = slices.DeleteFunc(refs, func(ref model.CallRef) bool {
		_, isCached := s.getExplanation(ref)
		return isCached
	})
	if len(refs) == 0 {
		return
	}
	refs = refs[:min(len(refs), explanationBatchSize)]
	var keys [explanationBatchSize]explanationKey
	for i, ref := range refs {
		keys[i] = s.newExplanationKey(ref)
	}
	fetch, cached := s.watcher.Explain, s.explanations.value
	if s.isTextShown {
		fetch = s.watcher.ExplainWithText
	}
	s.queueCommand(s.explanations.request(nil, keys, func() map[explanationKey]classify.Explanation {
		updated := map[explanationKey]classify.Explanation{}
		if len(cached) <= maxCachedExplanations {
			maps.Copy(updated, cached)
		}
		for i, explanation := range fetch(refs...) {
			updated[keys[i]] = explanation
		}
		return updated
	}))
}

// needsEvidence reports whether evidence would add detail to the call's headline.
func needsEvidence(call *model.Call) bool {
	return call.Origin == model.NoOrigin && slices.Contains([]model.Cause{
		model.ToolsChange, model.SystemPrefix, model.SystemSuffix, model.ThinkingChange, model.HistoryEdit,
	}, call.Cause)
}

// summarizeBreak returns a short description of the break at ref, which is more specific once its evidence is
// cached.
func (s *sharedState) summarizeBreak(ref model.CallRef) string {
	if explanation, isCached := s.getExplanation(ref); isCached && needsEvidence(ref.Call()) {
		return present.Explain(explanation).Summary
	}
	return present.DescribeBreak(ref)
}

// renderEvidence renders the evidence for the break at ref without its fix, or a placeholder while it loads.
func (s *sharedState) renderEvidence(page present.Renderer, ref model.CallRef) []string {
	explanation, isCached := s.getExplanation(ref)
	if !isCached {
		return []string{page.RenderCause(ref, ""), s.renderer.Dim.Render("  reading the evidence…")}
	}
	return page.RenderEvidence(explanation, false)
}

func (s *sharedState) getFix(ref model.CallRef) string {
	if !ref.Call().IsBreak() {
		return ""
	}
	return present.DescribeFix(ref, s.data.fullSnapshot.GetGateway(ref.Session.AgentID).Resolver)
}

func renderFix(page present.Renderer, fix string) []string {
	if fix == "" {
		return nil
	}
	return widget.Wrap(page.Title.Render("Fix")+"  ", fix, page.Width)
}

func (s *sharedState) newTextToggleHandler() keyHandler {
	return textKey.onPress(func() { s.isTextShown = !s.isTextShown }).enableIf(!s.isRedacted)
}
