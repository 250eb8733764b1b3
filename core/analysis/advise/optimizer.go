package advise

import (
	"cmp"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/analysis/compare"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/heartbeat"
	"github.com/warmtop/warmtop/core/replay"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// Evidence holds the statistics of an agent's calls that support its advice.
type Evidence struct {
	Route *model.Route
	// MediumGapCount counts the turns whose idle time exceeds the short TTL but not the long TTL.
	MediumGapCount int
	// Unit applies to every amount of the agent. It is UnitUSD if the agent's model has a price.
	Unit model.Unit
	// HeartbeatCost is the actual cost of the heartbeat calls.
	HeartbeatCost model.Amount
	// HistoryTokens is the mean size of the conversation history in a chat call.
	HistoryTokens int64
	// IsNeverCached is true for a Claude route that requested caching and reported none.
	IsNeverCached bool
}

// optimizer evaluates candidates on one agent's calls.
type optimizer struct {
	Evidence
	agent      string
	gateway    *gatewayconfig.Resolver
	calls      *timeline.Agent
	simulation *replay.Simulation
	// observedInterval is the interval inferred from the heartbeats, or zero.
	observedInterval time.Duration
	heartbeats       heartbeat.Summary
	// latestCall is a call on the agent's primary model. routes has one route for each model that the agent calls.
	latestCall *timeline.Call
	routes     []*model.Route
	// current holds the settings of the recorded calls.
	current candidate
	options []*Option

	turnTotalCount int
	// heartbeatsUsePrimaryModel is false if heartbeats already have a separate model.
	heartbeatsUsePrimaryModel bool
	// turnsByHour counts the chat turns in each hour of the day in zone.
	turnsByHour [24]int
	zone        *time.Location
}

func newOptimizer(gateway *gatewayconfig.Resolver, calls *timeline.Agent, history compare.SettingsHistory, heartbeats heartbeat.Summary) *optimizer {
	latest := new(*history.LatestCall) // The copy lets the slice of all calls be garbage collected.
	s := &optimizer{
		agent: calls.Agent, gateway: gateway, calls: calls, simulation: replay.NewSimulation(calls, 0), observedInterval: history.Interval, heartbeats: heartbeats,
		latestCall: latest, routes: []*model.Route{latest.Current()}, zone: gateway.UserZone(),
	}
	if s.zone == time.Local {
		s.zone = time.UTC // The gateway's time zone may differ from the local one.
	}
	s.Route = latest.Current()
	s.Unit = model.SelectUnit(latest.Pricing.HasCost() && (latest.Rates.IsKnown() || latest.IsFree))
	s.IsNeverCached = history.Retention == model.None && latest.TTL.Retention != model.None
	s.collectEvidence()
	if latest.IsTunable {
		s.current.retention = cmp.Or(history.Retention, latest.TTL.Retention, latest.Retention, model.Short)
	}
	if heartbeats.Count > 0 {
		s.current.interval = cmp.Or(heartbeats.Config.Interval, history.Interval, heartbeats.ObservedInterval.Round(time.Minute), heartbeats.ObservedInterval, time.Hour)
	}
	s.current.isIsolated = history.IsIsolated.Value || !history.IsIsolated.Known && heartbeats.Config.IsIsolated
	s.current.hasLightContext = heartbeats.Config.HasLightContext
	return s
}

func (s *optimizer) collectEvidence() {
	var heartbeats model.Cost
	var chatCalls, history int64
	for i := range s.calls.Calls {
		call := &s.calls.Calls[i]
		switch {
		case call.IsTurnTotal:
			s.turnTotalCount++
		case call.Trigger == model.Heartbeat:
			heartbeats = heartbeats.Add(replay.GetActualCost(call))
			s.heartbeatsUsePrimaryModel = call.IsSameModel(s.Route)
		case call.IsUserTriggered():
			chatCalls++
			history += int64(max(call.Prompt()-s.calls.Conversations[call.ConversationIndex].FirstPrompt, 0))
		}
		if !call.OpensTurn {
			continue
		}
		if !slices.ContainsFunc(s.routes, call.IsSameModel) {
			s.routes = append(s.routes, call.Current())
		}
		if call.Trigger != model.Heartbeat && call.IsAfterMediumGap() {
			s.MediumGapCount++
		}
		if call.IsUserTriggered() {
			s.turnsByHour[call.Time.Time().In(s.zone).Hour()]++
		}
	}
	s.HeartbeatCost = heartbeats.In(s.Unit)
	s.HistoryTokens = history / max(chatCalls, 1)
}

// isConfigPending reports whether the config is newer than the calls, in which case savings would be counted
// twice.
func (s *optimizer) isConfigPending() bool {
	route := s.Route
	isExplicit := route.RetentionLevel != model.ProviderDefault && route.RetentionLevel != model.OpenClawDefault
	isRetentionPending := isExplicit && route.IsTunable && route.Retention != s.current.retention && !s.IsNeverCached
	return isRetentionPending || s.current.interval != 0 && s.heartbeats.Config.IsIsolated && !s.current.isIsolated
}

// listRetentions returns the current retention, and those that can be priced and configured.
func (s *optimizer) listRetentions() []model.Retention {
	retentions := []model.Retention{s.current.retention}
	if !replay.IsTunable(s.latestCall) || !s.gateway.SupportsSetting(s.Route, gatewayconfig.CacheRetention) {
		return retentions
	}
	for _, retention := range []model.Retention{model.None, model.Short, model.Long} {
		if retention != s.current.retention && (retention != model.Long || s.gateway.SupportsSetting(s.Route, gatewayconfig.LongRetention)) &&
			CanSetRetention(s.gateway, DesiredSettings{Agent: s.agent, Retention: retention, Routes: s.routes}) {
			retentions = append(retentions, retention)
		}
	}
	return retentions
}

// hasActiveHeartbeats reports whether heartbeats run and the config can change them.
func (s *optimizer) hasActiveHeartbeats() bool {
	return s.current.interval != 0 && !s.heartbeats.IsSkipped && (!s.heartbeats.Config.IsKnown || s.heartbeats.Config.Interval > 0)
}

// isScheduled reports whether heartbeats follow a known interval. A change of interval does not affect heartbeats
// that events trigger.
func (s *optimizer) isScheduled() bool {
	return s.hasActiveHeartbeats() && cmp.Or(s.heartbeats.Config.Interval, s.observedInterval) > 0 && !s.isEventDriven()
}

// isEventDriven reports whether most heartbeats are more frequent than the schedule.
func (s *optimizer) isEventDriven() bool {
	return s.heartbeats.Count > 1 && 3*s.heartbeats.ObservedInterval < 2*cmp.Or(s.heartbeats.Config.Interval, s.observedInterval, gatewayconfig.ShortTTL)
}

// keepWarmInterval is the interval that OpenClaw's documentation recommends for the long TTL.
const keepWarmInterval = 55 * time.Minute

// listHeartbeatVariants returns s.current, and the candidates that reduce heartbeat cost at the same frequency.
func (s *optimizer) listHeartbeatVariants() []candidate {
	candidates := []candidate{s.current}
	if !s.hasActiveHeartbeats() || !s.current.isIsolated && !s.gateway.SupportsSetting(s.Route, gatewayconfig.IsolatedHeartbeat) {
		return candidates
	}
	isolated := s.current
	isolated.isIsolated = true
	variants := []candidate{isolated}
	if s.canUseLightContext() {
		light := isolated
		light.hasLightContext = true
		variants = append(variants, light)
	}
	if small := s.findSmallModel(); small != nil {
		for _, variant := range variants {
			variant.model = small
			variants = append(variants, variant)
		}
	}
	return slices.Compact(append(candidates, variants...))
}

func (s *optimizer) canUseLightContext() bool {
	return !s.current.hasLightContext && s.simulation.WorkspaceTokens > 0 && s.gateway.SupportsSetting(s.Route, gatewayconfig.LightHeartbeat)
}

// findSmallModel returns a cheaper heartbeat model that the gateway is allowed to call, or nil.
func (s *optimizer) findSmallModel() *model.Route {
	small := s.gateway.FindCheaperRoute(s.agent, s.Route)
	if small == nil || s.Unit != model.UnitUSD || !s.heartbeatsUsePrimaryModel || s.heartbeats.Config.Model != "" || s.latestCall.Runtime != "" || small.IsSubscription ||
		!small.Price.GetRates(0).IsKnown() || !IsModelAvailable(s.gateway, small) {
		return nil
	}
	return small
}

// minIntervalCount is the number of intervals that the period must span, so that a forecast is independent of the
// schedule's phase.
const minIntervalCount = 10

// listSchedules returns candidates with fewer heartbeats. They are listed but never recommended.
func (s *optimizer) listSchedules() (candidates []candidate) {
	if !s.isScheduled() {
		return nil
	}
	span := s.calls.LastCallTime().Sub(s.calls.FirstCallTime())
	addCandidate := func(interval time.Duration, hours *gatewayconfig.ActiveHours) {
		c := s.current
		c.interval = interval
		c.activeHours = hours
		candidates = append(candidates, c)
	}
	for _, interval := range []time.Duration{time.Hour, 2 * time.Hour, 4 * time.Hour, 8 * time.Hour} {
		if 2*interval >= 3*max(s.current.interval, s.heartbeats.ObservedInterval) && len(candidates) < 2 && span >= minIntervalCount*interval {
			addCandidate(interval, nil)
		}
	}
	if hours := s.proposeActiveHours(); hours != nil && s.heartbeats.Config.ActiveHours == nil && span >= minActiveHoursSpan {
		addCandidate(s.current.interval, hours)
	}
	return candidates
}

// Proposed active hours exclude the longest run of hours with at most 2% of the chat turns. They require
// minActiveHoursSpan of calls.
const (
	maxInactiveHours   = 12
	minInactiveHours   = 4
	minActiveHoursSpan = 3 * model.Day
)

func (s *optimizer) proposeActiveHours() *gatewayconfig.ActiveHours {
	total := 0
	for _, turns := range s.turnsByHour {
		total += turns
	}
	start, longest := 0, 0
	for from := range 24 {
		length := 0
		for excludedTurns := s.turnsByHour[from]; length < maxInactiveHours && 50*excludedTurns <= total; excludedTurns += s.turnsByHour[(from+length)%24] {
			length++
		}
		if length > longest {
			start = from
			longest = length
		}
	}
	if longest < minInactiveHours || total == 0 {
		return nil
	}
	return &gatewayconfig.ActiveHours{Start: (start + longest) % 24 * 60, End: cmp.Or(start, 24) * 60, Zone: s.zone}
}

const (
	// minRecommendedRatio is the fraction of the cost that each change must save to be recommended.
	minRecommendedRatio = 0.05
	// minListedRatio is the fraction of the cost that a single change must save to be listed.
	minListedRatio = 0.01
)

// evaluateAll replays every candidate, and returns the single changes that save at least minListedRatio.
func (s *optimizer) evaluateAll() []*Option {
	for _, retention := range s.listRetentions() {
		for _, c := range s.listHeartbeatVariants() {
			c.retention = retention
			if c.model != nil && !CanSetRetention(s.gateway, s.buildDesiredSettings(c)) {
				continue
			}
			s.evaluate(c)
			if retention == model.Long && s.isScheduled() && c.model == nil && s.current.interval != keepWarmInterval && s.current.interval <= time.Hour {
				c.interval = keepWarmInterval
				s.evaluate(c)
			}
		}
		if s.hasActiveHeartbeats() && !s.isEventDriven() {
			s.evaluate(candidate{retention: retention, isIsolated: s.current.isIsolated, hasLightContext: s.current.hasLightContext})
		}
	}
	for _, c := range s.listSchedules() {
		s.evaluate(c)
	}
	singleChanges := []*Option{}
	for _, option := range s.rankOptions() {
		// A small model requires an isolated session, so the pair counts as one change.
		isSingleChange := len(option.Steps) == 1 || slices.Equal(option.Changes, []Setting{IsolatedSession, HeartbeatModel}) && len(option.Steps) == 2
		if isSingleChange && option.Saving.Value() >= minListedRatio*s.evaluate(s.current).Cost.Value() {
			singleChanges = append(singleChanges, option)
		}
	}
	return singleChanges
}

// selectRecommendation returns the option with the highest saving after a penalty of minRecommendedRatio per step,
// among those that do not reduce the heartbeat frequency.
func (s *optimizer) selectRecommendation() *Option {
	best := s.evaluate(s.current)
	stepPenalty := minRecommendedRatio * best.Cost.Value()
	computeScore := func(option *Option) float64 { return option.Saving.Value() - stepPenalty*float64(len(option.Steps)) }
	for _, option := range s.options {
		c := option.candidate
		keepsFrequency := c.activeHours == nil && (c.interval == s.current.interval || c.interval != 0 && c.interval < s.current.interval)
		if keepsFrequency && computeScore(option) > computeScore(best) {
			best = option
		}
	}
	applied, before := s.current, s.simulation.Actual
	for i, change := range s.diffFromCurrent(best.candidate) {
		change.apply(&applied)
		after := s.simulation.Forecast(s.buildPlan(applied))
		best.Steps[i].Saving = before.Sub(after).In(s.Unit)
		before = after
	}
	return best
}
