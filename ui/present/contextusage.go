package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/analysis/contextusage"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

// ListContextTips returns the text of each tip in breakdown.
func ListContextTips(breakdown contextusage.Breakdown) []string {
	tips := make([]string, len(breakdown.Tips))
	for i, tip := range breakdown.Tips {
		tips[i] = describeContextTip(tip, breakdown)
	}
	return tips
}

func describeContextTip(tip contextusage.Tip, breakdown contextusage.Breakdown) string {
	sprintf, name, tokens := fmt.Sprintf, tip.Item.Name, format.Compact(tip.Item.Tokens)
	switch tip.Kind {
	case contextusage.Compact:
		return "The window is filling. Run /compact while the cache is warm, and explore with a smaller model in a session of its own."
	case contextusage.StartNewSession:
		return "The window is filling. Claude Code compacts by itself when it must; /new starts a smaller session now."
	case contextusage.TruncatedFile:
		limit := sprintf("bootstrapMaxChars (now %s)", format.Count(breakdown.Limits.FileChars))
		if tip.Item.RawChars <= breakdown.Limits.FileChars {
			limit = sprintf("bootstrapTotalMaxChars (now %s for all files)", format.Count(breakdown.Limits.AllFilesChars))
		}
		return sprintf("%s is cut from %s to %s characters, so the model never sees the rest. Shorten it, or raise agents.defaults.%s.",
			name, format.Count(tip.Item.RawChars), format.Count(tip.Item.Chars), limit)
	case contextusage.LargeFile:
		return sprintf("%s adds %s tokens to every call. Move what is rarely needed into memory/*.md.", name, tokens)
	case contextusage.LimitToolResults:
		return sprintf("One result of %s holds %s tokens. agents.defaults.contextLimits.toolResultMaxChars sets a limit.", name, tokens)
	case contextusage.RequestSmallerResults:
		return sprintf("One result of %s holds %s tokens, and later calls send it again. Ask for less at a time, or give such work to a subagent.",
			name, tokens)
	case contextusage.EnablePruning:
		timing := "once the chat has been idle"
		if breakdown.Pruning.IsServerSide {
			timing = "on Anthropic's side, which also breaks a warm cache"
		}
		return sprintf(`Tool results hold %s tokens. agents.defaults.contextPruning.mode "cache-ttl" trims old ones %s.`, tokens, timing)
	case contextusage.ShrinkImages:
		return sprintf("To make images smaller, lower agents.defaults.imageMaxDimensionPx from %s.", format.Count(breakdown.Limits.ImagePixels))
	case contextusage.ShortenSkills:
		return sprintf("The skill list adds %s tokens to every call. Shorten the descriptions, or limit it with skills.limits.maxSkillsPromptChars.", tokens)
	case contextusage.DenyTools:
		return sprintf("Tool definitions add %s tokens to every call. List the tools that the agent never uses in tools.deny.", tokens)
	}
	return ""
}

// DescribeGrowth describes the growth of a context per turn.
func DescribeGrowth(breakdown contextusage.Breakdown) string {
	switch growth := breakdown.GrowthPerTurn; {
	case !growth.Known:
		return "too few turns to tell how fast it grows"
	case growth.Value <= 0:
		return "not growing"
	case breakdown.RemainingTurns.Known:
		return "grows by " + format.Compact(growth.Value) + " tokens a turn, full in about " + format.Plural(int(breakdown.RemainingTurns.Value), "turn")
	}
	return "grows by " + format.Compact(breakdown.GrowthPerTurn.Value) + " tokens a turn"
}

// DescribePruning states when old tool results are next pruned, or returns "" if pruning is disabled.
func DescribePruning(breakdown contextusage.Breakdown, now model.Millis) string {
	state := breakdown.Pruning
	text := "the next turn may prune old tool results"
	switch {
	case !state.IsEnabled:
		return ""
	case state.IsServerSide:
		text = "Anthropic clears old tool results from " + format.Compact(state.ThresholdTokens) + " tokens"
	case breakdown.ContextUsed.Value < state.ThresholdTokens:
		text = "pruning starts at " + format.Compact(state.ThresholdTokens) + " tokens"
	case state.EligibleAt > now:
		text = "pruning starts after " + model.FormatDuration(state.EligibleAt.Sub(now)) + " more idle time"
	}
	if state.SavedTokens > 0 {
		text += "; it has saved " + format.CostOrTokens(state.SavedUSD, state.SavedTokens)
	}
	return text
}

