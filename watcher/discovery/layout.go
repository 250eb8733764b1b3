package discovery

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/store"
)

// discoverCustomStore adds the stores at session.store, which also determines the database path.
func (d *StateDirectory) discoverCustomStore(layout *Layout, custom string) {
	custom = strings.ReplaceAll(custom, "{agentId}", "*")
	dirPattern := d.Rebase(filepath.Dir(custom))
	name := filepath.Base(custom)
	if strings.HasSuffix(filepath.ToSlash(custom), "agents/*/sessions/"+entriesName) {
		dirs, _ := filepath.Glob(d.Rebase(filepath.Dir(filepath.Dir(custom))))
		for _, dir := range dirs {
			layout.addAgent(dir, sanitize.Label(filepath.Base(dir)))
		}
		return
	}
	base := strings.TrimSuffix(strings.TrimSuffix(name, ".json"), ".sqlite")
	if name == entriesName {
		base = strings.TrimSuffix(databaseName, ".sqlite")
	}
	dirs, _ := filepath.Glob(dirPattern)
	for _, dir := range dirs {
		agent := extractWildcard(dirPattern, dir)
		stores, _ := filepath.Glob(filepath.Join(dir, name))
		if len(stores) > 0 && !strings.HasSuffix(name, ".sqlite") {
			layout.addSessions(stores[0], agent)
		}
		layout.addSessions(filepath.Join(dir, entriesName), agent)
		for _, pattern := range []string{base + ".sqlite", base + ".*.sqlite"} {
			paths, _ := filepath.Glob(filepath.Join(dir, pattern))
			for _, path := range paths {
				layout.addLocation(StoreLocation{Kind: Database, Path: path, Agent: agent})
			}
		}
	}
}

// extractWildcard returns the text of match that the single * in pattern matched.
func extractWildcard(pattern, match string) string {
	before, after, ok := strings.Cut(pattern, "*")
	if !ok || strings.Contains(after, "*") {
		return ""
	}
	return sanitize.Label(strings.TrimSuffix(strings.TrimPrefix(match, before), after))
}

// Layout lists the stores and traces that a state directory currently has.
type Layout struct {
	Locations []StoreLocation
	Traces    []string
	// WatchDirs are the directories in which a new store could appear.
	WatchDirs      []string
	LogDirectories []model.LogDirectory
	ReadErrors     []model.ReadError
	// IsIncomplete is true if a transient error interrupted discovery.
	IsIncomplete bool

	files map[string]fs.FileInfo
}

const (
	entriesName  = "sessions.json"
	databaseName = "openclaw-agent.sqlite"
	traceName    = "cache-trace.jsonl"
)

// SharedDatabasePath returns the path of the gateway's shared database.
func (d *StateDirectory) SharedDatabasePath() string {
	return filepath.Join(d.Root, "state", "openclaw.sqlite")
}

