package watcher

import (
	"cmp"
	"iter"
	"slices"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

// SessionQuery selects the sessions that match Filter and were used in its period.
type SessionQuery struct {
	query.Filter
	// RecentCount also selects this many of the newest sessions regardless of age, with the sessions that their
	// cards need.
	RecentCount int
	// NeedsCauses requests evidence from the trace. Without it, counts and costs are final but causes are not.
	NeedsCauses bool
	// AcceptsDayTotals lets a Scan replace the calls of whole days with their totals.
	AcceptsDayTotals bool
}

// Load returns a snapshot with the complete sessions that sessionQuery selects, and possibly others.
func (w *Watcher) Load(sessionQuery SessionQuery) *session.Snapshot {
	defer w.lock()()
	snapshot, descriptors, _ := w.readAndSelect(sessionQuery)
	snapshot.Sessions = w.loadSessions(w.newSessionCache(sessionQuery), descriptors)
	snapshot.ReadErrors = w.reader.listReadErrors()
	return snapshot
}

// Scan streams the sessions of a period in batches, so that a long history is never all in memory.
type Scan struct {
	// Snapshot has no sessions.
	*session.Snapshot
	// Days replaces the calls of its period, which Sessions may then omit.
	Days report.DayRange
	// Sessions yields each complete session once, in unspecified order.
	Sessions iter.Seq[*model.Session]
	// Slices divides the period into consecutive filters, oldest first, and yields the sessions of each.
	Slices iter.Seq2[query.Filter, []*model.Session]
}

// batchRequestCount is the approximate number of requests that a Scan holds in memory.
const batchRequestCount = 40_000

// Scan is the streaming form of Load, for callers that only aggregate.
func (w *Watcher) Scan(sessionQuery SessionQuery) Scan {
	defer w.lock()()
	snapshot, descriptors, plan := w.readAndSelect(sessionQuery)
	sessionCache := w.newSessionCache(sessionQuery)
	load := func(descriptors []*session.Descriptor) []*model.Session {
		defer w.lock()()
		sessions := w.loadSessions(sessionCache, w.reader.catalog.Refresh(descriptors))
		if slices.ContainsFunc(w.reader.gateways, func(g *gateway) bool { return len(g.failedLoads.errors) > 0 }) {
			snapshot.ReadErrors, plan.missing = w.reader.listReadErrors(), nil
		}
		return sessions
	}
	sessions := func(yield func(*model.Session) bool) {
		for batch := range session.SplitBatches(descriptors, batchRequestCount) {
			for _, session := range load(batch) {
				if report.AddSession(plan.missing, session); !yield(session) {
					plan.missing = nil
					return
				}
			}
		}
		plan.save()
		plan.missing = nil
	}
	iterateSlices := func(yield func(query.Filter, []*model.Session) bool) {
		sliceFilter := sessionQuery.Filter
		for batch := range session.SplitBatches(descriptors, batchRequestCount) {
			sliceFilter.Until = batch[0].LastEventTime + 1
			isLast := batch[0] == descriptors[0] || sessionQuery.Until != 0 && sliceFilter.Until >= sessionQuery.Until
			if isLast {
				sliceFilter.Until = sessionQuery.Until
			}
			if !yield(sliceFilter, load(session.FilterByPeriod(descriptors, sliceFilter))) || isLast {
				return
			}
			sliceFilter.Since = max(sliceFilter.Since, sliceFilter.Until)
		}
	}
	return Scan{snapshot, plan.valid, sessions, iterateSlices}
}

// readAndSelect reads every change, and then selects the sessions to load. It loads all the summaries only if the
// checkpoint is invalid, or its working set is insufficient for sessionQuery.
func (w *Watcher) readAndSelect(sessionQuery SessionQuery) (*session.Snapshot, []*session.Descriptor, *dayTotalsPlan) {
	r := w.reader
	if r.stream != nil {
		<-r.stream.ended
	}
	r.discoverStores()
	if !r.isFollowing && (sessionQuery.NeedsCauses || sessionQuery.RecentCount > 0) && w.evidence.FollowTraces(nil) {
		r.changes.hasNewState = true
	}
	if !r.hasFullScan {
		r.openCheckpoint(func(saved *checkpoint) bool {
			return (sessionQuery.Session == "" || sessionQuery.RecentCount > 0) && (sessionQuery.AcceptsDayTotals || !overlapsRollups(saved.Rollups, r.getPeriod(sessionQuery)))
		})
	}
	for {
		r.readAllChanges()
		if r.checkpoint != nil && !r.isCheckpointValid() {
			r.abandonCheckpoint(true)
			continue
		}
		w.evidence.Catalog = r.catalog
		plan := &dayTotalsPlan{}
		if sessionQuery.AcceptsDayTotals {
			plan = r.planDayTotals(sessionQuery.Filter)
		}
		periods := plan.listUncovered(r.getPeriod(sessionQuery))
		if r.checkpoint == nil || r.isWorkingSetSufficient(sessionQuery, periods) {
			snapshot, descriptors := r.selectSessions(sessionQuery, periods...)
			return snapshot, descriptors, plan
		}
		r.abandonCheckpoint(false)
	}
}

// getPeriod returns the filter of sessionQuery, with the period in which its sessions were active.
func (r *reader) getPeriod(sessionQuery SessionQuery) query.Filter {
	period := sessionQuery.Filter
	if r.Session.At != 0 {
		period.Until = model.MinTime(period.Until, r.Session.At+1)
	}
	if sessionQuery.RecentCount > 0 && sessionQuery.HasCallCriteria() {
		period.Since = 0 // Summaries do not record which sessions have matching calls.
	}
	return period
}

// overlapsRollups reports whether a rolled-up session may match period.
func overlapsRollups(rollups []session.Rollup, period query.Filter) bool {
	return slices.ContainsFunc(session.FindRollups(rollups, period), func(rollup session.Rollup) bool { return rollup.LastEventTime >= period.Since })
}

// isWorkingSetSufficient reports whether sessionQuery selects no rolled-up session in periods or as a recent one.
func (r *reader) isWorkingSetSufficient(sessionQuery SessionQuery, periods []query.Filter) bool {
	if slices.ContainsFunc(periods, func(period query.Filter) bool { return overlapsRollups(r.catalog.Rollups, period) }) {
		return false
	}
	count, matching := sessionQuery.RecentCount, r.catalog.FindMatching(sessionQuery.Filter)
	if count == 0 || sessionQuery.Session != "" && len(matching) == 0 {
		return sessionQuery.Session == "" // Rollups have no session names.
	}
	newest := slices.DeleteFunc(r.selectNewest(matching, sessionQuery), func(descriptor *session.Descriptor) bool {
		return descriptor.LastEventTime > r.Now().AddClockSkew()
	})
	return sessionQuery.Until == 0 && !slices.ContainsFunc(session.FindRollups(r.catalog.Rollups, sessionQuery.Filter), func(rollup session.Rollup) bool {
		return rollup.LastCurrentTime != 0 && (len(newest) < count || newest[count-1].LastEventTime <= rollup.LastCurrentTime)
	})
}

// selectNewest returns the newest of matching for sessionQuery. A session dated in the future does not count as one.
func (r *reader) selectNewest(matching []*session.Descriptor, sessionQuery SessionQuery) []*session.Descriptor {
	return session.SelectNewest(matching, sessionQuery.RecentCount, cmp.Or(r.getPeriod(sessionQuery).Until, r.Now().AddClockSkew()+1))
}

// selectSessions returns a snapshot without sessions, and the descriptors of the sessions to load, newest first.
// periods are the parts of the query's period whose sessions are needed.
func (r *reader) selectSessions(sessionQuery SessionQuery, periods ...query.Filter) (snapshot *session.Snapshot, descriptors []*session.Descriptor) {
	snapshot = &session.Snapshot{
		Options: r.Session, Gateways: r.catalog.Gateways, ReadErrors: r.listReadErrors(), LoadedAfter: r.loadedAfter, From: sessionQuery.Since,
	}
	snapshot.LoadedSourceCount, snapshot.TotalSourceCount = r.countSources()
	for _, p := range r.iteratePartitions {
		if p.isHistory() {
			snapshot.HistoryPath = sanitize.Name(p.file.Path)
		}
	}
	matching := r.catalog.FindMatching(sessionQuery.Filter)
	var rollups []session.Rollup
	if sessionQuery.Session == "" {
		rollups = session.FindRollups(r.catalog.Rollups, sessionQuery.Filter)
	}
	snapshot.Agents, snapshot.OldestCallTime, snapshot.NewestCallTime = session.ComputeExtent(matching, rollups, cmp.Or(r.Session.At, r.Now().AddClockSkew()))
	for _, period := range periods {
		descriptors = append(descriptors, session.FilterByPeriod(matching, period)...)
	}
	if until := r.getPeriod(sessionQuery).Until; sessionQuery.RecentCount > 0 {
		descriptors = append(descriptors, r.selectNewest(matching, sessionQuery)...)
		descriptors = append(descriptors, r.catalog.SelectLastDays(descriptors, until)...)
	}
	return snapshot, session.SortNewestFirst(descriptors)
}

func (w *Watcher) newSessionCache(sessionQuery SessionQuery) *session.Cache {
	return session.NewCache(w.reader.Session, func(ref model.CallRef) model.RequestChanges {
		if !sessionQuery.NeedsCauses || sessionQuery.RecentCount == 0 && !sessionQuery.Covers(ref.Call().Time) {
			return model.RequestChanges{}
		}
		return w.evidence.LoadChanges(ref)
	})
}

func (w *Watcher) loadSessions(sessionCache *session.Cache, descriptors []*session.Descriptor) []*model.Session {
	w.evidence.RetainSessions(descriptors)
	return sessionCache.LoadSessions(w.reader.catalog, descriptors)
}
