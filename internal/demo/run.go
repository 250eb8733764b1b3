package demo

import (
	"maps"
	"strings"

	"github.com/warmtop/warmtop/model"
)

// runWriter writes one turn's diagnostics: its trace lines, trajectory events and session entry.
type runWriter struct {
	*Chat
	id, trigger string
	tools       []string
	seq         int
	startedAt   model.Millis
}

func (r *runWriter) addCommonFields(now model.Millis, fields jsonObject) jsonObject {
	r.seq++
	line := jsonObject{
		"ts": now, "seq": r.seq, "runId": r.id, "sessionId": r.ID, "sessionKey": r.Key,
		"provider": "anthropic", "modelId": r.Model, "modelApi": "anthropic-messages",
	}
	maps.Copy(line, fields)
	return line
}

func (r *runWriter) writeTraceLine(stage string, now model.Millis, fields jsonObject) {
	if r.gateway.Trace {
		fields["stage"] = stage
		r.gateway.appendLine(r.gateway.TracePath(), r.addCommonFields(now, fields))
	}
}

func (r *runWriter) writeTrajectoryEvent(kind string, now model.Millis, data jsonObject) {
	if r.gateway.Trajectory {
		seq := r.seq
		r.gateway.getStore(r.Agent.ID).writeRunEvent(r.Chat,
			r.addCommonFields(now, jsonObject{"traceSchema": "openclaw-trajectory", "type": kind, "data": data}), now)
		r.seq = seq // The sequence number counts only trace lines.
	}
}

func (r *runWriter) writeStart(now model.Millis) {
	r.startedAt = now
	var tools []jsonObject
	for _, name := range r.tools {
		tools = append(tools, jsonObject{"name": name, "description": strings.Repeat("x", toolTokens*model.CharsPerToken)})
	}
	r.writeTrajectoryEvent("session.started", now, jsonObject{"trigger": r.trigger, "toolCount": len(tools)})
	r.writeTrajectoryEvent("trace.metadata", now, jsonObject{"harness": jsonObject{"version": release}, "model": jsonObject{"thinkLevel": r.Thinking}})
	r.writeTrajectoryEvent("context.compiled", now, jsonObject{"systemPrompt": r.buildSystemPrompt(), "tools": tools})
}

func (r *runWriter) writeRequest(now model.Millis) {
	if !r.gateway.Trace {
		return
	}
	r.writeTraceLine("cache:state", now, jsonObject{"options": jsonObject{"snapshot": jsonObject{
		"cacheRetention":           r.Retention.String(),
		"systemPromptDigest":       hashText(r.buildSystemPrefix()),
		"systemPromptSuffixDigest": hashText(r.Suffix),
		"toolDigest":               hashText(strings.Join(r.tools, ",")),
		"toolCount":                len(r.tools),
		"toolNames":                r.tools,
	}}})
	var roles, fingerprints []string
	var messages []jsonObject
	for _, item := range r.history {
		roles = append(roles, item.role)
		fingerprints = append(fingerprints, hashText(item.text))
		messages = append(messages, item.toJSON())
	}
	r.writeTraceLine("stream:context", now, jsonObject{
		"system": r.buildSystemPrompt(), "systemDigest": hashText(r.buildSystemPrompt()), "options": jsonObject{"thinkingLevel": r.Thinking},
		"messageRoles": roles, "messageFingerprints": fingerprints, "messages": messages,
	})
}

const contextWindow = 200_000

func (r *runWriter) writeEnd(now model.Millis, calls []model.Usage) {
	r.writeTraceLine("session:after", now, jsonObject{})
	r.writeTrajectoryEvent("model.completed", now, jsonObject{"promptCache": jsonObject{"retention": r.Retention.String()}})
	var sum, last model.Usage
	for _, last = range calls {
		sum.Add(last)
	}
	r.saveEntry(jsonObject{
		"modelProvider":      "anthropic",
		"inputTokens":        sum.Input,
		"outputTokens":       sum.Output,
		"cacheRead":          last.CacheRead,
		"cacheWrite":         last.CacheWrite,
		"totalTokens":        last.Prompt(),
		"totalTokensFresh":   true,
		"systemPromptReport": r.buildPromptReport(),
	}, now)
}

func (r *runWriter) buildPromptReport() jsonObject {
	if !r.gateway.Reports {
		return nil
	}
	var files, tools []jsonObject
	for _, name := range workspaceFileNames {
		files = append(files, jsonObject{"name": name, "rawChars": len(r.Files[name]), "injectedChars": len(r.Files[name])})
	}
	for _, name := range r.tools {
		tools = append(tools, jsonObject{"name": name, "schemaChars": toolTokens * model.CharsPerToken, "schemaHash": hashText(name)})
	}
	return jsonObject{
		"generatedAt": int64(r.startedAt), "systemPrompt": jsonObject{"chars": len(r.buildSystemPrompt()), "hash": hashText(r.buildSystemPrompt())},
		"injectedWorkspaceFiles": files, "tools": jsonObject{"entries": tools},
		"skills": jsonObject{
			"promptChars": 1300,
			"entries":     []jsonObject{{"name": "tides", "blockChars": 820}, {"name": "weather", "blockChars": 480}},
		},
	}
}
