package decode

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// toolCall is a tool call in an assistant message. Its slices point into the document.
type toolCall struct{ name, arguments []byte }

// readToolCalls reads a reply's content, skipping all but the tool calls.
func readToolCalls(r *JSONReader, calls []toolCall) []toolCall {
	r.ReadArray(func() {
		var call toolCall
		r.ReadObject(func(key []byte) {
			switch string(key) {
			case "name":
				call.name = r.ReadBytes()
			case "arguments", "input":
				call.arguments = r.ReadRaw()
			default:
				r.Skip()
			}
		})
		if len(call.name) > 0 {
			calls = append(calls, call)
		}
	})
	return calls
}

// getArgument returns the value of the call's first argument whose key is in names.
func (call toolCall) getArgument(r *JSONReader, names ...string) (value string) {
	_ = r.ReadDocument(call.arguments, func(key []byte) { // Arguments that are not an object have no keys.
		if !slices.Contains(names, string(key)) {
			r.Skip()
			return
		}
		value = string(r.ReadText())
		r.Stop()
	})
	return value
}

// unwrap returns the inner call of a tool_call wrapper, which tool search uses, or else call itself.
func (call toolCall) unwrap(r *JSONReader) toolCall {
	if string(call.name) != "tool_call" {
		return call
	}
	id := call.getArgument(r, "id")
	if id == "" {
		return call
	}
	inner := toolCall{name: []byte(id[strings.LastIndexByte(id, ':')+1:])}
	_ = r.ReadDocument(call.arguments, func(key []byte) { readKeyAndStop(r, key, "args", func() { inner.arguments = r.ReadRaw() }) })
	return inner
}

// recordToolCalls stores the tool calls of m in request, and returns the flags that they set on the next request.
func (b *RecordBuilder) recordToolCalls(m *message, request *model.Request) (pendingFlags model.Flags) {
	r := &b.contentReader
	if m.content != nil {
		r.reset(m.content)
		m.toolCalls = readToolCalls(r, nil)
	}
	b.toolNames = b.toolNames[:0]
	for _, call := range m.toolCalls {
		call = call.unwrap(r)
		b.toolNames = append(b.toolNames, sanitize.Label(string(call.name)))
		switch string(call.name) {
		case "write", "edit":
			b.recordEdit(call.getArgument(r, "path", "file_path", "file", "filePath"), request.Time)
		case "apply_patch":
			for line := range strings.Lines(call.getArgument(r, "input", "patch")) {
				if action, file, ok := strings.Cut(line, " File: "); ok && strings.HasPrefix(action, "*** ") {
					b.recordEdit(strings.TrimSpace(file), request.Time)
				}
			}
		case "gateway":
			switch call.getArgument(r, "action") {
			case "config.patch", "config.apply", "update.run":
				pendingFlags |= model.AfterConfigChange
			}
		}
		// OpenClaw names MCP tools server__tool.
		if bytes.Contains(call.name, []byte("__")) {
			pendingFlags |= model.AfterMCPTool
		}
	}
	request.ToolListKey = b.AddToolNames(b.toolNames)
	return pendingFlags
}

// recordEdit adds an event if file is part of this session's system prompt.
func (b *RecordBuilder) recordEdit(file string, timestamp model.Millis) {
	dir, name := path.Split(cleanPath(file))
	if !slices.Contains(model.WorkspaceSections[:], name) {
		return
	}
	// A path under ~ cannot be compared with the workspace, so only its directory name is checked.
	inWorkspace := dir == "" || b.Workspace == 0 || b.Workspace == computeDirDigest(dir) ||
		strings.HasPrefix(dir, "~") && strings.HasPrefix(path.Base(dir), "workspace")
	if inWorkspace || name == model.SkillFile {
		b.addMessageEvent(model.SessionEvent{Time: timestamp, Kind: model.EditEvent, To: name})
	}
}

func cleanPath(file string) string { return path.Clean(strings.ReplaceAll(file, `\`, "/")) }

func computeDirDigest(dir string) uint64 {
	if dir == "" {
		return 0
	}
	return computeDigest([]byte(cleanPath(dir)))
}

// recordToolResult records the size of a tool result's line, excluding the details, which are not sent to the
// model.
func (b *RecordBuilder) recordToolResult(line []byte) {
	if len(b.Requests) == 0 {
		return
	}
	if len(b.GetToolNames(b.Requests[len(b.Requests)-1].ToolListKey)) > 1 {
		content, _, _ := bytes.Cut(line, []byte(`}],"details":`))
		b.AddResultSize(len(content))
	}
}
