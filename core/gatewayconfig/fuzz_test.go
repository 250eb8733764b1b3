package gatewayconfig_test

import (
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/themes"
)

// FuzzSettings parses one input as OpenClaw's config, as a fragment and as the user config.
func FuzzSettings(f *testing.F) {
	f.Add([]byte(`{$include: ['a'], env: {A: 'x'}, agents: {defaults: {model: {primary: 'anthropic/m'}, params: {cacheRetention: "${A}"}, // note
		heartbeat: {every: 5, activeHours: {start: '08:00', end: '24:00', timezone: 'UTC'}}}, list: [{id: 'A b', models: {'x/y': {params: {a: 1}}}}]},
		auth: {profiles: {a: {provider: 'anthropic', mode: 'oauth'}}}, models: {providers: {anthropic: {baseUrl: 'http://h', models: [{id: 'm', cost: {input: 1}}]}}}}`))
	f.Add([]byte("theme: own\nthemes:\n  own: {base: dark, read: {dark: '#fff', light: 3}}\nttls: {anthropic: 5m}\nprices:\n  m: {input: 1}\nalerts: {command: [a], contextFull: 0.5}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		userConfig, err := userconfig.Parse(text)
		if err != nil {
			userConfig = userconfig.Default()
		} else if themeSet, err := themes.Load(userConfig.Themes); err == nil {
			for _, name := range themeSet.Names() {
				themeSet.Resolve(name, themes.Light)
			}
		}
		tree, _ := gatewayconfig.Load("config", func(string) ([]byte, error) { return text, nil })
		resolved, _ := gatewayconfig.Resolve(tree, gatewayconfig.Env{})
		resolver := gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: resolved, HasConfig: true, UserConfig: userConfig})
		if fragment, err := gatewayconfig.ParseFragment("fragment.yaml", text); err == nil {
			resolver, _ = resolver.WithFragment(fragment)
		}
		findings := resolver.DiagnoseConfig(nil)
		for _, agent := range append(resolver.ListAgentIDs(), "main") {
			route := resolver.ResolveRoute(gatewayconfig.RouteKey{Agent: agent, Provider: "anthropic", Model: "m"})
			findings = append(findings, resolver.DiagnoseRoute(agent, route, true)...)
			if route.TTL < 0 || resolver.ResolveHeartbeat(agent).Interval < 0 || resolver.ResolvePruning(route).MinIdleTime <= 0 {
				t.Fatalf("a negative duration for %s", agent)
			}
		}
		for _, finding := range findings {
			if strings.ContainsAny(finding.Setting+finding.Value, "\x1b\a\n") {
				t.Fatalf("control characters in %+v", finding)
			}
		}
	})
}
