package gatewayconfig

import (
	"slices"
	"strconv"
	"strings"

	"github.com/warmtop/warmtop/model"
)

// Release is an OpenClaw version such as 2026.9.6. Empty means unknown.
type Release string

func (r Release) parseNumbers() []int {
	var numbers []int
	for _, field := range strings.FieldsFunc(string(r), func(c rune) bool { return c == '.' || c == '-' }) {
		if number, err := strconv.Atoi(field); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// IsBefore reports whether r is known and older than other.
func (r Release) IsBefore(other Release) bool {
	return r != "" && slices.Compare(r.parseNumbers(), other.parseNumbers()) < 0
}

// Max returns the later of r and other.
func (r Release) Max(other Release) Release {
	if r == "" || r.IsBefore(other) {
		return other
	}
	return r
}

// trimSuffix removes the non-numeric suffix that a private build may add to the version.
func (r Release) trimSuffix() Release {
	suffix := strings.TrimLeft(string(r), "0123456789.-")
	return Release(strings.TrimRight(strings.TrimSuffix(string(r), suffix), ".-"))
}

// IsTraceEnabled reports whether the gateway writes a cache trace.
func (g *Resolver) IsTraceEnabled() bool {
	if on, ok := g.Config.Env.GetBool("OPENCLAW_CACHE_TRACE"); ok {
		return on
	}
	return g.Config.Diagnostics.CacheTrace.Enabled
}

// Setting is an OpenClaw feature or config key that a fix may depend on.
type Setting uint8

// The settings that depend on the release, the route or its runtime.
const (
	CacheRetention Setting = iota
	// LongRetention is a cacheRetention of long that extends the TTL.
	LongRetention
	ContextPruning
	ToolResultMaxChars
	ImageSize
	// DenyTools is tools.deny. It does not affect an external runtime's tools.
	DenyTools
	IsolatedHeartbeat
	LightHeartbeat
	// AgentModelParams is the params of a model inside one agent's block.
	AgentModelParams
	CacheTrace
	// TraceOptions are cacheTrace's filePath and include keys.
	TraceOptions
	// ConfigPatch is the command `openclaw config patch`.
	ConfigPatch
	// UsageInStreaming is a model's compat.supportsUsageInStreaming.
	UsageInStreaming
)

// Releases at which OpenClaw's behaviour changed.
const (
	// currentSchemaRelease introduced agents.entries, and removed many keys.
	currentSchemaRelease Release = "2026.8"
	release2026v9        Release = "2026.9"
)

// SupportsSetting reports whether setting is valid on the gateway's release and effective on route. If route is
// nil, only the release is checked.
func (g *Resolver) SupportsSetting(route *model.Route, setting Setting) bool {
	isBuiltInRuntime := route == nil || route.Runtime == "" && !isCLI(route.Provider, route.API)
	switch setting {
	case CacheRetention:
		return route == nil || route.IsTunable
	case LongRetention:
		return route == nil || route.IsTunable && route.LongTTL > route.ShortTTL
	case ContextPruning:
		return route == nil || isBuiltInRuntime && g.supportsPruning(route)
	case ToolResultMaxChars:
		return isBuiltInRuntime && !g.UsesCurrentSchema() && g.IsAtLeast("2026.4.27")
	case TraceOptions:
		return isBuiltInRuntime && !g.UsesCurrentSchema()
	case CacheTrace, ImageSize, DenyTools:
		return isBuiltInRuntime
	case IsolatedHeartbeat, LightHeartbeat:
		return g.IsAtLeast("2026.3.23")
	case AgentModelParams:
		return g.IsAtLeast(release2026v9)
	case ConfigPatch:
		return g.IsAtLeast("2026.7")
	case UsageInStreaming:
		return route == nil || isBuiltInRuntime && route.API == "openai-completions" &&
			!getBoolOr(g.resolveEndpoint(NewRouteKey("", route)).compat.SupportsUsageInStreaming, false)
	}
	return false
}

// IsAtLeast reports whether the gateway runs release or a later one. If no version is recorded, it assumes the
// newest release with the gateway's store and config schema.
func (g *Resolver) IsAtLeast(release Release) bool {
	if g.Release != "" {
		return !g.Release.IsBefore(release)
	}
	return g.UsesCurrentSchema() || release.IsBefore(currentSchemaRelease)
}

// isKnownAtLeast is IsAtLeast if the version or the store identifies the release, and otherwise false.
func (g *Resolver) isKnownAtLeast(release Release) bool {
	return (g.Release != "" || g.UsesSQLite) && g.IsAtLeast(release)
}

func isCLI(provider, api string) bool { return api == "cli" || strings.HasSuffix(provider, "-cli") }
