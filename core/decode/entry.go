package decode

import (
	"cmp"
	"strings"

	"github.com/go-faster/jx"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// DecodeEntries calls visit for each entry of sessions.json, up to the first error. The entry is valid only during
// the call.
func DecodeEntries(data []byte, visit func(*model.SessionEntry)) error {
	var r JSONReader
	var entry entryReader
	readField := func(fieldName []byte) { entry.readField(&r, fieldName) }
	return r.ReadDocument(data, func(key []byte) {
		entry = entryReader{SessionEntry: model.SessionEntry{Key: sanitize.Label(string(key))}}
		r.ReadObject(readField)
		if entry.SessionID != "" && r.err == nil {
			entry.buildEntry()
			visit(&entry.SessionEntry)
		}
	})
}

// DecodeEntry decodes the entry_json of the session with key.
func DecodeEntry(key string, data []byte) (model.SessionEntry, error) {
	var r JSONReader
	entry := entryReader{SessionEntry: model.SessionEntry{Key: sanitize.Label(key)}}
	err := r.ReadDocument(data, func(fieldName []byte) { entry.readField(&r, fieldName) })
	return entry.buildEntry(), err
}

type entryReader struct {
	model.SessionEntry
	isStale                         bool
	overrideProvider, overrideModel string
}

func (e *entryReader) buildEntry() model.SessionEntry {
	if e.isStale {
		e.PromptSize = 0
	}
	if e.Runtime == model.ClaudeCode {
		e.Output = 0 // OpenClaw stores the placeholder count from the start of the stream.
	}
	e.Provider = cmp.Or(e.Provider, e.overrideProvider)
	e.Model = cmp.Or(e.Model, e.overrideModel)
	return e.SessionEntry
}

// bindBackend records the id of the session that a CLI backend uses for this entry.
func (e *entryReader) bindBackend(backend, session []byte) {
	if len(session) > 0 {
		e.Runtime = getBackendRuntime(backend)
		e.CorrelationID = HashID(string(session))
	}
}

func (e *entryReader) readField(r *JSONReader, key []byte) {
	switch string(key) {
	case "sessionId":
		e.SessionID = r.ReadLabel()
	case "sessionFile":
		// The recorded directory is stale after the state directory moves, so only the base name is used.
		if path := string(r.ReadBytes()); !strings.HasPrefix(path, "sqlite:") {
			e.File = path[strings.LastIndexAny(path, `/\`)+1:]
		}
	case "updatedAt":
		e.UpdatedAt = r.ReadTimestamp()
	case "modelProvider":
		e.Provider = r.ReadLabel()
	case "model":
		e.Model = r.ReadLabel()
	case "providerOverride":
		e.overrideProvider = r.ReadLabel()
	case "modelOverride":
		e.overrideModel = r.ReadLabel()
	case "label":
		e.Title = r.ReadLabel()
	case "spawnedBy":
		e.ParentKey = r.ReadLabel()
	case "lastChannel", "channel":
		e.Channel = cmp.Or(r.ReadLabel(), e.Channel)
	case "cliSessionIds":
		r.ReadObject(func(backend []byte) { e.bindBackend(backend, r.ReadBytes()) })
	case "cliSessionBindings":
		r.ReadObject(func(backend []byte) { r.ReadMember("sessionId", func() { e.bindBackend(backend, r.ReadBytes()) }) })
	case "claudeCliSessionId":
		e.bindBackend([]byte(claudeBackend), r.ReadBytes())
	case "agentHarnessId":
		if string(r.ReadBytes()) == model.Codex {
			e.Runtime = cmp.Or(e.Runtime, model.Codex)
		}
	case "inputTokens":
		e.Input = r.ReadCount()
	case "outputTokens":
		e.Output = r.ReadCount()
	case "cacheRead":
		e.CacheRead = r.ReadCount()
	case "cacheWrite":
		e.CacheWrite = r.ReadCount()
	case "estimatedCostUsd":
		e.CostUSD = r.ReadUSD()
	case "totalTokens":
		e.PromptSize = r.ReadCount()
	case "totalTokensFresh":
		isFresh, isPresent := r.readBool()
		e.isStale = isPresent && !isFresh
	case "contextTokens":
		e.ContextWindow = r.ReadCount()
	case "systemPromptReport":
		if r.json.Next() == jx.Object {
			e.ReportedAt = e.UpdatedAt
		}
		r.ReadMember("generatedAt", func() { e.ReportedAt = r.ReadTimestamp() })
	default:
		r.Skip()
	}
}
