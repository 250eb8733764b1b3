package dashboard

import (
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/analysis/compare"
	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// costsView shows calls in groups. Opening a time group sets the period, opening a session shows it as in Live,
// and opening any other group makes it the scope.
type costsView struct {
	state    *sharedState
	layout   costsLayout
	grouping report.Dimension
	scope    report.Scope
	result   asyncResult[costsQuery, *costsResult]
	day      dayComparison

	// report is nil until the result for the current query is ready.
	report              *costsResult
	maxBarValue         float64
	groups              selectableList[*report.Group, string]
	summaryLines, notes []string
}

type costsQuery struct {
	viewFilter
	grouping report.Dimension
}

// costsResult is a report and the settings changes that its chart marks.
type costsResult struct {
	*report.Report
	changes []compare.Change
}

func computeCosts(sessions []*model.Session, request report.Request) *costsResult {
	result := &costsResult{Report: report.Build(slices.Values(sessions), request)}
	if request.GroupBy.IsPeriod() {
		result.changes = compare.DetectChanges(timeline.Collect(slices.Values(sessions), request.Filter, request.Now))
	}
	return result
}

func newCostsView(s *sharedState, grouping report.Dimension, scope report.Scope) *costsView {
	v := &costsView{state: s, scope: scope}
	v.setGrouping(grouping)
	return v
}

func (v *costsView) setGrouping(grouping report.Dimension) {
	v.grouping = grouping
	v.report = nil
	v.groups = selectableList[*report.Group, string]{
		columns:   v.buildColumns(),
		getKey:    func(group *report.Group) string { return group.OriginalKey },
		sortTitle: "cost",
	}
	if grouping.IsPeriod() {
		v.groups.sortTitle = string(grouping)
	}
}

func (v *costsView) update() {
	currentQuery := costsQuery{v.state.data.view, v.grouping}
	sessions := v.state.data.sessions
	request := report.Request{Filter: v.state.data.view.filter, GroupBy: v.grouping, Scope: v.scope, Now: v.state.renderer.Now}
	v.state.queueCommand(v.result.request(v.state.data.fullSnapshot, currentQuery, func() *costsResult { return computeCosts(sessions, request) }))
	if !v.result.isReadyFor(currentQuery) {
		v.report = nil
		v.groups.setRows(nil)
	} else if v.report != v.result.value {
		v.report = v.result.value
		v.maxBarValue = 0
		for _, group := range v.report.Groups {
			v.maxBarValue = max(v.maxBarValue, v.getBarValue(group))
		}
		v.groups.setRows(v.report.Groups)
	}

	v.layout = costsLayout{table: v.state.body}
	v.day.isFocused = v.day.isFocused && v.hasDayComparison()
	if v.hasDayComparison() {
		v.updateDay()
	} else if v.report != nil && len(v.report.Groups) > 0 {
		page := v.state.getPanelPage(v.state.newPanel(v.state.body, "", false))
		v.summaryLines = page.RenderCostBreakdown(v.report.Report, v.report.Projection)
		v.notes = nil
		if notes := present.ListReportNotes(v.report.Report, v.state.data.fullSnapshot.CostMode); len(notes) > 0 {
			v.notes = page.RenderNote(strings.Join(notes, " "))
		}
		rowCount := len(v.report.Groups)
		v.layout = layOutCosts(v.state.body, len(v.summaryLines), len(v.notes), rowCount, v.grouping.IsPeriod() && rowCount > 1)
	}
	table := v.state.newPanel(v.layout.table, "By", !v.day.isFocused)
	if v.scope.Dimension != "" {
		table.Title = v.scope.Key + ", by"
	}
	table.Note = v.renderGroupings(table.Inner().Width - widget.Width(table.Title) - 5)
	v.groups.setPanel(table)
	switch {
	case v.report == nil:
		v.groups.placeholder = v.state.renderPendingState(table)
	case v.report.Total.CallCount > 0:
		v.groups.placeholder = v.state.getPanelPage(table).RenderNote("No tool's result was sent in these calls.")
	default:
		v.groups.placeholder = v.state.renderEmptyState(table, "calls")
	}
}

// isInUSD reports whether bars measure USD instead of tokens. If most calls are unpriced, USD would draw busy days
// as empty.
func (v *costsView) isInUSD() bool {
	total := &v.report.Total
	return total.CostUSD > 0 && 2*total.PricedCount() >= total.CallCount
}

func (v *costsView) getBarValue(group *report.Group) float64 {
	if v.isInUSD() {
		return group.CostUSD
	}
	return float64(group.Tokens())
}

func (v *costsView) computeLossRatio(group *report.Group) float64 {
	if v.isInUSD() {
		return model.Ratio(group.WastedUSD, group.CostUSD).Value
	}
	return model.Ratio(group.LostTokens, group.Tokens()).Value
}

// renderGroupings lists the current grouping and as many of the following ones as fit availableWidth.
func (v *costsView) renderGroupings(availableWidth int) string {
	index := slices.Index(report.Dimensions, v.grouping)
	line := v.state.renderer.Accent.Render("← ") + v.state.renderer.Title.Render("["+string(v.grouping)+"]")
	for _, next := range slices.Concat(report.Dimensions[index+1:], report.Dimensions[:index]) {
		if widget.Width(line+" "+string(next)+" →") > availableWidth {
			break
		}
		line += " " + v.state.renderer.Dim.Render(string(next))
	}
	return line + v.state.renderer.Accent.Render(" →")
}

func (v *costsView) getHandlers() []keyHandler {
	switchPanel := panelKey.onPress(func() { v.day.isFocused = !v.day.isFocused }).enableIf(v.hasDayComparison())
	if v.day.isFocused {
		return v.day.getScrollHandlers(switchPanel, backKey.onPress(func() { v.day.isFocused = false }))
	}
	group, ok := v.groups.selectedRow()
	canOpen := ok && (v.grouping.IsPeriod() || v.grouping == report.Session || v.scope.Dimension == "")
	return v.groups.getHandlers(
		groupKeys.onMove(func(delta int) {
			v.setGrouping(report.Dimensions[wrapIndex(slices.Index(report.Dimensions, v.grouping), delta, len(report.Dimensions))])
		}),
		openKey.onPress(func() { v.openGroup(group) }).enableIf(canOpen),
		switchPanel,
	)
}

func (v *costsView) openGroup(group *report.Group) {
	v.groups.pinSelection()
	switch {
	case v.grouping == report.Session:
		v.state.openSession(group.OriginalSessionID)
	case v.grouping == report.Week || v.grouping == report.Month:
		v.state.navigateTo(viewLocation{newCostsView(v.state, report.Day, v.scope), v.state.location.tabIndex, period{since: group.Start, until: group.End}})
	case v.grouping.IsPeriod():
		v.state.navigateTo(viewLocation{newCostsView(v.state, report.Session, v.scope), v.state.location.tabIndex, period{since: group.Start, until: group.End}})
	default:
		v.state.openView(newCostsView(v.state, report.Session, report.Scope{Dimension: v.grouping, Key: group.Key}))
	}
}

func (v *costsView) handleMouse(event mouseEvent) bool {
	if isInside, shouldOpen := v.groups.handleMouse(event); isInside {
		v.day.isFocused = false
		return shouldOpen
	}
	return v.day.handleMouse(event)
}

func (v *costsView) render() []widget.Block {
	blocks := []widget.Block{v.groups.render(v.state.renderer.Palette)}
	if v.hasDayComparison() {
		return append(blocks, v.day.renderBlock(v.state.renderer.Palette))
	}
	if v.layout.summary.IsEmpty() {
		return blocks
	}
	total := v.report.Total
	summary := v.state.newPanel(v.layout.summary, present.FormatCost(total.Totals, present.DenseCells)+" in "+format.Plural(total.CallCount, "call"), false)
	summary.Note = v.state.renderer.Join(v.state.renderer.RenderHitRate(total.HitRate())+" hit", v.state.renderLoadingNote(v.result.snapshot))
	if summary.Inner().Height < len(v.summaryLines)+len(v.notes) {
		summary.Footer = v.state.renderer.Dim.Render("warmtop report has notes on these figures")
		if unpricedCount := total.CallCount - total.PricedCount(); unpricedCount > 0 {
			summary.Footer = v.state.renderer.Dim.Render(format.Plural(unpricedCount, "call") + " not in the dollars")
		}
	}
	lines := slices.Concat(v.summaryLines, v.notes)
	return append(blocks, v.state.renderer.RenderPanel(summary, lines...), v.renderChart())
}
