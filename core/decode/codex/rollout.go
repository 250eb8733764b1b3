package codex

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// rolloutDecoder decodes the rollout of one thread.
type rolloutDecoder struct {
	*decode.RecordBuilder
	json     decode.JSONReader
	envelope envelope
	row      row
	limits   rateLimits
}

// applyMeta applies the first session_meta. Any later one is a copy of an ancestor's.
func (d *rolloutDecoder) applyMeta() error {
	id, meta := d.row.id, cmp.Or(d.row.meta, &sessionMeta{})
	if d.SessionID != "" {
		return nil
	}
	d.SessionID = sanitize.Label(string(id))
	d.AddCorrelationID(decode.HashID(id))
	if len(meta.root) > 0 && !bytes.Equal(meta.root, id) {
		d.Parent = sanitize.Label(string(meta.root))
		d.AddCorrelationID(decode.HashID(meta.root))
	}
	d.IsStartedByOpenClaw = meta.isStartedByOpenClaw
	d.DecoderState.Ancestor = sanitize.Label(string(meta.ancestor))
	d.DecoderState.FirstOriginalRow = meta.firstOriginalOrdinal
	d.DecoderState.Rates.Provider = sanitize.Label(string(meta.provider))
	d.SetToolDigests(meta.tools, &d.DecoderState.Run.Digests)
	if meta.instructions != nil {
		d.DecoderState.Run.System = decode.Digest(meta.instructions)
	}
	d.SetDefaultTitle(meta.workingDir)
	d.UpdateTimeRange(d.parseTime())
	return nil
}

func (d *rolloutDecoder) applyContext() error {
	if name := d.row.model; len(name) > 0 && string(name) != d.DecoderState.Rates.Model {
		d.DecoderState.Rates.Model = sanitize.Label(string(name))
	}
	timestamp := d.parseTime()
	d.SetEffort(d.row.effort, timestamp)
	d.SetPendingRequest(timestamp)
	return nil
}

func (d *rolloutDecoder) applyCompaction() error {
	var tokensBefore int64
	if count := len(d.Requests); count > 0 {
		tokensBefore = d.Requests[count-1].Prompt()
	}
	d.AddCompaction(d.parseTime(), tokensBefore, 0)
	return nil
}

// applyItem tracks the conversation. A call starts at the last input that precedes its first output item.
func (d *rolloutDecoder) applyItem() error {
	r := &d.row
	if isResult(r.payloadKind) && d.DecoderState.RequestedAt == 0 {
		d.AddResultSize(len(d.envelope.payload))
	}
	if isResult(r.payloadKind) || r.role != nil && string(r.role) != "assistant" {
		if d.PendingRequestTime != 0 {
			d.SetPendingRequest(d.parseTime())
		}
		return nil
	}
	d.DecoderState.RequestedAt = cmp.Or(d.DecoderState.RequestedAt, d.PendingRequestTime)
	if tool, isCall := bytes.CutSuffix(r.payloadKind, []byte("_call")); isCall && len(d.DecoderState.Tools) < decode.MaxToolCalls {
		if len(r.name) > 0 {
			tool = r.name
		}
		d.DecoderState.Tools = append(d.DecoderState.Tools, sanitize.Label(string(tool)))
	}
	return nil
}

func (d *rolloutDecoder) applyEvent() error {
	r := &d.row
	switch string(r.payloadKind) {
	case "task_started":
		d.endTurn()
		d.StartTurn(d.parseTime())
		d.DecoderState.TurnID = decode.HashID("codex-app-server:" + d.SessionID + ":" + string(r.id) + ":assistant")
	case "task_complete", "turn_aborted":
		d.endTurn()
	case "token_count":
		return d.applyTokenCount()
	case "user_message":
		r.isFromUser = r.isFromUser || r.hasMessage
	}
	if r.isFromUser && (d.DecoderState.TurnID == 0 || d.PendingRequestTime == 0) {
		d.endTurn() // Early rollouts do not mark their turns.
		d.StartTurn(d.parseTime())
	}
	if r.isFromUser && d.PendingFlags.Has(model.OpensTurn) {
		d.Trigger = cmp.Or(d.Trigger, r.trigger)
	}
	return nil
}

func (d *rolloutDecoder) endTurn() {
	d.PendingRequestTime = 0
	d.DecoderState.RequestedAt = 0
	d.DecoderState.Tools = d.DecoderState.Tools[:0]
}

// applyTokenCount records the quota in a token_count, and also its call if the rollout has no per-call rows.
func (d *rolloutDecoder) applyTokenCount() error {
	r := &d.row
	if r.hasLimits {
		d.applyLimits()
	}
	if d.DecoderState.HasPerCallRows || r.call.Tokens() == 0 || r.totalDigest != 0 && r.totalDigest == d.DecoderState.TotalDigest {
		return nil
	}
	d.DecoderState.TotalDigest = r.totalDigest
	// A fork repeats its ancestor's counts with new times.
	return d.addCall(fmt.Append(nil, cmp.Or(d.DecoderState.Ancestor, d.SessionID), r.totalDigest, r.call.Usage))
}

