package present

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

// FormatTurnTools lists the tools that a turn called, as in "read ×3, exec".
func FormatTurnTools(session *model.Session, turn model.Turn) string {
	var names []string
	counts := map[string]int{}
	for i := range turn.Calls {
		for _, name := range session.GetToolNames(turn.Calls[i].ToolListKey) {
			if counts[name]++; counts[name] == 1 {
				names = append(names, name)
			}
		}
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] = fmt.Sprintf("%s ×%d", name, counts[name])
		}
	}
	return strings.Join(names, ", ")
}

// FormatCallTools lists a call's tools with the tokens that their results added, as in "read +2.7k, exec +80".
func FormatCallTools(ref model.CallRef) string {
	var uses []string
	var sharedTokens int32
	for _, toolUse := range ref.Session.GetToolUses(ref.Index) {
		if toolUse.IsEvenSplit {
			sharedTokens += toolUse.Tokens
		} else if toolUse.Tokens > 0 {
			toolUse.Name += " +" + format.Compact(toolUse.Tokens)
		}
		uses = append(uses, toolUse.Name)
	}
	if sharedTokens > 0 {
		return strings.Join(uses, ", ") + " +" + format.Compact(sharedTokens) + " together"
	}
	return strings.Join(uses, ", ")
}

// DescribeTurnEvents lists the commands that preceded turn and the workspace files that it edited.
func DescribeTurnEvents(session *model.Session, turn model.Turn) string {
	if len(turn.Calls) == 0 {
		return ""
	}
	var since model.Millis
	if turn.FirstCallIndex > 0 {
		since = session.Calls[turn.FirstCallIndex-1].Time
	}
	var events []string
	var edited model.BitSet[model.SectionIndex]
	for _, event := range session.Events {
		switch {
		case event.Time <= since || event.Time > turn.Calls[len(turn.Calls)-1].Time:
		case event.Kind == model.CommandEvent:
			events = append(events, "after "+event.To)
		case event.Kind == model.EditEvent:
			edited |= model.NewSectionSet(event.To)
		}
	}
	if edited != 0 {
		events = append(events, "edited "+formatSections(edited))
	}
	return strings.Join(events, ", ")
}

// usageMetrics are the metrics of a call or turn.
var usageMetrics = func() []Metric[model.Totals] {
	input, read, write, output := NewTokenMetrics(format.Count)
	return []Metric[model.Totals]{input, read, write, output, HitRateMetric, NewCostMetric(FullCells)}
}()

// UsageColumns are the columns of RenderUsageCells. The widths fit most calls.
var UsageColumns = func() (columns []widget.Column) {
	for i, layout := range []struct{ width, dropPriority int }{{5, 1}, {7, 0}, {6, 0}, {6, widget.DropEarly}, {4, 0}, {6, 0}} {
		columns = append(columns, usageMetrics[i].NewColumn(layout.dropPriority))
		columns[i].Width = layout.width
	}
	return columns
}()

// RenderUsageCells renders the UsageColumns of a call or turn. The cacheWrite of a break is highlighted.
func (p Renderer) RenderUsageCells(totals model.Totals) []string {
	const writeIndex = 2
	if totals.CallCount == 0 {
		return slices.Repeat([]string{p.Dim.Render(model.Unknown)}, len(usageMetrics))
	}
	cells := make([]string, len(usageMetrics))
	for i, metric := range usageMetrics {
		cells[i] = metric.RenderCell(p, totals)
	}
	if totals.BreakCount > 0 {
		cells[writeIndex] = p.Write.Render(cells[writeIndex])
	}
	return cells
}

// RenderCauseIcon returns the icon of cause.
func (p Renderer) RenderCauseIcon(cause model.Cause) string {
	switch {
	case cause == model.Healthy:
		return " "
	case cause == model.ColdStart:
		return p.Dim.Render("○")
	case cause.IsExpected():
		return p.Cold.Render("△")
	}
	return p.Error.Render("▲")
}

