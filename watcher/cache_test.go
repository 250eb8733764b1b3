//go:build unix

package watcher_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/history"
)

// writeLargeHistory writes enough data to be cached and loaded in batches. Its file times are in reverse order.
func writeLargeHistory(t *testing.T) (dir string, calls int) {
	dir = t.TempDir()
	padding := `{"type":"message","message":{"role":"toolResult","content":"` + strings.Repeat("x", 200_000) + `"}}` + "\n"
	for day := range 300 {
		start := startTime.Add(-time.Duration(day) * model.Day)
		writeFile(t, filepath.Join(dir, "agents", "main", "sessions", fmt.Sprintf("s%d.jsonl", day)),
			[]byte(padding+formatCallLine(start, 0, 9000)+formatCallLine(start.Add(time.Hour), 0, 9100)))
	}
	return dir, 600
}

func TestFollow_LoadsNewestFirst(t *testing.T) {
	dir, calls := writeLargeHistory(t)
	reader := watcher.New(newOptions(dir))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var snapshots []*session.Snapshot
	reader.Follow(ctx, func(snapshot *session.Snapshot) {
		snapshots = append(snapshots, snapshot)
		if snapshot.LoadedAfter == 0 {
			stop()
		}
	})
	if first := snapshots[0]; first.Sessions[0].ID != "s0" || !first.IsPartial(0) || first.IsPartial(startTime) ||
		first.LoadedSourceCount >= first.TotalSourceCount {
		t.Errorf("the first snapshot starts at %s, with %d of %d sources", first.Sessions[0].ID, first.LoadedSourceCount, first.TotalSourceCount)
	}
	assertCallCount(t, "the last snapshot", snapshots[len(snapshots)-1], calls)
}

func TestCache_EqualsFreshRead(t *testing.T) {
	dir, _ := writeLargeHistory(t)
	options := newOptions(dir)
	options.CacheDir = filepath.Join(t.TempDir(), "cache")
	assertEqualsFreshRead := func(label string) {
		if formatSnapshot(loadWithOptions(options)) != formatSnapshot(loadPaths(dir)) {
			t.Errorf("the cache changes the result %s", label)
		}
	}
	assertEqualsFreshRead("on a first run")
	saved, err := filepath.Glob(filepath.Join(options.CacheDir, "*.sqlite"))
	requireNoError(t, err)
	if len(saved) != 1 || bytes.Contains(readFile(t, saved[0]), []byte("xxxxxxxx")) {
		t.Fatalf("the cache is %v, or holds text", saved)
	}
	assertEqualsFreshRead("on a second run")

	path := filepath.Join(dir, "agents", "main", "sessions", "s7.jsonl")
	info, err := os.Stat(path)
	requireNoError(t, err)
	writeFile(t, path, bytes.Replace(readFile(t, path), []byte(":9000"), []byte(":9777"), 1))
	requireNoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	assertEqualsFreshRead("after a rewrite of the same size and time")

	original := readFile(t, saved[0])
	for name, offset := range map[string]int{
		"in its header": 16, "in its schema": 4000, "in its middle": len(original) / 2, "in its last page": len(original) - 9,
	} {
		corrupted := bytes.Clone(original)
		corrupted[offset] ^= 0x55
		writeFile(t, saved[0], corrupted)
		assertEqualsFreshRead("when changed " + name)
	}
	writeFile(t, saved[0], original[:len(original)/2])
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() { assertEqualsFreshRead("in concurrent runs") })
	}
	runs.Wait()
	options.CacheDir = filepath.Join(saved[0], "cannot-be-made")
	assertEqualsFreshRead("when it cannot be written")
}

