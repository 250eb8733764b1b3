package report

import (
	"slices"

	"github.com/warmtop/warmtop/model"
)

// toolShare is the part of a prompt that consists of one tool's results.
type toolShare struct {
	name string
	// previousTokens were also in the previous prompt. addedTokens, from resultCount results, are new.
	previousTokens, addedTokens int64
	resultCount                 int
	group                       *Group
}

// toolShares tracks the tool results through the prompts of a session.
type toolShares []toolShare

// advance updates the shares for call. toolUses are the tool calls of the previous reply.
func (p *toolShares) advance(call *model.Call, toolUses []model.ToolUse) {
	if call.PrecedingFlags.Has(model.AfterCompaction) || call.Cause == model.ColdStart {
		*p = (*p)[:0]
		return
	}
	var previousTokens, addedTokens int64
	for i := range *p {
		part := &(*p)[i]
		part.previousTokens += part.addedTokens
		part.addedTokens = 0
		part.resultCount = 0
		previousTokens += part.previousTokens
	}
	for _, toolUse := range toolUses {
		i := slices.IndexFunc(*p, func(part toolShare) bool { return part.name == toolUse.Name })
		if i < 0 {
			i = len(*p)
			*p = append(*p, toolShare{name: toolUse.Name})
		}
		(*p)[i].addedTokens += int64(toolUse.Tokens)
		(*p)[i].resultCount++
		addedTokens += int64(toolUse.Tokens)
	}
	// Results that do not fit in the prompt were pruned. No file records which, so all are scaled.
	if capacity := max(call.Prompt()-int64(call.MinPromptTokens)-addedTokens, 0); previousTokens > capacity && call.IsClassified {
		for i := range *p {
			(*p)[i].previousTokens = int64(float64((*p)[i].previousTokens) * float64(capacity) / float64(previousTokens))
		}
	}
}

// addToolShares attributes to each tool the cost of its results in each call of session.
func (b *builder) addToolShares(session *model.Session) {
	var parts toolShares
	first, end := b.GetCallRange(session)
	for i := range session.Calls[:end] {
		call := &session.Calls[i]
		if i > 0 {
			parts.advance(call, session.GetToolUses(i-1))
		}
		if i < first || !b.MatchesCall(call) || !b.isInScope(session, call) {
			continue
		}
		if b.isByTool {
			b.Total.Include(call)
		}
		b.countGaps(call, b.Now)
		hasKeyChanged := b.advanceCursors(session, call)
		for j := range parts {
			part := &parts[j]
			if hasKeyChanged {
				part.group = nil
			}
			if part.previousTokens+part.addedTokens+int64(part.resultCount) == 0 || b.Scope.Dimension == Tool && part.name != b.Scope.Key {
				continue
			}
			if part.group == nil {
				part.group = b.getGroup(model.CallRef{Session: session, Index: i}, part.name)
			}
			part.group.addToolShare(part, call)
		}
	}
}

// addToolShare prices new results as cache writes and earlier ones as cache reads. The cost of a rewrite belongs
// to the break.
func (g *Group) addToolShare(part *toolShare, call *model.Call) {
	var usage model.Usage
	if call.CacheWrite > 0 {
		usage.CacheWrite = part.addedTokens
	} else {
		usage.Input = part.addedTokens
	}
	if call.CachedTokensAfter() > 0 {
		usage.CacheRead = part.previousTokens
	} else {
		usage.Input += part.previousTokens
	}
	share := model.Call{Request: &model.Request{Usage: usage, Time: call.Time}, Billing: call.Billing, Pricing: call.Pricing, IsClassified: true}
	if call.LongWriteTokens > 0 {
		share.LongWriteTokens = int32(usage.CacheWrite * int64(call.LongWriteTokens) / max(call.CacheWrite, 1))
	}
	if listCost := call.ListCost().Total(); listCost > 0 {
		share.CostUSD = share.ListCost().Total() * call.CostUSD / listCost
	} else if call.CostUSD > 0 {
		share.Pricing = model.Unpriced // With no rates, a recorded total cannot be split.
	}
	g.Include(&share)
	g.ResultCount += part.resultCount
	g.AddedTokens += part.addedTokens
}
