package watcher_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher"
)

var startTime = model.ToMillis(time.Date(2026, 10, 5, 9, 0, 0, 0, time.UTC))

var testAgents = []demo.Agent{
	{ID: "main", Model: demo.Opus, Retention: model.Short, Heartbeat: 30 * time.Minute},
	{ID: "research", Model: demo.Sonnet, Retention: model.Long},
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newOptions(paths ...string) watcher.Options {
	return watcher.Options{
		Paths:      paths,
		UserConfig: userconfig.Default(),
		Session:    session.Options{CostMode: pricing.Auto},
		Env:        map[string]string{"HOME": "/nowhere"},
	}
}

func loadWithOptions(options watcher.Options) *session.Snapshot {
	reader := watcher.New(options)
	defer reader.Close()
	return reader.Load(watcher.SessionQuery{NeedsCauses: true})
}

func loadPaths(paths ...string) *session.Snapshot { return loadWithOptions(newOptions(paths...)) }

// formatSnapshot returns a text dump of the sessions and calls in snapshot.
func formatSnapshot(snapshot *session.Snapshot) string {
	var text strings.Builder
	for _, session := range snapshot.Sessions {
		fmt.Fprintf(&text, "%s %s key=%s latest=%d blanks=%d archived=%t entry=%v\n",
			session.Label(), session.ID, session.Key, session.LastEventTime, len(session.ZeroUsageRequests), session.IsArchived, session.Entry)
		for _, call := range session.Calls {
			fmt.Fprintf(&text, "  %d %s %v $%.9f %s lost=%d %s ttl=%d\n", call.Time, call.Model, call.Usage, call.CostUSD,
				call.Trigger, call.LostTokens, call.Cause, call.TTL.Seconds)
		}
	}
	return text.String()
}

func sumTotals(snapshot *session.Snapshot) (totals model.Totals) {
	for _, session := range snapshot.Sessions {
		totals.Merge(session.Totals)
	}
	return totals
}

// hashDirectory lists every file under dir with its SHA-256.
func hashDirectory(t testing.TB, dir string) string {
	var list strings.Builder
	requireNoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(path)
		}
		fmt.Fprintf(&list, "%s %x\n", path, sha256.Sum256(data))
		return err
	}))
	return list.String()
}

func appendText(t testing.TB, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	requireNoError(t, err)
	_, err = file.WriteString(text)
	requireNoError(t, errors.Join(err, file.Close()))
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	requireNoError(t, err)
	return data
}

func writeFile(t testing.TB, path string, data []byte) {
	t.Helper()
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	requireNoError(t, os.WriteFile(path, data, 0o600))
}

func compress(t testing.TB, data []byte) []byte {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	requireNoError(t, err)
	return encoder.EncodeAll(data, nil)
}

// formatCallLine returns the transcript line of one model call.
func formatCallLine(timestamp model.Millis, read, write int) string {
	return fmt.Sprintf(`{"type":"message","timestamp":%q,"message":{"role":"assistant","provider":"anthropic","model":"claude-opus-4-6",`+
		`"timestamp":%d,"usage":{"input":5,"output":50,"cacheRead":%d,"cacheWrite":%d}}}`+"\n", timestamp, int64(timestamp), read, write)
}
