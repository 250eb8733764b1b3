package fileio

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// UnwrapPathError returns err without the operation and path of an fs.PathError.
func UnwrapPathError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// NewReadError converts err on path to a ReadError. A permission error names the file's owner.
func NewReadError(path string, err error, hasLostUsage bool) model.ReadError {
	message := UnwrapPathError(err).Error()
	if errors.Is(err, fs.ErrPermission) {
		message += describeOwner(path)
	}
	return model.ReadError{Path: sanitize.Name(path), Message: sanitize.Name(message), HasLostUsage: hasLostUsage}
}

// describeOwner names the owner of path, or of its nearest accessible ancestor.
func describeOwner(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil {
			if owner := getOwner(info); owner != "" {
				return fmt.Sprintf(" (%s belongs to %s; run warmtop as that user)", filepath.Base(path), owner)
			}
			break
		}
	}
	return ""
}
