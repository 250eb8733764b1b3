package gatewayconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"

	"github.com/warmtop/warmtop/model"
)

// HeartbeatSettings are an agent's effective heartbeat settings.
type HeartbeatSettings struct {
	// IsKnown is false if there is no config. Interval is zero if the agent has no heartbeat.
	IsKnown                     bool
	Interval                    time.Duration
	Source                      string
	SessionKey                  string
	Model                       string
	IsIsolated, HasLightContext bool
	ActiveHours                 *ActiveHours
}

// ResolveHeartbeat returns the effective heartbeat settings of agent id.
func (g *Resolver) ResolveHeartbeat(id string) HeartbeatSettings {
	displayID := id
	id = g.OriginalAgentID(id)
	defaults := cmp.Or(g.defaults.Heartbeat, &HeartbeatBlock{})
	agentBlock := cmp.Or(g.GetAgent(id).Heartbeat, &HeartbeatBlock{})
	heartbeat := HeartbeatSettings{
		IsKnown:         g.HasConfig,
		SessionKey:      g.buildHeartbeatKey(displayID, cmp.Or(agentBlock.Session, defaults.Session)),
		Model:           g.Redactor.RedactModelKey(g.resolveModelKey(g.getHeartbeatModel(id))),
		IsIsolated:      getBoolOr(cmp.Or(agentBlock.IsolatedSession, defaults.IsolatedSession), false),
		HasLightContext: getBoolOr(cmp.Or(agentBlock.LightContext, defaults.LightContext), false),
	}
	if active := cmp.Or(agentBlock.ActiveHours, defaults.ActiveHours); active != nil {
		heartbeat.ActiveHours = ParseActiveHours(active.Start, active.End, g.loadZone(active.Timezone))
	}
	switch {
	case !g.HasConfig:
		heartbeat.Source = "no config"
	case !g.hasHeartbeat(id):
		heartbeat.Source = "other agents have the heartbeat"
	case g.UsesCurrentSchema() && !getBoolOr(g.Config.Cron.Enabled, true):
		heartbeat.Source = "cron.enabled"
	case agentBlock.Every != nil:
		heartbeat.Interval = parseInterval(*agentBlock.Every)
		heartbeat.Source = g.Redactor.RedactSettingPath(g.getAgentPath(id) + ".heartbeat")
	case defaults.Every != nil:
		heartbeat.Interval = parseInterval(*defaults.Every)
		heartbeat.Source = "agents.defaults.heartbeat"
	case g.getInjectionMode() == oauthAuth:
		heartbeat.Interval = time.Hour
		heartbeat.Source = injectedSource
	default:
		heartbeat.Interval = 30 * time.Minute
		heartbeat.Source = DefaultSource
	}
	return heartbeat
}

// getHeartbeatModel returns the model of an agent's heartbeats as the config spells it, or "".
func (g *Resolver) getHeartbeatModel(id string) string {
	unset := &HeartbeatBlock{}
	return cmp.Or(cmp.Or(g.GetAgent(id).Heartbeat, unset).Model, cmp.Or(g.defaults.Heartbeat, unset).Model)
}

func (g *Resolver) hasHeartbeat(id string) bool {
	defaults := g.defaults.Heartbeat
	switch {
	case slices.ContainsFunc(g.agents, func(agent AgentBlock) bool { return agent.Heartbeat != nil }):
		return g.GetAgent(id).Heartbeat != nil
	case defaults != nil && defaults.AgentID != "":
		return id == NormalizeAgentID(defaults.AgentID)
	case (defaults != nil || g.getInjectionMode() != unknownAuth) && !g.Release.IsBefore("2026.5"):
		return true
	case g.defaults.SystemAgent.AgentID != "":
		return id == NormalizeAgentID(g.defaults.SystemAgent.AgentID)
	}
	return id == g.defaultAgent()
}

func (g *Resolver) buildHeartbeatKey(agent, session string) string {
	switch {
	case g.Config.Session.Scope == "global":
		return "global"
	case strings.HasPrefix(session, "agent:"):
		return g.Redactor.RedactSessionKey(session)
	case session == "" || session == "main":
		session = cmp.Or(g.Config.Session.MainKey, "main")
	}
	return "agent:" + agent + ":" + g.Redactor.RedactSessionKey(session)
}

// ListHeartbeatPrompts returns the custom prompts that identify a heartbeat turn.
func (g *Resolver) ListHeartbeatPrompts() (prompts []string) {
	for _, agent := range g.listBlocks() {
		if agent.Heartbeat != nil && strings.TrimSpace(agent.Heartbeat.Prompt) != "" {
			prompts = append(prompts, strings.TrimSpace(agent.Heartbeat.Prompt))
		}
	}
	return prompts
}

// parseInterval parses an OpenClaw duration. A number without a unit is minutes, and an invalid value is zero.
func parseInterval(rawValue Scalar) time.Duration {
	text := strings.ToLower(strings.TrimSpace(string(rawValue)))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "m"
	}
	interval, _ := str2duration.ParseDuration(text)
	return max(interval, 0).Truncate(time.Millisecond)
}

// UserZone returns the time zone of the date in the system prompt.
func (g *Resolver) UserZone() *time.Location { return g.loadZone("user") }

func (g *Resolver) loadZone(name string) *time.Location {
	if name == "" || name == "user" {
		name = g.defaults.UserTimezone
	}
	if cachedZone, ok := g.zones.Load(name); ok {
		return cachedZone.(*time.Location)
	}
	zone, err := time.LoadLocation(name)
	if name == "" || err != nil {
		zone = time.Local
	}
	g.zones.Store(name, zone)
	return zone
}

// ActiveHours is the daily time range in which heartbeats run. A nil value means all day.
type ActiveHours struct {
	// Start and End are minutes after midnight. End is exclusive.
	Start, End int
	Zone       *time.Location
}

// ParseActiveHours parses start and end as HH:MM. If either is invalid it returns nil (all day), as OpenClaw does.
func ParseActiveHours(start, end string, zone *time.Location) *ActiveHours {
	parseMinutes := func(text string) (int, bool) {
		clock, err := time.Parse("15:04", text)
		return clock.Hour()*60 + clock.Minute(), err == nil && len(text) == len("15:04")
	}
	startMinute, validStart := parseMinutes(start)
	endMinute, validEnd := parseMinutes(end)
	if end == "24:00" {
		endMinute, validEnd = 24*60, true
	}
	if !validStart || !validEnd {
		return nil
	}
	return &ActiveHours{startMinute, endMinute, zone}
}

// Contains reports whether a heartbeat may run at timestamp.
func (h *ActiveHours) Contains(timestamp model.Millis) bool {
	if h == nil {
		return true
	}
	hour, minute, _ := timestamp.Time().In(h.Zone).Clock()
	now := hour*60 + minute
	if h.Start <= h.End {
		return now >= h.Start && now < h.End
	}
	return now >= h.Start || now < h.End
}

// FormatBounds returns the start and end as HH:MM.
func (h *ActiveHours) FormatBounds() (start, end string) {
	formatMinutes := func(minutes int) string {
		return fmt.Sprintf("%02d:%02d", minutes/60, minutes%60)
	}
	return formatMinutes(h.Start), formatMinutes(h.End)
}

func (h *ActiveHours) String() string {
	if h == nil {
		return "all day"
	}
	start, end := h.FormatBounds()
	return start + "–" + end
}
