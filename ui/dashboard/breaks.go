package dashboard

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// breaksView ranks the reasons for breaks, lists the breaks of the selected reason, and shows the evidence and the
// fix.
type breaksView struct {
	state        *sharedState
	layout       breaksLayout
	result       asyncResult[viewFilter, *ranking]
	hasCallFocus bool

	// ranking is nil until the result for the current filter is ready.
	ranking      *ranking
	reasons      selectableList[*reasonRow, reasonKey]
	listedReason *reasonRow
	calls        selectableList[model.CallRef, uint64]
	detail       pager
}

func newBreaksView(s *sharedState) *breaksView {
	v := &breaksView{state: s}
	v.reasons = selectableList[*reasonRow, reasonKey]{columns: v.buildReasonColumns(), getKey: func(r *reasonRow) reasonKey { return r.key }, hasRankedInput: true}
	v.calls = selectableList[model.CallRef, uint64]{columns: v.buildCallColumns(), getKey: func(ref model.CallRef) uint64 { return ref.Call().ID }, sortTitle: "lost"}
	return v
}

func (v *breaksView) updateLists() {
	snapshot, sessions, filter := v.state.data.fullSnapshot, v.state.data.sessions, v.state.data.view.filter
	v.state.queueCommand(v.result.request(snapshot, v.state.data.view, func() *ranking { return rankReasons(snapshot, sessions, filter) }))
	if !v.result.isReadyFor(v.state.data.view) {
		v.ranking = nil
		v.reasons.setRows(nil)
	} else if v.ranking != v.result.value {
		v.ranking = v.result.value
		v.reasons.setRows(v.ranking.reasons)
	}
	selected, _ := v.reasons.selectedRow()
	if selected == v.listedReason {
		return
	}
	if selected != nil && v.listedReason != nil && selected.key != v.listedReason.key {
		v.calls.resetSelection()
	}
	v.listedReason = selected
	if selected != nil && selected.group != nil {
		v.calls.setRows(selected.group.Calls)
	} else {
		v.calls.setRows(nil)
	}
}

func (v *breaksView) update() {
	v.updateLists()
	page := v.state.getPanelPage(v.state.newPanel(widget.Rect{Width: computeDetailWidth(v.state.body), Height: v.state.body.Height}, "", false))
	fix := renderFix(page, v.getSelectedFix())
	// Reserving the height of the longest fix prevents the layout from shifting as the selection moves.
	maxFixLines := len(fix)
	for _, r := range v.reasons.rows {
		maxFixLines = max(maxFixLines, len(renderFix(page, r.fix)))
	}
	v.layout = layOutBreaks(v.state.body, len(v.reasons.rows), maxFixLines, v.isCallListFocused())

	reasons := v.state.newPanel(v.layout.reasons, "What broke the cache", !v.isCallListFocused())
	v.reasons.placeholder = v.state.renderPendingState(reasons)
	if v.ranking != nil {
		unclassifiedNote := present.DescribeUnclassified(v.ranking.Totals)
		v.reasons.placeholder = append(v.state.renderEmptyState(reasons, "breaks"), v.state.getPanelPage(reasons).RenderNote(unclassifiedNote)...)
		reasons.Note = v.renderRankingNote()
	}
	v.reasons.setPanel(reasons)

	calls := v.state.newPanel(v.layout.calls, "Each time", v.isCallListFocused())
	if v.listedReason != nil && v.layout.reasons.IsEmpty() {
		calls.Title = v.listedReason.title
	}
	v.calls.setPanel(calls)
	v.calls.placeholder = v.state.getPanelPage(calls).RenderNote("This shows across calls, not in any one of them.")
	v.detail.setContent(v.state.newPanel(v.layout.detail, "Why, and what to do", false), v.renderDetail(page), fix)
	v.state.requestExplanations(slices.DeleteFunc(slices.Clone(v.calls.visibleRows()), func(ref model.CallRef) bool { return !needsEvidence(ref.Call()) }))
}

