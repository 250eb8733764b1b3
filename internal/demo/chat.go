package demo

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/model"
)

// Chat simulates one session. Changing a field changes its next request.
type Chat struct {
	Agent
	ID, Key string
	Tools   []string
	// Files are the workspace files, above the cache boundary. Suffix is the text below it.
	Files    map[string]string
	Suffix   string
	Thinking string
	// Label is the session's label, and Parent the key of the session that spawned it.
	Label, Parent string

	gateway   *Gateway
	history   []message
	isStarted bool
	thread    *runtimeThread
}

type message struct {
	role, text string
	time       model.Millis
	// extraFields are the JSON fields specific to the message's role.
	extraFields jsonObject
	// toolCall is the tool-call content block, or nil.
	toolCall jsonObject
}

func (m message) countTokens() int64 { return int64(len(m.text))/model.CharsPerToken + 4 }

func (m message) toJSON() jsonObject {
	content := []jsonObject{{"type": "text", "text": m.text}}
	if m.toolCall != nil {
		content = append(content, m.toolCall)
	}
	fields := jsonObject{"role": m.role, "timestamp": int64(m.time), "content": content}
	for name, value := range m.extraFields {
		fields[name] = value
	}
	return fields
}

// generateText returns multi-line placeholder text about topic, of approximately tokenCount tokens.
func generateText(topic string, tokenCount int) string {
	var text strings.Builder
	for line := 1; text.Len() < tokenCount*model.CharsPerToken; line++ {
		fmt.Fprintf(&text, "- Note %d on %s: check the forecast before the tide table.\n", line, topic)
	}
	return text.String()
}

// NewChat creates a session with the key agent:<agent>:<name>.
func (g *Gateway) NewChat(agent, name string) *Chat {
	g.sequence++
	id := hashText(fmt.Sprint(agent, name, g.sequence))
	return &Chat{
		Agent: g.Agents[slices.IndexFunc(g.Agents, func(candidate Agent) bool { return candidate.ID == agent })],
		ID:    id[:8] + "-" + id[8:12] + "-" + id[12:16], Key: "agent:" + agent + ":" + name, Thinking: "off", gateway: g,
		Tools: []string{"browser", "edit", "exec", "message", "read", "web_search", "write"},
		Files: map[string]string{
			"AGENTS.md": generateText("the "+agent+" harbour log", 1800), "USER.md": generateText("the skipper", 500),
			"SOUL.md": "Be brief and kind.\nAnswer in plain words.\n" + generateText("manners", 700),
		},
		Suffix: "## Runtime\nchannel: webchat\n",
	}
}

// Path returns the path of the session's JSONL transcript.
func (c *Chat) Path() string { return filepath.Join(c.gateway.SessionsDir(c.Agent.ID), c.ID+".jsonl") }

var workspaceFileNames = []string{"AGENTS.md", "SOUL.md", "USER.md"}

func (c *Chat) buildSystemPrefix() string {
	text := "You are the harbour office's assistant.\n## Tooling\n" + generateText("tools", 1500) + "# Project Context\n"
	for _, name := range workspaceFileNames {
		text += "## /srv/openclaw/workspace/" + name + "\n" + c.Files[name]
	}
	return text + "## Silent Replies\nSay NO_REPLY when there is nothing to add.\n"
}

func (c *Chat) buildSystemPrompt() string {
	return c.buildSystemPrefix() + "<!-- OPENCLAW_CACHE_BOUNDARY -->\n" + c.Suffix
}

const toolTokens = 600

func (c *Chat) buildPrompt(tools []string) []promptSegment {
	text := func(text string, isBreakpoint bool) promptSegment {
		return promptSegment{text, int64(len(text)) / model.CharsPerToken, isBreakpoint}
	}
	prompt := []promptSegment{
		{c.Model + strings.Join(tools, ","), int64(len(tools)) * toolTokens, true},
		text(c.buildSystemPrefix(), true),
		text(c.Suffix+c.Thinking+c.ID, false),
	}
	for i, item := range c.history {
		prompt = append(prompt, promptSegment{item.text, item.countTokens(), i == len(c.history)-1})
	}
	return prompt
}

// PruneResult clears the oldest tool result that has not been cleared, and reports whether one existed.
func (c *Chat) PruneResult() bool {
	const cleared = "[Old tool result content cleared]"
	i := slices.IndexFunc(c.history, func(item message) bool { return item.role == "toolResult" && item.text != cleared })
	if i >= 0 {
		c.history[i].text = cleared
	}
	return i >= 0
}

// Compact replaces the history by a summary.
func (c *Chat) Compact(now model.Millis) {
	c.history = []message{{role: "user", text: generateText(fmt.Sprint("the summary at ", now), 1500), time: now}}
	if c.thread != nil {
		c.thread.writeCompaction(now)
		return
	}
	c.writeEvent(jsonObject{"type": "compaction", "tokensAfter": c.history[0].countTokens()}, now)
}

// Reset clears the history, as /new does.
func (c *Chat) Reset(now model.Millis) {
	c.history = nil
	c.thread = nil
	c.writeEvent(jsonObject{"type": "reset", "reason": "new"}, now)
}

// SpawnSubagent creates a child session with label.
func (c *Chat) SpawnSubagent(label string) *Chat {
	child := c.gateway.NewChat(c.Agent.ID, "subagent:"+deriveUUID(fmt.Sprint(c.ID, c.gateway.sequence)))
	child.Label = label
	child.Parent = c.Key
	return child
}

// RunJob runs the cron job called name once, in a new session, and returns the usage of its calls.
func (g *Gateway) RunJob(agent, name string, now model.Millis, turn Turn) []model.Usage {
	job := deriveUUID(name)
	turn.Text = "[cron:" + job + " " + name + "] Sum up the harbour's news."
	return g.NewChat(agent, "cron:"+job+":run:"+deriveUUID(now.String())).RunTurn(now, turn)
}

// saveEntry adds the common fields to entry and stores it as the session entry.
func (c *Chat) saveEntry(entry jsonObject, now model.Millis) {
	entry["sessionId"] = c.ID
	entry["updatedAt"] = int64(now)
	entry["model"] = c.Model
	entry["contextTokens"] = contextWindow
	if c.Label != "" {
		entry["label"] = c.Label
	}
	if c.Parent != "" {
		entry["spawnedBy"] = c.Parent
	}
	c.gateway.getStore(c.Agent.ID).writeEntry(c, entry, now)
}

// Evict clears the provider's prompt cache.
func (g *Gateway) Evict() { clear(g.promptCache) }

func (c *Chat) writeEvent(event jsonObject, now model.Millis) {
	store := c.gateway.getStore(c.Agent.ID)
	if !c.isStarted {
		c.isStarted = true
		store.writeEvent(c, jsonObject{"type": "session", "version": 4, "id": c.ID, "timestamp": now}, now)
	}
	c.gateway.sequence++
	event["id"] = fmt.Sprintf("%08x", c.gateway.sequence)
	event["timestamp"] = now
	store.writeEvent(c, event, now)
}

func (c *Chat) appendMessage(item message, storedAt model.Millis) {
	c.history = append(c.history, item)
	c.writeEvent(jsonObject{"type": "message", "message": item.toJSON()}, storedAt)
}
