//go:build unix

package discovery

import (
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/gatewayconfig"
)

func TestDiscoverStores_FindsSelectedStores(t *testing.T) {
	home := createHome(t, "state/agents/a/sessions/s.jsonl", "state/agents/b/agent/openclaw-agent.sqlite", "state/logs/cache-trace.jsonl",
		"state/custom/c/sessions.json", "state/registered.sqlite", "outside.sqlite", "export.jsonl")
	transcripts := StoreLocation{Kind: TranscriptDir, Path: "state/agents/a/sessions", Agent: "a", EntriesFile: entriesName}
	database := StoreLocation{Kind: Database, Path: "state/agents/b/agent/openclaw-agent.sqlite", Agent: "b"}
	trace := StoreLocation{Kind: Trace, Path: "state/logs/cache-trace.jsonl"}
	for name, test := range map[string]struct {
		path, customStore  string
		databases          map[string]string
		expected           []StoreLocation
		expectedErrorCount int
	}{
		"state directory": {path: "~/state", expected: []StoreLocation{transcripts, database, trace}},
		"one agent":       {path: "~/state/agents/b", expected: []StoreLocation{database, trace}},
		"custom store": {
			path: "~/state", customStore: "custom/{agentId}/sessions.json",
			expected: []StoreLocation{{Kind: TranscriptDir, Path: "state/custom/c", Agent: "c", EntriesFile: entriesName}, transcripts, database, trace},
		},
		"registered databases of a copy": {
			path: "~/state", databases: map[string]string{"registered.sqlite": "d", "~/outside.sqlite": "e"},
			expected: []StoreLocation{transcripts, database, {Kind: Database, Path: "state/registered.sqlite", Agent: "d"}, trace},
		},
		"standalone transcript": {path: "~/export.jsonl", expected: []StoreLocation{{Kind: SingleFile, Path: "export.jsonl", EntriesFile: entriesName}}},
		"standalone database":   {path: "~/outside.sqlite", expected: []StoreLocation{{Kind: Database, Path: "outside.sqlite"}}},
		"missing file":          {path: "~/missing.jsonl", expectedErrorCount: 1},
		"missing directory":     {path: "~/missing", expectedErrorCount: 1},
	} {
		stateDir := ResolveStateDirs([]string{test.path}, nil, gatewayconfig.Env{"HOME": home})[0]
		gatewayConfig := stateDir.LoadConfig(nil).Config
		gatewayConfig.Session.Store = test.customStore
		layout := stateDir.DiscoverStores(gatewayConfig, test.databases)
		for i := range layout.Locations {
			layout.Locations[i].Path = strings.TrimPrefix(layout.Locations[i].Path, home+"/")
		}
		if !slices.EqualFunc(layout.Locations, test.expected, StoreLocation.Equal) || len(layout.ReadErrors) != test.expectedErrorCount {
			t.Errorf("%s: locations = %+v with errors %v, expected %+v with %d errors", name, layout.Locations, layout.ReadErrors, test.expected, test.expectedErrorCount)
		}
	}
}
