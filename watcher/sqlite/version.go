package sqlite

import (
	"errors"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/warmtop/warmtop/watcher/fileio"
)

// Version is the file metadata that changes with each commit, or just before it.
type Version struct {
	Main, WAL fileio.FileVersion
	// HasWALIndex is true if the -shm file exists, as it does while a writer is connected.
	HasWALIndex bool
}

// StatDatabase returns the version of the database at path.
func StatDatabase(path string) Version { return statResolvedPath(fileio.ResolveSymlinks(path)) }

func statResolvedPath(path string) Version {
	version := Version{fileio.StatFile(path), fileio.StatFile(path + "-wal"), fileio.StatFile(path + "-shm").Exists()}
	// As root, SQLite changes the WAL's owner on every open, which is not a content change.
	version.WAL.ChangedNanos = 0
	return version
}

// transientError is an error after which a retry can succeed.
type transientError string

func (p transientError) Error() string { return string(p) }

// IsTransient reports whether err came from a database that was locked or changing.
func IsTransient(err error) bool {
	_, ok := errors.AsType[transientError](err)
	return ok
}

// Verify returns a transient error if the preceding reads, whose result is readErr, may be inconsistent or met a
// lock. Otherwise it returns readErr.
func (d *Database) Verify(readErr error) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	needsCheck := readErr != nil || d.connection != nil && d.connection.accessMode == lockFree
	if needsCheck && statResolvedPath(d.realPath) != d.openedVersion {
		return transientError("the database kept changing while it was read")
	}
	return WrapTransient(readErr)
}

// WrapTransient converts a SQLite error that a retry can clear to a transientError.
func WrapTransient(readErr error) error {
	if sqliteErr, ok := errors.AsType[*driver.Error](readErr); ok {
		switch sqliteErr.Code() & 0xff {
		case codes.SQLITE_BUSY, codes.SQLITE_LOCKED, codes.SQLITE_PROTOCOL:
			return transientError("the database is locked by a writer")
		case codes.SQLITE_CANTOPEN, codes.SQLITE_IOERR, codes.SQLITE_READONLY:
			return transientError(sqliteErr.Error()) // The descriptor limit, or a writer that is starting or stopping.
		}
	}
	return readErr
}
