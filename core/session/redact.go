package session

import (
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/model"
)

// Redact returns a copy of the snapshot with pseudonyms for the user's names, or the snapshot itself
// if redactor is nil. It reuses the unchanged sessions of previous, an earlier result that may be nil.
func (s *Snapshot) Redact(redactor *redact.Redactor, previous *Snapshot) *Snapshot {
	if redactor == nil {
		return s
	}
	reusable := map[*model.Session]*model.Session{}
	if previous != nil {
		for _, session := range previous.Sessions {
			reusable[session.Original()] = session
		}
	}
	redacted := *s
	redacted.Sessions = redact.Map(s.Sessions, func(session *model.Session) *model.Session {
		if cached := reusable[session]; cached != nil {
			return cached
		}
		return redactor.RedactSession(session)
	})
	redacted.Gateways = redact.Map(s.Gateways, func(gateway *GatewayState) *GatewayState { return gateway.redact(redactor) })
	redacted.ReadErrors = redact.Map(s.ReadErrors, redactor.RedactReadError)
	redacted.Agents = redact.Map(s.Agents, redactor.RedactAgent)
	redacted.HistoryPath = redactor.RedactPath(s.HistoryPath)
	return &redacted
}

func (g *GatewayState) redact(redactor *redact.Redactor) *GatewayState {
	redacted := *g
	redacted.Resolver = g.Redact(redactor)
	redacted.Activities = redactKeys(g.Activities, redactor, redact.SessionName)
	redacted.Schedules = redactKeys(g.Schedules, redactor, redact.AgentName)
	redacted.LogDirectories = redact.Map(g.LogDirectories, func(dir model.LogDirectory) model.LogDirectory {
		dir.Path = redactor.RedactPath(dir.Path)
		return dir
	})
	redacted.Quotas = redact.Map(g.Quotas, func(quota model.Quota) model.Quota {
		quota.Provider = redactor.RedactName(redact.ProviderName, quota.Provider)
		quota.Name = redactor.RedactName(redact.ModelName, quota.Name)
		return quota
	})
	redacted.Jobs = nil
	redacted.Threads = nil
	redacted.Subagents = nil
	redacted.TracePath = redactor.RedactPath(g.TracePath)
	return &redacted
}

func redactKeys[V any](table map[string]V, redactor *redact.Redactor, kind redact.NameKind) map[string]V {
	redacted := make(map[string]V, len(table))
	for key, value := range table {
		redacted[redactor.RedactName(kind, key)] = value
	}
	return redacted
}
