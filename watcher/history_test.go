//go:build unix

package watcher_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/history"
)

// historyFixture is a home directory with a gateway, a cache directory and a history.
type historyFixture struct {
	*testing.T
	home string
}

func newHistoryFixture(t *testing.T) historyFixture { return historyFixture{t, t.TempDir()} }

func (h historyFixture) getStateDir() string { return filepath.Join(h.home, ".openclaw") }
func (h historyFixture) getHistoryPath() string {
	return filepath.Join(h.home, "kept", history.FileName)
}

func newHistoryOptions(home string) watcher.Options {
	options := newOptions(filepath.Join(home, ".openclaw"))
	options.UserConfig.Paths = options.Paths
	options.CacheDir = filepath.Join(home, "cache")
	options.HistoryDir = filepath.Join(home, "kept")
	return options
}

// writeTranscript writes a session with callCount calls, day days after startTime.
func (h historyFixture) writeTranscript(day, calls int) (path string) {
	start := startTime.Add(time.Duration(day) * model.Day)
	text := fmt.Sprintf(`{"type":"session","id":"s%d","timestamp":%q}`+"\n", day, start)
	for i := range calls {
		text += formatCallLine(start.Add(time.Duration(i)*time.Second), 9000*min(i, 1), 9000)
	}
	path = filepath.Join(h.getStateDir(), "agents", "main", "sessions", fmt.Sprintf("s%d.jsonl", day))
	writeFile(h, path, []byte(text))
	return path
}

// recordAndDelete writes a session, has warmtop read it, and deletes it.
func (h historyFixture) recordAndDelete(day, calls int) {
	path := h.writeTranscript(day, calls)
	loadWithOptions(newHistoryOptions(h.home))
	requireNoError(h, os.Remove(path))
}

// assertCalls reads in a subprocess with the extra variables in env. expectedError is a substring of the only
// expected read error, or empty for none.
func (h historyFixture) assertCalls(label string, calls int, expectedError string, env ...string) {
	h.Helper()
	state := readOnce(h.T, append(env, homeVariable+"="+h.home)...)
	if state.CallCount != calls {
		h.Errorf("%s there are %d calls, expected %d", label, state.CallCount, calls)
	}
	if actual := fmt.Sprint(state.ReadErrors); len(state.ReadErrors) != min(len(expectedError), 1) || !strings.Contains(actual, expectedError) {
		h.Errorf("%s the errors are %s, expected %q", label, actual, expectedError)
	}
}

// setModes sets the permissions of every directory and file in the test's temporary directory.
func (h historyFixture) setModes(dirMode, fileMode fs.FileMode) {
	requireNoError(h, filepath.WalkDir(filepath.Dir(h.home), func(path string, entry fs.DirEntry, err error) error {
		return errors.Join(err, os.Chmod(path, map[bool]fs.FileMode{true: dirMode, false: fileMode}[entry.IsDir()]))
	}))
}

func (h historyFixture) executeSQL(statement string) {
	db, err := sql.Open("sqlite", h.getHistoryPath())
	requireNoError(h, err)
	_, err = db.Exec(statement)
	requireNoError(h, errors.Join(err, db.Close()))
}

func TestHistory_RestoredCallCountsOnce(t *testing.T) {
	h := newHistoryFixture(t)
	path := h.writeTranscript(0, 5)
	complete := readFile(t, path)
	h.assertCalls("at first", 5, "")
	before := formatSnapshot(loadWithOptions(newHistoryOptions(h.home)))

	requireNoError(t, os.RemoveAll(filepath.Join(h.home, "cache")))
	requireNoError(t, os.RemoveAll(filepath.Join(h.getStateDir(), "agents")))
	after := loadWithOptions(newHistoryOptions(h.home))
	if strings.Replace(formatSnapshot(after), "archived=true", "archived=false", 1) != before || !after.Sessions[0].Calls[0].Flags.Has(model.FromHistory) {
		t.Errorf("without the agent's directory and the cache:\n%s\nis not\n%s", formatSnapshot(after), before)
	}

	fork := filepath.Join(filepath.Dir(path), "t.jsonl")
	writeFile(t, fork, bytes.Replace(complete, []byte(`"s0"`), []byte(`"t"`), 1))
	h.assertCalls("copied into another session", 5, "")
	requireNoError(t, os.Remove(fork))
	writeFile(t, path+".reset."+archiveTimestamp, complete)
	if back := loadWithOptions(newHistoryOptions(h.home)); sumTotals(back).CallCount != 5 || back.Sessions[0].LastCall().Flags.Has(model.FromHistory) {
		t.Errorf("as an archive:\n%s", formatSnapshot(back))
	}
}

