package sqlite

import (
	"os"
	"sync"
	"time"
)

// readLock is held for reading by every query in the process.
var readLock sync.RWMutex

// RunBetweenReads calls action while no database is being read. A process that is stopped during a read would
// block the writer until it resumes.
func RunBetweenReads(action func()) {
	readLock.Lock()
	defer readLock.Unlock()
	action()
}

// maxYieldDuration limits the wait for a checkpoint that another reader is blocking.
const maxYieldDuration = 100 * time.Millisecond

// yieldToCheckpoint waits while a writer checkpoints. Read-only readers share one read mark in the WAL index, so
// overlapping reads would starve the checkpoint.
func yieldToCheckpoint(index *os.File) {
	for started := time.Now(); index != nil && isCheckpointing(index) && time.Since(started) < maxYieldDuration; {
		time.Sleep(maxPageDuration)
	}
}
