package replay

import (
	"slices"

	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// Simulation holds an agent's calls and the cache behaviour inferred from them.
type Simulation struct {
	// Actual is the billed cost, and Baseline the simulated cost with unchanged settings.
	Actual, Baseline model.Cost
	// WorkspaceTokens is the size of the workspace files, which lightContext heartbeats omit.
	WorkspaceTokens int32

	agent *timeline.Agent
	// otherSteps and heartbeatSteps are replayed. earlierHeartbeats precede the replayed period and only provide
	// statistics.
	otherSteps, heartbeatSteps, earlierHeartbeats []replayStep
	slots                                         map[cacheKey]int32
	statistics                                    map[model.Trigger]*hitStatistics
	sizes                                         promptSizes
	// initialCache is the cache state at the start of the replayed period.
	initialCache []cacheEntry
	// heartbeatsRefreshChat is true if most heartbeats before expiry read the chat's cache.
	heartbeatsRefreshChat bool
}

// cacheKey identifies a cache entry. The key of a shared prefix has conversation noConversation.
type cacheKey struct {
	conversation    int32
	trigger         model.Trigger
	provider, model string
}

const (
	noConversation = -1
	// movedConversation holds the heartbeats that a plan moves to another session.
	movedConversation = -2
	// unknownRead marks a cacheRead that was not observed.
	unknownRead = -1
)

// replayStep is one call to replay.
type replayStep struct {
	call   *timeline.Call
	time   model.Millis
	prompt int32
	// chainSlot and prefixSlot index the call's own cache entries. alternateSlot is another chain that it can
	// read.
	chainSlot, prefixSlot, alternateSlot int32
	// chainRead and prefixRead are the recorded cacheRead while that entry was unexpired. externalRead is the
	// cacheRead of an entry that calls outside the timeline, such as another agent's, refreshed.
	chainRead, prefixRead, externalRead int32
	// isHistoryReset is true if the call cannot read the history that precedes it.
	isHistoryReset bool
}

// hitStatistics describes the cacheRead of the first call of one kind of turn.
type hitStatistics struct {
	// turnCount counts the turns with an unexpired chain, and hitCount those that read all of it. priorHitRate
	// applies before any observation.
	turnCount, hitCount, priorHitRate float64
	// partialCount counts the turns that read less than their chain, and partialReadTokens sums their cacheRead.
	partialCount, partialReadTokens float64
}

func normalizeTrigger(call *timeline.Call) model.Trigger {
	if call.IsUserTriggered() {
		return model.Chat
	}
	return call.Trigger
}

// NewSimulation collects statistics from all calls of agent, and prepares the calls at or after from for replay.
func NewSimulation(agent *timeline.Agent, from model.Millis) *Simulation {
	sim := &Simulation{agent: agent, slots: map[cacheKey]int32{}, sizes: measurePromptSizes(agent)}
	firstIndex := agent.FindCallIndex(from)
	sim.otherSteps = make([]replayStep, 0, len(agent.Calls)-firstIndex)
	sim.initPriors()
	var cache []cacheEntry
	// lastChainSlots holds each conversation's newest chain. Zero means none, since slot 0 is a prefix.
	lastChainSlots := make([]int32, len(agent.Conversations))
	for i := range agent.Calls {
		call := &agent.Calls[i]
		s := replayStep{call: call, time: call.Time, prompt: call.Prompt(), chainRead: unknownRead, prefixRead: unknownRead}
		s.isHistoryReset = call.IsAfterCompaction && call.CacheRead <= sim.sizes.getMaxPrefixRead(agent, call)
		s.prefixSlot = sim.getSlot(noConversation, normalizeTrigger(call), call)
		s.chainSlot = sim.getSlot(call.ConversationIndex, normalizeTrigger(call), call)
		s.alternateSlot = s.chainSlot
		if sim.heartbeatsRefreshChat && call.Trigger == model.Heartbeat && call.OpensTurn {
			s.alternateSlot = sim.getSlot(call.ConversationIndex, model.Chat, call)
		}
		cache = append(cache, make([]cacheEntry, len(sim.slots)-len(cache))...)
		if i == firstIndex {
			sim.initialCache = slices.Clone(cache)
		}
		t := getRecordedTerms(call)
		if t.caching != model.NoCaching && !call.IsTurnTotal {
			sim.recordRead(&s, cache, lastChainSlots[call.ConversationIndex])
			s.writeCache(cache, t, s.countCacheableTokens(t))
			lastChainSlots[call.ConversationIndex] = s.chainSlot
		}
		sim.addStep(s, from)
	}
	sim.getSlot(movedConversation, model.Heartbeat, &agent.Calls[0])
	sim.Baseline = sim.replayPlan(Plan{})
	return sim
}

func (sim *Simulation) getSlot(chat int32, trigger model.Trigger, call *timeline.Call) int32 {
	key := cacheKey{chat, trigger, call.Provider, call.Model}
	index, ok := sim.slots[key]
	if !ok {
		index = int32(len(sim.slots))
		sim.slots[key] = index
	}
	return index
}

func (sim *Simulation) addStep(s replayStep, from model.Millis) {
	isHeartbeat := s.call.Trigger == model.Heartbeat
	switch {
	case s.time < from && isHeartbeat:
		sim.earlierHeartbeats = append(sim.earlierHeartbeats, s)
		return
	case s.time < from:
		return
	case isHeartbeat:
		sim.heartbeatSteps = append(sim.heartbeatSteps, s)
	default:
		sim.otherSteps = append(sim.otherSteps, s)
	}
	sim.Actual = sim.Actual.Add(GetActualCost(s.call))
}

// initPriors sets the prior hit rate of each kind of turn. Newer releases remove an empty heartbeat from the
// history, so the next one reads only the prefix. A prompt that grows between heartbeats shows that the history is
// retained.
func (sim *Simulation) initPriors() {
	var beforeExpiryCount, refreshCount, pairCount, growthCount int
	lastCalls := make([]*timeline.Call, len(sim.agent.Conversations))
	for i := range sim.agent.Calls {
		call := &sim.agent.Calls[i]
		previous := lastCalls[call.ConversationIndex]
		lastCalls[call.ConversationIndex] = call
		if call.Trigger != model.Heartbeat || !call.OpensTurn {
			continue
		}
		beforeExpiryCount += boolToInt(call.IsBeforeExpiry)
		refreshCount += boolToInt(call.IsBeforeExpiry && call.RefreshesChatCache)
		if previous != nil && previous.Trigger == model.Heartbeat {
			pairCount++
			growthCount += boolToInt(call.Prompt() > previous.Prompt()+previous.Output)
		}
	}
	sim.heartbeatsRefreshChat = 2*refreshCount > beforeExpiryCount
	sim.statistics = map[model.Trigger]*hitStatistics{}
	for _, trigger := range model.Triggers {
		sim.statistics[trigger] = &hitStatistics{priorHitRate: 1}
	}
	sim.statistics[model.Heartbeat].priorHitRate = float64(boolToInt(sim.heartbeatsRefreshChat || 2*growthCount > pairCount))
}

func boolToInt(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// recordRead attributes the recorded cacheRead of s to a cache entry. previous is the slot of its conversation's
// newest chain.
func (sim *Simulation) recordRead(s *replayStep, cache []cacheEntry, previous int32) {
	call, read := s.call, s.call.CacheRead
	if previousEntry := cache[previous]; previous != 0 && previousEntry.isAlive(s.time, call.GapTTLSeconds) && previousEntry.tokens > cache[s.chainSlot].tokens &&
		model.IsNearlyFullRead(int64(previousEntry.tokens), int64(read)) {
		s.alternateSlot = previous
	}
	h := sim.statistics[normalizeTrigger(call)]
	source, isAlive := s.findReadableChain(cache, call.GapTTLSeconds)
	switch {
	case isAlive:
		s.chainRead = read
		if !call.OpensTurn || s.hasShrunk(source) {
			return
		}
		h.turnCount++
		if !model.IsBreak(int64(source.tokens), int64(read)) {
			h.hitCount++
			return
		}
	case previous == 0 && !call.IsColdStart, call.TTL.Source == model.TTLEstimated && read > sim.sizes.firstPrompt[normalizeTrigger(call)]:
		s.externalRead = read // The chain began before the timeline, or outlived an estimated TTL.
		return
	case cache[s.prefixSlot].isAlive(s.time, call.GapTTLSeconds):
		// A much larger read indicates a wrong TTL, which must increase RelativeError.
		read = min(read, sim.sizes.getMaxPrefixRead(sim.agent, call))
		s.prefixRead = read
	case read > 0:
		read = min(read, sim.sizes.getMaxPrefixRead(sim.agent, call))
		s.externalRead = read
	default:
		return
	}
	h.partialCount++
	h.partialReadTokens += float64(read)
}

// promptSizes holds the median prompt sizes of an agent.
type promptSizes struct {
	// firstPrompt is the size of a new session's first prompt, for each trigger.
	firstPrompt map[model.Trigger]int32
	// heartbeatDelta is a heartbeat's prompt size minus that of a chat call with the same history.
	heartbeatDelta int32
}

// suffixTokens estimates the part of a first prompt after the shared prefix: the system prompt below OpenClaw's
// cache boundary, and one message.
const suffixTokens = 1500

func measurePromptSizes(agent *timeline.Agent) (s promptSizes) {
	s.firstPrompt = map[model.Trigger]int32{}
	firstPrompts := map[model.Trigger][]int32{}
	for _, chatPrompt := range agent.Conversations {
		trigger := normalizeTrigger(&timeline.Call{Trigger: chatPrompt.FirstTrigger})
		firstPrompts[trigger] = append(firstPrompts[trigger], chatPrompt.FirstPrompt)
	}
	for trigger := range firstPrompts {
		s.firstPrompt[trigger] = model.Median(firstPrompts[trigger])
	}
	var deltas []int32
	lastCalls := make([]*timeline.Call, len(agent.Conversations))
	for i := range agent.Calls {
		call := &agent.Calls[i]
		if previous := lastCalls[call.ConversationIndex]; call.Trigger == model.Heartbeat && previous != nil && previous.IsUserTriggered() && !call.IsAfterCompaction {
			deltas = append(deltas, call.Prompt()-previous.Prompt()-previous.Output)
		}
		lastCalls[call.ConversationIndex] = call
	}
	chatPrompt, heartbeatPrompt := s.firstPrompt[model.Chat], s.firstPrompt[model.Heartbeat]
	// Pruning between the two calls can make the difference exceed the size of the tools and system prompt.
	s.heartbeatDelta = max(model.Median(deltas), -chatPrompt/2)
	switch {
	case heartbeatPrompt == 0:
		s.firstPrompt[model.Heartbeat] = chatPrompt + s.heartbeatDelta
	case deltas == nil && chatPrompt > 0:
		s.heartbeatDelta = heartbeatPrompt - chatPrompt
	}
	return s
}

// getMaxPrefixRead returns the most tokens that call can read from other conversations' entries.
func (s *promptSizes) getMaxPrefixRead(agent *timeline.Agent, call *timeline.Call) int32 {
	return max(s.firstPrompt[normalizeTrigger(call)], agent.Conversations[call.ConversationIndex].FirstPrompt)
}
