package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/sqlite"
	"github.com/warmtop/warmtop/watcher/store"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// storeFollower scans a store with one source, and resumes each read at the cursor of the previous one.
type storeFollower struct {
	store  store.Store
	cursor store.Cursor
}

// assertUpdate compares the result of a full scan and a read with expected: "unchanged", "removed", the new lines,
// or "rewritten" and all the lines. A line is represented by its first word.
func (f *storeFollower) assertUpdate(t *testing.T, expected string) {
	t.Helper()
	if releaser, ok := f.store.(store.Releaser); ok {
		defer releaser.Release()
	}
	changes := f.store.ScanChanges(store.FullScan)
	results := slices.Repeat([]string{"removed"}, len(changes.Removed))
	visit := func(line fileio.Line) bool {
		requireNoError(t, line.Err)
		results = append(results, string(bytes.Fields(line.Data)[0]))
		return true
	}
	for _, source := range changes.Sources {
		var err error
		if f.cursor, err = f.store.Read(source, f.cursor, store.UsageRows, visit); errors.Is(err, store.ErrRewritten) {
			results = append(results, "rewritten")
			f.cursor, err = f.store.Read(source, store.Cursor{}, store.UsageRows, visit)
		}
		requireNoError(t, err)
	}
	if len(changes.Sources)+len(changes.Removed) == 0 {
		results = []string{"unchanged"}
	}
	if actual, readErrors := strings.Join(results, " "), changes.ReadErrors; actual != expected || readErrors != nil {
		t.Fatalf("update = %q (errors %v), expected %q", actual, readErrors, expected)
	}
}

func TestDirectory_ResumesOnlyAfterAppend(t *testing.T) {
	// The padding separates the fingerprint's head from its tail.
	padding := "padding" + strings.Repeat(" ", 2<<20) + "\n"
	for name, test := range map[string]struct {
		// The file is deleted if updated is empty, and not written if updated equals initial.
		initial, updated, expected string
	}{
		"no change":                    {"a\nb\n", "a\nb\n", "unchanged"},
		"append":                       {"a\nb\n", "a\nb\nc\nd\n", "c d"},
		"same-size rewrite":            {"a\nb\n", "x\nb\n", "rewritten x b"},
		"edit and append":              {"a\nb\n", "x\nb\nc\n", "rewritten x b c"},
		"truncate":                     {"a\nb\n", "a\n", "rewritten a"},
		"delete":                       {"a\nb\n", "", "removed"},
		"terminate the last line":      {"a\nb", "a\nb\nc\n", "c"},
		"extend the last line":         {"a\nb", "a\nbc\n", "rewritten a bc"},
		"large file, append":           {"a\n" + padding + "b\n", "a\n" + padding + "b\nc\n", "c"},
		"large file, head is edited":   {"a\n" + padding + "b\n", "x\n" + padding + "b\nc\n", "rewritten x padding b c"},
		"large file, middle is edited": {padding + "a\n" + padding, padding + "x\n" + padding + "c\n", "rewritten padding x padding c"},
		"large file, tail is edited":   {"a\n" + padding + "b\n", "a\n" + padding + "x\nc\n", "rewritten a padding x c"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "s.jsonl")
			requireNoError(t, os.WriteFile(path, []byte(test.initial), 0o600))
			requireNoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0))) // Two writes can share one timestamp.
			follower := storeFollower{store: &store.Directory{Root: filepath.Dir(path), Classify: store.ClassifyFileName, Options: store.Options{IsFollowing: true}}}
			follower.assertUpdate(t, strings.Join(strings.Fields(test.initial), " "))
			if test.updated == "" {
				requireNoError(t, os.Remove(path))
			} else if test.updated != test.initial {
				requireNoError(t, os.WriteFile(path, []byte(test.updated), 0o600))
			}
			follower.assertUpdate(t, test.expected)
			follower.assertUpdate(t, "unchanged")
		})
	}
}

func TestDatabase_ResumesOnlyAfterAppend(t *testing.T) {
	const (
		initialSQL = `INSERT INTO session_windows VALUES ('s', 'agent:main:main', 1);
			INSERT INTO transcript_rewrite_watermarks VALUES ('s', 'first');
			INSERT INTO transcript_events (session_id, seq, event_json) VALUES ('s', 0, 'a'), ('s', 1, 'b');`
		appendSQL        = "INSERT INTO transcript_events (session_id, seq, event_json) VALUES ('s', 2, 'c'), ('s', 3, 'd');"
		editFirstRowSQL  = "UPDATE transcript_events SET event_json = 'x' WHERE seq = 0;"
		deleteLastRowSQL = "DELETE FROM transcript_events WHERE seq = 1;"
	)
	for name, test := range map[string]struct{ statements, expected string }{
		"unrelated write":           {"DELETE FROM session_nodes", "unchanged"},
		"append":                    {appendSQL, "c d"},
		"same-size rewrite":         {editFirstRowSQL + "UPDATE session_windows SET transcript_updated_at = 2", "rewritten x b"},
		"new generation and append": {editFirstRowSQL + appendSQL + "UPDATE transcript_rewrite_watermarks SET generation = 'second'", "rewritten x b c d"},
		"cursor row is edited":      {appendSQL + "UPDATE transcript_events SET event_json = 'x' WHERE seq = 1", "rewritten a x c d"},
		"cursor row is deleted":     {deleteLastRowSQL + appendSQL, "rewritten a c d"},
		"truncate":                  {deleteLastRowSQL, "rewritten a"},
		"delete":                    {"DELETE FROM transcript_events; DELETE FROM session_windows", "removed"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "agent.sqlite")
			writer, err := sql.Open("sqlite", sqlite.BuildDSN(path, "_pragma=synchronous(off)&_pragma=journal_mode(wal)"))
			requireNoError(t, err)
			defer writer.Close()
			_, err = writer.Exec(demo.Schema + initialSQL)
			requireNoError(t, err)
			follower := storeFollower{store: store.NewDatabase(path, store.Options{})}
			follower.assertUpdate(t, "a b")
			_, err = writer.Exec(test.statements)
			requireNoError(t, err)
			follower.assertUpdate(t, test.expected)
			follower.assertUpdate(t, "unchanged")
		})
	}
}
