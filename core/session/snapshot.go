package session

import (
	"slices"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// GatewayState is a state directory's settings and its current runtime state.
type GatewayState struct {
	*gatewayconfig.Resolver
	// Activities is keyed by session id, and Schedules by agent.
	Activities map[string]model.TraceActivity
	Schedules  map[string]model.Schedule
	// Jobs maps a cron job's id to its name, and Subagents is keyed by session key.
	Jobs      map[string]string
	Subagents map[string]model.SubagentSpawn
	// Threads are the active Codex threads, which are known before OpenClaw has stored a row for them.
	Threads  []model.Thread
	Restarts []model.Millis
	// Quotas are the usage windows that runtimes have logged, and LogDirectories the directories searched for
	// their logs.
	Quotas         []model.Quota
	LogDirectories []model.LogDirectory
	TracePath      string
	TraceBytes     int64
}

// Snapshot is the loaded sessions and settings at one point in time. It is immutable.
type Snapshot struct {
	Options
	// Sessions are ordered by last use, newest first.
	Sessions   []*model.Session
	Gateways   []*GatewayState
	ReadErrors []model.ReadError
	// LoadedAfter is zero once all history is loaded. Until then, only the calls after it are complete.
	LoadedAfter model.Millis
	// From is the start of the requested period.
	From model.Millis
	// OldestCallTime and NewestCallTime span all history of the requested agent and session, in any period. With
	// both a session and a count of recent ones, they and Agents may omit old sessions.
	OldestCallTime, NewestCallTime model.Millis
	// Agents are the requested agents that have a session in any period.
	Agents []model.AgentID
	// HistoryPath is the path of the history file, or empty if no history is stored.
	HistoryPath string
	// LoadedSourceCount of TotalSourceCount sources have been read.
	LoadedSourceCount, TotalSourceCount int
	// IsEvidencePending is true while evidence is still being fetched for some breaks.
	IsEvidencePending bool
}

// GetGateway returns the gateway of agent.
func (s *Snapshot) GetGateway(agent model.AgentID) *GatewayState {
	return findGateway(s.Gateways, agent)
}

func findGateway(gateways []*GatewayState, agent model.AgentID) *GatewayState {
	return gateways[slices.IndexFunc(gateways, func(gateway *GatewayState) bool { return gateway.Label == agent.Gateway })]
}

// IsPartial reports whether calls at or after from may still be missing.
func (s *Snapshot) IsPartial(from model.Millis) bool {
	return from < s.From || s.LoadedAfter != 0 && s.LoadedAfter >= from
}

// HasLostUsage reports whether a read error may have omitted calls.
func (s *Snapshot) HasLostUsage() bool {
	return slices.ContainsFunc(s.ReadErrors, func(readError model.ReadError) bool { return readError.HasLostUsage })
}

// FindNewestCallTime returns the time of the newest loaded call, or zero.
func (s *Snapshot) FindNewestCallTime() (newest model.Millis) {
	for _, session := range s.Sessions {
		if session.LastEventTime <= newest {
			break
		}
		if last := session.LastCall(); last != nil {
			newest = max(newest, last.Time)
		}
	}
	return newest
}

// GetSessionsSince returns the sessions that were active at or after from.
func (s *Snapshot) GetSessionsSince(from model.Millis) []*model.Session {
	count, _ := slices.BinarySearchFunc(s.Sessions, from, func(session *model.Session, from model.Millis) int {
		if session.LastEventTime >= from {
			return -1
		}
		return 1
	})
	return s.Sessions[:count]
}

// AgentSessions is one agent's sessions, newest first.
type AgentSessions struct {
	model.AgentID
	Sessions []*model.Session
}

// GroupByAgent groups sessions by agent, sorted by name.
func GroupByAgent(sessions []*model.Session) (agents []AgentSessions) {
	index := map[model.AgentID]int{}
	for _, session := range sessions {
		if _, ok := index[session.AgentID]; !ok {
			index[session.AgentID] = len(agents)
			agents = append(agents, AgentSessions{AgentID: session.AgentID})
		}
		agent := &agents[index[session.AgentID]]
		agent.Sessions = append(agent.Sessions, session)
	}
	slices.SortFunc(agents, func(a, b AgentSessions) int { return compareAgents(a.AgentID, b.AgentID) })
	return agents
}
