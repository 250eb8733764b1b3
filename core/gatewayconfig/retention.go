package gatewayconfig

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/model"
)

// The TTLs that providers document.
const (
	ShortTTL      = 5 * time.Minute
	LongTTL       = time.Hour
	breakpointTTL = 30 * time.Minute // GPT-5.6 and later
)

// endpoint is the API and host to which a route's requests are sent.
type endpoint struct {
	api, host string
	compat    Compat
}

var defaultAPIs = map[string]string{
	"anthropic": "anthropic-messages", "anthropic-vertex": "anthropic-messages", "amazon-bedrock": "bedrock-converse-stream",
	"openai": "openai-responses", "openai-codex": "openai-codex-responses", "google": "google-generative-ai",
}

func (g *Resolver) resolveEndpoint(routeKey RouteKey) endpoint {
	provider := g.Config.Models.Providers[routeKey.Provider]
	resolved, address := endpoint{api: provider.API}, provider.BaseURL
	for _, entry := range provider.Models {
		if entry.ID == routeKey.Model {
			resolved.api = cmp.Or(entry.API, resolved.api)
			resolved.compat = entry.Compat
			address = cmp.Or(entry.BaseURL, address)
		}
	}
	resolved.api = cmp.Or(routeKey.API, resolved.api, defaultAPIs[routeKey.Provider])
	if parsed, err := url.Parse(address); err == nil {
		resolved.host = strings.ToLower(parsed.Hostname())
	}
	return resolved
}

// isDefaultOrHost reports whether the endpoint is the provider's default, or is at host.
func (e endpoint) isDefaultOrHost(host string) bool { return e.host == "" || e.host == host }

// resolveRetention sets the retention and TTL of route. past overrides the config, and the user's TTL overrides
// both.
func (g *Resolver) resolveRetention(route *model.Route, routeKey RouteKey, past pastSettings) {
	layers, endpoint := g.listParamLayers(routeKey), g.resolveEndpoint(routeKey)
	rawValue, layer := lookUpParam(layers, "cacheRetention")
	retention := model.ParseRetention(rawValue)
	g.classifyRoute(route, endpoint, layers, retention != model.Unset)
	if route.Runtime != "" {
		route.IsTunable = false // The runtime makes its own requests.
	}
	if legacy, legacyLayer := lookUpParam(layers, "cacheControlTtl"); retention == model.Unset && route.Family != model.OpenAI {
		retention = map[string]model.Retention{"5m": model.Short, "1h": model.Long}[legacy]
		layer = legacyLayer
		layer.source += ".cacheControlTtl"
	}
	if route.IsTunable && retention != model.Unset {
		route.Retention = retention
		route.RetentionSource = layer.source
		route.RetentionLevel = layer.level
		route.TTL = route.GetTTL(retention)
	} else {
		g.applyDefaultRetention(route, endpoint, layers)
	}
	if past.retention != nil {
		applyRetentionSetting(route, *past.retention)
	}
	route.TTLSource = cmp.Or(route.RetentionSource, "the provider's default")
	route.TTLLevel = route.RetentionLevel
	if userTTL, ok := lookUpOverride(g.UserConfig.TTLs, routeKey); ok {
		route.TTL = time.Duration(userTTL)
		route.TTLSource = userConfigSource
		route.TTLLevel = model.UserConfigLevel
		route.HasTTLOverride = true
	}
}

// classifyRoute sets the route's family, whether cacheRetention affects it, and its available TTLs.
func (g *Resolver) classifyRoute(route *model.Route, endpoint endpoint, layers []paramLayer, isExplicit bool) {
	provider, name := route.Provider, strings.ToLower(route.Model)
	enableRetention := func(family model.Family, long time.Duration) {
		route.Family = family
		route.IsTunable = true
		route.ShortTTL = ShortTTL
		route.LongTTL = long
	}
	switch {
	case route.Runtime != "" && route.IsClaude:
		enableRetention(model.Anthropic, LongTTL)
	case route.Runtime == "" && isCLI(provider, endpoint.api):
	case provider == "anthropic" || provider == "anthropic-vertex":
		enableRetention(model.Anthropic, LongTTL)
	case provider == "amazon-bedrock" || strings.HasPrefix(endpoint.api, "bedrock"):
		if strings.Contains(name, "claude") || strings.HasPrefix(name, "arn:") && isExplicit {
			enableRetention(model.ClaudeHost, LongTTL)
		} else if strings.Contains(name, "amazon.nova") && g.isKnownAtLeast(release2026v9) {
			enableRetention(model.OtherFamily, ShortTTL)
		}
	case strings.Contains(name, "deepseek"):
		route.Family = model.DeepSeek
	case provider == "openrouter" || endpoint.host == "openrouter.ai":
		if strings.HasPrefix(name, "anthropic/") && endpoint.isDefaultOrHost("openrouter.ai") {
			enableRetention(model.ClaudeHost, LongTTL)
		}
	case endpoint.api == "anthropic-messages":
		enableRetention(model.ClaudeHost, LongTTL)
	case strings.HasPrefix(endpoint.api, "google"):
		route.Family = model.Gemini
		cachedContent, _ := lookUpParam(layers, "cachedContent")
		cachedContentAlias, _ := lookUpParam(layers, "cached_content")
		isManaged := strings.HasPrefix(name, "gemini-2.5") || strings.HasPrefix(name, "gemini-3")
		if isManaged && cachedContent+cachedContentAlias == "" && endpoint.api == "google-generative-ai" {
			enableRetention(model.Gemini, LongTTL)
		}
	case strings.Contains(endpoint.api, "openai"):
		classifyOpenAI(route, endpoint)
	}
}

