package watcher

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/history"
)

// partition is the stored sources of one directory: either a gateway of the history, or a file in the cache
// directory.
type partition struct {
	file *history.File
	// root is the directory as the locations name it, and path its real path. Both are empty in the cache.
	root, path string
	// unlisted holds the stored sources that no store lists, by row name. In the history they are deleted sources.
	unlisted map[string]*source
	settings gatewayconfig.SettingHistory

	// revision is the last whose rows are all known, and fileVersion that of the file when it was last listed.
	revision    history.Revision
	fileVersion fileio.FileVersion
	// isListed is true after a successful listing. staleNames are rows to list again, and hasUnlistedRows is true
	// if a write has created some.
	isListed, hasUnlistedRows bool
	staleNames                []string
	listErr                   error

	// pending is the next batch, and pendingIndexes the index of each source's newest item in it. pendingBytes is
	// the cost of reading those sources again.
	pending        history.Batch
	pendingIndexes map[string]int
	pendingBytes   int64
	// writeResult receives the result of the write in progress, and is nil if there is none.
	writeResult  chan writeResult
	nextWriteAt  time.Time
	writeBackoff backoff
	writeErr     error
}

type writeResult struct {
	batch    history.Batch
	revision history.Revision
	err      error
}

const (
	// writeInterval is the minimum time between small writes to the history.
	writeInterval = 5 * time.Second
	// minWriteBytes is the read cost from which a batch is written at once. A smaller one is never cached.
	minWriteBytes = 4 << 20
	// maxPendingBytes is the read cost from which the reader waits for the previous write.
	maxPendingBytes = 512 << 20
)

// newPartition returns the partition of root in file. An empty root selects a cache.
func newPartition(file *history.File, root string) *partition {
	p := &partition{
		file: file, root: root, unlisted: map[string]*source{}, pendingIndexes: map[string]int{},
		writeBackoff: backoff{initialDelay: time.Second, maxDelay: time.Hour},
	}
	if root != "" {
		p.path = fileio.ResolveSymlinks(root)
	}
	return p
}

func (p *partition) isHistory() bool { return p.root != "" }

// getNamePrefix returns the prefix of the row names of the sources at location. Inside the root it is relative, so
// that it survives a move.
func (p *partition) getNamePrefix(location discovery.StoreLocation) string {
	path := location.Path
	if p.isHistory() && discovery.IsWithin(p.root, path) {
		path, _ = filepath.Rel(p.root, path) // Both paths are absolute.
	}
	return filepath.ToSlash(path) + history.LocationSeparator
}

func (p *partition) load(name string) ([]model.SessionRecords, []byte, error) {
	return p.file.Load(p.path, name)
}

// needsListing reports whether the partition has rows that are known to be out of date.
func (p *partition) needsListing() bool {
	return p.listErr == nil && (!p.isListed || p.hasUnlistedRows || len(p.staleNames) > 0)
}

// isPending reports whether the source name has an item that is not written yet. No write may be in progress.
func (p *partition) isPending(name string) bool {
	_, isPending := p.pendingIndexes[name]
	return isPending
}

// enqueue adds item to the next batch. It replaces the source's previous item, unless that has records that item
// lacks.
func (p *partition) enqueue(item history.Item) {
	if i, isPending := p.pendingIndexes[item.Name]; isPending {
		switch previous := &p.pending.Items[i]; {
		case item.Records == nil && !item.IsRemoved:
			previous.Agent, previous.Session, previous.Entry = item.Agent, item.Session, item.Entry
			return
		case !p.isHistory() || previous.Records == nil || !item.IsRemoved && previous.IsPrefixOf(item.Records):
			*previous = item
			return
		}
	}
	p.pendingIndexes[item.Name] = len(p.pending.Items)
	p.pending.Items = append(p.pending.Items, item)
}

// writeIfDue starts a write in the background if the batch is large, or the history has not been written recently.
func (p *partition) writeIfDue() {
	if p.writeResult != nil && (len(p.writeResult) > 0 || p.pendingBytes > maxPendingBytes) {
		p.finishWrite()
	}
	if p.writeResult == nil && (p.pendingBytes >= minWriteBytes && p.writeErr == nil || time.Now().After(p.nextWriteAt)) {
		p.startWrite()
	}
}

// flush writes the pending batch and waits for the result.
func (p *partition) flush() {
	p.finishWrite()
	p.startWrite()
	p.finishWrite()
}

func (p *partition) startWrite() {
	batch, known := p.pending, p.revision
	if len(batch.Items)+len(batch.Settings) == 0 || !p.isHistory() && p.pendingBytes < minWriteBytes {
		return
	}
	p.pending, p.pendingIndexes, p.pendingBytes = history.Batch{}, map[string]int{}, 0
	p.nextWriteAt = time.Now().Add(writeInterval)
	p.writeResult = make(chan writeResult, 1)
	go func(results chan<- writeResult) {
		revision, err := p.file.Write(p.path, known, batch)
		results <- writeResult{batch, revision, err}
	}(p.writeResult)
}

// finishWrite waits for the write in progress, if any. After an error its batch is pending again, and is retried
// with exponential backoff.
func (p *partition) finishWrite() {
	if p.writeResult == nil {
		return
	}
	result := <-p.writeResult
	p.writeResult, p.writeErr = nil, result.err
	if result.err == nil {
		p.revision = result.revision
		p.writeBackoff.reset()
		return
	}
	if errors.Is(result.err, history.ErrReplaced) {
		p.writeErr, p.hasUnlistedRows = nil, true // The listing fails in the same way, and resets the reader.
	}
	p.nextWriteAt = time.Now().Add(p.writeBackoff.nextDelay())
	later := p.pending
	p.pending, p.pendingIndexes = history.Batch{Settings: slices.Concat(result.batch.Settings, later.Settings)}, map[string]int{}
	for _, item := range slices.Concat(result.batch.Items, later.Items) {
		p.enqueue(item)
	}
}
