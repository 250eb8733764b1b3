//go:build unix

package watcher_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
)

func TestFollow_RereadsRestoredDatabase(t *testing.T) {
	w := &faultInjector{T: t, dir: filepath.Join(t.TempDir(), "state")}
	w.gateway = demo.New(w.dir, demo.Options{Agents: testAgents, SQLite: true, Trajectory: true})
	chat := w.gateway.NewChat("main", "chat")
	chat.RunTurn(startTime, demo.Turn{})
	// After this hit beyond the short TTL, only a call's own run can show that its TTL is short.
	longHit := formatCallLine(startTime.Add(-time.Hour), 0, 9000) + formatCallLine(startTime.Add(-30*time.Minute), 9000, 10)
	writeFile(t, filepath.Join(w.gateway.SessionsDir("main"), "earlier.jsonl"), []byte(longHit))
	backup := w.backUpDatabase(chat)
	chat.RunTurn(startTime.Add(2*time.Hour), demo.Turn{})
	w.follower = startFollower(t, pathVariable+"="+w.dir)
	w.follower.waitUntilConsistent(t, "the turn to be lost")

	resume := w.follower.suspend(t)
	w.restoreDatabase(chat, backup)
	chat.RunTurn(startTime.Add(3*time.Hour), demo.Turn{})
	resume()
	w.follower.waitUntilConsistent(t, "another turn in its place")
	requireNoError(t, errors.Join(w.gateway.Err(), w.gateway.Close()))
}

func TestFollow_AppendToUnterminatedLine(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "agents", "main", "sessions", "glued.jsonl")
	writeFile(t, path, []byte(formatCallLine(startTime, 0, 9000)+strings.TrimSpace(formatCallLine(startTime.Add(time.Minute), 9000, 10))))
	follower := startFollower(t, pathVariable+"="+dir)
	follower.waitUntilConsistent(t, "a last line with no newline")
	appendText(t, path, formatCallLine(startTime.Add(2*time.Minute), 9010, 10)+formatCallLine(startTime.Add(3*time.Minute), 9020, 10))
	follower.waitUntilConsistent(t, "more text on that line")
}

func TestFollow_NeverBlocksWriter(t *testing.T) {
	gateway, chat := writeSampleChat(t, demo.Options{SQLite: true})
	follower := startFollower(t, pathVariable+"="+gateway.Dir)
	follower.waitUntilConsistent(t, "the start")
	zeroTimeoutWriter, err := sql.Open("sqlite", gateway.DatabasePath("main")+"?_pragma=busy_timeout(0)&_pragma=synchronous(full)")
	requireNoError(t, err)
	defer zeroTimeoutWriter.Close()
	for i := range 40 {
		_, err := zeroTimeoutWriter.Exec("INSERT INTO transcript_events (session_id, seq, event_json) VALUES (?, ?, ?)", chat.ID, 100+i,
			formatCallLine(startTime.Add(time.Duration(60+i)*time.Minute), 0, 9000))
		requireNoError(t, err)
		var busy, log, moved int
		requireNoError(t, zeroTimeoutWriter.QueryRow("PRAGMA wal_checkpoint(PASSIVE)").Scan(&busy, &log, &moved))
		if busy != 0 {
			t.Fatal("a checkpoint was blocked")
		}
	}
	follower.waitUntilConsistent(t, "forty commits")
}

func TestFollow_PollsWithoutFileEvents(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "later")
	follower := startFollower(t, pathVariable+"="+dir, noEventsVariable+"=1")
	follower.waitForCallCount(t, 0)
	gateway := demo.New(dir, demo.Options{Agents: testAgents})
	chat := gateway.NewChat("main", "main")
	for turn := range 2 {
		chat.RunTurn(startTime.Add(time.Duration(turn)*time.Minute), demo.Turn{})
		follower.waitUntilConsistent(t, "a turn")
	}
}

func TestLoad_IgnoresPipesAndSymlinkAliases(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "agents", "main", "sessions", "s.jsonl"), []byte(formatCallLine(startTime, 0, 9000)))
	requireNoError(t, os.Symlink("main", filepath.Join(dir, "agents", "alias")))
	for _, pipe := range []string{
		"agents/pipe", "agents/main/sessions/p.jsonl", "agents/main/sessions/sessions.json", "agents/ops/sessions", "openclaw.json",
		"agents/main/agent/openclaw-agent.sqlite", "logs/cache-trace.jsonl", "state/openclaw.sqlite", ".env",
	} {
		requireNoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, pipe)), 0o700))
		requireNoError(t, syscall.Mkfifo(filepath.Join(dir, pipe), 0o600))
	}
	if snapshot := loadPaths(dir); sumTotals(snapshot).CallCount != 1 || snapshot.Sessions[0].Agent != "main" {
		t.Errorf("expected one call of main, got\n%s", formatSnapshot(snapshot))
	}
	if readErrors := fmt.Sprint(loadPaths(filepath.Join(dir, "agents", "pipe")).ReadErrors); !strings.Contains(readErrors, "give -") {
		t.Errorf("a pipe as a PATH gives %s", readErrors)
	}
}
