package dashboard

import (
	"slices"

	"github.com/warmtop/warmtop/core/analysis/breaks"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// reasonRow is a row of the ranking: a group of breaks, or a pattern without a group.
type reasonRow struct {
	key                 reasonKey
	title, summary, fix string
	// One of group and pattern is set.
	group   *breaks.Group
	pattern *breaks.Pattern
	totals  model.Totals
}

type reasonKey struct {
	breaks.GroupKey
	agent, model string
}

type ranking struct {
	breaks.Result
	reasons []*reasonRow
}

// rankReasons groups the breaks of sessions. Patterns follow the actionable groups, since most patterns are
// actionable too.
func rankReasons(snapshot *session.Snapshot, sessions []*model.Session, filter query.Filter) *ranking {
	ranked := &ranking{Result: breaks.Analyze(slices.Values(sessions), filter, breaks.Options{})}
	actionable := 0
	for _, group := range ranked.Groups {
		ranked.reasons = append(ranked.reasons, &reasonRow{
			key:     reasonKey{GroupKey: group.GroupKey},
			title:   present.FormatGroupTitle(group),
			summary: present.DescribeGroupEvidence(group),
			fix:     present.DescribeGroupFix(group, snapshot.GetGateway(group.Worst.Session.AgentID).Resolver),
			group:   &group,
			totals:  ranked.normalizeUnit(group.Totals),
		})
		if group.Category == breaks.Actionable {
			actionable++
		}
	}
	var patterns []*reasonRow
	for _, pattern := range ranked.Patterns {
		if pattern.IsGrouped() {
			continue
		}
		finding := present.DescribePattern(pattern, snapshot.GetGateway(pattern.FirstCall.Session.AgentID).Resolver)
		patterns = append(patterns, &reasonRow{
			key:     reasonKey{breaks.GroupKey{Pattern: pattern.Kind}, pattern.FirstCall.Original().Session.Label(), pattern.FirstCall.Original().Call().Name()},
			title:   present.FormatPatternTitle(pattern),
			summary: finding.Summary,
			fix:     finding.Fix,
			pattern: &pattern,
			totals:  model.Totals{CallCount: pattern.CallCount},
		})
	}
	ranked.reasons = slices.Insert(ranked.reasons, actionable, patterns...)
	return ranked
}

// normalizeUnit clears the USD loss in totals if the ranking is by tokens, so that all rows have one unit.
func (r *ranking) normalizeUnit(totals model.Totals) model.Totals {
	if !r.IsMostlyPriced() {
		totals.PricedBreakCount, totals.WastedUSD = 0, 0
	}
	return totals
}

func (s *sharedState) renderReasonMarker(r *reasonRow) string {
	switch {
	case r.pattern != nil:
		return s.renderer.RenderPatternIcon(*r.pattern)
	case len(r.group.Patterns) > 0:
		return s.renderer.RenderPatternIcon(r.group.Patterns[0])
	}
	return s.renderer.RenderCallIcon(r.group.Worst.Call())
}

func (v *breaksView) buildReasonColumns() []listColumn[*reasonRow] {
	builder := totalsColumnBuilder[*reasonRow]{v.state, func(r *reasonRow) model.Totals { return r.totals }}
	return []listColumn[*reasonRow]{
		{
			Column:     widget.Column{Title: "reason", Width: 34, MaxWidth: 44},
			renderCell: func(r *reasonRow, _ int) string { return v.state.renderReasonMarker(r) + " " + r.title },
			getText:    func(r *reasonRow) string { return r.title },
		},
		builder.newColumn(present.CallsMetric, 1),
		builder.newColumn(lossMetric, 0),
		{Column: widget.Column{Width: 16, MaxWidth: 40, DropPriority: widget.DropEarly}, renderCell: v.renderReasonNote},
	}
}

// renderReasonNote draws a bar for an actionable reason, and a label for any other.
func (v *breaksView) renderReasonNote(r *reasonRow, availableWidth int) string {
	if r.pattern != nil {
		return v.state.renderer.Dim.Render(r.pattern.Agent)
	}
	switch r.group.Category {
	case breaks.Unavoidable:
		return v.state.renderer.Dim.Render("no setting helps")
	case breaks.Expected:
		return v.state.renderer.Dim.Render("expected")
	case breaks.Unknown:
		return v.state.renderer.Dim.Render("reason unknown")
	case breaks.Actionable:
	}
	first := v.ranking.reasons[0].totals
	ratio := model.Ratio(r.totals.LostTokens, first.LostTokens)
	if v.ranking.IsMostlyPriced() {
		ratio = model.Ratio(r.totals.WastedUSD, first.WastedUSD)
	}
	return v.state.renderer.Write.Render(widget.RenderBar(ratio.Value, availableWidth))
}

func (v *breaksView) buildCallColumns() []listColumn[model.CallRef] {
	builder := totalsColumnBuilder[model.CallRef]{v.state, func(ref model.CallRef) model.Totals {
		return model.SumCalls(ref.Session.Calls[ref.Index : ref.Index+1])
	}}
	return []listColumn[model.CallRef]{
		newTimeColumn("time", func(ref model.CallRef) model.Millis { return ref.Call().Time }, v.state.renderer.FormatTime),
		{
			Column:     widget.Column{Title: "session", Width: 12, MaxWidth: 22, DropPriority: 1},
			renderCell: func(ref model.CallRef, _ int) string { return ref.Session.Name() },
			getText:    func(ref model.CallRef) string { return ref.Session.Name() },
		},
		{Column: widget.Column{Title: "what", Width: 16, MaxWidth: 60}, renderCell: func(ref model.CallRef, _ int) string {
			label := v.state.summarizeBreak(ref)
			if v.listedReason.key.Pattern != "" {
				label = v.listedReason.title
			}
			if ref.Call().Trigger == model.Heartbeat {
				return v.state.renderer.RenderHeartbeatIcon() + " " + label
			}
			return label
		}},
		builder.newColumn(lossMetric, 0),
	}
}
