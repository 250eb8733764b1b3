package advise

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/replay"
	"github.com/warmtop/warmtop/model"
)

// Option is a set of settings and the replayed cost of the agent's calls under it.
type Option struct {
	Retention model.Optional[string] `json:"retention"`
	// Heartbeat is "off" or an interval.
	Heartbeat string `json:"heartbeat"`
	// Changes lists the other settings that the option alters.
	Changes     []Setting               `json:"changes"`
	CostUSD     model.Optional[float64] `json:"costUsd"`
	PerMonthUSD model.Optional[float64] `json:"perMonthUsd"`
	// SavingUSD is relative to the actual cost.
	SavingUSD model.Optional[float64] `json:"savingUsd"`
	// Tokens is the prompt cost in uncached input tokens.
	Tokens       int64 `json:"tokens"`
	SavingTokens int64 `json:"savingTokens"`
	// Steps lists the differences from the current settings. Config is the patch that applies them.
	Steps  []Step `json:"steps"`
	Config string `json:"config"`
	// Unpriced lists the settings that a --try fragment changes and the replay cannot price.
	Unpriced []Setting `json:"unpriced,omitempty"`

	// Cost and Saving are in the agent's Unit. Saving is negative if the option costs more.
	Cost   model.Amount `json:"-"`
	Saving model.Amount `json:"-"`

	candidate candidate
}

// Setting is a key in OpenClaw's config.
type Setting string

// The settings that are replayed.
const (
	Retention         Setting = "cacheRetention"
	HeartbeatInterval Setting = "heartbeat.every"
	ActiveHours       Setting = "heartbeat.activeHours"
	IsolatedSession   Setting = "heartbeat.isolatedSession"
	LightContext      Setting = "heartbeat.lightContext"
	HeartbeatModel    Setting = "heartbeat.model"
	Pruning           Setting = "contextPruning"
)

// Off is the Step.Value of HeartbeatInterval that disables heartbeats.
const Off = "off"

// Step is one change of a setting.
type Step struct {
	Setting Setting `json:"setting"`
	Value   string  `json:"value"`
	// Saving is the marginal saving after the preceding steps. It is set only for the recommended option.
	Saving model.Amount `json:"saving,omitzero"`
}

// candidate is a combination of settings for an agent.
type candidate struct {
	retention model.Retention
	// interval is zero if heartbeats are disabled.
	interval                    time.Duration
	activeHours                 *gatewayconfig.ActiveHours
	isIsolated, hasLightContext bool
	// model is the new heartbeat model, or nil for no change.
	model      *model.Route
	pruneAfter time.Duration
}

// settingDiff is a setting in which two candidates differ, and the function that copies its value.
type settingDiff struct {
	Step
	apply func(*candidate)
}

// diffFromCurrent lists the settings in which c differs from s.current, in the order of application.
func (s *optimizer) diffFromCurrent(c candidate) (diffs []settingDiff) {
	addDiff := func(isDifferent bool, setting Setting, value string, apply func(*candidate)) {
		if isDifferent {
			diffs = append(diffs, settingDiff{Step{Setting: setting, Value: value}, apply})
		}
	}
	current, hasHeartbeats := s.current, c.interval != 0
	addDiff(hasHeartbeats && c.isIsolated != current.isIsolated, IsolatedSession, strconv.FormatBool(c.isIsolated), func(target *candidate) { target.isIsolated = c.isIsolated })
	addDiff(hasHeartbeats && c.hasLightContext != current.hasLightContext, LightContext, strconv.FormatBool(c.hasLightContext), func(target *candidate) { target.hasLightContext = c.hasLightContext })
	if hasHeartbeats && c.model != nil {
		addDiff(true, HeartbeatModel, c.model.Name(), func(target *candidate) { target.model = c.model })
	}
	addDiff(c.retention != current.retention, Retention, c.retention.String(), func(target *candidate) { target.retention = c.retention })
	addDiff(c.interval != current.interval, HeartbeatInterval, formatInterval(c.interval), func(target *candidate) { target.interval = c.interval })
	if hasHeartbeats && c.activeHours != nil {
		addDiff(true, ActiveHours, c.activeHours.String()+" "+c.activeHours.Zone.String(), func(target *candidate) { target.activeHours = c.activeHours })
	}
	addDiff(c.pruneAfter != 0, Pruning, "cache-ttl", func(target *candidate) { target.pruneAfter = c.pruneAfter })
	return diffs
}

