package watcher

import (
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/history"
	"github.com/warmtop/warmtop/watcher/store"
)

// findPartitions returns the partitions that can store the sources at location: at most one of the history, and
// then the cache. Locations outside every own directory belong to the gateway's root, unless they were given as a
// PATH.
func (g *gateway) findPartitions(location discovery.StoreLocation) (partitions []*partition) {
	isExplicit := slices.ContainsFunc(g.StateDir.ExplicitPaths, func(path string) bool { return discovery.IsWithin(path, location.Path) })
	i := slices.IndexFunc(g.partitions, func(p *partition) bool { return p.isHistory() && discovery.IsWithin(p.root, location.Path) })
	switch root := g.findRootPartition(); {
	case location.Kind == discovery.Trace:
	case i >= 0:
		partitions = append(partitions, g.partitions[i])
	case root != nil && !isExplicit:
		partitions = append(partitions, root)
	}
	if last := len(g.partitions) - 1; last >= 0 && !g.partitions[last].isHistory() {
		partitions = append(partitions, g.partitions[last])
	}
	return partitions
}

// findRootPartition returns the history of the state directory, or nil if it has none.
func (g *gateway) findRootPartition() *partition {
	if len(g.partitions) > 0 && g.partitions[0].isHistory() && g.partitions[0].root == g.StateDir.Root {
		return g.partitions[0]
	}
	return nil
}

// selectPartition returns the partition in which the source belongs, or nil. The history never receives the user's
// personal logs.
func (s *source) selectPartition(catalog *session.Catalog) (selected *partition) {
	if s.reader == nil || s.partition != nil && s.partition.isHistory() {
		return s.partition
	}
	for candidate := range s.reader.prefixes {
		isUsable := candidate.listErr == nil || store.IsTransient(candidate.listErr)
		if candidate.isHistory() && isUsable && !s.isPersonalLog(catalog) {
			return candidate
		} else if !candidate.isHistory() {
			selected = candidate
		}
	}
	return selected
}

// saveSource queues a write of source if it has changed or belongs in another partition. entry is the current
// metadata of its session's entry.
func (g *gateway) saveSource(source *source, entry model.EntryMetadata, catalog *session.Catalog) {
	p := source.selectPartition(catalog)
	switch {
	case p == nil || source.isRemoved || !source.isRead:
		return
	case !p.isListed:
		g.unsavedSources = append(g.unsavedSources, source)
		return
	}
	row := source.row
	if len(source.fragments) == 1 {
		fragment := source.fragments[0]
		if p.isHistory() && fragment.Runtime == "" {
			fragment.StoredEntry = entry
		}
		row.Agent, row.Session, row.Entry = fragment.Session.Agent, fragment.Session.ID, fragment.StoredEntry
	}
	item := history.Item{Row: row}
	if source.partition != p || source.isUnsaved {
		if item.Records = source.loadAllRecords(); item.Records == nil {
			return
		}
		if source.partition != p {
			source.moveTo(p)
		}
		p.hasUnlistedRows = p.hasUnlistedRows || p.isHistory() && !source.row.IsPrefixOf(item.Records)
		p.pendingBytes += source.lastReadCost
		item.Name, item.Extent, item.ReadState = source.row.Name, history.NewExtent(item.Records), encodeDerived(0, &source.readState)
	} else if !p.isHistory() || row.Entry == source.row.Entry && row.Agent == source.row.Agent && row.Session == source.row.Session {
		return
	}
	p.enqueue(item)
	source.row, source.isUnsaved = item.Row, false
	source.row.ReadState = nil
}

// loadAllRecords makes the source's records resident, and returns nil if they cannot be loaded.
func (s *source) loadAllRecords() []model.SessionRecords {
	if s.records == nil && s.partition != nil {
		if stored, ok := s.loadStoredResult(); ok && stored.ReadVersion == s.ReadVersion {
			s.records, s.gateway.residentSources[s] = stored.records, true
		}
	}
	return s.records
}

