package watcher

import (
	"context"
	"errors"
	"math"
	"runtime"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/store"
)

const (
	// pollInterval covers mounts that send no file events. fallbackPollInterval applies if the system has no file
	// events, or no watches left.
	pollInterval         = time.Second
	fallbackPollInterval = 150 * time.Millisecond
	// discoveryInterval is the period of the search for new stores and config changes that raised no event.
	discoveryInterval = 3 * time.Second
	// fullScanInterval is the period of the full scan, which finds what a poll misses. It grows to
	// fullScanCostFactor times the duration of the last scan, up to maxFullScanInterval.
	fullScanInterval, maxFullScanInterval = time.Minute, 5 * time.Minute
	fullScanCostFactor                    = 1000
	// debounceInterval coalesces a burst of writes into one snapshot.
	debounceInterval = 8 * time.Millisecond
	// evidenceBudget limits the time that one snapshot spends on fetching evidence.
	evidenceBudget = 15 * time.Millisecond
)

// The byte budgets of one refresh.
const (
	// firstBatchBytes is enough for the first screen. A history under smallHistoryBytes is read completely
	// instead.
	firstBatchBytes   = 3 << 20
	smallHistoryBytes = 48 << 20
	batchBytes        = 128 << 20
)

// follower is the state of one call to Follow.
type follower struct {
	*Watcher
	events *fsnotify.Watcher
	// watchedDirs are the directories that have a file watch.
	watchedDirs                                             map[string]bool
	lastScanAt, lastPollAt, lastDiscoveryAt, lastFullScanAt time.Time
	fullScanDuration                                        time.Duration
	// needsDiscovery and needsFullScan request store discovery or a full scan in the next refresh.
	needsDiscovery, needsFullScan bool

	// hasLoaded is true if every source had been read after the last refresh.
	hasLoaded bool
	// isOutOfWatches is true if the system refused a watch on a directory that exists.
	isOutOfWatches bool
	// sessionCache holds the sessions of the last snapshot, which was built at revision for lastQuery.
	sessionCache *session.Cache
	sessions     []*model.Session
	revision     int
	lastQuery    *SessionQuery
}

