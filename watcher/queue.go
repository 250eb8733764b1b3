package watcher

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/parallel"
	"github.com/warmtop/warmtop/model"
)

// queue holds the sources that have changed since they were read.
type queue struct {
	pending []*source
}

// add queues source, unless it is queued already.
func (q *queue) add(source *source) {
	if !source.isQueued {
		source.isQueued = true
		q.pending = append(q.pending, source)
	}
}

// compact removes the sources that were deleted, or restored from a partition, after they were queued.
func (q *queue) compact() {
	q.pending = slices.DeleteFunc(q.pending, func(source *source) bool {
		isPending := source.isQueued && !source.isRemoved
		source.isQueued = false // This also removes a duplicate.
		return !isPending
	})
	for _, source := range q.pending {
		source.isQueued = true
	}
}

// countUnread returns the number and size of the sources that were never read, and an upper bound on their event
// times.
func (q *queue) countUnread() (count int, byteCount int64, maxEventTime model.Millis) {
	for _, source := range q.pending {
		if !source.isRead {
			count++
			byteCount += source.Bytes
			maxEventTime = max(maxEventTime, source.MaxEventTime, 1)
		}
	}
	return count, byteCount, maxEventTime
}

// openCostBytes is the cost of opening a source, expressed in bytes read.
const openCostBytes = 32 << 10

// estimateReadCost returns the cost of reading s in bytes. A resumable source costs only its growth.
func (s *source) estimateReadCost() int64 {
	if s.Cursor.Checksum != 0 {
		return openCostBytes + max(s.Version.Size-s.Cursor.Version.Size, 0)
	}
	return openCostBytes + s.Bytes
}

// countBatch returns the number of queued sources that fit in maxBytes, and at least one.
func (q *queue) countBatch(maxBytes int64) (count int) {
	for ; count < len(q.pending) && maxBytes > 0; count++ {
		maxBytes -= q.pending[count].estimateReadCost()
	}
	return count
}

// takeBatch removes a batch from the front of the queue.
func (q *queue) takeBatch(maxBytes int64) []*source {
	count := q.countBatch(maxBytes)
	batch := q.pending[:count:count]
	q.pending = q.pending[count:]
	return batch
}

// takeNewestBatch removes a batch of the newest sources, with all other sources of their sessions.
func (q *queue) takeNewestBatch(maxBytes int64) (batch []*source) {
	if q.countBatch(maxBytes) == len(q.pending) {
		return q.takeBatch(maxBytes)
	}
	// Estimated times are verified at the front of the queue first. If that does not converge, all are verified.
	for _, verifyCount := range []int{2 * q.countBatch(maxBytes), len(q.pending), 0} {
		slices.SortFunc(q.pending, func(a, b *source) int {
			return cmp.Or(model.CompareTrueFirst(a.isRead, b.isRead), cmp.Compare(b.MaxEventTime, a.MaxEventTime))
		})
		front := q.pending[:q.countBatch(maxBytes)]
		if !slices.ContainsFunc(front, (*source).hasEstimatedTime) {
			break
		}
		verifyEstimatedTimes(q.pending[:min(max(verifyCount, 2*len(front)), len(q.pending))])
	}
	batch = q.takeBatch(maxBytes)
	sessions := map[string]bool{}
	for _, taken := range batch {
		sessions[taken.Session] = taken.Session != ""
	}
	q.pending = slices.DeleteFunc(q.pending, func(source *source) bool {
		if sessions[source.Session] {
			batch = append(batch, source)
		}
		return sessions[source.Session]
	})
	return batch
}

func (s *source) hasEstimatedTime() bool { return s.IsTimeEstimated && !s.isRead && s.reader != nil }

func verifyEstimatedTimes(sources []*source) {
	parallel.ForEach(len(sources), func(i int) {
		if source := sources[i]; source.hasEstimatedTime() {
			source.MaxEventTime = cmp.Or(source.reader.store.ReadLastEventTime(source.Source), source.MaxEventTime)
			source.IsTimeEstimated = false
		}
	})
}
