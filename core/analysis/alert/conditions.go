package alert

import (
	"iter"
	"time"

	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

const (
	// repeatWindow is the period in which several breaks count as repeated.
	repeatWindow = 15 * time.Minute
	// A spike is relative to the mean of the previous week's hours with calls, of which it requires
	// minBaselineHours.
	minBaselineHours = 12
	minSpikeUSD      = 5
)

func (m *Monitor) evaluateConditions(now model.Millis) {
	m.conditions = nil
	m.warmCards = nil
	snapshot := m.builder.Snapshot
	for _, session := range m.filter.FilterSessions(snapshot.GetSessionsSince(now.Add(-model.Day))) {
		m.evaluateBreaks(session, now)
		if session.IsDeleted {
			continue
		}
		card := m.builder.BuildCard(session, now)
		if card.Cache == status.Warm {
			m.warmCards = append(m.warmCards, card)
		}
		m.evaluateContext(card)
	}
	weekSessions := m.filter.FilterSessions(snapshot.GetSessionsSince(now.Add(-Lookback)))
	m.evaluateBudget(model.AgentID{}, weekSessions, float64(m.config.Budgets.Daily), now)
	m.evaluateSpike(weekSessions, now)
	for _, agent := range session.GroupByAgent(weekSessions) {
		m.evaluateBudget(agent.AgentID, agent.Sessions, m.config.Budgets.GetAgentBudget(agent.AgentID), now)
		if storm := m.builder.GetSchedule(agent.AgentID, now).FindStorm(now); storm != nil && m.config.Alerts.HeartbeatStorm {
			fired := Alert{Kind: Storm, Agent: agent.AgentID, Count: storm.Count, Duration: time.Hour}
			m.conditions = append(m.conditions, condition{Alert: fired, lastEventTime: storm.Until})
		}
	}
}

// iterateCalls yields the calls of sessions that match m.filter between from and now.
func (m *Monitor) iterateCalls(from, now model.Millis, sessions ...*model.Session) iter.Seq[model.CallRef] {
	filter := m.filter
	filter.Since = from
	filter.Until = now.AddClockSkew()
	return filter.IterateSlice(sessions)
}

func newSessionAlert(kind Kind, session *model.Session) Alert {
	return Alert{Kind: kind, Agent: session.AgentID, Session: session}
}

func (m *Monitor) evaluateBreaks(session *model.Session, now model.Millis) {
	thresholds := m.config.Alerts
	repeated := condition{Alert: newSessionAlert(RepeatedBreaks, session)}
	var recent model.Totals
	for ref := range m.iterateCalls(now.Add(-cooldown), now, session) {
		call := ref.Call()
		if !call.IsBreak() || call.IsExpected() {
			continue
		}
		if call.Cause != model.TTLExpired && now.Sub(call.Time) <= repeatWindow {
			if recent.CallCount == 0 || call.LostTokens > session.Calls[repeated.BreakIndex].LostTokens {
				repeated.BreakIndex = ref.Index
			}
			recent.AddCall(call)
			repeated.lastEventTime = call.End()
		}
		wasted := call.Wasted()
		if wasted.Known && thresholds.BreakUSD > 0 && wasted.Value >= float64(thresholds.BreakUSD) ||
			!wasted.Known && thresholds.BreakTokens > 0 && float64(call.LostTokens) >= float64(thresholds.BreakTokens) {
			costly := newSessionAlert(CostlyBreak, session)
			costly.BreakIndex = ref.Index
			costly.USD = wasted
			costly.Tokens = model.Some(int64(call.LostTokens))
			m.conditions = append(m.conditions, condition{costly, int64(call.Time), call.End()})
		}
	}
	if thresholds.RepeatedBreaks > 0 && float64(recent.CallCount) >= float64(thresholds.RepeatedBreaks) {
		repeated.Count = recent.CallCount
		repeated.Duration = repeatWindow
		repeated.USD = recent.Wasted()
		repeated.Tokens = model.Some(recent.LostTokens)
		m.conditions = append(m.conditions, repeated)
	}
}

// evaluateContext adds a condition that fires once between compactions or resets.
func (m *Monitor) evaluateContext(card status.Card) {
	contextAlert := newSessionAlert(ContextFull, card.Session)
	contextAlert.ContextRatio = model.Ratio(card.ContextUsed.Value, card.ContextLimit.Value).Value
	contextAlert.Tokens = card.ContextUsed
	if limit := float64(m.config.Alerts.ContextFull); limit == 0 || contextAlert.ContextRatio < limit || card.LastCall == nil {
		return
	}
	episode := int64(1)
	for _, event := range card.Session.Events {
		if event.ShrinksContext() {
			episode++
		}
	}
	m.conditions = append(m.conditions, condition{contextAlert, episode, card.LastCall.End()})
}

// evaluateBudget adds a condition if today's cost exceeds budget. It fires without a new call, even if the budget
// was exceeded before m.startTime.
func (m *Monitor) evaluateBudget(agent model.AgentID, sessions []*model.Session, budget float64, now model.Millis) {
	if budget == 0 {
		return
	}
	var todayUSD float64
	for ref := range m.iterateCalls(now.Midnight(), now, sessions...) {
		todayUSD += ref.Call().CostUSD
	}
	if todayUSD > budget {
		budgetAlert := Alert{Kind: OverBudget, Agent: agent, USD: model.Some(todayUSD), LimitUSD: budget}
		m.conditions = append(m.conditions, condition{budgetAlert, int64(now.Midnight()), max(now, m.startTime)})
	}
}

func (m *Monitor) evaluateSpike(sessions []*model.Session, now model.Millis) {
	var hourlyUSD [Lookback/time.Hour + 1]float64
	var lastEventTime model.Millis
	for ref := range m.iterateCalls(now.Add(-Lookback), now, sessions...) {
		call := ref.Call()
		hourlyUSD[max(now.Sub(call.Time)/time.Hour, 0)] += call.CostUSD
		lastEventTime = max(lastEventTime, call.End())
	}
	var total, activeHourCount float64
	for _, usd := range hourlyUSD[1:] {
		if usd > 0 {
			total += usd
			activeHourCount++
		}
	}
	factor := float64(m.config.Alerts.SpendFactor)
	if factor > 0 && activeHourCount >= minBaselineHours && hourlyUSD[0] >= max(minSpikeUSD, factor*total/activeHourCount) {
		spike := Alert{Kind: SpendSpike, USD: model.Some(hourlyUSD[0]), LimitUSD: total / activeHourCount}
		m.conditions = append(m.conditions, condition{Alert: spike, lastEventTime: lastEventTime})
	}
}

// findExpiringCaches returns a condition for each large chat cache that is about to expire. It skips estimated
// TTLs.
func (m *Monitor) findExpiringCaches(now model.Millis) (conditions []condition) {
	thresholds := m.config.Alerts
	for i := range m.warmCards {
		card := &m.warmCards[i]
		remaining := card.ExpiresAt.Sub(now)
		isLarge := thresholds.ExpiringTokens > 0 && float64(card.CachedTokens.Value) >= float64(thresholds.ExpiringTokens)
		isUnattended := card.LastCall.Trigger == model.Cron || card.Session.Job != "" ||
			card.LastCall.Trigger == model.Subagent || card.Session.Parent.ID != ""
		if remaining <= 0 || remaining > time.Duration(thresholds.ExpiringWithin) || !isLarge || card.IsTTLEstimated || isUnattended {
			continue
		}
		expiry := newSessionAlert(Expiring, card.Session)
		expiry.Duration = remaining
		expiry.USD = model.OptionalIf(card.NextColdUSD.Known, card.NextColdUSD.Value-card.NextWarmUSD.Value)
		expiry.Tokens = card.CachedTokens
		conditions = append(conditions, condition{expiry, int64(card.ExpiresAt), card.ExpiresAt})
	}
	return conditions
}
