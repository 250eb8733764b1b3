package store

import (
	"sync"

	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/sqlite"
)

// page holds rows copied out of the database, so that they are decompressed and decoded without a lock.
type page struct {
	rows   []pageRow
	buffer sqlite.Buffer
	// last is the last row fetched.
	last         pageRow
	decompressed []byte
}

// pageRow is an event's sequence number and the index of its blob in the buffer.
type pageRow struct{ seq, blobIndex int64 }

// The page sizes in bytes. A read that may stop after a few rows uses the small one.
const (
	smallPageBytes = 32 << 10
	largePageBytes = 512 << 10
)

var pagePool = sync.Pool{New: func() any { return new(page) }}

// fetchRows replaces the rows with about maxBytes of the query's result, and reports whether more may follow. The
// query's first parameter is the buffer's handle.
func (p *page) fetchRows(db *sqlite.Database, query string, maxBytes int, arguments ...any) (more bool, err error) {
	p.rows = p.rows[:0]
	add := func(row sqlite.Row) error {
		if err := row.Scan(&p.last.seq, &p.last.blobIndex); err != nil {
			return err
		}
		p.rows = append(p.rows, p.last)
		if p.buffer.Size() >= maxBytes {
			return sqlite.ErrPageFull
		}
		return nil
	}
	p.buffer.Refill(func(handle int64) {
		more, err = db.QueryPage(query, add, append([]any{handle}, arguments...)...)
	})
	return more, err
}

// iterateLines yields the non-empty rows.
func (p *page) iterateLines(yield func(fileio.Line) bool) {
	for _, row := range p.rows {
		line := fileio.Line{Position: row.seq, Number: row.seq}
		line.Data, line.Err = p.buffer.GetBlob(row.blobIndex)
		if fileio.IsCompressed(line.Data) {
			p.decompressed, line.Err = fileio.Decompress(line.Data, p.decompressed)
			line.Data = p.decompressed
		}
		if (len(line.Data) > 0 || line.Err != nil) && !yield(line) {
			return
		}
	}
}
