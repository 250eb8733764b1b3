// Package demo is a simulated OpenClaw gateway that writes real files, for the demo and for tests.
package demo

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/warmtop/warmtop/model"
)

// The simulated models.
const (
	Opus   = "claude-opus-4-6"
	Sonnet = "claude-sonnet-4-6"
	GPT    = "gpt-5.5"
)

// jsonObject is a JSON object to be encoded.
type jsonObject = map[string]any

// Agent is one agent's settings.
type Agent struct {
	ID, Model string
	Retention model.Retention
	Heartbeat time.Duration
	// Runtime is model.Codex or model.ClaudeCode if that runtime executes the turns, and otherwise empty.
	Runtime string
}

func (a Agent) provider() string {
	if a.Runtime == model.Codex {
		return "openai"
	}
	return "anthropic"
}

func (a Agent) buildConfig() jsonObject {
	key := a.provider() + "/" + a.Model
	block := jsonObject{"model": key, "heartbeat": jsonObject{"every": model.FormatDuration(a.Heartbeat)}}
	switch a.Runtime {
	case "":
		block["params"] = jsonObject{"cacheRetention": a.Retention.String()}
	case model.ClaudeCode:
		block["models"] = jsonObject{key: jsonObject{"agentRuntime": jsonObject{"id": "claude-cli"}}}
	}
	return block
}

func (a Agent) ttl() time.Duration {
	return map[model.Retention]time.Duration{model.Short: 5 * time.Minute, model.Long: time.Hour}[a.Retention]
}

// Options select the files that a gateway writes.
type Options struct {
	Agents []Agent
	// SQLite stores sessions in agent databases, as current releases do, instead of JSONL files.
	SQLite            bool
	Trace, Trajectory bool
	// Reports adds a prompt report to each session entry.
	Reports bool
	// UserHome is the parent of the .claude directory. It defaults to the state directory.
	UserHome string
}

// Gateway writes a state directory. It records its first error for Err, and is not safe for concurrent use.
type Gateway struct {
	Options
	Dir string

	promptCache prefixCache
	stores      map[string]sessionStore
	sequence    int
	// defersEntries writes sessions.json only at Close.
	defersEntries bool
	err           error
}

// Secret is the fake API key in the simulated config.
const Secret = "demo-key-that-must-stay-private"

// New creates a state directory at dir and writes its openclaw.json.
func New(dir string, options Options) *Gateway {
	g := &Gateway{Options: options, Dir: dir, promptCache: prefixCache{}, stores: map[string]sessionStore{}}
	agents := jsonObject{}
	for _, agent := range options.Agents {
		agents[agent.ID] = agent.buildConfig()
	}
	g.replaceFile(filepath.Join(dir, "openclaw.json"), jsonObject{
		"meta": jsonObject{"lastTouchedVersion": release}, "agents": jsonObject{"entries": agents},
		"diagnostics": jsonObject{"cacheTrace": jsonObject{"enabled": options.Trace}},
		"models":      jsonObject{"providers": jsonObject{"anthropic": jsonObject{"apiKey": Secret}}},
	})
	return g
}

const release = "2026.9.6"

// Err returns the first error that occurred, or nil.
func (g *Gateway) Err() error { return g.err }

// Close closes the databases. The next write reopens them.
func (g *Gateway) Close() error {
	for agent, store := range g.stores {
		g.recordError(store.close())
		delete(g.stores, agent)
	}
	return g.err
}

func (g *Gateway) recordError(err error) {
	if g.err == nil {
		g.err = err
	}
}

func (g *Gateway) encodeJSON(value jsonObject) []byte {
	data, err := json.Marshal(value)
	g.recordError(err)
	return data
}

func (g *Gateway) appendLine(path string, value jsonObject) {
	g.appendBytes(path, append(g.encodeJSON(value), '\n'))
}

func (g *Gateway) appendBytes(path string, data []byte) {
	g.recordError(os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	g.recordError(err)
	if err == nil {
		_, err = file.Write(data)
		g.recordError(errors.Join(err, file.Close()))
	}
}

// replaceFile writes value to path atomically, as OpenClaw does.
func (g *Gateway) replaceFile(path string, value jsonObject) {
	g.recordError(os.MkdirAll(filepath.Dir(path), 0o700))
	g.recordError(os.WriteFile(path+".tmp", g.encodeJSON(value), 0o600))
	g.recordError(os.Rename(path+".tmp", path))
}

// SessionsDir returns the directory of an agent's JSONL files.
func (g *Gateway) SessionsDir(agent string) string {
	return filepath.Join(g.Dir, "agents", agent, "sessions")
}

// DatabasePath returns the path of an agent's database.
func (g *Gateway) DatabasePath(agent string) string {
	return filepath.Join(g.Dir, "agents", agent, "agent", "openclaw-agent.sqlite")
}

// TracePath returns the path of the cache trace.
func (g *Gateway) TracePath() string { return filepath.Join(g.Dir, "logs", "cache-trace.jsonl") }
