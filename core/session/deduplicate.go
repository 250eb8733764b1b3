package session

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/model"
)

// requestDeduplicator assigns each request to the earliest session that contains it.
type requestDeduplicator struct {
	// ownerIndexes maps a request ID to its owner's index in entries, so that the largest map contains no
	// pointers.
	ownerIndexes map[uint64]int32
	entries      []*cacheEntry
}

// ownership tracks how many of a session's requests have been assigned owners.
type ownership struct {
	ownerIndex    int32
	assignedCount int
	rank          model.Millis
	// isInvalidated is set when an assigned request may have been removed, which can transfer it to another
	// session.
	isInvalidated bool
	// duplicateIDs are the requests that belong to another session.
	duplicateIDs map[uint64]bool
}

// validate sets isInvalidated unless current extends previous and the session's rank is unchanged.
func (c *ownership) validate(previous, current []model.Request, rank model.Millis) {
	hasSameID := func(a, b model.Request) bool { return a.ID == b.ID }
	isExtended := model.IsAppendedTo(previous, current) || len(current) >= c.assignedCount && slices.EqualFunc(previous, current[:c.assignedCount], hasSameID)
	c.isInvalidated = c.assignedCount > 0 && (rank != c.rank || !isExtended)
	c.rank = rank
}

// assignOwners marks the duplicates among the new requests of changed. If a session was evicted or lost a request,
// it rebuilds the owner map from all.
func (o *requestDeduplicator) assignOwners(all, changed []*cacheEntry, hasEvictions bool) {
	if hasEvictions || o.ownerIndexes == nil || slices.ContainsFunc(changed, func(a *cacheEntry) bool { return a.isInvalidated }) {
		o.reset(all)
		changed = all
	}
	for _, cached := range changed {
		o.assignRequests(cached)
	}
}

func (o *requestDeduplicator) reset(all []*cacheEntry) {
	count := 0
	for _, cached := range all {
		if len(cached.duplicateIDs) > 0 {
			cached.invalidate()
		}
		cached.ownership = ownership{rank: cached.rank}
		count += len(cached.records.Requests)
	}
	if o.ownerIndexes == nil {
		o.ownerIndexes = make(map[uint64]int32, count)
	}
	clear(o.ownerIndexes)
	o.entries = []*cacheEntry{nil}
}

func (o *requestDeduplicator) assignRequests(cached *cacheEntry) {
	if cached.ownerIndex == 0 {
		cached.ownerIndex = int32(len(o.entries))
		o.entries = append(o.entries, cached)
	}
	requests := cached.records.Requests
	for i := cached.assignedCount; i < len(requests); i++ {
		id := requests[i].ID
		switch owner := o.entries[o.ownerIndexes[id]]; {
		case owner == nil:
			o.ownerIndexes[id] = cached.ownerIndex
		case owner == cached:
		case isEarlier(cached, owner):
			o.ownerIndexes[id] = cached.ownerIndex
			owner.markDuplicate(id)
		default:
			cached.markDuplicate(id)
		}
	}
	cached.assignedCount = len(requests)
}

func (a *cacheEntry) markDuplicate(id uint64) {
	if a.duplicateIDs == nil {
		a.duplicateIDs = map[uint64]bool{}
	}
	a.duplicateIDs[id] = true
	a.invalidate()
}

func isEarlier(a, b *cacheEntry) bool {
	return cmp.Or(cmp.Compare(a.rank, b.rank), compareIDs(a.descriptor.SessionID, b.descriptor.SessionID)) < 0
}
