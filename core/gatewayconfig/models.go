package gatewayconfig

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warmtop/warmtop/model"
)

// GetPrimaryRoute returns the configured route of agent, or nil.
func (g *Resolver) GetPrimaryRoute(agent string) *model.Route {
	return g.GetRouteByName(agent, string(cmp.Or(g.GetAgent(agent).Model, g.defaults.Model)))
}

// GetHeartbeatRoute returns the configured route of the heartbeats of agent, or nil.
func (g *Resolver) GetHeartbeatRoute(agent string) *model.Route {
	return g.GetRouteByName(agent, g.getHeartbeatModel(agent))
}

// GetRouteByName returns the route for modelName, a provider/model key or an alias, or nil.
func (g *Resolver) GetRouteByName(agent, modelName string) *model.Route {
	key := g.resolveModelKey(modelName)
	provider, name, isQualified := strings.Cut(g.Config.Secrets.MaskKnown(key), "/")
	if !isQualified {
		return nil
	}
	routeKey := RouteKey{Agent: agent, Provider: provider, Model: name}
	switch cmp.Or(g.GetAgent(agent).Models[key].AgentRuntime.ID, g.defaults.Models[key].AgentRuntime.ID, provider) {
	case "claude-cli":
		routeKey.Provider = "claude-cli"
		routeKey.Runtime = model.ClaudeCode
	case "codex":
		routeKey.Runtime = model.Codex
	}
	return g.ResolveRoute(routeKey)
}

var builtInAliases = map[string]string{
	"opus": "anthropic/claude-opus-5", "sonnet": "anthropic/claude-sonnet-5", "haiku": "anthropic/claude-haiku-4-5",
	"fable": "anthropic/claude-fable-5-1", "gpt": "openai/gpt-5.4", "gpt-mini": "openai/gpt-5.4-mini",
	"gpt-nano": "openai/gpt-5.4-nano", "gemini": "google/gemini-3.1-pro-preview",
	"gemini-flash": "google/gemini-3-flash-preview", "gemini-flash-lite": "google/gemini-3.1-flash-lite",
}

var shortClaudePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:claude-)?((?:opus|sonnet|haiku|fable|mythos)-\d[\d.-]*)$`)
})

// resolveModelKey expands the user's aliases and OpenClaw's short names, such as opus and sonnet-4.6.
func (g *Resolver) resolveModelKey(rawValue string) string {
	rawValue = strings.TrimSpace(rawValue)
	for _, key := range slices.Sorted(maps.Keys(g.defaults.Models)) {
		if alias := g.defaults.Models[key].Alias; alias != "" && strings.EqualFold(alias, rawValue) {
			return key
		}
	}
	name := strings.TrimPrefix(strings.ToLower(rawValue), "anthropic/")
	switch match := shortClaudePattern().FindStringSubmatch(name); {
	case match != nil:
		return "anthropic/claude-" + strings.ReplaceAll(match[1], ".", "-")
	case (name == "opus" || name == "sonnet") && !g.IsAtLeast("2026.7"):
		return "anthropic/claude-" + name + "-4-6"
	case name == "opus" && !g.IsAtLeast(currentSchemaRelease):
		return "anthropic/claude-opus-4-8"
	}
	return cmp.Or(builtInAliases[name], rawValue)
}

// FindCheaperRoute returns a cheaper small model from the provider of route, or nil.
func (g *Resolver) FindCheaperRoute(agent string, route *model.Route) *model.Route {
	small := map[string]string{
		"anthropic": "claude-haiku-4-5", "openai": "gpt-5.4-mini", "google": "gemini-2.5-flash",
	}[route.Provider]
	if small == "" {
		return nil
	}
	if cheaper := g.ResolveRoute(RouteKey{Agent: agent, Provider: route.Provider, Model: small}); cheaper.Price.Rates.Input < route.Price.Rates.Input {
		return cheaper
	}
	return nil
}
