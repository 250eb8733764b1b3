package replay

import (
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// PruningPlan enables OpenClaw's contextPruning, which trims old tool results.
type PruningPlan struct {
	// PruneAfter is the idle time after which pruning runs.
	PruneAfter time.Duration
	// IsPruningPersistent is false on releases that send the unpruned history again with the next call.
	IsPruningPersistent bool
}

// OpenClaw's pruning thresholds. The ratios are message tokens divided by the context window.
const (
	trimThresholdTokens    = 4000 / model.CharsPerToken
	trimmedTokens          = 3000 / model.CharsPerToken
	trimRatio              = 0.3
	clearRatio             = 0.5
	minClearableTokens     = 50_000 / model.CharsPerToken
	protectedResponseCount = 3
)

// toolResultHistory tracks the tool results of one conversation.
type toolResultHistory struct {
	lastStep *replayStep
	// resultTokens holds, for each call, the size of the tool results that it sent first.
	resultTokens  []int32
	removedTokens int32
}

type pruner struct {
	PruningPlan
	agent     *timeline.Agent
	histories []toolResultHistory
}

func newPruner(plan PruningPlan, agent *timeline.Agent) *pruner {
	if plan.PruneAfter == 0 {
		return nil
	}
	return &pruner{plan, agent, make([]toolResultHistory, len(agent.Conversations))}
}

// applyPruning subtracts the pruned tokens from the prompt of s.
func (p *pruner) applyPruning(s *replayStep) {
	h := &p.histories[s.call.ConversationIndex]
	if s.call.IsAfterCompaction {
		*h = toolResultHistory{}
	}
	previous, removed := h.lastStep, h.removedTokens
	h.lastStep = new(*s)
	if !p.IsPruningPersistent {
		h.removedTokens = 0
	}
	switch {
	case previous == nil:
	case !s.call.OpensTurn:
		// Inside a turn, the prompt grows by the last reply and its tool results.
		h.resultTokens = append(h.resultTokens, max(s.prompt-previous.prompt-previous.call.Output, 0))
	default:
		h.resultTokens = append(h.resultTokens, 0)
		if s.time.Sub(previous.time) >= p.PruneAfter && s.call.ContextWindow > 0 {
			h.pruneResults(s.prompt-p.agent.Conversations[s.call.ConversationIndex].FirstPrompt, float64(s.call.ContextWindow), p.IsPruningPersistent)
		}
	}
	s.prompt = max(s.prompt-h.removedTokens, 0)
	s.isHistoryReset = s.isHistoryReset || h.removedTokens != removed
	if s.chainRead > p.agent.Conversations[s.call.ConversationIndex].FirstPrompt {
		s.chainRead = max(s.chainRead-h.removedTokens, 0)
	}
}

func (h *toolResultHistory) pruneResults(messageTokens int32, windowTokens float64, isPersistent bool) {
	getFillRatio := func() float64 { return float64(messageTokens-h.removedTokens) / windowTokens }
	if getFillRatio() < trimRatio {
		return
	}
	oldResults := h.resultTokens[:max(len(h.resultTokens)-protectedResponseCount, 0)]
	if !isPersistent {
		oldResults = slices.Clone(oldResults)
	}
	var prunableTokens int32
	for i := range oldResults {
		if oldResults[i] > trimThresholdTokens {
			h.removedTokens += oldResults[i] - trimmedTokens
			oldResults[i] = trimmedTokens
		}
		prunableTokens += oldResults[i]
	}
	for i := 0; prunableTokens >= minClearableTokens && i < len(oldResults) && getFillRatio() >= clearRatio; i++ {
		h.removedTokens += oldResults[i]
		oldResults[i] = 0
	}
}
