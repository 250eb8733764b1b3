package present

import (
	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

// Metric is a numeric column that the commands' tables and the dashboard's lists share.
type Metric[Row any] struct {
	Title string
	// GetValue returns the sort key of a row.
	GetValue   func(Row) float64
	RenderCell func(Renderer, Row) string
}

// NewColumn returns the right-aligned table column of m. dropPriority is as in widget.Column.
func (m Metric[Row]) NewColumn(dropPriority int) widget.Column {
	return widget.Column{Title: m.Title, IsRightAligned: true, DropPriority: dropPriority}
}

func newCountMetric[Row any](title string, getCount func(Row) int64, formatCount func(int64) string) Metric[Row] {
	return Metric[Row]{
		title,
		func(row Row) float64 { return float64(getCount(row)) },
		func(_ Renderer, row Row) string { return formatCount(getCount(row)) },
	}
}

// CellStyle selects between the two forms of a cost or loss cell.
type CellStyle uint8

// The values of CellStyle. DenseCells abbreviates "tokens", leaves a zero loss empty, and gives an unknown cost in
// tokens.
const (
	FullCells CellStyle = iota
	DenseCells
)

// CallsMetric and HitRateMetric are the call count and the hit rate.
var (
	CallsMetric   = newCountMetric("calls", func(t model.Totals) int64 { return int64(t.CallCount) }, format.Count)
	HitRateMetric = Metric[model.Totals]{
		"hit",
		func(t model.Totals) float64 { return t.HitRate().Value },
		func(p Renderer, t model.Totals) string { return p.RenderHitRate(t.HitRate()) },
	}
)

// NewTokenMetrics returns the metrics of the four token counts, formatted with formatCount.
func NewTokenMetrics(formatCount func(int64) string) (input, read, write, output Metric[model.Totals]) {
	output = newCountMetric("output", func(t model.Totals) int64 { return t.Output }, formatCount)
	output.RenderCell = func(_ Renderer, t model.Totals) string { return format.Optional(t.KnownOutput(), formatCount) }
	return newCountMetric("input", func(t model.Totals) int64 { return t.Input }, formatCount),
		newCountMetric("read", func(t model.Totals) int64 { return t.CacheRead }, formatCount),
		newCountMetric("write", func(t model.Totals) int64 { return t.CacheWrite }, formatCount),
		output
}

// NewToolMetrics returns the metrics of a report by tool. formatResults formats the result count.
func NewToolMetrics(formatResults func(int64) string) (results, added, resent Metric[*report.Group]) {
	return newCountMetric("results", func(g *report.Group) int64 { return int64(g.ResultCount) }, formatResults),
		newCountMetric("added", func(g *report.Group) int64 { return g.AddedTokens }, format.Compact),
		newCountMetric("sent again", func(g *report.Group) int64 { return g.Prompt() - g.AddedTokens }, format.Compact)
}

// NewCostMetric returns the metric of the cost.
func NewCostMetric(style CellStyle) Metric[model.Totals] {
	return Metric[model.Totals]{
		"cost",
		func(t model.Totals) float64 { return computeSortValue(t.CostUSD, t.Tokens()) },
		func(_ Renderer, t model.Totals) string { return FormatCost(t, style) },
	}
}

// NewLossMetric returns the metric of the loss from breaks.
func NewLossMetric(style CellStyle) Metric[model.Totals] {
	return Metric[model.Totals]{
		"lost",
		func(t model.Totals) float64 { return computeSortValue(t.WastedUSD, t.LostTokens) },
		func(p Renderer, t model.Totals) string { return p.RenderLoss(t, style) },
	}
}

// computeSortValue orders amounts by usd, and by tokens where usd is zero.
func computeSortValue(usd float64, tokens int64) float64 {
	const usdPerToken = 1e-15
	return usd + usdPerToken*float64(tokens)
}

// FormatCost formats the cost in totals, with "~" if it is an estimate.
func FormatCost(totals model.Totals, style CellStyle) string {
	if style == DenseCells && !totals.Cost().Known {
		return format.Compact(totals.Tokens()) + " tok"
	}
	return format.Estimate(totals.Cost(), totals.EstimatedCount > 0)
}

// RenderLoss renders the loss from the breaks in totals, in tokens if dollars are unknown.
func (p Renderer) RenderLoss(totals model.Totals, style CellStyle) string {
	switch wasted := totals.Wasted(); {
	case !totals.AreBreaksKnown():
		return p.Dim.Render(model.Unknown)
	case totals.BreakCount > 0 && style == DenseCells && !wasted.Known:
		return p.Write.Render(format.Compact(totals.LostTokens) + " tok")
	case totals.BreakCount > 0:
		return p.Write.Render(FormatLoss(totals))
	case style == DenseCells:
		return ""
	case wasted.Known:
		return format.USD(wasted.Value)
	}
	return "0"
}

// RenderCostBar renders ratio as a bar of width cells. The first lossRatio of the bar has the style of a loss.
func (p Renderer) RenderCostBar(ratio, lossRatio float64, width int) string {
	lossCells := int(ratio*float64(width)*lossRatio + 0.5)
	return p.Write.Render(widget.Repeat("═", lossCells)) +
		p.Accent.Render(widget.RenderBar(ratio-float64(lossCells)/float64(max(width, 1)), width))
}
