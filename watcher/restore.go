package watcher

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/parallel"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/history"
	"github.com/warmtop/warmtop/watcher/store"
)

// partitionListing is the result of listing a partition.
type partitionListing struct {
	history.Listing
	// states has an element for each row, which is nil if another build stored it.
	states []*readState
	err    error
}

// list returns the rows that have changed since the last listing. It first writes what is pending, if it needs the
// result of that.
func (p *partition) list() (listing partitionListing) {
	if p.isListed && p.needsListing() {
		p.flush()
	}
	p.finishWrite()
	p.fileVersion = fileio.StatFile(p.file.Path)
	listing.Listing, listing.err = p.file.List(p.path, p.revision, p.staleNames)
	if listing.err != nil && !p.isHistory() && !store.IsTransient(listing.err) {
		_ = os.Remove(p.file.Path) // The next write replaces a cache that is corrupt or from a newer release.
		if listing.err = nil; p.revision.Epoch != 0 {
			listing.err = history.ErrReplaced
		}
	}
	const chunkSize = 256
	listing.states = make([]*readState, len(listing.Rows))
	parallel.ForEach((len(listing.Rows)+chunkSize-1)/chunkSize, func(chunk int) {
		for i := chunk * chunkSize; i < min((chunk+1)*chunkSize, len(listing.Rows)); i++ {
			if state := new(readState); decodeReadState(listing.Rows[i].ReadState, state) {
				listing.states[i] = state
			}
			listing.Rows[i].ReadState = nil
		}
	})
	return listing
}

func decodeReadState(data []byte, state *readState) bool { return decodeDerived(data, 0, state) }

// applyListing restores the sources of listing, after the stores have been scanned.
func (g *gateway) applyListing(p *partition, listing partitionListing) {
	g.changes.hasNewState = g.changes.hasNewState || !p.isListed || (p.listErr == nil) != (listing.err == nil)
	if p.listErr = listing.err; p.listErr != nil {
		return
	}
	p.revision, p.isListed, p.hasUnlistedRows, p.staleNames = listing.Revision, true, false, nil
	if settings := gatewayconfig.SettingHistory(nil).With(slices.Concat(listing.Settings, p.pending.Settings)); !maps.EqualFunc(settings, p.settings, slices.Equal) {
		p.settings, g.Resolver, g.changes.hasNewState = settings, nil, true
	}
	readers := map[string]*storeReader{}
	for _, reader := range g.readers {
		readers[reader.prefixes[p]] = reader
	}
	for i, row := range listing.Rows {
		location, name, _ := strings.Cut(row.Name, history.LocationSeparator)
		stored := p.unlisted[row.Name]
		if reader := readers[row.Name[:min(len(location)+len(history.LocationSeparator), len(row.Name))]]; reader != nil && stored == nil {
			stored = reader.sources[name]
		}
		if stored == nil {
			stored = &source{gateway: g, Source: store.Source{Name: name, MaxEventTime: row.LastTime}}
			p.unlisted[row.Name] = stored
		}
		switch {
		case p.isPending(row.Name):
		case stored.partition != nil && stored.partition != p && !p.isHistory():
			p.enqueue(history.Item{Row: row, IsRemoved: true}) // The history has it too.
		default:
			g.restoreSource(stored, p, row, listing.states[i])
		}
	}
}

// restoreSource updates source from its row in p. state is nil if the records must be read or summarized again.
func (g *gateway) restoreSource(source *source, p *partition, row history.Row, state *readState) {
	if source.isRead && (source.row.Entry != row.Entry || source.reader == nil && source.row.Agent != row.Agent) {
		g.changes.addSource(source)
	}
	source.partition, source.row = p, row
	switch isKnown := source.isRead && state != nil && state.ReadVersion == source.ReadVersion && state.PromptsHash == source.PromptsHash; {
	case isKnown:
		source.isUnsaved = source.isUnsaved && !state.IsComplete
	case source.isRead && source.reader != nil: // The store, and not the row, has its newest version.
	case state == nil && source.reader == nil && p.isHistory():
		source.isRead = false
		g.queue.add(source)
	case state != nil:
		source.readResult = readResult{readState: *state}
		if source.reader == nil && p.isHistory() || source.reader != nil && source.isUpToDate(state) {
			g.commitRead(source, true)
		}
	}
}

// failedLoads collects the sources whose stored records could not be loaded.
type failedLoads struct {
	mutex sync.Mutex
	// errors is nil for a source that was decoded again instead.
	errors map[*source]error
}

// addFailedLoad is safe for concurrent use.
func (g *gateway) addFailedLoad(failed *source, err error) {
	g.failedLoads.mutex.Lock()
	defer g.failedLoads.mutex.Unlock()
	if g.failedLoads.errors == nil {
		g.failedLoads.errors = map[*source]error{}
	}
	g.failedLoads.errors[failed] = err
}

// handleFailedLoads stores the sources that were decoded again and reports the others. If shouldRetry is true, those
// with a transient error are loaded again.
func (g *gateway) handleFailedLoads(shouldRetry bool) {
	for source, err := range g.failedLoads.errors {
		switch {
		case source.isRemoved:
		case err == nil:
			source.isUnsaved = true
			g.unsavedSources = append(g.unsavedSources, source)
		case source.reader == nil && errors.Is(err, fs.ErrNotExist): // Another process removed it as a duplicate.
			g.removeSource(source)
		case store.IsTransient(err) && shouldRetry && source.Summaries == nil:
			g.queue.add(source)
		case store.IsTransient(err) && shouldRetry:
			source.err = nil
			g.commitRead(source, true)
		default:
			source.err, g.sourcesWithErrors[source], g.changes.hasNewState = err, true, true
			if store.IsTransient(err) {
				continue
			}
		}
		delete(g.failedLoads.errors, source)
	}
}
