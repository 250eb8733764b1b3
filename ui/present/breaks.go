package present

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/warmtop/warmtop/core/analysis/breaks"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

// FormatGroupTitle returns the title of group.
func FormatGroupTitle(group breaks.Group) string {
	switch {
	case group.Origin == model.WorkspaceEdit:
		return "edits to " + formatSections(group.EditedSections)
	case group.Origin != model.NoOrigin && group.Totals.CallCount == 1:
		return DescribeBreak(group.Worst)
	case group.Origin == model.TurnKind && group.Trigger == model.Chat:
		return "one chat used several channels"
	case group.Origin == model.TurnKind:
		return triggerNames[group.Trigger] + " ran in the chat"
	case group.Origin != model.NoOrigin:
		return originTitles[group.Origin]
	case group.Pattern != "":
		return patternTitles[group.Pattern]
	case group.Trigger == model.Heartbeat && group.Cause == model.TTLExpired:
		return "heartbeats found the cache expired"
	case group.Trigger == model.Heartbeat:
		return causeTitles[group.Cause] + " for heartbeats"
	case group.ExceedsLongTTL:
		return "cache expired after too long a pause"
	}
	return causeTitles[group.Cause]
}

var eventNames = map[model.Origin]string{
	model.Restart:       "after a config change",
	model.FollowOn:      "that came second after a command",
	model.WorkspaceEdit: "after such an edit",
	model.TurnKind:      "after such a switch",
	model.NewDay:        "just after midnight",
	model.OldImage:      "that dropped an image",
}

// DescribeGroupEvidence returns the miss rates and patterns that support group, or "".
func DescribeGroupEvidence(group breaks.Group) string {
	var sentences []string
	if len(group.Patterns) > 0 {
		sentences = append(sentences, describePatternEvidence(group.Patterns[0])+".")
	}
	if more := len(group.Patterns) - 1; more > 0 {
		sentences = append(sentences, "It also shows on "+format.Plural(more, "other route")+".")
	}
	if rates := group.Rates; rates.Subject.CallCount > 0 && rates.Baseline.CallCount > 0 {
		sentences = append(sentences, fmt.Sprintf("%s of %s %s missed, against %s others.", format.Count(rates.Subject.MissCount),
			format.Plural(rates.Subject.CallCount, "turn"), eventNames[group.Origin], formatMissRate(rates.Baseline)))
		switch {
		case group.ProvenCount == group.Totals.CallCount:
		case rates.IsSimilar():
			sentences = append(sentences, "That is a weak sign: these breaks may have another reason.")
		case rates.HasInsufficientData():
			sentences = append(sentences, "That is too few to be sure.")
		}
	}
	return strings.Join(sentences, " ")
}

func formatMissRate(rate breaks.MissRate) string {
	return format.Count(rate.MissCount) + " of " + format.Count(rate.CallCount)
}

// FormatCategory returns the heading of category.
func FormatCategory(category breaks.Category) string {
	return map[breaks.Category]string{
		breaks.Actionable: "What you can change", breaks.Unavoidable: "What no setting prevents",
		breaks.Expected: "Expected costs", breaks.Unknown: "No sure reason",
	}[category]
}

// DescribeUnclassified states how many calls could not be classified, or returns "" if there are none.
func DescribeUnclassified(totals model.Totals) string {
	if totals.UnclassifiedCount == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s) could not be judged: the files do not give their full usage. warmtop doctor says why.",
		format.Plural(totals.UnclassifiedCount, "call"), format.Percent(model.Ratio(totals.UnclassifiedCount, totals.CallCount).Value))
}

// DescribeBreakTotals states the loss from all breaks and its avoidable part.
func DescribeBreakTotals(result *breaks.Result) string {
	all := result.Totals
	calls := format.Plural(all.CallCount, "call")
	switch {
	case !all.AreBreaksKnown():
		return "Breaks cannot be seen in these " + calls + "."
	case all.BreakCount == 0:
		return "No cache breaks seen in " + calls + "."
	}
	usdText := describeLoss(result, func(t model.Totals) float64 { return t.WastedUSD }, format.USD, "")
	tokenText := describeLoss(result, func(t model.Totals) int64 { return t.LostTokens }, format.Compact, " tokens")
	start := format.Plural(all.BreakCount, "break") + " in " + calls + " lost "
	switch {
	case !all.Wasted().Known:
		return start + tokenText
	case all.PricedBreakCount < all.BreakCount:
		return start + tokenText + " The " + format.Count(all.PricedBreakCount) + " with a price lost " + usdText
	}
	return start + usdText
}

// describeLoss formats the total loss, its avoidable part, and the remainder of the actionable part.
func describeLoss[T int64 | float64](result *breaks.Result, getLoss func(model.Totals) T, formatLoss func(T) string, unit string) string {
	lost := formatLoss(getLoss(result.Totals)) + unit
	avoidable, actionable := getLoss(result.Avoidable), getLoss(result.Actionable)
	switch {
	case actionable == 0:
		return lost + ", none of it avoidable."
	case avoidable == 0:
		return lost + ", of which " + formatLoss(actionable) + " may have been avoidable."
	case formatLoss(avoidable) == formatLoss(actionable):
		return lost + ", of which " + formatLoss(avoidable) + " could have been avoided."
	}
	return lost + ", of which " + formatLoss(avoidable) + " could have been avoided, and perhaps " + formatLoss(actionable-avoidable) + " more."
}

