package dashboard

import (
	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

func (v *costsView) buildColumns() []listColumn[*report.Group] {
	type group = *report.Group
	builder := totalsColumnBuilder[group]{v.state, func(g group) model.Totals { return g.Totals }}
	name := listColumn[group]{
		Column: widget.Column{Title: string(v.grouping), Width: 24, MaxWidth: 44},
		renderCell: func(g group, availableWidth int) string {
			if v.grouping == report.Model && len(g.Label) > availableWidth {
				return format.ModelName(g.Label)
			}
			return g.Label
		},
		getText: func(g group) string { return g.Label },
	}
	if v.grouping.IsPeriod() {
		name = newTimeColumn(string(v.grouping), func(g group) model.Millis { return g.Start },
			func(start model.Millis) string { return start.Time().Format(periodFormats[v.grouping].rowLayout) })
	}
	bar := listColumn[group]{Column: widget.Column{Width: 8, MaxWidth: 48, DropPriority: 4}, renderCell: v.renderBar}
	if v.grouping == report.Tool {
		results, added, resent := present.NewToolMetrics(format.Compact)
		return []listColumn[group]{
			name, newMetricColumn(v.state, results, 2), newMetricColumn(v.state, added, 1), newMetricColumn(v.state, resent, 3),
			builder.newColumn(costMetric, 0), bar,
		}
	}
	input, read, write, output := present.NewTokenMetrics(format.Compact)
	return []listColumn[group]{
		name, builder.newColumn(present.CallsMetric, 3), builder.newColumn(input, widget.DropEarly+1),
		builder.newColumn(read, widget.DropEarly+1), builder.newColumn(write, widget.DropEarly), builder.newColumn(output, widget.DropEarly+2),
		builder.newColumn(present.HitRateMetric, 2), builder.newColumn(costMetric, 0), builder.newColumn(lossMetric, 1), bar,
	}
}

// renderBar draws the row's cost as a bar, with the part lost to breaks highlighted.
func (v *costsView) renderBar(group *report.Group, availableWidth int) string {
	return v.state.renderer.RenderCostBar(model.Ratio(v.getBarValue(group), v.maxBarValue).Value, v.computeLossRatio(group), availableWidth)
}
