package sqlite

import (
	"database/sql/driver"
	"errors"
	"sync"
	"sync/atomic"

	modernc "modernc.org/sqlite"

	"github.com/warmtop/warmtop/watcher/fileio"
)

// Buffer copies blobs directly from SQLite's memory. Scanning would allocate each one, and that garbage collection
// is a sixth of a first read. In a query, buffered(handle, blob) appends blob and returns its index.
type Buffer struct {
	data  []byte
	blobs []blobRange
}

type blobRange struct {
	start, end int
	isTooLong  bool
}

var (
	openBuffers sync.Map
	lastHandle  atomic.Int64
)

func init() {
	modernc.MustRegisterFunction("buffered", &modernc.FunctionImpl{NArgs: 2, VolatileArgs: true, Scalar: appendToBuffer})
}

func appendToBuffer(_ *modernc.FunctionContext, arguments []driver.Value) (driver.Value, error) {
	handle, _ := arguments[0].(int64)
	buffer, ok := openBuffers.Load(handle)
	if !ok {
		return nil, errors.New("buffered was given no open buffer")
	}
	b := buffer.(*Buffer)
	blob, _ := arguments[1].([]byte)
	start, isTooLong := len(b.data), len(blob) > fileio.MaxLineBytes
	if !isTooLong {
		b.data = append(b.data, blob...)
	}
	b.blobs = append(b.blobs, blobRange{start, len(b.data), isTooLong})
	return int64(len(b.blobs) - 1), nil
}

// Refill clears the buffer, and calls query with a handle that is valid during the call.
func (b *Buffer) Refill(query func(handle int64)) {
	b.data, b.blobs = b.data[:0], b.blobs[:0]
	handle := lastHandle.Add(1)
	openBuffers.Store(handle, b)
	defer openBuffers.Delete(handle)
	query(handle)
}

// Size returns the number of bytes in the buffer.
func (b *Buffer) Size() int { return len(b.data) }

// GetBlob returns the blob at index, or an error if it exceeded the size limit.
func (b *Buffer) GetBlob(index int64) ([]byte, error) {
	blob := b.blobs[index]
	if blob.isTooLong {
		return nil, fileio.ErrLineTooLong
	}
	return b.data[blob.start:blob.end], nil
}
