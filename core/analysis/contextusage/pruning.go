package contextusage

import (
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// PruningState is the state of cache-ttl pruning in a session.
type PruningState struct {
	IsEnabled  bool         `json:"on"`
	EligibleAt model.Millis `json:"armsAt"`
	// ThresholdTokens is the smallest prompt that is pruned. Server-side pruning does not wait for EligibleAt.
	ThresholdTokens int64                   `json:"fromTokens"`
	IsServerSide    bool                    `json:"onServer"`
	SavedTokens     int64                   `json:"savedTokens"`
	SavedUSD        model.Optional[float64] `json:"savedUsd"`
}

// minPruningSavingTokens is the smallest decrease in prompt size that counts as saved when pruning is enabled.
const minPruningSavingTokens = model.MinBreakTokens

// computePruningState counts as saved each decrease in prompt size that follows MinIdleTime and has no compaction.
func computePruningState(session *model.Session, setting gatewayconfig.PruningSettings, contextLimit int64) PruningState {
	state := PruningState{IsEnabled: setting.IsEnabled, IsServerSide: setting.IsServerSide, ThresholdTokens: setting.ComputeThreshold(contextLimit)}
	if !setting.IsEnabled || setting.IsServerSide || len(session.Calls) == 0 {
		return state
	}
	state.EligibleAt = session.LastCall().Time.Add(setting.MinIdleTime)
	for i := 1; i < len(session.Calls); i++ {
		call, previous := &session.Calls[i], &session.Calls[i-1]
		decrease := previous.Prompt() - call.Prompt()
		isComparable := call.IsClassified && !call.PrecedingFlags.Has(model.AfterCompaction) &&
			(call.Trigger == model.Heartbeat) == (previous.Trigger == model.Heartbeat)
		if isComparable && decrease >= minPruningSavingTokens && previous.Prompt() >= state.ThresholdTokens && call.Gap() >= setting.MinIdleTime {
			state.SavedTokens += decrease
			state.SavedUSD = model.OptionalIf(call.Pricing.HasCost(), state.SavedUSD.Value+model.ComputeUSD(decrease, call.GetWriteRate(call.TTL.Retention)))
		}
	}
	return state
}
