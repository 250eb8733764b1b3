package dashboard

import (
	"slices"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// findNextBreak returns the nearest break in the period after call startIndex (direction 1) or before it
// (direction -1).
func (v *liveView) findNextBreak(session *model.Session, startIndex, direction int) model.Optional[model.CallRef] {
	first, end := v.state.data.view.filter.GetCallRange(session)
	for i := min(max(startIndex, first-1), end) + direction; session.Totals.BreakCount > 0 && i >= first && i < end; i += direction {
		if call := &session.Calls[i]; call.IsBreak() && v.state.data.view.filter.MatchesCall(call) {
			return model.Some(model.CallRef{Session: session, Index: i})
		}
	}
	return model.Optional[model.CallRef]{}
}

// findNewestBreak searches the session of node, or the children of a group node.
func (v *liveView) findNewestBreak(node *sessionNode) (newest model.Optional[model.CallRef]) {
	if node == nil {
		return newest
	}
	if !node.isGroup {
		return v.findNextBreak(node.session, len(node.session.Calls), -1)
	}
	for _, child := range node.children {
		if newest = v.findNewestBreak(child); newest.Known {
			break
		}
	}
	return newest
}

// jumpToBreak selects the nearest break in direction, continuing through the other sessions.
func (v *liveView) jumpToBreak(direction int) {
	nodes := v.tree.nodes
	currentIndex := slices.IndexFunc(nodes, func(node sessionNode) bool { return node.session == v.session })
	for offset := 0; offset <= len(nodes) && currentIndex >= 0; offset++ {
		node := &nodes[wrapIndex(currentIndex, -direction*offset, len(nodes))]
		startIndex := -direction * (len(node.session.Calls) + 1)
		if turn, ok := v.turns.selectedRow(); offset == 0 && ok && direction > 0 {
			startIndex = turn.FirstCallIndex + len(turn.Calls) - 1
		} else if offset == 0 && ok && v.turns.selectedKey.Known {
			startIndex = turn.FirstCallIndex
		}
		if next := v.findNextBreak(node.session, startIndex, direction); next.Known {
			v.selectTurnAt(node, next.Value.Call().Time)
			return
		}
	}
}

// selectTurnAt selects node and its turn that contains timestamp.
func (v *liveView) selectTurnAt(node *sessionNode, timestamp model.Millis) {
	if node.session != v.session {
		for ancestor := node.parent; ancestor != nil; ancestor = ancestor.parent {
			v.setExpanded(ancestor, true)
		}
		v.nodes.selectKey(node.key())
		v.syncSelectedSession()
	}
	v.setTurnFocus(true)
	if index := findTurnAt(v.periodTurns, timestamp); index >= 0 {
		v.turns.selectKey(v.periodTurns[index].Time)
	}
}

// renderTurnsNote shows an in-flight request, a recent compaction, or else the last break.
func (v *liveView) renderTurnsNote(availableWidth int) string {
	if v.session == nil {
		return ""
	}
	card := v.state.data.cardBuilder.BuildCard(v.session, v.state.renderer.Now)
	if card.InFlightSince != 0 {
		return v.state.renderer.Accent.Render("◌ request in flight " + format.Age(v.state.renderer.Now.Sub(card.InFlightSince)))
	}
	if event := v.session.FindLastEvent(model.CompactionEvent, v.state.renderer.Now); event != nil && event.Time > card.LastCallAt {
		return v.state.renderer.Cold.Render("compacted " + v.state.renderer.FormatTime(event.Time))
	}
	return v.renderLastBreak(availableWidth)
}

// renderLastBreak shows the age, summary and cost of the last break. Only the summary is truncated to fit
// availableWidth.
func (v *liveView) renderLastBreak(availableWidth int) string {
	if totals := v.selectedNode.totals; totals.CallCount == 0 || !totals.AreBreaksKnown() {
		return v.state.renderer.Dim.Render("no usage to look for breaks in")
	}
	if !v.lastBreak.Known {
		return v.state.renderer.Dim.Render("no breaks")
	}
	const minWidthForLabel = 56
	ref := v.lastBreak.Value
	age := format.Age(v.state.renderer.Now.Sub(ref.Call().Time)) + " ago "
	if availableWidth >= minWidthForLabel {
		age = "last break " + age
	}
	prefix := v.state.renderer.Dim.Render(age) + v.state.renderer.RenderCallIcon(ref.Call()) + " "
	cost := " " + v.state.renderer.Write.Render(present.FormatCallLoss(ref.Call()))
	return prefix + widget.Truncate(v.state.summarizeBreak(ref), availableWidth-widget.Width(prefix+cost)) + cost
}