func listSubdirs(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // Callers check the directories that must be readable.
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.IsDir() || entry.Type() == fs.ModeSymlink && !isFile(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// DiscoverStores returns the stores and traces of the state directory. databases maps the paths that the gateway
// has registered to their agents.
func (d *StateDirectory) DiscoverStores(gatewayConfig *gatewayconfig.Config, databases map[string]string) Layout {
	var layout Layout
	if d.Root != "" {
		d.discoverRoot(&layout, gatewayConfig, databases)
	}
	if !d.IsWhole {
		layout.Locations = slices.DeleteFunc(layout.Locations, func(location StoreLocation) bool {
			return !slices.ContainsFunc(d.ExplicitPaths, func(explicitPath string) bool { return IsWithin(explicitPath, location.Path) })
		})
	}
	d.discoverRuntimeLogs(&layout, gatewayConfig)
	for _, explicitPath := range d.ExplicitPaths {
		if !layout.addExplicitLogs(explicitPath) {
			layout.addExplicitPath(explicitPath)
		}
	}
	for _, location := range layout.Locations {
		if location.Kind == TranscriptDir || location.Kind == TrajectoryDir {
			layout.WatchDirs = append(layout.WatchDirs, location.Path)
		} else if location.Kind != RuntimeLogs { // A log tree reports its own directories.
			layout.WatchDirs = append(layout.WatchDirs, filepath.Dir(location.Path))
		}
	}
	for _, path := range layout.Traces {
		layout.addLocation(StoreLocation{Kind: Trace, Path: path})
		layout.WatchDirs = append(layout.WatchDirs, filepath.Dir(path))
	}
	return layout
}

// addLocation adds location if it exists. Of two paths to one store, the one without a symbolic link determines
// the agent.
func (l *Layout) addLocation(location StoreLocation) {
	info, err := os.Stat(location.Path)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return
	}
	for i, other := range l.Locations {
		if !maps.Equal(other.AgentsBySubdir, location.AgentsBySubdir) || other.Path != location.Path && !os.SameFile(l.files[other.Path], info) {
			continue
		}
		if other.Path != location.Path && location.Agent != "" && slices.Contains(strings.Split(fileio.ResolveSymlinks(location.Path), string(filepath.Separator)), location.Agent) {
			l.Locations[i] = location
			l.files[location.Path] = info
		}
		return
	}
	if l.files == nil {
		l.files = map[string]fs.FileInfo{}
	}
	l.files[location.Path] = info
	l.Locations = append(l.Locations, location)
}

// checkReadable reports whether dir can be listed, and records an error if not.
func (l *Layout) checkReadable(dir string) bool {
	dirFile, err := fileio.OpenDir(dir)
	if err != nil {
		l.ReadErrors = append(l.ReadErrors, fileio.NewReadError(dir, err, true))
		l.IsIncomplete = l.IsIncomplete || store.IsTransient(err)
		return false
	}
	l.WatchDirs = append(l.WatchDirs, dir)
	return dirFile.Close() == nil
}

func (d *StateDirectory) discoverRoot(layout *Layout, gatewayConfig *gatewayconfig.Config, databases map[string]string) {
	if !layout.checkReadable(d.Root) {
		return
	}
	if custom := gatewayConfig.Session.Store; custom != "" {
		d.discoverCustomStore(layout, custom)
	}
	if agents := filepath.Join(d.Root, "agents"); !fileio.MayExist(agents) {
		layout.addAgent(d.Root, "")
		layout.addSessions(filepath.Join(d.Root, entriesName), "")
	} else if layout.checkReadable(agents) {
		for _, dir := range listSubdirs(agents) {
			if layout.checkReadable(dir) {
				layout.addAgent(dir, sanitize.Label(filepath.Base(dir)))
			}
		}
		layout.addSessions(filepath.Join(d.Root, "sessions", entriesName), "")
	}
	for path, agent := range databases {
		path = d.Rebase(path)
		if d.IsNative || d.Contains(path) {
			layout.addLocation(StoreLocation{Kind: Database, Path: path, Agent: sanitize.Label(agent)})
		}
	}
	if dir := gatewayConfig.Env["OPENCLAW_TRAJECTORY_DIR"]; dir != "" {
		layout.addLocation(StoreLocation{Kind: TrajectoryDir, Path: d.Rebase(dir)})
	}
	layout.Traces = []string{d.findTracePath(gatewayConfig)}
}

func (l *Layout) addAgent(dir, agent string) {
	l.addSessions(filepath.Join(dir, "sessions", entriesName), agent)
	l.addLocation(StoreLocation{Kind: TranscriptDir, Path: filepath.Join(dir, "session-sqlite-import-archive"), Agent: agent})
	l.addLocation(StoreLocation{Kind: Database, Path: filepath.Join(dir, "agent", databaseName), Agent: agent})
	l.WatchDirs = append(l.WatchDirs, filepath.Join(dir, "agent"))
}

// addSessions adds the directory of the session store at entries, and its cold archives.
func (l *Layout) addSessions(entries, agent string) {
	dir := filepath.Dir(entries)
	l.addLocation(StoreLocation{Kind: TranscriptDir, Path: dir, Agent: agent, EntriesFile: filepath.Base(entries)})
	l.addLocation(StoreLocation{Kind: TranscriptDir, Path: filepath.Join(dir, "cold"), Agent: agent})
	if agent == "" {
		l.addLocation(StoreLocation{Kind: Database, Path: filepath.Join(dir, databaseName)})
	}
}

// findTracePath returns the first trace that exists, or else the path that the gateway would write.
func (d *StateDirectory) findTracePath(gatewayConfig *gatewayconfig.Config) string {
	var candidates []string
	for _, path := range []string{gatewayConfig.Diagnostics.CacheTrace.FilePath, gatewayConfig.Env["OPENCLAW_CACHE_TRACE_FILE"]} {
		path = strings.TrimSpace(path)
		if path != "" {
			candidates = append(candidates, d.Rebase(path))
		}
	}
	candidates = append(candidates, filepath.Join(d.Root, "logs", traceName), filepath.Join(d.Root, traceName))
	return candidates[max(slices.IndexFunc(candidates, fileio.MayExist), 0)]
}

var errPipe = errors.New("a pipe cannot be a PATH; send it to standard input and give - in its place")

// addExplicitPath adds a file that the user passed. A directory is covered by the discovery of its root.
func (l *Layout) addExplicitPath(path string) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		l.ReadErrors = append(l.ReadErrors, fileio.NewReadError(path, err, true))
	case info.IsDir():
	case info.Mode()&fs.ModeNamedPipe != 0:
		l.ReadErrors = append(l.ReadErrors, fileio.NewReadError(path, errPipe, true))
	case strings.HasSuffix(path, ".sqlite") || strings.HasSuffix(path, ".db"):
		l.addLocation(StoreLocation{Kind: Database, Path: path, Agent: inferAgent(path)})
	case filepath.Base(path) == entriesName:
		l.addSessions(path, inferAgent(path))
	case store.DetectFileFormat(path) == decode.Trace:
		if !slices.Contains(l.Traces, path) {
			l.Traces = append([]string{path}, l.Traces...)
		}
	case !slices.ContainsFunc(l.Locations, func(location StoreLocation) bool {
		return location.Path == filepath.Dir(path) && isTranscriptName(path)
	}):
		l.addLocation(StoreLocation{Kind: SingleFile, Path: path, Agent: inferAgent(path), EntriesFile: entriesName})
	}
}

func isTranscriptName(path string) bool {
	source, _ := store.ClassifyFileName(filepath.Base(path))
	return source.Name != ""
}

// inferAgent returns the agent whose directory contains path, or "".
func inferAgent(path string) string {
	dir := filepath.Dir(filepath.Dir(path))
	if filepath.Base(filepath.Dir(dir)) != "agents" {
		return ""
	}
	return sanitize.Label(filepath.Base(dir))
}
