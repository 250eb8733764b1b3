package dashboard

import (
	"slices"
	"sort"
	"strings"

	"github.com/warmtop/warmtop/core/analysis/compare"
	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// periodFormats maps each time grouping to its period function and the time layouts of its rows and axis.
var periodFormats = map[report.Dimension]struct {
	getPeriod             func(model.Millis) query.Period
	rowLayout, axisLayout string
}{
	report.Hour:  {query.GetHour, "Mon Jan _2 15:04", "╵Jan 2 15:04"},
	report.Day:   {query.GetDay, "Mon Jan _2", "╵Jan 2"},
	report.Week:  {query.GetWeek, "Jan _2 2006", "╵Jan 2"},
	report.Month: {query.GetMonth, "Jan 2006", "╵Jan 2006"},
}

// getChartPeriods returns up to limit consecutive periods, including empty ones. They end with the newest, unless
// the selected period is older than that range.
func (v *costsView) getChartPeriods(limit int) (periods []query.Period) {
	groups, getPeriod := v.report.Groups, periodFormats[v.grouping].getPeriod
	for current := groups[len(groups)-1].Period; len(periods) < limit && current.End > groups[0].Start; current = getPeriod(current.Start - 1) {
		periods = append(periods, current)
	}
	slices.Reverse(periods)
	if selected, _ := v.groups.selectedRow(); len(periods) > 0 && selected.Start < periods[0].Start {
		periods = []query.Period{selected.Period}
		for len(periods) < limit {
			periods = append(periods, getPeriod(periods[len(periods)-1].End))
		}
	}
	return periods
}

// renderChart draws one bar per period, oldest first.
func (v *costsView) renderChart() widget.Block {
	const scaleWidth, maxPitch = 9, 15
	if v.layout.chart.IsEmpty() {
		return widget.Block{}
	}
	panel := v.state.newPanel(v.layout.chart, "Each "+string(v.grouping), false)
	panel.Note = v.state.renderer.RenderLegendEntry(v.state.renderer.Accent.NewLayer("█", 0), "needed ") + v.state.renderer.RenderLegendEntry(v.state.renderer.Write.NewLayer("▒", 0), "lost to breaks")
	panel.Footer = v.renderChangeNote(panel.Inner().Width - 2)
	availableWidth, rowCount := panel.Inner().Width-scaleWidth, panel.Inner().Height-1
	periods := v.getChartPeriods(availableWidth)
	columnStride := min(availableWidth/len(periods), maxPitch)
	gap := min(columnStride-1, 1+columnStride/6)
	selected, _ := v.groups.selectedRow()

	groups := v.report.Groups
	columns := make([][]widget.Layer, len(periods))
	dates := make([]string, len(periods))
	var maxValue float64
	var markers strings.Builder
	for i, chartPeriod := range periods {
		dates[i] = chartPeriod.Start.Time().Format(periodFormats[v.grouping].axisLayout)
		markers.WriteString(widget.AlignLeft(v.renderPeriodMarker(chartPeriod, chartPeriod == selected.Period, columnStride-gap), columnStride))
		index := sort.Search(len(groups), func(j int) bool { return groups[j].Start >= chartPeriod.Start })
		if index < len(groups) && groups[index].Start == chartPeriod.Start {
			barValue := v.getBarValue(groups[index])
			wasted := barValue * v.computeLossRatio(groups[index])
			maxValue = max(maxValue, barValue)
			columns[i] = []widget.Layer{v.state.renderer.Accent.NewLayer("█", barValue-wasted), v.state.renderer.Write.NewLayer("▒", wasted)}
		}
	}
	maxLabel := format.USD(maxValue)
	if !v.isInUSD() {
		maxLabel = format.Compact(int64(maxValue)) + " tok"
	}
	lines := widget.RenderStackedBars(columns, max(maxValue, 1e-9), rowCount-1, columnStride-gap, gap)
	lines = append(lines, markers.String(), v.state.renderer.Dim.Render(widget.RenderAxis(dates, columnStride, availableWidth)))
	return v.state.renderer.RenderPanel(panel, v.state.addScaleLabels(lines, scaleWidth, map[int]string{0: maxLabel})...)
}

// renderPeriodMarker shows whether period is selected, and whether a setting changed in it.
func (v *costsView) renderPeriodMarker(chartPeriod query.Period, isSelected bool, width int) string {
	marker := ""
	if slices.ContainsFunc(v.report.changes, func(change compare.Change) bool { return chartPeriod.Contains(change.Time) }) {
		marker = v.state.renderer.Expiring.Render("◆")
	} else if isSelected {
		marker = v.state.renderer.Accent.Render("▴")
	}
	marker = widget.AlignLeft(widget.Spaces((width-1)/2)+marker, width)
	if isSelected {
		return v.state.renderer.Selection.RenderOver(marker)
	}
	return marker
}

// renderChangeNote describes the last settings change before the end of the selected period, or else the first one
// after it.
func (v *costsView) renderChangeNote(availableWidth int) string {
	changes := v.report.changes
	if len(changes) == 0 {
		return ""
	}
	selected, _ := v.groups.selectedRow()
	change := changes[max(sort.Search(len(changes), func(i int) bool { return changes[i].Time >= selected.End })-1, 0)]
	return widget.Truncate(v.state.renderer.Expiring.Render("◆ ")+v.state.renderer.Dim.Render(change.Time.Time().Format("Jan 2 "))+present.DescribeChange(change, changes), availableWidth)
}
