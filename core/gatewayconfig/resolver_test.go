package gatewayconfig_test

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

func loadFiles(files map[string]string) (gatewayconfig.Tree, []*gatewayconfig.FileError) {
	return gatewayconfig.Load("main", func(path string) ([]byte, error) {
		if text, exists := files[filepath.ToSlash(path)]; exists {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	})
}

func newInputs(t *testing.T, text string, env ...string) gatewayconfig.Inputs {
	t.Helper()
	variables := gatewayconfig.Env{}
	for pair := range slices.Chunk(env, 2) {
		variables[pair[0]] = pair[1]
	}
	tree, diagnostics := loadFiles(map[string]string{"main": "{" + text + "}"})
	resolved, err := gatewayconfig.Resolve(tree, variables)
	if err != nil || diagnostics != nil {
		t.Fatal(err, diagnostics)
	}
	return gatewayconfig.Inputs{
		Config: resolved, HasConfig: true, UserConfig: userconfig.Default(), Release: gatewayconfig.Release(resolved.Meta.LastTouchedVersion),
	}
}

func newResolver(t *testing.T, text string, env ...string) *gatewayconfig.Resolver {
	t.Helper()
	return gatewayconfig.NewResolver(newInputs(t, text, env...))
}

const (
	opus         = "anthropic/claude-opus-4-6"
	longConfig   = `agents: {defaults: {params: {cacheRetention: "long"}}}`
	apiKeyConfig = `auth: {profiles: {a: {provider: "anthropic", mode: "api_key"}}}`
	oauthConfig  = `auth: {profiles: {a: {provider: "anthropic", mode: "oauth"}}}`
)

func formatProvider(name, fields string) string {
	return `models: {providers: {"` + name + `": {` + fields + `}}},`
}

func TestResolveRoute_RetentionAndTTL(t *testing.T) {
	const short, hour = 5 * time.Minute, time.Hour
	envLong := []string{"OPENCLAW_CACHE_RETENTION", "long"}
	layered := `agents: {defaults: {params: {cacheRetention: "none"}, models: {"` + opus +
		`": {params: {cacheRetention: "long"}}}}, list: [{id: "main", params: {%s}}]}`
	for _, test := range []struct {
		name, config, route string
		env                 []string
		retention           model.Retention
		ttl                 time.Duration
	}{
		{"unset is short", "", opus, nil, model.Short, short},
		{"Vertex", longConfig, "anthropic-vertex/claude-opus-4-6", nil, model.Long, hour},
		{
			"the model's entry beats the defaults, and other keys are inherited",
			strings.Replace(layered, "%s", "temperature: 1", 1), opus, nil, model.Long, hour,
		},
		{"the agent beats both", strings.Replace(layered, "%s", `cacheRetention: "short"`, 1), opus, nil, model.Short, short},
		{
			"an invalid value masks lower layers", strings.Replace(layered, "%s", `cacheRetention: "standard"`, 1), opus,
			nil, model.Short, short,
		},
		{"legacy key", `agents: {defaults: {params: {cacheControlTtl: "1h"}}}`, opus, nil, model.Long, hour},
		{
			"injected short", apiKeyConfig + `, agents: {defaults: {model: "` + opus + `", params: {cacheRetention: "long"}}}`, opus,
			nil, model.Short, short,
		},
		{"variable on Anthropic's host", "", opus, envLong, model.Long, hour},
		{
			"variable on a Vertex region", formatProvider("anthropic-vertex", `baseUrl: "https://us-east5-aiplatform.googleapis.com"`),
			"anthropic-vertex/claude-opus-4-6", envLong, model.Long, hour,
		},
		{"variable elsewhere", formatProvider("anthropic", `baseUrl: "https://proxy.example"`), opus, envLong, model.Short, short},
		{
			"variable defeated by any parameter", `agents: {defaults: {params: {temperature: 1}}}`, opus,
			envLong, model.Short, short,
		},
		{"Bedrock Claude, unset", "", "amazon-bedrock/us.anthropic.claude-opus-4-6-v1", nil, model.Unset, short},
		{"Bedrock Claude", longConfig, "amazon-bedrock/global.anthropic.claude-opus-4-6-v1", nil, model.Long, hour},
		{"Bedrock Nova", longConfig, "amazon-bedrock/amazon.nova-pro-v1:0", nil, model.Unset, 0},
		{"profile ARN, unset", "", "amazon-bedrock/arn:aws:bedrock:eu:1:application-inference-profile/x", nil, model.Unset, 0},
		{
			"profile ARN, explicit", longConfig, "amazon-bedrock/arn:aws:bedrock:eu:1:application-inference-profile/x",
			nil, model.Long, hour,
		},
		{"other Anthropic endpoint", formatProvider("mini", `api: "anthropic-messages"`) + longConfig, "mini/m2", nil, model.Long, hour},
		{"OpenAI, unset", "", "openai/gpt-5.4", nil, model.Unset, 0},
		{"OpenAI, long", longConfig, "openai/gpt-5.4", nil, model.Long, model.Day},
		{"OpenAI, none", `agents: {defaults: {params: {cacheRetention: "none"}}}`, "openai/gpt-5.4", nil, model.None, 0},
		{"GPT-5.6", "", "openai/gpt-5.6-sol", nil, model.Unset, 30 * time.Minute},
		{"proxy with no cache key", formatProvider("p", `api: "openai-completions"`) + longConfig, "p/m", nil, model.Unset, 0},
		{
			"proxy with a cache key", formatProvider("p",
				`api: "openai-completions", models: [{id: "m", compat: {supportsPromptCacheKey: true}}]`) + longConfig, "p/m", nil,
			model.Long, model.Day,
		},
		{
			"Together refuses long", formatProvider("together",
				`api: "openai-completions", models: [{id: "m", compat: {supportsPromptCacheKey: true}}]`) + longConfig,
			"together/m", nil, model.Long, 0,
		},
		{"OpenRouter", longConfig, "openrouter/anthropic/claude-opus-4.6", nil, model.Long, hour},
		{
			"OpenRouter, repointed", formatProvider("openrouter", `baseUrl: "https://proxy.example"`) + longConfig,
			"openrouter/anthropic/claude-opus-4.6", nil, model.Unset, 0,
		},
		{"Gemini, long", longConfig, "google/gemini-3-flash-preview", nil, model.Long, hour},
		{
			"Gemini, short", `agents: {defaults: {params: {cacheRetention: "short"}}}`, "google/gemini-2.5-pro",
			nil, model.Short, short,
		},
		{
			"Gemini, own cache", `agents: {defaults: {params: {cacheRetention: "long", cached_content: "c"}}}`,
			"google/gemini-2.5-pro", nil, model.Unset, 0,
		},
		{"CLI backend", longConfig, "google-gemini-cli/gemini-2.5-pro", nil, model.Unset, 0},
		{"Claude Code on a plan", `agents: {defaults: {params: {cacheRetention: "none"}}}`, "claude-cli/claude-opus-4-6", nil, model.Unset, hour},
	} {
		if route := newResolver(t, test.config, test.env...).GetRouteByName("main", test.route); route.Retention != test.retention ||
			route.TTL != test.ttl {
			t.Errorf("%s: got %q for %v, expected %q for %v", test.name, route.Retention, route.TTL, test.retention, test.ttl)
		}
	}
}

func TestLoad_IncludesAndVariables(t *testing.T) {
	tree, diagnostics := loadFiles(map[string]string{
		"main":         `{$include: ["parts/a", "parts/b", "missing"], env: {vars: {KEEP: "long"}}, agents: {defaults: {heartbeat: {prompt: "$${KEEP} ${UNSET}"}}}} // end`,
		"parts/a":      `{agents: {list: [{id: " Night Shift! ", params: {$include: "params"}}]}}`,
		"parts/b":      `{agents: {list: [{id: 'ops',},]}}`,
		"parts/params": `{cacheRetention: "${KEEP}"}`,
	})
	resolved, err := gatewayconfig.Resolve(tree, nil)
	g := gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: resolved, UserConfig: userconfig.Default()})
	if err != nil || len(diagnostics) != 1 || diagnostics[0].Path != "missing" {
		t.Errorf("file errors = %v and error = %v, expected only the missing include", diagnostics, err)
	}
	if agents := g.ListAgentIDs(); !slices.Equal(agents, []string{"night-shift", "ops"}) {
		t.Errorf("agents = %q, expected night-shift and ops", agents)
	}
	if route := g.GetRouteByName("night-shift", opus); route.Retention != model.Long ||
		route.RetentionSource != "agents.list[night-shift].params" {
		t.Errorf("retention = %q from %s, expected long from the agent's params", route.Retention, route.RetentionSource)
	}
	if prompts := g.ListHeartbeatPrompts(); !slices.Equal(prompts, []string{"${KEEP} ${UNSET}"}) {
		t.Errorf("prompts = %q, expected the unsubstituted references", prompts)
	}
}

