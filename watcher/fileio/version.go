// Package fileio reads files, lines and zstd archives. It never writes.
package fileio

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/warmtop/warmtop/model"
)

// FileVersion is the metadata that changes whenever a file does. The zero value means that the file does not
// exist.
type FileVersion struct {
	Size, ModifiedNanos, ChangedNanos int64
	Inode                             uint64
}

// NewFileVersion returns the version in info.
func NewFileVersion(info fs.FileInfo) FileVersion {
	inode, changed := getInodeAndChangeTime(info)
	return FileVersion{info.Size(), info.ModTime().UnixNano(), changed, inode}
}

// StatFile returns the version of path, or the zero value on any error.
func StatFile(path string) FileVersion {
	info, err := os.Stat(path)
	if err != nil {
		return FileVersion{}
	}
	return NewFileVersion(info)
}

// Exists reports whether the file existed.
func (s FileVersion) Exists() bool { return s != FileVersion{} }

// ModTime returns the time of the last write.
func (s FileVersion) ModTime() model.Millis { return model.Millis(s.ModifiedNanos / 1e6) }

// MayExist reports whether path exists or is hidden by a permission error.
func MayExist(path string) bool {
	_, err := os.Stat(path)
	return err == nil || errors.Is(err, fs.ErrPermission)
}

// ResolveSymlinks returns path with its symbolic links resolved, or the cleaned path if that fails.
func ResolveSymlinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}