func TestHistory_RetainsTruncatedCalls(t *testing.T) {
	h := newHistoryFixture(t)
	h.writeTranscript(0, 6)
	h.assertCalls("at first", 6, "")
	path := h.writeTranscript(0, 2)
	h.assertCalls("after the cut", 6, "")
	appendText(t, path, formatCallLine(startTime.Add(time.Minute), 9000, 10))
	h.assertCalls("after another call", 7, "")
	edited := bytes.ReplaceAll(readFile(t, path), []byte(`"input":5`), []byte(`"input":6`))
	requireNoError(t, os.Remove(path))
	h.assertCalls("after the deletion", 7, "")
	writeFile(t, path+".reset."+archiveTimestamp, edited)
	h.assertCalls("once it is back with other counts", 7, "")
}

func TestHistory_RetainsLabelsAndAppliesNewPrices(t *testing.T) {
	h := newHistoryFixture(t)
	gateway := demo.New(h.getStateDir(), demo.Options{Agents: testAgents, SQLite: true})
	gateway.RunJob("main", "digest", startTime, demo.Turn{})
	requireNoError(t, errors.Join(gateway.Err(), gateway.Close()))
	h.writeTranscript(1, 1)
	before := loadWithOptions(newHistoryOptions(h.home))
	requireNoError(t, os.RemoveAll(filepath.Join(h.getStateDir(), "agents")))

	options := newHistoryOptions(h.home)
	options.UserConfig.Prices = map[string]userconfig.Price{"anthropic": {Input: 1000, Output: 1000, CacheRead: 1000, CacheWrite: 1000}}
	after := loadWithOptions(options)
	if run := after.Sessions[1]; run.Job != "digest" || run.Key != before.Sessions[1].Key || run.LastCall().Trigger != model.Cron {
		t.Errorf("the run became %q of job %q", run.Key, run.Job)
	}
	if cost := after.Sessions[0].Totals.CostUSD; math.Abs(cost-9.055) > 1e-9 {
		t.Errorf("9,055 tokens at $1,000 a million cost %v", cost)
	}
}

func TestHistory_OnlyForConfiguredGateways(t *testing.T) {
	h := newHistoryFixture(t)
	h.writeTranscript(0, 2)
	explicitPath := newHistoryOptions(h.home)
	explicitPath.UserConfig.Paths = nil
	loadWithOptions(explicitPath)
	if _, err := os.Stat(h.getHistoryPath()); err == nil {
		t.Error("expected no history for a PATH")
	}
	h.recordAndDelete(1, 3)
	assertCallCount(t, "as a PATH", loadWithOptions(explicitPath), 2)
	other := newHistoryOptions(h.home)
	other.Paths = []string{t.TempDir()}
	other.UserConfig.Paths = other.Paths
	assertCallCount(t, "another gateway", loadWithOptions(other), 0)

	requireNoError(t, os.RemoveAll(filepath.Dir(h.getHistoryPath())))
	h.assertCalls("once the history is deleted", 2, "")
}

func TestHistory_SurvivesKillDuringWrite(t *testing.T) {
	h := newHistoryFixture(t)
	h.recordAndDelete(0, 3)
	for day := range 40 {
		h.writeTranscript(1+day, 500)
	}
	// An open reader blocks the commit, so the writer is killed with its journal open.
	reader, err := sql.Open("sqlite", h.getHistoryPath())
	requireNoError(t, err)
	rows, err := reader.Query("SELECT name FROM sources")
	requireNoError(t, err)
	rows.Next()
	writer := exec.Command(os.Args[0])
	writer.Env = []string{homeVariable + "=" + h.home, onceVariable + "=1"}
	requireNoError(t, writer.Start())
	for timeout := time.Now().Add(testTimeout); !fileio.MayExist(h.getHistoryPath() + "-journal"); time.Sleep(time.Millisecond) {
		if time.Now().After(timeout) {
			t.Fatal("the write never began")
		}
	}
	requireNoError(t, writer.Process.Kill())
	_ = writer.Wait() // The error is the kill signal.
	requireNoError(t, errors.Join(rows.Err(), rows.Close(), reader.Close()))

	h.assertCalls("after the kill", 20_003, "")
	requireNoError(t, os.RemoveAll(filepath.Join(h.getStateDir(), "agents")))
	h.assertCalls("with every transcript gone", 20_003, "")
}

