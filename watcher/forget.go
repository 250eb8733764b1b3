package watcher

import (
	"errors"
	"slices"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/history"
)

// Erasure is the stored data that a call to PlanErasure selected.
type Erasure struct {
	SessionCount, CallCount int
	// items are the changes to each partition, and agents the agents that it forgets completely.
	items    map[*partition][]history.Item
	agents   map[*partition][]string
	cacheDir string
}

// PlanErasure selects the stored sessions that match the agent and session of filter, and their records before
// filter.Until, if that is set. It reads only the history, of every gateway that was given, whether or not that
// still exists. The Watcher must not be used for anything else.
func (w *Watcher) PlanErasure(filter query.Filter) (*Erasure, error) {
	defer w.lock()()
	r := w.reader
	if err := r.loadStoredSessions(); err != nil {
		return nil, err
	}
	erasure := &Erasure{items: map[*partition][]history.Item{}, agents: map[*partition][]string{}, cacheDir: r.CacheDir}
	descriptors := session.FilterByPeriod(r.catalog.FindMatching(filter), filter)
	sessionCache := w.newSessionCache(SessionQuery{})
	for batch := range session.SplitBatches(descriptors, batchRequestCount) {
		for _, loaded := range sessionCache.LoadSessions(r.catalog, batch) {
			_, callCount := filter.GetCallRange(loaded)
			erasure.CallCount += callCount
		}
	}
	erasedKeys := map[string]bool{}
	for _, descriptor := range descriptors {
		isWhole := filter.Until == 0 || descriptor.LastEventTime < filter.Until
		erasedKeys[descriptor.Key()] = erasedKeys[descriptor.Key()] || isWhole
		erasure.SessionCount++
		for fragment := range descriptor.AllFragments {
			erasure.addSource(fragment.Source.(*source), filter, isWhole)
		}
	}
	for g, p := range r.iteratePartitions {
		for _, source := range p.unlisted {
			row := source.row
			// A corrupt source is in no session.
			corrupt := &model.Session{SessionID: model.SessionID{AgentID: model.AgentID{Gateway: g.StateDir.Label, Agent: row.Agent}, ID: row.Session}, Key: row.Entry.Key}
			if len(source.fragments) == 0 && filter.MatchesSession(corrupt) && filter.Covers(row.LastTime) {
				erasure.SessionCount++
				erasure.addSource(source, filter, true)
			} else if row.Entry.ParentKey != "" && erasedKeys[row.Entry.ParentKey] {
				row.Entry.ParentKey = ""
				erasure.items[p] = append(erasure.items[p], history.Item{Row: row})
			}
		}
	}
	return erasure, nil
}

// loadStoredSessions builds the catalog from the history of every whole directory, and from no store.
func (r *reader) loadStoredSessions() error {
	r.discoverStores()
	for _, g := range r.gateways {
		var partitions []*partition
		for _, dir := range g.StateDir.ListWholeDirs() {
			partitions = append(partitions, r.newHistoryPartition(dir))
		}
		g.layout.Locations = nil
		g.reset(partitions)
	}
	r.readAllChanges()
	for _, p := range r.iteratePartitions {
		if p.finishWrite(); p.listErr != nil {
			return p.describeError(p.listErr)
		}
	}
	return nil
}

func (p *partition) describeError(err error) error {
	return errors.New(fileio.NewReadError(p.file.Path, err, false).String())
}

// addSource removes source if isWhole is true, and otherwise its records before filter.Until.
func (e *Erasure) addSource(source *source, filter query.Filter, isWhole bool) {
	p, item := source.partition, history.Item{Row: source.row, IsRemoved: isWhole}
	if !isWhole {
		item.Records = []model.SessionRecords{session.RemoveRecordsBefore(*source.LoadRecords(0), filter.Until)}
		item.Extent = history.NewExtent(item.Records)
	}
	e.items[p] = append(e.items[p], item)
	if filter.Session == "" && filter.Until == 0 && !slices.Contains(e.agents[p], item.Agent) {
		e.agents[p] = append(e.agents[p], item.Agent)
	}
}

// Apply removes the selected data from the history, and deletes the cache.
func (e *Erasure) Apply() error {
	for p, items := range e.items {
		if err := p.file.Forget(p.path, items, e.agents[p]); err != nil {
			return p.describeError(err)
		}
	}
	return removeCacheFiles(e.cacheDir, 0)
}
