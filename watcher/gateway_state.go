package watcher

import (
	"maps"
	"slices"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

func (g *gateway) addRuntime(runtime string) {
	if runtime != "" && !slices.Contains(g.runtimes, runtime) {
		g.runtimes = append(g.runtimes, runtime)
	}
}

// countFragment records that fragment enters the catalog, if delta is 1, or leaves it, if delta is -1.
func (g *gateway) countFragment(fragment *session.Fragment, delta int) {
	if fragment.Runtime != "" {
		return
	}
	if fragment.Release != "" {
		g.releaseCounts[gatewayconfig.Release(fragment.Release)] += delta
	}
	for _, route := range fragment.Routes {
		if key := (gatewayconfig.RouteKey{Agent: fragment.Session.Agent, Provider: route.Provider, Model: route.Model, API: route.API, Runtime: route.Runtime}); !g.routes[key] {
			g.routes[key], g.areSettingsRecorded = true, false
		}
	}
}

// getNewestRelease returns the newest OpenClaw release that wrote a source, or "".
func (g *gateway) getNewestRelease() (newest gatewayconfig.Release) {
	for _, release := range slices.Sorted(maps.Keys(g.releaseCounts)) {
		if g.releaseCounts[release] > 0 {
			newest = newest.Max(release)
		}
	}
	return newest
}

// buildState returns the gateway's settings and live state. isLoaded is true if every source has been read.
func (g *gateway) buildState(userConfig *userconfig.Config, isLoaded bool) *session.GatewayState {
	g.updateResolver(userConfig)
	if isLoaded && g.recordSettings() {
		g.Resolver = nil
		g.updateResolver(userConfig)
	}
	state := &session.GatewayState{
		Resolver: g.Resolver, Schedules: g.shared.Schedules, Jobs: g.shared.Jobs, Subagents: g.shared.Subagents, Restarts: g.shared.Restarts,
		Threads: g.shared.Threads, LogDirectories: g.layout.LogDirectories,
	}
	for _, file := range slices.Backward(g.Traces) {
		if state.TracePath == "" || file.Size() > 0 {
			state.Activities = file.Activities
			state.TracePath = sanitize.Name(file.Path)
			state.TraceBytes = file.Size()
		}
	}
	return state
}

// updateResolver rebuilds the resolver only if an input changed, since that reclassifies every session.
func (g *gateway) updateResolver(userConfig *userconfig.Config) {
	inputs := gatewayconfig.Inputs{
		Label: g.StateDir.Label, StateDir: sanitize.Name(g.StateDir.Root), ConfigPath: sanitize.Name(g.config.Path), IsDefault: g.StateDir.IsDefault,
		HasConfig: g.config.IsFound, Config: g.config.Config, UserConfig: userConfig, Catalog: g.shared.prices,
		Release:    g.getNewestRelease().Max(gatewayconfig.Release(sanitize.Label(g.config.Config.Meta.LastTouchedVersion))),
		UsesSQLite: slices.ContainsFunc(g.readers, func(reader *storeReader) bool { return reader.state.HasSessionTables }),
	}
	if root := g.findRootPartition(); root != nil {
		inputs.SettingHistory = root.settings
	}
	newCatalogs := g.loadNewCatalogs()
	if current := g.Resolver; current == nil || newCatalogs || g.shared.hasNewPrices || userConfig != current.UserConfig ||
		inputs.Release != current.Release || inputs.UsesSQLite != current.UsesSQLite {
		inputs.AgentCatalogs = maps.Clone(g.config.Catalogs)
		g.Resolver = gatewayconfig.NewResolver(inputs)
		g.shared.hasNewPrices, g.areSettingsRecorded = false, false
	}
}

// recordSettings adds the settings that have changed to the history, and reports whether there were any. An
// unreadable config changes none.
func (g *gateway) recordSettings() bool {
	root := g.findRootPartition()
	if root == nil || !root.isListed || g.areSettingsRecorded || len(g.routes) == 0 || len(g.readers) == 0 || !g.config.IsFound && len(g.config.ReadErrors) > 0 {
		return false
	}
	g.areSettingsRecorded = true
	changes := root.settings.FindChanges(g.listSettings(), g.config.SaveTimes)
	if len(changes) == 0 {
		return false
	}
	root.settings = root.settings.With(changes)
	root.pending.Settings = append(root.pending.Settings, changes...)
	return true
}

func (g *gateway) listSettings() map[model.SettingKey]model.SettingValue {
	return g.Resolver.ListSettings(slices.Collect(maps.Keys(g.routes)))
}

// loadNewCatalogs loads the model catalogs of new agents, and reports whether there were any.
func (g *gateway) loadNewCatalogs() (hasLoaded bool) {
	agents := []string{"main"}
	for _, location := range g.layout.Locations {
		agents = append(agents, location.Agent)
	}
	for _, agent := range g.config.Config.ListAgents() {
		agents = append(agents, agent.ID)
	}
	for _, agent := range agents {
		if agent != "" && g.config.Catalogs[agent] == nil {
			g.StateDir.LoadCatalog(g.config, agent)
			hasLoaded = true
		}
	}
	return hasLoaded
}
