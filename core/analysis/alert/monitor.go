// Package alert evaluates alert conditions on successive snapshots, and fires each one once.
package alert

import (
	"maps"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

// Kind identifies the condition of an alert.
type Kind string

// The values of Kind.
const (
	CostlyBreak    Kind = "costly-break"
	RepeatedBreaks Kind = "repeated-breaks"
	Expiring       Kind = "cache-expiring"
	Storm          Kind = "heartbeat-storm"
	ContextFull    Kind = "context-full"
	OverBudget     Kind = "over-budget"
	SpendSpike     Kind = "spend-spike"
)

// Alert is a notification that a condition became true.
type Alert struct {
	Time model.Millis
	Kind Kind
	// Agent is empty for an alert about all agents, and Session is nil for one about a whole agent.
	Agent   model.AgentID
	Session *model.Session
	// BreakIndex is the call index in Session of the break, or of the largest of several.
	BreakIndex int
	// USD and Tokens are the amount that was lost, spent or is about to expire.
	USD    model.Optional[float64]
	Tokens model.Optional[int64]
	// Count is the number of breaks or heartbeats in Duration. For Expiring, Duration is the remaining time.
	Count    int
	Duration time.Duration
	// LimitUSD is the budget, or the mean hourly cost.
	LimitUSD float64
	// ContextRatio is the used fraction of the context window.
	ContextRatio float64
}

// condition is an alert whose predicate is currently true.
type condition struct {
	Alert
	// episode distinguishes occurrences that each fire. If it is zero, the condition fires again only after
	// cooldown.
	episode int64
	// lastEventTime is the time of the newest event that the condition depends on.
	lastEventTime model.Millis
}

type conditionKey struct {
	kind    Kind
	session model.SessionID
	episode int64
	budget  float64
}

func (c condition) getKey() conditionKey {
	id := conditionKey{kind: c.Kind, session: model.SessionID{AgentID: c.Agent}, episode: c.episode}
	if c.Session != nil {
		id.session.ID = c.Session.ID
	}
	if c.Kind == OverBudget {
		id.budget = c.LimitUSD
	}
	return id
}

const (
	// Lookback is the period of history that a Monitor requires.
	Lookback = 7 * model.Day
	// cooldown is the time for which a condition must be false before it can fire again.
	cooldown = time.Hour
)

// Monitor evaluates successive snapshots, which must not be redacted. It is not safe for concurrent use.
type Monitor struct {
	config    *userconfig.Config
	filter    query.Filter
	startTime model.Millis
	// lastActive maps each condition that has fired to the last time that it was true.
	lastActive map[conditionKey]model.Millis

	builder     *status.CardBuilder
	evaluatedAt model.Millis
	conditions  []condition
	warmCards   []status.Card
}

// NewMonitor returns a Monitor that ignores events that ended before now.
func NewMonitor(settings *userconfig.Config, filter query.Filter, now model.Millis) *Monitor {
	filter.Since = 0
	filter.Until = 0
	return &Monitor{config: settings, filter: filter, startTime: now, lastActive: map[conditionKey]model.Millis{}}
}

// SetConfig replaces the thresholds and budgets. Conditions that have fired do not fire again.
func (m *Monitor) SetConfig(settings *userconfig.Config) {
	m.config = settings
	m.evaluatedAt = 0
}

// Check returns the alerts that became true since the last call. It re-evaluates the sessions only if builder
// changed or a minute passed.
func (m *Monitor) Check(builder *status.CardBuilder, now model.Millis) (alerts []Alert) {
	// An alert fires once, so it must wait for the evidence that determines its origin.
	if builder.Snapshot.IsPartial(now.Add(-Lookback)) || builder.Snapshot.IsEvidencePending {
		return nil
	}
	if builder != m.builder || now.Sub(m.evaluatedAt).Abs() >= time.Minute {
		m.builder = builder
		m.evaluatedAt = now
		m.evaluateConditions(now)
		maps.DeleteFunc(m.lastActive, func(id conditionKey, last model.Millis) bool {
			return now.Sub(last) > cooldown && id.episode == 0 || now.Sub(last) > 2*model.Day
		})
	}
	for _, active := range slices.Concat(m.findExpiringCaches(now), m.conditions) {
		if active.lastEventTime < m.startTime {
			continue
		}
		if _, hasFired := m.lastActive[active.getKey()]; !hasFired {
			active.Time = now
			alerts = append(alerts, active.Alert)
		}
		m.lastActive[active.getKey()] = now
	}
	return alerts
}
