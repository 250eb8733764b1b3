package watcher

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/store"
)

// buildFragments returns the fragments of the source in its current state.
func (s *source) buildFragments() []*session.Fragment {
	if s.isRemoved || !s.isRead || s.reader == nil && !s.partition.isHistory() {
		return nil
	}
	fragments := make([]*session.Fragment, len(s.Summaries))
	for i := range s.Summaries {
		summary := &s.Summaries[i]
		fragment := &session.Fragment{Summary: summary, StoredEntry: s.row.Entry, Source: s, Index: i}
		if s.reader == nil {
			fragment.Session = model.SessionID{AgentID: model.AgentID{Gateway: s.gateway.StateDir.Label, Agent: s.row.Agent}, ID: s.row.Session}
			fragment.IsArchived, fragment.IsFromHistory, fragment.IsStandalone = true, true, true
		} else {
			summary.SessionKey = cmp.Or(sanitize.Label(s.Key), summary.SessionKey)
			fragment.Session = s.getSessionID(summary)
			fragment.IsArchived, fragment.IsDeletedArchive = s.IsArchived, s.IsDeletedArchive
			fragment.IsStandalone = s.Agent != "" && (s.reader.location.IsExplicit || summary.IsStartedByOpenClaw)
		}
		fragments[i] = fragment
	}
	return fragments
}

// getSessionID returns the ID of the session of summary, in a listed source.
func (s *source) getSessionID(summary *model.Summary) model.SessionID {
	id := summary.SessionID
	if id == "" || s.reader.location.Kind == discovery.Database {
		id = sanitize.Label(s.Session)
	}
	sessionID := s.reader.getSessionID(id, summary.SessionKey)
	sessionID.Agent = cmp.Or(s.Agent, sessionID.Agent)
	return sessionID
}

// getSessionID returns the ID of a session in this store. In a database that agents share, key determines the
// agent.
func (s *storeReader) getSessionID(session, key string) model.SessionID {
	keyAgent, _ := model.SplitKey(key)
	agent := cmp.Or(s.location.Agent, keyAgent, s.agents[session], "main")
	if s.location.Kind == discovery.Database {
		agent = cmp.Or(keyAgent, agent)
	}
	return model.SessionID{AgentID: model.AgentID{Gateway: s.gateway.StateDir.Label, Agent: agent}, ID: session}
}

// setEntries replaces the entries, which can move the sessions of a store that agents share to another agent.
func (s *storeReader) setEntries(entries []store.Entry) {
	s.entries, s.gateway.changes.hasNewEntries = entries, true
	for i := range entries {
		s.gateway.addRuntime(entries[i].Runtime)
	}
	if s.location.Agent != "" {
		return
	}
	s.agents = make(map[string]string, len(entries))
	for _, entry := range entries {
		s.agents[entry.SessionID], _ = model.SplitKey(entry.Key)
	}
	for _, source := range s.sources {
		if slices.ContainsFunc(source.fragments, func(fragment *session.Fragment) bool {
			return source.getSessionID(fragment.Summary) != fragment.Session
		}) {
			s.gateway.changes.addSource(source)
		}
	}
}

// iterateEntries yields the store's entries with the IDs of their sessions.
func (s *storeReader) iterateEntries(yield func(model.SessionID, *store.Entry) bool) {
	for i := range s.entries {
		entry := &s.entries[i]
		id := s.getSessionID(entry.SessionID, entry.Key)
		if file := s.sources[entry.File]; file != nil && len(file.Summaries) == 1 {
			id.ID = cmp.Or(file.Summaries[0].SessionID, id.ID)
		}
		if !yield(id, entry) {
			return
		}
	}
}

// readReports returns the prompt reports of those entries that belong to this store.
func (s *storeReader) readReports(entries []*model.SessionEntry) map[string]*model.PromptReport {
	var keys []string
	for i := range s.entries {
		stored := &s.entries[i]
		if slices.ContainsFunc(entries, func(entry *model.SessionEntry) bool {
			return entry.ReportedAt == stored.ReportedAt && entry.Key == stored.Key
		}) {
			keys = append(keys, stored.Key)
		}
	}
	if reportReader, ok := s.store.(store.ReportReader); ok && keys != nil {
		return reportReader.ReadReports(keys)
	}
	return nil
}
