package session

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/model"
)

// Changes is the input of Catalog.Update.
type Changes struct {
	// Gateways replaces the state of every gateway.
	Gateways []*GatewayState
	// Removed must be in the catalog, and Added must not.
	Added, Removed []*Fragment
	// Entries replaces all the entries, unless it is nil.
	Entries iter.Seq2[model.SessionID, *model.SessionEntry]
	// If LoadedAfter is not zero, sources up to that time are still unread, and the entries that may belong to
	// them are omitted.
	LoadedAfter model.Millis
}

// Update applies changes, and returns the descriptors that it created. Only the affected sessions are regrouped,
// and the runtime logs only if one of those has or may have a log.
func (c *Catalog) Update(changes Changes) (updated []*Descriptor) {
	if c.byID == nil {
		c.byID, c.logs = make(map[model.SessionID]*Descriptor, len(changes.Added)), map[*Fragment]bool{}
	}
	needsAttach := !slices.EqualFunc(c.Gateways, changes.Gateways, func(a, b *GatewayState) bool { return slices.Equal(a.Threads, b.Threads) })
	c.Gateways = changes.Gateways
	needsAttach = c.updateFragments(changes.Added, changes.Removed) || needsAttach
	c.updateEntries(changes.Entries, changes.LoadedAfter)
	if needsAttach = needsAttach || len(c.logs) > 0 && slices.ContainsFunc(c.drafts, c.mayOwnLog); needsAttach {
		c.detachLogs()
	}
	for _, draft := range c.drafts {
		draft.resetTimeRange()
		if draft.Entry = c.getVisibleEntry(draft.SessionID, len(draft.Fragments) > 0); draft.Entry == nil && len(draft.Fragments) == 0 {
			draft.isSuperseded = true
			delete(c.byID, draft.SessionID)
		}
	}
	if needsAttach {
		c.attachLogs()
	}
	if needsAttach || !hasSameObservations(changes.Added, changes.Removed) {
		c.estimates = nil
	}
	return c.commitDrafts()
}

// getDraft returns the descriptor of session id that the update in progress may modify.
func (c *Catalog) getDraft(id model.SessionID) *Descriptor {
	previous := c.byID[id]
	if previous != nil && previous.isDraft {
		return previous
	}
	draft := &Descriptor{SessionID: id, isDraft: true}
	if previous != nil {
		previous.isSuperseded = true
		draft.Fragments, draft.Logs, draft.Entry = slices.Clone(previous.Fragments), previous.Logs, previous.Entry
		draft.resetTimeRange()
	}
	c.byID[id] = draft
	c.drafts = append(c.drafts, draft)
	return draft
}

// updateFragments adds and removes fragments, and reports whether any was a runtime log.
func (c *Catalog) updateFragments(added, removed []*Fragment) (hasLog bool) {
	for _, fragment := range removed {
		if fragment.Runtime != "" {
			delete(c.logs, fragment)
			hasLog = true
			continue
		}
		draft := c.getDraft(fragment.Session)
		draft.Fragments = slices.DeleteFunc(draft.Fragments, func(other *Fragment) bool { return other == fragment })
	}
	for _, fragment := range added {
		if fragment.Runtime != "" {
			c.logs[fragment] = false
			hasLog = true
			continue
		}
		draft := c.getDraft(fragment.Session)
		draft.Fragments = append(draft.Fragments, fragment)
	}
	return hasLog
}

// updateEntries creates a draft for each session whose visible entry changes.
func (c *Catalog) updateEntries(entries iter.Seq2[model.SessionID, *model.SessionEntry], loadedAfter model.Millis) {
	previous := c.entries
	if entries == nil && loadedAfter == c.loadedAfter {
		return
	}
	c.loadedAfter = loadedAfter
	if entries != nil {
		c.entries = make(map[model.SessionID]*model.SessionEntry, len(previous))
		for id, entry := range entries {
			c.entries[id] = selectNewerEntry(c.entries[id], entry)
		}
	}
	for id := range previous {
		if c.entries[id] == nil && c.byID[id] != nil {
			c.getDraft(id)
		}
	}
	for id := range c.entries {
		descriptor := cmp.Or(c.byID[id], &Descriptor{})
		switch entry := c.getVisibleEntry(id, len(descriptor.Fragments) > 0); {
		case entry != nil && descriptor.Entry != nil && *entry == *descriptor.Entry:
			descriptor.Entry = entry // The equal, earlier entry would keep its whole store in memory.
		case entry != descriptor.Entry:
			c.getDraft(id)
		}
	}
}

// getVisibleEntry returns the entry of session id, or nil if its transcript may still be unread.
func (c *Catalog) getVisibleEntry(id model.SessionID, hasFragments bool) *model.SessionEntry {
	if entry := c.entries[id]; entry != nil && (c.loadedAfter == 0 || entry.UpdatedAt > c.loadedAfter || hasFragments) {
		return entry
	}
	return nil
}

// selectNewerEntry returns the newer of two entries for one session, since a migration can leave one in each
// store.
func selectNewerEntry(a, b *model.SessionEntry) *model.SessionEntry {
	if a == nil || cmp.Or(cmp.Compare(b.UpdatedAt, a.UpdatedAt), len(a.Key)-len(b.Key), strings.Compare(a.Key, b.Key)) > 0 {
		return b
	}
	return a
}

// hasSameObservations reports whether each added fragment replaces a removed one with equal observations.
func hasSameObservations(added, removed []*Fragment) bool {
	return slices.EqualFunc(added, removed, func(a, b *Fragment) bool {
		return a.Session == b.Session && reflect.DeepEqual(a.Observations, b.Observations)
	})
}

// commitDrafts merges the drafts into c.Sessions, and returns them.
func (c *Catalog) commitDrafts() []*Descriptor {
	if len(c.drafts) == 0 {
		return nil
	}
	isSuperseded := func(descriptor *Descriptor) bool { return descriptor.isSuperseded }
	drafts := slices.DeleteFunc(c.drafts, isSuperseded)
	for _, draft := range drafts {
		draft.finalize()
	}
	unchanged := slices.DeleteFunc(slices.Clone(c.Sessions), isSuperseded)
	c.Sessions = make([]*Descriptor, 0, len(unchanged)+len(drafts))
	for _, draft := range SortNewestFirst(drafts) {
		newerCount, _ := slices.BinarySearchFunc(unchanged, draft, compareDescriptors)
		c.Sessions = append(append(c.Sessions, unchanged[:newerCount]...), draft)
		unchanged = unchanged[newerCount:]
	}
	c.Sessions = append(c.Sessions, unchanged...)
	c.drafts, c.byKey = nil, nil
	return drafts
}
