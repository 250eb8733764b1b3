//go:build unix

package sqlite

import (
	"os"
	"syscall"
)

// checkpointLockOffset is the byte of the WAL index that a checkpoint locks: sqlite.org/walformat.html.
const checkpointLockOffset = 121

// isCheckpointing tests the checkpoint lock without acquiring it.
func isCheckpointing(index *os.File) bool {
	lock := syscall.Flock_t{Type: syscall.F_RDLCK, Start: checkpointLockOffset, Len: 1}
	return syscall.FcntlFlock(index.Fd(), syscall.F_GETLK, &lock) == nil && lock.Type != syscall.F_UNLCK
}
