package sqlite

import (
	"errors"
	"sync"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Even a read-only connection recreates a WAL that a writer has just removed, and deletes the WAL of an empty
// database. The guarded VFS is the system VFS without file creation and deletion.
const guardedVFS = "warmtop-guarded"

type openFunc = func(tls *libc.TLS, vfs, name, file uintptr, flags int32, granted uintptr) int32

var systemOpen openFunc

// registerGuardedVFS uses the driver's C structures, since its Go VFS API cannot share a writer's WAL index.
var registerGuardedVFS = sync.OnceValue(func() error {
	tls := libc.NewTLS()
	defer tls.Close()
	system := lib.Xsqlite3_vfs_find(tls, 0)
	guardedPointer := lib.Xsqlite3_malloc(tls, int32(unsafe.Sizeof(lib.Tsqlite3_vfs{})))
	name, err := libc.CString(guardedVFS)
	if err != nil || system == 0 || guardedPointer == 0 {
		return errors.New("SQLite could not start")
	}
	guarded := castPointer[*lib.Tsqlite3_vfs](guardedPointer)
	*guarded = *castPointer[*lib.Tsqlite3_vfs](system)
	systemOpen = castPointer[openFunc](guarded.FxOpen)
	guarded.FzName, guarded.FxOpen, guarded.FxDelete = name, castPointer[uintptr](openExisting), castPointer[uintptr](skipDelete)
	lib.Xsqlite3_vfs_register(tls, guardedPointer, 0) // This can fail only if the lookup above failed.
	return nil
})

// castPointer converts between the driver's uintptr pointers and Go's.
func castPointer[To, From any](pointer From) To { return *(*To)(unsafe.Pointer(&pointer)) }

// openExisting opens any file with a name only to read. SQLite's own temporary files have none.
func openExisting(tls *libc.TLS, vfs, name, file uintptr, flags int32, granted uintptr) int32 {
	if name != 0 {
		flags = flags&^(lib.SQLITE_OPEN_CREATE|lib.SQLITE_OPEN_READWRITE) | lib.SQLITE_OPEN_READONLY
	}
	return systemOpen(tls, vfs, name, file, flags, granted)
}

func skipDelete(*libc.TLS, uintptr, uintptr, int32) int32 { return lib.SQLITE_OK }
