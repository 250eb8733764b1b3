package dashboard

import (
	"slices"
	"sort"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// Limits on the requests, breaks and line width of a turn's detail.
const (
	maxListedRequests = 300
	maxListedBreaks   = 6
	maxLineWidth      = 130
)

// turnDetail renders one turn: the evidence for its breaks, then its requests.
type turnDetail struct {
	pager
	// callsWithCause are the turn's calls that have a cause. The first determines the fix.
	callsWithCause []model.CallRef
	// preview is the start of the user message of a turn without a cause. For other turns it is part of the
	// evidence.
	preview asyncResult[uint64, string]
}

// setTurn renders turn into panel. The call at primaryIndex in session comes first if it has a cause.
func (t *turnDetail) setTurn(s *sharedState, panel widget.Panel, session *model.Session, turn model.Turn, primaryIndex int) {
	t.callsWithCause = nil
	for i := range turn.Calls {
		ref := model.CallRef{Session: session, Index: turn.FirstCallIndex + i}
		if ref.Call().Cause != model.Healthy && ref.Index == primaryIndex {
			t.callsWithCause = slices.Insert(t.callsWithCause, 0, ref)
		} else if ref.Call().Cause != model.Healthy && len(t.callsWithCause) < maxListedBreaks {
			t.callsWithCause = append(t.callsWithCause, ref)
		}
	}
	page := s.getPanelPage(panel)
	page.Width = min(page.Width, maxLineWidth)
	lines := t.renderPreview(s, page, session, turn)
	for i, ref := range t.callsWithCause {
		if _, isCached := s.getExplanation(ref); isCached || i == 0 {
			lines = slices.Concat(lines, s.renderEvidence(page, ref), []string{""})
		}
	}
	panel.Title = "Turn at " + s.renderer.FormatTime(turn.Time)
	if turn.Trigger == model.Heartbeat {
		panel.Title = "Heartbeat at " + s.renderer.FormatTime(turn.Time)
	}
	t.setContent(panel, append(lines, page.RenderTurn(session, turn, maxListedRequests)...), renderFix(page, t.getFix(s)))
}

func (t *turnDetail) renderPreview(s *sharedState, page present.Renderer, session *model.Session, turn model.Turn) []string {
	if !s.isTextShown || len(t.callsWithCause) > 0 || len(turn.Calls) == 0 {
		return nil
	}
	loader, id := s.watcher, turn.Calls[0].ID
	s.queueCommand(t.preview.request(nil, id, func() string {
		return loader.LoadMessagePreview(model.CallRef{Session: session, Index: turn.FirstCallIndex})
	}))
	if !t.preview.isReadyFor(id) || t.preview.value == "" {
		return nil
	}
	return append(page.RenderField("Message", len("Message "), "“"+t.preview.value+"”"), "")
}

func (t *turnDetail) getFix(s *sharedState) string {
	if len(t.callsWithCause) == 0 {
		return ""
	}
	return s.getFix(t.callsWithCause[0])
}

func (t *turnDetail) getFixHandlers(s *sharedState) []keyHandler {
	return []keyHandler{s.newCopyHandler("fix", t.getFix(s)), s.newTextToggleHandler().enableIf(!t.panel.IsEmpty())}
}

// turnView shows one turn on the full screen.
type turnView struct {
	state  *sharedState
	detail turnDetail
	id     model.SessionID
	// timestamp is a time within the turn. callID is the call to show first, or zero for the largest break.
	timestamp model.Millis
	callID    uint64
	// jumpToBreak opens an adjacent break. It is nil unless the view was opened from a turn list.
	jumpToBreak func(direction int)

	loadedData *filteredData
	session    *model.Session
	turn       model.Turn
}

func (v *turnView) update() {
	if v.loadedData != v.state.data {
		v.loadedData = v.state.data
		v.session = nil
		if index := findSessionIndex(v.state.data.sessions, v.id); index >= 0 {
			turns := v.state.data.sessions[index].GroupTurns()
			if turnIndex := findTurnAt(turns, v.timestamp); turnIndex >= 0 {
				v.session = v.state.data.sessions[index]
				v.turn = turns[turnIndex]
			}
		}
	}
	panel := v.state.newPanel(v.state.body, "Turn", true)
	if v.session == nil {
		v.detail.callsWithCause = nil
		v.detail.setContent(panel, v.state.renderEmptyState(panel, "such turns"), nil)
		return
	}
	primaryIndex, _ := v.turn.FindPrimaryCall()
	if i := slices.IndexFunc(v.turn.Calls, func(call model.Call) bool { return call.ID == v.callID }); i >= 0 {
		primaryIndex = v.turn.FirstCallIndex + i
	}
	panel.Note = v.state.renderer.Dim.Render(v.session.Name())
	v.detail.setTurn(v.state, panel, v.session, v.turn, primaryIndex)
	v.state.requestExplanations(slices.Clone(v.detail.callsWithCause))
}

// findTurnAt returns the index of the last of turns that started at or before timestamp, or -1.
func findTurnAt(turns []model.Turn, timestamp model.Millis) int {
	return sort.Search(len(turns), func(i int) bool { return turns[i].Time > timestamp }) - 1
}

func (v *turnView) getHandlers() []keyHandler {
	return v.detail.getScrollHandlers(append(v.detail.getFixHandlers(v.state),
		breakKeys.onMove(v.jumpToBreak).enableIf(v.jumpToBreak != nil), closeKey.onPress(v.state.goBack))...)
}

func (v *turnView) handleMouse(event mouseEvent) bool { return v.detail.handleMouse(event) }
func (v *turnView) render() []widget.Block {
	return []widget.Block{v.detail.renderBlock(v.state.renderer.Palette)}
}
