package userconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/model"
)

// CallKinds are the kinds of call that have separate hit-rate floors.
var CallKinds = []string{"stable", "tool", "image", "mcp"}

// AllCalls is the key of the floor for every provider and kind of call.
const AllCalls = "all"

// ListFloorKeys returns the keys that can set the floor for calls of kind on provider, the most specific first.
func ListFloorKeys(provider, kind string) []string {
	provider = strings.ToLower(provider)
	return []string{provider + "/" + kind, provider, kind, AllCalls}
}

// Entry is a key in the settings file that names an agent, a provider or a model.
type Entry struct {
	// Section is the path of the map that holds the key, such as budgets.agents.
	Section, Key string
}

// FindUnmatched returns the entries that match none of agents and routes, and so have no effect.
func (p *Config) FindUnmatched(agents []model.AgentID, routes []*model.Route) (unmatched []Entry) {
	routeKeys := map[string]bool{}
	floorKeys := map[string]bool{AllCalls: true}
	for _, route := range routes {
		provider, id := route.Original().Provider, route.Original().Model
		for _, key := range []string{provider + "/" + id, id, provider} {
			routeKeys[key] = true
		}
		for _, kind := range CallKinds {
			for _, key := range ListFloorKeys(provider, kind) {
				floorKeys[key] = true
			}
		}
	}
	isRoute := func(key string) bool { return routeKeys[key] }
	isFloor := func(key string) bool { return floorKeys[strings.ToLower(key)] }
	isAgent := func(key string) bool {
		return slices.ContainsFunc(agents, func(agent model.AgentID) bool { return MatchesAgent(key, agent) })
	}
	return slices.Concat(
		listUnmatched("prices", p.Prices, isRoute),
		listUnmatched("ttls", p.TTLs, isRoute),
		listUnmatched("billing", p.Billing, isRoute),
		listUnmatched("budgets.agents", p.Budgets.Agents, isAgent),
		listUnmatched("check.floors", p.Check.Floors, isFloor),
	)
}

func listUnmatched[Value any](section string, entries map[string]Value, matches func(key string) bool) (unmatched []Entry) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if !matches(key) {
			unmatched = append(unmatched, Entry{section, key})
		}
	}
	return unmatched
}

// MatchesAgent reports whether name identifies agent, with or without its gateway, ignoring case.
func MatchesAgent(name string, agent model.AgentID) bool {
	return strings.EqualFold(name, agent.Agent) || agent.Gateway != "" && strings.EqualFold(name, agent.Label())
}

// GetAgentBudget returns the daily budget of agent, or zero. A key that includes the gateway takes precedence.
func (b Budgets) GetAgentBudget(agent model.AgentID) float64 {
	var bestKey string
	for key := range b.Agents {
		if MatchesAgent(key, agent) && (len(key) > len(bestKey) || len(key) == len(bestKey) && key > bestKey) {
			bestKey = key
		}
	}
	return float64(b.Agents[bestKey])
}