// RenderCallIcon returns the icon of call. A fallback changes the model, but is shown as an unexpected break.
func (p Renderer) RenderCallIcon(call *model.Call) string {
	if call.Origin == model.Fallback {
		return p.RenderCauseIcon(model.Unexplained)
	}
	return p.RenderCauseIcon(call.Cause)
}

// RenderHeartbeatIcon returns the icon of a heartbeat.
func (p Renderer) RenderHeartbeatIcon() string { return p.Uncached.Render("♥") }

// FormatCallLoss formats the loss from the break of call.
func FormatCallLoss(call *model.Call) string {
	if call.Wasted().Known {
		return "+" + format.USD(call.WastedUSD)
	}
	return format.Compact(call.LostTokens) + " lost"
}

// RenderCause renders the cause of a call's break. A non-empty summary replaces the description from the
// transcript.
func (p Renderer) RenderCause(ref model.CallRef, summary string) string {
	call := ref.Call()
	if summary == "" {
		summary = DescribeBreak(ref)
	}
	switch {
	case call.Cause == model.Healthy:
		return ""
	case !call.IsBreak():
		return p.RenderCallIcon(call) + " " + p.Dim.Render(summary)
	}
	note := p.RenderCallIcon(call) + " " + summary
	lost := " " + p.Write.Render(FormatCallLoss(call))
	if widget.Width(note+lost) > p.Width {
		return note
	}
	return note + lost
}

// RenderTurn renders at most limit requests of turn with their tool calls, followed by any command or edit.
func (p Renderer) RenderTurn(session *model.Session, turn model.Turn, limit int) []string {
	var rows [][]string
	addRow := func(request *model.Request, totals model.Totals, note string) {
		duration := format.Optional(model.NonZero(request.End().Sub(request.Time)), model.FormatDuration)
		rows = append(rows, slices.Concat([]string{request.Time.Time().Format(time.TimeOnly)}, p.RenderUsageCells(totals),
			[]string{p.Dim.Render(duration), note}))
	}
	callIndex, zeroUsage := 0, turn.ZeroUsageRequests
	for len(rows) < limit && (callIndex < len(turn.Calls) || len(zeroUsage) > 0) {
		if len(zeroUsage) > 0 && (callIndex == len(turn.Calls) || zeroUsage[0].Time < turn.Calls[callIndex].Time) {
			addRow(zeroUsage[0].Request, model.Totals{}, p.RenderZeroUsageNote(zeroUsage[0].Flags))
			zeroUsage = zeroUsage[1:]
			continue
		}
		call := &turn.Calls[callIndex]
		ref := model.CallRef{Session: session, Index: turn.FirstCallIndex + callIndex}
		note := p.Join(p.RenderCause(ref, ""), FormatCallTools(ref))
		if call.Flags.Has(model.Failed) {
			note = p.Join(p.RenderZeroUsageNote(call.Flags), note)
		}
		addRow(call.Request, model.SumCalls(turn.Calls[callIndex:callIndex+1]), note)
		callIndex++
	}
	lines := p.RenderTable(slices.Concat([]widget.Column{{Title: "call"}}, UsageColumns,
		[]widget.Column{{Title: "took", IsRightAligned: true, DropPriority: widget.DropEarly + 1}, {Title: "note", Width: 18, MaxWidth: 80}}), rows, p.Width)
	if remainingCount := len(turn.Calls) - callIndex + len(zeroUsage); remainingCount > 0 {
		lines = append(lines, p.Dim.Render("… and "+format.Plural(remainingCount, "more request")))
	}
	if events := DescribeTurnEvents(session, turn); events != "" {
		lines = append(lines, p.Dim.Render(widget.Truncate(events, p.Width)))
	}
	return lines
}

// RenderZeroUsageNote renders the note for a request that failed or reported no usage.
func (p Renderer) RenderZeroUsageNote(flags model.Flags) string {
	if flags.Has(model.Failed) {
		return p.Error.Render("✕ failed")
	}
	return p.Dim.Render("no usage reported")
}
