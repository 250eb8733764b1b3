package dashboard

import (
	"math"

	"github.com/warmtop/warmtop/core/analysis/contextusage"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

// contextView shows the contents of the selected session's context window.
type contextView struct {
	textView
	result asyncResult[contextQuery, contextusage.Breakdown]
}

type contextQuery struct {
	id         model.SessionID
	isRedacted bool
}

func (v *contextView) getSessionIndex() int {
	return max(findSessionIndex(v.state.data.currentSessions, v.state.focusedSession), 0)
}

func (v *contextView) update() {
	panel := v.state.newPanel(v.state.body, "Context", true)
	if len(v.state.data.currentSessions) == 0 {
		v.setContent(panel, v.state.renderEmptyState(panel, "sessions"), nil)
		return
	}
	session := v.state.data.currentSessions[v.getSessionIndex()]
	currentQuery := contextQuery{getSessionID(session), v.state.isRedacted}
	card := v.state.data.cardBuilder.BuildCard(session, v.state.renderer.Now)
	// Calls in other sessions do not invalidate the result.
	if !v.result.isReadyFor(currentQuery) || v.result.value.ContextUsed != card.ContextUsed || !v.result.value.HasReport {
		loader := v.state.watcher
		v.state.queueCommand(v.result.request(v.state.data.fullSnapshot, currentQuery, func() contextusage.Breakdown { return loader.MeasureContext(card) }))
	}
	panel.Title = session.Name()
	panel.Note = v.state.renderer.Dim.RenderOver(v.state.renderer.Join(format.ModelName(card.Model.Value), formatPagePosition(v.getSessionIndex(), len(v.state.data.currentSessions), "session")))
	if v.result.isReadyFor(currentQuery) {
		v.setContent(panel, v.state.getPanelPage(panel).RenderContextBreakdown(v.result.value, math.MaxInt), nil)
	} else {
		v.setContent(panel, v.state.renderPendingState(panel), nil)
	}
}

// formatPagePosition shows the one-based position of index among count pages. It returns "" for a single page.
func formatPagePosition(index, count int, noun string) string {
	if count < 2 {
		return ""
	}
	return "← " + format.Count(index+1) + " of " + format.Plural(count, noun) + " →"
}

func (v *contextView) getHandlers() []keyHandler {
	return v.getScrollHandlers(sessionKeys.onMove(func(delta int) {
		v.state.focusedSession = getSessionID(v.state.data.currentSessions[wrapIndex(v.getSessionIndex(), delta, len(v.state.data.currentSessions))])
		v.scrollOffset = 0
	}).enableIf(len(v.state.data.currentSessions) > 1))
}
