// Package evidence loads on demand what records omit: the trace lines around a break, prompt reports and message
// text.
package evidence

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/store"
)

// Gateway holds the state of one gateway that evidence is loaded from.
type Gateway struct {
	StateDir *discovery.StateDirectory
	// Resolver holds the current settings.
	Resolver *gatewayconfig.Resolver
	Traces   []*TraceFile
	// ReadReports returns the prompt reports of entries by session key.
	ReadReports func(entries []*model.SessionEntry) map[string]*model.PromptReport
}

// lineSource is a session.Source whose lines can be read again.
type lineSource interface {
	HasFormat(decode.Format) bool
	ReadLines(position int64, visit fileio.Visitor) error
}

// Loader loads and caches the evidence of each break. Only LoadChanges is safe for concurrent use.
type Loader struct {
	// Redactor redacts the evidence of redacted sessions.
	Redactor *redact.Redactor
	Gateways []*Gateway
	Catalog  *session.Catalog
	// At, if not zero, excludes later lines.
	At model.Millis
	// Deadline, if not zero, is the time after which LoadChanges defers uncached work.
	Deadline time.Time

	// reports are the successive prompt reports of recent sessions, oldest first.
	reports map[model.SessionID][]*model.PromptReport

	mutex         sync.Mutex
	cachedChanges map[model.SessionID]map[callPairKey]model.RequestChanges
	// pendingSessions must be reclassified now, and failedSessions after a transient error has cleared.
	pendingSessions, failedSessions []model.SessionID
	hasLoaded                       bool
}

// callPairKey identifies two successive calls.
type callPairKey struct {
	previousID, callID uint64
	time               model.Millis
}

// LoadChanges returns the changes before a call that the trace, prompt reports and workspace show.
func (l *Loader) LoadChanges(ref model.CallRef) model.RequestChanges {
	id := ref.Session.SessionID
	hasTrace := slices.ContainsFunc(l.getGateway(id.AgentID).Traces, func(file *TraceFile) bool { return file.Size() > 0 })
	if !hasTrace && len(l.reports[id]) == 0 && !hasSystemSizeChanged(ref) {
		return model.RequestChanges{}
	}
	key := callPairKey{ref.Previous().ID, ref.Call().ID, ref.Call().Time}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if changes, ok := l.cachedChanges[id][key]; ok {
		return changes
	}
	if l.hasLoaded && !l.Deadline.IsZero() && time.Now().After(l.Deadline) {
		l.pendingSessions = append(l.pendingSessions, id)
		return model.RequestChanges{}
	}
	l.hasLoaded = true
	l.mutex.Unlock()
	requests, err := l.loadRequestPair(ref, false)
	changes := requests.Compare()
	if changes.System == model.Changed || hasSystemSizeChanged(ref) {
		changes.SavedSections = l.findModifiedSections(ref)
	}
	l.mutex.Lock()
	if store.IsTransient(err) {
		l.failedSessions = append(l.failedSessions, id)
		return changes
	}
	if l.cachedChanges[id] == nil {
		l.cachedChanges[id] = map[callPairKey]model.RequestChanges{}
	}
	l.cachedChanges[id][key] = changes
	return changes
}

// RetainSessions evicts the cached evidence of sessions that are not in descriptors, and starts a new time budget.
func (l *Loader) RetainSessions(descriptors []*session.Descriptor) {
	retained := make(map[model.SessionID]map[callPairKey]model.RequestChanges, len(l.cachedChanges))
	for i := 0; i < len(descriptors) && len(l.cachedChanges) > 0; i++ {
		if id := descriptors[i].SessionID; l.cachedChanges[id] != nil {
			retained[id] = l.cachedChanges[id]
		}
	}
	l.cachedChanges = retained
	l.hasLoaded = false
}

// HasPendingSessions reports whether some session was classified without all its evidence.
func (l *Loader) HasPendingSessions() bool { return len(l.pendingSessions) > 0 }

// TakePendingSessions returns and clears the sessions that must be reclassified.
func (l *Loader) TakePendingSessions() (pending []model.SessionID) {
	pending, l.pendingSessions = l.pendingSessions, nil
	return pending
}

// RetryFailed marks the sessions whose evidence had a transient error as pending, and reports whether there were
// any.
func (l *Loader) RetryFailed() bool {
	l.pendingSessions = append(l.pendingSessions, l.failedSessions...)
	hasRetried := len(l.failedSessions) > 0
	l.failedSessions = nil
	return hasRetried
}

// invalidate evicts the cached evidence of session id at or after from, and marks it as pending.
func (l *Loader) invalidate(id model.SessionID, from model.Millis) {
	maps.DeleteFunc(l.cachedChanges[id], func(key callPairKey, _ model.RequestChanges) bool { return key.time >= from })
	l.pendingSessions = append(l.pendingSessions, id)
}

// maxTraceLag is the longest time by which a call's timestamp can precede its trace lines.
const maxTraceLag = time.Minute

// FollowTraces reads the new lines of each trace, and invalidates the evidence of sessions that they affect. It
// reports whether any trace changed.
func (l *Loader) FollowTraces(sessions []*model.Session) (changed bool) {
	for _, gateway := range l.Gateways {
		for _, file := range gateway.Traces {
			update, hasChanged := file.Follow(l.At)
			changed = changed || hasChanged
			for i := 0; hasChanged && i < len(sessions); i++ {
				id := sessions[i].SessionID
				switch from, isNew := update.Sessions[id.ID]; {
				case id.Gateway != gateway.StateDir.Label || sessions[i].Totals.BreakCount == 0:
				case update.AffectsAll:
					l.invalidate(id, 0)
				case isNew:
					l.invalidate(id, from.Add(-maxTraceLag))
				}
			}
		}
	}
	return changed
}

func (l *Loader) getGateway(agent model.AgentID) *Gateway {
	return l.Gateways[slices.IndexFunc(l.Gateways, func(gateway *Gateway) bool { return gateway.StateDir.Label == agent.Gateway })]
}

// listFragments returns the fragments of session that have format and whose source still exists.
func (l *Loader) listFragments(session model.SessionID, format decode.Format) (fragments []*session.Fragment) {
	if descriptor := l.Catalog.Find(session); descriptor != nil {
		for _, fragment := range descriptor.Fragments {
			if source, isSource := fragment.Source.(lineSource); isSource && !fragment.IsFromHistory && source.HasFormat(format) {
				fragments = append(fragments, fragment)
			}
		}
	}
	return fragments
}

// readLines reads a fragment from listFragments, starting at position.
func readLines(fragment *session.Fragment, position int64, visit fileio.Visitor) error {
	return fragment.Source.(lineSource).ReadLines(position, visit)
}
