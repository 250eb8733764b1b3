package watcher

import (
	"maps"
	"slices"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/evidence"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/store"
)

// gateway is the read state of one state directory.
type gateway struct {
	// Resolver is nil if it must be rebuilt.
	evidence.Gateway
	*refreshState

	layout discovery.Layout
	config *discovery.LoadedConfig
	shared sharedDatabase
	// heartbeatPrompts are the configured prompts, which decoders use to recognize heartbeats.
	heartbeatPrompts []string
	promptsHash      uint64
	// isIdentified is true once the history has been searched for the gateway's sessions under other names.
	isIdentified bool

	gatewaySources
}

// gatewaySources is what a gateway has read from its stores and partitions.
type gatewaySources struct {
	readers []*storeReader
	// partitions has those of the history, and then that of the cache.
	partitions        []*partition
	sourcesWithErrors map[*source]bool
	// residentSources have their records in memory.
	residentSources map[*source]bool
	// unsavedSources were read before their partitions were listed.
	unsavedSources []*source
	failedLoads    *failedLoads

	// runtimes and routes are those that the gateway's sessions have used, and releaseCounts counts the
	// fragments of each OpenClaw release.
	runtimes      []string
	routes        map[gatewayconfig.RouteKey]bool
	releaseCounts map[gatewayconfig.Release]int
	// areSettingsRecorded is false if the settings may differ from the newest in the history.
	areSettingsRecorded bool
}

func newGateway(stateDir *discovery.StateDirectory, shared *refreshState) *gateway {
	g := &gateway{refreshState: shared}
	g.Gateway = evidence.Gateway{StateDir: stateDir, ReadReports: g.readReports}
	return g
}

// reset closes the stores, and discards everything that was read from them.
func (g *gateway) reset(partitions []*partition) {
	g.release()
	g.Resolver = nil
	g.gatewaySources = gatewaySources{
		partitions: partitions, sourcesWithErrors: map[*source]bool{}, residentSources: map[*source]bool{}, failedLoads: &failedLoads{},
		routes: map[gatewayconfig.RouteKey]bool{}, releaseCounts: map[gatewayconfig.Release]int{},
	}
}

// release closes every database connection.
func (g *gateway) release() {
	for _, reader := range g.readers {
		reader.release()
	}
	for _, partition := range g.partitions {
		partition.file.Release()
	}
}

func (g *gateway) readReports(entries []*model.SessionEntry) map[string]*model.PromptReport {
	reports := map[string]*model.PromptReport{}
	for _, reader := range g.readers {
		maps.Copy(reports, reader.readReports(entries))
	}
	return reports
}

// discover reloads the config if it changed, and finds the current stores. It reports whether every source must be
// decoded again.
func (g *gateway) discover() (needsReset bool) {
	if g.config == nil || g.config.IsStale() {
		g.config, g.Resolver = g.StateDir.LoadConfig(g.config), nil
		prompts := gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: g.config.Config}).ListHeartbeatPrompts()
		needsReset = g.readers != nil && !slices.Equal(prompts, g.heartbeatPrompts)
		g.heartbeatPrompts, g.promptsHash = prompts, model.HashValues(nil, prompts...)
	}
	hasChanged := g.shared.refresh(g.StateDir) || g.Resolver == nil
	layout := g.StateDir.DiscoverStores(g.config.Config, g.shared.Databases)
	hasChanged = hasChanged || !slices.Equal(layout.ReadErrors, g.layout.ReadErrors)
	g.layout = layout
	if !layout.IsIncomplete && !slices.EqualFunc(g.Traces, layout.Traces, func(file *evidence.TraceFile, path string) bool { return file.Path == path }) {
		g.Traces, hasChanged = nil, true
		for _, path := range layout.Traces {
			g.Traces = append(g.Traces, &evidence.TraceFile{Path: path})
		}
	}
	g.changes.hasNewState = g.changes.hasNewState || hasChanged
	return needsReset
}

