//go:build unix

package watcher_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
)

// faultInjector applies faults to a simulated gateway, which starts on JSONL and migrates to SQLite.
type faultInjector struct {
	*testing.T
	random    *rand.Rand
	dir       string
	gateway   *demo.Gateway
	chats     []*demo.Chat
	now       model.Millis
	chatCount int
	follower  *followerProcess
	// runtimeChats are the chats on external runtimes.
	runtimeChats []*demo.Chat
	onRestart    func()
	// restoredChats has one chat for each agent whose database is a restored backup, and so not in WAL mode.
	restoredChats []*demo.Chat
}

func (w *faultInjector) recreateGateway() {
	if w.gateway != nil {
		requireNoError(w, w.gateway.Close())
	}
	requireNoError(w, os.RemoveAll(w.dir))
	home := filepath.Dir(w.dir)
	requireNoError(w, os.RemoveAll(filepath.Join(home, ".claude")))
	w.onRestart()
	w.gateway = demo.New(w.dir, demo.Options{Agents: slices.Concat(testAgents, runtimeAgents), Trace: true, Trajectory: true, UserHome: home})
	w.chats, w.runtimeChats, w.restoredChats = nil, nil, nil
	w.startChat()
}

// migrateToSQLite imports each transcript into its agent's database, and leaves a copy as OpenClaw does.
func (w *faultInjector) migrateToSQLite() {
	requireNoError(w, w.gateway.Close())
	w.gateway.SQLite = true
	w.runtimeChats = nil
	for _, chat := range w.chats {
		for seq, line := range slices.Collect(bytes.Lines(readFile(w, chat.Path()))) {
			w.execSQL(chat, "INSERT INTO transcript_events (session_id, seq, event_json) VALUES (?, ?, ?)",
				chat.ID, seq, string(line))
		}
		archiveDir := filepath.Join(w.dir, "agents", chat.Agent.ID, "session-sqlite-import-archive")
		requireNoError(w, os.MkdirAll(archiveDir, 0o700))
		requireNoError(w, os.Rename(chat.Path(), filepath.Join(archiveDir, "agent_main."+chat.ID+".jsonl.imported-1791450011077")))
	}
}

func (w *faultInjector) execSQL(chat *demo.Chat, statement string, arguments ...any) {
	w.gateway.Exec(chat.Agent.ID, statement, arguments...)
}

func (w *faultInjector) pickChat() *demo.Chat { return w.chats[w.random.IntN(len(w.chats))] }

// replaceChat replaces a chat whose transcript was removed.
func (w *faultInjector) replaceChat(chat *demo.Chat) {
	w.chats = slices.DeleteFunc(w.chats, func(other *demo.Chat) bool { return other == chat })
	w.startChat()
}

func (w *faultInjector) runTurn(chat *demo.Chat) {
	w.now = w.now.Add(time.Duration(10+w.random.IntN(200)*w.random.IntN(8)) * time.Second)
	chat.RunTurn(w.now, demo.Turn{
		Results: make([]int, w.random.IntN(3)), Heartbeat: w.random.IntN(9) == 0, Fail: w.random.IntN(12) == 0,
	})
}

func (w *faultInjector) runRandomTurn() { w.runTurn(w.pickChat()) }

func (w *faultInjector) startChat() {
	w.chatCount++
	chat := w.gateway.NewChat(testAgents[w.random.IntN(len(testAgents))].ID, fmt.Sprint("chat-", w.chatCount))
	w.chats = append(w.chats, chat)
	w.runTurn(chat)
}

var runtimeAgents = []demo.Agent{
	{ID: "coder", Model: demo.GPT, Runtime: model.Codex}, {ID: "writer", Model: demo.Opus, Runtime: model.ClaudeCode},
}

// runRuntimeTurn runs a turn in a chat on an external runtime, and returns the chat.
func (w *faultInjector) runRuntimeTurn() *demo.Chat {
	if len(w.runtimeChats) == 0 || w.random.IntN(4) == 0 {
		w.chatCount++
		w.runtimeChats = append(w.runtimeChats, w.gateway.NewChat(runtimeAgents[w.random.IntN(len(runtimeAgents))].ID, fmt.Sprint("chat-", w.chatCount)))
	}
	chat := w.runtimeChats[w.random.IntN(len(w.runtimeChats))]
	w.now = w.now.Add(time.Minute)
	chat.RunTurn(w.now, demo.Turn{Results: make([]int, w.random.IntN(3))})
	return chat
}

func (w *faultInjector) injectRuntimeTurn() { w.runRuntimeTurn() }

// truncateLogLine appends half a line to a runtime log.
func (w *faultInjector) truncateLogLine() {
	appendText(w, w.runRuntimeTurn().LogPath(), `{"type":"assis`)
}

