package gatewayconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/model"
)

// DiagnoseConfig finds ineffective or misleading settings in the config. usedRoutes are the routes that have
// calls.
func (g *Resolver) DiagnoseConfig(usedRoutes []*model.Route) (diagnostics []model.Diagnostic) {
	for _, name := range g.Config.UnsetVariables {
		diagnostics = append(diagnostics, model.Diagnostic{Code: model.UnsetVariable, Value: g.Redactor.RedactName(redact.ValueName, g.Config.Secrets.MaskKnown(name))})
	}
	var keys []string
	for _, route := range usedRoutes {
		keys = append(keys, NewRouteKey("", route).modelKey())
	}
	for _, agent := range g.listBlocks() {
		configPath := g.getAgentPath(agent.ID)
		diagnostics = append(diagnostics, g.diagnoseRetention(configPath, agent.Params)...)
		for _, key := range slices.Sorted(maps.Keys(agent.Models)) {
			entry, params := fmt.Sprintf("%s.models[%q]", configPath, key), agent.Models[key].Params
			diagnostic := model.Diagnostic{Setting: g.sanitizeSettingPath(entry)}
			switch {
			case len(params) == 0:
			case agent.ID != "" && !g.SupportsSetting(nil, AgentModelParams):
				diagnostic.Code = model.IgnoredKey
				diagnostic.Setting += ".params"
			case !g.isKnownModel(key, keys):
				diagnostic.Code = model.UnmatchedModel
				diagnostic.Value = g.Redactor.RedactModelKey(g.Config.Secrets.MaskKnown(findSimilarModel(key, keys)))
			}
			if diagnostic.Code != "" {
				diagnostics = append(diagnostics, diagnostic)
			}
			diagnostics = append(diagnostics, g.diagnoseRetention(entry, params)...)
		}
	}
	return append(diagnostics, g.diagnoseRetiredKeys()...)
}

// sanitizeSettingPath masks and redacts a config path for output, since a variable can put a secret anywhere.
func (g *Resolver) sanitizeSettingPath(path string) string {
	return g.Redactor.RedactSettingPath(g.Config.Secrets.MaskKnown(path))
}

// listBlocks returns the defaults, which have no id, followed by each agent's block.
func (g *Resolver) listBlocks() []AgentBlock {
	return append([]AgentBlock{g.defaults}, g.agents...)
}

func (g *Resolver) diagnoseRetention(configPath string, params Params) []model.Diagnostic {
	value, ok := params["cacheRetention"]
	if !ok || model.ParseRetention(string(value)) != model.Unset {
		return nil
	}
	return []model.Diagnostic{{
		Code:    model.InvalidRetention,
		Setting: g.sanitizeSettingPath(configPath + ".params.cacheRetention"),
		Value:   g.Redactor.RedactName(redact.ValueName, g.Config.Secrets.Mask(string(value))),
	}}
}

// The caching and context keys that make a config invalid from 2026.8: at the top level, and in an agent's block.
var (
	retiredTopLevelKeys = []string{
		"models.pricing", "diagnostics.cacheTrace.filePath", "diagnostics.cacheTrace.includeMessages",
		"diagnostics.cacheTrace.includePrompt", "diagnostics.cacheTrace.includeSystem",
	}
	retiredAgentKeys = []string{
		"contextLimits.toolResultMaxChars", "contextLimits.memoryGetDefaultLines", "contextPruning.keepLastAssistants",
		"contextPruning.softTrim", "contextPruning.softTrimRatio", "contextPruning.hardClearRatio",
		"contextPruning.minPrunableToolChars", "compaction.reserveTokens", "compaction.reserveTokensFloor",
		"compaction.maxHistoryShare", "compaction.truncateAfterCompaction", "heartbeat.ackMaxChars", "heartbeat.skipWhenBusy",
		"heartbeat.includeReasoning", "heartbeat.includeSystemPromptSection", "heartbeat.suppressToolErrorWarnings",
	}
)

