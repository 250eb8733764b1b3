//go:build unix

package discovery

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/gatewayconfig"
)

// createHome returns a home directory that contains an empty file at each of paths.
func createHome(t *testing.T, paths ...string) (home string) {
	t.Helper()
	home = t.TempDir()
	for _, path := range paths {
		path = filepath.Join(home, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestResolveStateDirs_GroupsAndLabelsPaths(t *testing.T) {
	home := createHome(t, ".openclaw/agents/main/sessions/a.jsonl", ".openclaw-work/openclaw.json", "x/state/openclaw.json", "y/state/openclaw.json", "export.jsonl")
	for name, test := range map[string]struct{ paths, profiles, expected string }{
		"default":          {"", "", `"" ~/.openclaw whole=true []`},
		"parent directory": {"~", "", `"" ~/.openclaw whole=true []`},
		"config file":      {"~/x/state/openclaw.json", "", `"" ~/x/state whole=true []`},
		"agent directory":  {"~/.openclaw/agents/main", "", `"" ~/.openclaw whole=false [~/.openclaw/agents/main]`},
		"duplicate":        {"~/.openclaw-work", "work", `"" ~/.openclaw-work whole=true []`},
		"standalone file":  {"~/export.jsonl", "", `""  whole=false [~/export.jsonl]`},
		"gateway and file": {"~/export.jsonl", "work", `"" ~/.openclaw-work whole=true [~/export.jsonl]`},
		"two profiles":     {"", "default work", `"default" ~/.openclaw whole=true []; "work" ~/.openclaw-work whole=true []`},
		"equal base names": {"~/x/state ~/y/state", "", `"x" ~/x/state whole=true []; "y" ~/y/state whole=true []`},
	} {
		var results []string
		for _, stateDir := range ResolveStateDirs(strings.Fields(test.paths), strings.Fields(test.profiles), gatewayconfig.Env{"HOME": home}) {
			results = append(results, fmt.Sprintf("%q %s whole=%t %v", stateDir.Label, stateDir.Root, stateDir.IsWhole, stateDir.ExplicitPaths))
		}
		if actual := strings.ReplaceAll(strings.Join(results, "; "), home, "~"); actual != test.expected {
			t.Errorf("%s: state directories = %s, expected %s", name, actual, test.expected)
		}
	}
}

func TestRebase_MapsRecordedPathsIntoCopy(t *testing.T) {
	home := createHome(t, "copy/logs/trace.jsonl")
	stateDir := &StateDirectory{Root: filepath.Join(home, "copy"), Env: gatewayconfig.Env{"HOME": home}}
	for recorded, expected := range map[string]string{
		"~/copy/missing":                   "~/copy/missing",
		"logs/missing":                     "~/copy/logs/missing",
		"/home/node/.openclaw/workspace":   "~/copy/workspace",
		`C:\Users\node\.clawdbot\agents\a`: "~/copy/agents/a",
		"/volume/data/logs/trace.jsonl":    "~/copy/logs/trace.jsonl",
		"/volume/data/missing":             "/volume/data/missing",
		"~/copy-2/missing":                 "~/copy-2/missing",
	} {
		if actual := strings.Replace(stateDir.Rebase(recorded), home, "~", 1); actual != expected {
			t.Errorf("Rebase(%q) = %q, expected %q", recorded, actual, expected)
		}
	}
}
