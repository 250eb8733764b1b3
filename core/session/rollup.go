package session

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

// Rollup holds what a command needs from an agent's old sessions without selecting them, so that their summaries
// need not be loaded.
type Rollup struct {
	model.AgentID
	FirstCallTime, LastCallTime, LastEventTime model.Millis
	// LastCurrentTime is the last event time of the newest session that is neither deleted nor superseded, or zero.
	LastCurrentTime model.Millis
	Observations    model.CacheObservations
	DayDigests      []model.DayDigest
	Quotas          []model.Quota
}

// retainedKeyCount is the number of each agent's newest session keys that are never rolled up.
const retainedKeyCount = 16

// SelectWorkingSet returns the sessions that a query since horizon, or for an agent's newest sessions, can load. It
// also has those for which isRequired is true. The catalog must have no rollups.
func (c *Catalog) SelectWorkingSet(horizon model.Millis, isRequired func(*Descriptor) bool) map[*Descriptor]bool {
	var selected []*Descriptor
	byAgent := map[model.AgentID][]*Descriptor{}
	for _, descriptor := range c.Sessions {
		byAgent[descriptor.AgentID] = append(byAgent[descriptor.AgentID], descriptor)
		if descriptor.LastEventTime >= horizon || descriptor.Entry != nil && descriptor.Entry.UpdatedAt >= horizon || isRequired(descriptor) {
			selected = append(selected, descriptor)
		}
	}
	for _, descriptors := range byAgent {
		selected = append(selected, SelectNewest(descriptors, retainedKeyCount, 0)...)
	}
	selected = append(selected, c.SelectLastDays(selected, 0)...)
	for _, descriptor := range selected {
		if parent := c.Find(c.resolveNames(descriptor).parent); parent != nil {
			selected = append(selected, parent)
		}
	}
	workingSet := map[*Descriptor]bool{}
	logs := map[*Fragment]bool{}
	for _, descriptor := range c.addForkAncestors(selected) {
		workingSet[descriptor] = true
		for _, log := range descriptor.Logs {
			logs[log] = true
		}
	}
	// A log is loaded with all of its owners, since the earliest of them determines what it contributes.
	for previousCount := 0; previousCount < len(logs); {
		previousCount = len(logs)
		for _, descriptor := range c.Sessions {
			if slices.ContainsFunc(descriptor.Logs, func(log *Fragment) bool { return logs[log] }) {
				for _, member := range []*Descriptor{descriptor, cmp.Or(descriptor.root, descriptor)} {
					workingSet[member] = true
					for _, log := range member.Logs {
						logs[log] = true
					}
				}
			}
		}
	}
	return workingSet
}

// RollUp returns a rollup for each agent that has sessions outside workingSet.
func (c *Catalog) RollUp(workingSet map[*Descriptor]bool) (rollups []Rollup) {
	var observations []*model.CacheObservations
	indexes := map[model.AgentID]int{}
	newerKeys := keySet{}
	for _, descriptor := range c.Sessions {
		isCurrent := newerKeys.add(descriptor)
		if workingSet[descriptor] {
			continue
		}
		if _, exists := indexes[descriptor.AgentID]; !exists {
			indexes[descriptor.AgentID] = len(rollups)
			rollups = append(rollups, Rollup{AgentID: descriptor.AgentID, LastEventTime: descriptor.LastEventTime})
		}
		rollup := &rollups[indexes[descriptor.AgentID]]
		rollup.FirstCallTime = model.MinTime(rollup.FirstCallTime, descriptor.firstCallTime)
		rollup.LastCallTime = max(rollup.LastCallTime, descriptor.lastCallTime)
		if isCurrent {
			rollup.LastCurrentTime = max(rollup.LastCurrentTime, descriptor.LastEventTime)
		}
		observations = descriptor.listObservations(observations[:0])
		classify.MergeObservations(&rollup.Observations, observations)
		rollup.DayDigests = descriptor.addDayDigests(rollup.DayDigests)
		for _, log := range descriptor.Logs {
			rollup.Quotas = MergeQuotas(rollup.Quotas, &log.RuntimeMetadata, 0)
		}
	}
	return rollups
}

// FindRollups returns those of rollups whose agent matches filter.
func FindRollups(rollups []Rollup, filter query.Filter) []Rollup {
	return slices.DeleteFunc(slices.Clone(rollups), func(rollup Rollup) bool {
		return filter.Agent != "" && !userconfig.MatchesAgent(filter.Agent, rollup.AgentID)
	})
}
