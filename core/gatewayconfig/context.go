package gatewayconfig

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/model"
)

// PruningSettings configure the cache-ttl pruning of old tool results.
type PruningSettings struct {
	IsEnabled bool
	// MinIdleTime is the idle time after which pruning runs.
	MinIdleTime time.Duration
	Source      string
	// IsServerSide is true if Anthropic clears old tool results instead, based only on size and even when the
	// cache is warm.
	IsServerSide bool
}

// ComputeThreshold returns the prompt size below which nothing is pruned, for a context window of that many
// tokens.
func (p PruningSettings) ComputeThreshold(window int64) int64 {
	const windowRatio, serverMinimum = 0.3, 50_000
	size := int64(windowRatio * float64(window))
	if p.IsServerSide {
		return max(size, serverMinimum)
	}
	return size
}

// ResolvePruning returns the effective contextPruning, which is disabled on a route that does not support it.
func (g *Resolver) ResolvePruning(route *model.Route) PruningSettings {
	block := g.defaults.ContextPruning
	pruning := PruningSettings{IsEnabled: block.Mode == "cache-ttl", MinIdleTime: ShortTTL, Source: "agents.defaults.contextPruning"}
	if g.getInjectionMode() != unknownAuth {
		pruning.MinIdleTime = time.Hour
	}
	pruning.MinIdleTime = cmp.Or(parseInterval(block.TTL), pruning.MinIdleTime)
	pruning.IsServerSide = route != nil && route.Provider == "anthropic" && g.IsAtLeast(release2026v9) && !route.IsSubscription &&
		g.resolveEndpoint(NewRouteKey("", route)).isDefaultOrHost("api.anthropic.com")
	switch {
	case !g.SupportsSetting(route, ContextPruning):
		pruning.IsEnabled = false
		pruning.Source = "not offered on this route"
	case block.Mode == "" && g.getInjectionMode() != unknownAuth:
		pruning.IsEnabled = true
		pruning.Source = injectedSource
	case block.Mode == "":
		pruning.Source = DefaultSource
	}
	return pruning
}

// supportsPruning reports whether cache-ttl pruning can run on route.
func (g *Resolver) supportsPruning(route *model.Route) bool {
	routeKey := NewRouteKey("", route)
	switch routeKey.Provider {
	case "openai":
		endpoint := g.resolveEndpoint(routeKey)
		return g.IsAtLeast(release2026v9) && getBoolOr(endpoint.compat.SupportsPromptCacheKey, endpoint.isDefaultOrHost("api.openai.com"))
	case "openrouter":
		vendor, _, _ := strings.Cut(routeKey.Model, "/")
		return slices.Contains([]string{"anthropic", "deepseek", "moonshot", "moonshotai", "zai"}, vendor)
	case "moonshot", "zai":
		return true
	}
	return route.Family.ChargesForRetention() || route.Family == model.Gemini
}

// Limits bound the content of a prompt. Zero means OpenClaw's automatic limit.
type Limits struct {
	FileChars           int64 `json:"bootstrapMaxChars"`
	AllFilesChars       int64 `json:"bootstrapTotalMaxChars"`
	SkillsChars         int64 `json:"maxSkillsPromptChars,omitempty"`
	ToolResultChars     int64 `json:"toolResultMaxChars,omitempty"`
	MemoryChars         int64 `json:"memoryGetMaxChars,omitempty"`
	MemoryLines         int64 `json:"memoryGetDefaultLines,omitempty"`
	PostCompactionChars int64 `json:"postCompactionMaxChars,omitempty"`
	ImagePixels         int64 `json:"imageMaxDimensionPx"`
}

// ResolveLimits returns the effective limits of agent id.
func (g *Resolver) ResolveLimits(id string) Limits {
	agentBlock, defaults := g.GetAgent(id), g.defaults
	perFile := int64(12_000)
	if g.IsAtLeast("2026.7") {
		perFile = 20_000
	}
	limits := Limits{
		FileChars:           cmp.Or(agentBlock.BootstrapMaxChars, defaults.BootstrapMaxChars, perFile),
		AllFilesChars:       cmp.Or(agentBlock.BootstrapTotalMaxChars, defaults.BootstrapTotalMaxChars, 60_000),
		SkillsChars:         cmp.Or(agentBlock.SkillsLimits.MaxSkillsPromptChars, g.Config.Skills.Limits.MaxSkillsPromptChars),
		ToolResultChars:     cmp.Or(agentBlock.ContextLimits.ToolResultMaxChars, defaults.ContextLimits.ToolResultMaxChars),
		MemoryChars:         cmp.Or(agentBlock.ContextLimits.MemoryGetMaxChars, defaults.ContextLimits.MemoryGetMaxChars),
		MemoryLines:         cmp.Or(agentBlock.ContextLimits.MemoryGetDefaultLines, defaults.ContextLimits.MemoryGetDefaultLines),
		PostCompactionChars: cmp.Or(agentBlock.ContextLimits.PostCompactionMaxChars, defaults.ContextLimits.PostCompactionMaxChars),
		ImagePixels:         cmp.Or(defaults.ImageMaxDimensionPx, 1200),
	}
	if g.isKnownAtLeast(currentSchemaRelease) {
		limits.ToolResultChars = 0
		limits.MemoryLines = 0
	}
	return limits
}

// GetWorkspaceDir returns the workspace directory of agent id, as configured or relative to the state directory.
// It is never redacted.
func (g *Resolver) GetWorkspaceDir(id string) string {
	agent := g.GetAgent(id)
	switch {
	case agent.Workspace != "":
		return agent.Workspace
	case agent.ID == g.defaultAgent():
		return cmp.Or(g.defaults.Workspace, "workspace")
	case g.defaults.Workspace != "":
		return path.Join(g.defaults.Workspace, agent.ID)
	}
	return "workspace-" + agent.ID
}

// ListPromptFiles returns the workspace files that this release includes in the system prompt.
func (g *Resolver) ListPromptFiles() []string {
	files := []string{"AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md"}
	if g.isKnownAtLeast(currentSchemaRelease) {
		return files
	}
	return append(files, "TOOLS.md", "HEARTBEAT.md")
}
