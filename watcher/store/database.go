package store

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/sqlite"
)

// The name prefixes of a database's sources.
const (
	eventsPrefix      = "session "
	trajectoryPrefix  = "trajectory "
	archivePrefix     = "archive "
	coldArchivePrefix = "cold archive "
)

const (
	// quickScanSessions is the number of sessions that a quick scan lists.
	quickScanSessions = 24
	// typicalRowBytes estimates the size of an event.
	typicalRowBytes = 2000
)

// recheckDelays are the delays between scans after a file event, which can precede its commit. The last scan is a
// full one.
var recheckDelays = []time.Duration{5 * time.Millisecond, 15 * time.Millisecond, 80 * time.Millisecond, 400 * time.Millisecond}

// Database is an agent's SQLite store.
type Database struct {
	Options
	db       sqlite.Database
	queries  queries
	versions versionsByName
	entries  []Entry
	// scannedVersion and listedVersion are the versions at the last scan and the last full scan.
	scannedVersion, listedVersion sqlite.Version
	// recheckCount counts the scans since the last change, and quickScanCount those since the last full scan.
	recheckCount, quickScanCount int
	unlistedBefore               model.Millis
	err                          error
}

// NewDatabase returns the store at a path.
func NewDatabase(path string, options Options) *Database {
	return &Database{Options: options, db: sqlite.Database{Path: path}, versions: versionsByName{}}
}

// HandleFileEvent accepts events of the database and its -wal and -shm files.
func (d *Database) HandleFileEvent(path string) bool {
	isRelevant := strings.HasPrefix(path, d.db.Path)
	if isRelevant && !strings.HasSuffix(path, "-shm") {
		d.recheckCount = 0
	}
	return isRelevant
}

// maxQuickScans limits the quick scans between full scans of a database that is written continuously.
const maxQuickScans = 200

// ScanChanges returns the sessions that changed.
func (d *Database) ScanChanges(mode ScanMode) (changes Changes) {
	defer func() { changes.State = d.getState() }()
	version := sqlite.StatDatabase(d.db.Path)
	if version != d.scannedVersion || IsTransient(d.err) {
		d.recheckCount = 0
	}
	isSettled := d.recheckCount > len(recheckDelays)
	if isSettled && (mode == QuickScan || version == d.listedVersion && d.err == nil && !version.HasWALIndex) {
		return changes
	}
	if d.recheckCount == len(recheckDelays) || d.quickScanCount > maxQuickScans {
		mode = FullScan
	}
	d.scannedVersion = version
	if d.recheckCount < len(recheckDelays) {
		changes.RescanAfter = recheckDelays[d.recheckCount]
	}
	d.recheckCount++
	if !version.HasWALIndex && version == d.listedVersion && d.err == nil {
		return changes // With no writer connected, every commit changes the file version.
	}
	result, err := d.scanTables(mode)
	if d.err = d.db.Verify(err); !IsTransient(d.err) {
		d.applyScan(result, &changes)
	}
	return changes
}

func (d *Database) applyScan(result scanResult, changes *Changes) {
	present := make(map[string]bool, len(result.sources))
	if len(d.versions) == 0 {
		d.versions = make(versionsByName, len(result.sources))
		changes.Sources = make([]Source, 0, len(result.sources))
	}
	for _, source := range result.sources {
		present[source.Name] = true
		d.versions.addIfChanged(source, changes)
	}
	d.quickScanCount++
	if result.unlistedBefore == 0 || d.err != nil {
		d.versions.removeMissing(func(name string) bool { return present[name] }, changes)
		d.listedVersion = d.scannedVersion
		d.quickScanCount = 0
		d.unlistedBefore = 0
		changes.HasEntries = !slices.Equal(d.entries, result.entries)
		d.entries = result.entries
	} else {
		if d.listedVersion == (sqlite.Version{}) {
			d.unlistedBefore = result.unlistedBefore
		}
		changes.HasEntries = d.updateEntries(result.entries)
	}
	changes.Entries = d.entries
}

// updateEntries merges newest into d.entries, which is sorted by key.
func (d *Database) updateEntries(newest []Entry) (changed bool) {
	for _, entry := range newest {
		i, isKnown := slices.BinarySearchFunc(d.entries, entry.Key, func(other Entry, key string) int { return strings.Compare(other.Key, key) })
		if isKnown && d.entries[i] == entry {
			continue
		}
		if !changed {
			d.entries = slices.Clone(d.entries) // A catalog holds pointers into the previous slice.
			changed = true
		}
		if isKnown {
			d.entries[i] = entry
		} else {
			d.entries = slices.Insert(d.entries, i, entry)
		}
	}
	return changed
}

func (d *Database) getState() State {
	state := State{UnlistedBefore: d.unlistedBefore, HasSessionTables: d.queries.Page != "", IsBusy: IsTransient(d.err)}
	switch {
	case d.err != nil && !errors.Is(d.err, fs.ErrNotExist):
		state.ReadErrors = []model.ReadError{fileio.NewReadError(d.db.Path, d.err, true)}
	case !state.HasSessionTables:
		state.Skipped = map[string]string{d.db.Path: "a database from before transcripts moved to SQLite"}
	}
	return state
}

// Describe returns the database path and the source's name.
func (d *Database) Describe(source Source) string { return d.db.Path + " (" + source.Name + ")" }

// Release closes the connection.
func (d *Database) Release() { d.db.Release() }
