package classify_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/internal/property"
	"github.com/warmtop/warmtop/model"
)

type jsonObject = map[string]any

// promptSegment is a part of a prompt. The simulated provider identifies segments by their text.
type promptSegment struct {
	text   string
	tokens int64
}

// conversation writes a transcript and a trajectory, with counts from a simulated prefix cache.
type conversation struct {
	t                      *rapid.T
	transcript, trajectory decode.Decoder
	// evidence is how much of the system prompt the trajectory holds: "none", "size" or "text".
	evidence string
	now      model.Millis
	cache    map[string]bool
	history  []promptSegment
	sequence int

	model, release, memory, channel string
	tools, denied                   int
	// fallback, if set, answers after the model fails.
	fallback string
	// editedIndex is the index of a message that the next turn modifies, or -1.
	editedIndex int
}

func (c *conversation) writeLine(to decode.Decoder, line jsonObject) {
	encoded, _ := json.Marshal(line)
	if err := to.DecodeLine(encoded, 0); err != nil {
		c.t.Fatal(err)
	}
}

func (c *conversation) writeMessage(message jsonObject) {
	c.now = c.now.Add(time.Second)
	message["timestamp"] = int64(c.now)
	c.writeLine(c.transcript, jsonObject{"type": "message", "timestamp": int64(c.now), "message": message})
}

func (c *conversation) writeEvent(kind, run string, data jsonObject) {
	if c.evidence != "none" {
		c.writeLine(c.trajectory, jsonObject{"type": kind, "ts": int64(c.now), "runId": run, "modelId": c.model, "data": data})
	}
}

func (c *conversation) buildSystemPrompt() (prefix, suffix string) {
	return "Release " + c.release + "\n## /w/MEMORY.md\n" + c.memory + "\n" + strings.Repeat("rule\n", 6400),
		"\nCurrent date: " + c.now.Time().UTC().Format(time.DateOnly) + "\nchannel " + c.channel
}

func (c *conversation) startRun(run string) {
	prefix, suffix := c.buildSystemPrompt()
	var prompt any = prefix + decode.CacheBoundary + suffix
	if c.evidence == "size" {
		prompt = jsonObject{"originalChars": len(prefix + suffix)}
	}
	c.writeEvent("session.started", run, jsonObject{"toolCount": c.tools, "messageProvider": c.channel})
	c.writeEvent("trace.metadata", run, jsonObject{"harness": jsonObject{"version": c.release}, "config": jsonObject{"redacted": jsonObject{"deny": c.denied}}})
	c.writeEvent("context.compiled", run, jsonObject{"systemPrompt": prompt})
}

// writeReply writes a reply that reads the longest cached prefix, and caches the prefixes that end at a
// breakpoint.
func (c *conversation) writeReply(content []jsonObject) {
	prefix, suffix := c.buildSystemPrompt()
	prompt := append([]promptSegment{{fmt.Sprint(c.model, c.tools), 3000}, {prefix, 8000}, {suffix, 500}}, c.history...)
	var key string
	var size, read int64
	for i, part := range prompt {
		key += part.text + "|"
		size += part.tokens
		if c.cache[key] {
			read = size
		}
		c.cache[key] = c.cache[key] || i < 2 || i == len(prompt)-1
	}
	c.writeMessage(jsonObject{
		"role": "assistant", "provider": "anthropic", "model": c.model, "content": content,
		"usage": jsonObject{"input": 3, "output": 40, "cacheRead": read, "cacheWrite": size - read},
	})
	c.appendSegment(40)
}

func (c *conversation) appendSegment(tokens int64) {
	c.sequence++
	c.history = append(c.history, promptSegment{fmt.Sprint(c.sequence), tokens})
}

// writeTurn writes a user message, one call per tool and a final call. It returns the message's index.
func (c *conversation) writeTurn(content any, tools ...jsonObject) int {
	c.now = c.now.Add(time.Duration(rapid.IntRange(5, 60).Draw(c.t, "pause")) * time.Second)
	if c.editedIndex >= 0 {
		c.history[c.editedIndex].text += "'"
		c.editedIndex = -1
	}
	c.writeMessage(jsonObject{"role": "user", "content": content})
	position, run := len(c.history), fmt.Sprint("run", c.sequence)
	c.appendSegment(int64(rapid.IntRange(1500, 2500).Draw(c.t, "message")))
	if c.fallback != "" {
		c.startRun(run)
		if c.evidence == "none" { // Releases with a trajectory write no row for the failure.
			c.writeMessage(jsonObject{"role": "assistant", "provider": "anthropic", "model": c.model, "stopReason": "error"})
		}
		c.model = c.fallback
	}
	c.startRun(run)
	for _, tool := range tools {
		c.writeReply([]jsonObject{tool})
		c.appendSegment(9000)
	}
	c.writeReply(nil)
	c.writeEvent("model.completed", run, jsonObject{})
	return position
}

