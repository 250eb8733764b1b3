//go:build unix

package fileio

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// StatIn returns the version of the file name in the open directory dir. Unlike os.Stat, it does not resolve the
// directory's path again.
func StatIn(dir *os.File, name string) (version FileVersion, isDir bool, err error) {
	var stat unix.Stat_t
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Fstatat(int(dir.Fd()), name, &stat, 0)
	}
	if err != nil {
		return version, false, err
	}
	return FileVersion{stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), stat.Ino}, stat.Mode&unix.S_IFMT == unix.S_IFDIR, nil
}
