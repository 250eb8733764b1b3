package dashboard

import (
	"cmp"
	"strings"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

// addScaleLabels prefixes each chart line with its entry in labels, right-aligned in width cells.
func (s *sharedState) addScaleLabels(lines []string, width int, labels map[int]string) []string {
	for i := range lines {
		lines[i] = s.renderer.Dim.Render(widget.AlignRight(labels[i], width-1)) + " " + lines[i]
	}
	return lines
}

// renderTurnChart draws the turns around the selected one, with markers and times below.
func (v *liveView) renderTurnChart(area widget.Rect) widget.Block {
	const scaleWidth, minHeightForRates = 5, 9
	bars, unit := v.getChartBars()
	panel := v.state.newPanel(area, "Tokens per "+unit, false)
	panel.Note = v.state.renderer.RenderLegendEntry(v.state.renderer.Read.NewLayer("█", 0), "read ") + v.state.renderer.RenderLegendEntry(v.state.renderer.Write.NewLayer("▒", 0), "write ") +
		v.state.renderer.RenderLegendEntry(v.state.renderer.Uncached.NewLayer("░", 0), "uncached")
	selected, ok := v.turns.selectedRow()
	if area.IsEmpty() || !ok {
		return v.state.renderer.RenderPanel(panel)
	}
	availableWidth := panel.Inner().Width - scaleWidth
	barWidth := 1
	if availableWidth >= 60 || len(bars)*3 <= availableWidth {
		barWidth = 2
	}
	count := min(availableWidth/(barWidth+1), len(bars))
	selectedIndex := findTurnAt(bars, selected.Time)
	if unit == "call" && !v.turns.selectedKey.Known {
		selectedIndex = len(bars) - 1
	}
	first := max(min(len(bars)-count, selectedIndex-2), 0)

	var columns [][]widget.Layer
	var times []string
	var maxValue int64
	var markers, rates strings.Builder
	for i := first; i < first+count; i++ {
		turn := &bars[i]
		totals := model.SumCalls(turn.Calls)
		// Only the first call's read is drawn. The later calls of a tool loop reread the same tokens, which would
		// make writes invisible at this scale.
		var read int64
		if len(turn.Calls) > 0 {
			read = turn.Calls[0].CacheRead
		}
		maxValue = max(maxValue, read+totals.CacheWrite+totals.Input)
		columns = append(columns, []widget.Layer{
			v.state.renderer.Read.NewLayer("█", float64(read)), v.state.renderer.Write.NewLayer("▒", float64(totals.CacheWrite)),
			v.state.renderer.Uncached.NewLayer("░", float64(totals.Input)),
		})
		marker := widget.AlignLeft(v.renderTurnMarker(turn), barWidth)
		if i == selectedIndex && unit == "turn" && v.isTurnListFocused() {
			marker = v.state.renderer.Selection.RenderOver(widget.AlignLeft(cmp.Or(v.renderTurnMarker(turn), v.state.renderer.Accent.Render("▴")), barWidth))
		}
		markers.WriteString(marker + " ")
		rates.WriteString(v.state.renderer.RenderHitSpark(totals.HitRate(), barWidth) + " ")
		times = append(times, v.state.formatAxisTime(turn.Time))
	}
	if maxValue == 0 {
		return v.state.renderer.RenderPanel(panel, v.state.renderer.Dim.Render("No usage to draw."))
	}
	rowCount := panel.Inner().Height
	axisLines := []string{markers.String()}
	labels := map[int]string{0: format.Compact(maxValue)}
	if rowCount >= minHeightForRates {
		axisLines = append(axisLines, rates.String())
		labels[rowCount-2] = "hit"
	}
	axisLines = append(axisLines, v.state.renderer.Dim.Render(widget.RenderAxis(times, barWidth+1, availableWidth)))
	labels[rowCount-len(axisLines)-1] = "0"
	stacks := widget.RenderStackedBars(columns, float64(maxValue), rowCount-len(axisLines), barWidth, 1)
	return v.state.renderer.RenderPanel(panel, v.state.addScaleLabels(append(stacks, axisLines...), scaleWidth, labels)...)
}

// getChartBars returns one bar per turn, or one per call for a session with at most two turns.
func (v *liveView) getChartBars() (bars []model.Turn, unit string) {
	const maxTurnsForCallBars, maxCallBars = 2, 500
	if len(v.periodTurns) > maxTurnsForCallBars {
		return v.periodTurns, "turn"
	}
	for _, turn := range v.periodTurns {
		for i := max(len(turn.Calls)-maxCallBars, 0); i < len(turn.Calls); i++ {
			bars = append(bars, model.Turn{Time: turn.Calls[i].Time, FirstCallIndex: turn.FirstCallIndex + i, Calls: turn.Calls[i : i+1]})
		}
	}
	return bars, "call"
}

// formatAxisTime formats timestamp for an axis, with the date unless it is today.
func (s *sharedState) formatAxisTime(timestamp model.Millis) string {
	if timestamp.Midnight() == s.data.midnight {
		return timestamp.Time().Format("╵15:04")
	}
	return timestamp.Time().Format("╵Jan 2 15:04")
}

// renderTurnMarker returns the chart marker of turn, or "".
func (v *liveView) renderTurnMarker(turn *model.Turn) string {
	ref, ok := v.findAnnotatedCall(turn)
	switch {
	case turn.Trigger == model.Heartbeat:
		return v.state.renderer.RenderHeartbeatIcon()
	case ok:
		return v.state.renderer.RenderCallIcon(ref.Call())
	case turn.CountFailures() > 0:
		return v.state.renderer.Error.Render("✕")
	}
	return ""
}

func (v *liveView) renderDayChart(area widget.Rect) widget.Block {
	if area.IsEmpty() {
		return widget.Block{}
	}
	panel := v.state.newPanel(area, "Day", false)
	panel.Note = v.state.renderer.RenderTimelineLegend()
	padding := make([]string, max(area.Height-dayHeight, 0)/2)
	return v.state.renderer.RenderPanel(panel, append(padding, v.state.getPanelPage(panel).RenderTimeline(v.session)...)...)
}
