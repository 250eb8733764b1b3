package decode

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// MaxToolCalls limits the number of tool calls recorded for one request.
const MaxToolCalls = 64

// SetDefaultTitle titles a subagent "subagent:<id>", and any other session by the base name of workingDir. A label
// from OpenClaw takes precedence.
func (b *RecordBuilder) SetDefaultTitle(workingDir []byte) {
	const idLength = 6
	id := strings.ToValidUTF8(b.SessionID[max(len(b.SessionID)-idLength, 0):], "") // The prefix of an id may encode only a timestamp.
	if b.Parent != "" {
		b.Title = "subagent:" + id
	} else if name := workingDir[bytes.LastIndexAny(workingDir, `/\`)+1:]; len(name) > 0 {
		b.Title = sanitize.Label(string(name)) + ":" + id
	}
}

// AddCorrelationID appends id, unless it equals one of the last two.
func (b *RecordBuilder) AddCorrelationID(id uint64) {
	if !slices.Contains(b.CorrelationIDs[max(len(b.CorrelationIDs)-2, 0):], id) {
		b.CorrelationIDs = append(b.CorrelationIDs, id)
	}
}

// SetPendingRequest records that input was sent to the model at timestamp.
func (b *RecordBuilder) SetPendingRequest(timestamp model.Millis) {
	b.PendingRequestTime = max(b.PendingRequestTime, timestamp)
	b.UpdateTimeRange(timestamp)
}

// StartTurn marks the next call as the first of a turn that starts at timestamp.
func (b *RecordBuilder) StartTurn(timestamp model.Millis) {
	b.PendingFlags |= model.OpensTurn
	b.Trigger = model.UnknownTrigger
	b.SetPendingRequest(timestamp)
}

// DetectTrigger returns the trigger of a turn from the text of its user message.
func (b *RecordBuilder) DetectTrigger(text []byte) model.Trigger {
	return detectTrigger(text, b.prompts)
}

// AddCompaction records a compaction. tokensBefore and tokensAfter are zero if unknown.
func (b *RecordBuilder) AddCompaction(timestamp model.Millis, tokensBefore, tokensAfter int64) {
	b.addEvent(model.AfterCompaction, model.SessionEvent{Time: timestamp, Kind: model.CompactionEvent, TokensBefore: tokensBefore, TokensAfter: tokensAfter})
}

// SetEffort sets the thinking level of subsequent calls, and records an event if it changed.
func (b *RecordBuilder) SetEffort(effort []byte, timestamp model.Millis) {
	previousLevel := b.DecoderState.Run.Thinking
	if len(effort) == 0 || string(effort) == previousLevel {
		return
	}
	level := sanitize.Label(string(effort))
	b.DecoderState.Run.Thinking = level
	if previousLevel != "" && level != previousLevel && len(b.Requests) > 0 {
		b.PendingFlags |= model.AfterThinkingChange
		b.Events = append(b.Events, model.SessionEvent{Time: timestamp, Kind: model.ThinkingEvent, From: previousLevel, To: level})
	}
}

// SetPayer sets the payer of subsequent calls. The first known payer also applies to the earlier calls.
func (b *RecordBuilder) SetPayer(payer model.Payer) {
	if b.DecoderState.Rates.Payer == model.PayerUnknown && payer != model.PayerUnknown {
		b.ModelRates = slices.Clone(b.ModelRates)
		for i := range b.ModelRates {
			b.ModelRates[i].Payer = cmp.Or(b.ModelRates[i].Payer, payer)
		}
	}
	b.DecoderState.Rates.Payer = payer
}

// AddCall fills in call from the decoder state and appends it. endedAt is when the response was logged.
func (b *RecordBuilder) AddCall(call model.Request, endedAt model.Millis) error {
	call.Time = cmp.Or(b.DecoderState.RequestedAt, b.PendingRequestTime, endedAt)
	if endedAt != 0 {
		call.Time = min(call.Time, endedAt)
	}
	if call.Time == 0 {
		return errNoTime
	}
	call.DurationMillis = ComputeDurationMillis(call.Time, endedAt)
	call.Flags |= b.PendingFlags
	call.Trigger = b.Trigger
	if b.Parent != "" {
		call.Trigger = model.Subagent
	}
	call.ToolListKey = b.AddToolNames(b.DecoderState.Tools)
	call.RatesIndex = b.findOrAddRates(b.DecoderState.Rates)
	b.Requests = append(b.Requests, call)
	b.addRun(call)
	b.PendingFlags = 0
	b.DecoderState.RequestedAt = 0
	b.DecoderState.Tools = b.DecoderState.Tools[:0]
	b.UpdateTimeRange(call.Time)
	return nil
}

// addRun records the prompt digests of call. Among consecutive turns with equal digests, only the first and the
// last have a run.
func (b *RecordBuilder) addRun(call model.Request) {
	digests := &b.DecoderState.Run.Digests
	hasSameDigests := func(offset int) bool { return len(b.Runs) >= offset && b.Runs[len(b.Runs)-offset].Digests == *digests }
	switch {
	case hasSameDigests(1) && !call.Flags.Has(model.OpensTurn):
	case hasSameDigests(1) && hasSameDigests(2):
		b.MutableLastRun().Start = call.Time
	default:
		b.Runs = append(b.Runs, model.Run{Start: call.Time, Position: -1, Digests: *digests})
	}
}

// ReplaceRequest replaces the request at index i with call.
func (b *RecordBuilder) ReplaceRequest(i int, call model.Request) {
	*getMutableItem(&b.Requests, &b.published.requests, i) = call
}

// MutableLastRun returns the last run, which the caller may modify.
func (b *RecordBuilder) MutableLastRun() *model.Run {
	return getMutableItem(&b.Runs, &b.published.runs, len(b.Runs)-1)
}

// maxQuotaReadings limits the quota readings retained per log.
const maxQuotaReadings = 64

// AddQuota appends reading. Among consecutive equal readings of a window, only the first and the last are
// retained.
func (b *RecordBuilder) AddQuota(reading model.QuotaReading) {
	reading.Provider = b.DecoderState.Rates.Provider
	lastIndex := -1
	for i := len(b.Quotas) - 1; i >= 0; i-- {
		if existing := &b.Quotas[i]; !reading.IsSameWindow(existing) {
			continue
		} else if existing.UsedPercent != reading.UsedPercent {
			break
		} else if lastIndex >= 0 {
			*getMutableItem(&b.Quotas, &b.published.quotas, lastIndex) = reading
			return
		}
		lastIndex = i
	}
	b.Quotas = append(b.Quotas[max(len(b.Quotas)-maxQuotaReadings+1, 0):], reading)
}