func TestLoad_RejectsOversizedConfig(t *testing.T) {
	deep := map[string]string{"main": `{$include: "x"}`}
	wide := map[string]string{"main": `{$include: [` + strings.Repeat(`"x",`, 300) + `]}`, "x": "{}"}
	for name := "x"; len(name) < 15; name += "x" {
		deep[name] = `{$include: "` + name + `x"}`
	}
	for expected, files := range map[string]map[string]string{
		"includes itself": {"main": `{a: {$include: "main"}}`},
		"10 deep":         deep,
		"256 files":       wide,
		"nested more":     {"main": "{a:" + strings.Repeat("[", 1_000_000) + strings.Repeat("]", 1_000_000) + "}"},
		"JSON5":           {"main": "{\n\na: }"},
	} {
		if _, diagnostics := loadFiles(files); len(diagnostics) != 1 || !strings.Contains(diagnostics[0].Error(), expected) {
			t.Errorf("expected %q, got %v", expected, diagnostics)
		}
	}
}

func TestResolveHeartbeat_Schedules(t *testing.T) {
	const agentList = `list: [{id: "main"}, {id: "ops"%s}]`
	formatAgents := func(ops string) string { return strings.Replace(agentList, "%s", ops, 1) }
	for config, expected := range map[string][2]time.Duration{
		`agents: {` + formatAgents("") + `}`:                                                                     {30 * time.Minute, 0},
		`agents: {defaults: {heartbeat: {every: "1h30m"}}, ` + formatAgents("") + `}`:                            {90 * time.Minute, 90 * time.Minute},
		`agents: {` + formatAgents(`, heartbeat: {every: 55}`) + `}`:                                             {0, 55 * time.Minute},
		`agents: {defaults: {heartbeat: {every: "soon"}}}`:                                                       {0, 0},
		oauthConfig + `, agents: {defaults: {}, ` + formatAgents("") + `}`:                                       {time.Hour, time.Hour},
		`meta: {lastTouchedVersion: "2026.4.27"}, agents: {defaults: {heartbeat: {}}, ` + formatAgents("") + `}`: {30 * time.Minute, 0},
	} {
		if g := newResolver(t, config); g.ResolveHeartbeat("main").Interval != expected[0] || g.ResolveHeartbeat("ops").Interval != expected[1] {
			t.Errorf("%s: got %v and %v, expected %v", config, g.ResolveHeartbeat("main").Interval, g.ResolveHeartbeat("ops").Interval, expected)
		}
	}
	hours := newResolver(t, `agents: {defaults: {userTimezone: "UTC", heartbeat: {activeHours: {start: "22:00", end: "06:00"}}}}`).ResolveHeartbeat("main").ActiveHours
	for hour, expected := range map[int]bool{21: false, 22: true, 5: true, 6: false} {
		if hours.Contains(model.ToMillis(time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC))) != expected {
			t.Errorf("at %d:00, expected active = %t", hour, expected)
		}
	}
}

