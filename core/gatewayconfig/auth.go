package gatewayconfig

import (
	"cmp"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

// authMode is the kind of credential for a provider. The history stores its values.
type authMode string

const (
	unknownAuth authMode = ""
	apiKeyAuth  authMode = "api"
	oauthAuth   authMode = "subscription"
	mixedAuth   authMode = "mixed"
)

func parseAuthMode(name string) authMode {
	switch name {
	case "api_key", "api-key", "aws-sdk":
		return apiKeyAuth
	case "oauth", "token":
		return oauthAuth
	}
	return unknownAuth
}

func (m authMode) combine(other authMode) authMode {
	switch {
	case m == unknownAuth:
		return other
	case other == unknownAuth || other == m:
		return m
	}
	return mixedAuth
}

// subscriptionProviders offer subscriptions. For any other provider, a profile with mode token contains an API
// key.
var subscriptionProviders = []string{
	"anthropic", "openai", "codex", "github-copilot", "google-antigravity", "google-gemini-cli", "kimi", "kimi-coding",
	"minimax-portal", "qwen-portal", "xai",
}

// resolvePayer determines whether a subscription covers the calls on route. past overrides the config.
func (g *Resolver) resolvePayer(route *model.Route, routeKey RouteKey, past pastSettings) {
	mode, source := g.resolveAuthMode(routeKey, past)
	route.IsSubscription = mode == oauthAuth
	route.IsAssumedBilled = mode == unknownAuth || mode == mixedAuth
	route.AuthSource = source
}

func (g *Resolver) resolveAuthMode(routeKey RouteKey, past pastSettings) (mode authMode, source string) {
	billing, isOverridden := lookUpOverride(g.UserConfig.Billing, routeKey)
	switch {
	case isOverridden && billing == userconfig.Subscription:
		return oauthAuth, userConfigSource
	case isOverridden:
		return apiKeyAuth, userConfigSource
	case routeKey.Payer == model.PayerPlan:
		return oauthAuth, logSource
	case routeKey.Payer == model.PayerKey:
		return apiKeyAuth, logSource
	case strings.HasPrefix(routeKey.Provider, "openai") && (routeKey.API == "openai-responses" || routeKey.API == "openai-completions"):
		return apiKeyAuth, routeSource
	case routeKey.Provider == "openai-codex" || routeKey.Provider == "claude-cli" || isChatGPT(routeKey.API):
		return oauthAuth, routeSource
	case !slices.Contains(subscriptionProviders, routeKey.Provider):
		return apiKeyAuth, ""
	case past.billing != nil:
		return authMode(past.billing.Value), past.billing.Source
	}
	return g.resolveProviderAuthMode(routeKey.Provider)
}

// resolveProviderAuthMode returns the auth mode that the config gives providerID. Profiles that disagree yield
// mixedAuth.
func (g *Resolver) resolveProviderAuthMode(providerID string) (mode authMode, source string) {
	profiles := g.combineProfileModes(providerID)
	provider := g.Config.Models.Providers[providerID]
	switch declared := parseAuthMode(provider.Auth); {
	case profiles != unknownAuth:
		return profiles.combine(declared), "auth.profiles"
	case declared != unknownAuth:
		return declared, "models.providers." + providerID + ".auth"
	case provider.APIKey.IsPlanToken:
		return oauthAuth, keySource
	case provider.APIKey.IsSet:
		return apiKeyAuth, keySource
	case providerID == "anthropic":
		if mode = g.getVariableMode("ANTHROPIC_OAUTH_TOKEN", oauthAuth).combine(g.getVariableMode("ANTHROPIC_API_KEY", apiKeyAuth)); mode != unknownAuth {
			return mode, "the environment"
		}
	}
	return unknownAuth, ""
}

func isChatGPT(api string) bool {
	return strings.HasPrefix(api, "openai-codex") || strings.HasPrefix(api, "openai-chatgpt")
}

func (g *Resolver) getVariableMode(variable string, mode authMode) authMode {
	if strings.TrimSpace(g.Config.Env[variable]) == "" {
		return unknownAuth
	}
	return mode
}

// getProfileMode returns the auth mode of profile id if it applies to provider, and otherwise unknownAuth.
func (g *Resolver) getProfileMode(id, provider string) authMode {
	switch profile := g.Config.Auth.Profiles[id]; {
	case profile.Provider == "claude-cli" && provider == "anthropic":
		return oauthAuth
	case profile.Provider == provider:
		return parseAuthMode(profile.Mode)
	}
	return unknownAuth
}

func (g *Resolver) combineProfileModes(provider string) (mode authMode) {
	for id := range g.Config.Auth.Profiles {
		mode = mode.combine(g.getProfileMode(id, provider))
	}
	return mode
}

// getAnthropicAuthMode returns the auth mode that OpenClaw currently assumes for Anthropic.
func (g *Resolver) getAnthropicAuthMode() authMode {
	for _, id := range slices.Concat(g.Config.Auth.Order["anthropic"], g.Config.Auth.Order["claude-cli"]) {
		if mode := g.getProfileMode(id, "anthropic"); mode != unknownAuth {
			return mode
		}
	}
	if mode := g.combineProfileModes("anthropic"); mode == apiKeyAuth || mode == oauthAuth {
		return mode
	}
	return cmp.Or(g.getVariableMode("ANTHROPIC_OAUTH_TOKEN", oauthAuth), g.getVariableMode("ANTHROPIC_API_KEY", apiKeyAuth))
}

// getInjectionMode returns the auth mode for which OpenClaw's Anthropic plugin injects defaults.
func (g *Resolver) getInjectionMode() authMode {
	if g.Config.Agents.Defaults == nil {
		return unknownAuth
	}
	return g.getAnthropicAuthMode()
}
