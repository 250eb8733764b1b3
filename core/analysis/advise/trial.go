package advise

import (
	"cmp"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/replay"
	"github.com/warmtop/warmtop/model"
)

// The settings that a --try fragment can change and the replay cannot price.
const (
	AgentModel    Setting = "model"
	ContextTokens Setting = "contextTokens"
)

// evaluateTrial replays the calls under the settings in which trial differs from s.gateway.
func (s *optimizer) evaluateTrial(trial *gatewayconfig.Resolver) *Option {
	c := s.current
	var unpriced []Setting
	// shouldApply reports whether a setting changed and can be priced. It records a changed setting that cannot.
	shouldApply := func(setting Setting, hasChanged, isPriced bool) bool {
		if hasChanged && !isPriced {
			unpriced = append(unpriced, setting)
		}
		return hasChanged && isPriced
	}
	currentRoute := s.Route
	route := trial.ResolveRoute(gatewayconfig.NewRouteKey(s.agent, currentRoute))
	isRestated := route.Retention != currentRoute.Retention || route.RetentionSource != currentRoute.RetentionSource
	if shouldApply(Retention, isRestated && route.Retention != c.retention, replay.IsTunable(s.latestCall)) {
		c.retention = cmp.Or(route.Retention, model.Short)
	}
	before, after := s.gateway.ResolvePruning(currentRoute), trial.ResolvePruning(route)
	hasChanged := before.IsEnabled != after.IsEnabled || after.IsEnabled && before.MinIdleTime != after.MinIdleTime
	if shouldApply(Pruning, hasChanged, !before.IsEnabled && !after.IsServerSide && route.ContextWindow > 0) {
		c.pruneAfter = after.MinIdleTime
	}
	shouldApply(ContextTokens, route.ContextWindow != currentRoute.ContextWindow, false)
	shouldApply(AgentModel, getRouteName(trial.GetPrimaryRoute(s.agent)) != getRouteName(s.gateway.GetPrimaryRoute(s.agent)), false)

	currentHeartbeat, trialHeartbeat := s.heartbeats.Config, trial.ResolveHeartbeat(s.agent)
	isExplicit := trialHeartbeat.Source != currentHeartbeat.Source && trialHeartbeat.Source != gatewayconfig.DefaultSource
	if shouldApply(HeartbeatInterval, (currentHeartbeat.IsKnown && trialHeartbeat.Interval != currentHeartbeat.Interval || isExplicit) && trialHeartbeat.Interval != c.interval, c.interval == 0 || s.isScheduled()) {
		c.interval = trialHeartbeat.Interval
	}
	if shouldApply(ActiveHours, trialHeartbeat.ActiveHours.String() != currentHeartbeat.ActiveHours.String(), currentHeartbeat.ActiveHours == nil) {
		c.activeHours = trialHeartbeat.ActiveHours
	}
	if trialHeartbeat.IsIsolated != currentHeartbeat.IsIsolated {
		c.isIsolated = trialHeartbeat.IsIsolated
	}
	if shouldApply(LightContext, trialHeartbeat.HasLightContext != currentHeartbeat.HasLightContext, s.simulation.WorkspaceTokens > 0) {
		c.hasLightContext = trialHeartbeat.HasLightContext
	}
	heartbeatRoute := cmp.Or(trial.GetHeartbeatRoute(s.agent), route)
	if shouldApply(HeartbeatModel, trialHeartbeat.Model != currentHeartbeat.Model, s.Unit == model.UnitUSD && heartbeatRoute.Price.GetRates(0).IsKnown()) {
		c.model = heartbeatRoute
	}
	option := *s.evaluate(c)
	option.Unpriced = unpriced
	return &option
}

func getRouteName(route *model.Route) string {
	if route == nil {
		return ""
	}
	return route.Name()
}
