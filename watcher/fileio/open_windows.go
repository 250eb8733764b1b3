package fileio

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// openReadOnly opens path so that OpenClaw can still rename or delete it, which os.Open prevents.
func openReadOnly(path string) (*os.File, error) {
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	var handle windows.Handle
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		// A directory can be opened only with backup semantics.
		handle, err = windows.CreateFile(name, windows.GENERIC_READ, shared, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
