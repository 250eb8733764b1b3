package dashboard

import (
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// newNumericColumn returns a right-aligned column that sorts by value. dropPriority is as in widget.Column.
func newNumericColumn[Row any](title string, dropPriority int, getValue func(Row) float64, renderCell func(Row) string) listColumn[Row] {
	return listColumn[Row]{
		Column:     widget.Column{Title: title, IsRightAligned: true, DropPriority: dropPriority},
		getValue:   getValue,
		renderCell: func(row Row, _ int) string { return renderCell(row) },
	}
}

func newTimeColumn[Row any](title string, getTime func(Row) model.Millis, formatValue func(model.Millis) string) listColumn[Row] {
	return listColumn[Row]{
		Column:     widget.Column{Title: title, IsFixedWidth: true},
		getValue:   func(row Row) float64 { return float64(getTime(row)) },
		renderCell: func(row Row, _ int) string { return formatValue(getTime(row)) },
	}
}

// newMetricColumn returns the list column of metric.
func newMetricColumn[Row any](state *sharedState, metric present.Metric[Row], dropPriority int) listColumn[Row] {
	return newNumericColumn(metric.Title, dropPriority, metric.GetValue, func(row Row) string { return metric.RenderCell(state.renderer, row) })
}

// The dashboard's cost and loss columns.
var costMetric, lossMetric = present.NewCostMetric(present.DenseCells), present.NewLossMetric(present.DenseCells)

// totalsColumnBuilder builds the columns of a list whose rows each aggregate calls.
type totalsColumnBuilder[Row any] struct {
	state     *sharedState
	getTotals func(Row) model.Totals
}

// newColumn returns the column of metric, in which a row without calls is unknown.
func (c totalsColumnBuilder[Row]) newColumn(metric present.Metric[model.Totals], dropPriority int) listColumn[Row] {
	return newNumericColumn(metric.Title, dropPriority, func(row Row) float64 { return metric.GetValue(c.getTotals(row)) }, func(row Row) string {
		if totals := c.getTotals(row); totals.CallCount > 0 {
			return metric.RenderCell(c.state.renderer, totals)
		}
		return c.state.renderer.Dim.Render(model.Unknown)
	})
}