func TestHistory_SurvivesFullDisk(t *testing.T) {
	h := newHistoryFixture(t)
	h.recordAndDelete(0, 3)
	path := h.writeTranscript(1, 5000)
	h.assertCalls("on a full disk", 5003, "new calls are not being stored", fileSizeLimitVariable+"="+fmt.Sprint(fileio.StatFile(h.getHistoryPath()).Size))
	h.assertCalls("with free space again", 5003, "")
	requireNoError(t, os.Remove(path))
	h.assertCalls("after the deletion", 5003, "")
}

func TestHistory_ReadOnlyHome(t *testing.T) {
	h := newHistoryFixture(t)
	h.recordAndDelete(0, 3)
	h.writeTranscript(1, 2)
	h.setModes(0o555, 0o444)
	h.assertCalls("in a read-only home", 5, "new calls are not being stored", notRootVariable+"=1")
	h.setModes(0o700, 0o600)
	h.assertCalls("afterwards", 5, "")
}

func TestHistory_ConcurrentWriters(t *testing.T) {
	h := newHistoryFixture(t)
	for round := range 3 {
		for day := range 10 {
			h.writeTranscript(10*round+day, 100)
		}
		var writers sync.WaitGroup
		for range 3 {
			writers.Go(func() { h.assertCalls("beside other writers", 1000*(round+1), "") })
		}
		writers.Wait()
		requireNoError(t, os.RemoveAll(filepath.Join(h.getStateDir(), "agents")))
	}
	h.assertCalls("in the end", 3000, "")
}

func TestHistory_UnusableFileIsUnchanged(t *testing.T) {
	for expectedError, corrupt := range map[string]func(historyFixture){
		"not a database":           func(h historyFixture) { writeFile(t, h.getHistoryPath(), bytes.Repeat([]byte("junk"), 2000)) },
		"malformed":                func(h historyFixture) { requireNoError(t, os.Truncate(h.getHistoryPath(), 5000)) },
		"a newer warmtop wrote it": func(h historyFixture) { h.executeSQL("PRAGMA user_version = 99") },
	} {
		h := newHistoryFixture(t)
		h.recordAndDelete(0, 3)
		h.writeTranscript(1, 2)
		corrupt(h)
		before := hashDirectory(t, filepath.Dir(h.getHistoryPath()))
		h.assertCalls("when corrupt", 2, expectedError)
		if hashDirectory(t, filepath.Dir(h.getHistoryPath())) != before {
			t.Errorf("%s: the history was changed", expectedError)
		}
	}

	h := newHistoryFixture(t)
	h.recordAndDelete(0, 3)
	h.recordAndDelete(1, 4)
	h.executeSQL("UPDATE chunks SET data = CAST(data || 'x' AS BLOB) WHERE id = (SELECT min(id) FROM chunks)")
	h.assertCalls("with one source damaged", 4, "s0.jsonl")
}

func TestHistory_FollowRetainsDeletedSource(t *testing.T) {
	h := newHistoryFixture(t)
	path := h.writeTranscript(0, 2)
	follower := startFollower(t, homeVariable+"="+h.home)
	follower.waitForCallCount(t, 2)
	appendText(t, path, formatCallLine(startTime.Add(time.Minute), 9000, 10))
	follower.waitForCallCount(t, 3)
	requireNoError(t, os.Remove(path))
	h.writeTranscript(1, 1)
	follower.waitForCallCount(t, 4)
	h.assertCalls("in another process", 4, "")

	requireNoError(t, os.RemoveAll(filepath.Dir(h.getHistoryPath())))
	follower.waitForCallCount(t, 1)
}

