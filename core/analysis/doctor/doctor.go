// Package doctor reports the effective settings, the settings that have no effect, and missing data.
package doctor

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

// Diagnosis holds the results for every gateway, and the diagnostics of warmtop's own config.
type Diagnosis struct {
	Gateways    []*GatewayDiagnosis
	Diagnostics []model.Diagnostic
}

// GatewayDiagnosis is the diagnosis of one state directory.
type GatewayDiagnosis struct {
	// State holds the settings and live state that were diagnosed.
	State *session.GatewayState
	Counts
	Agents      []AgentSettings
	Diagnostics []model.Diagnostic

	activities map[string]*agentActivity
}

// AgentSettings holds the effective settings of one agent.
type AgentSettings struct {
	ID string
	// Routes starts with the agent's configured route, or else its last used one.
	Routes []*model.Route
	// Card is the status of the newest session on the first route, if there is one.
	Card      *status.Card
	Heartbeat gatewayconfig.HeartbeatSettings
	Schedule  model.Schedule
}

// Diagnose iterates sessions once, and retains only the newest for each agent and model.
func Diagnose(snapshot *session.Snapshot, sessions iter.Seq[*model.Session], filter query.Filter, now model.Millis) Diagnosis {
	var diagnosis Diagnosis
	byLabel := map[string]*GatewayDiagnosis{}
	for _, gateway := range snapshot.Gateways {
		byLabel[gateway.Label] = &GatewayDiagnosis{State: gateway, activities: map[string]*agentActivity{}}
		diagnosis.Gateways = append(diagnosis.Gateways, byLabel[gateway.Label])
	}
	for session := range sessions {
		gateway := byLabel[session.Gateway]
		gateway.getActivity(session.Agent).originalAgentID = session.Original().Agent
		gateway.getActivity(session.Agent).addSession(session, &gateway.Counts, now)
	}
	isUnfiltered := filter == query.Filter{}
	for _, gateway := range diagnosis.Gateways {
		gateway.diagnoseGateway(snapshot, filter, now)
	}
	if isUnfiltered && len(diagnosis.Gateways) > 0 {
		diagnosis.Diagnostics = findUnmatchedEntries(diagnosis.Gateways)
	}
	return diagnosis
}

func (g *GatewayDiagnosis) getActivity(agent string) *agentActivity {
	if g.activities[agent] == nil {
		g.activities[agent] = &agentActivity{usageByModel: map[modelKey]*modelUsage{}}
	}
	return g.activities[agent]
}

// getOriginalAgent returns the names of agent id and of the gateway before redaction.
func (g *GatewayDiagnosis) getOriginalAgent(id string) model.AgentID {
	return model.AgentID{Gateway: g.State.OriginalLabel(), Agent: cmp.Or(g.getActivity(id).originalAgentID, g.State.OriginalAgentID(id))}
}

// largeTraceBytes is the size from which a trace is reported even if it is disabled.
const largeTraceBytes = 1 << 30

func (g *GatewayDiagnosis) diagnoseGateway(snapshot *session.Snapshot, filter query.Filter, now model.Millis) {
	if !g.State.HasConfig && g.State.StateDir != "" {
		isInvalid := slices.ContainsFunc(snapshot.ReadErrors, func(readError model.ReadError) bool { return readError.Path == g.State.ConfigPath })
		g.addDiagnosticIf(isInvalid, model.Diagnostic{Code: model.InvalidConfig})
		g.addDiagnosticIf(!isInvalid, model.Diagnostic{Code: model.NoConfig, Setting: g.State.ConfigPath})
	}
	g.addDiagnosticIf(g.CallCount+g.ZeroUsageCount == 0, model.Diagnostic{Code: model.NoCalls})
	g.addDiagnosticIf(g.futureCount > 0, model.Diagnostic{Code: model.FutureCalls, Count: int64(g.futureCount)})
	ids := slices.AppendSeq(g.State.ListAgentIDs(), maps.Keys(g.activities))
	if len(ids) == 0 && g.State.HasConfig {
		ids = []string{g.State.DefaultAgent()}
	}
	slices.Sort(ids)
	var routes []*model.Route
	for _, id := range slices.Compact(ids) {
		owner := model.AgentID{Gateway: g.State.Label, Agent: id}
		if filter.Agent == "" || filter.Agent == id || userconfig.MatchesAgent(filter.Agent, g.getOriginalAgent(id)) {
			agent := g.diagnoseAgent(owner, snapshot, now)
			g.Agents = append(g.Agents, agent)
			routes = append(routes, agent.Routes...)
		}
	}
	for _, diagnostic := range g.State.DiagnoseConfig(routes) {
		// A model that filter excludes may still be in use.
		g.addDiagnosticIf(diagnostic.Code != model.UnmatchedModel || filter == query.Filter{}, diagnostic)
	}
	g.addDiagnosticIf(g.State.IsTraceEnabled() && g.State.TraceBytes > 0 || g.State.TraceBytes >= largeTraceBytes, model.Diagnostic{Code: model.UnboundedTrace, Count: g.State.TraceBytes})
}

// addDiagnosticIf adds diagnostic if condition is true. It merges diagnostics that several agents share into one
// with no agent.
func (g *GatewayDiagnosis) addDiagnosticIf(condition bool, diagnostic model.Diagnostic) {
	if !condition {
		return
	}
	i := slices.IndexFunc(g.Diagnostics, func(existing model.Diagnostic) bool {
		return existing.Code == diagnostic.Code && existing.Setting == diagnostic.Setting && existing.Value == diagnostic.Value &&
			existing.Route != nil && diagnostic.Route != nil &&
			(existing.Route.IsSameModel(diagnostic.Route) || diagnostic.Code == model.MissingLogs)
	})
	if i < 0 {
		g.Diagnostics = append(g.Diagnostics, diagnostic)
		return
	}
	g.Diagnostics[i].Count += diagnostic.Count
	if g.Diagnostics[i].Agent != diagnostic.Agent {
		g.Diagnostics[i].Agent = model.AgentID{}
	}
}

