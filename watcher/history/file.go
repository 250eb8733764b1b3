// Package history stores the records of sources in a SQLite file. For the user's gateways that file is the
// history, which is user data and so is never modified if it is unusable. Other sources use the same format in the
// cache directory.
package history

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	_ "modernc.org/sqlite" // Registers the "sqlite" database/sql driver.

	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/sqlite"
)

// FileName is the name of the history in warmtop's state directory.
const FileName = "history.sqlite"

// formatVersion must be incremented, with a migration, if the tables or the meaning of a stored value change.
const formatVersion = 2

// A chunk's id is its source's id shifted left by chunkIndexBits, plus its index.
const chunkIndexBits = 24

const schemaSQL = `
CREATE TABLE gateways (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, epoch INTEGER NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE sources (
	id INTEGER PRIMARY KEY, gateway INTEGER NOT NULL, name TEXT NOT NULL, revision INTEGER NOT NULL,
	agent TEXT NOT NULL, session TEXT NOT NULL, entry BLOB NOT NULL,
	record_count INTEGER NOT NULL, last_time INTEGER NOT NULL, read_state BLOB,
	UNIQUE (gateway, name)
);
CREATE INDEX sources_by_revision ON sources (gateway, revision);
CREATE TABLE chunks (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE settings (
	gateway INTEGER NOT NULL, agent TEXT NOT NULL, provider TEXT NOT NULL, model TEXT NOT NULL, api TEXT NOT NULL, saved_at INTEGER NOT NULL,
	value TEXT NOT NULL, source TEXT NOT NULL, level INTEGER NOT NULL,
	PRIMARY KEY (gateway, agent, provider, model, api, saved_at)
) WITHOUT ROWID;`

// File is a history or cache file, which need not exist. It is safe for concurrent use.
type File struct {
	Path string
	// IsDisposable is true for a cache, whose commits need not survive a power failure.
	IsDisposable bool

	mutex sync.Mutex
	// reader is connected from the first read until Release.
	reader        *sql.DB
	loadStatement *sql.Stmt
	// isReaderInMemory is true if reader is a migrated copy, because the file could not be migrated.
	isReaderInMemory bool
}

// openDatabase uses a rollback journal, since readers of a WAL need a writable directory.
func (f *File) openDatabase() (*sql.DB, error) {
	options := "mode=rw&_txlock=immediate&_pragma=busy_timeout(5000)"
	if f.IsDisposable {
		options += "&_pragma=synchronous(off)"
	}
	return sql.Open("sqlite", sqlite.BuildDSN(f.Path, options))
}

// getReader returns the read connection, or nil if nothing is stored. It migrates an earlier format first.
func (f *File) getReader() (*sql.DB, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.reader != nil || !fileio.StatFile(f.Path).Exists() {
		return f.reader, nil
	}
	db, err := f.openDatabase()
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(runtime.GOMAXPROCS(0))
	db.SetMaxOpenConns(runtime.GOMAXPROCS(0))
	format, err := readFormat(db)
	if err != nil || format == emptyFormat {
		return nil, cmp.Or(err, db.Close())
	}
	if format == earlierFormat {
		if migrationErr := migrate(db); migrationErr != nil {
			_ = db.Close() // Nothing is left to commit.
			if db, err = f.migrateInMemory(); err != nil {
				return nil, migrationErr
			}
			f.isReaderInMemory = true
		}
	}
	if f.loadStatement, err = db.Prepare(loadSQL); err != nil {
		return nil, cmp.Or(err, db.Close())
	}
	f.reader = db
	return db, nil
}

// Release closes the read connection until its next use.
func (f *File) Release() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.reader != nil && !f.isReaderInMemory {
		_ = f.reader.Close() // Nothing was written through it.
		f.reader = nil
	}
}

// queryer is a database or a transaction.
type queryer interface {
	QueryRow(query string, arguments ...any) *sql.Row
}

// formatState classifies the tables of a file.
type formatState uint8

const (
	emptyFormat formatState = iota
	// earlierFormat also covers a migration that was interrupted.
	earlierFormat
	currentFormat
)

// readFormat fails if the format is newer than formatVersion.
func readFormat(db queryer) (formatState, error) {
	var version int
	var isMigrating bool
	err := db.QueryRow("SELECT user_version, EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'format1_sources') FROM pragma_user_version").Scan(&version, &isMigrating)
	switch {
	case err != nil || version == 0:
		return emptyFormat, err
	case version > formatVersion:
		return emptyFormat, fmt.Errorf("a newer warmtop wrote it (format %d), so update this one", version)
	case version < formatVersion || isMigrating:
		return earlierFormat, nil
	}
	return currentFormat, nil
}

// createPrivateFile creates path with mode 0600 before SQLite opens it. The journal inherits the mode.
func createPrivateFile(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}
