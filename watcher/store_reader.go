package watcher

import (
	"slices"
	"time"

	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/store"
)

// storeReader holds one store and the sources that it lists.
type storeReader struct {
	gateway  *gateway
	location discovery.StoreLocation
	store    store.Store
	sources  map[string]*source
	// prefixes holds the prefix of the sources' names in each partition that can store them.
	prefixes map[*partition]string
	// state is that of the last scan. nextScanAt is the time at which the store requests another, or zero for the
	// next poll.
	state      store.State
	nextScanAt time.Time
	isScanned  bool

	entries []store.Entry
	// agents maps a session id to the agent in its entry's key, for a store that agents share.
	agents map[string]string
	// retrySources had a transient error, and are queued by the next scan.
	retrySources []*source
	backoff      backoff
}

func (g *gateway) newStoreReader(location discovery.StoreLocation) *storeReader {
	reader := &storeReader{
		gateway: g, location: location, store: location.Open(store.Options{IsFollowing: g.isFollowing, Baseline: g.baseline}),
		sources: map[string]*source{}, prefixes: map[*partition]string{}, backoff: backoff{initialDelay: 8 * time.Millisecond, maxDelay: time.Second},
	}
	for _, partition := range g.findPartitions(location) {
		reader.prefixes[partition] = partition.getNamePrefix(location)
	}
	return reader
}

// applyScan updates the sources and entries from the result of a scan, and queues the sources to read.
func (s *storeReader) applyScan(changes store.Changes, mode store.ScanMode) {
	g := s.gateway
	s.nextScanAt = time.Time{}
	if changes.RescanAfter > 0 {
		s.nextScanAt = time.Now().Add(changes.RescanAfter)
	}
	if changes.IsBusy {
		s.scheduleRetry()
	} else if len(s.retrySources) == 0 {
		s.backoff.reset()
	}
	for _, name := range changes.Removed {
		g.unlistSource(s.sources[name])
	}
	if changes.HasEntries {
		s.setEntries(changes.Entries)
	}
	if len(s.sources) == 0 {
		s.sources = make(map[string]*source, len(changes.Sources))
	}
	for _, retried := range s.retrySources {
		g.queue.add(retried)
	}
	s.retrySources = nil
	for _, listed := range changes.Sources {
		s.listSource(listed)
	}
	if mode == store.FullScan && s.isScanned {
		s.queueUnverified()
	}
	if !s.isScanned || s.backoff.retryCount == maxSilentRetries || changes.UnlistedBefore != s.state.UnlistedBefore || !slices.Equal(changes.ReadErrors, s.state.ReadErrors) {
		g.changes.hasNewState = true
	}
	s.state, s.isScanned = changes.State, true
}

// listSource adds or updates a source that is new or has changed. One that a partition has stored needs no read if
// it is up to date.
func (s *storeReader) listSource(listed store.Source) {
	g, listedSource := s.gateway, s.sources[listed.Name]
	if listedSource != nil {
		listedSource.Source = listed
		g.queue.add(listedSource)
		return
	}
	for _, partition := range g.partitions { // The history takes precedence over the cache.
		if prefix, canStore := s.prefixes[partition]; canStore && len(partition.unlisted) > 0 && listedSource == nil {
			listedSource = partition.unlisted[prefix+listed.Name]
			delete(partition.unlisted, prefix+listed.Name)
		}
	}
	if listedSource == nil {
		listedSource = &source{gateway: g}
	}
	listedSource.Source, listedSource.reader, s.sources[listed.Name] = listed, s, listedSource
	if listedSource.isUpToDate(&listedSource.readState) {
		g.commitRead(listedSource, true)
	} else {
		g.queue.add(listedSource)
	}
}

// queueUnverified queues the sources that were resumed without a check of their whole prefix.
func (s *storeReader) queueUnverified() {
	for _, source := range s.sources {
		if source.Cursor.IsPrefixUnverified {
			source.needsVerification = true
			s.gateway.queue.add(source)
		}
	}
}

// release closes the store's connection, if it has one.
func (s *storeReader) release() {
	if releaser, ok := s.store.(store.Releaser); ok {
		releaser.Release()
	}
}

// isBusy reports whether the store or a source has a transient error.
func (s *storeReader) isBusy() bool { return s.state.IsBusy || len(s.retrySources) > 0 }

// maxSilentRetries is the number of retries, about two seconds in total, before a transient error is reported.
const maxSilentRetries = 8

// scheduleRetry schedules another scan with exponential backoff.
func (s *storeReader) scheduleRetry() { s.nextScanAt = time.Now().Add(s.backoff.nextDelay()) }
