package session

import (
	"cmp"
	"iter"
	"slices"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

// FindMatching returns the sessions that match the agent and session of filter, in any period, newest first.
func (c *Catalog) FindMatching(filter query.Filter) []*Descriptor {
	if filter.Agent == "" && filter.Session == "" {
		return c.Sessions
	}
	matches := map[model.AgentID]bool{}
	return slices.DeleteFunc(slices.Clone(c.Sessions), func(descriptor *Descriptor) bool {
		if isMatch, ok := matches[descriptor.AgentID]; ok && filter.Session == "" {
			return !isMatch
		}
		session := c.resolveNames(descriptor).newSession(descriptor.SessionID)
		session.StartTime = descriptor.creationOrder() / 2
		matches[descriptor.AgentID] = filter.MatchesSession(session)
		return !matches[descriptor.AgentID]
	})
}

// FilterByPeriod returns a new slice with the descriptors that were active in period.
func FilterByPeriod(descriptors []*Descriptor, period query.Filter) []*Descriptor {
	return slices.DeleteFunc(slices.Clone(descriptors), func(descriptor *Descriptor) bool {
		return descriptor.LastEventTime < period.Since || period.Until != 0 && descriptor.startTime >= period.Until
	})
}

// keySet holds the keys of the sessions that a pass from newest to oldest has visited.
type keySet map[model.SessionID]bool

// add adds the key of descriptor, and reports whether the session is current: neither deleted, nor superseded by a
// newer one with its key.
func (k keySet) add(descriptor *Descriptor) (isCurrent bool) {
	key := model.SessionID{AgentID: descriptor.AgentID, ID: cmp.Or(descriptor.Key(), descriptor.ID)}
	isCurrent = !k[key] && !descriptor.isDeleted
	k[key] = true
	return isCurrent
}

// SelectNewest returns enough of descriptors to include the count newest sessions that were current at until, or
// are current if until is zero.
func SelectNewest(descriptors []*Descriptor, count int, until model.Millis) (newest []*Descriptor) {
	newerKeys := keySet{}
	for _, descriptor := range descriptors {
		switch {
		case count == 0:
			return newest
		case until != 0 && descriptor.startTime >= until:
		case until != 0 && descriptor.LastEventTime >= until: // It may have been idle for any time before until.
			newest = append(newest, descriptor)
		case newerKeys.add(descriptor):
			newest = append(newest, descriptor)
			count--
		}
	}
	return newest
}

// SelectLastDays returns the sessions that contain the heartbeats of the agents of descriptors: each agent's main
// chat, and its sessions in the last day of its activity before until (zero for the present).
func (c *Catalog) SelectLastDays(descriptors []*Descriptor, until model.Millis) []*Descriptor {
	agents := map[model.AgentID]bool{}
	for _, descriptor := range descriptors {
		agents[descriptor.AgentID] = true
	}
	newest := map[model.AgentID]model.Millis{}
	var oldest model.Millis
	return slices.DeleteFunc(FilterByPeriod(c.Sessions, query.Filter{Until: until}), func(descriptor *Descriptor) bool {
		// Most sessions are older than every agent's last day, and need no look-up.
		isTooOld := len(newest) == len(agents) && descriptor.LastEventTime < oldest.Add(-model.Day)
		if isTooOld && !descriptor.isMain || !agents[descriptor.AgentID] {
			return true
		}
		if _, seen := newest[descriptor.AgentID]; !seen && (until == 0 || descriptor.LastEventTime < until) {
			newest[descriptor.AgentID], oldest = descriptor.LastEventTime, descriptor.LastEventTime
		}
		return !descriptor.isMain && descriptor.LastEventTime < newest[descriptor.AgentID].Add(-model.Day)
	})
}

// addForkAncestors returns descriptors and the sessions from which they may have copied their first calls.
func (c *Catalog) addForkAncestors(descriptors []*Descriptor) []*Descriptor {
	selected := make(map[*Descriptor]bool, len(descriptors))
	firstIDs := make(map[uint64]bool, len(descriptors))
	var startTimes, copyTimes []model.Millis
	for _, descriptor := range descriptors {
		selected[descriptor] = true
		if descriptor.root != nil {
			selected[c.Find(descriptor.root.SessionID)] = true
		}
		for fragment := range descriptor.AllFragments {
			firstIDs[fragment.FirstRequestID] = fragment.RequestCount > 0
			startTimes = append(startTimes, fragment.FirstRequestTime)
			if fragment.RequestCount > 0 && (fragment.IsFork || fragment.FirstRequestTime < fragment.StartTime) {
				copyTimes = append(copyTimes, fragment.FirstRequestTime, max(fragment.FirstRequestTime, fragment.StartTime))
			}
		}
	}
	slices.Sort(startTimes)
	slices.Sort(copyTimes)
	isFirst := func(fragment *Fragment) bool { return firstIDs[fragment.FirstRequestID] }
	return slices.DeleteFunc(slices.Clone(c.Sessions), func(descriptor *Descriptor) bool {
		// A copy keeps its time in a transcript, but not in a runtime's log.
		isSelected := selected[descriptor] || descriptor.spansAny(copyTimes) || slices.ContainsFunc(descriptor.Logs, isFirst) ||
			descriptor.spansAny(startTimes) && slices.ContainsFunc(descriptor.Fragments, isFirst)
		return !isSelected
	})
}

// spansAny reports whether the session was active at any of timestamps, which are sorted.
func (l *Descriptor) spansAny(timestamps []model.Millis) bool {
	next, _ := slices.BinarySearch(timestamps, l.startTime)
	return next < len(timestamps) && timestamps[next] <= l.LastEventTime
}

// SplitBatches splits descriptors, which are ordered newest first, into batches of about requestCount requests,
// oldest first.
func SplitBatches(descriptors []*Descriptor, requestCount int) iter.Seq[[]*Descriptor] {
	return func(yield func([]*Descriptor) bool) {
		for end := len(descriptors); end > 0; {
			start := end
			for count := 0; start > 0 && count < requestCount; start-- {
				count += descriptors[start-1].countRequests() + 1
			}
			if !yield(descriptors[start:end]) {
				return
			}
			end = start
		}
	}
}

// ComputeExtent returns the agents of descriptors and rollups, and the time range of their calls up to until. The
// rollups must end before until.
func ComputeExtent(descriptors []*Descriptor, rollups []Rollup, until model.Millis) (agents []model.AgentID, oldest, newest model.Millis) {
	for _, rollup := range rollups {
		agents = append(agents, rollup.AgentID)
		oldest, newest = model.MinTime(oldest, rollup.FirstCallTime), max(newest, rollup.LastCallTime)
	}
	for _, descriptor := range descriptors {
		if !slices.Contains(agents, descriptor.AgentID) {
			agents = append(agents, descriptor.AgentID)
		}
		if descriptor.firstCallTime == 0 || descriptor.firstCallTime > until {
			continue
		}
		oldest = model.MinTime(oldest, descriptor.firstCallTime)
		if descriptor.lastCallTime <= until {
			newest = max(newest, descriptor.lastCallTime)
			continue
		}
		for fragment := range descriptor.AllFragments {
			for _, request := range fragment.LoadRecords().Requests {
				if request.Time <= until && request.Tokens() > 0 {
					newest = max(newest, request.Time)
				}
			}
		}
	}
	slices.SortFunc(agents, compareAgents)
	return agents, oldest, newest
}
