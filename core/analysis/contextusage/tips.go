package contextusage

import (
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// TipKind identifies a way to reduce the prompt size.
type TipKind uint8

// The values of TipKind.
const (
	Compact TipKind = iota
	// StartNewSession replaces Compact in Claude Code, whose running process ignores a compaction.
	StartNewSession
	TruncatedFile
	LargeFile
	// LimitToolResults names a setting. RequestSmallerResults applies to the releases and runtimes that lack it.
	LimitToolResults
	RequestSmallerResults
	EnablePruning
	ShrinkImages
	ShortenSkills
	DenyTools
)

// Tip is a way to reduce the prompt size, with the item that it applies to.
type Tip struct {
	Kind TipKind
	Item Item
}

// The thresholds of the tips.
const (
	nearlyFullRatio     = 0.7
	minRemainingTurns   = 10
	largeResultTokens   = 4000
	largeSkillsTokens   = 2000
	largeToolListTokens = 8000
	largeFileTokens     = 3000
)

// listTips returns the tips that apply and that the gateway's release and the route's runtime support.
func (breakdown *Breakdown) listTips(gateway *gatewayconfig.Resolver, route *model.Route) (tips []Tip) {
	addTipIf := func(applies bool, kind TipKind, item Item) {
		if applies {
			tips = append(tips, Tip{kind, item})
		}
	}
	isNearlyFull := breakdown.UsedRatio.Value >= nearlyFullRatio || breakdown.RemainingTurns.Known && breakdown.RemainingTurns.Value < minRemainingTurns
	inClaudeCode := route != nil && route.Runtime == model.ClaudeCode
	addTipIf(isNearlyFull && !inClaudeCode, Compact, Item{})
	addTipIf(isNearlyFull && inClaudeCode, StartNewSession, Item{})
	for _, file := range breakdown.Files {
		addTipIf(file.IsTruncated, TruncatedFile, file)
		addTipIf(!file.IsTruncated && file.Tokens >= largeFileTokens, LargeFile, file)
	}
	if len(breakdown.ToolResults) > 0 && breakdown.ToolResults[0].Tokens >= largeResultTokens {
		canLimit := gateway.SupportsSetting(route, gatewayconfig.ToolResultMaxChars)
		addTipIf(canLimit, LimitToolResults, breakdown.ToolResults[0])
		addTipIf(!canLimit, RequestSmallerResults, breakdown.ToolResults[0])
	}
	results, skills, tools := breakdown.findSection(resultsSection), breakdown.findSection(skillsSection), breakdown.findSection(toolsSection)
	wouldPrune := gateway.SupportsSetting(route, gatewayconfig.ContextPruning) && breakdown.ContextLimit.Known && breakdown.ContextUsed.Value >= breakdown.Pruning.ThresholdTokens
	addTipIf(!breakdown.Pruning.IsEnabled && wouldPrune && results.Tokens > max(breakdown.ContextUsed.Value/3, largeResultTokens), EnablePruning, results)
	addTipIf(len(breakdown.Images) > 0 && gateway.SupportsSetting(route, gatewayconfig.ImageSize), ShrinkImages, breakdown.findSection(imagesSection))
	addTipIf(skills.Tokens >= largeSkillsTokens, ShortenSkills, skills)
	addTipIf(tools.Tokens >= largeToolListTokens && gateway.SupportsSetting(route, gatewayconfig.DenyTools), DenyTools, tools)
	return tips
}

func (breakdown *Breakdown) findSection(name string) Item {
	for _, section := range breakdown.Sections {
		if section.Name == name {
			return section
		}
	}
	return Item{}
}
