package claudecode

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// logDecoder decodes the log of one session or subagent.
type logDecoder struct {
	*decode.RecordBuilder
	json decode.JSONReader
	row  row
}

func (d *logDecoder) DecodeLine(line []byte, _ int64) error {
	return rowPrefix.ReadRow(line, d.readRow)
}

func (d *logDecoder) readRow(line []byte) error {
	r := &d.row
	*r = row{line: line, byteCount: len(line)}
	if err := d.json.ReadDocument(line, d.readField); err != nil || r.err != nil {
		return cmp.Or(err, r.err)
	}
	switch string(r.kind) {
	case "assistant":
		d.identifySession(r)
		return d.addReply(r)
	case "user":
		d.identifySession(r)
		d.addInput(r)
	case "system":
		if string(r.subtype) == "compact_boundary" {
			d.AddCompaction(r.time, r.tokensBefore, r.tokensAfter)
		}
	case "attachment":
		if string(r.subtype) == "prompt_snapshot" {
			d.addSnapshot(r)
		}
	case "api-request-shape":
		shape := model.Run{ID: decode.Digest(r.shapeHash)}
		d.setDigests(r, &shape.Digests)
		d.DecoderState.RequestShapes = append(d.DecoderState.RequestShapes[max(len(d.DecoderState.RequestShapes)-maxRequestShapes, 0):], shape)
	case "api-request":
		d.SetPendingRequest(r.time)
		d.selectShape(decode.Digest(r.shapeHash))
	case "api-request-route":
		d.SetPayer(model.OptionalIf(string(r.credential) == "key", model.PayerKey).Value)
	default:
		if r.call.Tokens() > 0 || !slices.Contains(ignoredRowTypes, string(r.kind)) {
			return decode.NewUnknownEventError(r.kind, r.call.Usage)
		}
	}
	return nil
}

// identifySession correlates the log with the session id in r. The first rows of a fork may have its ancestor's
// id.
func (d *logDecoder) identifySession(r *row) {
	if len(r.session) == 0 || d.Parent != "" || string(r.session) == d.SessionID {
		return
	}
	d.AddCorrelationID(decode.HashID(r.session))
	id := sanitize.Label(string(r.session))
	if d.SessionID == "" && r.isSidechain && len(r.agent) > 0 {
		d.Parent = id
		id = sanitize.Label("agent-" + string(r.agent))
	}
	d.SessionID = id
}

func (d *logDecoder) addInput(r *row) {
	switch {
	case r.stopReason != nil:
		d.PendingRequestTime = 0
	case r.isToolResult:
		d.AddResultSize(r.byteCount)
		d.SetPendingRequest(r.time)
	case r.isMeta && d.PendingRequestTime != 0:
		d.SetPendingRequest(r.time)
	case !r.isMeta:
		d.StartTurn(r.time)
		d.Trigger = r.trigger
	}
}

// maxBlockLookback is the number of recent calls searched for the earlier blocks of a reply.
const maxBlockLookback = 8

// addReply records one content block of a reply. Each block repeats the usage, and only the last has the final
// output count.
func (d *logDecoder) addReply(r *row) error {
	if string(r.model) == "<synthetic>" || r.call.Tokens() == 0 {
		d.PendingRequestTime = 0
		return nil
	}
	call := r.call
	call.ID = decode.HashID(r.id)
	if len(r.id) == 0 {
		call.ID = decode.HashID(fmt.Sprint(r.time, call.Usage))
	}
	if string(r.ttl) == "1h" {
		call.Flags &^= model.ShortWrite // A proxy may leave the breakdown of writes at zero.
	}
	if len(r.stopReason) == 0 {
		call.Flags |= model.Unfinished
	}
	first := max(len(d.Requests)-maxBlockLookback, 0)
	if i := slices.IndexFunc(d.Requests[first:], func(existing model.Request) bool { return existing.ID == call.ID }); i >= 0 {
		d.addBlock(first+i, call, r)
	} else if err := d.addCall(call, r); err != nil {
		return err
	}
	if d.Parent == "" && string(r.stopReason) != "tool_use" {
		// OpenClaw's row has the counts of the turn's last call, or in some releases their sum.
		d.AddCorrelationID(decode.HashUsage(call.Usage, r.time))
		d.AddCorrelationID(decode.HashUsage(d.DecoderState.TurnUsage, r.time))
	}
	d.PendingRequestTime = 0
	if len(r.stopReason) == 0 && len(r.toolCalls) > 0 || string(r.stopReason) == "tool_use" {
		d.SetPendingRequest(r.time)
	}
	return nil
}

