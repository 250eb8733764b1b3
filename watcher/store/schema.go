package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/warmtop/warmtop/watcher/sqlite"
)

// queries holds the statements for one database's schema. An empty statement has no table to read. No other table
// is ever accessed.
type queries struct {
	Recent, Page, Entries, RecentEntries, Entry  string
	Events, AllEvents, LastEvent, Trajectory     string
	Archives, Archive, ColdArchives, ColdArchive string
	// These statements serve a scan with a Baseline.
	NewestSessions, SessionFingerprints, SelectedSessions, EntryFingerprints, SelectedEntries string
}

var errUnknownSchema = errors.New("unsupported transcript table schema; update warmtop")

// lastSchemaWithoutSessions is the highest user_version that predates the session tables.
const lastSchemaWithoutSessions = 3

// buildQueries inspects the columns, since they can be added without a change of user_version.
func buildQueries(db *sqlite.Database) (queries, error) {
	has, err := db.ListColumns("transcript_events", "session_windows", "sessions", "session_nodes", "session_entries",
		"transcript_rewrite_watermarks", "session_transcript_generations", "trajectory_runtime_events",
		"session_transcript_archives", "session_transcript_cold_archives")
	if err != nil {
		return queries{}, err
	}
	if !has["transcript_events.session_id"] || !has["transcript_events.seq"] || !has["transcript_events.event_json"] {
		var version int
		err = db.Query("PRAGMA user_version", func(row sqlite.Row) error { return row.Scan(&version) })
		if err == nil && (has["transcript_events"] || has["session_windows"] || version > lastSchemaWithoutSessions) {
			err = fmt.Errorf("%w (schema %d)", errUnknownSchema, version)
		}
		return queries{}, err
	}
	s := schema(has)
	var q queries
	s.addListQueries(&q)
	s.addReadQueries(&q)
	return q, nil
}

type schema map[string]bool

// findFirst returns the first of the tables or columns in names that exists.
func (s schema) findFirst(names ...string) string {
	for _, name := range names {
		if s[name] {
			return name
		}
	}
	return ""
}

// buildSubquery returns a subquery for the first existing column, for the session ids.id.
func (s schema) buildSubquery(aggregate string, columns ...string) string {
	table, column, ok := strings.Cut(s.findFirst(columns...), ".")
	if !ok {
		return "NULL"
	}
	return fmt.Sprintf("(SELECT %s(%s) FROM %s WHERE session_id = ids.id)", aggregate, column, table)
}

