package gatewayconfig

import (
	"slices"
	"strings"

	"github.com/warmtop/warmtop/model"
)

type bundledModel struct {
	names                      []string
	input, output, read, write float64
	window, minPrompt          int64
	// tierThreshold is the prompt size from which output costs 1.5 times the base rate, and all else twice.
	tierThreshold int64
}

// bundledModels holds list prices in US dollars per million tokens, from OpenClaw's catalogs.
var bundledModels = []bundledModel{
	{[]string{"claude-opus-5-5"}, 4, 20, 0.2, 5, 1_000_000, 512, 0},
	{[]string{"claude-opus-5"}, 5, 25, 0.5, 6.25, 1_000_000, 512, 0},
	{[]string{"claude-sonnet-5"}, 2, 10, 0.2, 2.5, 1_000_000, 1024, 0},
	{[]string{"claude-fable-5-1"}, 10, 50, 0.25, 12.5, 1_000_000, 512, 0},
	{[]string{"claude-fable-5", "claude-mythos-5"}, 10, 50, 1, 12.5, 1_000_000, 512, 0},
	{[]string{"claude-opus-4-8"}, 5, 25, 0.5, 6.25, 1_000_000, 1024, 0},
	{[]string{"claude-opus-4-7"}, 5, 25, 0.5, 6.25, 1_000_000, 2048, 0},
	{[]string{"claude-opus-4-6"}, 5, 25, 0.5, 6.25, 1_000_000, 4096, 0},
	{[]string{"claude-opus-4-5"}, 5, 25, 0.5, 6.25, 200_000, 4096, 0},
	{[]string{"claude-sonnet-4-6"}, 3, 15, 0.3, 3.75, 1_000_000, 1024, 0},
	{[]string{"claude-sonnet-4-5", "claude-sonnet-4"}, 3, 15, 0.3, 3.75, 200_000, 1024, 0},
	{[]string{"claude-haiku-4-5"}, 1, 5, 0.1, 1.25, 200_000, 4096, 0},
	{[]string{"gpt-6-astra"}, 10, 50, 1, 12.5, 272_000, 1024, 272_001},
	{[]string{"gpt-6-sol"}, 2, 10, 0.2, 2.5, 272_000, 1024, 272_001},
	{[]string{"gpt-6-luna"}, 0.1, 0.5, 0.01, 0.125, 272_000, 1024, 272_001},
	{[]string{"gpt-5.6-sol", "gpt-5.6"}, 5, 30, 0.5, 6.25, 272_000, 1024, 0},
	{[]string{"gpt-5.6-terra"}, 2.5, 15, 0.25, 3.125, 272_000, 1024, 0},
	{[]string{"gpt-5.6-luna"}, 1, 6, 0.1, 1.25, 272_000, 1024, 0},
	{[]string{"gpt-5.5"}, 5, 30, 0.5, 0, 272_000, 1024, 0},
	{[]string{"gpt-5.4"}, 2.5, 15, 0.25, 0, 1_050_000, 1024, 0},
	{[]string{"gpt-5.4-mini"}, 0.75, 4.5, 0.075, 0, 400_000, 1024, 0},
	{[]string{"gpt-5.4-nano"}, 0.2, 1.25, 0.02, 0, 400_000, 1024, 0},
	{[]string{"gpt-5.3-codex"}, 1.75, 14, 0.175, 0, 400_000, 1024, 0},
	{[]string{"gemini-2.5-pro"}, 1.25, 10, 0.125, 0, 1_048_576, 2048, 200_001},
	{[]string{"gemini-2.5-flash"}, 0.3, 2.5, 0.03, 0, 1_048_576, 2048, 0},
	{[]string{"gemini-3.1-pro-preview"}, 2, 12, 0.2, 0, 1_048_576, 4096, 200_001},
	{[]string{"gemini-3-flash-preview"}, 0.5, 3, 0.05, 0, 1_048_576, 0, 0},
	{[]string{"deepseek-flash"}, 0.3, 1.2, 0.006, 0, 1_000_000, 0, 0},
	{[]string{"deepseek-v4-pro"}, 1.74, 3.48, 0.145, 0, 1_000_000, 0, 0},
}

// listPriceProviders charge approximately the model vendor's list price. Other providers' prices are unknown.
var listPriceProviders = []string{
	"anthropic", "claude", "amazon-bedrock", "openai", "azure-openai", "codex", "google", "deepseek", "openrouter",
}

type bundledInfo struct {
	ModelInfo
	minPrompt int64
}

func lookUpBundledModel(routeKey RouteKey) (info bundledInfo) {
	name := canonicalizeModel(routeKey.Model)
	i := slices.IndexFunc(bundledModels, func(entry bundledModel) bool { return slices.Contains(entry.names, name) })
	if i < 0 {
		return info
	}
	entry := bundledModels[i]
	info.ContextWindow = entry.window
	info.minPrompt = entry.minPrompt
	if !slices.ContainsFunc(listPriceProviders, func(provider string) bool { return strings.HasPrefix(routeKey.Provider, provider) }) {
		return info
	}
	info.Price = model.Price{
		Rates:  model.Rates{Input: entry.input, Output: entry.output, CacheRead: entry.read, CacheWrite: entry.write},
		Source: "warmtop's table",
	}
	if entry.tierThreshold > 0 {
		tierRates := model.Rates{
			Input: 2 * entry.input, Output: 1.5 * entry.output, CacheRead: 2 * entry.read, CacheWrite: 2 * entry.write,
		}
		info.Price.Tiers = []model.Tier{{MinPromptTokens: entry.tierThreshold, Rates: tierRates}}
	}
	return info
}

// canonicalizeModel removes the vendor or region prefix and the date or revision suffix that hosts add to a model
// name.
func canonicalizeModel(name string) string {
	name = strings.ToLower(name[strings.LastIndex(name, "/")+1:])
	if start := strings.Index(name, "claude-"); start >= 0 {
		name = strings.ReplaceAll(name[start:], ".", "-")
	}
	for _, suffix := range []string{"@", ":", "-202", "-v1", "-latest"} {
		name, _, _ = strings.Cut(name, suffix)
	}
	return name
}