func (d *logDecoder) addCall(call model.Request, r *row) error {
	if len(d.Requests) == 0 {
		d.SetDefaultTitle(r.workingDir)
	}
	if d.PendingFlags.Has(model.OpensTurn) {
		d.DecoderState.TurnUsage = model.Usage{}
	}
	d.DecoderState.TurnUsage.Add(call.Usage)
	if rates := &d.DecoderState.Rates; string(r.model) != rates.Model || rates.Provider == "" {
		// These are the names on OpenClaw's own rows.
		rates.Provider = "claude-cli"
		rates.API = "cli"
		rates.Model = sanitize.Label(string(r.model))
	}
	d.SetEffort(r.effort, cmp.Or(d.PendingRequestTime, r.time))
	d.DecoderState.Tools = r.toolCalls
	return d.AddCall(call, r.time)
}

func (d *logDecoder) addBlock(i int, update model.Request, r *row) {
	call := d.Requests[i]
	if update.Output >= call.Output {
		call.Usage = update.Usage
		call.CacheWrite1h = update.CacheWrite1h
		call.Flags = call.Flags&^(model.ShortWrite|model.Unfinished) | update.Flags
	}
	call.DurationMillis = max(call.DurationMillis, decode.ComputeDurationMillis(call.Time, r.time))
	if toolCalls := d.GetToolNames(call.ToolListKey); len(r.toolCalls) > 0 && len(toolCalls) < decode.MaxToolCalls {
		call.ToolListKey = d.AddToolNames(slices.Concat(toolCalls, r.toolCalls))
	}
	d.ReplaceRequest(i, call)
}

func (d *logDecoder) setDigests(r *row, digests *model.Digests) {
	if r.system != nil {
		digests.System = decode.Digest(r.system)
	}
	d.SetToolDigests(r.tools, digests)
}

// addSnapshot records a prompt snapshot. One precedes the prompt's first call, and another, with the tools,
// follows it.
func (d *logDecoder) addSnapshot(r *row) {
	state := &d.DecoderState
	if len(d.Requests) == 0 && bytes.Contains(r.system, []byte("running inside OpenClaw")) {
		d.IsStartedByOpenClaw = true
	}
	if len(state.RequestShapes) > 0 {
		return
	}
	if r.tools == nil {
		state.Run.Digests = model.Digests{Thinking: state.Run.Thinking}
	}
	d.setDigests(r, &state.Run.Digests)
	if last := len(d.Runs) - 1; last >= 0 && r.tools != nil && d.Runs[last].Tools == 0 && d.Runs[last].System == state.Run.System {
		d.MutableLastRun().Digests = state.Run.Digests
	}
}

// maxRequestShapes limits the request shapes retained in the decoder state.
const maxRequestShapes = 16

// selectShape sets the current prompt digests from the request shape with id. Only newer releases log shapes.
func (d *logDecoder) selectShape(id uint64) {
	if len(d.DecoderState.RequestShapes) == 0 {
		return
	}
	var digests model.Digests
	for _, shape := range d.DecoderState.RequestShapes {
		if shape.ID == id {
			digests = shape.Digests
		}
	}
	digests.Thinking = d.DecoderState.Run.Thinking
	d.DecoderState.Run.Digests = digests
}
