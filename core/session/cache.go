// Package session merges the records of many sources into sessions in which each call is counted once. Its results
// depend only on the records and settings, never on the order in which they were read.
package session

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/parallel"
	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/model"
)

// Options are fixed for the lifetime of a Cache.
type Options struct {
	CostMode pricing.Mode
	// At, if not zero, excludes all later events.
	At model.Millis
}

// Cache holds the most recently requested sessions, so that only changed ones are reclassified. It is not safe for
// concurrent use, but the sessions that it returns are immutable.
type Cache struct {
	options      Options
	fetchChanges func(model.CallRef) model.RequestChanges
	entries      map[model.SessionID]*cacheEntry
	deduplicator requestDeduplicator
	estimates    *classify.TTLEstimates
}

// cacheEntry is one loaded session.
type cacheEntry struct {
	descriptor *Descriptor
	// records are merged from the descriptor's fragments.
	records    model.SessionRecords
	isArchived bool
	ownership
	// inputs holds the other values that result depends on. isStale is set when the session must be reclassified.
	inputs  classificationInputs
	isStale bool
	result  *model.Session
	// classifier has the state after result, from which appended requests are classified.
	classifier classify.Classifier
}

// invalidate requests a classification from the first request.
func (a *cacheEntry) invalidate() { a.isStale, a.classifier = true, classify.Classifier{} }

type classificationInputs struct {
	sessionNames
	entry    model.SessionEntry
	resolver *gatewayconfig.Resolver
	// restartCount and rootRatesCount stand for their slices, which are append-only.
	restartCount, rootRatesCount int
}

// NewCache returns an empty cache. fetchChanges is called for each break that needs evidence beyond the records.
func NewCache(options Options, fetchChanges func(model.CallRef) model.RequestChanges) *Cache {
	return &Cache{options: options, fetchChanges: fetchChanges}
}

// Invalidate marks session id for reclassification, because more evidence may be available.
func (l *Cache) Invalidate(id model.SessionID) {
	if cached := l.entries[id]; cached != nil {
		cached.invalidate()
	}
}

// LoadSessions returns the selected sessions of catalog, newest first, and evicts all others.
func (l *Cache) LoadSessions(catalog *Catalog, selected []*Descriptor) []*model.Session {
	entries := l.syncEntries(catalog.addForkAncestors(selected))
	estimates := catalog.getEstimates()
	hasNewEstimates := estimates != l.estimates && !estimates.Equal(l.estimates)
	l.estimates = estimates
	for _, cached := range entries {
		if hasNewEstimates {
			cached.invalidate()
		}
	}
	var stale []*cacheEntry
	for _, descriptor := range selected {
		cached := l.entries[descriptor.SessionID]
		gateway := catalog.getGateway(descriptor.AgentID)
		inputs := classificationInputs{sessionNames: catalog.resolveNames(descriptor), resolver: gateway.Resolver, restartCount: len(gateway.Restarts)}
		if descriptor.Entry != nil {
			inputs.entry = *descriptor.Entry
		}
		if descriptor.root != nil {
			inputs.rootRatesCount = len(l.entries[descriptor.root.SessionID].records.ModelRates)
		}
		if cached.isStale || inputs != cached.inputs {
			cached.inputs = inputs
			cached.isStale = false
			stale = append(stale, cached)
		}
	}
	parallel.ForEach(len(stale), func(i int) { stale[i].result = l.classifyEntry(stale[i], catalog) })

	sessions := make([]*model.Session, 0, len(selected))
	for _, descriptor := range selected {
		if result := l.entries[descriptor.SessionID].result; result != nil {
			sessions = append(sessions, result)
		}
	}
	slices.SortFunc(sessions, func(a, b *model.Session) int {
		return compareNewestFirst(a.LastEventTime, b.LastEventTime, &a.SessionID, &b.SessionID)
	})
	return sessions
}

// syncEntries replaces the cache's entries with those for descriptors, and reloads the records of the changed
// ones.
func (l *Cache) syncEntries(descriptors []*Descriptor) (entries []*cacheEntry) {
	previous := l.entries
	l.entries = make(map[model.SessionID]*cacheEntry, len(descriptors))
	var changed []*cacheEntry
	for _, descriptor := range descriptors {
		cached := previous[descriptor.SessionID]
		delete(previous, descriptor.SessionID)
		if cached == nil {
			cached = &cacheEntry{}
		}
		if !hasSameFragments(cached.descriptor, descriptor) {
			changed = append(changed, cached)
		}
		cached.descriptor = descriptor
		l.entries[descriptor.SessionID] = cached
		entries = append(entries, cached)
	}
	parallel.ForEach(len(changed), func(i int) { changed[i].loadRecords(l.options.At) })
	l.deduplicator.assignOwners(entries, changed, len(previous) > 0)
	return entries
}

func hasSameFragments(a, b *Descriptor) bool {
	return a != nil && slices.Equal(a.Fragments, b.Fragments) && slices.Equal(a.Logs, b.Logs)
}

func (a *cacheEntry) loadRecords(until model.Millis) {
	previous := a.records.Requests
	a.records = a.descriptor.loadRecords()
	a.isArchived = a.descriptor.areAllTranscripts(func(fragment *Fragment) bool { return fragment.IsArchived })
	if until != 0 && truncateRecords(&a.records, until) {
		a.isArchived = false
	}
	a.validate(previous, a.records.Requests, a.descriptor.creationOrder())
	a.isStale = true
}

// loadRecords merges the records of all the session's fragments.
func (l *Descriptor) loadRecords() model.SessionRecords {
	transcript := mergeFragments(l.Fragments)
	if len(l.Logs) == 0 {
		return transcript
	}
	logs := make([]model.SessionRecords, len(l.Logs))
	for i, log := range l.Logs {
		logs[i] = *log.LoadRecords()
	}
	return MergeRuntimeLogs(transcript, logs)
}

func (l *Cache) classifyEntry(cached *cacheEntry, catalog *Catalog) *model.Session {
	records, entry, until := &cached.records, cached.descriptor.Entry, l.options.At
	if hasRecords := records.StartTime != 0; hasRecords && until != 0 && records.StartTime > until && len(records.Requests) == 0 ||
		!hasRecords && (entry == nil || until != 0 && entry.UpdatedAt > until) {
		return nil
	}
	if root := cached.descriptor.root; root != nil {
		records = new(InheritPayer(*records, l.entries[root.SessionID].records))
	}
	session := cached.inputs.newSession(cached.descriptor.SessionID)
	session.StartTime = records.StartTime
	session.LastEventTime = cmp.Or(records.LastEventTime, cached.inputs.entry.UpdatedAt)
	session.PendingRequestTime = records.PendingRequestTime
	session.NextTrigger = records.Trigger
	session.IsArchived = cached.isArchived && entry == nil
	session.IsDeleted = cached.descriptor.isDeleted && session.IsArchived
	session.Events = records.Events
	if entry != nil {
		session.Entry = new(*entry) // A copy, since the original would keep all of its store's entries in memory.
	}
	gateway := catalog.getGateway(session.AgentID)
	cached.classifier.Classify(session, classify.Input{
		Records: records, DuplicateIDs: cached.duplicateIDs, Resolver: gateway.Resolver, Estimates: l.estimates, CostMode: l.options.CostMode,
		Restarts: gateway.Restarts, FetchChanges: l.fetchChanges,
	})
	return session
}
