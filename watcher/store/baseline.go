package store

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// Baseline makes full scans omit the sources and entries that an earlier run has accounted for, and records the
// fingerprints of all others. It is safe for concurrent use. A nil Baseline omits and records nothing.
type Baseline struct {
	omitted []uint64
	// isFound has an element for each of omitted.
	isFound      []atomic.Bool
	isUnreliable atomic.Bool

	mutex  sync.Mutex
	listed []uint64
}

// NewBaseline returns a baseline that omits the fingerprints in omitted, which is sorted and has no duplicates.
func NewBaseline(omitted []uint64) *Baseline {
	return &Baseline{omitted: omitted, isFound: make([]atomic.Bool, len(omitted))}
}

// shouldOmit reports whether a scan omits the item with fingerprint.
func (b *Baseline) shouldOmit(fingerprint uint64) bool {
	if b == nil {
		return false
	}
	if i, isOmitted := slices.BinarySearch(b.omitted, fingerprint); isOmitted {
		b.isFound[i].Store(true)
		return true
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.listed = append(b.listed, fingerprint)
	return false
}

// IsReliable is false if a store has a source that a scan with omissions would not find.
func (b *Baseline) IsReliable() bool { return !b.isUnreliable.Load() }

// IsIntact reports whether the scans have found every omitted item unchanged.
func (b *Baseline) IsIntact() bool {
	for i := range b.isFound {
		if !b.isFound[i].Load() {
			return false
		}
	}
	return true
}

// ListFingerprints returns the sorted, distinct fingerprints of the items that the scans did not omit.
func (b *Baseline) ListFingerprints() []uint64 {
	return slices.Compact(slices.Sorted(slices.Values(b.listed)))
}

// computeFingerprint returns a non-zero hash of the item name, at version, in the store at storePath.
func computeFingerprint(storePath, name string, version fileio.FileVersion) uint64 {
	return model.HashValues([]int64{version.Size, version.ModifiedNanos, version.ChangedNanos, int64(version.Inode)}, storePath, name) | 1
}
