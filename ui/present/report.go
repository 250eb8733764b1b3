package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

// ListReportNotes returns the assumptions and exclusions of a report. It is empty if the totals are exact.
func ListReportNotes(r *report.Report, costMode pricing.Mode) []string {
	notes := []string{}
	addNote := func(count int, noun, text string) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf(text, format.Plural(count, noun)))
		}
	}
	if slices.Contains(r.Dimensions(), report.Tool) || r.Scope.Dimension == report.Tool {
		notes = append(notes, "A tool's cost is what its results added to the prompt: written once, then read by each later call.")
	}
	if r.GroupBy == report.Origin && len(r.ThenBy) == 0 && slices.ContainsFunc(r.Groups, func(group *report.Group) bool {
		return group.Key == report.None && group.BreakCount > 0
	}) {
		notes = append(notes, report.None+" has the healthy calls, and breaks with no origin, such as an expired cache.")
	}
	notes = append(notes, DescribeMissingUsage(r.DataGaps)...)
	addNote(r.CompactionCount, "compaction", "Not counted: the cost of %s, which OpenClaw does not record.")
	addNote(r.Total.UnknownOutputCount, "call", "Not counted: the output of %s, which was not recorded.")
	if costMode != pricing.Never {
		addNote(r.Total.UnpricedCount, "call", "Not in the dollars: %s without a price.")
	}
	addNote(r.Total.SubscriptionCount, "call", "Not in the dollars: %s on a subscription. --cost always adds them.")
	addNote(r.AssumedBilledCount, "call", "A subscription may have paid for %s. The dollars assume per-token billing.")
	addNote(r.Total.EstimatedCount, "call", "~ is an estimate: list prices were used for %s.")
	addNote(r.Total.UnclassifiedCount, "call", "Not checked for breaks: %s with incomplete usage.")
	addNote(r.FutureCount, "call", "A clock was wrong: the files date %s in the future.")
	return notes
}

// DescribeMissingUsage returns a note for each kind of reply whose usage the totals lack.
func DescribeMissingUsage(gaps report.DataGaps) (notes []string) {
	if gaps.LogMissingCount > 0 {
		notes = append(notes, "Calls are missing from "+format.Plural(gaps.LogMissingCount, "turn")+
			": the logs of Codex or Claude Code were not found. See warmtop doctor.")
	}
	if gaps.ZeroUsageCount > 0 {
		notes = append(notes, "Not counted: "+format.Plural(gaps.ZeroUsageCount, "call")+" with no usage from the provider. See warmtop doctor.")
	}
	return notes
}

// DescribeToday formats today's cost and loss, in tokens if dollars are unknown.
func DescribeToday(today report.Row) string {
	if today.Calls == 0 && today.CostUSD.Known {
		return "no calls today"
	} else if today.Calls == 0 {
		return "today " + model.Unknown
	}
	text := "today "
	if today.CostUSD.Known && today.EstimatedCalls > 0 {
		text += "~"
	}
	text += format.CostOrTokens(today.CostUSD, today.Input+today.Output.Value+today.CacheRead+today.CacheWrite)
	if today.Breaks > 0 {
		text += ", lost " + format.CostOrTokens(today.WastedUSD, today.LostTokens)
	}
	return text
}

// DescribeNoCalls states that filter selects no call, and the time of the newest call.
func DescribeNoCalls(filter query.Filter, newest, now model.Millis) string {
	text := "No calls"
	if flags := FormatFilterFlags(filter); flags != "" {
		text += " match " + flags
	}
	if filter.Since != 0 || filter.Until != 0 {
		text += " in this period"
	}
	switch {
	case newest == 0 && filter.Agent == "" && filter.Session == "":
		return "No calls with usage were found. warmtop doctor says why."
	case newest == 0:
		return text + "."
	}
	subject := "The newest call"
	if filter.HasCallCriteria() {
		subject += " of any kind"
	}
	timing := newest.Time().Format("2006-01-02 15:04")
	if age := now.Sub(newest); age >= time.Minute {
		timing += ", " + format.Age(age) + " ago"
	}
	return text + ". " + subject + " was at " + timing + "."
}

// FormatFilterFlags returns the command-line flags of filter, except those of its period.
func FormatFilterFlags(filter query.Filter) string {
	var flags []string
	for _, flag := range [][2]string{
		{"agent", filter.Agent}, {"session", filter.Session}, {"model", filter.Model}, {"trigger", filter.Trigger},
	} {
		if flag[1] != "" {
			flags = append(flags, fmt.Sprintf("--%s %q", flag[0], flag[1]))
		}
	}
	return strings.Join(flags, " ")
}

// reportColumn is a report column and the function that formats its cells.
type reportColumn struct {
	widget.Column
	renderCell func(*report.Group) string
}

