// Package codex finds and decodes Codex's rollouts.
package codex

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

// Runtime describes Codex.
var Runtime = &decode.Runtime{
	Name:        model.Codex,
	ListHomes:   listHomes,
	LogDirs:     []string{"sessions", "archived_sessions"},
	MaxDepth:    3,
	IsLogName:   isLogName,
	IsLogLine:   isLogLine,
	WrapBuilder: func(builder *decode.RecordBuilder) decode.Decoder { return &rolloutDecoder{RecordBuilder: builder} },
}

func listHomes(gateway decode.GatewayEnvironment) (homes []decode.RuntimeHome) {
	for _, agent := range gateway.Agents {
		homes = append(homes,
			decode.RuntimeHome{Path: filepath.Join(agent.Dir, "codex-home"), Agent: agent.ID},
			decode.RuntimeHome{Path: filepath.Join(agent.Dir, "cli-auth", "codex", "*"), Agent: agent.ID})
	}
	userHome := cmp.Or(strings.TrimSpace(gateway.Env["CODEX_HOME"]), filepath.Join(gateway.UserHome, ".codex"))
	return append(homes, decode.RuntimeHome{Path: userHome, IsFallback: getHomeScope(gateway.Config) != "user"})
}

func getHomeScope(tree map[string]any) string {
	server := tree
	for _, key := range []string{"plugins", "entries", "codex", "config", "appServer"} {
		server, _ = server[key].(map[string]any)
	}
	scope, _ := server["homeScope"].(string)
	return scope
}

func isLogName(name string) bool {
	return strings.HasPrefix(name, "rollout-") && strings.HasSuffix(strings.TrimSuffix(name, ".zst"), ".jsonl")
}

func isLogLine(line []byte) bool {
	var j decode.JSONReader
	var row envelope
	err := row.parse(&j, line)
	_, ok := getRowHandler(row.kind)
	return err == nil && ok && row.payload != nil
}
