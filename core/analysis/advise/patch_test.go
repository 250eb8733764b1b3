package advise_test

import (
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/analysis/advise"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/internal/fixture"
	"github.com/warmtop/warmtop/model"
)

const (
	primaryModelConfig = `model: "anthropic/claude-opus-4-6"`
	apiKeyConfig       = `auth: {profiles: {a: {provider: "anthropic", mode: "api_key"}}}, `
	longRetentionJSON  = `params:{cacheRetention:long}`
)

var isolatedHeartbeat = gatewayconfig.Tree{"isolatedSession": true}

func desireLongRetention(gateway *gatewayconfig.Resolver) advise.DesiredSettings {
	route := gateway.ResolveRoute(gatewayconfig.RouteKey{Agent: "main", Provider: "anthropic", Model: "claude-opus-4-6"})
	return advise.DesiredSettings{Agent: "main", Retention: model.Long, Routes: []*model.Route{route}}
}

// compactJSON removes the whitespace and quotes from text.
func compactJSON(text string) string {
	return strings.NewReplacer(" ", "", "\n", "", `"`, "").Replace(text)
}

func assertPatch(t *testing.T, name string, actual advise.Patch, apply, undo string) {
	t.Helper()
	if compactJSON(actual.Apply) != apply || compactJSON(actual.Undo) != undo || actual.ManualEdits != nil {
		t.Errorf("%s: unexpected patch: apply %s, undo %s, manual edits %v", name, compactJSON(actual.Apply), compactJSON(actual.Undo), actual.ManualEdits)
	}
}

func TestBuildPatch_RetentionPath(t *testing.T) {
	for name, c := range map[string]struct {
		release             gatewayconfig.Release
		config, apply, undo string
	}{
		"no models map is created, since it would be an allowlist": {
			"2026.7.1", `agents: {defaults: {` + primaryModelConfig + `}}`, `{agents:{defaults:{` + longRetentionJSON + `}}}`, `{agents:{defaults:{params:null}}}`,
		},
		"only a listed model is changed": {
			"2026.7.1", `agents: {defaults: {models: {"anthropic/claude-opus-4-6": {params: {cacheRetention: "short"}}, "openai/gpt-5.4": {}}}}`,
			`{agents:{defaults:{models:{anthropic/claude-opus-4-6:{` + longRetentionJSON + `}}}}}`,
			`{agents:{defaults:{models:{anthropic/claude-opus-4-6:{params:{cacheRetention:short}}}}}}`,
		},
		"an injected short overrides the defaults": {
			"2026.9.6", apiKeyConfig + `agents: {defaults: {` + primaryModelConfig + `}}`, `{agents:{entries:{main:{` + longRetentionJSON + `}}}}`, `{agents:{entries:null}}`,
		},
		"a list is repeated whole": {
			"2026.7.1", `agents: {list: [{id: "Main", workspace: "${DIR}", tools: {deny: ["exec"]}}, {id: "b"}]}`,
			`{agents:{list:[{id:Main,` + longRetentionJSON + `,tools:{deny:[exec]},workspace:${DIR}},{id:b}]}}`,
			`{agents:{list:[{id:Main,tools:{deny:[exec]},workspace:${DIR}},{id:b}]}}`,
		},
		"a fallback to OpenAI stays on its runtime": {
			"2026.9.6", `agents: {defaults: {model: {primary: "anthropic/claude-opus-4-6", fallbacks: ["openai/gpt-5.4"]}}}`,
			`{agents:{entries:{main:{models:{anthropic/claude-opus-4-6:{` + longRetentionJSON + `}}}}}}`, `{agents:{entries:null}}`,
		},
	} {
		gateway := fixture.NewResolver(t, c.release, c.config)
		assertPatch(t, name, advise.BuildPatch(gateway, []advise.DesiredSettings{desireLongRetention(gateway)}), c.apply, c.undo)
	}
}

func TestCanSetRetention_NoSafePath(t *testing.T) {
	gateway := fixture.NewResolver(t, "2026.8.2", `agents: {defaults: {model: {primary: "anthropic/claude-opus-4-6", fallbacks: ["openai/gpt-5.4"]}}}`)
	if advise.CanSetRetention(gateway, desireLongRetention(gateway)) {
		t.Error("CanSetRetention = true, expected false")
	}
}