func formatInterval(interval time.Duration) string {
	if interval == 0 {
		return Off
	}
	return model.FormatDuration(interval)
}

// buildPlan returns the replay plan that changes s.current to c.
func (s *optimizer) buildPlan(c candidate) (plan replay.Plan) {
	current := s.current
	if c.retention != current.retention {
		plan.Retention = c.retention
	}
	plan.Interval = model.OptionalIf(c.interval != current.interval, c.interval)
	plan.ActiveHours = c.activeHours
	plan.IsIsolated = model.OptionalIf(c.isIsolated != current.isIsolated || current.interval == 0 && c.interval != 0, c.isIsolated)
	plan.HasLightContext = model.OptionalIf(c.hasLightContext != current.hasLightContext, c.hasLightContext)
	if c.model != nil {
		plan.ModelCall = replay.WithRoute(*s.latestCall, c.model, cmp.Or(plan.Retention, c.model.Retention, model.Short))
	}
	if c.pruneAfter != 0 {
		plan.PruningPlan = replay.PruningPlan{PruneAfter: c.pruneAfter, IsPruningPersistent: s.gateway.IsAtLeast("2026.9")}
	}
	return plan
}

// buildDesiredSettings converts c to config values.
func (s *optimizer) buildDesiredSettings(c candidate) DesiredSettings {
	desired := DesiredSettings{Agent: s.agent, Routes: s.routes, Heartbeat: gatewayconfig.Tree{}}
	for _, change := range s.diffFromCurrent(c) {
		switch change.Setting {
		case Retention:
			desired.Retention = c.retention
		case HeartbeatInterval:
			desired.Heartbeat["every"] = strings.Replace(change.Value, Off, "0m", 1)
		case ActiveHours:
			start, end := c.activeHours.FormatBounds()
			desired.Heartbeat["activeHours"] = gatewayconfig.Tree{"start": start, "end": end, "timezone": c.activeHours.Zone.String()}
		case IsolatedSession:
			desired.Heartbeat["isolatedSession"] = c.isIsolated
		case LightContext:
			desired.Heartbeat["lightContext"] = c.hasLightContext
		case HeartbeatModel:
			// In the shared session, the small model would compact a chat that exceeds its context window.
			desired.Heartbeat["isolatedSession"] = true
			desired.Heartbeat["model"] = change.Value
			desired.Routes = append(slices.Clip(desired.Routes), c.model)
		case Pruning, AgentModel, ContextTokens: // These occur only in a --try fragment.
		}
	}
	return desired
}

const month = 30 * model.Day

// evaluate returns the option for c, which it replays on first use.
func (s *optimizer) evaluate(c candidate) *Option {
	if i := slices.IndexFunc(s.options, func(existing *Option) bool { return existing.candidate == c }); i >= 0 {
		return s.options[i]
	}
	cost := s.simulation.Forecast(s.buildPlan(c))
	saving := s.simulation.Actual.Sub(cost)
	option := &Option{
		Retention:    model.NonZero(c.retention.String()),
		Heartbeat:    formatInterval(c.interval),
		Changes:      []Setting{},
		Steps:        []Step{},
		CostUSD:      cost.In(s.Unit).USD,
		SavingUSD:    saving.In(s.Unit).USD,
		Tokens:       cost.In(model.UnitTokens).Tokens,
		SavingTokens: saving.In(model.UnitTokens).Tokens,
		Cost:         cost.In(s.Unit),
		Saving:       saving.In(s.Unit),
		candidate:    c,
	}
	option.PerMonthUSD = s.calls.ExtrapolateCost(month, option.CostUSD)
	for _, change := range s.diffFromCurrent(c) {
		option.Steps = append(option.Steps, change.Step)
		if change.Setting != Retention && change.Setting != HeartbeatInterval {
			option.Changes = append(option.Changes, change.Setting)
		}
	}
	s.options = append(s.options, option)
	return option
}

func (s *optimizer) rankOptions() []*Option {
	ranked := slices.Clone(s.options)
	slices.SortStableFunc(ranked, compareByCost)
	return ranked
}

func compareByCost(a, b *Option) int { return cmp.Compare(a.Cost.Value(), b.Cost.Value()) }
