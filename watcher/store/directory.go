package store

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/parallel"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

const (
	// maxActiveFiles is the number of newest files, and of directories, that are polled between full scans.
	maxActiveFiles = 24
	// maxWatchedDirs is the number of most recently used directories of a tree that have file watches.
	maxWatchedDirs = 256
	// newDirRescanDelay lets the watch on a new directory start before it is listed again.
	newDirRescanDelay = 30 * time.Millisecond
)

// Directory is a directory tree in which each source is a file. It opens only the files that Classify accepts, and
// the entries file. All names are relative to Root.
type Directory struct {
	Options
	Root string
	// MaxDepth is the number of levels of subdirectories that are listed. Symbolic links to directories are not
	// followed.
	MaxDepth int
	// Classify returns the source for the file name, without its version, or a source without a name. skipReason
	// is set for an excluded file that resembles a source.
	Classify func(name string) (source Source, skipReason string)
	// OnlyFiles, if not nil, replaces the listing of the directory.
	OnlyFiles []string
	// EntriesFile is the name of the session store, if the directory can have one.
	EntriesFile string

	versions versionsByName
	// dirVersions holds the version of each directory when it was listed. recentDirs orders them by last use.
	dirVersions map[string]fileio.FileVersion
	recentDirs  []string
	// activeFiles are the newest sources, and notified the names in file events since the last scan.
	activeFiles    []string
	notified       map[string]bool
	entries        entriesFile
	listing        listing
	unlistedBefore model.Millis
	skipped        map[string]string
}

// HandleFileEvent marks a source, a subdirectory or the entries file for the next scan.
func (d *Directory) HandleFileEvent(path string) bool {
	name, isInside := strings.CutPrefix(path, d.Root+string(filepath.Separator))
	if !isInside || d.notified == nil || strings.Count(name, string(filepath.Separator)) > d.MaxDepth {
		return false
	}
	source, skipReason := d.Classify(name)
	if source.Name == "" && skipReason == "" && name != d.EntriesFile && (d.MaxDepth == 0 || filepath.Ext(name) != "") {
		return false
	}
	d.notified[name] = true
	return true
}

// ScanChanges returns the files that changed. A quick scan stats only new, active and notified files.
func (d *Directory) ScanChanges(mode ScanMode) (changes Changes) {
	isFirstScan := d.versions == nil
	if isFirstScan {
		d.versions, d.notified = versionsByName{}, map[string]bool{}
	}
	selected := maps.Clone(d.notified)
	for _, name := range d.activeFiles {
		selected[name] = true
	}
	d.readEntries(&changes, selected)
	names := slices.Collect(maps.Keys(selected))
	shouldList := isFirstScan || mode == FullScan || d.mayHaveNewFiles()
	if shouldList {
		names = d.listCandidates(mode, selected, &changes)
	}
	if mode == FullScan {
		d.unlistedBefore = 0
	} else if isFirstScan {
		d.unlistedBefore = d.entries.computeUnlistedBefore()
	}
	if d.unlistedBefore != 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return !selected[name] && d.entries.endsBefore(name, d.unlistedBefore) })
	}
	statted := d.applyStats(d.statFiles(names), &changes)
	if d.IsFollowing {
		d.selectActiveFiles(statted, isFirstScan || mode == FullScan)
		if shouldList && d.MaxDepth > 0 {
			d.selectRecentDirs()
		}
	}
	if !d.listing.hasTransientError {
		clear(d.notified)
	}
	changes.State = d.getState()
	return changes
}

// mayHaveNewFiles reports whether a recently used directory has changed, or an event named an unknown file in a
// tree.
func (d *Directory) mayHaveNewFiles() bool {
	for name := range d.notified {
		if _, isKnown := d.versions[name]; !isKnown && d.MaxDepth > 0 {
			return true
		}
	}
	return len(d.listing.readErrors) > 0 || slices.ContainsFunc(append([]string{"."}, d.recentDirs[:min(len(d.recentDirs), maxActiveFiles)]...), func(dir string) bool {
		return d.dirVersions[dir] != fileio.StatFile(d.joinPath(dir))
	})
}

// listCandidates lists the tree, adds the missing sources to changes, and returns the names to stat.
func (d *Directory) listCandidates(mode ScanMode, selected map[string]bool, changes *Changes) (candidates []string) {
	previousDirCount := len(d.dirVersions)
	names := d.listTree()
	if d.IsFollowing && previousDirCount > 0 && len(d.dirVersions) > previousDirCount {
		changes.RescanAfter = newDirRescanDelay
	}
	d.skipped = map[string]string{}
	if len(d.versions) == 0 {
		return names
	}
	present := make(map[string]bool, len(d.versions))
	for _, name := range names {
		_, isKnown := d.versions[name]
		if isKnown {
			present[name] = true
		}
		if mode == FullScan || !isKnown || selected[name] {
			candidates = append(candidates, name)
		}
	}
	d.versions.removeMissing(func(name string) bool { return present[name] || d.listing.hasTransientError }, changes)
	return candidates
}

// statResults holds the outcome for some of the names of a scan.
type statResults struct {
	sources []Source
	missing []string
	skipped map[string]string
	// err is set if the root could not be opened.
	err error
}

