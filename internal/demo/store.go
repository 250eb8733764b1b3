package demo

import (
	"database/sql"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
	_ "modernc.org/sqlite" // Registers the "sqlite" database/sql driver.

	"github.com/warmtop/warmtop/model"
)

// sessionStore persists an agent's sessions.
type sessionStore interface {
	writeEvent(chat *Chat, event jsonObject, now model.Millis)
	writeRunEvent(chat *Chat, event jsonObject, now model.Millis)
	writeEntry(chat *Chat, entry jsonObject, now model.Millis)
	close() error
}

func (g *Gateway) getStore(agent string) sessionStore {
	if g.stores[agent] == nil && g.SQLite {
		g.stores[agent] = g.openDatabase(agent)
	} else if g.stores[agent] == nil {
		g.stores[agent] = &jsonlStore{g, g.SessionsDir(agent), jsonObject{}}
	}
	return g.stores[agent]
}

type jsonlStore struct {
	*Gateway
	dir     string
	entries jsonObject
}

func (f *jsonlStore) writeEvent(chat *Chat, event jsonObject, _ model.Millis) {
	f.appendLine(chat.Path(), event)
}

func (f *jsonlStore) writeRunEvent(chat *Chat, event jsonObject, _ model.Millis) {
	f.appendLine(filepath.Join(f.dir, chat.ID+".trajectory.jsonl"), event)
}

func (f *jsonlStore) writeEntry(chat *Chat, entry jsonObject, _ model.Millis) {
	f.entries[chat.Key] = entry
	if !f.defersEntries {
		f.writeEntries()
	}
}

func (f *jsonlStore) writeEntries() { f.replaceFile(filepath.Join(f.dir, "sessions.json"), f.entries) }

func (f *jsonlStore) close() error {
	if f.defersEntries {
		f.writeEntries()
	}
	return nil
}

// Schema defines the columns of OpenClaw's agent database that warmtop reads, and a credential table that it must
// never read.
const Schema = `
PRAGMA user_version = 23;
CREATE TABLE IF NOT EXISTS session_nodes (session_key TEXT PRIMARY KEY, current_session_id TEXT, entry_json TEXT, updated_at INTEGER);
CREATE TABLE IF NOT EXISTS session_windows (session_id TEXT PRIMARY KEY, session_key TEXT, transcript_updated_at INTEGER);
CREATE TABLE IF NOT EXISTS transcript_rewrite_watermarks (session_id TEXT PRIMARY KEY, generation TEXT);
CREATE TABLE IF NOT EXISTS transcript_events (session_id TEXT, seq INTEGER, event_json TEXT, created_at INTEGER, event_zstd BLOB,
	navigation_json TEXT, PRIMARY KEY (session_id, seq));
CREATE TABLE IF NOT EXISTS trajectory_runtime_events (session_id TEXT, seq INTEGER, event_json TEXT, PRIMARY KEY (session_id, seq));
CREATE TABLE IF NOT EXISTS session_transcript_archives (session_id TEXT, generation TEXT, session_key TEXT, encoding TEXT,
	archive_blob BLOB, archive_name TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS session_transcript_cold_archives (session_id TEXT PRIMARY KEY, archive_name TEXT, archive_blob BLOB);
CREATE TABLE IF NOT EXISTS auth_profile_store (store_key TEXT PRIMARY KEY, store_json TEXT);
INSERT OR IGNORE INTO auth_profile_store VALUES ('primary', '` + Secret + `');`

type sqliteStore struct {
	*Gateway
	db      *sql.DB
	encoder *zstd.Encoder
}

func (g *Gateway) openDatabase(agent string) *sqliteStore {
	path := g.DatabasePath(agent)
	g.recordError(os.MkdirAll(filepath.Dir(path), 0o700))
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(5000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)")
	g.recordError(err)
	db.SetMaxOpenConns(1)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	g.recordError(err)
	store := &sqliteStore{g, db, encoder}
	store.execute("BEGIN;" + Schema + "COMMIT")
	return store
}

// Exec executes statement on an agent's database, using the gateway's connection.
func (g *Gateway) Exec(agent, statement string, arguments ...any) {
	g.getStore(agent).(*sqliteStore).execute(statement, arguments...)
}

func (d *sqliteStore) execute(statement string, arguments ...any) {
	_, err := d.db.Exec(statement, arguments...)
	d.recordError(err)
}

// minCompressedBytes is the size from which OpenClaw compresses an event.
const minCompressedBytes = 1024

func (d *sqliteStore) writeEvent(chat *Chat, event jsonObject, now model.Millis) {
	data := d.encodeJSON(event)
	text := sql.NullString{String: string(data), Valid: true}
	navigation := sql.NullString{}
	var compressed []byte
	if message, isMessage := event["message"].(jsonObject); isMessage && len(data) >= minCompressedBytes {
		text.Valid = false
		compressed = d.encoder.EncodeAll(data, nil)
		navigation = sql.NullString{
			String: string(d.encodeJSON(jsonObject{"navigation": jsonObject{"message": jsonObject{"role": message["role"]}}})), Valid: true,
		}
	}
	d.execute(`BEGIN;
		INSERT OR REPLACE INTO session_windows VALUES (?1, ?2, ?3);
		INSERT OR IGNORE INTO transcript_rewrite_watermarks VALUES (?1, hex(randomblob(8)));
		INSERT INTO transcript_events SELECT ?1, coalesce(max(seq) + 1, 0), ?4, ?3, ?5, ?6 FROM transcript_events WHERE session_id = ?1;
		COMMIT`, chat.ID, chat.Key, int64(now), text, compressed, navigation)
}

func (d *sqliteStore) writeRunEvent(chat *Chat, event jsonObject, _ model.Millis) {
	d.execute("INSERT INTO trajectory_runtime_events SELECT ?1, coalesce(max(seq) + 1, 0), ?2 FROM trajectory_runtime_events WHERE session_id = ?1",
		chat.ID, string(d.encodeJSON(event)))
}

func (d *sqliteStore) writeEntry(chat *Chat, entry jsonObject, now model.Millis) {
	d.execute("INSERT OR REPLACE INTO session_nodes VALUES (?, ?, ?, ?)", chat.Key, chat.ID, string(d.encodeJSON(entry)), int64(now))
}

func (d *sqliteStore) close() error { return d.db.Close() }
