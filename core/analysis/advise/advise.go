// Package advise replays each agent's calls under other settings, recommends the best, and generates the config
// patch for them.
package advise

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/analysis/compare"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/heartbeat"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// Advice holds the recommendations for all agents.
type Advice struct {
	// Agents are sorted by descending cost.
	Agents []*AgentAdvice `json:"agents"`
	// IsFiltered is true if the filter can exclude some of an agent's calls in the period.
	IsFiltered bool `json:"-"`
	// LatestChange is the comparison around the newest change.
	LatestChange *compare.Result `json:"-"`
	// Patches apply the recommendations. There is one for each gateway that has any.
	Patches []GatewayPatch `json:"-"`
}

// GatewayPatch is the patch for one gateway.
type GatewayPatch struct {
	Gateway *gatewayconfig.Resolver
	Patch
}

// WithheldReason is the reason that an agent has no recommendation.
type WithheldReason string

// The values of WithheldReason.
const (
	Idle         WithheldReason = "idle"
	Removed      WithheldReason = "not-in-config"
	Free         WithheldReason = "free"
	NoSetting    WithheldReason = "no-setting"
	TooFewTurns  WithheldReason = "too-few-turns"
	CallsMissing WithheldReason = "calls-missing"
	// ConfigPending means that the config has a retention or isolation that the calls do not reflect yet.
	ConfigPending    WithheldReason = "config-not-seen"
	InaccurateReplay WithheldReason = "poor-replay"
)

// AgentAdvice holds the cost of one agent under its current settings and under the alternatives.
type AgentAdvice struct {
	// OriginalID names the agent before redaction. It is a key, never for output.
	OriginalID model.AgentID `json:"-"`

	Gateway string       `json:"gateway,omitempty"`
	Agent   string       `json:"agent"`
	Model   string       `json:"model"`
	From    model.Millis `json:"from"`
	To      model.Millis `json:"to"`
	// Since is the change at which the replayed period starts, if any.
	Since           *compare.Change `json:"since"`
	CallCount       int             `json:"calls"`
	PricedCallCount int             `json:"pricedCalls"`
	// ReplayedUSD is the simulated cost with unchanged settings. ReplayError is its relative error against
	// ActualUSD.
	ActualUSD   model.Optional[float64] `json:"actualUsd"`
	ReplayedUSD model.Optional[float64] `json:"replayedUsd"`
	ReplayError model.Optional[float64] `json:"replayError"`
	Withheld    WithheldReason          `json:"withheld,omitempty"`
	Heartbeats  heartbeat.Summary       `json:"heartbeats"`
	// Origins are the avoidable break origins that cost more than the smallest recommended change saves.
	Origins []OriginLoss `json:"origins"`

	Current     *Option `json:"current"`
	Recommended *Option `json:"recommended"`
	Trial       *Option `json:"tried,omitempty"`
	// SingleChanges each change one setting and reduce the cost, best first. Their savings are not additive.
	SingleChanges []*Option `json:"singleChanges"`
	// Options are all the replayed settings, cheapest first.
	Options []*Option `json:"options"`

	Evidence `json:"-"`

	optimizer *optimizer
}

// Label returns the agent's name, prefixed by its gateway if there are several.
func (a *AgentAdvice) Label() string {
	return model.AgentID{Gateway: a.Gateway, Agent: a.Agent}.Label()
}

// OriginLoss is the total loss from one break origin.
type OriginLoss struct {
	Origin     model.Origin `json:"-"`
	Name       string       `json:"origin"`
	BreakCount int          `json:"breaks"`
	model.Amount
}

// Request holds the parameters of Advise.
type Request struct {
	// Filter defaults to the 30 days before the newest call if Since is zero.
	Filter query.Filter
	// Sessions, if not nil, replaces the snapshot's sessions.
	Sessions compare.SessionSource
	Now      model.Millis
	// CountWorkspaceTokens returns the size of an agent's workspace files, or zero if it is unknown.
	CountWorkspaceTokens func(session.AgentSessions) int64
	// TrialResolvers maps each gateway's label to its settings merged with the --try fragment.
	TrialResolvers map[string]*gatewayconfig.Resolver
}

