package history

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/warmtop/warmtop/watcher/fileio"
)

// pseudonymKeyFileName is the name of the file, beside the history, that holds the pseudonym key.
const pseudonymKeyFileName = "pseudonym.key"

// LoadPseudonymKey returns the secret key stored in dir, creating it on first use. If dir is empty or
// the key can be neither read nor stored, it returns a random key, which lasts for this run.
func LoadPseudonymKey(dir string) []byte {
	randomKey := []byte(rand.Text())
	if dir == "" {
		return randomKey
	}
	const maxKeyBytes = 1 << 10
	path := filepath.Join(dir, pseudonymKeyFileName)
	storedKey, err := fileio.ReadText(path, maxKeyBytes)
	if errors.Is(err, fs.ErrNotExist) {
		createFileOnce(path, randomKey)
		storedKey, err = fileio.ReadText(path, maxKeyBytes) // Another process may have created it first.
	}
	if err != nil || len(storedKey) < len(randomKey) {
		return randomKey
	}
	return storedKey
}

// createFileOnce atomically creates a private file with content, unless path exists or cannot be written.
func createFileOnce(path string, content []byte) {
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if errors.Join(err, file.Sync(), file.Close()) == nil {
		_ = os.Link(file.Name(), path) // The caller reads the result.
	}
}
