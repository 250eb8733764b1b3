package discovery

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/store"
)

// discoverRuntimeLogs adds the log trees of external runtimes. Call it after the locations are narrowed to
// ExplicitPaths, since any of those may need the logs.
func (d *StateDirectory) discoverRuntimeLogs(layout *Layout, gatewayConfig *gatewayconfig.Config) {
	for _, location := range d.listLogLocations(gatewayConfig) {
		if !d.IsWhole {
			location.Agent = "" // Only the selected sessions may own a log.
			location.AgentsBySubdir = nil
		}
		exists := fileio.MayExist(location.Path)
		if exists {
			layout.addLocation(location)
		}
		if exists || filepath.Base(location.Path) == session.FindRuntime(location.Runtime).LogDirs[0] {
			layout.LogDirectories = append(layout.LogDirectories, model.LogDirectory{Runtime: location.Runtime, Path: sanitize.Name(location.Path), Exists: exists})
		}
		if home := filepath.Dir(location.Path); !location.IsShared && fileio.MayExist(home) {
			layout.WatchDirs = append(layout.WatchDirs, home)
		}
	}
}

func (d *StateDirectory) listLogLocations(gatewayConfig *gatewayconfig.Config) (locations []StoreLocation) {
	if d.Root == "" {
		return nil
	}
	gateway := decode.GatewayEnvironment{
		Config: gatewayConfig.Tree, Env: gatewayConfig.Env, UserHome: getUserHome(d.Env), Agents: d.listAgentDirs(gatewayConfig),
	}
	for _, runtime := range session.Runtimes {
		hasLogs := false
		for _, home := range runtime.ListHomes(gateway) {
			if home.IsFallback && hasLogs {
				continue
			}
			location := StoreLocation{Kind: RuntimeLogs, Runtime: runtime.Name, Agent: home.Agent, IsShared: home.Agent == "", AgentsBySubdir: d.mapAgentSubdirs(home)}
			for _, path := range d.expandHomePaths(expandHome(home.Path, gateway.UserHome)) {
				for _, tree := range runtime.LogDirs {
					location.Path = filepath.Join(path, tree)
					locations = append(locations, location)
					hasLogs = hasLogs || fileio.MayExist(location.Path)
				}
			}
		}
	}
	return locations
}

// expandHomePaths expands a final * in home, and finds a home that moved with the state directory.
func (d *StateDirectory) expandHomePaths(home string) []string {
	if filepath.Base(home) == "*" {
		return listSubdirs(filepath.Dir(home))
	}
	if moved := d.Rebase(home); !fileio.MayExist(home) && fileio.MayExist(moved) {
		return []string{moved}
	}
	return []string{home}
}

// mapAgentSubdirs returns the value of StoreLocation.AgentsBySubdir for home. A copied state directory has none,
// since the same workspace path may belong to another gateway.
func (d *StateDirectory) mapAgentSubdirs(home decode.RuntimeHome) map[string]string {
	if !d.IsNative {
		return nil
	}
	agents := map[string]string{}
	for _, agent := range slices.Sorted(maps.Keys(home.AgentSubdirs)) {
		agents[home.AgentSubdirs[agent]] = cmp.Or(agents[home.AgentSubdirs[agent]], agent)
	}
	return agents
}

// listAgentDirs returns the agents that have a directory or are in the config.
func (d *StateDirectory) listAgentDirs(gatewayConfig *gatewayconfig.Config) (agents []decode.AgentDirs) {
	ids := map[string]bool{}
	for _, dir := range listSubdirs(filepath.Join(d.Root, "agents")) {
		ids[filepath.Base(dir)] = true
	}
	for _, agent := range gatewayConfig.ListAgents() {
		ids[agent.ID] = true
	}
	gateway := gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: gatewayConfig})
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		agents = append(agents, decode.AgentDirs{
			ID:        sanitize.Label(id),
			Dir:       d.Rebase(cmp.Or(gateway.GetAgent(id).AgentDir, filepath.Join("agents", id, "agent"))),
			Workspace: fileio.ResolveSymlinks(d.Rebase(gateway.GetWorkspaceDir(id))),
		})
	}
	return agents
}

// findExplicitLogs returns the log locations at path, if it is a runtime's log, home or log directory.
func findExplicitLogs(path string) []StoreLocation {
	info, err := os.Stat(path)
	if err != nil || isStateDir(filepath.Join(path, ".openclaw")) || strings.HasSuffix(path, ".sqlite") || strings.HasSuffix(path, ".db") {
		return nil
	}
	// Homes are tried first, since testing for an absent runtime walks the whole directory.
	var homes, standalone [][]StoreLocation
	for _, runtime := range session.Runtimes {
		base := StoreLocation{Kind: RuntimeLogs, Path: path, Runtime: runtime.Name, Agent: runtime.Name, IsExplicit: true}
		var trees []StoreLocation
		for _, tree := range runtime.LogDirs {
			location := base
			if location.Path = filepath.Join(path, tree); info.IsDir() && fileio.MayExist(location.Path) {
				trees = append(trees, location)
			}
		}
		base.IsSingleLog = info.Mode().IsRegular()
		// Claude Code's home has an agents directory, so the test for a state directory applies only if there is
		// no log tree.
		if trees != nil {
			homes = append(homes, trees)
		} else if base.IsSingleLog || info.IsDir() && !isStateDir(path) {
			standalone = append(standalone, []StoreLocation{base})
		}
	}
	for _, locations := range slices.Concat(homes, standalone) {
		if slices.ContainsFunc(locations, func(location StoreLocation) bool {
			return location.openLogs(store.Options{}).HasLine(session.FindRuntime(location.Runtime).IsLogLine)
		}) {
			return locations
		}
	}
	return nil
}

func isRuntimePath(path string) bool { return findExplicitLogs(path) != nil }

// addExplicitLogs adds a path that the user passed, and reports whether it contains a runtime's logs.
func (l *Layout) addExplicitLogs(path string) bool {
	locations := findExplicitLogs(path)
	for _, location := range locations {
		l.Locations = slices.DeleteFunc(l.Locations, func(other StoreLocation) bool { return other.Path == location.Path })
		l.addLocation(location)
	}
	return locations != nil
}
