package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/model"
)

// Catalog indexes sessions, using only summaries. It depends only on its current fragments and entries, not on the
// order of its updates. The zero value is empty.
type Catalog struct {
	Gateways []*GatewayState
	// Sessions are ordered by last use, newest first.
	Sessions []*Descriptor
	// Rollups stand for older sessions whose summaries are not loaded. They must be set before the first update.
	Rollups []Rollup

	byID map[model.SessionID]*Descriptor
	// byKey indexes the sessions by agent and session key. It is built on the first parent lookup.
	byKey map[model.SessionID][]*Descriptor
	// entries also has those that loadedAfter hides.
	entries     map[model.SessionID]*model.SessionEntry
	loadedAfter model.Millis
	// logs maps each runtime log to whether it is ignored, because OpenClaw did not start its session.
	logs map[*Fragment]bool
	// estimates is nil until it is needed.
	estimates *classify.TTLEstimates
	// drafts are the descriptors that the update in progress has created.
	drafts []*Descriptor
}

// Find returns the descriptor of session id, or nil.
func (c *Catalog) Find(id model.SessionID) *Descriptor { return c.byID[id] }

// Refresh maps descriptors from an earlier catalog to their current versions, omitting removed sessions.
func (c *Catalog) Refresh(descriptors []*Descriptor) (current []*Descriptor) {
	for _, previous := range descriptors {
		if descriptor := c.Find(previous.SessionID); descriptor != nil {
			current = append(current, descriptor)
		}
	}
	return current
}

// SortNewestFirst sorts descriptors in place, newest first, and removes duplicates.
func SortNewestFirst(descriptors []*Descriptor) []*Descriptor {
	slices.SortFunc(descriptors, compareDescriptors)
	return slices.Compact(descriptors)
}

func compareDescriptors(a, b *Descriptor) int {
	return compareNewestFirst(a.LastEventTime, b.LastEventTime, &a.SessionID, &b.SessionID)
}

// IsIgnored reports whether fragment is the log of a session that OpenClaw did not start.
func (c *Catalog) IsIgnored(fragment *Fragment) bool { return c.logs[fragment] }

func compareNewestFirst(aLatest, bLatest model.Millis, a, b *model.SessionID) int {
	if aLatest != bLatest {
		return cmp.Compare(bLatest, aLatest)
	}
	return compareIDs(*a, *b)
}

func compareIDs(a, b model.SessionID) int {
	return cmp.Or(compareAgents(a.AgentID, b.AgentID), strings.Compare(a.ID, b.ID))
}

func compareAgents(a, b model.AgentID) int {
	return cmp.Or(strings.Compare(a.Gateway, b.Gateway), strings.Compare(a.Agent, b.Agent))
}

// getEstimates returns the TTL estimates from all sessions and rollups.
func (c *Catalog) getEstimates() *classify.TTLEstimates {
	if c.estimates == nil {
		c.estimates = classify.EstimateTTLs(c.iterateObservations)
	}
	return c.estimates
}

func (c *Catalog) iterateObservations(yield func(model.AgentID, []*model.CacheObservations) bool) {
	var observations []*model.CacheObservations
	for _, descriptor := range c.Sessions {
		if observations = descriptor.listObservations(observations[:0]); !yield(descriptor.AgentID, observations) {
			return
		}
	}
	for i := range c.Rollups {
		if rollup := &c.Rollups[i]; !yield(rollup.AgentID, append(observations[:0], &rollup.Observations)) {
			return
		}
	}
}
