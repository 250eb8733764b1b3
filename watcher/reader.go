package watcher

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/history"
)

// reader maintains the catalog of all the gateways' sessions.
type reader struct {
	Options
	refreshState
	gateways []*gateway
	stream   *stream

	catalog *session.Catalog
	// revision counts the updates of the catalog.
	revision int
	// loadedAfter is an upper bound on the event times of unread sources, or zero once all have been read.
	loadedAfter model.Millis
	// hasFullScan is true from the first full scan, before which no partition is listed.
	hasFullScan bool
	// streamFragments are the fragments of stream that are in the catalog.
	streamFragments []*session.Fragment
	// checkpoint is nil unless the catalog has only the working set.
	checkpoint *checkpoint
}

func newReader(options Options) *reader {
	r := &reader{Options: options}
	if r.Progress == nil {
		r.Progress = func(string, int, int) {}
	}
	if r.Now == nil {
		r.Now = func() model.Millis { return model.ToMillis(time.Now()) }
	}
	stateDirs := []*discovery.StateDirectory{{Env: r.Env}}
	if r.Stream == nil || len(r.Paths)+len(r.Profiles) > 0 {
		stateDirs = discovery.ResolveStateDirs(r.Paths, r.Profiles, r.Env)
	}
	for _, stateDir := range stateDirs {
		if stateDir.Contains(r.CacheDir) {
			r.CacheDir = ""
		}
		if stateDir.Contains(r.HistoryDir) {
			r.HistoryDir = ""
		}
		r.gateways = append(r.gateways, newGateway(stateDir, &r.refreshState))
	}
	if r.Stream != nil {
		r.stream = readStream(r.Stream, r.Now)
	}
	r.reset()
	return r
}

// getHistoryDir returns the directory of the history, or "" if nothing may be stored there.
func (r *reader) getHistoryDir() string {
	if !r.UserConfig.History {
		return ""
	}
	return r.HistoryDir
}

// reset writes what is pending and discards the catalog, so that the next refresh lists every source again.
func (r *reader) reset() {
	r.flushPartitions()
	r.refreshState = refreshState{isFollowing: r.isFollowing, changes: changeSet{hasNewState: true}}
	r.catalog, r.checkpoint, r.streamFragments = &session.Catalog{}, nil, nil
	var ownDirs []string
	if r.getHistoryDir() != "" {
		ownDirs = discovery.ListOwnDirs(r.UserConfig.Paths, r.Profiles, r.Env)
	}
	for _, g := range r.gateways {
		var partitions []*partition
		for _, dir := range g.StateDir.ListWholeDirs() {
			if slices.ContainsFunc(ownDirs, func(ownDir string) bool { return discovery.IsSameDir(ownDir, dir) }) {
				partitions = append(partitions, r.newHistoryPartition(dir))
			}
		}
		if path := r.getCachePath(recordsSuffix, g.StateDir.Root, fmt.Sprint(g.StateDir.IsWhole, g.StateDir.ExplicitPaths)); path != "" {
			partitions = append(partitions, newPartition(&history.File{Path: path, IsDisposable: true}, ""))
		}
		g.reset(partitions)
	}
}

func (r *reader) iterateStores(yield func(*storeReader) bool) {
	for _, g := range r.gateways {
		for _, reader := range g.readers {
			if !yield(reader) {
				return
			}
		}
	}
}

func (r *reader) iteratePartitions(yield func(*gateway, *partition) bool) {
	for _, g := range r.gateways {
		for _, p := range g.partitions {
			if !yield(g, p) {
				return
			}
		}
	}
}

// hasStore reports whether matches is true for some store.
func (r *reader) hasStore(matches func(*storeReader) bool) bool {
	return slices.ContainsFunc(r.gateways, func(g *gateway) bool { return slices.ContainsFunc(g.readers, matches) })
}

func (r *reader) flushPartitions() {
	for _, p := range r.iteratePartitions {
		p.flush()
	}
}

// discoverStores finds new and deleted stores, and reloads changed settings.
func (r *reader) discoverStores() {
	needsReset := false
	for _, g := range r.gateways {
		needsReset = g.discover() || needsReset
	}
	if needsReset {
		r.reset()
	}
}

func (r *reader) iterateEntries(yield func(model.SessionID, *model.SessionEntry) bool) {
	for reader := range r.iterateStores {
		for id, entry := range reader.iterateEntries {
			if !yield(id, &entry.SessionEntry) {
				return
			}
		}
	}
}

// release closes every database connection.
func (r *reader) release() {
	for _, g := range r.gateways {
		g.release()
	}
}

// countSources returns the number of sources that have been read, and the total.
func (r *reader) countSources() (loaded, total int) {
	for reader := range r.iterateStores {
		total += len(reader.sources)
	}
	for _, p := range r.iteratePartitions {
		total += len(p.unlisted)
	}
	if r.stream != nil {
		total++
	}
	unread, _, _ := r.queue.countUnread()
	return total - unread, total
}

func (r *reader) listReadErrors() (readErrors []model.ReadError) {
	for _, g := range r.gateways {
		g.handleFailedLoads(false)
		readErrors = append(readErrors, g.listReadErrors(r.catalog)...)
	}
	if r.stream != nil {
		readErrors = append(readErrors, r.stream.readErrors...)
	}
	slices.SortFunc(readErrors, func(a, b model.ReadError) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(readErrors)
}

func (r *reader) newHistoryPartition(dir string) *partition {
	return newPartition(&history.File{Path: filepath.Join(r.HistoryDir, history.FileName)}, dir)
}
