//go:build unix

package watcher_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
)

// writeSampleChat writes the same five calls in either store format.
func writeSampleChat(t *testing.T, options demo.Options) (*demo.Gateway, *demo.Chat) {
	options.Agents = testAgents
	gateway := demo.New(t.TempDir(), options)
	chat := gateway.NewChat("main", "main")
	chat.RunTurn(startTime, demo.Turn{Results: []int{900, 900}})
	chat.RunTurn(startTime.Add(time.Minute), demo.Turn{Fail: true})
	chat.RunTurn(startTime.Add(20*time.Minute), demo.Turn{})
	chat.RunTurn(startTime.Add(50*time.Minute), demo.Turn{Heartbeat: true})
	requireNoError(t, gateway.Err())
	t.Cleanup(func() { requireNoError(t, gateway.Close()) })
	return gateway, chat
}

const sampleCallCount = 5

func assertCallCount(t *testing.T, label string, snapshot *session.Snapshot, expected int) {
	t.Helper()
	if actual := sumTotals(snapshot).CallCount; actual != expected || len(snapshot.ReadErrors) > 0 {
		t.Errorf("%s: %d calls, expected %d; errors: %v", label, actual, expected, snapshot.ReadErrors)
	}
}

func TestLoad_JSONLEqualsSQLite(t *testing.T) {
	files, _ := writeSampleChat(t, demo.Options{Trajectory: true})
	database, _ := writeSampleChat(t, demo.Options{Trajectory: true, SQLite: true})
	assertCallCount(t, "JSONL", loadPaths(files.Dir), sampleCallCount)
	if a, b := formatSnapshot(loadPaths(files.Dir)), formatSnapshot(loadPaths(database.Dir)); a != b {
		t.Errorf("JSONL:\n%sSQLite:\n%s", a, b)
	}
}

func TestLoad_OverlappingPaths(t *testing.T) {
	files, chat := writeSampleChat(t, demo.Options{Trace: true})
	database, _ := writeSampleChat(t, demo.Options{SQLite: true})
	standalone := filepath.Join(t.TempDir(), "saved.txt")
	writeFile(t, standalone, readFile(t, files.TracePath()))
	for name, paths := range map[string][]string{
		"a transcript":         {chat.Path()},
		"a sessions directory": {files.SessionsDir("main")},
		"a database":           {database.DatabasePath("main")},
		"a trace":              {files.TracePath()},
		"a renamed trace":      {standalone},
		"everything":           {files.Dir, chat.Path(), files.TracePath(), files.Dir},
	} {
		assertCallCount(t, name, loadPaths(paths...), sampleCallCount)
	}
}

func TestLoad_IncludesArchivesAndSkipsBackups(t *testing.T) {
	gateway, chat := writeSampleChat(t, demo.Options{})
	dir, next := gateway.SessionsDir("main"), startTime
	call := func() []byte { next = next.Add(time.Hour); return []byte(formatCallLine(next, 0, 9000)) }
	cold, err := json.Marshal(map[string]any{"kind": "event", "row": map[string]string{"event_json": string(call())}})
	requireNoError(t, err)
	counted := map[string][]byte{
		"a.jsonl.reset." + archiveTimestamp:                      call(),
		"b.jsonl.deleted.2026-10-05T10-20-30Z.0123.zst":          compress(t, call()),
		"c-topic-7.jsonl":                                        call(),
		"../session-sqlite-import-archive/x.d.jsonl.imported-17": call(),
		"cold/e.jsonl.zst":                                       compress(t, cold),
	}
	for name, data := range counted {
		writeFile(t, filepath.Join(dir, name), data)
	}
	for _, name := range []string{
		"a.checkpoint.1.jsonl", "a.jsonl.bak-1-2", "a.jsonl.pre-doctor-1.bak", "a.jsonl.migrated.2", "a.jsonl.tmp",
	} {
		writeFile(t, filepath.Join(dir, name), call())
	}
	_, events, _ := bytes.Cut(readFile(t, chat.Path()), []byte("\n"))
	header := `{"type":"session","id":"fork","timestamp":"2026-10-06T00:00:00Z","parentSession":"x"}` + "\n"
	writeFile(t, filepath.Join(dir, "fork.jsonl"),
		slices.Concat([]byte(header), events, []byte(formatCallLine(startTime.Add(model.Day), 0, 9000))))
	snapshot := loadPaths(gateway.Dir)
	assertCallCount(t, "archives", snapshot, sampleCallCount+len(counted)+1)
	if fork := snapshot.Sessions[0]; fork.ID != "fork" || len(fork.Calls) != 1 || fork.Calls[0].Cause != model.ColdStart {
		t.Errorf("the fork has %+v", fork.Calls)
	}
}