func TestResolvePruning_ByRoute(t *testing.T) {
	g := newResolver(t, `agents: {defaults: {contextPruning: {mode: "cache-ttl", ttl: "20m"}}}`)
	for route, expected := range map[string]bool{
		opus: true, "openrouter/deepseek/v4": true, "openrouter/zai/glm": true, "openrouter/meta/llama": false,
	} {
		if pruning := g.ResolvePruning(g.GetRouteByName("main", route)); pruning.IsEnabled != expected || pruning.MinIdleTime != 20*time.Minute {
			t.Errorf("%s: pruning = %+v, expected enabled = %t after 20m", route, pruning, expected)
		}
	}
	if injected := newResolver(t, apiKeyConfig+`, agents: {defaults: {}}`).ResolvePruning(nil); !injected.IsEnabled || injected.MinIdleTime != time.Hour {
		t.Errorf("injected pruning = %+v, expected enabled after 1h", injected)
	}
}

func TestResolveRoute_LongContext(t *testing.T) {
	const wide = `agents: {defaults: {models: {"anthropic/claude-sonnet-4-5": {params: {context1m: true}}}}}`
	for config, expected := range map[string]int64{"": 200_000, wide: 1_000_000, oauthConfig + "," + wide: 200_000} {
		if actual := newResolver(t, config).GetRouteByName("main", "anthropic/claude-sonnet-4-5").ContextWindow; actual != expected {
			t.Errorf("%s: window = %d, expected %d", config, actual, expected)
		}
	}
}

