package decode

import (
	"bytes"
	"strings"
)

// streamChunk holds the fields of one streamed JSON document, from any provider.
type streamChunk struct {
	message
	kind       string
	isFinished bool
	// perModel holds Gemini CLI's totals for each model.
	perModel []message
}

func (c *streamChunk) readField(r *JSONReader, key []byte, depth int) {
	switch string(key) {
	case "type", "object":
		kind := string(r.ReadBytes())
		if depth == 0 || c.kind == "stream_event" || c.kind == "" && strings.HasPrefix(kind, "message_") {
			c.kind = kind
		}
	case "message", "response", "event", "metadata":
		if depth < 2 {
			r.ReadObject(func(key []byte) { c.readField(r, key, depth+1) })
		} else {
			r.Skip()
		}
	case "id", "responseId":
		c.responseID = r.ReadBytes()
	case "model", "modelVersion", "modelId":
		c.model = r.ReadBytes()
	case "provider":
		c.provider = bytes.ToLower(r.ReadBytes())
	case "timestamp":
		c.time = r.ReadTimestamp()
	case "created", "created_at":
		c.time = r.ReadEpochSeconds()
	case "total_cost_usd":
		c.usage.totalUSD = r.ReadUSD()
	case "usage", "usageMetadata":
		c.usage.read(r)
	case "stats":
		c.readStats(r)
	case "stop_reason", "stopReason":
		c.isFinished = len(r.ReadBytes()) > 0
	case "candidates":
		c.kind = "candidates"
		r.ReadArray(func() { r.ReadMember("finishReason", func() { c.isFinished = len(r.ReadBytes()) > 0 }) })
	default:
		r.Skip()
	}
}

func (c *streamChunk) readStats(r *JSONReader) {
	stats := r.ReadRaw()
	var inner JSONReader
	inner.json.ResetBytes(stats)
	c.usage.read(&inner)
	inner.json.ResetBytes(stats)
	inner.ReadMember("models", func() {
		inner.ReadObject(func(name []byte) {
			total := message{model: bytes.Clone(name)}
			var counts JSONReader
			rawCounts := inner.ReadRaw()
			counts.json.ResetBytes(rawCounts)
			total.usage.read(&counts)
			counts.json.ResetBytes(rawCounts)
			counts.ReadMember("tokens", func() { total.usage.read(&counts) })
			if total.usage.normalize().Tokens() > 0 {
				c.perModel = append(c.perModel, total)
			}
		})
	})
}