func TestBuildPatch_PreservesOtherHeartbeats(t *testing.T) {
	gateway := fixture.NewResolver(t, "2026.9.6", `agents: {defaults: {heartbeat: {every: "30m"}}, entries: {a: {}, b: {}, main: {}}}`)
	assertPatch(t, "two of three", advise.BuildPatch(gateway, []advise.DesiredSettings{{Agent: "main", Heartbeat: isolatedHeartbeat}, {Agent: "a", Heartbeat: isolatedHeartbeat}}),
		`{agents:{entries:{a:{heartbeat:{isolatedSession:true}},b:{heartbeat:{}},main:{heartbeat:{isolatedSession:true}}}}}`,
		`{agents:{entries:{a:{heartbeat:null},b:{heartbeat:null},main:{heartbeat:null}}}}`)
}

func TestBuildPatch_EnablesNoOtherHeartbeats(t *testing.T) {
	gateway := fixture.NewResolver(t, "2026.7.1", `agents: {list: [{id: "main"}, {id: "b"}]}`)
	assertPatch(t, "only the default agent has one", advise.BuildPatch(gateway, []advise.DesiredSettings{{Agent: "main", Heartbeat: isolatedHeartbeat}}),
		`{agents:{list:[{heartbeat:{isolatedSession:true},id:main},{id:b}]}}`, `{agents:{list:[{id:main},{id:b}]}}`)
}

func TestBuildPatch_OmitsSensitiveList(t *testing.T) {
	for _, field := range []string{
		`memorySearch: {remote: {apiKey: "hunter2"}}`, `sandbox: {docker: {env: {name: "hunter2"}}}`, `heartbeat: {prompt: "log in with hunter2"}`,
		`identity: {avatar: "https://me:hunter2@example.com/a.png"}`, `someday: "hunter2"`, `name: "hunter2-is-the-token"`,
	} {
		gateway := fixture.NewResolver(t, "2026.7.1", `gateway: {auth: {token: "hunter2-is-the-token"}}, agents: {list: [{id: "main"}, {id: "b", `+field+`}]}`)
		actual := advise.BuildPatch(gateway, []advise.DesiredSettings{desireLongRetention(gateway)})
		if actual.Apply+actual.Undo != "" || actual.ManualEditReason != advise.SensitiveList || len(actual.ManualEdits) != 1 || actual.ManualEdits[0].Agent != "main" {
			t.Errorf("%s: patch = %+v, expected only one manual edit", field, actual)
		}
	}
}

func TestBuildPatch_PatchesDefaultsDespiteSensitiveList(t *testing.T) {
	gateway := fixture.NewResolver(t, "2026.7.1", `agents: {list: [{id: "main", params: {cacheRetention: "short"}, someday: "hunter2"}]}`)
	desired := desireLongRetention(gateway)
	desired.Heartbeat = isolatedHeartbeat
	actual := advise.BuildPatch(gateway, []advise.DesiredSettings{desired})
	if compactJSON(actual.Apply) != `{agents:{defaults:{heartbeat:{isolatedSession:true}}}}` || len(actual.ManualEdits) != 1 {
		t.Errorf("patch = %+v, expected the heartbeat in the patch and one manual edit", actual)
	}
}

func TestBuildPatch_ManualEditReasons(t *testing.T) {
	for reason, gateway := range map[advise.ManualEditReason]*gatewayconfig.Resolver{
		advise.NoConfig:       fixture.NewResolver(t, "", ""),
		advise.NoPatchCommand: fixture.NewResolver(t, "2026.4.27", `agents: {}`),
		advise.Redacted:       fixture.NewResolver(t, "2026.9.6", `agents: {}`).Redact(redact.New(func() []byte { return []byte("key") })),
	} {
		if actual := advise.BuildPatch(gateway, []advise.DesiredSettings{desireLongRetention(gateway)}); actual.Apply != "" || actual.ManualEditReason != reason {
			t.Errorf("expected reason %s, got %+v", reason, actual)
		}
	}
}

func TestIsModelAvailable(t *testing.T) {
	for text, expected := range map[string]bool{
		`agents: {}`: true,
		`agents: {defaults: {models: {"anthropic/claude-opus-4-6": {}}}}`:                                         false,
		`agents: {defaults: {models: {"anthropic/claude-opus-4-6": {}}, modelPolicy: {allow: ["anthropic/*"]}}}`:  true,
		`agents: {defaults: {modelPolicy: {allow: ["opus"]}}}`:                                                    false,
		`models: {providers: {anthropic: {baseUrl: "https://relay.example", models: [{id: "claude-opus-4-6"}]}}}`: false,
	} {
		if advise.IsModelAvailable(fixture.NewResolver(t, "2026.9.6", text), &model.Route{Provider: "anthropic", Model: "claude-haiku-4-5"}) != expected {
			t.Errorf("%s: expected %v", text, expected)
		}
	}
}
