package store

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/warmtop/warmtop/core/parallel"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// listing holds the errors of a directory's last listing.
type listing struct {
	readErrors        []model.ReadError
	hasTransientError bool
}

// addError records that the directory at path could not be read, unless err is nil or it does not exist.
func (l *listing) addError(path string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.readErrors = append(l.readErrors, fileio.NewReadError(path, err, true))
		l.hasTransientError = l.hasTransientError || IsTransient(err)
	}
}

// listTree returns the file names breadth first, and records the directories' versions and errors.
func (d *Directory) listTree() (names []string) {
	d.listing = listing{}
	d.dirVersions = map[string]fileio.FileVersion{}
	if d.OnlyFiles != nil {
		d.dirVersions["."] = fileio.StatFile(d.Root)
		return slices.Clone(d.OnlyFiles)
	}
	for depth, level := 0, []string{"."}; depth <= d.MaxDepth && len(level) > 0; depth++ {
		contents := make([]dirContents, len(level))
		parallel.ForEach(len(level), func(i int) { contents[i] = d.readDir(level[i]) })
		var nextLevel []string
		for i, dir := range contents {
			d.dirVersions[level[i]] = dir.version
			d.listing.addError(d.joinPath(level[i]), dir.err)
			names, nextLevel = append(names, dir.files...), append(nextLevel, dir.subdirs...)
		}
		level = nextLevel
	}
	return names
}

type dirContents struct {
	version        fileio.FileVersion
	files, subdirs []string
	err            error
}

func (d *Directory) readDir(name string) (contents dirContents) {
	contents.version = fileio.StatFile(d.joinPath(name))
	dir, err := fileio.OpenDir(d.joinPath(name))
	if contents.err = err; err != nil {
		return contents
	}
	defer dir.Close()
	if d.MaxDepth == 0 {
		contents.files, contents.err = dir.Readdirnames(-1)
		return contents
	}
	entries, err := dir.ReadDir(-1)
	for _, entry := range entries {
		if entry.IsDir() {
			contents.subdirs = append(contents.subdirs, filepath.Join(name, entry.Name()))
		} else {
			contents.files = append(contents.files, filepath.Join(name, entry.Name()))
		}
	}
	contents.err = err
	return contents
}

// The limits on the data that HasLine reads.
const (
	maxProbeLines = 20
	maxProbeFiles = 3
)

// HasLine reports whether one of the first lines of the first sources satisfies matches.
func (d *Directory) HasLine(matches func(line []byte) bool) (isFound bool) {
	names, attemptCount := d.listTree(), 0
	slices.Sort(names)
	for i := 0; i < len(names) && !isFound && attemptCount < maxProbeFiles; i++ {
		if source, _ := d.Classify(names[i]); source.Name != "" {
			attemptCount++
			_, _ = d.Read(source, Cursor{}, AllRows, func(line fileio.Line) bool { // The full read reports any error.
				isFound = matches(line.Data)
				return !isFound && line.Number < maxProbeLines
			})
		}
	}
	return isFound
}