// DescribeZeroUsage states that count replies without usage are excluded, or returns "" if count is zero.
func DescribeZeroUsage(count int) string {
	if count == 0 {
		return ""
	}
	return "The provider reported no usage for " + format.Plural(count, "request") + ", so breaks there cannot be seen. warmtop doctor has a fix."
}

var originTitles = map[model.Origin]string{
	model.Fallback:      "a request failed, so another model answered",
	model.Upgrade:       "a new release was installed",
	model.Restart:       "the config changed",
	model.FollowOn:      "second miss after a command",
	model.WorkspaceEdit: "a workspace file was edited",
	model.TurnKind:      "different kinds of turn shared one chat",
	model.NewDay:        "the date changed",
	model.Pruning:       "old tool results were pruned",
	model.OldImage:      "an old image left the history",
}

// DescribeOrigin returns the title of origin.
func DescribeOrigin(origin model.Origin) string { return originTitles[origin] }

var causeTitles = map[model.Cause]string{
	model.ColdStart:      "cold start",
	model.Compaction:     "compacted",
	model.ModelChange:    "model changed",
	model.TTLExpired:     "cache expired",
	model.ToolsChange:    "tools changed",
	model.SystemPrefix:   "system prompt changed",
	model.SystemSuffix:   "end of system prompt changed",
	model.ThinkingChange: "thinking level changed",
	model.HistoryEdit:    "history changed",
	model.Unexplained:    "unexplained",
}

var triggerNames = map[model.Trigger]string{
	model.Heartbeat:      "a heartbeat",
	model.Cron:           "a cron job",
	model.Subagent:       "a subagent's task",
	model.SubagentResult: "a subagent's result",
	model.Exec:           "a finished command",
	model.Event:          "a gateway event",
	model.AgentMessage:   "a message from another session",
	model.MemoryFlush:    "a memory flush",
}

// DescribeBreak returns a short description of a call's break, by origin if it has one. It is empty for a healthy
// call.
func DescribeBreak(ref model.CallRef) string {
	call, previous := ref.Call(), ref.Previous()
	switch call.Origin {
	case model.Fallback:
		if call.Break.IsReversal {
			return "back to " + call.Model + " after a fallback"
		}
		if previous.Model == call.Model {
			return previous.Provider + " failed, so " + call.Provider + " answered"
		}
		return previous.Model + " failed, so " + call.Model + " answered"
	case model.Upgrade:
		return "release " + ref.Session.GetReleaseAt(previous.Time) + " became " + ref.Session.GetReleaseAt(call.Time)
	case model.FollowOn:
		return "second miss after " + call.Break.Command
	case model.WorkspaceEdit:
		if call.Break.IsEditedByAgent {
			return "the agent rewrote " + formatSections(call.Break.EditedSections)
		}
		if call.Break.Sections == 0 {
			return formatSections(call.Break.EditedSections) + " likely changed"
		}
		return formatSections(call.Break.EditedSections) + " changed"
	case model.TurnKind:
		return describeTriggerChange(ref)
	case model.Pruning:
		if call.Break.IsReversal {
			return "pruned tool results came back"
		}
	case model.NoOrigin:
		return describeBreakByCause(call, previous)
	case model.Restart, model.NewDay, model.OldImage:
	}
	return originTitles[call.Origin]
}

func describeBreakByCause(call, previous *model.Call) string {
	switch {
	case call.Cause == model.TTLExpired:
		return "expired, idle " + model.FormatDuration(call.Gap())
	case call.Cause == model.ModelChange && previous.Model != call.Model:
		return "model → " + call.Model
	case call.Cause == model.ModelChange:
		return "provider → " + call.Provider
	}
	return causeTitles[call.PrimaryCause()]
}

func describeTriggerChange(ref model.CallRef) string {
	call := ref.Call()
	kind := model.GetDistinguishingTrigger(ref.Previous(), call)
	switch {
	case kind == model.Chat:
		if from, to := getChannel(model.CallRef{Session: ref.Session, Index: ref.Index - 1}), getChannel(ref); to != "" {
			return "the chat moved to " + to
		} else if from != "" {
			return "the chat moved from " + from
		}
		return "a message came by another channel"
	case kind != call.Trigger:
		return "back to the chat after " + triggerNames[kind]
	case call.Cause == model.HistoryEdit:
		return triggerNames[kind] + " came with another history"
	case call.Cause == model.ToolsChange:
		return triggerNames[kind] + " came with other tools"
	}
	return triggerNames[kind] + " came with another prompt"
}

func getChannel(ref model.CallRef) string {
	if run := ref.Session.FindRunOfCall(ref.Index); run != nil && run.Channel != "" {
		return run.Channel
	}
	return ref.Call().Envelope.Channel()
}

// formatSections lists workspace sections, as in "SOUL.md, USER.md and 2 more".
func formatSections(set model.BitSet[model.SectionIndex]) string {
	names := model.ListSectionNames(set)
	for i, name := range names {
		if name == model.SkillFile {
			names[i] = "a skill"
		}
	}
	if len(names) > 3 {
		names = append(names[:2], fmt.Sprint(len(names)-2, " more"))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

// DescribeTTLSource returns the origin of ttl on route.
func DescribeTTLSource(ttl model.CacheTTL, route *model.Route) string {
	return cmp.Or(map[model.TTLSource]string{
		model.TTLRecorded: "recorded for the run", model.TTLLongHit: "shown by a long hit", model.TTLConfigured: route.TTLSource,
	}[ttl.Source], "estimate")
}
