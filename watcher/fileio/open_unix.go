//go:build unix

package fileio

import (
	"os"
	"syscall"
)

// openReadOnly opens path without blocking on a named pipe.
func openReadOnly(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
