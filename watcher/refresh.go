package watcher

import (
	"errors"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/parallel"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/history"
	"github.com/warmtop/warmtop/watcher/store"
)

// refreshState is the state of a reader that its gateways share.
type refreshState struct {
	isFollowing bool
	// baseline is nil unless a checkpoint is in use or will be written.
	baseline *store.Baseline
	queue    queue
	changes  changeSet
}

// changeSet holds what has changed since the catalog was last updated.
type changeSet struct {
	// sources need new fragments.
	sources       []*source
	hasNewEntries bool
	// hasNewState covers settings, read errors and the other values of a snapshot.
	hasNewState bool
}

func (c *changeSet) addSource(source *source) {
	if !source.isInChangeSet {
		source.isInChangeSet = true
		c.sources = append(c.sources, source)
	}
}

func (c *changeSet) isEmpty() bool { return len(c.sources) == 0 && !c.hasNewEntries && !c.hasNewState }

// refreshRequest selects the work of one refresh. New stores are always scanned.
type refreshRequest struct {
	mode store.ScanMode
	// isDue selects the stores to scan again. It may be nil.
	isDue func(*storeReader) bool
	// isPoll also checks the partitions for writes by other processes, and retries failed loads.
	isPoll bool
	// getByteBudget returns the approximate number of bytes to read, once the stores have been scanned.
	getByteBudget func() int64
}

// refresh scans for changes, reads one batch of sources, updates the catalog and queues the writes that follow.
// Commands call it until hasWork is false, and Follow calls it after each event.
func (r *reader) refresh(request refreshRequest) {
	r.hasFullScan = r.hasFullScan || request.mode == store.FullScan
	for _, g := range r.gateways {
		g.handleFailedLoads(request.isPoll)
	}
	for r.scan(request) {
		request.isDue, request.isPoll = nil, false
	}
	if r.stream != nil && r.stream.collect(r.gateways[0].StateDir.Label) {
		r.changes.hasNewState = true
	}
	r.readBatch(request.getByteBudget())
	for _, g := range r.gateways {
		g.openStores()
	}
	for !r.changes.isEmpty() {
		r.updateCatalog()
	}
	for _, g := range r.gateways {
		g.saveOtherSources(nil, r.catalog)
		g.evictRecords()
		for _, p := range g.partitions {
			p.writeIfDue()
		}
	}
}

// hasWork reports whether another refresh would read more, even if no file changes.
func (r *reader) hasWork() bool {
	return len(r.queue.pending) > 0 || r.hasUnscannedInput()
}

// hasUnscannedInput reports whether a store or partition must be listed before the catalog is complete.
func (r *reader) hasUnscannedInput() bool {
	for _, p := range r.iteratePartitions {
		if r.hasFullScan && p.needsListing() {
			return true
		}
	}
	return r.hasStore(func(reader *storeReader) bool { return !reader.isScanned })
}

// scan lists the due stores and partitions in parallel, and queues the sources to read. It reports whether there
// were any, since their sources may require further stores.
func (r *reader) scan(request refreshRequest) bool {
	// Each job returns the function that applies its result.
	var jobs []func() (apply func())
	for _, g := range r.gateways {
		g.openStores()
	}
	for reader := range r.iterateStores {
		mode := request.mode
		if !reader.isScanned && r.hasFullScan {
			mode = store.FullScan
		}
		if !reader.isScanned || request.isDue != nil && request.isDue(reader) {
			jobs = append(jobs, func() func() {
				changes := reader.store.ScanChanges(mode)
				return func() { reader.applyScan(changes, mode) }
			})
		}
	}
	isReplaced := false
	for g, p := range r.iteratePartitions {
		if r.hasFullScan && (p.needsListing() || request.isPoll && (store.IsTransient(p.listErr) || fileio.StatFile(p.file.Path) != p.fileVersion)) {
			jobs = append(jobs, func() func() {
				listing := p.list()
				return func() {
					isReplaced = isReplaced || errors.Is(listing.err, history.ErrReplaced)
					g.applyListing(p, listing)
				}
			})
		}
	}
	results := make([]func(), len(jobs))
	parallel.ForEach(len(jobs), func(i int) { results[len(jobs)-1-i] = jobs[len(jobs)-1-i]() }) // The partitions take longest.
	for _, apply := range results {
		apply()
	}
	for _, g := range r.gateways {
		isReplaced = len(jobs) > 0 && g.identify() || isReplaced
	}
	if isReplaced {
		r.reset()
	}
	r.queue.compact()
	return len(jobs) > 0
}