func (w *faultInjector) deleteLog() {
	chat := w.runRuntimeTurn()
	requireNoError(w, os.Remove(chat.LogPath()))
	w.runtimeChats = slices.DeleteFunc(w.runtimeChats, func(other *demo.Chat) bool { return other == chat })
}

func (w *faultInjector) editPrompt() {
	chat := w.pickChat()
	chat.Files["USER.md"] += "Edited.\n"
	w.runTurn(chat)
}

// jumpClock moves the gateway's clock and file times backwards, or forwards by nine hours.
func (w *faultInjector) jumpClock() {
	w.now = w.now.Add([]time.Duration{-90 * time.Minute, 9 * time.Hour}[w.random.IntN(2)])
	w.truncateTrace() // Evidence is located by timestamp, so an unordered trace has no unique result.
	chat := w.pickChat()
	w.runTurn(chat)
	if !w.gateway.SQLite {
		requireNoError(w, os.Chtimes(chat.Path(), w.now.Time(), w.now.Time()))
	}
}

func (w *faultInjector) editConfig() {
	retention := []string{"short", "long"}[w.random.IntN(2)]
	writeFile(w, filepath.Join(w.dir, "openclaw.json"),
		fmt.Appendf(nil, "{agents: {defaults: {params: {cacheRetention: %q}}}}", retention))
}

func (w *faultInjector) truncateTrace() { requireNoError(w, os.Truncate(w.gateway.TracePath(), 0)) }

// suspendFollower sends SIGSTOP to the follower. Without WAL, a suspended read would block the gateway, so
// restored databases are first switched back to WAL.
func (w *faultInjector) suspendFollower() (resume func()) {
	for _, chat := range w.restoredChats {
		w.execSQL(chat, "PRAGMA journal_mode = WAL")
	}
	w.restoredChats = nil
	return w.follower.suspend(w.T)
}

// simulateSleep suspends the follower during four turns.
func (w *faultInjector) simulateSleep() {
	defer w.suspendFollower()()
	for range 4 {
		w.runRandomTurn()
	}
}

// floodEvents overflows the kernel's event queue, so that the event of a real change is lost.
func (w *faultInjector) floodEvents() {
	defer w.suspendFollower()()
	var files [2]*os.File
	for i := range files {
		var err error
		files[i], err = os.Create(filepath.Join(w.dir, fmt.Sprint("noise-", i)))
		requireNoError(w, err)
	}
	for i := range 40_000 {
		_, err := files[i%2].WriteAt([]byte{1}, 0)
		requireNoError(w, err)
	}
	w.runRandomTurn()
	requireNoError(w, errors.Join(files[0].Close(), files[1].Close()))
}

// exhaustDescriptors prevents the follower from opening files during some changes.
func (w *faultInjector) exhaustDescriptors() {
	w.follower.sendCommand(w.T, limitDescriptors)
	w.runRandomTurn()
	w.startChat()
	time.Sleep(time.Duration(w.random.IntN(60)) * time.Millisecond)
	w.follower.sendCommand(w.T, restoreDescriptors)
}

func (w *faultInjector) writePartialLine() {
	w.now = w.now.Add(time.Second)
	path := w.pickChat().Path()
	line := formatCallLine(w.now, w.random.IntN(9000), 700)
	cut := w.random.IntN(len(line))
	appendText(w, path, line[:cut])
	time.Sleep(time.Duration(w.random.IntN(15)) * time.Millisecond)
	if w.random.IntN(3) > 0 {
		appendText(w, path, line[cut:])
	}
}

func (w *faultInjector) truncateTranscript() {
	path := w.pickChat().Path()
	requireNoError(w, os.Truncate(path, int64(w.random.IntN(len(readFile(w, path))+1))))
}

// editCounts returns the transcript at path with different counts and the same length.
func (w *faultInjector) editCounts(path string) []byte {
	data := readFile(w, path)
	return bytes.Replace(data, []byte(`"input":12,`), fmt.Appendf(nil, `"input":%d,`, 13+w.random.IntN(80)), 1+w.random.IntN(3))
}

func (w *faultInjector) rewriteInPlace() {
	chat := w.pickChat()
	writeFile(w, chat.Path(), w.editCounts(chat.Path()))
	if w.random.IntN(2) == 0 {
		w.runTurn(chat)
	}
}

func (w *faultInjector) replaceTranscript() {
	path := w.pickChat().Path()
	writeFile(w, path+".tmp", w.editCounts(path))
	requireNoError(w, os.Rename(path+".tmp", path))
}

const archiveTimestamp = "2026-10-05T10-20-30.123Z"

func (w *faultInjector) resetSession() {
	chat := w.pickChat()
	requireNoError(w, os.Rename(chat.Path(), chat.Path()+".reset."+archiveTimestamp))
	w.replaceChat(chat)
}

