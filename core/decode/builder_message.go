package decode

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/warmtop/warmtop/model"
)

// addMessage records m, whose line was written at storedAt.
func (b *RecordBuilder) addMessage(m *message, storedAt model.Millis) error {
	switch {
	case m.role == userRole:
		b.PendingRequestTime, _ = validateTimestamp(cmp.Or(storedAt, m.time), 0)
		b.startUserTurn(m)
		b.UpdateTimeRange(b.PendingRequestTime)
	case m.role == assistantRole && m.isSynthetic():
		b.PendingRequestTime = 0
	case m.role == assistantRole:
		return b.addRequest(m, storedAt)
	}
	return nil
}

func (b *RecordBuilder) startUserTurn(m *message) {
	b.PendingFlags |= model.OpensTurn
	b.Trigger = parseTriggerName(m.sourceTool)
	b.Envelope = model.NoEnvelope
	m.visitBlocks(&b.contentReader, func(item contentBlock) {
		if item.isImage() {
			b.PendingFlags |= model.AfterImage
		} else {
			b.readMarkers(item.text, cmp.Or(m.time, b.PendingRequestTime))
		}
	})
	if b.Trigger == model.UnknownTrigger && m.isOwner {
		b.Trigger = model.Chat
	}
}

func (b *RecordBuilder) readMarkers(text []byte, sentAt model.Millis) {
	if b.Trigger == model.UnknownTrigger {
		marker := findMarker(text, b.prompts)
		b.Trigger = marker.trigger
		b.Envelope = marker.envelope
	}
	if len(b.Requests) == 0 && b.Job == "" {
		b.Job = parseJobName(text)
	}
	if command := parseCommand(text); command != "" {
		b.addMessageEvent(model.SessionEvent{Time: sentAt, Kind: model.CommandEvent, To: command})
	}
	if hasPrefix(text, "System:") && (bytes.Contains(text, []byte("GatewayRestart")) || bytes.Contains(text, []byte("Gateway restart"))) {
		b.PendingFlags |= model.AfterConfigChange
	}
}

// addMessageEvent appends event, preserving time order. It ignores an event from an old message that a rewrite has
// stored again.
func (b *RecordBuilder) addMessageEvent(event model.SessionEvent) {
	if count := len(b.Requests); count > 0 && event.Time <= b.Requests[count-1].Time {
		return
	}
	if count := len(b.Events); count > 0 {
		event.Time = max(event.Time, b.Events[count-1].Time)
	}
	b.Events = append(b.Events, event)
}

// trackRun starts a turn when m begins a subagent-result run, which may have no user message.
func (b *RecordBuilder) trackRun(m *message) {
	id := computeDigest(m.runID)
	if id != b.RunID && hasPrefix(m.runID, announcePrefix) {
		b.PendingFlags |= model.OpensTurn
		b.Trigger = model.SubagentResult
		b.Envelope = model.NoEnvelope
	}
	b.RunID = id
}

func (b *RecordBuilder) addRequest(m *message, storedAt model.Millis) error {
	if b.skipMirroredStep(m) {
		return nil
	}
	if m.usage.isTooLarge {
		return errCountTooLarge
	}
	b.trackRun(m)
	startedAt, isTimeCorrected := validateTimestamp(m.time, storedAt)
	isInputCorrected := m.subtractCachedInput()
	request := m.usage.newRequest()
	request.Time = cmp.Or(startedAt, b.LastEventTime)
	request.RecordedUSD = cmp.Or(m.usage.totalUSD, m.usage.cost.Total())
	request.Flags |= b.PendingFlags
	request.Trigger = b.Trigger
	request.Envelope = b.Envelope
	if request.Time == 0 {
		return errNoTime
	}
	if isTimeCorrected {
		request.Flags |= model.CorrectedTime
	}
	if isInputCorrected {
		request.Flags |= model.CorrectedInput
	}
	m.usage.markTurnSum(&request)
	request.DurationMillis = ComputeDurationMillis(request.Time, storedAt)
	if m.usage.isProviderBilled && request.RecordedUSD == 0 {
		request.Flags |= model.FreeOfCharge
	}
	b.PendingRequestTime = 0
	switch string(m.stopReason) {
	case "error", "aborted":
		request.Flags |= model.Failed
	case "toolUse":
		b.PendingRequestTime = request.End()
	}
	request.ID = computeRequestID(m, &request)
	request.RatesIndex = b.findOrAddRates(model.ModelRates{
		Provider: string(m.provider), Model: string(m.model), API: string(m.api),
		Runtime: b.detectRuntime(m, &request), RecordedRates: m.usage.deriveRates(request.Usage),
	})
	b.PendingFlags = b.recordToolCalls(m, &request)
	b.Requests = append(b.Requests, request)
	b.UpdateTimeRange(request.Time)
	return nil
}

// computeRequestID returns an ID that is equal for all copies of a request. It includes the time and the counts,
// because some proxies return the same id for every response.
func computeRequestID(m *message, request *model.Request) uint64 {
	var buffer [192]byte
	key := append(buffer[:0], m.responseID...)
	if len(key) == 0 {
		key = append(append(key, m.provider...), m.model...)
	}
	key = binary.LittleEndian.AppendUint64(key, uint64(cmp.Or(m.time, request.Time)))
	for _, count := range [...]int64{request.Input, request.Output, request.CacheRead, request.CacheWrite} {
		key = binary.LittleEndian.AppendUint64(key, uint64(count))
	}
	return xxhash.Sum64(key)
}