// moveTo assigns a listed source to p, and removes it from its previous partition.
func (s *source) moveTo(p *partition) {
	if s.partition != nil {
		s.partition.enqueue(history.Item{Row: s.row, IsRemoved: true})
	}
	s.partition, s.row = p, history.Row{Name: s.reader.prefixes[p] + s.Name}
}

// saveSession queues writes for the sources of a session, and removes each deleted source that is a mere copy of an
// existing one, as after a transcript is renamed.
func (g *gateway) saveSession(descriptor *session.Descriptor, catalog *session.Catalog) {
	entry := catalog.GetEntryMetadata(descriptor)
	for fragment := range descriptor.AllFragments {
		if source, ok := fragment.Source.(*source); ok {
			g.saveSource(source, entry, catalog)
		}
	}
	for deleted := range descriptor.AllFragments {
		for existing := range descriptor.AllFragments {
			if deleted.IsFromHistory && !existing.IsFromHistory && deleted.Runtime == existing.Runtime && slices.Equal(deleted.DayDigests, existing.DayDigests) {
				g.removeDuplicate(deleted.Source.(*source), existing.Source)
			}
		}
	}
}

func (g *gateway) removeDuplicate(deleted *source, existing session.Source) {
	if original, ok := existing.(*source); ok && original.partition == deleted.partition && original.row.Name != deleted.row.Name && !deleted.isRemoved && deleted.reader == nil {
		deleted.partition.enqueue(history.Item{Row: deleted.row, IsRemoved: true})
		g.removeSource(deleted)
	}
}

// saveOtherSources queues writes for the sources that waited for a listing, and for those among changed that are
// in no session.
func (g *gateway) saveOtherSources(changed []*source, catalog *session.Catalog) {
	waiting := g.unsavedSources
	g.unsavedSources = nil
	isVisited := map[*source]bool{}
	for _, source := range slices.Concat(waiting, changed) {
		if source.gateway != g || !source.isUnsaved || isVisited[source] {
			continue
		}
		isVisited[source] = true
		entry := source.row.Entry
		if len(source.fragments) == 1 && source.Runtime == "" && catalog.Find(source.fragments[0].Session) != nil {
			entry = catalog.GetEntryMetadata(catalog.Find(source.fragments[0].Session))
		}
		g.saveSource(source, entry, catalog)
	}
}

// dropUnlisted removes the deleted sources from the cache. Every store must have been listed completely.
func (g *gateway) dropUnlisted() {
	for _, p := range g.partitions {
		if p.isHistory() {
			continue
		}
		for _, source := range p.unlisted {
			p.enqueue(history.Item{Row: source.row, IsRemoved: true})
			if p.revision.Epoch != 0 {
				p.pendingBytes += minWriteBytes // The removal from an existing file must not wait for a large batch.
			}
			g.removeSource(source)
		}
	}
}

const (
	// maxResidentRequests is the approximate number of stored requests that a command retains in memory.
	maxResidentRequests = 240_000
	// residencyPeriod is how long Follow retains the records of a source after an append.
	residencyPeriod = 10 * time.Minute
)

// evictRecords frees the records that are stored, unless they are likely to be needed soon.
func (g *gateway) evictRecords() {
	const overheadRequests = 16
	requestCount := 0
	for source := range g.residentSources {
		for i := range source.records {
			requestCount += overheadRequests + len(source.records[i].Requests) + 2*len(source.records[i].Runs)
		}
	}
	if requestCount <= maxResidentRequests && (!g.isFollowing || len(g.queue.pending) > 0) {
		return
	}
	for _, p := range g.partitions {
		if requestCount > maxResidentRequests && len(g.queue.pending) > 0 {
			p.finishWrite()
		}
	}
	for source := range g.residentSources {
		if p := source.partition; p != nil && p.writeResult == nil && !p.isPending(source.row.Name) && !source.isUnsaved && time.Since(source.lastAppendAt) > residencyPeriod {
			source.records, source.summarizer = nil, nil
			delete(g.residentSources, source)
		}
	}
}