const (
	// minTurns is the number of turns that a recommendation requires.
	minTurns = 6
	// idleThreshold is the longest time between an agent's last call and the newest call of any agent.
	idleThreshold = 7 * model.Day
	// maxTurnTotalRatio is the largest fraction of calls that may be turn totals.
	maxTurnTotalRatio = 0.2
	minOriginRatio    = 0.02
)

// Advise replays the calls of each agent in snapshot and returns the recommendations.
func Advise(snapshot *session.Snapshot, request Request) Advice {
	if request.Sessions == nil {
		request.Sessions = compare.SessionsFromSlice(snapshot.Sessions)
	}
	filter := compare.DefaultToRecent(request.Filter, snapshot.NewestCallTime, request.Now)
	agents := timeline.Collect(request.Sessions(filter), filter, request.Now)
	var newest model.Millis
	for _, agent := range agents {
		newest = max(newest, agent.LastCallTime())
	}
	advice := Advice{Agents: []*AgentAdvice{}, LatestChange: compare.AroundChange(agents, 0, filter, request.Sessions)}
	advice.IsFiltered = filter.HasCallCriteria() || filter.Session != ""
	for _, agent := range agents {
		advice.Agents = append(advice.Agents, adviseAgent(snapshot, agent, newest, request))
	}
	slices.SortStableFunc(advice.Agents, func(a, b *AgentAdvice) int {
		return cmp.Or(cmp.Compare(b.Current.CostUSD.Value, a.Current.CostUSD.Value), cmp.Compare(b.Current.Tokens, a.Current.Tokens))
	})
	advice.dropSmallSavings()
	for _, gateway := range snapshot.Gateways {
		var desiredSettings []DesiredSettings
		for _, agent := range advice.Agents {
			if agent.Gateway == gateway.Label && agent.Recommended != agent.Current {
				desired := agent.optimizer.buildDesiredSettings(agent.Recommended.candidate)
				desired.IsOnlyAgent = len(snapshot.Agents) == 1 && request.Filter.Agent+request.Filter.Session == ""
				desiredSettings = append(desiredSettings, desired)
			}
		}
		if desiredSettings != nil {
			advice.Patches = append(advice.Patches, GatewayPatch{gateway.Resolver, BuildPatch(gateway.Resolver, desiredSettings)})
		}
	}
	return advice
}

// dropSmallSavings withdraws each recommendation that saves at most minListedRatio of the total cost.
func (a Advice) dropSmallSavings() {
	var usd, tokens float64
	for _, agent := range a.Agents {
		usd += agent.Current.Cost.USD.Value
		tokens += float64(agent.Current.Cost.Tokens)
	}
	for _, agent := range a.Agents {
		if saving := agent.Recommended.Saving; saving.USD.Value <= minListedRatio*usd && float64(saving.Tokens) <= minListedRatio*tokens {
			agent.Recommended = agent.Current
		}
	}
}

// GenerateOptionPatches sets Option.Config for every option. Advise omits this because it is slow.
func (a Advice) GenerateOptionPatches() {
	for _, agent := range a.Agents {
		for _, option := range agent.Options {
			if len(option.Steps) > 0 && agent.Withheld != Removed {
				option.Config = BuildPatch(agent.optimizer.gateway, []DesiredSettings{agent.optimizer.buildDesiredSettings(option.candidate)}).Apply
			}
		}
	}
}