// extendedCacheModels are the models for which OpenAI offers a 24-hour cache.
var extendedCacheModels = []string{
	"gpt-4.1", "gpt-5", "gpt-5-codex", "gpt-5.1", "gpt-5.1-chat", "gpt-5.1-codex", "gpt-5.1-codex-max", "gpt-5.1-codex-mini",
	"gpt-5.2", "gpt-5.4", "gpt-5.5", "gpt-5.5-pro",
}

func classifyOpenAI(route *model.Route, endpoint endpoint) {
	route.Family = model.OpenAI
	isDirect := route.Provider == "openai" && endpoint.isDefaultOrHost("api.openai.com")
	route.IsTunable = getBoolOr(endpoint.compat.SupportsPromptCacheKey, isDirect) && !isChatGPT(endpoint.api)
	rejectsLong := strings.Contains(route.Provider+endpoint.host, "together") ||
		strings.Contains(route.Provider+endpoint.host, "cloudflare")
	if isDirect {
		rejectsLong = !slices.Contains(extendedCacheModels, canonicalizeModel(route.Model))
	}
	version, isGPT := strings.CutPrefix(canonicalizeModel(route.Model), "gpt-")
	switch {
	case isChatGPT(endpoint.api):
	case isGPT && len(Release(version).parseNumbers()) > 0 && version[0] >= '5' && version[0] <= '9' &&
		!Release(version).IsBefore("5.6"):
		route.ShortTTL = breakpointTTL
		route.LongTTL = breakpointTTL
	case route.IsTunable && getBoolOr(endpoint.compat.SupportsLongCacheRetention, !rejectsLong):
		route.LongTTL = model.Day
	}
}

func getBoolOr(flag *bool, fallback bool) bool {
	if flag == nil {
		return fallback
	}
	return *flag
}

// applyDefaultRetention sets the retention of a route to which no valid setting applies.
func (g *Resolver) applyDefaultRetention(route *model.Route, endpoint endpoint, layers []paramLayer) {
	if route.Runtime != "" && route.IsClaude {
		route.TTL = ShortTTL
		route.RetentionSource = "Claude Code's default with a key"
		if route.IsSubscription {
			route.TTL = LongTTL
			route.RetentionSource = "Claude Code's default on a plan"
		}
		return
	}
	switch route.Family {
	case model.Anthropic:
		route.Retention = model.Short
		route.RetentionSource = DefaultSource
		route.RetentionLevel = model.OpenClawDefault
		route.TTL = ShortTTL
	case model.ClaudeHost, model.OpenAI:
		route.TTL = route.ShortTTL
	case model.OtherFamily, model.Gemini, model.DeepSeek:
	}
	variable := "OPENCLAW_CACHE_RETENTION"
	if g.Release.IsBefore("2026.5") {
		variable = "PI_CACHE_RETENTION"
	}
	if g.Config.Env[variable] != "long" || !route.Family.ChargesForRetention() {
		return
	}
	for _, level := range layers {
		if len(level.params) > 0 && route.Provider == "anthropic" {
			return // Any parameter makes OpenClaw pass its own default.
		}
	}
	isFirstPartyHost := endpoint.host == "api.anthropic.com" || endpoint.host == "aiplatform.googleapis.com" ||
		strings.HasSuffix(endpoint.host, "-aiplatform.googleapis.com")
	if isFirstPartyHost || endpoint.host == "" && route.Family == model.Anthropic {
		route.Retention = model.Long
		route.RetentionSource = variable
		route.RetentionLevel = model.EnvironmentLevel
		route.TTL = LongTTL
		route.HasTTLOverride = true
	}
}
