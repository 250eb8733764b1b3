package gatewayconfig_test

import (
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/gatewayconfig"
)

func parseFragment(t *testing.T, text string) gatewayconfig.Tree {
	t.Helper()
	tree, err := gatewayconfig.ParseFragment("fragment.json5", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestLoad_InvalidIncludeIsIsolated(t *testing.T) {
	files := map[string]string{
		"openclaw.json": `{agents: {$include: "agents.json"}, cron: {$include: "cron.json"}, session: {$include: "gone.json"}}`,
		"agents.json":   `{defaults: {userTimezone: "Asia/Tokyo"}} // the last line`,
		"cron.json":     "{\n\nenabled: }",
	}
	tree, fileErrors := gatewayconfig.Load("openclaw.json", func(path string) ([]byte, error) {
		if text, ok := files[filepath.Base(path)]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	})
	lines := map[string]int64{}
	for _, fileErr := range fileErrors {
		lines[filepath.Base(fileErr.Path)] = fileErr.Line
	}
	if gatewayconfig.GetPath(tree, "agents.defaults.userTimezone") != "Asia/Tokyo" || !reflect.DeepEqual(lines, map[string]int64{"cron.json": 3, "gone.json": 0}) {
		t.Errorf("tree = %v with errors on lines %v, expected the time zone and errors in cron.json and gone.json", tree, lines)
	}
}

func TestResolve_TypeErrorIsIsolated(t *testing.T) {
	tree := parseFragment(t, `{agents: {defaults: {contextTokens: "many", model: {primary: "${MODEL}"}, workspace: "${GONE}"}}}`)
	resolved, err := gatewayconfig.Resolve(tree, gatewayconfig.Env{"MODEL": "anthropic/opus"})
	if err == nil || !strings.Contains(err.Error(), "contexttokens cannot be a string") {
		t.Errorf("error = %v, expected a type error for contextTokens", err)
	}
	if resolved.Agents.Defaults.Model != "anthropic/opus" || !slices.Equal(resolved.UnsetVariables, []string{"GONE"}) {
		t.Errorf("model = %q and unset = %q, expected anthropic/opus and GONE", resolved.Agents.Defaults.Model, resolved.UnsetVariables)
	}
}

func TestOverlay_MergesAgentsByID(t *testing.T) {
	const text = `{agents: {list: [{id: "a", workspace: "w", tools: {deny: ["exec"]}}, {id: "b"}]}}`
	base := parseFragment(t, text)
	actual := gatewayconfig.Overlay(base, parseFragment(t, `{agents: {list: [{id: "a", tools: {deny: ["cron"]}}, {id: "c"}]}}`))
	expected := parseFragment(t, `{agents: {list: [{id: "a", workspace: "w", tools: {deny: ["cron"]}}, {id: "b"}, {id: "c"}]}}`)
	if !reflect.DeepEqual(actual, expected) || !reflect.DeepEqual(base, parseFragment(t, text)) {
		t.Errorf("Overlay = %v with base %v, expected %v and an unchanged base", actual, base, expected)
	}
}

func TestListAgents_NormalizesIDs(t *testing.T) {
	for _, text := range []string{
		`{agents: {list: [{id: "Night Shift!", workspace: "w"}]}}`, `{agents: {entries: {"Night Shift!": {workspace: "w"}}}}`,
	} {
		resolved, err := gatewayconfig.Resolve(parseFragment(t, text), nil)
		if err != nil || resolved.ListAgents()[0].ID != "night-shift" || resolved.GetAgentBlock("night-shift")["workspace"] != "w" {
			t.Errorf("%s: agents = %+v (error %v), expected night-shift", text, resolved.ListAgents(), err)
		}
	}
}
