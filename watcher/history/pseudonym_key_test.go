//go:build unix

package history

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// minKeyLength is the number of base32 characters that hold 128 bits.
const minKeyLength = 26

func TestLoadPseudonymKey_StablePerDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	keys := make([][]byte, 4)
	var group sync.WaitGroup
	for i := range keys {
		group.Go(func() { keys[i] = LoadPseudonymKey(dir) })
	}
	group.Wait()
	expected := LoadPseudonymKey(dir)
	for _, actual := range keys {
		if !bytes.Equal(actual, expected) || len(actual) < minKeyLength {
			t.Errorf("key = %q, expected %q with at least %d bytes", actual, expected, minKeyLength)
		}
	}
	if actual := LoadPseudonymKey(t.TempDir()); bytes.Equal(actual, expected) {
		t.Errorf("key of another directory = %q, expected a different one", actual)
	}
}

func TestLoadPseudonymKey_CreatesOnePrivateFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	LoadPseudonymKey(dir)
	actual := map[string]fs.FileMode{}
	requireNoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			actual[filepath.Base(path)] = info.Mode().Perm()
		}
		return err
	}))
	if expected := (map[string]fs.FileMode{"state": 0o700, pseudonymKeyFileName: 0o600}); !maps.Equal(actual, expected) {
		t.Errorf("modes = %v, expected %v", actual, expected)
	}
}

func TestLoadPseudonymKey_RandomWithoutUsableFile(t *testing.T) {
	for name, prepareDir := range map[string]func(t *testing.T, dir string) string{
		"empty directory name": func(t *testing.T, dir string) string {
			t.Chdir(dir)
			return ""
		},
		"read-only directory": func(t *testing.T, dir string) string {
			if os.Geteuid() == 0 {
				t.Skip("root ignores directory permissions")
			}
			requireNoError(t, os.Chmod(dir, 0o500))
			return dir
		},
		"directory cannot be created": func(t *testing.T, dir string) string {
			requireNoError(t, os.Symlink("missing", filepath.Join(dir, "link")))
			return filepath.Join(dir, "link")
		},
		"empty key file": func(t *testing.T, dir string) string {
			requireNoError(t, os.WriteFile(filepath.Join(dir, pseudonymKeyFileName), nil, 0o600))
			return dir
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := prepareDir(t, t.TempDir())
			if first, second := LoadPseudonymKey(dir), LoadPseudonymKey(dir); bytes.Equal(first, second) || len(first) < minKeyLength {
				t.Errorf("keys = %q and %q, expected two different keys of at least %d bytes", first, second, minKeyLength)
			}
		})
	}
}
