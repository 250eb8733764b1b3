package history

import (
	"cmp"
	"database/sql"
	"slices"

	"github.com/warmtop/warmtop/model"
)

// Item is a change to one source.
type Item struct {
	Row
	// Records replaces the stored records. If it is nil, only the agent, session and entry are updated.
	Records []model.SessionRecords
	// IsRemoved deletes the source instead. A write to a history ignores it unless the source still has Extent.
	IsRemoved bool
}

// Batch is the content of one write.
type Batch struct {
	Items    []Item
	Settings []model.SettingRecord
}

// Write stores batch for the gateway at gatewayPath in one transaction. In a history, the records that a source has
// lost since it was last stored become a separate source. The result is the new revision, or known if there are
// rows that the caller has not listed.
func (f *File) Write(gatewayPath string, known Revision, batch Batch) (next Revision, err error) {
	chunks := make([][][]byte, len(batch.Items))
	for i := range batch.Items {
		chunks[i] = encodeChunks(batch.Items[i].Records)
	}
	err = f.update(gatewayPath, func(t *transaction) {
		t.err = cmp.Or(t.err, checkEpoch(known, t.revision))
		hasUnlistedRows := t.revision.Number != known.Number
		t.startRevision()
		for i := range batch.Items {
			hasUnlistedRows = t.writeItem(&batch.Items[i], chunks[i], !f.IsDisposable) || hasUnlistedRows
		}
		for _, s := range batch.Settings {
			t.execute("INSERT OR REPLACE INTO settings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
				t.gateway, s.Agent, s.Provider, s.Model, s.API, int64(s.SavedAt), s.Value, s.Source, int64(s.Level))
		}
		if next = t.revision; hasUnlistedRows {
			next.Number = known.Number
		}
	})
	if err != nil {
		return known, err
	}
	return next, nil
}

// writeItem applies item, whose records are encoded in chunks. If shouldPreserve is true, it retains
// the stored records that item does not account for, and reports whether there were any.
func (t *transaction) writeItem(item *Item, chunks [][]byte, shouldPreserve bool) (hasPreserved bool) {
	var id int64
	var stored Extent
	t.query("SELECT id, record_count, last_time FROM sources WHERE gateway = ? AND name = ?", func(rows *sql.Rows) error {
		return rows.Scan(&id, &stored.RecordCount, (*int64)(&stored.LastTime))
	}, t.gateway, item.Name)
	switch {
	case item.IsRemoved && shouldPreserve && stored != item.Extent:
		t.execute("UPDATE sources SET revision = ? WHERE id = ?", t.revision.Number, id)
		return true
	case item.IsRemoved:
		t.deleteChunks(id, 0)
		t.execute("DELETE FROM sources WHERE id = ?", id)
	case item.Records == nil:
		t.execute("UPDATE sources SET revision = ?, agent = ?, session = ?, entry = ? WHERE id = ?", t.revision.Number, item.Agent, item.Session, encodeEntry(item.Entry), id)
	case shouldPreserve && !stored.IsPrefixOf(item.Records):
		t.preserveLostRecords(item, id)
		t.writeSource(0, item.Row, chunks)
		return true
	default:
		t.writeSource(id, item.Row, chunks)
	}
	return false
}

// writeSource replaces the source id, or creates one if id is zero.
func (t *transaction) writeSource(id int64, row Row, chunks [][]byte) {
	values := []any{t.revision.Number, row.Agent, row.Session, encodeEntry(row.Entry), row.RecordCount, int64(row.LastTime), row.ReadState}
	if id != 0 {
		t.execute("UPDATE sources SET (revision, agent, session, entry, record_count, last_time, read_state) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?", append(values, id)...)
	} else {
		t.query("INSERT INTO sources VALUES (NULL, ?8, ?9, ?1, ?2, ?3, ?4, ?5, ?6, ?7) RETURNING id", func(rows *sql.Rows) error { return rows.Scan(&id) },
			append(values, t.gateway, row.Name)...)
	}
	t.writeChunks(id, chunks)
}

// writeChunks replaces the chunks of the source id, and leaves the pages of unchanged ones unwritten.
func (t *transaction) writeChunks(id int64, chunks [][]byte) {
	for i, chunk := range chunks {
		t.execute("INSERT INTO chunks VALUES (?, ?) ON CONFLICT DO UPDATE SET data = excluded.data WHERE data != excluded.data", id<<chunkIndexBits+int64(i), chunk)
	}
	t.deleteChunks(id, len(chunks))
}

// deleteChunks deletes the chunks of the source id from index first.
func (t *transaction) deleteChunks(id int64, first int) {
	t.execute("DELETE FROM chunks WHERE id >= ? AND id < ?", id<<chunkIndexBits+int64(first), (id+1)<<chunkIndexBits)
}

// preserveLostRecords reduces the stored source id to the requests and runs that item lacks, and renames it.
func (t *transaction) preserveLostRecords(item *Item, id int64) {
	statement := t.prepare(loadSQL)
	if t.err != nil {
		return
	}
	rows, err := statement.Query(t.gatewayPath, item.Name)
	if t.err = err; err != nil {
		return
	}
	if lost, _, err := decodeRows(rows); err == nil { // Corrupt records are preserved unchanged.
		remaining := map[model.Millis]bool{}
		for _, records := range item.Records {
			for i := range cmp.Or(len(records.Requests), len(records.Runs)) {
				remaining[getRecordTime(&records, i)] = true
			}
		}
		if records := &lost[0]; len(records.Requests) > 0 {
			records.Requests = slices.DeleteFunc(records.Requests, func(request model.Request) bool { return remaining[request.Time] })
		} else {
			records.Runs = slices.DeleteFunc(records.Runs, func(run model.Run) bool { return remaining[run.Start] })
		}
		extent := NewExtent(lost)
		t.writeChunks(id, encodeChunks(lost))
		t.execute("UPDATE sources SET record_count = ?, last_time = ? WHERE id = ?", extent.RecordCount, int64(extent.LastTime), id)
	}
	t.execute("UPDATE sources SET name = concat(name, '@', ?1, '.', id), revision = ?1, read_state = NULL WHERE id = ?2", t.revision.Number, id)
}

// Forget applies items without preserving anything, deletes the settings of agents, and rewrites the file so that
// no free page retains their data.
func (f *File) Forget(gatewayPath string, items []Item, agents []string) error {
	err := f.update(gatewayPath, func(t *transaction) {
		t.execute("PRAGMA secure_delete = ON")
		t.startRevision()
		for i := range items {
			t.writeItem(&items[i], encodeChunks(items[i].Records), false)
		}
		t.execute("DELETE FROM settings WHERE gateway = ? AND agent IN (SELECT value FROM json_each(?))", t.gateway, encodeList(agents))
		t.startEpoch(t.gateway)
		t.execute("DELETE FROM settings WHERE gateway NOT IN (SELECT gateway FROM sources)")
		t.execute("DELETE FROM gateways WHERE id NOT IN (SELECT gateway FROM sources)")
	})
	if err != nil {
		return err
	}
	db, err := f.openDatabase()
	if err == nil {
		_, err = db.Exec("VACUUM")
		err = cmp.Or(err, db.Close())
	}
	return err
}