func (g *Resolver) diagnoseRetiredKeys() (diagnostics []model.Diagnostic) {
	if !g.isKnownAtLeast(currentSchemaRelease) {
		return nil
	}
	find := func(code model.DiagnosticCode, block Tree, configPath string, keys ...string) {
		for _, key := range keys {
			if GetPath(block, key) != nil {
				diagnostics = append(diagnostics, model.Diagnostic{Code: code, Setting: g.sanitizeSettingPath(configPath + key)})
			}
		}
	}
	find(model.RetiredKey, g.Config.Tree, "", retiredTopLevelKeys...)
	for _, agent := range g.listBlocks() {
		block, configPath := g.Config.GetAgentBlock(agent.ID), g.getAgentPath(agent.ID)+"."
		find(model.RetiredKey, block, configPath, retiredAgentKeys...)
		find(model.IgnoredKey, block, configPath, "contextTokens")
	}
	return diagnostics
}

// isKnownModel reports whether key names a model that was called, is configured for an agent, or is in a catalog.
func (g *Resolver) isKnownModel(key string, usedRoutes []string) bool {
	provider, name, isQualified := strings.Cut(key, "/")
	_, isDeclared := g.configCatalog[strings.ToLower(key)]
	_, hasAPI := defaultAPIs[provider]
	isBundled := hasAPI && name == canonicalizeModel(name) && lookUpBundledModel(RouteKey{Model: name}).ContextWindow > 0
	isSelected := slices.ContainsFunc(g.listBlocks(), func(agent AgentBlock) bool {
		return g.resolveModelKey(string(agent.Model)) == key || agent.Heartbeat != nil && g.resolveModelKey(agent.Heartbeat.Model) == key
	})
	return isQualified && (slices.Contains(usedRoutes, key) || isDeclared || isBundled || isSelected)
}

func findSimilarModel(key string, usedRoutes []string) string {
	for _, name := range usedRoutes {
		if canonicalizeModel(name) == canonicalizeModel(key) {
			return name
		}
	}
	return ""
}

// DiagnoseRoute finds ineffective or misleading settings on a route of agent. A setting for all models is reported
// only if isPrimary is true.
func (g *Resolver) DiagnoseRoute(agent string, route *model.Route, isPrimary bool) (diagnostics []model.Diagnostic) {
	add := func(code model.DiagnosticCode, setting, value string) {
		diagnostics = append(diagnostics, model.Diagnostic{
			Code: code, Agent: model.AgentID{Gateway: g.Label, Agent: agent}, Route: route,
			Setting: g.sanitizeSettingPath(setting), Value: value,
		})
	}
	routeKey := NewRouteKey(g.OriginalAgentID(agent), route)
	rawValue, layer := lookUpParam(g.listParamLayers(routeKey), "cacheRetention")
	if layer.level == model.OpenClawDefault && g.defaults.Params["cacheRetention"] == "long" && route.IsTunable {
		add(model.MaskedRetention, g.getAgentPath(routeKey.Agent)+".params", "")
	}
	isUserSet := model.ParseRetention(rawValue) != model.Unset && layer.level != model.OpenClawDefault
	isIgnored := !route.IsTunable || rawValue == "long" && !g.SupportsSetting(route, LongRetention) && route.LongTTL != breakpointTTL
	// On Codex the setting is not ignored: it moves the agent to OpenClaw's own runtime.
	if isUserSet && isIgnored && (isPrimary || layer.level == model.ModelLevel) && route.Runtime != model.Codex {
		add(model.IgnoredRetention, layer.source, rawValue)
	}
	if g.isLongContextEnabled(routeKey) && route.IsSubscription {
		add(model.LongContextOnPlan, "", "")
	}
	if rates := route.Price.Rates; route.RejectedPrice.IsKnown() || rates.Input > 0 && rates.CacheRead > rates.Input {
		add(model.ImplausiblePrice, "", "")
	}
	return diagnostics
}
