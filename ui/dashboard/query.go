package dashboard

import (
	"github.com/warmtop/warmtop/core/analysis/alert"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher"
)

// historyConsumer is a view that needs calls from before the period.
type historyConsumer interface{ getHistoryStart() model.Millis }

// buildQuery returns the query that covers the period, the alert lookback, and the periods on the navigation
// stack.
func (d *Dashboard) buildQuery() watcher.SessionQuery {
	since := min(d.state.data.view.filter.Since, d.state.renderer.Now.Add(-alert.Lookback).Midnight())
	for _, entry := range d.state.navigationStack {
		if entry.restoresPeriod {
			since = min(since, entry.period.getStart(d.state.renderer.Now))
		}
	}
	if view, ok := d.state.location.activeView.(historyConsumer); ok {
		since = min(since, view.getHistoryStart())
	}
	return watcher.SessionQuery{
		Filter:      query.Filter{Agent: d.state.baseFilter.Agent, Session: d.state.baseFilter.Session, Since: max(since, 0)},
		RecentCount: 1,
		NeedsCauses: true,
	}
}

// updateQuery sends the query to the watcher if it has changed.
func (d *Dashboard) updateQuery() {
	if request := d.buildQuery(); request != d.currentQuery {
		d.currentQuery = request
		d.state.watcher.SetQuery(request)
	}
}
