package dashboard

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

func (v *liveView) buildSessionColumns() []listColumn[*sessionNode] {
	const countdownWidth = 11
	getCard := func(node *sessionNode) status.Card {
		return v.state.data.cardBuilder.BuildCard(node.session, v.state.renderer.Now)
	}
	builder := totalsColumnBuilder[*sessionNode]{v.state, func(node *sessionNode) model.Totals { return node.totals }}
	return []listColumn[*sessionNode]{
		{
			Column:     widget.Column{Title: "session", Width: 25, MaxWidth: 44},
			renderCell: v.renderNodeName,
			getText:    func(node *sessionNode) string { return node.session.Name() },
		},
		{
			Column: widget.Column{Title: "model", Width: 17, MaxWidth: 26, DropPriority: widget.DropEarly + 2},
			renderCell: func(node *sessionNode, _ int) string {
				return v.state.renderer.Dim.Render(format.ModelName(getCard(node).Model.String()))
			},
			getText: func(node *sessionNode) string { return getCard(node).Model.Value },
		},
		{
			Column: widget.Column{Title: "cache", Width: countdownWidth, MaxWidth: 24, IsFixedWidth: true},
			renderCell: func(node *sessionNode, availableWidth int) string {
				if availableWidth < countdownWidth+4 {
					availableWidth = 0
				}
				return v.state.renderer.RenderCacheGauge(getCard(node), availableWidth-countdownWidth-1)
			},
			getValue: func(node *sessionNode) float64 { return float64(getCard(node).ExpiresAt) },
		},
		{
			Column: widget.Column{Title: "heartbeat", DropPriority: 4, IsOptional: true},
			renderCell: func(node *sessionNode, _ int) string {
				if card := getCard(node); card.NextHeartbeatAt != 0 {
					return v.state.renderer.RenderNextHeartbeat(card)
				}
				return ""
			},
		},
		newNumericColumn("context", widget.DropEarly+1, func(node *sessionNode) float64 { return float64(getCard(node).ContextUsed.Value) },
			func(node *sessionNode) string { return present.FormatContextUsage(getCard(node)) }),
		builder.newColumn(present.HitRateMetric, 5),
		builder.newColumn(costMetric, 2),
		builder.newColumn(lossMetric, 3),
		newNumericColumn("last", widget.DropEarly, func(node *sessionNode) float64 { return float64(node.lastEventTime) },
			func(node *sessionNode) string {
				return v.state.renderer.Dim.Render(format.Age(v.state.renderer.Now.Sub(node.lastEventTime)))
			}),
	}
}

// renderNodeName shows the node's name, its depth in the tree, and the number of its children.
func (v *liveView) renderNodeName(node *sessionNode, availableWidth int) string {
	name := node.session.Name()
	if node.isGroup && node.session.Job == "" {
		name = node.session.Label() + " tasks"
	}
	var prefix, suffix string
	if node.parent != nil {
		prefix = widget.Spaces(2*node.depth()-2) + v.state.renderer.Border.Render("└ ")
		name = strings.TrimPrefix(name, node.parent.session.Label()+":")
	}
	if node.parent != nil && node.session.Job != "" {
		name = v.state.renderer.FormatTime(node.session.StartTime)
	}
	if node.session.IsArchived && !node.isGroup {
		name = v.state.renderer.Dim.Render(name)
	}
	if count := len(node.children); count > 0 {
		suffix = v.renderChildCount(node, availableWidth-widget.Width(prefix+name))
	}
	if v.state.data.cardBuilder.BuildCard(node.session, v.state.renderer.Now).InFlightSince != 0 {
		suffix += v.state.renderer.Accent.Render(" ◌")
	}
	return prefix + widget.Truncate(name, availableWidth-widget.Width(prefix+suffix)) + suffix
}

func (v *liveView) renderChildCount(node *sessionNode, availableWidth int) string {
	sign, noun := " +", "subagent"
	if v.expanded[node.key()] {
		sign = " −"
	}
	if node.isGroup && node.session.Job != "" {
		noun = "run"
	}
	count := format.Plural(len(node.children), noun)
	if widget.Width(sign+count) > availableWidth {
		count = format.Count(len(node.children))
	}
	return v.state.renderer.Accent.Render(sign) + v.state.renderer.Dim.Render(count)
}

func (v *liveView) buildTurnColumns() []listColumn[*model.Turn] {
	builder := totalsColumnBuilder[*model.Turn]{v.state, func(turn *model.Turn) model.Totals { return model.SumCalls(turn.Calls) }}
	input, read, write, _ := present.NewTokenMetrics(format.Count)
	return []listColumn[*model.Turn]{
		newTimeColumn("time", func(turn *model.Turn) model.Millis { return turn.Time }, v.state.renderer.FormatTime),
		builder.newColumn(present.CallsMetric, widget.DropEarly+2),
		builder.newColumn(input, widget.DropEarly+1),
		builder.newColumn(read, 5),
		builder.newColumn(write, 4),
		builder.newColumn(present.HitRateMetric, 1),
		builder.newColumn(costMetric, 2),
		{Column: widget.Column{Title: "note", Width: 27, MaxWidth: 90}, renderCell: v.renderTurnNote},
	}
}

func (v *liveView) renderTurnNote(turn *model.Turn, availableWidth int) string {
	if turn.Trigger == model.Heartbeat {
		availableWidth -= 2
	}
	var cause, failures, kind string
	if ref, ok := v.findAnnotatedCall(turn); ok {
		cause = v.state.renderer.WithWidth(availableWidth).RenderCause(ref, v.state.summarizeBreak(ref))
	}
	if len(turn.Calls) > 0 && turn.Calls[0].PrecedingFlags.Has(model.AfterCompaction) && turn.Calls[0].Cause != model.Compaction {
		kind = v.state.renderer.Cold.Render("compacted")
	}
	if failed := turn.CountFailures(); failed > 1 {
		failures = v.state.renderer.RenderZeroUsageNote(model.Failed) + fmt.Sprintf(" ×%d", failed)
	} else if len(turn.ZeroUsageRequests) > 0 {
		failures = v.state.renderer.RenderZeroUsageNote(turn.ZeroUsageRequests[0].Flags)
	}
	note := v.state.renderer.Join(cause, kind, failures)
	if turn.Trigger == model.Heartbeat {
		return v.state.renderer.RenderHeartbeatIcon() + " " + cmp.Or(note, v.state.renderer.Dim.Render("heartbeat"))
	}
	return cmp.Or(note, v.state.renderer.Dim.Render(present.FormatTurnTools(v.session, *turn)))
}
