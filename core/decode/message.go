package decode

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/warmtop/warmtop/model"
)

type role uint8

const (
	noRole role = iota
	userRole
	assistantRole
	toolRole
)

func parseRole(name []byte) role {
	switch string(name) {
	case "user":
		return userRole
	case "assistant":
		return assistantRole
	case "toolResult":
		return toolRole
	}
	return noRole
}

// message is one message of a transcript or trace. Its byte slices point into the document.
type message struct {
	role                              role
	provider, model, api              []byte
	responseID, stopReason, toolName  []byte
	sourceTool, idempotencyKey, runID []byte
	// content is the raw JSON, since most of it is never needed.
	content []byte
	// If isUsageOnly is set, an assistant message's content is reduced to toolCalls.
	isUsageOnly               bool
	toolCalls                 []toolCall
	time                      model.Millis
	usage                     usageFields
	isDeliveryMirror, isOwner bool
}

// read decodes a message. It calls afterRole once the role is known, so that the caller can stop early.
func (m *message) read(r *JSONReader, afterRole func()) {
	r.ReadObject(func(key []byte) {
		switch string(key) {
		case "role":
			m.role = parseRole(r.ReadBytes())
			afterRole()
		case "content":
			if m.isUsageOnly && m.role == assistantRole {
				m.toolCalls = readToolCalls(r, m.toolCalls)
			} else {
				m.content = r.ReadRaw()
			}
		case "provider":
			m.provider = r.ReadBytes()
		case "model":
			m.model = r.ReadBytes()
		case "api":
			m.api = r.ReadBytes()
		case "responseId":
			m.responseID = r.ReadBytes()
		case "idempotencyKey":
			m.idempotencyKey = r.ReadBytes()
		case "stopReason":
			m.stopReason = r.ReadBytes()
		case "toolName":
			m.toolName = r.ReadBytes()
		case "timestamp":
			m.time = r.ReadTimestamp()
		case "usage":
			m.usage.read(r)
		case "openclawDeliveryMirror":
			m.isDeliveryMirror = r.json.Next() != jx.Null
			r.Skip()
		case "provenance":
			r.ReadMember("sourceTool", func() { m.sourceTool = r.ReadBytes() })
		case "__openclaw":
			r.ReadObject(func(key []byte) {
				switch string(key) {
				case "senderIsOwner":
					m.isOwner = r.ReadTrue()
				case "runId":
					m.runID = r.ReadBytes()
				default:
					r.Skip()
				}
			})
		default:
			r.Skip()
		}
	})
}

// isSynthetic reports whether the gateway generated the reply without calling a model.
func (m *message) isSynthetic() bool {
	if provider := string(m.provider); provider == "openclaw" || provider == "clawdbot" || provider == "moltbot" {
		switch string(m.model) {
		case "delivery-mirror", "gateway-injected", "acp-runtime", "automation-result":
			return true
		}
	}
	return m.isDeliveryMirror
}

type contentBlock struct {
	kind, text []byte
	dataChars  int64
}

// visitBlocks calls visit for each block of the message's content, which is a string or an array.
func (m *message) visitBlocks(r *JSONReader, visit func(contentBlock)) {
	r.reset(m.content)
	if r.json.Next() == jx.String {
		visit(contentBlock{kind: []byte("text"), text: r.ReadText()})
		return
	}
	r.ReadArray(func() {
		var item contentBlock
		r.ReadObject(func(key []byte) {
			switch string(key) {
			case "type":
				item.kind = r.ReadBytes()
			case "text":
				item.text = r.ReadText()
			case "data":
				item.dataChars = int64(len(r.ReadRaw()))
			default:
				r.Skip()
			}
		})
		visit(item)
	})
}

func (b contentBlock) isImage() bool { return string(b.kind) == "image" }

// summarize returns the size and properties of the message, without its text.
func (m *message) summarize(r *JSONReader) model.Message {
	summary := model.Message{Role: [...]string{"other", "user", "assistant", "toolResult"}[m.role], Time: m.time}
	m.visitBlocks(r, func(item contentBlock) {
		summary.Chars += int64(utf8.RuneCount(item.text))
		summary.IsHeartbeat = summary.IsHeartbeat || m.role == userRole && detectTrigger(item.text, nil) == model.Heartbeat
		summary.IsPruned = summary.IsPruned || bytes.Contains(item.text, []byte("[Old tool result content cleared]")) ||
			bytes.Contains(item.text, []byte("[Tool result trimmed"))
		switch {
		case item.isImage():
			summary.ImageCount++
		case bytes.HasSuffix(item.kind, []byte("thinking")):
			summary.ThinkingBlockCount++
		}
	})
	return summary
}