func (p Renderer) buildReportColumns(r *report.Report) (columns []reportColumn) {
	for i, dimension := range r.Dimensions() {
		longest := max(len(dimension), len(r.Total.Label))
		for _, group := range r.Groups {
			longest = max(longest, widget.Width(group.Labels[i]))
		}
		minWidth := max(p.Width*2/5/len(r.Dimensions()), 16)
		name := widget.Column{Title: string(dimension), Width: min(longest, minWidth), MaxWidth: min(longest, 48)}
		columns = append(columns, reportColumn{name, func(g *report.Group) string {
			if g.Labels == nil {
				return []string{g.Label, ""}[min(i, 1)]
			}
			return g.Labels[i]
		}})
		if dimension == report.Session && !r.GroupBy.IsPeriod() {
			columns = append(columns, reportColumn{
				widget.Column{Title: "last call", IsRightAligned: true, DropPriority: 6},
				func(g *report.Group) string { return p.Dim.Render(p.FormatTime(g.LastCallTime)) },
			})
		}
	}
	addGroupMetric := func(metric Metric[*report.Group], dropPriority int) {
		columns = append(columns, reportColumn{metric.NewColumn(dropPriority), func(g *report.Group) string { return metric.RenderCell(p, g) }})
	}
	addMetric := func(metric Metric[model.Totals], dropPriority int) {
		columns = append(columns, reportColumn{metric.NewColumn(dropPriority), func(g *report.Group) string { return metric.RenderCell(p, g.Totals) }})
	}
	isByTool := slices.Contains(r.Dimensions(), report.Tool)
	if isByTool {
		results, added, resent := NewToolMetrics(format.Count)
		addGroupMetric(results, 0)
		addGroupMetric(added, 0)
		addGroupMetric(resent, 1)
	} else {
		input, read, write, output := NewTokenMetrics(format.Compact)
		addMetric(CallsMetric, 0)
		addMetric(input, 4)
		addMetric(read, 1)
		addMetric(write, 1)
		addMetric(output, 5)
		addMetric(HitRateMetric, 0)
	}
	if r.Total.PricedCount() > 0 {
		addMetric(NewCostMetric(FullCells), 0)
	}
	if !isByTool {
		addMetric(NewLossMetric(FullCells), 0)
	}
	return columns
}

// renderReportTable renders the groups and their sum. Each row's bar shows the loss in a separate style.
func (p Renderer) renderReportTable(r *report.Report) []string {
	getMagnitude := func(group *report.Group) float64 {
		if r.Total.PricedCount() > 0 {
			return group.CostUSD
		}
		return float64(group.Tokens())
	}
	columns := p.buildReportColumns(r)
	var largest float64
	var rows [][]string
	for _, group := range slices.Concat(r.Groups, []*report.Group{r.SumGroups()}) {
		cells := make([]string, len(columns)+1)
		for i, column := range columns {
			cells[i] = column.renderCell(group)
		}
		rows = append(rows, cells)
	}
	for _, group := range r.Groups {
		largest = max(largest, getMagnitude(group))
	}
	var layout []widget.Column
	for _, column := range columns {
		layout = append(layout, column.Column)
	}
	table := widget.MeasureTable(append(layout, widget.Column{Width: 8, MaxWidth: 40, DropPriority: 3}), rows, p.Width)
	lines := []string{table.RenderHeader(p.Palette)}
	for i, group := range r.Groups {
		rows[i][len(columns)] = p.RenderCostBar(model.Ratio(getMagnitude(group), largest).Value,
			model.Ratio(group.WastedUSD, group.CostUSD).Value, table.ColumnWidth(len(columns)))
		lines = append(lines, table.RenderRow(rows[i]...))
	}
	return append(lines, p.Bold.RenderOver(table.RenderRow(rows[len(r.Groups)]...)))
}

// RenderCostBreakdown renders the components of a report's cost and the month's projection.
func (p Renderer) RenderCostBreakdown(r *report.Report, projection report.Projection) (lines []string) {
	if total := r.Total; total.Breakdown.Total() > 0 {
		layers := []widget.Layer{
			p.Read.NewLayer("█", total.Breakdown.CacheRead), p.Write.NewLayer("▒", total.Breakdown.CacheWrite),
			p.Uncached.NewLayer("░", total.Breakdown.Input), p.Accent.NewLayer("▓", total.Breakdown.Output),
		}
		var legend []string
		for i, name := range []string{"read", "write", "input", "output"} {
			if layers[i].Value > 0 {
				legend = append(legend, p.RenderLegendEntry(layers[i], name+" ")+format.USD(layers[i].Value))
			}
		}
		lines = append(lines, widget.RenderStackedRow(layers, min(p.Width, 100)))
		perLine := len(legend)
		if widget.Width(strings.Join(legend, "   ")) > p.Width {
			perLine = 2
		}
		for keys := range slices.Chunk(legend, perLine) {
			lines = append(lines, strings.Join(keys, "   "))
		}
		lines = append(lines, p.renderCacheSaving(&total))
	}
	if projection.ProjectedUSD.Value > 0 {
		lines = append(lines, "this month "+format.OptionalUSD(projection.MonthToDateUSD)+" so far, about "+
			p.Bold.Render(format.OptionalUSD(projection.ProjectedUSD))+" by its end")
	}
	return lines
}