func adviseAgent(snapshot *session.Snapshot, all *timeline.Agent, newest model.Millis, request Request) *AgentAdvice {
	history := compare.InferSettings(all)
	calls, since := sliceSinceLastChange(all, history)
	totals := calls.SumCalls()
	agent := &AgentAdvice{
		Gateway: all.Gateway, Agent: all.Agent, Model: history.LatestCall.Name(), Since: since,
		From: calls.FirstCallTime(), To: calls.LastCallTime(), CallCount: totals.CallCount, PricedCallCount: totals.PricedCallCount,
		ActualUSD:     model.OptionalIf(totals.IsCostKnown(), totals.CostUSD),
		Heartbeats:    heartbeat.Summarize(heartbeat.NewScheduleState(snapshot, all.LastDay, request.Now), calls, request.Now),
		SingleChanges: []*Option{}, OriginalID: all.LastDay.Sessions[0].Original().AgentID,
	}
	s := newOptimizer(snapshot.GetGateway(all.AgentID).Resolver, calls, history, agent.Heartbeats)
	if agent.Heartbeats.Count > 0 || request.TrialResolvers != nil {
		s.simulation.WorkspaceTokens = int32(request.CountWorkspaceTokens(all.LastDay))
	}
	agent.optimizer = s
	agent.Evidence = s.Evidence
	agent.ReplayedUSD = model.OptionalIf(totals.IsCostKnown(), s.simulation.Baseline.USD)
	agent.ReplayError = s.simulation.RelativeError(s.Unit)
	agent.Current = s.evaluate(s.current)
	agent.Recommended = agent.Current
	singleChanges := s.evaluateAll()
	if agent.Withheld = agent.findWithheldReason(totals, newest); agent.Withheld == "" {
		agent.Recommended = s.selectRecommendation()
		agent.SingleChanges = singleChanges
	}
	if trial := request.TrialResolvers[all.Gateway]; trial != nil {
		agent.Trial = s.evaluateTrial(trial)
	}
	agent.Options = s.rankOptions()
	agent.Origins = agent.findCostlyOrigins(calls.Breaks)
	s.simulation = nil // The simulation retains all the calls.
	s.calls = nil
	return agent
}

// sliceSinceLastChange returns the calls since the last change of a setting, and that change. A change of release
// does not count.
func sliceSinceLastChange(agent *timeline.Agent, history compare.SettingsHistory) (*timeline.Agent, *compare.Change) {
	for _, change := range slices.Backward(history.Changes) {
		if change.Kind != compare.Release && change.Time <= agent.LastCallTime() {
			return agent.Slice(change.Time, agent.LastCallTime()+1), &change
		}
	}
	return agent, nil
}

func (a *AgentAdvice) findWithheldReason(totals timeline.Totals, newest model.Millis) WithheldReason {
	s := a.optimizer
	isConfigured := slices.Contains(s.gateway.ListAgentIDs(), a.Agent) || a.Agent == s.gateway.DefaultAgent()
	switch {
	case s.gateway.HasConfig && !isConfigured:
		return Removed
	case newest.Sub(a.To) > idleThreshold:
		return Idle
	case s.Unit == model.UnitUSD && s.simulation.Actual.USD == 0:
		return Free
	case float64(s.turnTotalCount) > maxTurnTotalRatio*float64(totals.CallCount):
		return CallsMissing
	case s.isConfigPending():
		return ConfigPending
	case len(s.options) == 1:
		return NoSetting
	case totals.TurnCount < minTurns:
		return TooFewTurns
	case !s.simulation.IsAccurate(s.Unit):
		return InaccurateReplay
	}
	return ""
}

// findCostlyOrigins returns the origins with at least two breaks whose loss exceeds the smallest recommended
// saving or, without a recommendation, minOriginRatio of the cost.
func (a *AgentAdvice) findCostlyOrigins(breaks []timeline.Break) []OriginLoss {
	threshold := minOriginRatio * a.Current.Cost.Value()
	for i, step := range a.Recommended.Steps {
		if i == 0 || step.Saving.Value() < threshold {
			threshold = step.Saving.Value()
		}
	}
	origins := []OriginLoss{}
	for _, cacheBreak := range breaks {
		i := slices.IndexFunc(origins, func(existing OriginLoss) bool { return existing.Origin == cacheBreak.Origin })
		if i < 0 {
			i = len(origins)
			origins = append(origins, OriginLoss{Origin: cacheBreak.Origin, Name: cacheBreak.Origin.String()})
		}
		loss := model.Cost{USD: cacheBreak.WastedUSD.Value, Tokens: float64(cacheBreak.LostTokens)}
		origins[i].BreakCount++
		origins[i].Amount = model.NewAmount(origins[i].Value()+loss.Value(a.Unit), a.Unit)
	}
	origins = slices.DeleteFunc(origins, func(origin OriginLoss) bool {
		return origin.Value() <= threshold || origin.BreakCount < 2 || a.Withheld == Idle
	})
	slices.SortFunc(origins, func(x, y OriginLoss) int { return cmp.Compare(y.Value(), x.Value()) })
	return origins
}
