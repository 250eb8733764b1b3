package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/store"
)

func TestDirectory_ScansLogTree(t *testing.T) {
	root := t.TempDir()
	write := func(name, text string) {
		requireNoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		requireNoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	logs := discovery.StoreLocation{Kind: discovery.RuntimeLogs, Runtime: model.Codex, Path: root}.Open(store.Options{IsFollowing: true})
	var changes store.Changes
	assertChanges := func(mode store.ScanMode, expected string) {
		t.Helper()
		changes = logs.ScanChanges(mode)
		var names []string
		for _, source := range changes.Sources {
			names = append(names, filepath.ToSlash(source.Name))
		}
		if actual := filepath.ToSlash(fmt.Sprint(names, changes.Removed)); actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
	const old = "2025/01/01/rollout-old.jsonl"
	write(old, "{}\n")
	write("auth.json", "{}\n")
	write("2025/01/01/too/rollout-deep.jsonl", "{}\n")
	assertChanges(store.QuickScan, "["+old+"] []")
	assertChanges(store.QuickScan, "[] []")

	write("2026/02/03/rollout-new.jsonl.zst", "")
	logs.HandleFileEvent(filepath.Join(root, "2026"))
	assertChanges(store.QuickScan, "[2026/02/03/rollout-new.jsonl.zst] []")
	if !slices.Contains(changes.WatchDirs, filepath.Join(root, "2026/02/03")) || logs.HandleFileEvent(filepath.Join(root, "auth.json")) {
		t.Error("expected a watch on the new directory, and no event for auth.json")
	}
	write(old, "{}\n{}\n")
	assertChanges(store.QuickScan, "["+old+"] []")

	// Changes to an inactive log are detected only by file events and full scans.
	requireNoError(t, os.Chtimes(filepath.Join(root, old), time.Time{}, time.Now().Add(-time.Hour)))
	for i := range 30 {
		write(fmt.Sprintf("2026/02/03/rollout-%d.jsonl", i), "")
	}
	logs.ScanChanges(store.FullScan)
	write(old, "{}\n{}\n{}\n")
	assertChanges(store.QuickScan, "[] []")
	logs.HandleFileEvent(filepath.Join(root, old))
	assertChanges(store.QuickScan, "["+old+"] []")

	requireNoError(t, os.RemoveAll(filepath.Join(root, "2025")))
	assertChanges(store.FullScan, "[] ["+old+"]")
}
