package sqlite

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	driver "modernc.org/sqlite"
	"modernc.org/sqlite/vfs"

	"github.com/warmtop/warmtop/watcher/fileio"
)

// accessMode is the way that a database is opened, which depends on its -wal and -shm files.
type accessMode uint8

const (
	// sharedWAL reads a writer's WAL index without modifying it.
	sharedWAL accessMode = iota
	// lockFree takes no locks, so a read is valid only if the files did not change during it.
	lockFree
	// rollbackJournal takes a shared lock that blocks the writer during each read.
	rollbackJournal
)

// connection is a pool of SQLite connections to one database.
type connection struct {
	accessMode
	pool       *sql.DB
	statements map[string]*sql.Stmt
	queryCount int
	// walIndex is the -shm file in sharedWAL mode.
	walIndex *os.File
}

// Closing any descriptor of a database drops its POSIX locks, but not these. Only Linux has them.
var useOFDLocks = sync.OnceFunc(func() { _, _ = driver.OFDLocking(true) })

const (
	// Most pages are read once, so a small reused cache is faster than a large one that must be faulted in.
	// readonly_shm is always set, since a writer can create a WAL at any time.
	defaultOptions = "mode=ro&readonly_shm=1&_pragma=busy_timeout(200)&_pragma=cache_size(48)&vfs=" + guardedVFS
	// In exclusive mode SQLite rebuilds a missing index in memory. The VFS can neither lock nor write.
	unindexedOptions = "mode=ro&_pragma=locking_mode(exclusive)&vfs="
)

// BuildDSN returns the sql.Open data source name for path with the URI parameters in options.
func BuildDSN(path, options string) string {
	useOFDLocks()
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	return address.String()
}

func connect(path string, version Version) (*connection, error) {
	usesWAL, err := readHeader(path)
	if err = cmp.Or(err, registerGuardedVFS()); err != nil {
		return nil, err
	}
	c := &connection{accessMode: lockFree, statements: map[string]*sql.Stmt{}}
	options := defaultOptions
	switch {
	case version.WAL.Exists() && version.HasWALIndex:
		c.accessMode = sharedWAL
		c.walIndex, err = openWALIndex(path)
	case version.WAL.Size > 0:
		var name string
		name, err = readOnlyVFS()
		options = unindexedOptions + name
	case usesWAL:
		options += "&immutable=1"
	default:
		c.accessMode = rollbackJournal
		if info, statErr := os.Stat(path + "-journal"); statErr == nil && !info.Mode().IsRegular() {
			err = errors.New("the -journal file is not a regular file") // SQLite would block forever on a pipe.
		}
	}
	if err == nil {
		c.pool, err = sql.Open("sqlite", BuildDSN(path, options))
	}
	if err != nil {
		c.close()
		return nil, err
	}
	c.pool.SetMaxOpenConns(1)
	return c, nil
}

// readHeader must run while no connection is open, since closing the file would release its locks.
func readHeader(path string) (usesWAL bool, err error) {
	file, version, err := fileio.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	var header [20]byte
	if _, err := file.ReadAt(header[:], 0); version.Size > 0 && (err != nil || string(header[:16]) != "SQLite format 3\x00") {
		return false, errors.New("not a SQLite database")
	}
	return header[18] == 2, nil
}

// openWALIndex opens the -shm file. It also names an unreadable -wal or -shm file, which SQLite's error would not.
func openWALIndex(path string) (*os.File, error) {
	log, _, err := fileio.Open(path + "-wal")
	if err != nil {
		return nil, fmt.Errorf("%s-wal: %w", filepath.Base(path), fileio.UnwrapPathError(err))
	}
	defer log.Close()
	index, _, err := fileio.Open(path + "-shm")
	if err != nil {
		return nil, fmt.Errorf("%s-shm: %w", filepath.Base(path), fileio.UnwrapPathError(err))
	}
	return index, nil
}

// hostFS opens the paths that SQLite passes to a VFS.
type hostFS struct{}

func (hostFS) Open(name string) (fs.File, error) {
	if runtime.GOOS == "windows" {
		name = strings.TrimPrefix(name, "/") // A URI has a slash before the drive letter.
	}
	file, _, err := fileio.Open(name)
	return file, err
}

var readOnlyVFS = sync.OnceValues(func() (string, error) {
	name, _, err := vfs.New(hostFS{})
	return name, err
})

// poolGrowthThreshold is the number of queries after which more connections are opened.
const poolGrowthThreshold = 64

func (c *connection) prepare(query string) (*sql.Stmt, error) {
	c.queryCount++
	// Overlapping readers of a rollback journal would never leave the writer a gap.
	if c.queryCount == poolGrowthThreshold && c.accessMode != rollbackJournal {
		c.pool.SetMaxOpenConns(runtime.GOMAXPROCS(0))
		c.pool.SetMaxIdleConns(runtime.GOMAXPROCS(0))
	}
	if c.statements[query] == nil {
		statement, err := c.pool.Prepare(query)
		if err != nil {
			return nil, err
		}
		c.statements[query] = statement
	}
	return c.statements[query], nil
}

// close ignores errors, since nothing was written.
func (c *connection) close() {
	if c.pool != nil {
		_ = c.pool.Close()
	}
	if c.walIndex != nil {
		_ = c.walIndex.Close() // Closing it earlier would release the pool's locks.
	}
}
