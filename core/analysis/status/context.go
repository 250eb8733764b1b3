package status

import (
	"slices"

	"github.com/warmtop/warmtop/model"
)

// getPromptSize returns the prompt size of call, or zero if only a sum over several calls is known.
func getPromptSize(call *model.Call) int64 {
	if call.IsTurnSum(call.Request) {
		return int64(call.ContextTokens)
	}
	return call.Prompt()
}

// getStoredPromptSize returns the entry's prompt size, or zero if that is a sum over a turn or a run.
func (v sessionView) getStoredPromptSize(contextLimit int64) int64 {
	if v.entry == nil || contextLimit > 0 && v.entry.PromptSize > 2*contextLimit {
		return 0
	}
	stored := v.entry.PromptSize
	var sum model.Usage
	for i := len(v.session.Calls) - 1; i >= 0 && sum.Prompt() < stored; i-- {
		sum.Add(v.session.Calls[i].Usage)
		isSum := i < len(v.session.Calls)-1 || v.lastCall.IsTurnSum(v.lastCall.Request)
		if isSum && (stored == sum.Prompt() || stored == sum.Tokens()) {
			return 0
		}
	}
	return stored
}

// getContextUsed returns the prompt size, which is a lower bound directly after a compaction.
func (v sessionView) getContextUsed(contextLimit int64) (used model.Optional[int64], isLowerBound bool) {
	stored := v.getStoredPromptSize(contextLimit)
	var prompt int64
	if v.lastCall != nil {
		prompt = getPromptSize(v.lastCall)
	}
	for _, event := range slices.Backward(v.session.Events) {
		switch {
		case !event.ShrinksContext() || v.lastCall != nil && event.Time <= v.lastCall.Time:
		case event.TokensAfter > 0:
			return model.Some(event.TokensAfter), true
		default:
			isCompacted := stored > 0 && event.Kind == model.CompactionEvent && v.entry.UpdatedAt >= event.Time &&
				(prompt == 0 || stored < prompt)
			return model.OptionalIf(isCompacted, stored), isCompacted
		}
	}
	if v.hasNewerTracedCall() {
		prompt = v.activity.Result.Prompt()
	}
	return model.NonZero(max(stored, prompt)), false
}
