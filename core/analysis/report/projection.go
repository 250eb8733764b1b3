package report

import (
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

// Projection is the month-to-date cost, and the month's total extrapolated from today and the seven days before it.
// Both are unknown unless the report's period covers the month to date.
type Projection struct {
	Month          string                  `json:"month"`
	MonthToDateUSD model.Optional[float64] `json:"soFarUsd"`
	ProjectedUSD   model.Optional[float64] `json:"projectedUsd"`
}

// projector accumulates the inputs of a Projection.
type projector struct {
	query.Period
	now, rateStart model.Millis
	coversMonth    bool
	firstCallTime  model.Millis
	monthToDate    model.Totals
	recentUSD      float64
}

func newProjector(filter query.Filter, now model.Millis) projector {
	m := projector{Period: query.GetMonth(now), now: now, firstCallTime: now}
	m.coversMonth = filter.Covers(m.Start) && filter.Covers(now)
	m.rateStart = max(now.DayStart(-7), filter.Since)
	return m
}

// addSession adds the calls of session in the period of filter, which is part of the report's.
func (m *projector) addSession(session *model.Session, filter query.Filter) {
	if first, end := filter.GetCallRange(session); !m.coversMonth || first == end {
		return
	}
	m.firstCallTime = min(m.firstCallTime, session.FirstCallTime)
	filter.Since, filter.Until = max(filter.Since, min(m.Start, m.rateStart)), model.MinTime(filter.Until, m.now.AddClockSkew())
	for _, call := range filter.IterateCalls(session) {
		var totals model.Totals
		totals.AddCall(call)
		m.addTotals(call.Time, totals)
	}
}

// addTotals adds calls of the day that contains timestamp.
func (m *projector) addTotals(timestamp model.Millis, totals model.Totals) {
	if timestamp >= m.Start {
		m.monthToDate.Merge(totals)
	}
	if timestamp >= m.rateStart {
		m.recentUSD += totals.CostUSD
	}
}

func (m *projector) buildProjection() Projection {
	hourlyUSD := m.recentUSD / max(m.now.Sub(max(m.firstCallTime, m.rateStart)), model.Day).Hours()
	monthToDate := m.monthToDate.Cost()
	monthToDate.Known = monthToDate.Known && m.coversMonth
	return Projection{
		Month:          m.now.Time().Format("2006-01"),
		MonthToDateUSD: model.OptionalIf(monthToDate.Known, monthToDate.Value),
		ProjectedUSD:   model.OptionalIf(monthToDate.Known && m.monthToDate.CallCount > 0, monthToDate.Value+hourlyUSD*m.End.Sub(m.now).Hours()),
	}
}