func (w *faultInjector) archiveTranscript() {
	chat := w.pickChat()
	writeFile(w, chat.Path()+".deleted."+archiveTimestamp+".zst", compress(w, readFile(w, chat.Path())))
	requireNoError(w, os.Remove(chat.Path()))
	w.replaceChat(chat)
}

func (w *faultInjector) deleteTranscript() {
	chat := w.pickChat()
	requireNoError(w, os.Remove(chat.Path()))
	w.replaceChat(chat)
}

// forkTranscript copies a transcript's calls into a session that starts before or after it.
func (w *faultInjector) forkTranscript() {
	chat := w.pickChat()
	w.chatCount++
	_, events, _ := bytes.Cut(readFile(w, chat.Path()), []byte("\n"))
	header := fmt.Sprintf(`{"type":"session","id":"fork-%d","timestamp":%q,"parentSession":"x"}`+"\n", w.chatCount,
		w.now.Add(-time.Duration(w.random.IntN(3))*time.Hour))
	writeFile(w, filepath.Join(filepath.Dir(chat.Path()), fmt.Sprintf("fork-%d.jsonl", w.chatCount)),
		append([]byte(header), events...))
}

func (w *faultInjector) checkpointWAL() {
	w.execSQL(w.pickChat(), "PRAGMA wal_checkpoint("+[]string{"PASSIVE", "RESTART", "TRUNCATE"}[w.random.IntN(3)]+")")
}

func (w *faultInjector) vacuumDatabase() { w.execSQL(w.pickChat(), "VACUUM") }

func (w *faultInjector) restartWriter() { requireNoError(w, w.gateway.Close()) }

func (w *faultInjector) rewriteRows() {
	chat := w.pickChat()
	w.execSQL(chat, `BEGIN;
		UPDATE transcript_events SET event_json = replace(event_json, '"input":12,', '"input":' || ?2 || ',') WHERE session_id = ?1;
		DELETE FROM transcript_events WHERE session_id = ?1 AND seq > ?3;
		INSERT OR REPLACE INTO transcript_rewrite_watermarks VALUES (?1, hex(randomblob(8)));
		COMMIT`, chat.ID, 13+w.random.IntN(80), 3+w.random.IntN(30))
}

func (w *faultInjector) deleteSession() {
	chat := w.pickChat()
	w.execSQL(chat, `BEGIN;
		INSERT INTO session_transcript_archives SELECT ?1, 'g', ?2, 'identity', CAST(coalesce(group_concat(trim(event_json, char(10)), char(10)), '') AS BLOB), ?1 || '.jsonl.deleted.`+archiveTimestamp+`'
			FROM transcript_events WHERE session_id = ?1;
		DELETE FROM transcript_events WHERE session_id = ?1;
		DELETE FROM trajectory_runtime_events WHERE session_id = ?1;
		DELETE FROM session_windows WHERE session_id = ?1;
		DELETE FROM session_nodes WHERE current_session_id = ?1;
		COMMIT`, chat.ID, chat.Key)
	w.replaceChat(chat)
}

// replaceDatabase restores a backup that is one turn old.
func (w *faultInjector) replaceDatabase() {
	chat := w.pickChat()
	backup := w.backUpDatabase(chat)
	w.runTurn(chat)
	w.restoreDatabase(chat, backup)
}

func (w *faultInjector) backUpDatabase(chat *demo.Chat) (backup string) {
	backup = w.gateway.DatabasePath(chat.Agent.ID) + ".backup"
	w.execSQL(chat, "VACUUM INTO ?", backup)
	return backup
}

func (w *faultInjector) restoreDatabase(chat *demo.Chat, backup string) {
	path := w.gateway.DatabasePath(chat.Agent.ID)
	w.execSQL(chat, "PRAGMA wal_checkpoint(TRUNCATE)")
	requireNoError(w, w.gateway.Close())
	for _, side := range []string{"-wal", "-shm"} {
		requireNoError(w, os.RemoveAll(path+side))
	}
	requireNoError(w, os.Rename(backup, path))
	w.restoredChats = append(w.restoredChats, chat)
}

// deleteWALIndex leaves a WAL with commits and no -shm file, as a copy of a live directory can.
func (w *faultInjector) deleteWALIndex() {
	chat := w.pickChat()
	w.runTurn(chat)
	path := w.gateway.DatabasePath(chat.Agent.ID)
	main, log := readFile(w, path), readFile(w, path+"-wal")
	requireNoError(w, w.gateway.Close())
	for _, suffix := range []string{"", "-wal", "-shm"} {
		requireNoError(w, os.RemoveAll(path+suffix))
	}
	writeFile(w, path+"-wal", log)
	writeFile(w, path+".restored", main)
	requireNoError(w, os.Rename(path+".restored", path))
}