func TestHistory_ExcludesUnrelatedRuntimeLogs(t *testing.T) {
	h := newHistoryFixture(t)
	gateway := demo.New(h.getStateDir(), demo.Options{Agents: runtimeAgents, UserHome: h.home})
	chat := gateway.NewChat("writer", "main")
	calls := len(chat.RunTurn(startTime, demo.Turn{Results: []int{500, 500}}))
	private := demo.New(t.TempDir(), demo.Options{Agents: runtimeAgents, UserHome: h.home})
	private.NewChat("writer", "own").RunTurn(startTime.Add(time.Hour), demo.Turn{})
	options := newHistoryOptions(h.home)
	options.Env["HOME"] = h.home
	for range 2 {
		if session := loadWithOptions(options).Sessions[0]; len(session.Calls) != calls || session.LastCall().Flags.Has(model.FromHistory) {
			t.Errorf("with the logs there are %d calls, not %d, or they count as kept", len(session.Calls), calls)
		}
	}
	requireNoError(t, os.RemoveAll(filepath.Join(h.home, ".claude", "projects", filepath.Base(filepath.Dir(chat.LogPath())))))
	h.assertCalls("without the log", calls, "")
	requireNoError(t, errors.Join(os.RemoveAll(filepath.Join(h.home, ".claude")), os.RemoveAll(filepath.Join(h.getStateDir(), "agents"))))
	h.assertCalls("without anything", calls, "")
}

func TestHistory_FollowPrefersRestoredSource(t *testing.T) {
	h := newHistoryFixture(t)
	path := h.writeTranscript(0, 2)
	backup := readFile(t, path)
	appendText(t, path, fmt.Sprintf(`{"type":"message","timestamp":%q,"message":{"role":"user","content":"Still there?"}}`+"\n", startTime.Add(time.Hour)))
	follower := startFollower(t, homeVariable+"="+h.home)
	follower.waitForCallCount(t, 2)
	requireNoError(t, os.Remove(path))
	h.writeTranscript(1, 1)
	follower.waitForCallCount(t, 3)
	follower.waitUntilConsistent(t, "a transcript was deleted")
	writeFile(t, path, backup)
	h.writeTranscript(2, 1)
	follower.waitForCallCount(t, 4)
	follower.waitUntilConsistent(t, "an older copy of it came back")
}

func TestHistory_RenamedTranscriptIsStoredOnce(t *testing.T) {
	h := newHistoryFixture(t)
	path := h.writeTranscript(0, 3)
	h.assertCalls("at first", 3, "")
	requireNoError(t, os.Rename(path, path+".reset."+archiveTimestamp))
	h.assertCalls("as an archive", 3, "")
	h.assertSourceCount(1)
}

func TestHistory_FollowNoticesForget(t *testing.T) {
	h := newHistoryFixture(t)
	h.recordAndDelete(0, 3)
	h.writeTranscript(1, 2)
	follower := startFollower(t, homeVariable+"="+h.home)
	follower.waitForCallCount(t, 5)
	erasure, err := watcher.New(newHistoryOptions(h.home)).PlanErasure(query.Filter{Session: "s0"})
	requireNoError(t, err)
	requireNoError(t, erasure.Apply())
	follower.waitForCallCount(t, 2)
	follower.stop()
	h.assertCalls("after the follower ends", 2, "")
}

func TestCheckpoint_OmitsDeletedRuns(t *testing.T) {
	h := newHistoryFixture(t)
	for day := range 50 {
		h.writeTranscript(day, 1)
	}
	options := newHistoryOptions(h.home)
	options.Now = func() model.Millis { return startTime.Add(60 * model.Day) }
	loadWithOptions(options)
	requireNoError(t, os.RemoveAll(filepath.Join(h.getStateDir(), "agents", "main", "sessions")))
	h.writeTranscript(59, 1)
	loadRecent := func() *session.Snapshot {
		reader := watcher.New(options)
		defer reader.Close()
		return reader.Load(watcher.SessionQuery{Filter: query.Filter{Since: options.Now().Add(-model.Day)}, RecentCount: 10})
	}
	loadRecent()
	if snapshot := loadRecent(); snapshot.TotalSourceCount != 1 || snapshot.OldestCallTime != startTime {
		t.Errorf("loaded %d sources with calls from %v, expected 1 and %v", snapshot.TotalSourceCount, snapshot.OldestCallTime, startTime)
	}
}