func TestCache_InvalidatedByHeartbeatPrompt(t *testing.T) {
	dir, _ := writeLargeHistory(t)
	path := filepath.Join(dir, "agents", "main", "sessions", "s0.jsonl")
	appendText(t, path, `{"type":"message","message":{"role":"user","content":"Check the tides"}}`+"\n"+formatCallLine(startTime.Add(2*time.Hour), 0, 9200))
	options := newOptions(dir)
	options.CacheDir = t.TempDir()
	loadWithOptions(options)
	writeFile(t, filepath.Join(dir, "openclaw.json"), []byte(`{agents: {defaults: {heartbeat: {prompt: "Check the tides"}}}}`))
	if trigger := loadWithOptions(options).Sessions[0].LastCall().Trigger; trigger != model.Heartbeat {
		t.Errorf("the turn is still a %s", trigger)
	}
}

func TestScan_YieldsEachCallOnce(t *testing.T) {
	dir := t.TempDir()
	const sessions, calls = 30, 3000
	for i := range sessions {
		var text strings.Builder
		for j := range calls { // Each session overlaps the next two.
			text.WriteString(formatCallLine(startTime.Add(time.Duration(i*calls/3+j)*time.Minute+time.Duration(i)*time.Second), 9000, 10))
		}
		writeFile(t, filepath.Join(dir, "agents", "main", "sessions", fmt.Sprintf("s%d.jsonl", i)), []byte(text.String()))
	}
	reader := watcher.New(newOptions(dir))
	defer reader.Close()
	scan := reader.Scan(watcher.SessionQuery{})
	complete, parts := 0, 0
	for session := range scan.Sessions {
		complete += len(session.Calls)
	}
	var times []model.Millis
	for part, loaded := range scan.Slices {
		parts++
		for _, ref := range query.SortChronologically(slices.Collect(part.IterateSlice(loaded))) {
			times = append(times, ref.Call().Time)
		}
	}
	if complete != sessions*calls || parts < 2 || !slices.IsSorted(times) || len(times) != complete || len(slices.Compact(times)) != complete {
		t.Errorf("%d calls in sessions, and %d in %d parts", complete, len(times), parts)
	}
	if loaded := reader.Load(watcher.SessionQuery{Filter: query.Filter{Until: startTime.Add(time.Hour)}}).Sessions; len(loaded) != 1 {
		t.Errorf("the first hour loaded %d sessions", len(loaded))
	}
}

func TestCache_DetectsEarlyEditBeforeAppend(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "agents", "main", "sessions", "s.jsonl")
	padding := `{"type":"message","message":{"role":"toolResult","content":"` + strings.Repeat("x", 3<<20) + `"}}` + "\n"
	writeFile(t, path, []byte(padding+formatCallLine(startTime, 0, 9000)+padding))
	options := newOptions(dir)
	options.CacheDir = t.TempDir()
	loadWithOptions(options)
	writeFile(t, path, []byte(padding+formatCallLine(startTime, 0, 9777)+padding+formatCallLine(startTime.Add(time.Minute), 0, 1)))
	if actual := sumTotals(loadWithOptions(options)).CacheWrite; actual != 9778 {
		t.Errorf("cacheWrite = %d, expected 9778", actual)
	}
}

func TestFirstRun_CommitsBeforeItEnds(t *testing.T) {
	h := newHistoryFixture(t)
	for day := range 4500 { // Opening them costs more than two batches.
		h.writeTranscript(day, 1)
	}
	options, storedCount := newHistoryOptions(h.home), 0
	options.Progress = func(_ string, done, total int) {
		for timeout := time.Now().Add(testTimeout); done < total && storedCount == 0 && time.Now().Before(timeout); time.Sleep(time.Millisecond) {
			file := &history.File{Path: h.getHistoryPath()}
			listing, _ := file.List(fileio.ResolveSymlinks(h.getStateDir()), history.Revision{}, nil) // The loop retries.
			storedCount = len(listing.Rows)
			file.Release()
		}
	}
	if loadWithOptions(options); storedCount == 0 || storedCount >= 4500 {
		t.Errorf("%d sources were stored during the read, expected some of 4500", storedCount)
	}
}
