package watcher

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/history"
	"github.com/warmtop/warmtop/watcher/store"
)

// checkpoint lets a command load only the working set: the sessions of the last days, and those that they or a
// status card depend on. It has rollups of all other sessions, and the fingerprints that show them to be unchanged.
type checkpoint struct {
	// Horizon is the time from which every session is in the working set.
	Horizon model.Millis
	Rollups []session.Rollup
	// OmittedFingerprints are those of the sources and entries outside the working set. RolledUpIDs are hashes of
	// the IDs of those sessions, and of their logs' first requests. Both are sorted.
	OmittedFingerprints, RolledUpIDs []uint64
	// OldSessionsHash is the value of hashOldSessions for the working set, which had SessionCount sessions.
	OldSessionsHash uint64
	SessionCount    int
	Gateways        []gatewayCheckpoint
}

type gatewayCheckpoint struct {
	Release    gatewayconfig.Release
	Runtimes   []string
	Routes     []gatewayconfig.RouteKey
	Partitions []partitionCheckpoint
}

// partitionCheckpoint has the names of the working set's rows at a revision.
type partitionCheckpoint struct {
	history.Revision
	Names []string
}

const (
	// workingSetDays is the number of days before today that are in the working set. OpenClaw deletes a cron run
	// after two, and a change to an older source costs one complete listing.
	workingSetDays = 3
	// maxNewSessions is the growth of the working set after which an old checkpoint is replaced.
	maxNewSessions = 128
)

// minCachedItems is the number of old sessions and sources, or of days with calls, from which a checkpoint or day
// totals are worth a file.
var minCachedItems = 16

func (r *reader) getHorizon() model.Millis { return r.Now().DayStart(-workingSetDays) }

// getCheckpointFile returns the path of the checkpoint, or "" if there can be none, and a hash of the inputs that
// determine which sessions the sources yield.
func (r *reader) getCheckpointFile() (path string, fingerprint uint64) {
	if r.isFollowing || r.stream != nil || r.Session.At != 0 {
		return "", 0
	}
	var inputs []string
	for _, g := range r.gateways {
		locations := slices.SortedFunc(slices.Values(g.layout.Locations), func(a, b discovery.StoreLocation) int { return cmp.Compare(a.Path, b.Path) })
		inputs = append(inputs, fmt.Sprint(g.promptsHash, locations))
	}
	return r.getCachePath(checkpointSuffix, r.describeInputs()), model.HashValues(nil, inputs...)
}

// openCheckpoint prepares a reader that has scanned nothing. If a checkpoint exists and isSufficient accepts it,
// only the working set will be loaded. Otherwise the scans collect the data for a new one, unless it is recent.
func (r *reader) openCheckpoint(isSufficient func(*checkpoint) bool) {
	path, fingerprint := r.getCheckpointFile()
	saved := &checkpoint{}
	switch isUsable := readCacheFile(path, fingerprint, saved) && saved.Horizon <= r.getHorizon(); {
	case isUsable && isSufficient(saved):
		r.checkpoint, r.baseline, r.catalog.Rollups = saved, store.NewBaseline(saved.OmittedFingerprints), saved.Rollups
		for i, g := range r.gateways {
			g.applyCheckpoint(saved.Gateways[i])
		}
	case path != "" && (!isUsable || saved.Horizon < r.getHorizon()):
		r.baseline = store.NewBaseline(nil)
	}
}

func (g *gateway) applyCheckpoint(saved gatewayCheckpoint) {
	g.runtimes, g.isIdentified = saved.Runtimes, true
	g.releaseCounts[saved.Release]++
	for _, route := range saved.Routes {
		g.routes[route] = true
	}
	for i, p := range g.partitions {
		p.revision, p.staleNames = saved.Partitions[i].Revision, saved.Partitions[i].Names
	}
}

// abandonCheckpoint makes the next refresh load every summary. If shouldReplace is true, the result will be the new
// checkpoint.
func (r *reader) abandonCheckpoint(shouldReplace bool) {
	shouldReplace = shouldReplace || r.checkpoint.Horizon < r.getHorizon()
	r.reset()
	for _, g := range r.gateways {
		g.isIdentified = false
	}
	if shouldReplace {
		r.baseline = store.NewBaseline(nil)
	}
}

// isCheckpointValid reports whether the rollups and the working set together still equal the whole catalog, and
// the working set is still small.
func (r *reader) isCheckpointValid() bool {
	saved := r.checkpoint
	for _, descriptor := range r.catalog.Sessions {
		for id := range iterateIDHashes(descriptor) {
			if _, isRolledUp := slices.BinarySearch(saved.RolledUpIDs, id); isRolledUp {
				return false
			}
		}
	}
	return r.baseline.IsIntact() && r.canUseCheckpoint() && hashOldSessions(slices.Values(r.catalog.Sessions), saved.Horizon) == saved.OldSessionsHash &&
		(saved.Horizon == r.getHorizon() || len(r.catalog.Sessions) < saved.SessionCount+maxNewSessions)
}

// canUseCheckpoint is false if a store or partition could not be read or written, or if calls come from a trace,
// whose segments do not belong to one session.
func (r *reader) canUseCheckpoint() bool {
	for _, p := range r.iteratePartitions {
		if p.listErr != nil || p.isHistory() && p.writeErr != nil && r.checkpoint == nil {
			return false
		}
	}
	return r.baseline.IsReliable() && !r.hasStore(func(reader *storeReader) bool {
		return reader.isBusy() || reader.location.Kind == discovery.Trace && len(reader.sources) > 0
	})
}

