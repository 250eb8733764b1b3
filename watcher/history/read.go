package history

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/sqlite"
)

// Listing is the stored state of a gateway, without the records.
type Listing struct {
	Revision
	Rows     []Row
	Settings []model.SettingRecord
}

const (
	rowColumns = "name, agent, session, entry, record_count, last_time, read_state"
	// The unary plus selects a table scan, which is faster than an index for most of the rows.
	listAllSQL     = "SELECT " + rowColumns + " FROM sources WHERE +gateway = ?1"
	listChangedSQL = "SELECT " + rowColumns + ` FROM sources WHERE id IN (SELECT id FROM sources WHERE gateway = ?1 AND revision > ?2
		UNION ALL SELECT id FROM sources WHERE gateway = ?1 AND name IN (SELECT value FROM json_each(?3)))`
)

// List returns the rows of the gateway at gatewayPath that were written after the revision known, and those in
// names. It fails with ErrReplaced if the epoch of known is out of date.
func (f *File) List(gatewayPath string, known Revision, names []string) (listing Listing, err error) {
	db, err := f.getReader()
	if db == nil {
		return listing, cmp.Or(sqlite.WrapTransient(err), checkEpoch(known, listing.Revision))
	}
	tx, err := db.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return listing, sqlite.WrapTransient(err)
	}
	t := transaction{tx: tx}
	defer t.rollBack()
	t.findGateway(gatewayPath)
	if listing.Revision = t.revision; t.err == nil {
		t.err = checkEpoch(known, t.revision)
	}
	addRow := func(rows *sql.Rows) error {
		var row Row
		var entry sql.RawBytes
		err := rows.Scan(&row.Name, &row.Agent, &row.Session, &entry, &row.RecordCount, (*int64)(&row.LastTime), &row.ReadState)
		(&codec{data: entry, isDecoding: true}).codeEntry(&row.Entry)
		listing.Rows = append(listing.Rows, row)
		return err
	}
	if known.Number == 0 {
		t.query(listAllSQL, addRow, t.gateway)
	} else {
		t.query(listChangedSQL, addRow, t.gateway, known.Number, encodeList(names))
	}
	t.query("SELECT agent, provider, model, api, saved_at, value, source, level FROM settings WHERE gateway = ?", func(rows *sql.Rows) error {
		var s model.SettingRecord
		err := rows.Scan(&s.Agent, &s.Provider, &s.Model, &s.API, (*int64)(&s.SavedAt), &s.Value, &s.Source, &s.Level)
		listing.Settings = append(listing.Settings, s)
		return err
	}, t.gateway)
	return listing, sqlite.WrapTransient(t.err)
}

func checkEpoch(known, stored Revision) error {
	if known.Epoch != 0 && known.Epoch != stored.Epoch {
		return ErrReplaced
	}
	return nil
}

// encodeList returns values as a parameter for json_each.
func encodeList(values []string) string {
	list, _ := json.Marshal(values) // Strings always encode.
	return string(list)
}

// loadSQL yields a source's chunks, with its read state beside the first.
var loadSQL = fmt.Sprintf(`SELECT iif(chunks.id = sources.id << %[1]d, read_state, NULL), data FROM sources
	JOIN chunks ON chunks.id >= sources.id << %[1]d AND chunks.id < (sources.id + 1) << %[1]d
	WHERE gateway = (SELECT id FROM gateways WHERE path = ?) AND name = ? ORDER BY chunks.id`, chunkIndexBits)

// Load returns the records of the source name, and the read state that was stored with them.
func (f *File) Load(gatewayPath, name string) (records []model.SessionRecords, readState []byte, err error) {
	if db, err := f.getReader(); db == nil {
		return nil, nil, cmp.Or(sqlite.WrapTransient(err), fs.ErrNotExist)
	}
	rows, err := f.loadStatement.Query(gatewayPath, name)
	if err == nil {
		records, readState, err = decodeRows(rows)
	}
	return records, readState, sqlite.WrapTransient(err)
}

// decodeRows decodes and closes the result of loadSQL.
func decodeRows(rows *sql.Rows) (records []model.SessionRecords, readState []byte, err error) {
	var decoder chunkDecoder
	for err == nil && rows.Next() {
		var state, chunk sql.RawBytes
		if err = rows.Scan(&state, &chunk); err == nil {
			readState, err = append(readState, state...), decoder.addChunk(chunk)
		}
	}
	if err = cmp.Or(rows.Err(), rows.Close(), err); err == nil && decoder.isIncomplete {
		err = errInvalidEncoding
	} else if err == nil && decoder.records == nil {
		err = fs.ErrNotExist
	}
	return decoder.records, readState, err
}