// openStores opens the required stores and closes the others.
func (g *gateway) openStores() {
	g.readers = slices.DeleteFunc(slices.Clone(g.readers), func(reader *storeReader) bool {
		// A directory with a transient error retains its stores.
		isOpen := g.layout.IsIncomplete && fileio.MayExist(reader.location.Path)
		if slices.ContainsFunc(g.layout.Locations, reader.location.Equal) {
			isOpen = g.isRequired(reader.location)
		}
		if !isOpen {
			for _, source := range reader.sources {
				g.unlistSource(source)
			}
			reader.release()
			g.changes.hasNewEntries = true
		}
		return !isOpen
	})
	for _, location := range g.layout.Locations {
		if !slices.ContainsFunc(g.readers, func(reader *storeReader) bool { return reader.location.Equal(location) }) && g.isRequired(location) {
			g.readers = append(g.readers, g.newStoreReader(location))
		}
	}
}

// isRequired is false for a trace while there are transcripts, and for the user's personal logs of a runtime that
// OpenClaw has not used.
func (g *gateway) isRequired(location discovery.StoreLocation) bool {
	if location.Kind == discovery.Trace {
		return !slices.ContainsFunc(g.readers, (*storeReader).mayHaveTranscripts)
	}
	return !location.IsShared || slices.Contains(g.runtimes, location.Runtime)
}

func (s *storeReader) mayHaveTranscripts() bool {
	if s.location.Kind == discovery.Trace {
		return false
	}
	for _, source := range s.sources {
		if source.Format == decode.Transcript {
			return true
		}
	}
	return !s.isScanned || s.isBusy() || s.state.UnlistedBefore != 0
}

// commitRead accepts the current result of source. hasChanged requests new fragments even if it already has some.
func (g *gateway) commitRead(source *source, hasChanged bool) {
	if hasChanged || !source.isRead || source.err != nil || g.sourcesWithErrors[source] {
		g.changes.addSource(source)
	}
	source.isQueued, source.isRead = false, true
	delete(g.sourcesWithErrors, source)
	if source.err != nil || source.PartialLineNumber > 0 || len(source.LineErrors) > 0 {
		g.sourcesWithErrors[source] = true
	}
	if source.records != nil {
		g.residentSources[source] = true
	}
	switch reader := source.reader; {
	case !store.IsTransient(source.err):
	case reader == nil:
		g.addFailedLoad(source, source.err)
	default:
		if reader.retrySources = append(reader.retrySources, source); len(reader.retrySources) == 1 {
			reader.scheduleRetry()
		}
	}
	for i := range source.Summaries {
		for _, route := range source.Summaries[i].Routes {
			g.addRuntime(route.Runtime)
		}
	}
}

// unlistSource handles the deletion of source from its store. The history retains it.
func (g *gateway) unlistSource(source *source) {
	delete(source.reader.sources, source.Name)
	source.reader, source.err = nil, nil
	partition := source.partition
	if partition == nil {
		g.removeSource(source)
		return
	}
	partition.unlisted[source.row.Name] = source
	source.isQueued = false
	g.changes.addSource(source)
	if partition.isHistory() {
		partition.staleNames = append(partition.staleNames, source.row.Name) // Another process may have stored a later version.
	}
}

// removeSource discards an unlisted source.
func (g *gateway) removeSource(source *source) {
	if source.partition != nil {
		delete(source.partition.unlisted, source.row.Name)
	}
	delete(g.sourcesWithErrors, source)
	delete(g.residentSources, source)
	source.isRemoved = true
	g.changes.addSource(source)
}

// listWatchDirs returns the directories in which a store or source could appear.
func (g *gateway) listWatchDirs() []string {
	dirs := slices.Clone(g.layout.WatchDirs)
	for _, reader := range g.readers {
		dirs = append(dirs, reader.state.WatchDirs...)
	}
	return dirs
}
