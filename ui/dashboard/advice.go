package dashboard

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/analysis/advise"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// adviceView has a summary page, followed by one page per agent.
type adviceView struct {
	textView
	result asyncResult[viewFilter, *advise.Advice]
	// agent is empty on the first page.
	agent string
	// lines are cached until renderedKey changes: the result, page, width, palette or minute.
	lines       []string
	renderedKey adviceKey
}

type adviceKey struct {
	advice *advise.Advice
	index  int
	page   present.Renderer
}

func (v *adviceView) agents() []*advise.AgentAdvice {
	if !v.result.isReadyFor(v.state.data.view) {
		return nil
	}
	return v.result.value.Agents
}

// getPageIndex returns the index of the displayed page, where 0 is the summary.
func (v *adviceView) getPageIndex() int {
	return 1 + slices.IndexFunc(v.agents(), func(agent *advise.AgentAdvice) bool { return agent.OriginalID.Label() == v.agent })
}

func (v *adviceView) update() {
	snapshot := v.state.data.snapshot
	request := advise.Request{Filter: v.state.data.view.filter, Now: v.state.renderer.Now, CountWorkspaceTokens: v.state.watcher.CountWorkspaceTokens}
	request.Filter.Since = cmp.Or(request.Filter.Since, snapshot.OldestCallTime)
	v.state.queueCommand(v.result.request(v.state.data.fullSnapshot, v.state.data.view, func() *advise.Advice { return new(advise.Advise(snapshot, request)) }))
	panel := v.state.newPanel(v.state.body, "Advice", true)
	agents, index := v.agents(), v.getPageIndex()
	switch {
	case !v.result.isReadyFor(v.state.data.view):
		v.setContent(panel, v.state.renderPendingState(panel), nil)
		return
	case len(agents) == 0:
		v.setContent(panel, v.state.renderEmptyState(panel, "calls"), nil)
		return
	case index > 0:
		panel.Title = "Every option for " + agents[index-1].Label()
	}
	panel.Note = v.state.renderer.Join(v.state.renderLoadingNote(v.result.snapshot), v.state.renderer.Dim.Render(formatPagePosition(index, len(agents)+1, "page")))
	page := v.state.getPanelPage(panel)
	page.Width = min(page.Width, maxLineWidth)
	page.Now -= page.Now % 60_000
	if key := (adviceKey{v.result.value, index, page}); key != v.renderedKey {
		v.renderedKey = key
		if index == 0 {
			v.lines = renderAdviceSummary(page, *v.result.value)
		} else {
			v.lines = slices.Concat(page.RenderAdviceHeading(agents[index-1]), []string{""}, page.RenderAdviceDetails(agents[index-1]))
		}
	}
	v.setContent(panel, v.lines, nil)
}

// renderAdviceSummary includes the text of each patch, since a command that regenerates it would lack the
// dashboard's period and filter.
func renderAdviceSummary(page present.Renderer, advice advise.Advice) []string {
	patches := advice.Patches
	advice.Patches = slices.Clone(patches)
	for i := range advice.Patches {
		advice.Patches[i].Apply = ""
	}
	lines := page.RenderAdviceSummary(advice, present.Invocation{})
	for _, patch := range patches {
		if patch.Apply == "" {
			continue
		}
		lines = slices.Concat(lines,
			[]string{"", page.RenderHeading("The patch", patch.Gateway.Label)},
			widget.Wrap("", "Give it to "+page.Cold.Render(present.FormatPatchConsumer(patch))+". With --dry-run, that only checks it.", page.Width),
			page.Cold.Wrap("  ", patch.Apply, page.Width),
			[]string{"To undo it, give it this:"},
			page.Cold.Wrap("  ", patch.Undo, page.Width))
	}
	return lines
}

// getPatch returns the patch of the displayed agent's gateway, or the first patch on the summary page.
func (v *adviceView) getPatch() (emptyPatch advise.GatewayPatch) {
	if !v.result.isReadyFor(v.state.data.view) {
		return emptyPatch
	}
	for _, patch := range v.result.value.Patches {
		if index := v.getPageIndex(); index == 0 || v.agents()[index-1].Gateway == patch.Gateway.Label {
			return patch
		}
	}
	return emptyPatch
}

func (v *adviceView) getHandlers() []keyHandler {
	agents := v.agents()
	patch := v.getPatch()
	copyUndo := undoKey.onPress(func() { v.state.copyToClipboard("patch that undoes it", patch.Undo) }).enableIf(patch.Apply != "")
	return v.getScrollHandlers(v.state.newCopyHandler("patch", patch.Apply), copyUndo, agentKeys.onMove(func(delta int) {
		index := wrapIndex(v.getPageIndex(), delta, len(agents)+1)
		v.scrollOffset = 0
		if v.agent = ""; index > 0 {
			v.agent = agents[index-1].OriginalID.Label()
		}
	}).enableIf(len(agents) > 0))
}
