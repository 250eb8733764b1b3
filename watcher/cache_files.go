package watcher

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	codec "github.com/kelindar/binary"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/history"
)

// The suffixes of the files in the cache directory.
const (
	recordsSuffix    = ".sqlite"
	checkpointSuffix = ".checkpoint"
	dayTotalsSuffix  = ".totals"
)

// getBuildHash identifies the executable, since another may have different decoders, rules or types. It is zero if
// the executable cannot be found.
var getBuildHash = sync.OnceValue(func() uint64 {
	path, _ := os.Executable() // Without the path there is no version.
	if version := fileio.StatFile(path); version.Exists() {
		return model.HashValues(nil, fmt.Sprint(version))
	}
	return 0
})

// encodeDerived encodes disposable data, which only this build can decode, and only with the same fingerprint.
func encodeDerived[T any](fingerprint uint64, value *T) []byte {
	buffer := bytes.NewBuffer(binary.LittleEndian.AppendUint64(make([]byte, 0, 512), getBuildHash()^fingerprint))
	if codec.MarshalTo(value, buffer) != nil {
		return nil
	}
	return history.AppendChecksum(buffer.Bytes())
}

// decodeDerived reports whether data was intact and applicable, and so was decoded into value.
func decodeDerived[T any](data []byte, fingerprint uint64, value *T) bool {
	const headerBytes = 8
	data, err := history.VerifyChecksum(data)
	return err == nil && len(data) >= headerBytes && getBuildHash() != 0 && binary.LittleEndian.Uint64(data) == getBuildHash()^fingerprint &&
		codec.Unmarshal(data[headerBytes:], value) == nil
}

// getCachePath returns the path of the cache file for keys, or "" if there is no cache directory.
func (r *reader) getCachePath(suffix string, keys ...string) string {
	if r.CacheDir == "" {
		return ""
	}
	return filepath.Join(r.CacheDir, fmt.Sprintf("%016x%s", model.HashValues(nil, keys...), suffix))
}

// describeInputs returns a text that identifies the directories that are read, and their partitions.
func (r *reader) describeInputs() (text string) {
	for _, g := range r.gateways {
		text += fmt.Sprintf("%q %q %t %q", g.StateDir.Label, g.StateDir.Root, g.StateDir.IsWhole, g.StateDir.ExplicitPaths)
	}
	for _, p := range r.iteratePartitions {
		text += fmt.Sprintf("%q %q", p.file.Path, p.path)
	}
	return text
}

// readCacheFile reports whether the file at path could be decoded into value.
func readCacheFile[T any](path string, fingerprint uint64, value *T) bool {
	data, err := os.ReadFile(path)
	return err == nil && decodeDerived(data, fingerprint, value)
}

// writeCacheFile replaces the file at path atomically. A failure only makes the next run slower.
func writeCacheFile[T any](path string, fingerprint uint64, value *T) {
	dir := filepath.Dir(path)
	if os.MkdirAll(dir, 0o700) != nil {
		return
	}
	_ = removeCacheFiles(dir, 30*model.Day) // The next write retries.
	file, err := os.CreateTemp(dir, filepath.Base(path)+".*")
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	if _, err := file.Write(encodeDerived(fingerprint, value)); errors.Join(err, file.Close()) == nil {
		_ = os.Rename(file.Name(), path)
	}
}

// removeCacheFiles deletes the files in dir that have not been written for minAge.
func removeCacheFiles(dir string, minAge time.Duration) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		// The history is in this directory too if the user has configured the same one for both.
		path, isCacheFile := filepath.Join(dir, entry.Name()), cacheFileName.MatchString(entry.Name())
		if isCacheFile && (minAge == 0 || time.Since(fileio.StatFile(path).ModTime().Time()) > minAge) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

var cacheFileName = regexp.MustCompile(`^[0-9a-f]{16}\.|\.part$`)