func TestLoad_EncodingVariants(t *testing.T) {
	gateway, chat := writeSampleChat(t, demo.Options{})
	clean, expected := readFile(t, chat.Path()), formatSnapshot(loadPaths(gateway.Dir))
	utf16Data, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)
	requireNoError(t, err)
	for name, data := range map[string][]byte{
		"byte-order mark": append([]byte("\ufeff"), clean...), "UTF-16": utf16Data, "no last newline": bytes.TrimSpace(clean),
		"CRLF and blank lines": bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n \r\n")),
		"spaced keys":          []byte(strings.NewReplacer(`":`, `" : `, `,"`, ` , "`).Replace(string(clean))),
	} {
		writeFile(t, chat.Path(), data)
		if snapshot := loadPaths(gateway.Dir); formatSnapshot(snapshot) != expected || len(snapshot.ReadErrors) > 0 {
			t.Errorf("%s: %s%v", name, formatSnapshot(snapshot), snapshot.ReadErrors)
		}
	}
}

func TestLoad_StateDirectoryResolution(t *testing.T) {
	for name, test := range map[string]struct {
		file, profile string
		env           map[string]string
		config        string
	}{
		"default": {file: ".openclaw/agents/main/sessions/a.jsonl"},
		"legacy":  {file: ".clawdbot/agents/main/sessions/a.jsonl"},
		"profile": {file: ".openclaw-work/agents/main/sessions/a.jsonl", profile: "work"},
		"state dir": {
			file: "srv/agents/main/sessions/a.jsonl", profile: "work", env: map[string]string{"OPENCLAW_STATE_DIR": "~/srv"},
		},
		"home":      {file: "other/.openclaw/agents/main/sessions/a.jsonl", env: map[string]string{"OPENCLAW_HOME": "~/other"}},
		"own store": {file: "stores/main/a.jsonl", config: `{session: {store: "~/stores/{agentId}/sessions.json"}}`},
		"moved": {
			file: ".openclaw/kept/main/a.jsonl", config: `{session: {store: "/home/node/.openclaw/kept/{agentId}/index.json"}}`,
		},
	} {
		home, options := t.TempDir(), newOptions()
		options.Env = map[string]string{"HOME": home}
		options.Profiles = strings.Fields(test.profile)
		maps.Copy(options.Env, test.env)
		writeFile(t, filepath.Join(home, test.file), []byte(formatCallLine(startTime, 0, 9000)))
		if test.config != "" {
			writeFile(t, filepath.Join(home, ".openclaw", "openclaw.json"), []byte(test.config))
		}
		assertCallCount(t, name, loadWithOptions(options), 1)
	}
}

func TestLoad_ReportsErrorsAndCountsRest(t *testing.T) {
	gateway, chat := writeSampleChat(t, demo.Options{})
	dir := gateway.SessionsDir("main")
	appendText(t, chat.Path(), "{broken\n"+`{"type":"hologram"}`+"\n")
	writeFile(t, filepath.Join(dir, "z.jsonl.deleted."+archiveTimestamp+".zst"), []byte("not zstd"))
	writeFile(t, filepath.Join(gateway.Dir, "openclaw.json"), []byte("{\n  agents: {,\n}"))
	writeFile(t, gateway.DatabasePath("corrupt"), bytes.Repeat([]byte("x"), 5000))
	future := demo.New(t.TempDir(), demo.Options{SQLite: true})
	future.Exec("main", "ALTER TABLE transcript_events RENAME event_json TO payload")
	requireNoError(t, future.Close())
	writeFile(t, gateway.DatabasePath("future"), readFile(t, future.DatabasePath("main")))
	snapshot := loadPaths(gateway.Dir, filepath.Join(gateway.Dir, "missing.jsonl"))
	for _, expected := range []string{
		fmt.Sprintf("%s.jsonl:%d: not valid JSON", chat.ID, bytes.Count(readFile(t, chat.Path()), []byte("\n"))-1),
		`unknown event type "hologram"`, ".zst: a corrupt archive", "openclaw.json:2: not valid JSON5",
		"corrupt/agent/openclaw-agent.sqlite: not a SQLite database",
		"future/agent/openclaw-agent.sqlite: unsupported transcript table schema", "missing.jsonl: no such file",
	} {
		if !strings.Contains(fmt.Sprint(snapshot.ReadErrors), expected) {
			t.Errorf("expected an error with %q in %v", expected, snapshot.ReadErrors)
		}
	}
	if calls := sumTotals(snapshot).CallCount; calls != sampleCallCount || !snapshot.HasLostUsage() {
		t.Errorf("%d calls", calls)
	}
}

