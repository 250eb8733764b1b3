// Package gatewayconfig reads OpenClaw's JSON5 config and model catalogs. It resolves the effective settings for
// an agent and model as each release does, and records the source of each value.
package gatewayconfig

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

// Inputs are the sources of a gateway's settings.
type Inputs struct {
	Label, StateDir, ConfigPath string
	// IsDefault is true for the gateway that the openclaw command targets by default.
	IsDefault bool
	// HasConfig is false if no config could be read, in which case the defaults are assumptions.
	HasConfig  bool
	Config     *Config
	UserConfig *userconfig.Config
	Release    Release
	// UsesSQLite implies a recent release if no version is recorded.
	UsesSQLite bool
	// Redactor is nil unless results contain pseudonyms. Config is never redacted.
	Redactor      *redact.Redactor
	originalLabel string
	// AgentCatalogs are each agent's models.json and plugin catalogs. Catalog is the downloaded one.
	AgentCatalogs map[string]Catalog
	Catalog       Catalog
	// SettingHistory holds the values that settings had under each saved config.
	SettingHistory SettingHistory
}

// Resolver resolves the settings of one state directory. It is safe for concurrent use.
type Resolver struct {
	Inputs
	agents                    []AgentBlock
	defaults                  AgentBlock
	configCatalog             Catalog
	routes, pastRoutes, zones sync.Map
	// redacted caches the result of Redact.
	redacted atomic.Pointer[Resolver]
}

// NewResolver returns the resolver for inputs.
func NewResolver(inputs Inputs) *Resolver {
	resolver := &Resolver{Inputs: inputs, agents: inputs.Config.ListAgents(), configCatalog: Catalog{}}
	if defaults := inputs.Config.Agents.Defaults; defaults != nil {
		resolver.defaults = *defaults
	}
	_ = resolver.configCatalog.Add(inputs.Config.ModelsJSON, "models.providers") // A config need not have the block.
	return resolver
}

// WithFragment returns a resolver for the config with fragment merged into it.
func (g *Resolver) WithFragment(fragment Tree) (*Resolver, error) {
	inputs := g.Inputs
	changed, err := Resolve(Overlay(g.Config.Tree, fragment), g.Config.Env)
	if agents, _ := fragment["agents"].(Tree); agents["list"] != nil && changed.Agents.Entries != nil {
		// A fragment in the older agents.list form refers to the same agents.
		return g.WithFragment(convertListToEntries(fragment, agents))
	}
	inputs.Config = changed
	inputs.HasConfig = true
	return NewResolver(inputs), err
}

func convertListToEntries(fragment, agents Tree) Tree {
	entries := Tree{}
	list, _ := agents["list"].([]any)
	for _, item := range list {
		agent, _ := item.(Tree)
		id, _ := agent["id"].(string)
		entries[NormalizeAgentID(id)] = agent
	}
	return Overlay(fragment, Tree{"agents": Tree{"list": nil, "entries": entries}})
}

// UsesCurrentSchema reports whether the gateway uses the config schema of 2026.8 and later.
func (g *Resolver) UsesCurrentSchema() bool {
	if g.Release != "" {
		return !g.Release.IsBefore(currentSchemaRelease)
	}
	return g.UsesSQLite || g.Config.Agents.Entries != nil
}

// StoreFormat returns the name of the format in which the gateway stores sessions.
func (g *Resolver) StoreFormat() string {
	if g.UsesSQLite {
		return "SQLite"
	}
	return "JSONL"
}

// UsesEntries reports whether agents are configured in the map agents.entries, not in agents.list.
func (g *Resolver) UsesEntries() bool {
	return g.Config.Agents.Entries != nil || g.Config.Agents.List == nil && g.UsesCurrentSchema()
}

// ListAgentIDs returns the ids of the configured agents.
func (g *Resolver) ListAgentIDs() []string {
	ids := make([]string, len(g.agents))
	for i, agent := range g.agents {
		ids[i] = g.Redactor.RedactName(redact.AgentName, agent.ID)
	}
	return ids
}

// DefaultAgent returns the agent that handles messages that name none.
func (g *Resolver) DefaultAgent() string {
	return g.Redactor.RedactName(redact.AgentName, g.defaultAgent())
}

func (g *Resolver) defaultAgent() string {
	if len(g.agents) == 0 {
		return "main"
	}
	return g.agents[max(0, slices.IndexFunc(g.agents, func(agent AgentBlock) bool { return agent.Default }))].ID
}

// GetAgent returns the block of agent id, which is empty if the config does not list the agent.
func (g *Resolver) GetAgent(id string) AgentBlock {
	id = g.OriginalAgentID(id)
	if i := slices.IndexFunc(g.agents, func(agent AgentBlock) bool { return agent.ID == id }); i >= 0 {
		return g.agents[i]
	}
	return AgentBlock{ID: id}
}

// getAgentPath returns the config path of the block of agent id, or of the defaults if id is empty.
func (g *Resolver) getAgentPath(id string) string {
	if id == "" {
		return "agents.defaults"
	}
	if g.UsesEntries() {
		return "agents.entries." + id
	}
	return "agents.list[" + id + "]"
}

// RouteKey identifies a route to resolve. Only Provider and Model are required.
type RouteKey struct {
	Agent, Provider, Model, API, Runtime string
	Payer                                model.Payer
}

// NewRouteKey returns the key that resolves route for agent, with the route's names before redaction.
func NewRouteKey(agent string, route *model.Route) RouteKey {
	route = route.Original()
	return RouteKey{Agent: agent, Provider: route.Provider, Model: route.Model, API: route.API, Runtime: route.Runtime}
}

func (a RouteKey) modelKey() string { return a.Provider + "/" + a.Model }

// ResolveRoute resolves the retention, TTL, billing mode, price and context window of routeKey under
// the current config.
func (g *Resolver) ResolveRoute(routeKey RouteKey) *model.Route {
	if stored, ok := g.routes.Load(routeKey); ok {
		return stored.(*model.Route)
	}
	originalKey := routeKey
	originalKey.Agent = g.OriginalAgentID(routeKey.Agent)
	stored, _ := g.routes.LoadOrStore(routeKey, g.Redactor.RedactRoute(g.buildRoute(originalKey, pastSettings{})))
	return stored.(*model.Route)
}

func (g *Resolver) buildRoute(routeKey RouteKey, past pastSettings) *model.Route {
	route := &model.Route{
		Provider: routeKey.Provider, Model: routeKey.Model, API: g.resolveEndpoint(routeKey).api, Runtime: routeKey.Runtime,
		IsClaude: strings.Contains(strings.ToLower(routeKey.Model), "claude"),
	}
	g.resolvePayer(route, routeKey, past)
	g.resolveRetention(route, routeKey, past)
	g.resolveModelInfo(route, routeKey)
	return route
}

// lookUpOverride returns the entry of table for routeKey: by provider/model, then by model, then by provider.
func lookUpOverride[V any](table map[string]V, routeKey RouteKey) (value V, ok bool) {
	for _, key := range []string{routeKey.modelKey(), routeKey.Model, routeKey.Provider} {
		if value, ok = table[key]; ok {
			break
		}
	}
	return value, ok
}
