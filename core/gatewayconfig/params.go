package gatewayconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/model"
)

// paramLayer is one level of params, with its config path.
type paramLayer struct {
	source string
	level  model.SettingLevel
	params Params
}

// listParamLayers returns the params that apply to routeKey, in ascending order of precedence.
func (g *Resolver) listParamLayers(routeKey RouteKey) []paramLayer {
	agent, key := g.GetAgent(routeKey.Agent), routeKey.modelKey()
	layers := []paramLayer{{"agents.defaults.params", model.GlobalLevel, g.defaults.Params}}
	if g.injectsShortRetention(routeKey) {
		layers = append(layers, paramLayer{injectedSource, model.OpenClawDefault, Params{"cacheRetention": "short"}})
	}
	layers = append(layers, paramLayer{fmt.Sprintf("agents.defaults.models[%q].params", key), model.ModelLevel, g.defaults.Models[key].Params})
	if g.SupportsSetting(nil, AgentModelParams) {
		layers = append(layers, paramLayer{fmt.Sprintf("%s.models[%q].params", g.getAgentPath(agent.ID), key), model.ModelLevel, agent.Models[key].Params})
	}
	return append(layers, paramLayer{g.getAgentPath(agent.ID) + ".params", model.AgentLevel, agent.Params})
}

// injectsShortRetention reports whether OpenClaw injects a retention of short for the model, which overrides
// agents.defaults.params.
func (g *Resolver) injectsShortRetention(routeKey RouteKey) bool {
	if !isClaudeKey(routeKey.modelKey()) || g.getInjectionMode() != apiKeyAuth {
		return false
	}
	modelKeys := append(slices.Collect(maps.Keys(g.defaults.Models)), g.resolveModelKey(string(g.defaults.Model)))
	// Once the defaults name any Claude model, OpenClaw lists these two as well.
	isAutoAdded := routeKey.modelKey() == "anthropic/claude-sonnet-5" || routeKey.modelKey() == "anthropic/claude-sonnet-4-6"
	return slices.Contains(modelKeys, routeKey.modelKey()) || isAutoAdded && g.IsAtLeast("2026.7") && slices.ContainsFunc(modelKeys, isClaudeKey)
}

func isClaudeKey(key string) bool {
	return strings.HasPrefix(key, "anthropic/") || strings.HasPrefix(key, "amazon-bedrock/") && strings.Contains(key, "anthropic.claude")
}

// lookUpParam returns the value of key in the layer with the highest precedence, and that layer.
func lookUpParam(layers []paramLayer, key string) (value string, layer paramLayer) {
	for _, level := range slices.Backward(layers) {
		if value, ok := level.params[key]; ok {
			return string(value), level
		}
	}
	return "", paramLayer{}
}

// Descriptions of the sources of values that are not in the config.
const (
	DefaultSource    = "OpenClaw's default"
	injectedSource   = "injected by OpenClaw"
	userConfigSource = "warmtop settings"
	logSource        = "the runtime's log"
	keySource        = "the key in models.providers"
	routeSource      = "the route"
)