func (g *GatewayDiagnosis) diagnoseAgent(id model.AgentID, snapshot *session.Snapshot, now model.Millis) AgentSettings {
	agent := AgentSettings{ID: id.Agent, Heartbeat: g.State.ResolveHeartbeat(id.Agent), Schedule: g.State.Schedules[id.Agent]}
	for i, usage := range g.listModelUsage(id.Agent) {
		agent.Routes = append(agent.Routes, usage.route)
		g.diagnoseModelUsage(id, usage, snapshot.CostMode)
		for _, diagnostic := range g.State.DiagnoseRoute(id.Agent, usage.route, i == 0) {
			g.addDiagnosticIf(true, diagnostic)
		}
		if i == 0 && usage.newestSession != nil {
			singleSession := *snapshot
			singleSession.Sessions = []*model.Session{usage.newestSession}
			agent.Card = new(status.NewCardBuilder(&singleSession).BuildCard(usage.newestSession, now))
		}
	}
	g.diagnoseHeartbeat(id, agent)
	return agent
}

// listModelUsage returns the usage of each model of agent: the configured model, then the others, newest first.
func (g *GatewayDiagnosis) listModelUsage(agent string) []*modelUsage {
	usages := slices.SortedFunc(maps.Values(g.getActivity(agent).usageByModel), func(a, b *modelUsage) int {
		return cmp.Or(cmp.Compare(b.getLastUsedTime(), a.getLastUsedTime()), cmp.Compare(a.route.Name(), b.route.Name()))
	})
	primary := g.State.GetPrimaryRoute(agent)
	if primary == nil {
		return usages
	}
	// Claude Code's calls have their own provider name, regardless of the config.
	i := slices.IndexFunc(usages, func(usage *modelUsage) bool {
		return usage.route.IsSameModel(primary) || usage.route.Runtime != "" && usage.route.Model == primary.Model
	})
	if i < 0 {
		return slices.Insert(usages, 0, &modelUsage{route: primary})
	}
	return slices.Concat(usages[i:i+1], usages[:i], usages[i+1:])
}

// maxAnomalyCount is the number of replies that can lack usage or caching on a healthy route.
const maxAnomalyCount = 2

func (g *GatewayDiagnosis) diagnoseModelUsage(id model.AgentID, usage *modelUsage, costMode pricing.Mode) {
	route := usage.route
	addIf := func(condition bool, code model.DiagnosticCode, count int, value string) {
		g.addDiagnosticIf(condition, model.Diagnostic{Code: code, Agent: id, Route: route, Count: int64(count), Value: value})
	}
	addIf(usage.lastZeroUsageTime > usage.lastCallTime && (usage.callCount == 0 || usage.zeroUsageCount > maxAnomalyCount), model.NoUsage, usage.zeroUsageCount, "")
	addIf(usage.partialCount > maxAnomalyCount && 2*usage.partialCount > usage.callCount, model.PartialUsage, usage.partialCount, "")
	addIf(usage.cachedCount == 0 && usage.uncachedCount > maxAnomalyCount && route.Retention != model.None, model.NeverCached, usage.uncachedCount, "")
	addIf(usage.logMissingCount > 0, model.MissingLogs, usage.logMissingCount, route.Runtime)
	isUnusedAndUnpriced := usage.getLastUsedTime() == 0 && !route.Price.IsKnown() && !route.IsSubscription && !route.IsFree
	addIf(costMode != pricing.Never && (usage.unpricedCount > 0 || isUnusedAndUnpriced), model.NoPrice, usage.unpricedCount, "")
}

func (g *GatewayDiagnosis) diagnoseHeartbeat(id model.AgentID, agent AgentSettings) {
	if schedule := agent.Schedule; schedule.IsEnabled && schedule.IsStalled() {
		g.addDiagnosticIf(true, model.Diagnostic{Code: model.SkippedHeartbeat, Agent: id, Count: int64(schedule.SkipCount), Value: schedule.SkipReason})
		return
	}
	heartbeat, ttl := agent.Heartbeat, g.getActivity(id.Agent).heartbeatTTL
	isLate := ttl.Seconds > 0 && ttl.Source != model.TTLEstimated && heartbeat.Interval >= ttl.Duration()
	g.addDiagnosticIf(isLate && !heartbeat.IsIsolated, model.Diagnostic{Code: model.SlowHeartbeat, Agent: id, Interval: heartbeat.Interval, TTL: ttl.Duration()})
}

// findUnmatchedEntries returns a diagnostic for each entry of warmtop's config that matches no agent or model.
func findUnmatchedEntries(gateways []*GatewayDiagnosis) (diagnostics []model.Diagnostic) {
	var agents []model.AgentID
	var routes []*model.Route
	for _, gateway := range gateways {
		for _, agent := range gateway.Agents {
			agents = append(agents, gateway.getOriginalAgent(agent.ID))
			routes = append(routes, agent.Routes...)
		}
	}
	first := gateways[0].State
	for _, entry := range first.UserConfig.FindUnmatched(agents, routes) {
		diagnostics = append(diagnostics, model.Diagnostic{
			Code: model.UnmatchedEntry, Setting: entry.Section, Value: first.Redactor.RedactName(redact.ValueName, sanitize.Label(entry.Key)),
		})
	}
	return diagnostics
}
