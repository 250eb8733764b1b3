package gatewayconfig_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

func newResolverForRelease(t *testing.T, release, text string) *gatewayconfig.Resolver {
	t.Helper()
	return newResolver(t, `meta: {lastTouchedVersion: "`+release+`"},`+text)
}

// assertByRelease compares the result of evaluate on 2026.7.1, 2026.8.2 and 2026.9.6 with expected.
func assertByRelease(t *testing.T, text, expected string, evaluate func(*gatewayconfig.Resolver) any) {
	t.Helper()
	var actual []any
	for _, release := range []string{"2026.7.1", "2026.8.2", "2026.9.6"} {
		actual = append(actual, evaluate(newResolverForRelease(t, release, text)))
	}
	if fmt.Sprint(actual) != "["+expected+"]" {
		t.Errorf("%s: got %v, expected %s", text, actual, expected)
	}
}

func TestSupportsSetting_ByReleaseAndRuntime(t *testing.T) {
	claude := gatewayconfig.RouteKey{Provider: "anthropic", Model: "claude-opus-5"}
	codex := gatewayconfig.RouteKey{Provider: "openai", Model: "gpt-5.5", Runtime: model.Codex}
	for _, test := range []struct {
		routeKey gatewayconfig.RouteKey
		setting  gatewayconfig.Setting
		expected string
	}{
		{claude, gatewayconfig.ToolResultMaxChars, "true false false"},
		{claude, gatewayconfig.TraceOptions, "true false false"},
		{claude, gatewayconfig.LongRetention, "true true true"},
		{gatewayconfig.RouteKey{Provider: "openai", Model: "gpt-5.4"}, gatewayconfig.ContextPruning, "false false true"},
		{gatewayconfig.RouteKey{Provider: "openai", Model: "gpt-5.4"}, gatewayconfig.LongRetention, "true true true"},
		{gatewayconfig.RouteKey{Provider: "openai", Model: "gpt-5.4-mini"}, gatewayconfig.LongRetention, "false false false"},
		{codex, gatewayconfig.CacheRetention, "false false false"},
		{codex, gatewayconfig.ContextPruning, "false false false"},
		{gatewayconfig.RouteKey{Provider: "claude-cli", Model: "claude-opus-5", Runtime: model.ClaudeCode}, gatewayconfig.CacheRetention, "false false false"},
	} {
		assertByRelease(t, "", test.expected, func(g *gatewayconfig.Resolver) any {
			return g.SupportsSetting(g.ResolveRoute(test.routeKey), test.setting)
		})
	}
}

func TestResolver_ByRelease(t *testing.T) {
	retention := func(key string) func(*gatewayconfig.Resolver) any {
		return func(g *gatewayconfig.Resolver) any { return g.GetRouteByName("main", key).Retention }
	}
	alias := apiKeyConfig + `, agents: {defaults: {model: {primary: "opus"}, params: {cacheRetention: "long"}}}`
	assertByRelease(t, alias, "claude-opus-4-8 claude-opus-5 claude-opus-5", func(g *gatewayconfig.Resolver) any { return g.GetPrimaryRoute("main").Model })
	assertByRelease(t, alias, "short short short", retention("opus"))
	assertByRelease(t, alias, "short short short", retention("anthropic/claude-sonnet-4-6"))
	assertByRelease(t, alias, "long long long", retention("anthropic/claude-haiku-4-5"))
	assertByRelease(t, `agents: {entries: {main: {models: {"`+opus+`": {params: {cacheRetention: "long"}}}}}}`, "short short long", retention(opus))
	assertByRelease(t, `agents: {defaults: {model: "Big", models: {"hub/x": {alias: "big"}}}}`, "hub/x hub/x hub/x",
		func(g *gatewayconfig.Resolver) any { return g.GetPrimaryRoute("main").Name() })
	assertByRelease(t, `agents: {defaults: {contextTokens: 9000, params: {context1m: true}}}`, "9000 1000000 200000",
		func(g *gatewayconfig.Resolver) any {
			return g.GetRouteByName("main", "anthropic/claude-sonnet-4-5").ContextWindow
		})
	assertByRelease(t, "", "true false false", func(g *gatewayconfig.Resolver) any { return slices.Contains(g.ListPromptFiles(), "TOOLS.md") })
	assertByRelease(t, "", "20000 20000 20000", func(g *gatewayconfig.Resolver) any { return g.ResolveLimits("main").FileChars })
	threshold := func(g *gatewayconfig.Resolver) any {
		return g.ResolvePruning(g.GetRouteByName("main", opus)).ComputeThreshold(100_000)
	}
	assertByRelease(t, apiKeyConfig, "30000 30000 50000", threshold)
	assertByRelease(t, oauthConfig, "30000 30000 30000", threshold)
}

func TestDiagnoseConfig_RetiredKeys(t *testing.T) {
	const text = `models: {pricing: {enabled: false}}, agents: {defaults: {contextTokens: 5}, entries: {Ops: {contextLimits: {toolResultMaxChars: 9}}}}`
	const expectedKeys = "[models.pricing retired-key agents.defaults.contextTokens ignored-key agents.entries.ops.contextLimits.toolResultMaxChars retired-key]"
	assertByRelease(t, text, "[] "+expectedKeys+" "+expectedKeys, func(g *gatewayconfig.Resolver) any {
		var keys []string
		for _, diagnostic := range g.DiagnoseConfig(nil) {
			keys = append(keys, diagnostic.Setting, string(diagnostic.Code))
		}
		return keys
	})
}

func TestResolver_MultipleAgents(t *testing.T) {
	newMultiAgentResolver := func(defaults string) *gatewayconfig.Resolver {
		return newResolverForRelease(t, "2026.9.6", `agents: {defaults: {`+defaults+`}, entries: {a: {default: true}, b: {}, c: {workspace: "/c"}}}`)
	}
	for defaults, expected := range map[string]string{"": "workspace workspace-b /c", `workspace: "/w"`: "/w /w/b /c"} {
		if g := newMultiAgentResolver(defaults); g.GetWorkspaceDir("a")+" "+g.GetWorkspaceDir("b")+" "+g.GetWorkspaceDir("c") != expected {
			t.Errorf("expected %s, got %s for b", expected, g.GetWorkspaceDir("b"))
		}
	}
	if g := newMultiAgentResolver(`systemAgent: {agentId: "B"}`); g.ResolveHeartbeat("a").Interval != 0 || g.ResolveHeartbeat("b").Interval != 30*time.Minute {
		t.Errorf("heartbeat of b = %+v, expected 30m for the system agent only", g.ResolveHeartbeat("b"))
	}
}
