//go:build unix

package fileio

import (
	"io/fs"
	"os/user"
	"strconv"
	"syscall"
)

func getInodeAndChangeTime(info fs.FileInfo) (inode uint64, changed int64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, getChangeTime(stat)
}

func getOwner(info fs.FileInfo) string {
	id := strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Uid))
	if owner, err := user.LookupId(id); err == nil {
		return owner.Username + ", uid " + id
	}
	return "uid " + id
}
