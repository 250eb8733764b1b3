package codex

import (
	"bytes"
	"cmp"

	"github.com/warmtop/warmtop/core/decode"
)

func isResult(kind []byte) bool { return bytes.HasSuffix(kind, []byte("_output")) }

// Each read…Field method reads one field of a row's payload.

func (d *rolloutDecoder) readMetaField(key []byte) {
	if d.row.meta == nil {
		d.row.meta = &sessionMeta{}
	}
	j, m := &d.json, d.row.meta
	switch string(key) {
	case "id":
		d.row.id = j.ReadBytes()
	case "session_id":
		m.root = j.ReadBytes()
	case "source":
		j.ReadMember("subagent", func() {
			j.ReadMember("thread_spawn", func() { j.ReadMember("parent_thread_id", d.readParent) })
		})
	case "forked_from_id":
		m.ancestor = j.ReadBytes()
	case "subagent_history_start_ordinal":
		m.firstOriginalOrdinal = j.ReadCount()
	case "originator":
		m.isStartedByOpenClaw = string(j.ReadBytes()) == "openclaw"
	case "cwd":
		m.workingDir = j.ReadBytes()
	case "model_provider":
		m.provider = j.ReadBytes()
	case "base_instructions":
		j.ReadMember("text", func() { m.instructions = j.ReadRaw() })
	case "dynamic_tools":
		d.readTools()
	default:
		j.Skip()
	}
}

// readTools avoids parsing a cached tool list. Only a fork needs the fields that follow it.
func (d *rolloutDecoder) readTools() {
	m := d.row.meta
	if m.ancestor == nil && m.provider != nil && m.instructions != nil && bytes.Equal(m.root, d.row.id) && d.row.id != nil {
		_, rest, _ := bytes.Cut(d.envelope.payload, []byte(`"dynamic_tools":`))
		if m.tools = decode.ReadToolSet(decode.TrimToLastBracket(rest)); m.tools != nil {
			d.json.Stop()
			return
		}
	}
	m.tools = decode.ReadToolSet(d.json.ReadRaw())
}

// readParent uses the parent thread as the root for early rollouts, which have no session_id.
func (d *rolloutDecoder) readParent() {
	if parent := d.json.ReadBytes(); d.row.meta.root == nil {
		d.row.meta.root = parent
	}
}

func (d *rolloutDecoder) readContextField(key []byte) {
	j, r := &d.json, &d.row
	switch string(key) {
	case "model":
		r.model = j.ReadBytes()
	case "effort":
		r.effort = j.ReadBytes()
	case "collaboration_mode", "user_instructions", "developer_instructions":
		// These are long, and the effort is either before them or near the end of the line.
		const tailBytes = 128
		payload := d.envelope.payload
		if _, rest, ok := bytes.Cut(payload[max(len(payload)-tailBytes, 0):], []byte(`,"effort":"`)); ok {
			r.effort, _, _ = bytes.Cut(rest, []byte(`"`))
		}
		if r.model != nil && r.effort != nil {
			j.Stop()
		} else {
			j.Skip()
		}
	default:
		j.Skip()
	}
}

func (d *rolloutDecoder) readItemField(key []byte) {
	j, r := &d.json, &d.row
	switch string(key) {
	case "type":
		r.payloadKind = j.ReadBytes()
	case "role":
		r.role = j.ReadBytes()
	case "name":
		r.name = j.ReadBytes()
	default:
		j.Skip()
	}
	needsRole := r.role == nil && string(r.payloadKind) == "message"
	needsName := r.name == nil && bytes.HasSuffix(r.payloadKind, []byte("_call"))
	if r.payloadKind != nil && !needsRole && !needsName {
		j.Stop()
	}
}

func (d *rolloutDecoder) readEventField(key []byte) {
	j, r := &d.json, &d.row
	switch name, kind := string(key), string(r.payloadKind); {
	case name == "type":
		// Where calls have rows of their own, only the limits of a token_count are needed.
		if r.payloadKind = j.ReadBytes(); string(r.payloadKind) == "token_count" && d.DecoderState.HasPerCallRows && d.hasRepeatedLimits() {
			r.hasLimits = true
			j.Stop()
		}
	case name == "turn_id" && kind != "item_completed":
		r.id = j.ReadBytes()
	case name == "info":
		r.hasInfo = true
		j.ReadObject(d.readInfoField)
	case name == "rate_limits" && kind == "token_count" && r.hasInfo && d.hasRepeatedLimits():
		r.hasLimits = true
		j.Stop()
	case name == "rate_limits":
		d.readRateLimits()
	case name == "item":
		j.ReadObject(d.readCompletedItemField)
	case name == "message" && (kind == "user_message" || kind == ""):
		r.hasMessage = true
		d.readText()
	case kind == "" || kind == "task_started" || kind == "token_count" || kind == "item_completed" || kind == "user_message":
		j.Skip()
	default:
		j.Stop()
	}
}

func (d *rolloutDecoder) readCompletedItemField(key []byte) {
	j, r := &d.json, &d.row
	switch name := string(key); {
	case name == "type":
		r.name = j.ReadBytes()
		if r.isFromUser = string(r.name) == "UserMessage"; !r.isFromUser && r.payloadKind != nil {
			j.Stop()
		}
	case name == "content" && (r.isFromUser || r.name == nil):
		j.ReadArray(func() { j.ReadMember("text", d.readText) })
	default:
		j.Skip()
	}
}

func (d *rolloutDecoder) readText() {
	d.row.trigger = cmp.Or(d.row.trigger, d.DetectTrigger(d.json.ReadText()))
}

func (d *rolloutDecoder) readRecordField(key []byte) {
	j, r := &d.json, &d.row
	switch string(key) {
	case "response_id":
		r.id = j.ReadBytes()
	case "usage":
		r.call, r.err = j.ReadUsage()
	default:
		j.Skip()
	}
	if r.id != nil && r.call.Tokens() > 0 {
		j.Stop()
	}
}

func (d *rolloutDecoder) readInfoField(key []byte) {
	j, r := &d.json, &d.row
	switch name := string(key); {
	case name == "last_token_usage" && !d.DecoderState.HasPerCallRows:
		r.call, r.err = j.ReadUsage()
	case name == "total_token_usage" && !d.DecoderState.HasPerCallRows:
		// A long thread's total exceeds decode.MaxTokens, so only its digest is stored.
		r.totalDigest = decode.Digest(j.ReadRaw())
	default:
		j.Skip()
	}
}
