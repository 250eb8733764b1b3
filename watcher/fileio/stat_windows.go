package fileio

import (
	"os"
	"path/filepath"
)

// StatIn returns the version of the file name in the open directory dir.
func StatIn(dir *os.File, name string) (version FileVersion, isDir bool, err error) {
	info, err := os.Stat(filepath.Join(dir.Name(), name))
	if err != nil {
		return version, false, err
	}
	return NewFileVersion(info), info.IsDir(), nil
}
