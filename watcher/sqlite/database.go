// Package sqlite reads OpenClaw's databases without creating or modifying a file, and blocks a writer for at most
// one short read.
package sqlite

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/warmtop/warmtop/watcher/fileio"
)

// Database is a read-only database that is connected only between its first query and Release.
type Database struct {
	Path string

	mutex sync.Mutex
	// connection is nil after Release. openedVersion is the version of the files at the last connection attempt.
	connection    *connection
	openedVersion Version
	// realPath is Path with symbolic links resolved at that time.
	realPath string
}

// Row scans the current row.
type Row interface {
	Scan(destinations ...any) error
}

// ErrPageFull is returned by a row visitor to end a page after that row.
var ErrPageFull = errors.New("the page is full")

// maxPageDuration limits the duration of a page, since its read holds a lock.
const maxPageDuration = time.Millisecond

// QueryPage visits the first rows of query, at least one if there are any, and reports whether more may follow.
func (d *Database) QueryPage(query string, visit func(Row) error, arguments ...any) (more bool, err error) {
	var started time.Time
	err = d.Query(query, func(row Row) error {
		if started.IsZero() {
			started = time.Now()
		}
		if err := visit(row); err != nil || time.Since(started) < maxPageDuration {
			return err
		}
		return ErrPageFull
	}, arguments...)
	if errors.Is(err, ErrPageFull) {
		return true, nil
	}
	return false, err
}

// Query visits every row of query in one read transaction. The result must be small.
func (d *Database) Query(query string, visit func(Row) error, arguments ...any) error {
	readLock.RLock()
	defer readLock.RUnlock()
	statement, index, err := d.prepare(query)
	if err != nil {
		return err
	}
	yieldToCheckpoint(index)
	rows, err := statement.Query(arguments...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = visit(rows)
	}
	return cmp.Or(rows.Err(), rows.Close(), err)
}

func (d *Database) prepare(query string) (statement *sql.Stmt, index *os.File, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.connection == nil {
		d.realPath = fileio.ResolveSymlinks(d.Path)
		d.openedVersion = statResolvedPath(d.realPath)
		if d.connection, err = connect(d.realPath, d.openedVersion); err != nil {
			return nil, nil, err
		}
	}
	statement, err = d.connection.prepare(query)
	return statement, d.connection.walIndex, err
}

// ListColumns returns the set of existing tables among tables, and their columns as table.column.
func (d *Database) ListColumns(tables ...string) (map[string]bool, error) {
	const query = "SELECT wanted.value, info.name FROM json_each(?) AS wanted, pragma_table_info(wanted.value) AS info"
	names, err := json.Marshal(tables)
	if err != nil {
		return nil, err
	}
	columns := map[string]bool{}
	err = d.Query(query, func(row Row) error {
		var table, column string
		err := row.Scan(&table, &column)
		columns[table] = true
		columns[table+"."+column] = true
		return err
	}, string(names))
	return columns, err
}

// Release closes the connection, so that no lock is held while warmtop is idle.
func (d *Database) Release() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.connection != nil {
		d.connection.close()
		d.connection = nil
	}
}
