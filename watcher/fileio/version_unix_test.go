//go:build unix

package fileio_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/warmtop/warmtop/watcher/fileio"
)

func TestStatFile_DistinguishesFilesOfSameSizeAndTime(t *testing.T) {
	path, replacement := writeTempFile(t, "old"), writeTempFile(t, "new")
	modifiedAt := time.UnixMilli(1_790_000_000_000)
	if err := errors.Join(os.Chtimes(path, modifiedAt, modifiedAt), os.Chtimes(replacement, modifiedAt, modifiedAt)); err != nil {
		t.Fatal(err)
	}
	original := fileio.StatFile(path)
	if !original.Exists() || original.Size != 3 || int64(original.ModTime()) != modifiedAt.UnixMilli() {
		t.Errorf("version = %+v, expected size 3 and modification time %d ms", original, modifiedAt.UnixMilli())
	}
	if err := os.Rename(replacement, path); err != nil {
		t.Fatal(err)
	}
	if actual := fileio.StatFile(path); actual.Inode == original.Inode {
		t.Errorf("inode after the rename = %d, expected a different one", actual.Inode)
	}
	if actual := fileio.StatFile(replacement); actual.Exists() || fileio.MayExist(replacement) {
		t.Errorf("missing file: version = %+v, MayExist = %t, expected zero and false", actual, fileio.MayExist(replacement))
	}
}

func TestNewReadError_NamesOwnerOnPermissionError(t *testing.T) {
	path := filepath.Join(writeTempFile(t, ""), "inaccessible")
	for cause, expected := range map[error]string{
		fs.ErrPermission: fmt.Sprintf(`^permission denied \(file belongs to .*uid %d; run warmtop as that user\)$`, os.Geteuid()),
		fs.ErrNotExist:   "^file does not exist$",
	} {
		actual := fileio.NewReadError(path, &fs.PathError{Op: "open", Path: path, Err: cause}, true)
		if !regexp.MustCompile(expected).MatchString(actual.Message) || actual.Path != path || !actual.HasLostUsage {
			t.Errorf("NewReadError = %+v, expected path %s, lost usage and a message that matches %s", actual, path, expected)
		}
	}
}