// Follow calls publish with a snapshot for the query of SetQuery whenever the files change. The first snapshots
// have only the newest sessions. It returns when ctx is cancelled or the input stream ends.
func (w *Watcher) Follow(ctx context.Context, publish func(*session.Snapshot)) {
	f := follower{Watcher: w, watchedDirs: map[string]bool{}, needsDiscovery: true, lastPollAt: time.Now(), lastFullScanAt: time.Now()}
	var events <-chan fsnotify.Event
	var watchErrors <-chan error
	// On macOS a watch opens every file in its directory, and closing them would release SQLite's locks.
	if runtime.GOOS != "darwin" {
		if notifier, err := fsnotify.NewBufferedWatcher(256); err == nil { // Polling is the fallback if the watch limit is reached.
			defer func() { _ = notifier.Close() }()
			f.events = notifier
			events = notifier.Events
			watchErrors = notifier.Errors
		}
	}
	var streamUpdated, ended <-chan struct{}
	if stream := w.reader.stream; stream != nil {
		streamUpdated = stream.updated
		ended = stream.ended
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for isStreamEnded := false; ; {
		select {
		case <-ctx.Done():
			return
		case event := <-events:
			f.handleFileEvent(event)
		case err := <-watchErrors: // Events were lost, usually to a queue overflow.
			f.needsFullScan = f.needsFullScan || err != nil
		case <-ended:
			ended, isStreamEnded = nil, true
		case <-streamUpdated:
		case <-w.wake:
		case <-timer.C:
		}
		for range len(events) {
			f.handleFileEvent(<-events)
		}
		snapshot := f.refresh()
		if snapshot != nil {
			publish(snapshot)
		}
		wait := f.getDelay()
		if wait > 0 && isStreamEnded {
			return
		}
		timer.Reset(wait)
		if wait > 0 && snapshot != nil {
			time.Sleep(debounceInterval)
		}
	}
}

func (f *follower) handleFileEvent(event fsnotify.Event) {
	if event.Op == fsnotify.Chmod {
		return // SQLite raises Chmod whenever it opens a WAL, which would cause an endless loop. The poll detects real mode changes.
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.watchedDirs[event.Name] && event.Has(fsnotify.Remove|fsnotify.Rename) {
		delete(f.watchedDirs, event.Name)
	}
	isHandled := false
	for reader := range f.reader.iterateStores {
		if reader.store.HandleFileEvent(event.Name) {
			reader.nextScanAt, isHandled = time.Now(), true
		}
	}
	f.needsDiscovery = f.needsDiscovery || !isHandled
}

// refresh scans for changes and reads one batch. It returns nil if the snapshot is unchanged.
func (f *follower) refresh() *session.Snapshot {
	defer f.lock()()
	r := f.reader
	if !r.isFollowing {
		r.isFollowing, r.hasFullScan = true, false
		r.reset() // A store that was opened for a single read cannot be followed.
	}
	startedAt, request := time.Now(), f.planRefresh()
	if f.evidence.FollowTraces(f.sessions) {
		r.changes.hasNewState = true
	}
	if r.refresh(request); request.mode == store.FullScan && len(r.queue.pending) == 0 && f.hasLoaded {
		f.fullScanDuration = time.Since(startedAt)
	}
	// The calls that a rewritten source has lost must be restored from the history before the snapshot.
	for f.lastQuery != nil && r.hasUnscannedInput() {
		r.refresh(refreshRequest{getByteBudget: func() int64 { return firstBatchBytes }})
	}
	f.hasLoaded = r.hasFullScan && r.loadedAfter == 0
	f.addWatches()
	sessionQuery := f.query.Load()
	if r.revision == f.revision && sessionQuery == f.lastQuery && !f.evidence.HasPendingSessions() {
		return nil
	}
	f.needsFullScan = f.needsFullScan || !r.hasFullScan // The partitions and the older sources are loaded after the first screen.
	return f.buildSnapshot(sessionQuery)
}

func (f *follower) buildSnapshot(sessionQuery *SessionQuery) *session.Snapshot {
	r := f.reader
	if sessionQuery != f.lastQuery && (f.lastQuery == nil || sessionQuery.RecentCount == 0 || sessionQuery.NeedsCauses != f.lastQuery.NeedsCauses) {
		f.sessionCache = f.newSessionCache(*sessionQuery)
	}
	f.lastQuery, f.revision, f.evidence.Catalog = sessionQuery, r.revision, r.catalog
	f.evidence.CacheReports()
	for _, id := range f.evidence.TakePendingSessions() {
		f.sessionCache.Invalidate(id)
	}
	snapshot, descriptors := r.selectSessions(*sessionQuery, r.getPeriod(*sessionQuery))
	f.evidence.Deadline = time.Now().Add(evidenceBudget)
	f.sessions = f.loadSessions(f.sessionCache, descriptors)
	f.evidence.Deadline = time.Time{}
	snapshot.Sessions = f.sessions
	snapshot.IsEvidencePending = f.evidence.HasPendingSessions()
	return snapshot
}

// planRefresh discovers stores if that is due, and returns a request for the scans that are due.
func (f *follower) planRefresh() refreshRequest {
	now := time.Now()
	// The wall clock advances during system sleep, and the monotonic clock does not.
	isFullScanDue := f.needsFullScan || now.Round(0).Sub(f.lastFullScanAt.Round(0)).Abs() >= min(max(fullScanInterval, fullScanCostFactor*f.fullScanDuration), maxFullScanInterval)
	request := refreshRequest{isPoll: isFullScanDue || now.Sub(f.lastPollAt) >= pollInterval, getByteBudget: f.getBatchBytes}
	if f.needsDiscovery || isFullScanDue || request.isPoll && (len(f.watchedDirs) == 0 || now.Sub(f.lastDiscoveryAt) >= discoveryInterval) {
		f.lastDiscoveryAt, f.needsDiscovery = now, false
		f.reader.discoverStores()
		f.addWatches()
	}
	if request.isPoll {
		f.lastPollAt = now
		f.evidence.RetryFailed()
	}
	if isFullScanDue {
		f.lastFullScanAt, f.needsFullScan, request.mode = now, false, store.FullScan
	}
	isEveryStoreDue := request.isPoll || now.Sub(f.lastScanAt) >= f.getPollInterval()
	if isEveryStoreDue {
		f.lastScanAt = now
	}
	request.isDue = func(reader *storeReader) bool {
		return isEveryStoreDue || !reader.nextScanAt.IsZero() && !reader.nextScanAt.After(time.Now())
	}
	return request
}

// addWatches adds a file watch for each new directory. A file may have appeared before the watch, so it also
// requests discovery.
func (f *follower) addWatches() {
	f.isOutOfWatches = false
	for _, g := range f.reader.gateways {
		for _, dir := range g.listWatchDirs() {
			if f.events == nil || f.watchedDirs[dir] {
				continue
			}
			err := f.events.Add(dir)
			if f.isOutOfWatches = f.isOutOfWatches || errors.Is(err, syscall.ENOSPC); err == nil {
				f.watchedDirs[dir] = true
				f.needsDiscovery = true
				f.lastScanAt = time.Time{}
			}
		}
	}
}

func (f *follower) getPollInterval() time.Duration {
	if f.events == nil || f.isOutOfWatches {
		return fallbackPollInterval
	}
	return pollInterval
}

func (f *follower) getBatchBytes() int64 {
	if f.lastQuery != nil {
		return batchBytes
	}
	isPartlyListed := f.reader.hasStore(func(reader *storeReader) bool { return reader.state.UnlistedBefore != 0 })
	if _, bytes, _ := f.reader.queue.countUnread(); bytes < smallHistoryBytes && !isPartlyListed {
		return math.MaxInt64
	}
	return firstBatchBytes
}

// getDelay returns the time until the next refresh is due.
func (f *follower) getDelay() time.Duration {
	defer f.lock()()
	if f.reader.hasWork() || f.needsFullScan || f.needsDiscovery || f.evidence.HasPendingSessions() {
		return 0
	}
	next := f.lastScanAt.Add(f.getPollInterval())
	for reader := range f.reader.iterateStores {
		if !reader.nextScanAt.IsZero() && reader.nextScanAt.Before(next) {
			next = reader.nextScanAt
		}
	}
	return max(time.Until(next), time.Nanosecond)
}
