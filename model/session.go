package model

import (
	"sort"
)

// AgentID identifies an agent. Agents of different gateways are distinct.
type AgentID struct {
	Gateway, Agent string
}

// SessionID identifies a session.
type SessionID struct {
	AgentID
	ID string
}

// ZeroUsageRequest is a request without tokens: it failed, or its provider reported no usage.
type ZeroUsageRequest struct {
	*Request
	*Route
	Turn    int32
	Trigger Trigger
}

// Session is a conversation and its calls, oldest first, without those copied from another session. It is
// immutable once published.
type Session struct {
	SessionID
	// Key is empty if no file records it.
	Key string
	// Parent is the session that spawned this subagent. Its ID is empty for other sessions.
	Parent SessionID
	// Job is the name of the cron job that this session is a run of. Title is the session's label.
	Job, Title, Channel      string
	StartTime, LastEventTime Millis
	// FirstCallTime is the time of Calls[0], or zero.
	FirstCallTime Millis
	// WarmUntil is the expiry time of the chat cache after the last call, or zero if that call cached nothing.
	WarmUntil Millis
	// PendingRequestTime is the time of an unanswered input to the model, in a turn with NextTrigger, or zero.
	PendingRequestTime Millis
	NextTrigger        Trigger
	// IsArchived is true if only reset, deleted or imported copies of the session remain.
	IsArchived bool
	// IsDeleted is true if the session is known only from the history. It counts in totals, and is never current.
	IsDeleted         bool
	Calls             []Call
	ZeroUsageRequests []ZeroUsageRequest
	Events            []SessionEvent
	Entry             *SessionEntry
	Runs              []Run
	ToolCalls
	Totals Totals

	// original is nil unless this is a redacted copy.
	original *Session
}

// LastCall returns the newest call, or nil.
func (s *Session) LastCall() *Call {
	if len(s.Calls) == 0 {
		return nil
	}
	return &s.Calls[len(s.Calls)-1]
}

// FindCallIndex returns the index of the first call at or after from.
func (s *Session) FindCallIndex(from Millis) int {
	if s.FirstCallTime >= from { // The common case skips the search, which misses the CPU cache.
		return 0
	}
	return SearchByTime(s.Calls, from, func(call *Call) Millis { return call.Time })
}

// GetTurnRange returns the half-open range of the calls in the same turn as call i.
func (s *Session) GetTurnRange(i int) (first, end int) {
	turn := s.Calls[i].Turn
	first = sort.Search(i, func(j int) bool { return s.Calls[j].Turn >= turn })
	end = sort.Search(len(s.Calls), func(j int) bool { return s.Calls[j].Turn > turn })
	return first, end
}

// FindRunAt returns the newest run that started at or before timestamp, or nil.
func (s *Session) FindRunAt(timestamp Millis) *Run {
	if count := SearchByTime(s.Runs, timestamp+1, (*Run).GetStart); count > 0 {
		return &s.Runs[count-1]
	}
	return nil
}

// FindRunOfCall returns the run that made call i, or nil.
func (s *Session) FindRunOfCall(i int) *Run {
	run := s.FindRunAt(s.Calls[i].Time)
	if run == nil || !run.Covers(s.Calls[i].Time) {
		return nil
	}
	if first, _ := s.GetTurnRange(i); run.End == 0 && first > 0 && run.Start < s.Calls[first-1].Time {
		return nil // A run without an end does not cover later turns.
	}
	return run
}

// GetReleaseAt returns the release of the run that covers timestamp, or "".
func (s *Session) GetReleaseAt(timestamp Millis) string {
	if run := s.FindRunAt(timestamp); run != nil && run.Covers(timestamp) {
		return run.Release
	}
	return ""
}

// FindLastEvent returns the newest event of kind at or before timestamp, or nil.
func (s *Session) FindLastEvent(kind EventKind, timestamp Millis) *SessionEvent {
	for i := len(s.Events) - 1; i >= 0; i-- {
		if event := &s.Events[i]; event.Kind == kind && event.Time <= timestamp {
			return event
		}
	}
	return nil
}

// CallRef identifies one call of a session.
type CallRef struct {
	Session *Session
	Index   int
}

// Call returns the call.
func (r CallRef) Call() *Call { return &r.Session.Calls[r.Index] }

// Previous returns the session's call before this one, or nil.
func (r CallRef) Previous() *Call {
	if r.Index == 0 {
		return nil
	}
	return &r.Session.Calls[r.Index-1]
}

// Original returns the same call in the session before redaction.
func (r CallRef) Original() CallRef { return CallRef{r.Session.Original(), r.Index} }