// RenderContextBreakdown renders breakdown with at most limit items of each kind.
func (p Renderer) RenderContextBreakdown(breakdown contextusage.Breakdown, limit int) []string {
	usedText := format.OptionalCount(breakdown.ContextUsed) + " of " + format.OptionalCount(breakdown.ContextLimit) + " tokens"
	if breakdown.UsedRatio.Known {
		usedText = p.RenderMeter(breakdown.UsedRatio.Value, min(max(p.Width-40, 8), 40), p.Accent) + " " + p.Bold.Render(format.OptionalPercent(breakdown.UsedRatio)) + "  " + usedText
	}
	lines := slices.Concat([]string{usedText}, widget.Wrap("", p.Join(DescribeGrowth(breakdown), DescribePruning(breakdown, p.Now)), p.Width),
		p.renderContextItems("What fills it", breakdown.Sections, len(breakdown.Sections)))
	if len(breakdown.Tips) > 0 {
		lines = append(lines, "", p.RenderHeading("Tips"))
	}
	for _, tip := range ListContextTips(breakdown) {
		lines = append(lines, widget.Wrap(p.Accent.Render("• "), tip, p.Width)...)
	}
	column := p
	if p.Width >= 140 {
		column = p.WithWidth(p.Width/2 - 2)
	}
	left := slices.Concat(column.renderContextItems("Workspace files", breakdown.Files, limit),
		column.renderContextItems("Largest tool results", breakdown.ToolResults, limit), column.renderContextItems("Images", breakdown.Images, limit))
	right := slices.Concat(column.renderContextItems("Tools", breakdown.Tools, limit), column.renderContextItems("Skills", breakdown.Skills, limit))
	if column.Width < p.Width {
		left = widget.JoinHorizontal(left, right, p.Width/2+2)
		right = nil
	}
	note := "Tokens are estimated at four characters each."
	if len(breakdown.Sections) > 0 && breakdown.Sections[0].ColdUSD.Known {
		note += " Warm and cold are what a part costs in one call, with the cache and without it."
	}
	if !breakdown.HasReport {
		note = "This session has no prompt report, so its files, tools and skills cannot be listed. " + note
	}
	return slices.Concat(lines, left, right, []string{""}, p.RenderNote(note))
}

func (p Renderer) renderContextItems(title string, items []contextusage.Item, limit int) []string {
	if len(items) == 0 {
		return nil
	}
	costWidth := 0
	if items[0].ColdUSD.Known {
		costWidth = 7
	}
	table := widget.NewTable([]widget.Column{
		{Width: 24, MaxWidth: 30}, {Title: "tokens", Width: 7, IsRightAligned: true}, {Title: "warm", Width: costWidth, IsRightAligned: true, DropPriority: 1},
		{Title: "cold", Width: costWidth, IsRightAligned: true}, {Width: 10, MaxWidth: 36, DropPriority: 2},
	}, p.Width)
	lines := []string{
		"", p.Title.Render(title) + p.Dim.Render(strings.TrimPrefix(table.RenderRow("", "tokens", "warm", "cold", ""),
			widget.Spaces(len(title)))),
	}
	largest := slices.MaxFunc(items, func(a, b contextusage.Item) int { return int(a.Tokens - b.Tokens) }).Tokens
	for _, item := range items[:min(len(items), limit)] {
		name := item.Name
		bar := p.Accent.Render(widget.RenderBar(model.Ratio(item.Tokens, largest).Value, table.ColumnWidth(4)))
		if item.Time != 0 {
			name += " " + p.Dim.Render(p.FormatTime(item.Time))
		}
		if item.IsTruncated {
			name += " " + p.Error.Render("cut")
		}
		lines = append(lines, table.RenderRow(name, format.Count(item.Tokens), format.OptionalUSD(item.WarmUSD), format.OptionalUSD(item.ColdUSD), bar))
	}
	if len(items) > limit {
		lines = append(lines, p.Dim.Render("… and "+format.Count(len(items)-limit)+" more"))
	}
	return lines
}