func (v *breaksView) renderRankingNote() string {
	var avoidable, unclassifiedNote string
	if v.ranking.Avoidable.BreakCount > 0 {
		avoidable = v.state.renderer.RenderLoss(v.ranking.normalizeUnit(v.ranking.Avoidable), present.DenseCells) + " avoidable"
	}
	if count := v.ranking.Totals.UnclassifiedCount; count > 0 {
		unclassifiedNote = v.state.renderer.Dim.Render(format.Plural(count, "call") + " not judged")
	}
	return v.state.renderer.Join(unclassifiedNote, avoidable, v.state.renderLoadingNote(v.result.snapshot))
}

// renderDetail renders the selected reason, and the selected break if its list has focus or the layout is wide.
func (v *breaksView) renderDetail(page present.Renderer) (lines []string) {
	if v.listedReason == nil {
		return nil
	}
	ref, ok := v.calls.selectedRow()
	if !ok || !v.hasCallFocus && !isWide(v.state.body) {
		return v.renderReason(page, v.listedReason)
	}
	v.state.requestExplanations([]model.CallRef{ref})
	if isWide(v.state.body) {
		lines = append(v.renderReason(page, v.listedReason), "")
	}
	return append(lines, v.state.renderEvidence(page, ref)...)
}

func (v *breaksView) renderReason(page present.Renderer, r *reasonRow) []string {
	if r.group == nil {
		return widget.Wrap(v.state.renderReasonMarker(r)+" ", r.summary, page.Width)
	}
	return slices.DeleteFunc(page.RenderGroup(*r.group, ""), func(line string) bool { return line == "" })
}

// getSelectedFix returns the fix for the selected reason, or for the selected break, whose route may differ.
func (v *breaksView) getSelectedFix() string {
	if v.listedReason == nil {
		return ""
	}
	if ref, _ := v.calls.selectedRow(); v.isCallListFocused() && v.listedReason.key.Pattern == "" {
		return cmp.Or(v.state.getFix(ref), v.listedReason.fix)
	}
	return v.listedReason.fix
}

func (v *breaksView) isCallListFocused() bool { return v.hasCallFocus && len(v.calls.rows) > 0 }

func (v *breaksView) setCallFocus(isFocused bool) {
	v.reasons.pinSelection()
	v.hasCallFocus = isFocused
}

func (v *breaksView) getHandlers() []keyHandler {
	ref, ok := v.calls.selectedRow()
	commonHandlers := []keyHandler{
		v.state.newCopyHandler("fix", v.getSelectedFix()),
		v.state.newTextToggleHandler().enableIf(ok),
		panelKey.onPress(func() { v.setCallFocus(!v.hasCallFocus) }).enableIf(ok),
		focusKeys.onMove(func(delta int) { v.setCallFocus(delta > 0) }).enableIf(ok),
	}
	if v.isCallListFocused() {
		return v.calls.getHandlers(append(commonHandlers,
			backKey.onPress(func() { v.hasCallFocus = false }),
			openKey.onPress(func() {
				v.calls.pinSelection()
				v.state.openView(&turnView{state: v.state, id: getSessionID(ref.Session), timestamp: ref.Call().Time, callID: ref.Call().ID})
			}))...)
	}
	return v.reasons.getHandlers(append(commonHandlers, openKey.onPress(func() { v.setCallFocus(true) }).enableIf(ok))...)
}

func (v *breaksView) handleMouse(event mouseEvent) bool {
	if isInside, shouldOpen := v.reasons.handleMouse(event); isInside {
		v.hasCallFocus = false
		return shouldOpen
	}
	if isInside, shouldOpen := v.calls.handleMouse(event); isInside {
		v.setCallFocus(true)
		return shouldOpen
	}
	return v.detail.handleMouse(event)
}

func (v *breaksView) render() []widget.Block {
	return []widget.Block{v.reasons.render(v.state.renderer.Palette), v.calls.render(v.state.renderer.Palette), v.detail.renderBlock(v.state.renderer.Palette)}
}
