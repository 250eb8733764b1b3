package dashboard

import (
	"github.com/warmtop/warmtop/core/analysis/compare"
	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/widget"
)

// dayComparison is the panel that compares one day's cost with a typical day's.
type dayComparison struct {
	pager
	result    asyncResult[viewFilter, *compare.Result]
	isFocused bool
}

// hasDayComparison reports whether the period is one day with calls, with no scope and no hourly chart.
func (v *costsView) hasDayComparison() bool {
	return v.state.location.period.isDay() && v.grouping != report.Hour && v.scope.Dimension == "" && v.state.data.totals.CallCount > 0
}

func (v *costsView) getHistoryStart() model.Millis {
	if v.hasDayComparison() {
		return compare.GetBaselinePeriod(query.GetDay(v.state.data.view.filter.Since)).Start
	}
	return v.state.renderer.Now
}

func (v *costsView) updateDay() {
	day, now := query.GetDay(v.state.data.view.filter.Since), v.state.renderer.Now
	filter := query.Filter{Model: v.state.baseFilter.Model, Trigger: v.state.baseFilter.Trigger}
	sessions := compare.SessionsFromSlice(v.state.data.snapshot.Sessions)
	if !v.state.data.fullSnapshot.IsPartial(v.getHistoryStart()) {
		v.state.queueCommand(v.day.result.request(v.state.data.fullSnapshot, v.state.data.view, func() *compare.Result {
			result := compare.DayWithBaseline(day, now, filter, sessions)
			result.Sessions = nil // The table already lists every session.
			return result
		}))
	}
	panel := v.state.newPanel(widget.Rect{Width: computeDetailWidth(v.state.body), Height: v.state.body.Height}, "Against a usual day", v.day.isFocused)
	lines := v.state.renderPendingState(panel)
	if v.day.result.isReadyFor(v.state.data.view) {
		lines = v.state.getPanelPage(panel).RenderDay(v.day.result.value)
	}
	v.layout = layOutDay(v.state.body, len(lines), len(v.groups.rows), v.day.isFocused)
	panel.Rect = v.layout.day
	v.day.setContent(panel, lines, nil)
}
