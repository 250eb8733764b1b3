//go:build linux

package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	_ "modernc.org/sqlite" // Registers the "sqlite" database/sql driver.

	"github.com/warmtop/warmtop/model"
)

func getDatabasePath(home string) string {
	return filepath.Join(home, ".openclaw", "agents", "main", "agent", "openclaw-agent.sqlite")
}

func usesSQLite(home string) bool {
	_, err := os.Stat(getDatabasePath(home))
	return err == nil
}

// sessionWriter appends an extra session to a corpus, in the corpus's storage format.
type sessionWriter struct {
	turnCount int
	file      *os.File
	db        *sql.DB
}

func newWriter(home string) *sessionWriter {
	if !usesSQLite(home) {
		return &sessionWriter{file: mustGet(os.Create(filepath.Join(home, ".openclaw", "agents", "main", "sessions", "bench.jsonl")))}
	}
	db := mustGet(sql.Open("sqlite", getDatabasePath(home)+
		"?_pragma=busy_timeout(5000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)"))
	db.SetMaxOpenConns(1)
	// Where the schema requires further columns, the first statement does nothing.
	mustGet(db.Exec("INSERT OR IGNORE INTO session_windows (session_id, session_key) VALUES ('bench', 'agent:main:bench')"))
	if !hasBenchSession(db) {
		mustGet(db.Exec("INSERT INTO session_windows (session_id, session_key, created_at, updated_at) VALUES ('bench', 'agent:main:bench', 0, 0)"))
	}
	return &sessionWriter{db: db}
}

func hasBenchSession(db *sql.DB) (exists bool) {
	panicOnError(db.QueryRow("SELECT count(*) FROM session_windows WHERE session_id = 'bench'").Scan(&exists))
	return exists
}

// writeTurn writes a turn of one call, and returns its cacheRead count, which is unique.
func (w *sessionWriter) writeTurn() (read int) { return w.writeTurnAt(model.ToMillis(time.Now())) }

func (w *sessionWriter) writeTurnAt(now model.Millis) (read int) {
	w.turnCount++
	read = 700_000 + w.turnCount
	user := fmt.Sprintf(`{"type":"message","timestamp":%q,"message":{"role":"user","content":"Go on."}}`, now)
	reply := fmt.Sprintf(`{"type":"message","timestamp":%q,"message":{"role":"assistant","provider":"anthropic","model":"claude-opus-4-6",`+
		`"timestamp":%d,"usage":{"input":3,"output":40,"cacheRead":%d,"cacheWrite":1}}}`, now, int64(now), read)
	if w.db == nil {
		mustGet(w.file.WriteString(user + "\n" + reply + "\n"))
		return read
	}
	mustGet(w.db.Exec(`BEGIN;
		INSERT INTO transcript_events (session_id, seq, event_json, created_at) VALUES ('bench', 2 * ?1, ?2, ?4), ('bench', 2 * ?1 + 1, ?3, ?4);
		UPDATE session_windows SET transcript_updated_at = ?4 WHERE session_id = 'bench';
		COMMIT`, w.turnCount, user, reply, int64(now)))
	return read
}

func (w *sessionWriter) remove() {
	if w.db == nil {
		panicOnError(w.file.Close())
		panicOnError(os.Remove(w.file.Name()))
		return
	}
	mustGet(w.db.Exec("DELETE FROM transcript_events WHERE session_id = 'bench'; DELETE FROM session_windows WHERE session_id = 'bench'"))
	panicOnError(w.db.Close())
}

// measureWriterLatency times a writer's commits and checkpoints while a first report reads the database.
func measureWriterLatency(home string) {
	writer := newWriter(home)
	defer writer.remove()
	run := func(statement string) { mustGet(writer.db.Exec(statement)) }
	run("PRAGMA synchronous = OFF") // Disk latency would mask any delay that warmtop causes.
	commit := func() { writer.writeTurn() }
	checkpoint := func() { run("PRAGMA wal_checkpoint(TRUNCATE)") }

	latencies := timeDuringReports(home, commit, checkpoint)
	printLatencies("WAL commit", latencies[0])
	printLatencies("WAL truncation", latencies[1])
	run("PRAGMA journal_mode = DELETE")
	defer run("PRAGMA journal_mode = WAL")
	printLatencies("commit without WAL", timeDuringReports(home, commit)[0])
}

// timeDuringReports repeats operations while the reports run, and returns the durations of each.
func timeDuringReports(home string, operations ...func()) [][]time.Duration {
	var isFinished atomic.Bool
	go func() {
		timeWarmtop(home, "report", "--json", "--no-index")
		isFinished.Store(true)
	}()
	durations := make([][]time.Duration, len(operations))
	for !isFinished.Load() {
		for i, operation := range operations {
			time.Sleep(10 * time.Millisecond)
			startedAt := time.Now()
			operation()
			durations[i] = append(durations[i], time.Since(startedAt))
		}
	}
	return durations
}

func printLatencies(label string, durations []time.Duration) {
	printRow(label+", p50, p99, worst", "%9v %9v %9v", computePercentile(durations, 0.5), computePercentile(durations, 0.99), computePercentile(durations, 1))
}

// touchDatabases changes every agent's database, as a running gateway does between two commands.
func touchDatabases(home string) {
	for _, path := range mustGet(filepath.Glob(filepath.Join(home, ".openclaw", "agents", "*", "agent", "*.sqlite"))) {
		db := mustGet(sql.Open("sqlite", path+"?_pragma=busy_timeout(5000)&_pragma=synchronous(off)"))
		mustGet(db.Exec("CREATE TABLE bench (value); DROP TABLE bench"))
		panicOnError(db.Close())
	}
}
