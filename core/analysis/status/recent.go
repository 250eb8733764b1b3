package status

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

// MinSessionCount is the number of sessions that status shows regardless of age.
const MinSessionCount = 10

// SelectRecent returns the sessions used in the last day, and at least MinSessionCount. It omits deleted sessions,
// and those whose key a newer one has. A positive limit truncates the result.
func SelectRecent(all []*model.Session, filter query.Filter, now model.Millis, limit int) (sessions []*model.Session) {
	from := now.Add(-model.Day)
	minimum := MinSessionCount
	if filter.Since != 0 {
		from = filter.Since
		minimum = 0
	}
	all = filter.FilterSessions(all)
	if len(all) > 0 && all[0].LastEventTime > now.AddClockSkew() {
		all = slices.SortedStableFunc(slices.Values(all), func(a, b *model.Session) int {
			return cmp.Compare(excludeFutureCalls(b, now).LastEventTime, excludeFutureCalls(a, now).LastEventTime)
		})
	}
	seenKeys := map[model.SessionID]bool{}
	for _, session := range all {
		if session.LastEventTime < from && len(sessions) >= minimum || limit > 0 && len(sessions) == limit {
			break
		}
		key := model.SessionID{AgentID: session.AgentID, ID: session.Key}
		if !session.IsDeleted && (session.Key == "" || !seenKeys[key]) {
			sessions = append(sessions, session)
		}
		seenKeys[key] = true
	}
	return sessions
}

// excludeFutureCalls returns session without the calls dated after now.
func excludeFutureCalls(session *model.Session, now model.Millis) *model.Session {
	if session.LastEventTime <= now.AddClockSkew() {
		return session
	}
	past := *session
	past.Calls = session.Calls[:session.FindCallIndex(now.AddClockSkew()+1)]
	past.LastEventTime = 0
	if last := past.LastCall(); last != nil {
		past.LastEventTime = last.Time
	}
	return &past
}