// iterateIDHashes yields the hashes through which a new source could belong to the session, or be a fork of its
// logs.
func iterateIDHashes(descriptor *session.Descriptor) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		hasMore := yield(model.HashValues(nil, descriptor.Gateway, descriptor.Agent, descriptor.ID))
		for i := 0; hasMore && i < len(descriptor.Logs); i++ {
			hasMore = descriptor.Logs[i].RequestCount == 0 || yield(descriptor.Logs[i].FirstRequestID)
		}
	}
}

// hashOldSessions hashes the sessions with records before horizon. Only such a session can have copies of a
// rolled-up one's requests, or be the ancestor of a fork.
func hashOldSessions(descriptors iter.Seq[*session.Descriptor], horizon model.Millis) (sum uint64) {
	for descriptor := range descriptors {
		hashes := map[uint64]bool{}
		for fragment := range descriptor.AllFragments {
			if start := model.MinTime(fragment.StartTime, fragment.FirstRequestTime); start != 0 && start < horizon {
				hashes[model.HashValues([]int64{int64(start), int64(fragment.FirstRequestID)}, descriptor.Gateway, descriptor.Agent, descriptor.ID)] = true
			}
		}
		for hash := range hashes {
			sum += hash
		}
	}
	return sum
}

// saveCheckpoint writes a checkpoint if the scans have collected the data for one. The partitions must be flushed.
func (r *reader) saveCheckpoint() {
	path, fingerprint := r.getCheckpointFile()
	if path == "" || r.baseline == nil || r.checkpoint != nil || r.hasWork() || !r.changes.isEmpty() || !r.canUseCheckpoint() {
		return
	}
	saved := r.buildCheckpoint()
	r.baseline = nil
	if len(saved.OmittedFingerprints)+len(saved.RolledUpIDs) < minCachedItems {
		_ = os.Remove(path) // An invalid checkpoint that remains is detected again.
		return
	}
	writeCacheFile(path, fingerprint, saved)
}

func (r *reader) buildCheckpoint() *checkpoint {
	saved := &checkpoint{Horizon: r.getHorizon()}
	workingSet := r.catalog.SelectWorkingSet(saved.Horizon, func(descriptor *session.Descriptor) bool {
		for fragment := range descriptor.AllFragments {
			if fragment.Source.(*source).needsListing() {
				return true
			}
		}
		return false
	})
	saved.Rollups, saved.SessionCount = r.catalog.RollUp(workingSet), len(workingSet)
	saved.OldSessionsHash = hashOldSessions(maps.Keys(workingSet), saved.Horizon)
	retainedIDs, retainedFingerprints, retainedSources := map[uint64]bool{}, map[uint64]bool{}, map[*source]bool{}
	for descriptor := range workingSet {
		for id := range iterateIDHashes(descriptor) {
			retainedIDs[id] = true
		}
		for fragment := range descriptor.AllFragments {
			retainedSources[fragment.Source.(*source)] = true
		}
	}
	for _, descriptor := range r.catalog.Sessions {
		saved.RolledUpIDs = slices.AppendSeq(saved.RolledUpIDs, iterateIDHashes(descriptor))
	}
	saved.RolledUpIDs = slices.DeleteFunc(saved.RolledUpIDs, func(id uint64) bool { return retainedIDs[id] })
	slices.Sort(saved.RolledUpIDs)
	for reader := range r.iterateStores {
		for id, entry := range reader.iterateEntries {
			retainedFingerprints[entry.Fingerprint] = retainedFingerprints[entry.Fingerprint] || workingSet[r.catalog.Find(id)]
		}
		for _, source := range reader.sources {
			isRecentLog := source.isPersonalLog(r.catalog) && source.Version.ModTime() >= saved.Horizon
			if retainedSources[source] || isRecentLog || len(source.fragments) == 0 {
				retainedSources[source], retainedFingerprints[source.Fingerprint] = true, true
			}
		}
	}
	saved.OmittedFingerprints = slices.DeleteFunc(r.baseline.ListFingerprints(), func(fingerprint uint64) bool { return retainedFingerprints[fingerprint] })
	for _, g := range r.gateways {
		saved.Gateways = append(saved.Gateways, g.buildCheckpoint(retainedSources))
	}
	return saved
}

// needsListing reports whether the source must be in the working set, because it has errors to report or no
// fingerprint.
func (s *source) needsListing() bool {
	return s.gateway.sourcesWithErrors[s] && (s.reader != nil || s.err != nil) || s.reader != nil && s.Fingerprint == 0
}

func (g *gateway) buildCheckpoint(retainedSources map[*source]bool) gatewayCheckpoint {
	saved := gatewayCheckpoint{Release: g.getNewestRelease(), Runtimes: g.runtimes, Routes: slices.Collect(maps.Keys(g.routes))}
	for _, p := range g.partitions {
		stored := partitionCheckpoint{Revision: p.revision}
		for _, sources := range []map[*source]bool{retainedSources, g.sourcesWithErrors} {
			for source := range sources {
				if source.partition == p && (retainedSources[source] || len(source.fragments) == 0) {
					stored.Names = append(stored.Names, source.row.Name)
				}
			}
		}
		saved.Partitions = append(saved.Partitions, stored)
	}
	return saved
}