// statFiles classifies and stats names on all cores.
func (d *Directory) statFiles(names []string) []statResults {
	const chunkSize = 128 // A poll's few files are not worth a second goroutine.
	chunks := slices.Collect(slices.Chunk(names, chunkSize))
	results := make([]statResults, len(chunks))
	parallel.ForEach(len(chunks), func(i int) { results[i] = d.statChunk(chunks[i]) })
	return results
}

func (d *Directory) statChunk(names []string) (results statResults) {
	root, err := fileio.OpenDir(d.Root)
	if errors.Is(err, fs.ErrNotExist) {
		return statResults{missing: names}
	} else if err != nil {
		return statResults{err: err}
	}
	defer root.Close()
	results.skipped = map[string]string{}
	for _, name := range names {
		source, skipReason := d.Classify(name)
		if source.Name == "" {
			if skipReason != "" {
				results.skipped[d.joinPath(name)] = skipReason
			}
			continue
		}
		version, isDir, err := fileio.StatIn(root, name) // After any other error, the read reports the cause.
		if isDir || errors.Is(err, fs.ErrNotExist) {
			results.missing = append(results.missing, name)
		} else if source.Fingerprint = computeFingerprint(d.Root, name, version); !d.Baseline.shouldOmit(source.Fingerprint) {
			source.Version.FileVersion, source.Bytes = version, version.Size
			d.entries.setMaxEventTime(&source)
			results.sources = append(results.sources, source)
		}
	}
	return results
}

// applyStats adds the changed and missing files of results to changes, and returns all the existing ones.
func (d *Directory) applyStats(results []statResults, changes *Changes) (statted []Source) {
	for _, result := range results {
		for _, source := range result.sources {
			if d.notified[source.Name] {
				delete(d.versions, source.Name) // Two writes can share one timestamp.
			}
			d.versions.addIfChanged(source, changes)
		}
		for _, name := range result.missing {
			if _, isKnown := d.versions[name]; isKnown {
				delete(d.versions, name)
				changes.Removed = append(changes.Removed, name)
			}
		}
		maps.Copy(d.skipped, result.skipped)
		d.listing.addError(d.Root, result.err)
		if d.IsFollowing {
			statted = append(statted, result.sources...)
		}
	}
	return statted
}

// selectActiveFiles selects the files to poll. Between full scans, it allows more than maxActiveFiles.
func (d *Directory) selectActiveFiles(statted []Source, isFullScan bool) {
	if isFullScan || len(statted) > 4*maxActiveFiles {
		getLastUse := func(source Source) model.Millis { return cmp.Or(source.MaxEventTime, source.Version.ModTime()) }
		slices.SortFunc(statted, func(a, b Source) int { return cmp.Compare(getLastUse(b), getLastUse(a)) })
		statted = statted[:min(len(statted), maxActiveFiles)]
	}
	d.activeFiles = nil
	for _, source := range statted {
		d.activeFiles = append(d.activeFiles, source.Name)
	}
}

// selectRecentDirs selects the directories to watch. A directory is as recent as its newest descendant.
func (d *Directory) selectRecentDirs() {
	lastUsed := make(map[string]int64, len(d.dirVersions))
	touch := func(dir string, timestamp int64) {
		for ; lastUsed[dir] < timestamp; dir = filepath.Dir(dir) {
			lastUsed[dir] = timestamp
		}
	}
	for name, version := range d.dirVersions {
		touch(name, version.ModifiedNanos)
	}
	for name, version := range d.versions {
		touch(filepath.Dir(name), version.ModifiedNanos)
	}
	dirs := slices.SortedFunc(maps.Keys(lastUsed), func(a, b string) int { return cmp.Or(cmp.Compare(lastUsed[b], lastUsed[a]), cmp.Compare(a, b)) })
	d.recentDirs = dirs[:min(len(dirs), maxWatchedDirs)]
}

func (d *Directory) getState() State {
	state := State{UnlistedBefore: d.unlistedBefore, Skipped: d.skipped, IsBusy: d.listing.hasTransientError, ReadErrors: d.listing.readErrors}
	if d.entries.err != nil && state.ReadErrors == nil {
		state.ReadErrors = []model.ReadError{fileio.NewReadError(d.joinPath(d.EntriesFile), d.entries.err, false)}
	}
	for _, name := range d.recentDirs {
		state.WatchDirs = append(state.WatchDirs, d.joinPath(name))
	}
	return state
}

func (d *Directory) joinPath(name string) string { return filepath.Join(d.Root, name) }

// Read reads a file.
func (d *Directory) Read(source Source, from Cursor, readMode ReadMode, visit fileio.Visitor) (Cursor, error) {
	return readFile(d.joinPath(source.Name), from, fileReadOptions{
		isAppendOnly: source.Runtime != "" || readMode == AllRows, needsCursor: d.IsFollowing && readMode != AllRows, isQuick: readMode == AppendedRows,
	}, visit)
}

// ReadLastEventTime returns the timestamp of the file's last line.
func (d *Directory) ReadLastEventTime(source Source) model.Millis {
	return readLastLineTime(d.joinPath(source.Name))
}

// Describe returns the file's path.
func (d *Directory) Describe(source Source) string { return d.joinPath(source.Name) }