func (d *rolloutDecoder) applyRecord() error {
	d.DecoderState.HasPerCallRows = true
	if len(d.row.id) == 0 {
		return d.addCall(fmt.Append(nil, d.SessionID, d.parseTime(), d.row.call.Usage))
	}
	return d.addCall(d.row.id)
}

func (d *rolloutDecoder) addCall(id []byte) error {
	if d.DecoderState.TurnID != 0 {
		d.AddCorrelationID(d.DecoderState.TurnID)
	}
	d.row.call.ID = decode.HashID(id)
	d.DecoderState.Rates.Provider = cmp.Or(d.DecoderState.Rates.Provider, "openai")
	isFinalAnswer := d.DecoderState.RequestedAt != 0 && len(d.DecoderState.Tools) == 0
	endedAt := d.parseTime()
	err := d.AddCall(d.row.call, endedAt)
	d.SetPendingRequest(endedAt)
	if isFinalAnswer && d.DecoderState.TurnID == 0 {
		d.PendingRequestTime = 0
	}
	return err
}

// row accumulates the fields of a payload, so that a truncated row has no effect on the records.
type row struct {
	payloadKind []byte
	// name is a tool name. id is a thread, turn or response id.
	name, id, role, model, effort []byte
	isFromUser, hasMessage        bool
	hasInfo, hasLimits            bool
	trigger                       model.Trigger
	call                          model.Request
	totalDigest                   uint64
	meta                          *sessionMeta
	err                           error
}

// sessionMeta holds the fields of a session_meta other than its id.
type sessionMeta struct {
	root, ancestor, provider, workingDir, instructions []byte
	tools                                              *decode.ToolSet
	isStartedByOpenClaw                                bool
	firstOriginalOrdinal                               int64
}

// rowHandler has the functions that read the fields of one row type and apply the result.
type rowHandler struct {
	readField func(*rolloutDecoder, []byte)
	apply     func(*rolloutDecoder) error
}

func getRowHandler(name []byte) (handler rowHandler, ok bool) {
	switch string(name) {
	case "session_meta":
		return rowHandler{(*rolloutDecoder).readMetaField, (*rolloutDecoder).applyMeta}, true
	case "turn_context":
		return rowHandler{(*rolloutDecoder).readContextField, (*rolloutDecoder).applyContext}, true
	case "response_item":
		return rowHandler{(*rolloutDecoder).readItemField, (*rolloutDecoder).applyItem}, true
	case "event_msg":
		return rowHandler{(*rolloutDecoder).readEventField, (*rolloutDecoder).applyEvent}, true
	case "token_usage_record":
		return rowHandler{(*rolloutDecoder).readRecordField, (*rolloutDecoder).applyRecord}, true
	case "compacted":
		return rowHandler{apply: (*rolloutDecoder).applyCompaction}, true
	case "world_state", "inter_agent_communication", "inter_agent_communication_metadata":
		return rowHandler{}, true
	}
	return rowHandler{}, false
}

func (d *rolloutDecoder) DecodeLine(line []byte, _ int64) error {
	return rowPrefix.ReadRow(line, d.readRow)
}

// readRow tries the standard layout first, and falls back to a full parse, which also diagnoses errors.
func (d *rolloutDecoder) readRow(line []byte) error {
	var handler rowHandler
	var err error
	isStandard := d.envelope.splitStandardLayout(line)
	if isStandard {
		handler, err = d.readPayload()
	}
	if !isStandard || err != nil {
		if err := d.envelope.parse(&d.json, line); err != nil {
			return err
		}
		handler, err = d.readPayload()
	}
	isCopy := d.DecoderState.FirstOriginalRow > 0 && d.envelope.isBefore(d.DecoderState.FirstOriginalRow)
	if err != nil || isCopy || handler.apply == nil {
		return err
	}
	return handler.apply(d)
}

func (d *rolloutDecoder) readPayload() (rowHandler, error) {
	d.row = row{}
	handler, ok := getRowHandler(d.envelope.kind)
	if !ok {
		return handler, decode.NewUnknownEventError(d.envelope.kind, model.Usage{})
	} else if handler.readField == nil || d.envelope.payload == nil {
		return handler, nil
	}
	err := d.json.ReadDocument(d.envelope.payload, func(key []byte) { handler.readField(d, key) })
	if err != nil {
		d.limits.text = d.limits.text[:0] // The cached text may include the syntax error.
	}
	return handler, cmp.Or(err, d.row.err)
}

// parseTime returns the row's timestamp, or zero.
func (d *rolloutDecoder) parseTime() model.Millis { return decode.ParseTimestamp(d.envelope.timestamp) }