func (p Renderer) renderCacheSaving(total *report.Group) string {
	saved := "caching saved " + p.Read.Render(format.USD(total.SavedUSD))
	if total.Cached() == 0 {
		saved = "nothing was cached"
	} else if total.SavedUSD < 0 {
		saved = "caching cost " + p.Write.Render(format.USD(-total.SavedUSD)) + " extra"
	}
	if total.BreakCount == 0 {
		return saved
	}
	return p.Join(saved, "breaks lost "+p.RenderLoss(total.Totals, FullCells))
}

// RenderReport renders the table, cost breakdown and notes of r.
func (p Renderer) RenderReport(r *report.Report, snapshot *session.Snapshot) []string {
	var table, spending, notes []string
	switch {
	case r.Total.CallCount == 0 && r.ZeroUsageCount == 0:
		return p.RenderNoCalls(snapshot, r.Filter)
	case r.Total.CallCount == 0:
		table = []string{"The cost and the tokens are unknown."}
	case len(r.Groups) == 0:
		return []string{"No tool's result was sent in these calls."}
	default:
		table = p.renderReportTable(r)
		spending = p.RenderCostBreakdown(r, r.Projection)
	}
	if slices.Contains(r.Dimensions(), report.Tool) {
		spending = []string{"Tool results were " + describeToolShare(r)}
	}
	for _, note := range ListReportNotes(r, snapshot.CostMode) {
		notes = append(notes, p.RenderNote(note)...)
	}
	for _, paragraph := range [][]string{spending, notes} {
		if paragraph != nil {
			table = slices.Concat(table, []string{""}, paragraph)
		}
	}
	return table
}

func describeToolShare(r *report.Report) string {
	tools := r.SumGroups()
	if r.Total.CostUSD > 0 && tools.Cost().Known {
		return format.OptionalPercent(model.Ratio(tools.CostUSD, r.Total.CostUSD)) + " of the " + FormatCost(r.Total.Totals, FullCells) + " spent."
	}
	return format.OptionalPercent(model.Ratio(tools.Prompt(), r.Total.Prompt())) + " of the " + format.Compact(r.Total.Prompt()) + " tokens sent."
}

// RenderNoCalls renders the reason that filter selects no call.
func (p Renderer) RenderNoCalls(snapshot *session.Snapshot, filter query.Filter) []string {
	if len(snapshot.Agents) == 0 && filter.Agent == "" && filter.Session == "" {
		return p.RenderEmptyState(snapshot)
	}
	return widget.Wrap("", DescribeNoCalls(filter, snapshot.NewestCallTime, p.Now), p.Width)
}

// OnlyDeletedSessions explains why totals have calls where no session is listed.
const OnlyDeletedSessions = "No current session. The calls of deleted sessions still count in totals."

// RenderNoSessions is RenderNoCalls for a command that shows only current sessions.
func (p Renderer) RenderNoSessions(snapshot *session.Snapshot, filter query.Filter) []string {
	coversAllCalls := filter.Since == 0 && filter.Until == 0 && !filter.HasCallCriteria()
	isDeleted := func(session *model.Session) bool { return session.IsDeleted }
	if coversAllCalls && snapshot.NewestCallTime != 0 || slices.ContainsFunc(filter.FilterSessions(snapshot.Sessions), isDeleted) {
		return widget.Wrap("", OnlyDeletedSessions, p.Width)
	}
	return p.RenderNoCalls(snapshot, filter)
}

// RenderEmptyState renders the searched directories and the next steps, for a snapshot with no session.
func (p Renderer) RenderEmptyState(snapshot *session.Snapshot) []string {
	lines := []string{p.Bold.Render("No OpenClaw sessions yet."), ""}
	for _, gateway := range snapshot.Gateways {
		lines = append(lines, p.RenderField("Looked in", 11, cmp.Or(gateway.StateDir, "the files given"))...)
	}
	return append(append(lines, ""), p.RenderNote("Send your agent a message and it will appear. If OpenClaw keeps its state elsewhere, "+
		"run warmtop PATH or warmtop --profile NAME. To look around without it, run warmtop demo.")...)
}
