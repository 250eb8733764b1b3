// Package claudecode finds and decodes Claude Code's logs.
package claudecode

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

// Runtime describes Claude Code.
var Runtime = &decode.Runtime{
	Name:        model.ClaudeCode,
	ListHomes:   listHomes,
	LogDirs:     []string{"projects"},
	MaxDepth:    5,
	IsLogName:   isLogName,
	IsLogLine:   isLogLine,
	WrapBuilder: func(builder *decode.RecordBuilder) decode.Decoder { return &logDecoder{RecordBuilder: builder} },
}

func listHomes(gateway decode.GatewayEnvironment) []decode.RuntimeHome {
	home := decode.RuntimeHome{
		Path:         cmp.Or(strings.TrimSpace(gateway.Env["CLAUDE_CONFIG_DIR"]), filepath.Join(gateway.UserHome, ".claude")),
		AgentSubdirs: map[string]string{},
	}
	for _, agent := range gateway.Agents {
		home.AgentSubdirs[agent.ID] = strings.Map(replaceNonAlphanumeric, agent.Workspace)
	}
	return []decode.RuntimeHome{home}
}

// replaceNonAlphanumeric is the mapping with which Claude Code derives a project directory name from its working
// directory.
func replaceNonAlphanumeric(r rune) rune {
	if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
		return r
	}
	return '-'
}

func isLogName(name string) bool {
	return strings.HasSuffix(name, ".jsonl") && !strings.HasPrefix(name, ".") && name != "history.jsonl" && name != "journal.jsonl"
}

// isLogLine reports whether line is a conversation row. No OpenClaw file has this combination of keys.
func isLogLine(line []byte) bool {
	var j decode.JSONReader
	keys := map[string]bool{}
	err := j.ReadDocument(line, func(key []byte) {
		keys[string(key)] = true
		j.Skip()
	})
	return err == nil && keys["type"] && keys["sessionId"] && (keys["uuid"] || keys["message"] || keys["operation"])
}
