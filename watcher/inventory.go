package watcher

import (
	"cmp"
	"maps"
	"slices"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/watcher/discovery"
)

// InventoryItem is a file or directory that was read or skipped.
type InventoryItem struct {
	Gateway string `json:"gateway,omitempty"`
	Path    string `json:"path"`
	Kind    string `json:"kind"`
	// SourceCount counts the files or sessions read from a store. SkipReason is set for an excluded file.
	SourceCount int    `json:"sources,omitempty"`
	SkipReason  string `json:"skipped,omitempty"`
}

var kindNames = map[discovery.StoreKind]string{
	discovery.TranscriptDir: "transcripts", discovery.TrajectoryDir: "trajectories", discovery.SingleFile: "transcript",
	discovery.Database: "agent database", discovery.Trace: "calls from the trace", discovery.RuntimeLogs: "runtime logs",
}

// listInventory returns the files that were read or skipped.
func (g *gateway) listInventory() (items []InventoryItem) {
	add := func(item InventoryItem) {
		item.Gateway = g.StateDir.Label
		item.Path = sanitize.Name(item.Path)
		items = append(items, item)
	}
	for _, path := range g.config.ListFiles() {
		add(InventoryItem{Path: path, Kind: "settings"})
	}
	if g.shared.version.Main.Exists() {
		add(InventoryItem{Path: g.StateDir.SharedDatabasePath(), Kind: "shared database"})
	}
	for _, file := range g.Traces {
		if file.Size() > 0 {
			add(InventoryItem{Path: file.Path, Kind: "cache trace"})
		}
	}
	for _, partition := range g.partitions {
		if partition.isHistory() && len(partition.unlisted) > 0 {
			add(InventoryItem{Path: partition.file.Path, Kind: "kept history", SourceCount: len(partition.unlisted)})
		}
	}
	for _, reader := range slices.SortedFunc(slices.Values(g.readers), func(a, b *storeReader) int { return cmp.Compare(a.location.Path, b.location.Path) }) {
		location, skipped := reader.location, reader.state.Skipped
		if skipped[location.Path] == "" && (len(reader.sources) > 0 || location.Kind != discovery.Trace) {
			add(InventoryItem{Path: location.Path, Kind: kindNames[location.Kind], SourceCount: len(reader.sources)})
		}
		for _, path := range slices.Sorted(maps.Keys(skipped)) {
			add(InventoryItem{Path: path, Kind: "file", SkipReason: skipped[path]})
		}
	}
	return items
}