func TestLoad_CopiedDatabaseIsUnmodified(t *testing.T) {
	live, _ := writeSampleChat(t, demo.Options{SQLite: true})
	closed, _ := writeSampleChat(t, demo.Options{SQLite: true})
	rollback, _ := writeSampleChat(t, demo.Options{SQLite: true})
	rollback.Exec("main", "PRAGMA journal_mode = DELETE")
	requireNoError(t, errors.Join(closed.Close(), rollback.Close()))
	for name, test := range map[string]struct {
		from  *demo.Gateway
		files []string
	}{
		"closed": {closed, []string{""}}, "rollback journal": {rollback, []string{""}},
		"with its log": {live, []string{"", "-wal"}}, "with both side files": {live, []string{"", "-wal", "-shm"}},
	} {
		dir := filepath.Join(t.TempDir(), "odd ?#% name")
		for _, suffix := range test.files {
			writeFile(t, filepath.Join(dir, "copy.sqlite"+suffix), readFile(t, test.from.DatabasePath("main")+suffix))
		}
		requireNoError(t, os.Chmod(dir, 0o500))
		before := hashDirectory(t, dir)
		assertCallCount(t, name, loadPaths(filepath.Join(dir, "copy.sqlite")), sampleCallCount)
		if hashDirectory(t, dir) != before {
			t.Errorf("%s: expected the directory to be unchanged", name)
		}
		requireNoError(t, os.Chmod(dir, 0o700))
	}
}

func TestLoad_OlderSchemaAndArchiveRows(t *testing.T) {
	gateway, _ := writeSampleChat(t, demo.Options{SQLite: true})
	cold, err := json.Marshal(map[string]any{
		"kind": "event", "row": map[string]string{"event_json": formatCallLine(startTime.Add(-model.Day), 0, 9000)},
	})
	requireNoError(t, err)
	gateway.Exec("main", "INSERT INTO session_transcript_cold_archives VALUES ('cold', 'c.jsonl.zst', ?)", compress(t, cold))
	archive := compress(t, []byte(formatCallLine(startTime.Add(-time.Hour), 0, 9000)))
	gateway.Exec("main", "INSERT INTO session_transcript_archives VALUES ('gone', 'g', 'agent:main:gone', 'zstd', ?, 'gone.jsonl.deleted.x.zst')", archive)
	writeFile(t, filepath.Join(gateway.SessionsDir("main"), "gone.jsonl.deleted.x.zst"), archive)
	assertCallCount(t, "archives", loadPaths(gateway.Dir), sampleCallCount+2)
	expected := formatSnapshot(loadPaths(gateway.Dir))
	gateway.Exec("main", `ALTER TABLE session_windows RENAME TO sessions; ALTER TABLE session_nodes RENAME TO session_entries;
		ALTER TABLE session_entries RENAME current_session_id TO session_id; DROP TABLE transcript_rewrite_watermarks;
		ALTER TABLE transcript_events DROP navigation_json`)
	if actual := formatSnapshot(loadPaths(gateway.Dir)); actual != expected {
		t.Errorf("the older schema gives:\n%snot:\n%s", actual, expected)
	}
}

func TestLoad_TraceWithoutTranscripts(t *testing.T) {
	gateway, _ := writeSampleChat(t, demo.Options{Trace: true})
	expected := sumTotals(loadPaths(gateway.Dir)).CallCount
	requireNoError(t, os.RemoveAll(filepath.Join(gateway.Dir, "agents")))
	requireNoError(t, os.MkdirAll(gateway.SessionsDir("main"), 0o700))
	assertCallCount(t, "the trace", loadPaths(gateway.Dir), expected)
}