// readBatch reads about maxBytes of queued sources. While following, it reads the newest first.
func (r *reader) readBatch(maxBytes int64) {
	take := r.queue.takeBatch
	if r.isFollowing {
		take = r.queue.takeNewestBatch
	}
	batch := take(maxBytes)
	hasChanged := make([]bool, len(batch))
	parallel.ForEach(len(batch), func(i int) { hasChanged[i] = batch[i].read() })
	for i, source := range batch {
		source.gateway.commitRead(source, hasChanged[i])
		r.changes.hasNewEntries = r.changes.hasNewEntries || source.fragments == nil && len(r.queue.pending) == 0
	}
}

// updateCatalog applies the change set to the catalog, and queues the changed sources for their partitions.
func (r *reader) updateCatalog() {
	changes := r.changes
	r.changes = changeSet{}
	update := session.Changes{LoadedAfter: r.computeLoadedAfter()}
	for _, source := range changes.sources {
		previous := source.fragments
		source.fragments, source.isInChangeSet = source.buildFragments(), false
		for _, fragment := range previous {
			source.gateway.countFragment(fragment, -1)
		}
		for _, fragment := range source.fragments {
			source.gateway.countFragment(fragment, 1)
		}
		update.Removed, update.Added = append(update.Removed, previous...), append(update.Added, source.fragments...)
	}
	if r.stream != nil && !slices.Equal(r.streamFragments, r.stream.fragments) {
		update.Removed, update.Added = append(update.Removed, r.streamFragments...), append(update.Added, r.stream.fragments...)
		r.streamFragments = r.stream.fragments
	}
	// An entry's session depends on the header of the file that it names.
	if changes.hasNewEntries || update.LoadedAfter != r.loadedAfter && (r.isFollowing || update.LoadedAfter == 0) {
		update.Entries = r.iterateEntries
	}
	r.loadedAfter = update.LoadedAfter
	for _, g := range r.gateways {
		update.Gateways = append(update.Gateways, g.buildState(r.UserConfig, r.loadedAfter == 0))
	}
	updated := r.catalog.Update(update)
	r.catalog.CollectQuotas(r.Session.At)
	r.revision++
	isListed := r.hasFullScan && !r.hasWork() && !r.hasStore((*storeReader).isBusy)
	for _, g := range r.gateways {
		for i := 0; len(g.partitions) > 0 && i < len(updated); i++ {
			if updated[i].Gateway == g.StateDir.Label {
				g.saveSession(updated[i], r.catalog)
			}
		}
		g.saveOtherSources(changes.sources, r.catalog)
		if isListed && !g.layout.IsIncomplete {
			g.dropUnlisted()
		}
	}
}

func (r *reader) computeLoadedAfter() model.Millis {
	_, _, loadedAfter := r.queue.countUnread()
	for reader := range r.iterateStores {
		loadedAfter = max(loadedAfter, reader.state.UnlistedBefore)
	}
	for _, p := range r.iteratePartitions {
		if p.isHistory() && !r.hasFullScan {
			loadedAfter = max(loadedAfter, 1)
		}
	}
	return loadedAfter
}

// commandBatchBytes is the number of bytes that a command reads between commits and progress reports.
const commandBatchBytes = 64 << 20

// readAllChanges reads every changed source. It retries a locked database for about a second.
func (r *reader) readAllChanges() {
	isDue := func(*storeReader) bool { return true }
	for wait := time.Millisecond; ; wait *= 2 {
		request := refreshRequest{mode: store.FullScan, isDue: isDue, isPoll: true, getByteBudget: func() int64 { return commandBatchBytes }}
		for hasWork := true; hasWork; hasWork = r.hasWork() {
			r.refresh(request)
			request.isDue, request.isPoll = nil, false
			loaded, total := r.countSources()
			r.Progress("reading source", loaded, total)
		}
		if isDue = (*storeReader).isBusy; wait > time.Second/2 || !r.hasStore(isDue) {
			return
		}
		r.release()
		time.Sleep(wait)
	}
}
