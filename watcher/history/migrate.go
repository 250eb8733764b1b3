package history

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	driver "modernc.org/sqlite"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/sqlite"
)

// migrationBatchSize is the number of sources that one transaction migrates, so that a process that is repeatedly
// killed still finishes.
const migrationBatchSize = 500

// migrate brings db to the current format. Each source is in exactly one of the two formats at every commit.
func migrate(db *sql.DB) error {
	for {
		format, err := readFormat(db)
		if err == nil && format != currentFormat {
			err = runTransaction(db, (*transaction).migrateStep)
		}
		if err != nil || format == currentFormat {
			return err
		}
	}
}

// migrateStep creates the tables or migrates one batch, unless another process has finished meanwhile.
func (t *transaction) migrateStep() {
	var version int
	var format formatState
	format, t.err = readFormat(t.tx)
	t.query("PRAGMA user_version", func(rows *sql.Rows) error { return rows.Scan(&version) })
	if version == 1 {
		t.execute("ALTER TABLE sources RENAME TO format1_sources")
	}
	if version < formatVersion {
		t.execute(fmt.Sprintf("%s PRAGMA user_version = %d", schemaSQL, formatVersion))
	}
	if format == earlierFormat && t.migrateFormat1Batch() < migrationBatchSize {
		t.execute("DROP TABLE format1_sources; DROP TABLE records; DROP TABLE prefaces")
	}
}

// format1Source is a source in format 1, with its encoded records.
type format1Source struct {
	gatewayPath string
	Row
	recordsID int64
	data      []byte
}

// migrateFormat1Batch moves some sources from the tables of format 1, and returns their number.
func (t *transaction) migrateFormat1Batch() int {
	var sources []format1Source
	t.query(`SELECT gateway, name, agent, requests, last, s.records, CAST(prefaces.data || records.data AS BLOB) FROM format1_sources AS s
		LEFT JOIN records ON records.id = s.records LEFT JOIN prefaces ON prefaces.id = preface LIMIT ?`, func(rows *sql.Rows) error {
		var s format1Source
		err := rows.Scan(&s.gatewayPath, &s.Name, &s.Agent, &s.RecordCount, (*int64)(&s.LastTime), &s.recordsID, &s.data)
		sources = append(sources, s)
		return err
	}, migrationBatchSize)
	for _, source := range sources {
		if t.gateway == 0 || t.gatewayPath != source.gatewayPath {
			t.findGateway(source.gatewayPath)
			t.startRevision()
		}
		chunks := [][]byte{append([]byte{}, source.data...)} // Corrupt records are preserved, and remain unreadable.
		if records, err := decodeFormat1(source.data); err == nil {
			source.Session = records.SessionID
			if records.Runtime == "" {
				source.Entry = model.EntryMetadata{Key: records.SessionKey, Labels: records.Labels}
				records.Labels = model.Labels{}
			}
			source.Extent, chunks = NewExtent([]model.SessionRecords{records}), encodeChunks([]model.SessionRecords{records})
		}
		t.writeSource(0, source.Row, chunks)
		t.execute("DELETE FROM format1_sources WHERE gateway = ? AND name = ?", source.gatewayPath, source.Name)
		t.execute("DELETE FROM records WHERE id = ?", source.recordsID)
	}
	return len(sources)
}

// migrateInMemory returns a migrated copy of the file, for one that cannot be written.
func (f *File) migrateInMemory() (*sql.DB, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // Each connection has its own memory.
	connection, err := db.Conn(context.Background())
	if err == nil {
		err = cmp.Or(connection.Raw(f.copyInto), connection.Close())
	}
	if err == nil {
		err = migrate(db)
	}
	if err != nil {
		return nil, cmp.Or(err, db.Close())
	}
	return db, nil
}

// copyInto replaces the database of a driver connection with the content of the file.
func (f *File) copyInto(connection any) error {
	restore, err := connection.(interface {
		NewRestore(source string) (*driver.Backup, error)
	}).NewRestore(sqlite.BuildDSN(f.Path, "mode=ro"))
	if err != nil {
		return err
	}
	_, err = restore.Step(-1)
	return cmp.Or(err, restore.Finish())
}
