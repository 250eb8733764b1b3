package demo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/model"
)

// runtimeLogWriter writes one session in the format of Codex or Claude Code.
type runtimeLogWriter interface {
	// getPath returns the log's path relative to the runtime's home directory.
	getPath(startedAt model.Millis) string
	writeHeader(now model.Millis, system string, tools []string)
	writePrompt(now model.Millis, text, modelID, effort string)
	// writeReply writes a call that requests tool, or that ends the turn if tool is empty.
	writeReply(now model.Millis, usage model.Usage, text, tool string)
	writeToolResult(now model.Millis, text string)
	writeCompaction(now model.Millis)
}

// logFile is the state common to the runtime log writers. They format rows by hand, because the decoders' speed
// depends on the key order.
type logFile struct {
	id, workspace string
	// originator is the program that started the session.
	originator          string
	hasLongWrites       bool
	write               func(line []byte)
	rowCount, turnCount int
	model, effort       string
}

func newLogWriter(runtime string, file *logFile) runtimeLogWriter {
	if runtime == model.Codex {
		return &rolloutWriter{logFile: file}
	}
	return &claudeLogWriter{logFile: file}
}

// newRowID returns an id that is unique to the current row.
func (f *logFile) newRowID(prefix string) string {
	return fmt.Sprintf("%s%s-%d", prefix, f.id, f.rowCount)
}

func (f *logFile) turnID() string { return fmt.Sprintf("%s-turn-%d", f.id[:8], f.turnCount) }

func encodeString(text string) []byte {
	data, _ := json.Marshal(text) // A string always encodes.
	return data
}

func encodeTools(names []string) []byte {
	var tools []jsonObject
	for _, name := range names {
		tools = append(tools, jsonObject{"name": name, "description": generateText(name, toolTokens)})
	}
	data, _ := json.Marshal(tools) // Strings always encode.
	return data
}

func deriveUUID(seed string) string {
	id := hashText(seed)
	return strings.Join([]string{id[:8], id[8:12], id[12:16], id[16:20], id[20:32]}, "-")
}

// runtimeThread is a chat's current session in an external runtime.
type runtimeThread struct {
	runtimeLogWriter
	*logFile
	path  string
	tools []string
}

// LogPath returns the path of the chat's current Codex or Claude Code log. The chat must have run a turn.
func (c *Chat) LogPath() string { return c.thread.path }

// getRuntimeHome returns the directory in which the runtime of agent stores its logs.
func (g *Gateway) getRuntimeHome(agent Agent) string {
	if agent.Runtime == model.Codex {
		return filepath.Join(g.Dir, "agents", agent.ID, "agent", "codex-home")
	}
	return filepath.Join(cmp.Or(g.UserHome, g.Dir), ".claude")
}

func (c *Chat) startThread(now model.Millis) {
	g := c.gateway
	g.sequence++
	thread := &runtimeThread{tools: slices.Clone(c.Tools), logFile: &logFile{
		id: deriveUUID(fmt.Sprint(c.ID, g.sequence)), workspace: filepath.Join(g.Dir, "workspace"), hasLongWrites: c.Retention == model.Long,
		originator: "openclaw",
	}}
	thread.runtimeLogWriter = newLogWriter(c.Runtime, thread.logFile)
	thread.path = filepath.Join(g.getRuntimeHome(c.Agent), thread.getPath(now))
	thread.write = func(line []byte) { g.appendBytes(thread.path, line) }
	thread.writeHeader(now, c.buildSystemPrefix(), c.Tools)
	c.thread = thread
}

// runExternalTurn runs turn in an external runtime. Its log records every call, and OpenClaw's transcript only the
// last.
func (c *Chat) runExternalTurn(now model.Millis, text string, turn Turn) (calls []model.Usage) {
	c.appendMessage(message{role: "user", text: text, time: now}, now)
	if c.thread == nil || !slices.Equal(c.thread.tools, c.Tools) {
		c.startThread(now)
	}
	c.thread.writePrompt(now, text, c.Model, c.Thinking)
	for i := 0; i <= len(turn.Results); i++ {
		start := now
		now = now.Add(CallDuration)
		if turn.Wait != nil {
			turn.Wait(now)
		}
		reply := message{role: "assistant", text: generateText(fmt.Sprint("the reply at ", start), 60+int(start%7)*40)}
		usage := c.serveExternalRequest(start)
		usage.Output = reply.countTokens()
		calls = append(calls, usage)
		c.history = append(c.history, reply)
		if i == len(turn.Results) {
			c.thread.writeReply(now, usage, reply.text, "")
			c.recordExternalTurn(now+1, reply, usage)
			break
		}
		c.thread.writeReply(now, usage, "Looking that up.", c.selectTool(turn, i))
		if turn.OnCallLogged != nil {
			turn.OnCallLogged(usage)
		}
		result := message{role: "toolResult", text: generateText(fmt.Sprint("mooring ", now), turn.Results[i])}
		c.history = append(c.history, result)
		c.thread.writeToolResult(now, result.text)
	}
	return calls
}

// cacheBlockTokens is the granularity of OpenAI's prompt cache.
const cacheBlockTokens = 128

func (c *Chat) serveExternalRequest(now model.Millis) model.Usage {
	if c.Runtime != model.Codex {
		return c.gateway.promptCache.serveRequest(c.buildPrompt(c.Tools), now, c.ttl())
	}
	usage := c.gateway.promptCache.serveRequest(c.buildPrompt(c.Tools), now, time.Hour)
	read := usage.CacheRead / cacheBlockTokens * cacheBlockTokens
	return model.Usage{Input: usage.Prompt() - read, CacheRead: read}
}

func (c *Chat) recordExternalTurn(now model.Millis, reply message, last model.Usage) {
	reply.time = now
	reply.extraFields = jsonObject{"provider": c.provider(), "model": c.Model, "stopReason": "stop", "usage": last}
	entry := jsonObject{"modelProvider": c.provider(), "totalTokens": last.Prompt(), "totalTokensFresh": true}
	if c.Runtime == model.Codex {
		reply.extraFields["api"] = "openai-chatgpt-responses"
		reply.extraFields["idempotencyKey"] = "codex-app-server:" + c.thread.id + ":" + c.thread.turnID() + ":assistant"
		entry["agentHarnessId"] = model.Codex
	} else {
		last.Output = 1 // OpenClaw stores the placeholder count from the start of the stream.
		reply.extraFields["usage"] = last
		reply.extraFields["api"] = "cli"
		reply.extraFields["provider"] = "claude-cli"
		entry["cliSessionIds"] = jsonObject{"claude-cli": c.thread.id}
	}
	c.writeEvent(jsonObject{"type": "message", "message": reply.toJSON()}, now)
	c.saveEntry(entry, now)
}
