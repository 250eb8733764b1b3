package classify

import (
	"slices"

	"github.com/warmtop/warmtop/model"
)

// HistoryEdit locates the first message that differs.
type HistoryEdit struct {
	// Message is one-based.
	Message      model.Optional[int]    `json:"message"`
	MessageCount model.Optional[int]    `json:"of"`
	Role         model.Optional[string] `json:"role"`
	AgeSeconds   model.Optional[int64]  `json:"ageSeconds"`
	Edit         model.Optional[string] `json:"edit"`
}

func findHistoryEdit(ref model.CallRef, pair RequestPair) *HistoryEdit {
	call, previous := ref.Call(), ref.Previous()
	edit := &HistoryEdit{}
	if before, after := pair.Before[model.FromTrace], pair.After[model.FromTrace]; before != nil && after != nil {
		edit.locateEdit(ref, before, after)
	}
	switch {
	case edit.Edit.Known:
	case previous.Trigger == model.Heartbeat && call.Turn != previous.Turn:
		edit.Edit = model.Some("dropped heartbeat")
	case call.Prompt() < previous.Prompt()-model.MinBreakTokens:
		edit.Edit = model.Some("history shrank")
	}
	return edit
}

// findFirstDifference returns the index of the first message that was changed or removed.
func findFirstDifference(before, after *model.RequestStructure) int {
	for i, fingerprint := range before.Fingerprints {
		if i >= len(after.Fingerprints) || after.Fingerprints[i] != fingerprint {
			return i
		}
	}
	return len(before.Fingerprints)
}

// locateEdit fills in the first changed message. It prefers a difference visible to the provider over one only in
// a fingerprint.
func (edit *HistoryEdit) locateEdit(ref model.CallRef, before, after *model.RequestStructure) {
	first := findFirstDifference(before, after)
	if first == len(before.Fingerprints) {
		return
	}
	for i := first; i < min(len(before.Messages), len(after.Messages)); i++ {
		if kind, differs := classifyEdit(before.Messages[i], after.Messages[i]); differs {
			first = i
			edit.Edit = model.NonZero(kind)
			break
		}
	}
	laterFingerprints := before.Fingerprints[min(first+1, len(before.Fingerprints)):]
	if !edit.Edit.Known && ref.Previous().Trigger != model.Heartbeat &&
		first < len(after.Fingerprints) && slices.Contains(laterFingerprints, after.Fingerprints[first]) {
		edit.Edit = model.Some("dropped message")
	}
	edit.Message = model.Some(first + 1)
	edit.MessageCount = model.Some(len(before.Fingerprints))
	if first >= len(before.Roles) {
		return
	}
	edit.Role = model.Some(before.Roles[first])
	// Each later assistant message corresponds to one call, which gives the message's time if the trace does not.
	callIndex := ref.Index - 1
	for _, role := range before.Roles[first:] {
		if role == "assistant" {
			callIndex--
		}
	}
	writtenAt := ref.Session.Calls[max(callIndex, 0)].Time
	if first < len(before.Messages) && before.Messages[first].Time != 0 {
		writtenAt = before.Messages[first].Time
	}
	edit.AgeSeconds = model.Some(int64(ref.Call().Time.Sub(writtenAt).Seconds()))
}

func classifyEdit(before, after model.Message) (kind string, differs bool) {
	switch {
	case before.Role == "other" || after.Role == "other": // The trace truncated one of the messages.
		return "", false
	case before.IsHeartbeat && (!after.IsHeartbeat || after.Time != before.Time):
		return "dropped heartbeat", true
	case before.Role != after.Role:
		return "dropped message", true
	case after.ImageCount < before.ImageCount:
		return "replaced image", true
	case after.ThinkingBlockCount < before.ThinkingBlockCount:
		return "dropped thinking", true
	case before.Role == "toolResult" && (after.Chars < before.Chars || after.IsPruned && !before.IsPruned):
		return "pruned tool result", true
	case before.Role == "user" && after.Chars < before.Chars:
		return "stripped metadata", true
	}
	return "", after.Chars != before.Chars
}
