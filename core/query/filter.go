// Package query selects sessions and calls, and parses time periods.
package query

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

// Filter selects calls. The zero value selects all.
type Filter struct {
	Agent, Session string
	// Model is a model's id, alone or after its provider, or one word of the id, such as opus.
	Model, Trigger string
	// Since is inclusive and Until exclusive.
	Since, Until model.Millis
}

// minIDPrefixLength prevents a short word from matching an id prefix by chance.
const minIDPrefixLength = 4

// MatchesSession reports whether session has the filter's agent, and its key, name or id.
func (f Filter) MatchesSession(session *model.Session) bool {
	if f.Agent != "" && !userconfig.MatchesAgent(f.Agent, session.AgentID) && !userconfig.MatchesAgent(f.Agent, session.Original().AgentID) {
		return false
	}
	return f.Session == "" || matchesSessionName(f.Session, session) || session.IsRedacted() && matchesSessionName(f.Session, session.Original())
}

// matchesSessionName reports whether name identifies session. A job's name matches each of its runs.
func matchesSessionName(name string, session *model.Session) bool {
	_, suffix := model.SplitKey(session.Key)
	return slices.Contains([]string{session.Key, session.ID, suffix, session.Job, session.Title}, name) || session.HasName(name) ||
		len(name) >= minIDPrefixLength && strings.HasPrefix(session.ID, name)
}

// HasCallCriteria reports whether the filter can exclude some of a session's calls in the period.
func (f Filter) HasCallCriteria() bool { return f.Model != "" || f.Trigger != "" }

// MatchesCall reports whether call has the filter's model and trigger.
func (f Filter) MatchesCall(call *model.Call) bool { return f.matchesRequest(call.Route, call.Trigger) }

func (f Filter) matchesRequest(route *model.Route, trigger model.Trigger) bool {
	if f.Trigger != "" && f.Trigger != trigger.String() {
		return false
	}
	return f.Model == "" || matchesModelName(f.Model, route.Provider, route.Model) ||
		matchesModelName(f.Model, route.Original().Provider, route.Original().Model)
}

// matchesModelName reports whether name identifies the model. A partial name must be a whole word, so that gpt-5.4
// does not match gpt-5.4-mini.
func matchesModelName(name, provider, path string) bool {
	id := path[strings.LastIndex(path, "/")+1:]
	if strings.EqualFold(name, id) || strings.EqualFold(name, path) ||
		strings.Contains(name, "/") && strings.EqualFold(name, provider+"/"+path) {
		return true
	}
	for word := range strings.FieldsFuncSeq(id, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if strings.EqualFold(name, word) {
			return true
		}
	}
	return false
}

// Covers reports whether timestamp is in the period.
func (f Filter) Covers(timestamp model.Millis) bool {
	return timestamp >= f.Since && (f.Until == 0 || timestamp < f.Until)
}

// IncludesSession reports whether session matches and has activity in the period, with the filter's model and
// trigger.
func (f Filter) IncludesSession(session *model.Session) bool {
	if session.LastEventTime < f.Since || f.Until != 0 && session.StartTime >= f.Until || !f.MatchesSession(session) {
		return false
	}
	if !f.HasCallCriteria() {
		return true
	}
	for range f.IterateCalls(session) {
		return true
	}
	for range f.IterateZeroUsage(session) {
		return true
	}
	return false
}

// FilterSessions returns the sessions that the filter includes.
func (f Filter) FilterSessions(sessions []*model.Session) (selected []*model.Session) {
	if f == (Filter{}) {
		return sessions
	}
	for _, session := range sessions {
		if f.IncludesSession(session) {
			selected = append(selected, session)
		}
	}
	return selected
}

// GetCallRange returns the half-open index range of the session's calls in the period.
func (f Filter) GetCallRange(session *model.Session) (first, end int) {
	first = session.FindCallIndex(f.Since)
	end = len(session.Calls)
	if f.Until != 0 {
		end = max(session.FindCallIndex(f.Until), first)
	}
	return first, end
}

// IterateCalls yields the index and value of each call of session with the filter's period, model and trigger.
func (f Filter) IterateCalls(session *model.Session) iter.Seq2[int, *model.Call] {
	return func(yield func(int, *model.Call) bool) {
		matchesAll := !f.HasCallCriteria()
		var lastEvaluated *model.Call // Consecutive calls nearly always have the same result.
		isMatch := matchesAll
		for i, end := f.GetCallRange(session); i < end; i++ {
			call := &session.Calls[i]
			if !matchesAll && (lastEvaluated == nil || call.Route != lastEvaluated.Route || call.Trigger != lastEvaluated.Trigger) {
				lastEvaluated = call
				isMatch = f.MatchesCall(call)
			}
			if isMatch && !yield(i, call) {
				return
			}
		}
	}
}

// IterateZeroUsage yields the matching requests of session that used no tokens.
func (f Filter) IterateZeroUsage(session *model.Session) iter.Seq[model.ZeroUsageRequest] {
	return func(yield func(model.ZeroUsageRequest) bool) {
		for _, request := range session.ZeroUsageRequests {
			if f.Covers(request.Time) && f.matchesRequest(request.Route, request.Trigger) && !yield(request) {
				return
			}
		}
	}
}

// IterateSlice is IterateSessions for a slice.
func (f Filter) IterateSlice(sessions []*model.Session) iter.Seq[model.CallRef] {
	return f.IterateSessions(slices.Values(sessions))
}

// IterateSessions yields the matching calls of sessions, one session at a time.
func (f Filter) IterateSessions(sessions iter.Seq[*model.Session]) iter.Seq[model.CallRef] {
	return func(yield func(model.CallRef) bool) {
		for session := range sessions {
			if !f.MatchesSession(session) {
				continue
			}
			for i := range f.IterateCalls(session) {
				if !yield(model.CallRef{Session: session, Index: i}) {
					return
				}
			}
		}
	}
}

// SortChronologically sorts refs in place, oldest first, and returns them.
func SortChronologically(refs []model.CallRef) []model.CallRef {
	type timedRef struct {
		time model.Millis
		ref  model.CallRef
	}
	order := make([]timedRef, len(refs))
	for i, ref := range refs {
		order[i] = timedRef{ref.Call().Time, ref}
	}
	slices.SortFunc(order, func(a, b timedRef) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return cmp.Or(strings.Compare(a.ref.Session.ID, b.ref.Session.ID), a.ref.Index-b.ref.Index)
	})
	for i, item := range order {
		refs[i] = item.ref
	}
	return refs
}