func (c *conversation) writeChatTurns(turns int) {
	for range turns {
		c.writeTurn("hello", slices.Repeat([]jsonObject{newToolCall("read", jsonObject{"path": "MEMORY.md"})}, rapid.IntRange(0, 2).Draw(c.t, "reads"))...)
	}
}

func newToolCall(name string, arguments jsonObject) jsonObject {
	return jsonObject{"type": "toolCall", "name": name, "arguments": arguments}
}

// breakInjectors each cause a break, and return the user message of the turn that must miss.
var breakInjectors = map[model.Origin]func(c *conversation) (message string){
	model.NoOrigin: func(c *conversation) string {
		clear(c.cache)
		return "hello"
	},
	model.Fallback: func(c *conversation) string {
		c.fallback = "claude-sonnet-4-6"
		return "hello"
	},
	model.Upgrade: func(c *conversation) string {
		c.release = "2026.10.12"
		return "hello"
	},
	model.Restart: func(c *conversation) string {
		c.writeTurn("fewer tools", newToolCall("gateway", jsonObject{"action": "config.patch"}))
		c.tools--
		c.denied++
		return "hello"
	},
	model.FollowOn: func(c *conversation) string {
		c.writeMessage(jsonObject{"role": "user", "content": "/think off"})
		c.editedIndex = c.writeTurn("hello", newToolCall("read", jsonObject{}))
		return "hello"
	},
	model.WorkspaceEdit: func(c *conversation) string {
		c.writeTurn("remember", newToolCall("tool_call", jsonObject{"id": "openclaw:core:write", "args": jsonObject{"path": "/w/MEMORY.md"}}))
		c.memory += "Likes tea."
		return "hello"
	},
	model.TurnKind: func(c *conversation) string {
		c.tools++
		return rapid.SampledFrom([]string{"[OpenClaw heartbeat poll]", "[OpenClaw exec completion]", "[Internal task completion event]"}).Draw(c.t, "kind")
	},
	model.NewDay: func(c *conversation) string {
		c.now = baseTime.Add(15*time.Hour - 65*time.Second)
		c.writeTurn("hello")
		c.now = baseTime.Add(15 * time.Hour)
		return "hello"
	},
	model.Pruning: func(c *conversation) string {
		c.editedIndex = c.writeTurn("read", newToolCall("read", jsonObject{}), newToolCall("read", jsonObject{})) + 2
		c.history[c.editedIndex].tokens = 10
		return "hello"
	},
	model.OldImage: func(c *conversation) string {
		image := c.writeTurn([]jsonObject{{"type": "image", "data": "AA"}})
		c.writeChatTurns(3)
		c.editedIndex = image
		return "hello"
	},
}

func TestClassifySession_InjectedOrigins(t *testing.T) {
	property.SetSeed(t)
	if err := flag.Set("rapid.checks", "30"); err != nil {
		t.Fatal(err)
	}
	for _, origin := range slices.Sorted(maps.Keys(breakInjectors)) {
		t.Run("origin="+origin.String(), rapid.MakeCheck(func(t *rapid.T) {
			c := &conversation{
				t: t, transcript: decode.New(decode.Transcript, nil, nil), trajectory: decode.New(decode.Trajectory, nil, nil),
				evidence: rapid.SampledFrom([]string{"size", "text", "none"}).Draw(t, "evidence"), now: baseTime, cache: map[string]bool{},
				model: "claude-opus-4-6", release: "2026.9.6", channel: "webchat", tools: 14, editedIndex: -1,
			}
			if origin == model.Upgrade && c.evidence == "none" {
				c.evidence = "size" // Only the trajectory records a release.
			}
			c.writeLine(c.transcript, jsonObject{"type": "session", "id": "s", "cwd": "/w", "timestamp": int64(c.now)})
			c.writeChatTurns(rapid.IntRange(1, 4).Draw(t, "before"))
			message := breakInjectors[origin](c)
			c.writeTurn(message)
			records := c.transcript.Records()[0]
			records.Runs = c.trajectory.Records()[0].Runs
			for _, call := range classifyRecords(records, "2026.9.6", model.RequestChanges{}).Calls {
				isMiss := call.Time == c.now
				if isMiss && (!call.IsBreak() || call.Origin != origin || (call.Cause == model.Unexplained) != (origin == model.NoOrigin)) ||
					!isMiss && call.Origin != model.NoOrigin {
					t.Fatalf("the call at %v is %q from %q (the injected one: %v)", call.Time, call.Cause, call.Origin, isMiss)
				}
			}
		}))
	}
}