func TestResolveRoute_PricePrecedence(t *testing.T) {
	configured := formatProvider("anthropic", `models: [{id: "claude-opus-4-6", cost: {input: 7}}]`)
	resolveRates := func(config string, hasUserPrice bool) model.Rates {
		in := newInputs(t, config)
		in.Catalog = gatewayconfig.Catalog{}
		if err := in.Catalog.Add([]byte(`{"bundle_json":"{\"pricing\":{\"anthropic/claude-opus-4-6\":{\"input\":6}}}"}`),
			"catalog"); err != nil {
			t.Fatal(err)
		}
		if hasUserPrice {
			in.UserConfig.Prices = map[string]userconfig.Price{opus: {Input: 8}}
		}
		return gatewayconfig.NewResolver(in).GetRouteByName("main", opus).Price.Rates
	}
	actual := []model.Rates{
		resolveRates(`models: {pricing: {enabled: false}}`, false), resolveRates("", false), resolveRates(configured, false), resolveRates(configured, true),
	}
	for i, rates := range actual {
		if rates.Input != float64(5+i) || rates.Output != 25 {
			t.Errorf("source %d: rates = %+v, expected input %d and output 25", i, rates, 5+i)
		}
	}
	if tiered := newResolver(t, "").GetRouteByName("main", "openai/gpt-6-sol").Price; tiered.GetRates(272_000).Input != 2 ||
		tiered.GetRates(272_001).Input != 4 {
		t.Errorf("price = %+v, expected a higher tier above 272,000 tokens", tiered)
	}
}

func TestResolveLimits_GlobalAndPerAgent(t *testing.T) {
	g := newResolver(t, `skills: {limits: {maxSkillsPromptChars: 9}}, meta: {lastTouchedVersion: "2026.4.27"},
		agents: {defaults: {contextLimits: {toolResultMaxChars: 1, memoryGetMaxChars: 2, memoryGetDefaultLines: 3, postCompactionMaxChars: 4}},
		list: [{id: "a", skillsLimits: {maxSkillsPromptChars: 5}, contextLimits: {toolResultMaxChars: 6}}]}`)
	expected := gatewayconfig.Limits{
		FileChars:           12_000,
		AllFilesChars:       60_000,
		SkillsChars:         5,
		ToolResultChars:     6,
		MemoryChars:         2,
		MemoryLines:         3,
		PostCompactionChars: 4,
		ImagePixels:         1200,
	}
	if actual := g.ResolveLimits("a"); actual != expected || g.ResolveLimits("b").SkillsChars != 9 ||
		newResolver(t, `meta: {lastTouchedVersion: "2026.9.6"}`).ResolveLimits("a").FileChars != 20_000 {
		t.Errorf("limits = %+v, expected %+v", actual, expected)
	}
}

func TestDiagnoseRoute_MisleadingSettings(t *testing.T) {
	for code, test := range map[string][2]string{
		"invalid-retention": {`agents: {defaults: {params: {cacheRetention: "standard"}}}`, opus},
		"unmatched-model":   {`agents: {defaults: {models: {"claude-opus-4-6": {params: {cacheRetention: "long"}}}}}`, opus},
		"masked-retention": {
			apiKeyConfig + `, agents: {defaults: {model: {primary: "` + opus + `"}, params: {cacheRetention: "long"}}}`, opus,
		},
		"ignored-retention": {longConfig, "amazon-bedrock/amazon.nova-pro-v1:0"},
		"absurd-price":      {formatProvider("anthropic", `models: [{id: "claude-opus-4-6", cost: {input: 0.000005}}]`), opus},
		"context1m-oauth":   {oauthConfig + `, agents: {defaults: {params: {context1m: true}}}`, opus},
		"unset-variable":    {`agents: {defaults: {workspace: "${NOWHERE}"}}`, opus},
		"":                  {longConfig, opus},
	} {
		g, codes := newResolver(t, test[0]), ""
		route := g.GetRouteByName("main", test[1])
		for _, finding := range append(g.DiagnoseConfig([]*model.Route{route}), g.DiagnoseRoute("main", route, true)...) {
			codes += string(finding.Code)
		}
		if codes != code {
			t.Errorf("expected %q, got %q", code, codes)
		}
	}
}
