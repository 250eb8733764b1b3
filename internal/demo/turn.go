package demo

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/warmtop/warmtop/model"
)

// Turn describes one turn of a chat.
type Turn struct {
	// Text is the user's message.
	Text string
	// Results are the sizes, in tokens, of the tool results that the turn fetches, one call for each.
	Results []int
	// Edit is a workspace file that the turn's first tool call changes. The caller changes Files to match.
	Edit            string
	Heartbeat, Fail bool
	// Wait, if set, is called while each request is in flight, with the time of its reply.
	Wait func(until model.Millis)
	// OnCallLogged, if set, is called after an external runtime has logged a call that does not end the turn.
	OnCallLogged func(model.Usage)
}

// CallDuration is the duration of each request.
const CallDuration = 700 * time.Millisecond

// RunTurn runs turn starting at now, and returns the usage of its calls.
func (c *Chat) RunTurn(now model.Millis, turn Turn) (calls []model.Usage) {
	c.gateway.sequence++
	r := runWriter{Chat: c, id: fmt.Sprintf("run-%d", c.gateway.sequence), tools: c.Tools, trigger: "user"}
	text := cmp.Or(turn.Text, fmt.Sprintf("What is new since %v?", now))
	historyLength := len(c.history)
	if turn.Heartbeat {
		// A heartbeat has an extra tool, so its prompt prefix differs from the chat's.
		text = "[OpenClaw heartbeat poll]"
		r.tools = append(slices.Clone(c.Tools), "heartbeat_respond")
		r.trigger = "heartbeat"
	}
	if c.Runtime != "" {
		return c.runExternalTurn(now, text, turn)
	}
	c.appendMessage(message{role: "user", text: text, time: now}, now)
	r.writeStart(now)
	for i := 0; i <= len(turn.Results); i++ {
		start, end := now+5, now.Add(CallDuration)
		r.writeRequest(start - 1)
		if turn.Wait != nil {
			turn.Wait(end)
		}
		usage := r.writeReply(turn, i, start, end)
		now = end
		if turn.Fail {
			break
		}
		calls = append(calls, usage)
		if i < len(turn.Results) {
			c.appendMessage(message{
				role:        "toolResult",
				text:        generateText(fmt.Sprint("mooring ", now), turn.Results[i]),
				time:        now,
				extraFields: jsonObject{"toolName": c.selectTool(turn, i)},
			}, now)
		}
	}
	r.writeEnd(now, calls)
	if turn.Heartbeat || turn.Fail {
		c.history = c.history[:historyLength] // Neither is sent to the model again.
	}
	return calls
}

// selectTool returns the tool that call callIndex of turn requests, based on the size of its result.
func (c *Chat) selectTool(turn Turn, callIndex int) string {
	if turn.Edit != "" && callIndex == 0 {
		return "edit"
	}
	return []string{"exec", "read", "read", "web_search"}[min(turn.Results[callIndex]/600, 3)]
}

func (r *runWriter) writeReply(turn Turn, callIndex int, start, end model.Millis) (usage model.Usage) {
	text := generateText(fmt.Sprint("the reply at ", start), 60+int(start%7)*40)
	stopReason := "stop"
	switch {
	case turn.Fail:
		text, stopReason = "", "error"
	case turn.Heartbeat:
		text = "NO_REPLY"
	case callIndex < len(turn.Results):
		text = fmt.Sprint("Looking that up at ", start)
		stopReason = "toolUse"
	}
	item := message{role: "assistant", text: text, time: start}
	if stopReason == "toolUse" {
		item.toolCall = jsonObject{
			"type": "toolCall", "id": fmt.Sprint("call_", int64(start)), "name": r.selectTool(turn, callIndex),
			"arguments": jsonObject{"path": cmp.Or(turn.Edit, "log.txt")},
		}
	}
	rates := prices[r.Model]
	if !turn.Fail {
		usage = r.gateway.promptCache.serveRequest(r.buildPrompt(r.tools), start, r.ttl())
		usage.Output = item.countTokens()
	}
	counts := jsonObject{
		"input":        usage.Input,
		"output":       usage.Output,
		"cacheRead":    usage.CacheRead,
		"cacheWrite":   usage.CacheWrite,
		"cacheWrite1h": 0,
	}
	if r.Retention == model.Long {
		counts["cacheWrite1h"] = usage.CacheWrite
		rates.CacheWrite = model.LongWriteFactor * rates.Input
	}
	bill := rates.ComputeCost(usage)
	counts["cost"] = jsonObject{
		"input":      bill.Input,
		"output":     bill.Output,
		"cacheRead":  bill.CacheRead,
		"cacheWrite": bill.CacheWrite,
		"total":      bill.Total(),
	}
	item.extraFields = jsonObject{
		"provider": "anthropic", "model": r.Model, "api": "anthropic-messages", "usage": counts, "stopReason": stopReason,
		"responseId": "msg_" + hashText(fmt.Sprint(r.ID, r.id, start))[:20],
	}
	r.writeTraceLine("cache:result", end, jsonObject{"options": jsonObject{
		"requestIndex": callIndex + 1, "input": usage.Input, "cacheRead": usage.CacheRead, "cacheWrite": usage.CacheWrite,
	}})
	r.appendMessage(item, end)
	return usage
}
