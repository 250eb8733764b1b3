// Package store lists and reads the sources in a directory, an agent database or a trace. Every kind yields lines.
package store

import (
	"errors"
	"syscall"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/sqlite"
)

// IsTransient reports whether err is a lock or a descriptor limit, after which a retry can succeed.
func IsTransient(err error) bool {
	return sqlite.IsTransient(err) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// Source is a file, or one session in a database.
type Source struct {
	// Name is unique in the store.
	Name   string
	Format decode.Format
	// Session, Key and Agent are known without reading the source.
	Session, Key, Agent string
	// Runtime is set for the log of an external runtime.
	Runtime string
	// IsDeletedArchive marks the archive that OpenClaw makes of a session when it deletes it.
	IsArchived, IsDeletedArchive bool
	Version                      Version
	// Fingerprint is the value under which a full scan reports the source to a Baseline. If it is zero, no
	// baseline can omit the source.
	Fingerprint uint64
	// MaxEventTime is an upper bound on the source's event times. IsTimeEstimated is true if it may be far too
	// late.
	MaxEventTime    model.Millis
	IsTimeEstimated bool
	// Bytes estimates the size of the source.
	Bytes int64
}

// Version changes whenever a source does.
type Version struct {
	fileio.FileVersion
	// Generation changes when a database's rows are rewritten.
	Generation string
}

// Cursor is the position at which a read stopped. The zero value is the start.
type Cursor struct {
	Position, LineCount int64
	// Checksum identifies the content that was read at Version. If it is zero, the position is not verified.
	Checksum uint64
	Version  Version
	// PrefixChecksum covers every byte of a file at Version. IsPrefixUnverified is true if a read in AppendedRows
	// mode has resumed without checking it.
	PrefixChecksum     uint32
	IsPrefixUnverified bool
}

// ErrRewritten means that a source no longer starts with the content that a cursor identifies.
var ErrRewritten = errors.New("the source was rewritten")

// ScanMode selects how thoroughly a store scans for changes.
type ScanMode uint8

// The values of ScanMode.
const (
	// QuickScan checks notified and recently used sources, and may omit old ones.
	QuickScan ScanMode = iota
	FullScan
)

// Changes lists the differences since the previous scan.
type Changes struct {
	State
	Sources []Source
	Removed []string
	// Entries replaces the store's entries when HasEntries is set.
	Entries    []Entry
	HasEntries bool
	// RescanAfter, if not zero, requests another scan after this delay.
	RescanAfter time.Duration
}

// Entry is a session entry, with its fingerprint as in Source.
type Entry struct {
	model.SessionEntry
	Fingerprint uint64
}

// State describes a store at its last scan.
type State struct {
	// UnlistedBefore, if not zero, is the time before which sources have not been listed yet.
	UnlistedBefore model.Millis
	ReadErrors     []model.ReadError
	// WatchDirs are additional directories in which a source could appear.
	WatchDirs []string
	// Skipped maps each excluded file to the reason.
	Skipped map[string]string
	// HasSessionTables is true for a database with transcript tables.
	HasSessionTables bool
	// IsBusy is true if the last scan had a transient error.
	IsBusy bool
}

// ReadMode selects which rows of a source are read.
type ReadMode uint8

// The values of ReadMode.
const (
	// UsageRows lets a store skip tool results that it would have to decompress.
	UsageRows ReadMode = iota
	// AppendedRows is UsageRows with only a constant-time check that the source was not rewritten.
	AppendedRows
	AllRows
)

// Options configures any store.
type Options struct {
	// IsFollowing is true if the store will be scanned repeatedly.
	IsFollowing bool
	// Baseline may be nil.
	Baseline *Baseline
}

// Store is a container of sources. Read and ReadLastEventTime may run concurrently.
type Store interface {
	ScanChanges(mode ScanMode) Changes
	Read(source Source, from Cursor, readMode ReadMode, visit fileio.Visitor) (Cursor, error)
	// ReadLastEventTime returns the time of the source's last event, to replace an estimate.
	ReadLastEventTime(source Source) model.Millis
	// HandleFileEvent reports whether an event on path concerns this store, and records it if so.
	HandleFileEvent(path string) bool
	// Describe returns the display name of source.
	Describe(source Source) string
}

// ReportReader is a Store that has session entries.
type ReportReader interface {
	// ReadReports returns the prompt reports of the entries with these keys.
	ReadReports(keys []string) map[string]*model.PromptReport
}

// Releaser is a Store that holds a connection.
type Releaser interface {
	// Release closes the connection until its next use.
	Release()
}

// versionsByName holds the last reported version of each source.
type versionsByName map[string]Version

// addIfChanged adds source to changes if its version is new.
func (v versionsByName) addIfChanged(source Source, changes *Changes) {
	if previous, ok := v[source.Name]; !ok || previous != source.Version {
		v[source.Name] = source.Version
		changes.Sources = append(changes.Sources, source)
	}
}

// removeMissing adds the sources for which isPresent is false to changes.Removed.
func (v versionsByName) removeMissing(isPresent func(name string) bool, changes *Changes) {
	for name := range v {
		if !isPresent(name) {
			delete(v, name)
			changes.Removed = append(changes.Removed, name)
		}
	}
}
