package discovery

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/store"
)

// newRuntimeHome returns a home directory and a chat on each runtime.
func newRuntimeHome(t *testing.T) (home string, codex, claude *demo.Chat) {
	home = t.TempDir()
	gateway := demo.New(filepath.Join(home, ".openclaw"), demo.Options{UserHome: home, Agents: []demo.Agent{
		{ID: "coder", Model: demo.GPT, Runtime: model.Codex}, {ID: "a-main", Model: demo.Opus, Runtime: model.ClaudeCode},
	}})
	codex = gateway.NewChat("coder", "main")
	claude = gateway.NewChat("a-main", "main")
	codex.RunTurn(1_790_000_000_000, demo.Turn{})
	claude.RunTurn(1_790_000_000_000, demo.Turn{})
	for _, dir := range []string{".codex/sessions", ".claude/agents", "elsewhere/projects"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return home, codex, claude
}

func TestDiscoverRuntimeLogs(t *testing.T) {
	home, _, _ := newRuntimeHome(t)
	discover := func(env gatewayconfig.Env, tree gatewayconfig.Tree) (results []string) {
		env["HOME"] = home
		stateDir := ResolveStateDirs(nil, nil, env)[0]
		gatewayConfig := stateDir.LoadConfig(nil).Config
		gatewayConfig.Tree = tree
		var layout Layout
		stateDir.discoverRuntimeLogs(&layout, gatewayConfig)
		for _, location := range layout.Locations {
			for _, source := range location.openLogs(store.Options{}).ScanChanges(store.FullScan).Sources {
				results = append(results, "a log of "+source.Agent)
			}
			results = append(results, fmt.Sprint(filepath.ToSlash(strings.TrimPrefix(location.Path, home)), " ", location.IsShared))
		}
		return results
	}
	agentLogs := []string{"a log of coder", "/.openclaw/agents/coder/agent/codex-home/sessions false"}
	if actual := discover(gatewayconfig.Env{}, nil); !slices.Equal(actual, append(agentLogs, "a log of a-main", "/.claude/projects true")) {
		t.Errorf("by default: %q", actual)
	}
	userScope := gatewayconfig.Tree{"homeScope": "user"}
	for _, key := range []string{"appServer", "config", "codex", "entries", "plugins"} {
		userScope = gatewayconfig.Tree{key: userScope}
	}
	actual := discover(gatewayconfig.Env{"CLAUDE_CONFIG_DIR": "~/elsewhere"}, userScope)
	if !slices.Equal(actual, append(agentLogs, "/.codex/sessions true", "/elsewhere/projects true")) {
		t.Errorf("with other homes: %q", actual)
	}
}

func TestAddExplicitLogs_DetectsRuntime(t *testing.T) {
	home, codex, claude := newRuntimeHome(t)
	for path, expected := range map[string]string{
		codex.LogPath():                model.Codex,
		filepath.Dir(codex.LogPath()):  model.Codex,
		claude.LogPath():               model.ClaudeCode,
		filepath.Dir(claude.LogPath()): model.ClaudeCode,
		filepath.Join(home, ".claude"): model.ClaudeCode,
		filepath.Join(home, ".openclaw/agents/coder/agent/codex-home"): model.Codex,
		filepath.Join(home, ".openclaw/agents/coder"):                  "",
		filepath.Join(home, ".openclaw"):                               "",
		filepath.Dir(claude.Path()):                                    "",
		claude.Path():                                                  "",
		home:                                                           "",
	} {
		var layout Layout
		layout.addExplicitLogs(path)
		actual := ""
		for _, location := range layout.Locations {
			for _, source := range location.openLogs(store.Options{}).ScanChanges(store.FullScan).Sources {
				actual += source.Runtime
			}
		}
		if actual != expected || isRuntimePath(path) != (expected != "") {
			t.Errorf("%s: got logs of %q, expected %q", path, actual, expected)
		}
	}
}
