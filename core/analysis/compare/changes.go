// Package compare detects when an agent's settings changed, and attributes the cost difference between two
// periods.
package compare

import (
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/replay"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// ChangeKind is the category of setting that changed.
type ChangeKind string

// The values of ChangeKind.
const (
	Retention ChangeKind = "retention"
	Model     ChangeKind = "model"
	Release   ChangeKind = "release"
	Heartbeat ChangeKind = "heartbeat"
)

// HeartbeatSetting is the heartbeat setting that changed.
type HeartbeatSetting string

// The values of HeartbeatSetting, which are OpenClaw's config keys.
const (
	Interval       HeartbeatSetting = "every"
	Isolation      HeartbeatSetting = "isolatedSession"
	HeartbeatModel HeartbeatSetting = "model"
)

// The values of Change.From and Change.To that are not model names or intervals.
const (
	Off      = "off"
	Shared   = "shared"
	Isolated = "isolated"
)

// Change is a change of setting, dated by the first call that shows the new value.
type Change struct {
	Time    model.Millis     `json:"time"`
	Kind    ChangeKind       `json:"kind"`
	Setting HeartbeatSetting `json:"setting,omitempty"`
	Gateway string           `json:"gateway,omitempty"`
	Agent   string           `json:"agent"`
	From    string           `json:"from"`
	To      string           `json:"to"`

	// before and after are sample calls made under From and To.
	before, after timeline.Call
}

// IsConcurrentWith reports whether other is the same change on another agent within an hour.
func (c Change) IsConcurrentWith(other Change) bool {
	return c.From == other.From && c.To == other.To && c.Setting == other.Setting && c.AgentID() != other.AgentID() &&
		c.Time.Sub(other.Time).Abs() < time.Hour
}

// AgentID returns the agent that changed.
func (c Change) AgentID() model.AgentID { return model.AgentID{Gateway: c.Gateway, Agent: c.Agent} }

// addReversal sets plan to replay calls under c.From.
func (c Change) addReversal(plan *replay.Plan) {
	switch {
	case c.Kind == Retention:
		plan.Retention = model.ParseRetention(c.From)
	case c.Kind == Model:
		plan.ReplacedRoute = c.after.Route
		plan.ReplacementCall = &c.before
	case c.Setting == Interval:
		plan.Interval = model.Some(parseInterval(c.From))
	case c.Setting == Isolation:
		plan.IsIsolated = model.Some(c.From == Isolated)
	case c.Setting == HeartbeatModel:
		plan.ModelCall = &c.before
	}
}

func (c Change) lacksPrices() bool {
	isPriced := func(call timeline.Call) bool { return call.Pricing.HasCost() && (call.Rates.IsKnown() || call.IsFree) }
	return (c.Kind == Model || c.Setting == HeartbeatModel) && (!isPriced(c.before) || !isPriced(c.after))
}

// parseInterval parses a duration, and returns zero for Off.
func parseInterval(value string) time.Duration {
	interval, _ := time.ParseDuration(value)
	return interval
}

// SettingsHistory holds an agent's changes, oldest first, and the settings inferred from its newest calls.
type SettingsHistory struct {
	Changes []Change
	// LatestCall is a recent call on the agent's primary model.
	LatestCall *timeline.Call
	// Retention is Unset, IsIsolated unknown and Interval zero if too few calls show them.
	Retention  model.Retention
	IsIsolated model.Optional[bool]
	Interval   time.Duration
}

// DetectChanges returns the changes of all agents, oldest first.
func DetectChanges(agents []*timeline.Agent) []Change {
	changes := []Change{}
	for _, agent := range agents {
		changes = append(changes, InferSettings(agent).Changes...)
	}
	model.SortByTime(changes, getChangeTime)
	return changes
}

func getChangeTime(change *Change) model.Millis { return change.Time }

// InferSettings infers the settings history of agent from its calls.
func InferSettings(agent *timeline.Agent) (h SettingsHistory) {
	addChanges := func(kind ChangeKind, setting HeartbeatSetting, established []valueSpan) (newest valueSpan) {
		for i, span := range established {
			if i > 0 {
				h.Changes = append(h.Changes, Change{
					span.firstTime, kind, setting, agent.Gateway, agent.Agent, newest.value, span.value, *newest.sample, *span.sample,
				})
			}
			newest = span
		}
		return newest
	}
	models := findModelSpans(agent)
	h.LatestCall = addChanges(Model, "", models).sample
	h.Retention = model.ParseRetention(addChanges(Retention, "", findRetentionSpans(agent, models)).value)
	addChanges(Release, "", findReleaseSpans(agent))
	h.Interval = parseInterval(addChanges(Heartbeat, Interval, findIntervalSpans(agent)).value)
	isolation, modelSpans := findHeartbeatSpans(agent, models)
	session := addChanges(Heartbeat, Isolation, isolation).value
	h.IsIsolated = model.OptionalIf(session != "", session == Isolated)
	addChanges(Heartbeat, HeartbeatModel, modelSpans)
	model.SortByTime(h.Changes, getChangeTime)
	return h
}

// minObservations is the number of consecutive observations that establishes a value.
const minObservations = 3

// findModelSpans returns the spans of the chat's model. It ignores jobs and heartbeats, which can have their own.
func findModelSpans(agent *timeline.Agent) []valueSpan {
	hasChat := slices.ContainsFunc(agent.Calls, func(call timeline.Call) bool { return call.IsUserTriggered() })
	detector := changeDetector{minCount: minObservations, minAbsence: model.Day}
	var newest *timeline.Call
	var name string
	for i := range agent.Calls {
		call := &agent.Calls[i]
		if hasChat && !call.IsUserTriggered() || newest != nil && !call.OpensTurn {
			continue
		}
		if newest == nil || !call.IsSameModel(newest.Route) {
			name = call.Name()
		}
		newest = call
		detector.observeValue(call.Time, name, call)
	}
	if established := detector.listSpans(agent.LastCallTime()); established != nil {
		return established
	}
	return []valueSpan{{value: name, sample: newest}}
}

// isOnPrimaryModel reports whether call uses the model of its span. It removes the spans that end before call from
// models.
func isOnPrimaryModel(call *timeline.Call, models *[]valueSpan) bool {
	for len(*models) > 1 && (*models)[1].firstTime <= call.Time {
		*models = (*models)[1:]
	}
	return call.IsSameModel((*models)[0].sample.Route)
}

func findRetentionSpans(agent *timeline.Agent, models []valueSpan) []valueSpan {
	detector := changeDetector{minCount: minObservations, minAbsence: 3 * time.Hour}
	for i := range agent.Calls {
		if call := &agent.Calls[i]; isOnPrimaryModel(call, &models) {
			if retention := inferRetention(call); retention != model.Unset {
				detector.observeValue(call.Time, retention.String(), call)
			}
		}
	}
	return detector.listSpans(agent.LastCallTime())
}

// inferRetention returns the retention that the usage of call proves. It ignores the config, which describes only
// the present.
func inferRetention(call *timeline.Call) model.Retention {
	switch {
	case !call.HasLongWritePrice() || call.Caching == model.Automatic || call.IsTurnTotal:
		return model.Unset
	case call.CacheRead+call.CacheWrite == 0 && call.Output > 0 && int64(call.Prompt()) >= call.MinCacheableTokens:
		return model.None
	case call.IsShortWrite && call.TTL.Source != model.TTLRecorded:
		return model.Short
	case call.TTL.Source == model.TTLRecorded || call.TTL.Source == model.TTLLongHit:
		return call.TTL.Retention
	case call.CacheRead == 0 && call.CacheWrite > 0 && !call.IsColdStart && call.IsAfterMediumGap():
		return model.Short
	}
	return model.Unset
}

func findReleaseSpans(agent *timeline.Agent) []valueSpan {
	detector := changeDetector{minCount: 1}
	for _, release := range agent.Releases {
		detector.observeValue(release.Time, release.Name, &agent.Calls[0])
	}
	return detector.listSpans(agent.LastCallTime())
}

const (
	// Heartbeats less than minScheduledGap apart are not scheduled ones.
	minScheduledGap = 210 * time.Second
	// maxInactivePeriod exceeds the longest period that activeHours can exclude.
	maxInactivePeriod = 18 * time.Hour
)

// findIntervalSpans returns the spans of the heartbeat interval. The value is Off where chat continues for more
// than maxInactivePeriod without a heartbeat.
func findIntervalSpans(agent *timeline.Agent) []valueSpan {
	detector := changeDetector{minCount: minObservations, minDuration: time.Hour, minAbsence: model.Day}
	heartbeats := agent.ListHeartbeatTimes()
	if len(heartbeats) == 0 {
		return nil
	}
	next := 0
	maxGap := maxInactivePeriod
	for i := range agent.Calls {
		call := &agent.Calls[i]
		for ; next < len(heartbeats) && heartbeats[next] <= call.Time; next++ {
			if next > 0 && heartbeats[next].Sub(heartbeats[next-1]) > minScheduledGap {
				interval := roundInterval(heartbeats[next].Sub(heartbeats[next-1]))
				detector.observeValue(heartbeats[next-1], model.FormatDuration(interval), call)
				maxGap = max(maxInactivePeriod, 2*interval)
			}
		}
		isGapExceeded := next > 0 && call.Time.Sub(heartbeats[next-1]) > maxGap || next == 0 && heartbeats[0].Sub(call.Time) > maxGap
		if isGapExceeded && call.OpensTurn && call.IsUserTriggered() {
			detector.observeValue(call.Time, Off, call)
		}
	}
	return detector.listSpans(agent.LastCallTime())
}

// roundInterval rounds gap to remove the scheduling delay of a busy gateway.
func roundInterval(gap time.Duration) time.Duration {
	switch {
	case gap < 12*time.Minute:
		return gap.Round(time.Minute)
	case gap < 75*time.Minute:
		return gap.Round(5 * time.Minute)
	}
	return min(gap.Round(15*time.Minute), model.Day)
}

// maxIsolatedGap is the distance from other heartbeats above which a new session counts as a daily reset, not as
// isolation.
const maxIsolatedGap = 6 * time.Hour

// findHeartbeatSpans returns the spans of heartbeat isolation and heartbeat model. Heartbeats that each start a
// session are isolated. A change of the agent's primary model is not a change of the heartbeat model.
func findHeartbeatSpans(agent *timeline.Agent, models []valueSpan) (isolation, modelSpans []valueSpan) {
	isolationDetector := changeDetector{minCount: minObservations, minAbsence: model.Day}
	modelDetector := isolationDetector
	var heartbeats []*timeline.Call
	for i := range agent.Calls {
		if call := &agent.Calls[i]; call.Trigger == model.Heartbeat && call.OpensTurn {
			heartbeats = append(heartbeats, call)
		}
	}
	for i, call := range heartbeats {
		hasNeighbor := i > 0 && call.Time.Sub(heartbeats[i-1].Time) <= maxIsolatedGap || i+1 < len(heartbeats) && heartbeats[i+1].Time.Sub(call.Time) <= maxIsolatedGap
		if !call.IsColdStart {
			isolationDetector.observeValue(call.Time, Shared, call)
		} else if hasNeighbor {
			isolationDetector.observeValue(call.Time, Isolated, call)
		}
		var name string
		if !isOnPrimaryModel(call, &models) {
			name = call.Name()
		}
		modelDetector.observeValue(call.Time, name, call)
	}
	modelSpans = modelDetector.listSpans(agent.LastCallTime())
	for i := range modelSpans {
		modelSpans[i].value = modelSpans[i].sample.Name()
	}
	return isolationDetector.listSpans(agent.LastCallTime()), slices.CompactFunc(modelSpans, func(a, b valueSpan) bool { return a.value == b.value })
}
