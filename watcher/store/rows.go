package store

import (
	"bytes"
	"database/sql"
	"errors"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/sqlite"
)

// Read reads a session's events, its trajectory or an archive.
func (d *Database) Read(source Source, from Cursor, readMode ReadMode, visit fileio.Visitor) (next Cursor, err error) {
	if name, ok := strings.CutPrefix(source.Name, archivePrefix); ok {
		return Cursor{}, d.db.Verify(d.readArchive(d.queries.Archive, name, visit))
	}
	if name, ok := strings.CutPrefix(source.Name, coldArchivePrefix); ok {
		return Cursor{}, d.db.Verify(d.readArchive(d.queries.ColdArchive, name, visit))
	}
	query := d.queries.Events
	if source.Format == decode.Trajectory {
		query = d.queries.Trajectory
	} else if readMode == AllRows {
		query = d.queries.AllEvents
	}
	// A trajectory's rows are never edited, so at the same length it is enough to check the last.
	growth := source.Version.Size - from.Version.Size
	if from.Checksum != 0 && (from.Version.Generation != source.Version.Generation || growth < 0 ||
		growth == 0 && source.Format != decode.Trajectory) {
		return Cursor{}, ErrRewritten
	}
	pageBytes := largePageBytes
	if readMode == AllRows {
		pageBytes = smallPageBytes
	}
	next, err = d.readRows(query, pageBytes, source, from, visit)
	if errors.Is(err, ErrRewritten) {
		return Cursor{}, err
	}
	return next, d.db.Verify(err)
}

// readRows reads pages up to the last listed row. The cursor identifies the last visited row, whose hash is
// verified on resume.
func (d *Database) readRows(query string, pageBytes int, source Source, from Cursor, visit fileio.Visitor) (next Cursor, err error) {
	rows := pagePool.Get().(*page)
	defer pagePool.Put(rows)
	next = from
	next.Version = source.Version
	needsVerification := from.Checksum != 0
	for first, more := from.Position, true; more && err == nil; first = rows.last.seq + 1 {
		more, err = rows.fetchRows(&d.db, query, pageBytes, source.Session, first, source.Version.Size)
		for line := range rows.iterateLines {
			checksum := xxhash.Sum64(line.Data) | 1
			switch {
			case needsVerification && (line.Position != from.Position || checksum != from.Checksum):
				return next, ErrRewritten
			case needsVerification:
				needsVerification = false
			case !visit(line):
				return next, nil
			}
			next.Position = line.Position
			next.Checksum = checksum
		}
	}
	if err == nil && needsVerification {
		return next, ErrRewritten
	}
	return next, err
}

func (d *Database) readArchive(query, name string, visit fileio.Visitor) error {
	var blob []byte
	var isCompressed bool
	if err := d.db.Query(query, func(row sqlite.Row) error { return row.Scan(&blob, &isCompressed) }, name); err != nil {
		return err
	}
	if isCompressed {
		return fileio.ReadCompressedLines(bytes.NewReader(blob), visit)
	}
	_, err := fileio.ReadLines(bytes.NewReader(blob), fileio.Line{}, visit)
	return err
}

// ReadLastEventTime returns the timestamp of a session's last event. The listed time is unreliable after an
// import.
func (d *Database) ReadLastEventTime(source Source) (newest model.Millis) {
	var last page
	_, _ = last.fetchRows(&d.db, d.queries.LastEvent, smallPageBytes, source.Session) // The estimate is used if this fails.
	for line := range last.iterateLines {
		newest = decode.ReadLineTime(line.Data)
	}
	return newest
}

// ReadReports reads prompt reports from the session entries.
func (d *Database) ReadReports(keys []string) map[string]*model.PromptReport {
	reports := map[string]*model.PromptReport{}
	for _, key := range keys {
		_ = d.db.Query(d.queries.Entry, func(row sqlite.Row) error { // ScanChanges reports database errors.
			var entry sql.RawBytes
			err := row.Scan(&entry)
			reports[key] = decode.DecodeEntryReport(entry)
			return err
		}, key)
	}
	return reports
}
