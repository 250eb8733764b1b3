package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// emptyReplyTokens is the output size of a heartbeat that has nothing to report.
const emptyReplyTokens = 10

// planHeartbeats returns the heartbeat steps that would run under plan.
func (sim *Simulation) planHeartbeats(plan HeartbeatPlan) (steps []replayStep) {
	switch {
	case plan == (HeartbeatPlan{}):
		return sim.heartbeatSteps
	case plan.Interval == model.Some[time.Duration](0):
		return nil
	}
	hosts := sim.listHostCalls(plan)
	emit := func(turn []replayStep, start model.Millis) {
		if plan.ActiveHours.Contains(start) {
			steps = sim.appendTurn(steps, turn, start, plan, hosts)
		}
	}
	turns := groupByTurn(sim.heartbeatSteps)
	switch {
	case !plan.Interval.Known:
		for _, turn := range turns {
			emit(turn, turn[0].time)
		}
	case len(turns) > 0:
		rescheduleTurns(turns, plan.Interval.Value, emit)
	case len(hosts) > 0 && len(sim.otherSteps) > 0:
		plan.IsIsolated.Known = true
		turn := sim.synthesizeHeartbeat(hosts[0])
		for dueAt := sim.otherSteps[0].time.Add(plan.Interval.Value); dueAt < sim.agent.LastCallTime(); dueAt = dueAt.Add(max(plan.Interval.Value, time.Minute)) {
			emit(turn, dueAt)
		}
	}
	return steps
}

func groupByTurn(steps []replayStep) (turns [][]replayStep) {
	for first, i := 0, 1; i <= len(steps); i++ {
		if i == len(steps) || steps[i].call.OpensTurn {
			turns = append(turns, steps[first:i])
			first = i
		}
	}
	return turns
}

// rescheduleTurns calls emit for heartbeats at interval. Each recorded turn is the template until the next one,
// and periods with no recorded heartbeat get none.
func rescheduleTurns(turns [][]replayStep, interval time.Duration, emit func([]replayStep, model.Millis)) {
	gaps := make([]model.Millis, len(turns)-1)
	for i := range gaps {
		gaps[i] = turns[i+1][0].time - turns[i][0].time
	}
	medianGap := max(model.Median(gaps), 1)
	var dueAt model.Millis
	for i, turn := range turns {
		start := turn[0].time
		end := start + medianGap
		if i+1 < len(turns) && turns[i+1][0].time <= start+medianGap*3/2 {
			end = turns[i+1][0].time
		}
		for dueAt = max(dueAt, start); dueAt < end; dueAt = dueAt.Add(max(interval, time.Minute)) {
			emit(turn, dueAt)
		}
	}
}

// synthesizeHeartbeat returns a template turn for a period with no heartbeat: the median earlier heartbeat, or
// else one derived from host.
func (sim *Simulation) synthesizeHeartbeat(host *timeline.Call) []replayStep {
	if turns := groupByTurn(sim.earlierHeartbeats); len(turns) > 0 {
		slices.SortStableFunc(turns, func(a, b []replayStep) int { return cmp.Compare(len(a), len(b)) })
		return turns[len(turns)/2]
	}
	call := *host
	call.Trigger = model.Heartbeat
	call.OpensTurn = true
	call.Output = emptyReplyTokens
	t := getRecordedTerms(&call)
	call.CostUSD = t.computeCost(call.Usage()).USD
	return []replayStep{{call: &call, time: host.Time, prompt: host.Prompt(), prefixSlot: sim.getSlot(noConversation, model.Heartbeat, &call)}}
}

// listHostCalls returns the calls whose history a heartbeat shares if plan runs it in the chat session.
func (sim *Simulation) listHostCalls(plan HeartbeatPlan) (hosts []*timeline.Call) {
	if len(sim.heartbeatSteps) > 0 && plan.IsIsolated != model.Some(false) {
		return nil
	}
	for i := range sim.agent.Calls {
		call := &sim.agent.Calls[i]
		if call.IsUserTriggered() && sim.agent.Conversations[call.ConversationIndex].IsMain || call.Trigger == model.Heartbeat && call.OpensTurn && !call.IsColdStart {
			hosts = append(hosts, call)
		}
	}
	return hosts
}

// getWorkspaceDelta returns the tokens that plan adds to each heartbeat's system prompt.
func (sim *Simulation) getWorkspaceDelta(plan HeartbeatPlan) int32 {
	switch {
	case !plan.HasLightContext.Known:
		return 0
	case plan.HasLightContext.Value:
		return -sim.WorkspaceTokens
	}
	return sim.WorkspaceTokens
}

// estimateFirstPrompt returns the first prompt size under plan of a heartbeat at start, whose recorded size is
// size.
func (sim *Simulation) estimateFirstPrompt(size int32, start model.Millis, plan HeartbeatPlan, hosts []*timeline.Call) int32 {
	firstPrompt := sim.sizes.firstPrompt[model.Heartbeat]
	hostCount := model.SearchByTime(hosts, start+1, func(host **timeline.Call) model.Millis { return (*host).Time })
	switch {
	case plan.IsIsolated.Value && firstPrompt > 0:
		size = min(size, firstPrompt)
	case plan.IsIsolated.Known && hostCount > 0:
		host := hosts[hostCount-1]
		size = host.Prompt()
		if host.IsUserTriggered() {
			size += host.Output + sim.sizes.heartbeatDelta
		}
	}
	return max(size+sim.getWorkspaceDelta(plan), size/10)
}

func (sim *Simulation) appendTurn(steps, turn []replayStep, start model.Millis, plan HeartbeatPlan, hosts []*timeline.Call) []replayStep {
	growth := sim.estimateFirstPrompt(turn[0].prompt, start, plan, hosts) - turn[0].prompt
	isSeparateChain := plan.IsIsolated.Known || plan.HasLightContext.Known || plan.ModelCall != nil
	movedSlot := sim.getSlot(movedConversation, model.Heartbeat, &sim.agent.Calls[0])
	for i, s := range turn {
		s.time += start - turn[0].time
		s.prompt = max(s.prompt+growth, 0)
		if isSeparateChain || i == 0 && plan.Interval.Known {
			s.chainRead = unknownRead
			s.prefixRead = unknownRead
			s.externalRead = min(s.externalRead, max(sim.sizes.firstPrompt[model.Heartbeat], 0))
		}
		if plan.HasLightContext.Known || plan.ModelCall != nil {
			s.externalRead = 0
		}
		if isSeparateChain {
			s.chainSlot = movedSlot
			s.alternateSlot = movedSlot
			s.isHistoryReset = i == 0 && (plan.IsIsolated.Value || !plan.IsIsolated.Known && s.call.IsColdStart)
		} else if i == 0 && s.call.IsColdStart {
			s.isHistoryReset = true // A copy of an isolated heartbeat does not continue the original.
		}
		steps = append(steps, s)
	}
	return steps
}