func (s schema) addListQueries(q *queries) {
	times := []string{"session_windows.transcript_updated_at", "sessions.transcript_updated_at", "sessions.updated_at"}
	generation := s.buildSubquery("", "transcript_rewrite_watermarks.generation", "session_transcript_generations.generation")
	details := "SELECT id, " + strings.Join([]string{
		s.buildSubquery("", "session_windows.session_key", "sessions.session_key"),
		s.buildSubquery("", times...),
		generation,
		s.buildSubquery("max", "transcript_events.seq"),
		s.buildSubquery("min", "trajectory_runtime_events.seq"),
		s.buildSubquery("max", "trajectory_runtime_events.seq"),
	}, ", ") + " FROM ids WHERE id IS NOT NULL"
	// The recursion skips from one session to the next in the index, without visiting their rows.
	q.Page = `WITH RECURSIVE ids(id) AS (SELECT min(session_id) FROM transcript_events WHERE session_id > ?1 UNION ALL
		SELECT (SELECT min(session_id) FROM transcript_events WHERE session_id > id) FROM ids WHERE id IS NOT NULL) ` + details
	if table, column, ok := strings.Cut(s.findFirst(times...), "."); ok {
		q.NewestSessions = "SELECT session_id FROM transcript_events ORDER BY rowid DESC LIMIT ?1"
		q.Recent = fmt.Sprintf("WITH ids(id) AS (SELECT * FROM (SELECT session_id FROM %s ORDER BY %s DESC LIMIT ?1) UNION SELECT * FROM (%s)) ",
			table, column, q.NewestSessions) + details
		q.SessionFingerprints = buildFingerprintQuery(table, "session_id", column, generation)
		q.SelectedSessions = "WITH ids(id) AS (SELECT value FROM json_each(?)) " + details
	}
	if table, id, ok := strings.Cut(s.findFirst("session_nodes.current_session_id", "session_entries.session_id"), "."); ok {
		entries := fmt.Sprintf("SELECT session_key, %s, updated_at, entry_json FROM %s ", id, table)
		q.Entries = entries + "WHERE session_key > ? ORDER BY session_key"
		q.RecentEntries = entries + "ORDER BY updated_at DESC LIMIT ?"
		q.Entry = "SELECT entry_json FROM " + table + " WHERE session_key = ?"
		q.EntryFingerprints = buildFingerprintQuery(table, "session_key", "updated_at", "NULL")
		q.SelectedEntries = entries + "WHERE session_key IN (SELECT value FROM json_each(?)) ORDER BY session_key"
	}
	if s["session_transcript_archives.archive_blob"] {
		q.Archives = "SELECT archive_name, session_id, session_key, length(archive_blob) FROM session_transcript_archives WHERE archive_name > ? ORDER BY 1"
		q.Archive = "SELECT archive_blob, encoding = 'zstd' FROM session_transcript_archives WHERE archive_name = ?"
	}
	if s["session_transcript_cold_archives.archive_blob"] {
		q.ColdArchives = "SELECT archive_name, id, " + s.buildSubquery("", "session_windows.session_key") + `, length(archive_blob) FROM
			(SELECT archive_name, session_id AS id, archive_blob FROM session_transcript_cold_archives) AS ids WHERE archive_name > ? ORDER BY 1`
		q.ColdArchive = "SELECT archive_blob, 1 FROM session_transcript_cold_archives WHERE archive_name = ?"
	}
}

// buildFingerprintQuery returns a query for the last rowid and the text of a page of table. The text has each row's
// key, its time and the value of the expression extra, in which the key is ids.id.
func buildFingerprintQuery(table, keyColumn, timeColumn, extra string) string {
	return fmt.Sprintf(`SELECT max(position), group_concat(concat(id, '%[5]s', time, '%[5]s', %[4]s), '%[6]s') FROM
		(SELECT rowid AS position, %[2]s AS id, %[3]s AS time FROM %[1]s WHERE rowid > ?1 ORDER BY rowid LIMIT ?2) AS ids`,
		table, keyColumn, timeColumn, extra, fieldSeparator, rowSeparator)
}

func (s schema) addReadQueries(q *queries) {
	const rows = "SELECT seq, buffered(?, %s) FROM %s WHERE session_id = ? %s"
	const page = "AND seq BETWEEN ? AND ? ORDER BY seq"
	const plain = "CAST(event_json AS BLOB)"
	payload, roleFilter := plain, ""
	if s["transcript_events.event_zstd"] {
		payload = "coalesce(" + plain + ", event_zstd)"
	}
	if s["transcript_events.navigation_json"] {
		// Rows in any other form are decompressed, and the decoder finds the same role.
		roleFilter = `AND (navigation_json IS NULL OR NOT instr(navigation_json, '"role":"toolResult"')) `
	}
	q.Events = fmt.Sprintf(rows, payload, "transcript_events", roleFilter+page)
	q.AllEvents = fmt.Sprintf(rows, payload, "transcript_events", page)
	q.LastEvent = fmt.Sprintf(rows, payload, "transcript_events", "ORDER BY seq DESC LIMIT 1")
	if s["trajectory_runtime_events.seq"] {
		q.Trajectory = fmt.Sprintf(rows, plain, "trajectory_runtime_events", page)
	}
}
