package dashboard

import (
	"slices"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// liveView shows the sessions, and the selected session's card, chart and turns.
type liveView struct {
	state  *sharedState
	layout liveLayout
	// sessionFilter restricts the view to one session that was opened from another view.
	sessionFilter                 model.Optional[model.SessionID]
	hasTurnFocus, isDayChartShown bool

	loadedData *filteredData
	tree       sessionTree
	expanded   map[nodeKey]bool
	nodes      selectableList[*sessionNode, nodeKey]

	selectedNode *sessionNode
	// periodTurns are the turns of session in the period, oldest first.
	session     *model.Session
	periodTurns []model.Turn
	turns       selectableList[*model.Turn, model.Millis]
	lastBreak   model.Optional[model.CallRef]
	detail      turnDetail
}

func newLiveView(s *sharedState) *liveView {
	v := &liveView{state: s, expanded: map[nodeKey]bool{}}
	v.nodes = selectableList[*sessionNode, nodeKey]{columns: v.buildSessionColumns(), getKey: (*sessionNode).key, getChildren: v.getVisibleChildren, hasRankedInput: true}
	v.turns = selectableList[*model.Turn, model.Millis]{
		columns: v.buildTurnColumns(), getKey: func(turn *model.Turn) model.Millis { return turn.Time }, sortTitle: "time", inputSortTitle: "time",
	}
	return v
}

// openSession opens a Live view restricted to the session with id.
func (s *sharedState) openSession(id model.SessionID) {
	v := newLiveView(s)
	v.sessionFilter = model.Some(id)
	s.openView(v)
}

func (v *liveView) getVisibleChildren(node *sessionNode) []*sessionNode {
	if len(node.children) > 0 && v.expanded[node.key()] {
		return node.children
	}
	return nil
}

func (v *liveView) update() {
	if v.loadedData != v.state.data || v.tree.nextExpiry != 0 && v.state.renderer.Now >= v.tree.nextExpiry {
		sessions := v.state.data.currentSessions
		if v.sessionFilter.Known {
			sessions = slices.DeleteFunc(slices.Clone(v.state.data.sessions), func(session *model.Session) bool { return getSessionID(session) != v.sessionFilter.Value })
		}
		v.tree = v.state.buildSessionTree(sessions)
		v.nodes.setRows(v.tree.roots)
	}
	v.syncSelectedSession()
	v.loadedData = v.state.data

	v.layout = layOutLive(v.state.body, len(v.nodes.rows), v.hasTurnFocus)
	sessions := v.state.newPanel(v.layout.sessions, "Sessions", !v.isTurnListFocused())
	v.nodes.setPanel(sessions)
	if v.session == nil {
		v.nodes.placeholder = v.state.renderEmptyState(sessions, "sessions")
	}
	turns := v.state.newPanel(v.layout.turns, "Turns", v.isTurnListFocused())
	turns.Note = v.renderTurnsNote(turns.Inner().Width - len(turns.Title) - 4)
	v.turns.setPanel(turns)
	v.turns.placeholder = v.state.getPanelPage(turns).RenderNote("This session made no request in this period.")

	v.detail.callsWithCause = nil
	detail := v.state.newPanel(v.layout.detail, "Turn", false)
	if turn, ok := v.turns.selectedRow(); ok && !detail.IsEmpty() {
		primaryIndex, _ := turn.FindPrimaryCall()
		v.detail.setTurn(v.state, detail, v.session, *turn, primaryIndex)
	} else {
		v.detail.setContent(detail, nil, nil)
	}
	v.state.requestExplanations(v.collectVisibleBreaks())
}

// syncSelectedSession loads the turns of the selected session into the turn list.
func (v *liveView) syncSelectedSession() {
	var session *model.Session
	selected, ok := v.nodes.selectedRow()
	if ok {
		session = selected.session
		v.state.focusedSession = getSessionID(session)
	}
	if selected != v.selectedNode {
		v.selectedNode = selected
		v.lastBreak = v.findNewestBreak(selected)
	}
	hasSameView := v.loadedData != nil && v.loadedData.view == v.state.data.view
	if session == v.session && hasSameView {
		return
	}
	if session == nil || v.session == nil || getSessionID(session) != getSessionID(v.session) {
		v.turns.resetSelection()
	}
	isExcluded := func(turn model.Turn) bool { return !v.matchesTurn(&turn) }
	switch last := len(v.periodTurns) - 1; {
	case session == nil:
		v.periodTurns = nil
	case hasSameView && last >= 0 && len(v.session.Calls) > 0 && model.IsAppendedTo(v.session.Calls, session.Calls):
		v.periodTurns = append(v.periodTurns[:last], slices.DeleteFunc(session.GroupTurnsFrom(v.periodTurns[last]), isExcluded)...)
	default:
		v.periodTurns = slices.DeleteFunc(session.GroupTurns(), isExcluded)
	}
	v.session = session
	rows := slices.Grow(v.turns.inputRows[:0], len(v.periodTurns))[:len(v.periodTurns)]
	for i := range rows {
		rows[i] = &v.periodTurns[len(rows)-1-i]
	}
	v.turns.setRows(rows)
}

// matchesTurn reports whether turn overlaps the period and passes the filter.
func (v *liveView) matchesTurn(turn *model.Turn) bool {
	filter := v.state.data.view.filter
	if len(turn.Calls) == 0 {
		return filter.Covers(turn.Time)
	}
	last := &turn.Calls[len(turn.Calls)-1]
	return last.Time >= filter.Since && (filter.Until == 0 || turn.Time < filter.Until) && filter.MatchesCall(last)
}

func (v *liveView) collectVisibleBreaks() []model.CallRef {
	refs := slices.Clone(v.detail.callsWithCause)
	if v.lastBreak.Known && needsEvidence(v.lastBreak.Value.Call()) {
		refs = append(refs, v.lastBreak.Value)
	}
	for _, turn := range v.turns.visibleRows() {
		if ref, ok := v.findAnnotatedCall(turn); ok && needsEvidence(ref.Call()) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// findAnnotatedCall returns the call that the note of turn describes.
func (v *liveView) findAnnotatedCall(turn *model.Turn) (model.CallRef, bool) {
	index, ok := turn.FindPrimaryCall()
	return model.CallRef{Session: v.session, Index: index}, ok
}

// isTurnListFocused reports whether the turn list has focus. It always has when there is only one session.
func (v *liveView) isTurnListFocused() bool {
	isOnlySession := len(v.nodes.rows) == 1 && len(v.nodes.rows[0].children) == 0
	return !v.layout.turns.IsEmpty() && (v.hasTurnFocus || isOnlySession)
}

func (v *liveView) setTurnFocus(isFocused bool) {
	v.nodes.pinSelection()
	v.hasTurnFocus = isFocused
}

func (v *liveView) getHandlers() []keyHandler {
	selected, ok := v.nodes.selectedRow()
	if !ok {
		return nil
	}
	commonHandlers := append(v.detail.getFixHandlers(v.state),
		breakKeys.onMove(v.jumpToBreak).enableIf(v.state.data.totals.BreakCount > 0),
		v.state.newCopyHandler("key", v.session.DisplayKey().Value),
		panelKey.onPress(func() { v.setTurnFocus(!v.hasTurnFocus) }),
		dayKey.onPress(func() { v.isDayChartShown = !v.isDayChartShown }).enableIf(!v.layout.chart.IsEmpty()),
		focusKeys.onMove(func(delta int) { v.setTurnFocus(delta > 0) }),
	)
	if v.isTurnListFocused() {
		return v.turns.getHandlers(append([]keyHandler{
			openKey.onPress(v.openTurn).enableIf(len(v.periodTurns) > 0),
			backKey.onPress(func() { v.hasTurnFocus = false }).enableIf(v.hasTurnFocus),
		}, commonHandlers...)...)
	}
	hasChildren := len(selected.children) > 0
	return v.nodes.getHandlers(append([]keyHandler{
		openKey.onPress(func() { v.setExpanded(selected, !v.expanded[selected.key()]) }).enableIf(selected.isGroup),
		openKey.onPress(func() { v.setTurnFocus(true) }),
		expandKeys.onMove(func(delta int) { v.navigateTree(selected, delta) }).enableIf(hasChildren || selected.parent != nil),
	}, commonHandlers...)...)
}

func (v *liveView) setExpanded(node *sessionNode, isExpanded bool) {
	v.expanded[node.key()] = isExpanded
	v.nodes.setRows(v.tree.roots)
	v.nodes.selectKey(node.key())
}

// navigateTree expands or collapses node like a file tree. Moving right from a leaf focuses the turn list.
func (v *liveView) navigateTree(node *sessionNode, direction int) {
	isExpanded := v.expanded[node.key()]
	switch {
	case direction > 0 && len(node.children) > 0 && !isExpanded:
		v.setExpanded(node, true)
	case direction > 0:
		v.setTurnFocus(true)
	case !isExpanded && node.parent != nil:
		v.setExpanded(node.parent, false)
	default:
		v.setExpanded(node, false)
	}
}

func (v *liveView) openTurn() {
	v.nodes.pinSelection()
	v.turns.pinSelection()
	if turn, ok := v.turns.selectedRow(); ok {
		v.state.openView(&turnView{state: v.state, id: getSessionID(v.session), timestamp: turn.Time, jumpToBreak: func(direction int) {
			v.state.goBack()
			v.update()
			v.jumpToBreak(direction)
			v.openTurn()
		}})
	}
}

func (v *liveView) handleMouse(event mouseEvent) bool {
	if isInside, shouldOpen := v.nodes.handleMouse(event); isInside {
		v.hasTurnFocus = false
		return shouldOpen
	}
	if isInside, shouldOpen := v.turns.handleMouse(event); isInside {
		v.setTurnFocus(true)
		return shouldOpen
	}
	return v.detail.handleMouse(event)
}

func (v *liveView) render() []widget.Block {
	blocks := []widget.Block{v.nodes.render(v.state.renderer.Palette)}
	if v.session == nil {
		return blocks
	}
	chart := v.renderTurnChart
	if v.isDayChartShown {
		chart = v.renderDayChart
	}
	return append(blocks, v.renderCard(), chart(v.layout.chart), v.renderDayChart(v.layout.day), v.turns.render(v.state.renderer.Palette),
		v.detail.renderBlock(v.state.renderer.Palette), v.layout.lastBreak.Fill(widget.Spaces(gutterWidth)+v.renderLastBreak(v.layout.lastBreak.Width-gutterWidth)))
}

func (v *liveView) renderCard() widget.Block {
	if v.layout.card.IsEmpty() {
		return widget.Block{}
	}
	card := v.state.data.cardBuilder.BuildCard(v.session, v.state.renderer.Now)
	panel := v.state.newPanel(v.layout.card, card.Name, false)
	panel.Note = v.state.renderer.Dim.Render(format.ModelName(card.Model.Value))
	lines := v.state.getPanelPage(panel).RenderCard(card)
	// The last line lists the counters' sources. It is shown only if it fits without truncation.
	last := len(lines) - 1
	sources := v.state.renderer.Dim.Wrap(v.state.renderer.Dim.Render("from    "), present.DescribeCounterSources(card), panel.Inner().Width)
	if lines = lines[:last]; last+len(sources) <= panel.Inner().Height && card.Input.Known {
		lines = append(lines, sources...)
	}
	return v.state.renderer.RenderPanel(panel, lines...)
}
