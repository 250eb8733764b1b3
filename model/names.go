package model

import (
	"cmp"
	"strings"
)

// Label returns the agent's name, prefixed with its gateway when several gateways are read.
func (a AgentID) Label() string {
	if a.Gateway == "" {
		return a.Agent
	}
	return a.Gateway + "/" + a.Agent
}

// Name returns the session's display name, from its job, its label, or its channel and chat.
func (s *Session) Name() string {
	agent, suffix := SplitKey(s.Key)
	kind, _, _ := strings.Cut(suffix, ":")
	switch {
	case agent != "" && suffix == "main":
		return s.Label()
	case s.Job != "":
		return s.Label() + ":" + s.Job
	case s.Title != "":
		return s.Label() + ":" + s.Title
	case s.Key != "" && s.IsRedacted():
		return s.Label() + ":" + kind + ":id-" + s.shortID()
	case s.Key != "":
		return s.Label() + ":" + shortenUUIDs(suffix)
	case s.StartTime != 0:
		return s.Label() + " " + s.StartTime.Time().Format("Jan 2 15:04")
	default:
		return s.Label() + " " + s.shortID()
	}
}

const shortIDLength = 8

func (s *Session) shortID() string {
	id := strings.TrimPrefix(s.ID, "session-")
	return id[:min(shortIDLength, len(id))]
}

func shortenUUIDs(key string) string {
	const uuidLength = 36
	parts := strings.Split(key, ":")
	for i, part := range parts {
		if len(part) == uuidLength && part[shortIDLength] == '-' && strings.Count(part, "-") == 4 {
			parts[i] = part[:shortIDLength]
		}
	}
	return strings.Join(parts, ":")
}

// HasName reports whether name is the session's display name, its name before redaction, or its label and full
// key.
func (s *Session) HasName(name string) bool {
	_, suffix := SplitKey(s.Key)
	return name == s.Name() || s.Key != "" && name == s.Label()+":"+suffix || s.IsRedacted() && s.Original().HasName(name)
}

// DisplayKey returns the session's key for output. It is unknown for a redacted session, whose key OpenClaw would
// not accept.
func (s *Session) DisplayKey() Optional[string] {
	return OptionalIf(s.Key != "" && !s.IsRedacted(), s.Key)
}

// Identity identifies a session in output.
type Identity struct {
	Gateway    string           `json:"gateway,omitempty"`
	Agent      string           `json:"agent"`
	SessionKey Optional[string] `json:"sessionKey"`
	SessionID  string           `json:"sessionId"`
	Name       string           `json:"session"`
}

// Identity returns the session's names for output.
func (s *Session) Identity() Identity {
	return Identity{s.Gateway, s.Agent, s.DisplayKey(), s.ID, s.Name()}
}

// SplitKey splits a session key of the form agent:<id>:<suffix>. For any other key, agent is empty.
func SplitKey(key string) (agent, suffix string) {
	if tail, hasPrefix := strings.CutPrefix(key, "agent:"); hasPrefix {
		if agent, suffix, ok := strings.Cut(tail, ":"); ok {
			return agent, suffix
		}
	}
	return "", key
}

// CopyForRedaction returns a shallow copy of the session whose Original is the receiver.
func (s *Session) CopyForRedaction() *Session {
	redacted := *s
	redacted.original = s
	return &redacted
}

// IsRedacted reports whether the session's names are pseudonyms.
func (s *Session) IsRedacted() bool { return s.original != nil }

// Original returns the session before redaction. It is for filters, lookups and keys, never for output.
func (s *Session) Original() *Session { return cmp.Or(s.original, s) }
