package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/analysis/breaks"
	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

// Explanation is a break's evidence with its text.
type Explanation struct {
	classify.Explanation
	Summary string   `json:"summary"`
	Expiry  *Expiry  `json:"expiry,omitempty"`
	Details []string `json:"details"`
	// MoreEvidence describes how to obtain evidence that is missing.
	MoreEvidence string `json:"moreEvidence,omitempty"`
	Fix          string `json:"fix"`
}

// Expiry holds the idle time and the TTL of an expired cache.
type Expiry struct {
	GapSeconds int32  `json:"gapSeconds"`
	TTLSeconds int32  `json:"ttlSeconds"`
	TTLSource  string `json:"ttlSource"`
}

// Explain returns the text for the evidence of a break.
func Explain(source classify.Explanation) Explanation {
	e := Explanation{Explanation: source, Summary: DescribeBreak(source.Ref), Fix: DescribeFix(source.Ref, source.Resolver)}
	call := source.Ref.Call()
	if call.Break == nil {
		e.addDetail("The first call of a session has no earlier one to reuse, so nothing was lost.")
		return e
	}
	for i, cause := range append([]model.Cause{call.Cause}, source.SecondaryCauses...) {
		summary := e.describeCause(cause)
		if i == 0 && call.Origin == model.NoOrigin {
			e.Summary = cmp.Or(summary, e.Summary)
		}
	}
	e.describeReadEnd()
	isUncertain := call.Origin == model.NoOrigin && call.Certainty != model.Proven && call.Cause != model.TTLExpired
	if isUncertain && !source.Resolver.IsTraceEnabled() && source.Resolver.SupportsSetting(call.Route, gatewayconfig.CacheTrace) && call.Break.History == model.NotKnown {
		e.MoreEvidence = describeTraceSetup(source.Resolver)
	}
	return e
}

func (e *Explanation) addDetail(format string, values ...any) {
	e.Details = append(e.Details, fmt.Sprintf(format, values...))
}

// describeCause appends the details of cause. It returns a summary if that is more specific than the cause's
// title.
func (e *Explanation) describeCause(cause model.Cause) (summary string) {
	call, previous := e.Ref.Call(), e.Ref.Previous()
	switch cause {
	case model.Compaction:
		e.addDetail("A compaction replaced the history: the prompt went from %s to %s tokens.", format.Count(previous.Prompt()), format.Count(call.Prompt()))
	case model.ModelChange:
		e.addDetail("The model changed from %s to %s, and each has its own cache.", previous.Name(), call.Name())
	case model.TTLExpired:
		e.Expiry = &Expiry{call.GapSeconds, call.GapTTL.Seconds, DescribeTTLSource(call.GapTTL, previous.Route)}
		e.addDetail("Idle for %s against a TTL of %s (%s).", model.FormatDuration(call.Gap()), model.FormatDuration(call.GapTTL.Duration()), e.Expiry.TTLSource)
		if since := call.Time.Sub(previous.Time); previous.Trigger == model.Heartbeat && since < call.Gap()-time.Second {
			e.addDetail("A heartbeat ran %s earlier, but did not read this chat's cache.", model.FormatDuration(since))
		}
	case model.ToolsChange:
		return e.describeTools()
	case model.SystemPrefix, model.SystemSuffix:
		e.describeSystemPrompt()
	case model.ThinkingChange:
		from, to := cmp.Or(e.Thinking.From, "?"), cmp.Or(e.Thinking.To, "?")
		e.addDetail("The thinking level went from %s to %s, so the messages could not be reused.", from, to)
		return "thinking " + from + " → " + to
	case model.HistoryEdit:
		return e.describeHistory()
	case model.Unexplained, model.Healthy, model.ColdStart:
		e.describeUnexplained()
	}
	return ""
}

func (e *Explanation) describeTools() (summary string) {
	var changes []string
	addChange := func(verb string, names []string) {
		if len(names) > 0 {
			changes = append(changes, verb+" "+strings.Join(names, ", "))
		}
	}
	addChange("removed", e.Tools.Removed)
	addChange("added", e.Tools.Added)
	addChange("redefined", e.Tools.Redefined)
	switch {
	case e.Tools.IsReordered:
		e.addDetail("The same tools were sent in another order.")
		return "tools reordered"
	case changes != nil:
		e.addDetail("Tools: %s.", strings.Join(changes, "; "))
		return "tools: " + strings.Join(changes, "; ")
	case e.Tools.CountBefore != e.Tools.CountAfter:
		e.addDetail("The list went from %d tools to %d; the files do not name them.", e.Tools.CountBefore, e.Tools.CountAfter)
		return fmt.Sprintf("%d → %d tools", e.Tools.CountBefore, e.Tools.CountAfter)
	}
	e.addDetail("A tool changed; the files do not say which.")
	return ""
}

func (e *Explanation) describeSystemPrompt() {
	change, details := e.System, e.Ref.Call().Break
	if details.System != model.Changed {
		readSummary := "Nothing was read"
		if e.CacheRead > 0 {
			readSummary = "Reuse stopped before the conversation"
		}
		e.addDetail("%s, which fits a change to the system prompt. No file holds its text.", readSummary)
		return
	}
	sentence := "The system prompt changed"
	if details.Prefix != model.NotKnown {
		sentence += " " + change.Boundary + " the cache boundary"
	}
	if charDelta := int(change.CharsAfter.Value - change.CharsBefore.Value); charDelta > 0 {
		sentence += " (" + format.Plural(charDelta, "character") + " longer)"
	} else if charDelta < 0 {
		sentence += " (" + format.Plural(-charDelta, "character") + " shorter)"
	}
	switch locations := strings.Join(change.Sections, ", "); {
	case locations == "":
	case change.IsLikely:
		sentence += ", probably in " + locations
	default:
		sentence += ", in " + locations
	}
	e.addDetail("%s.", sentence)
}

func (e *Explanation) describeHistory() (summary string) {
	edit := e.History
	call, previous := e.Ref.Call(), e.Ref.Previous()
	sentence := "The start of the prompt was read, so the loss lies in the messages"
	if edit.Message.Known {
		age := format.Optional(edit.AgeSeconds, func(seconds int64) string { return model.FormatDuration(time.Duration(seconds) * time.Second) })
		sentence = fmt.Sprintf("Message %v of %v is the first that differs (%v, %s old)", edit.Message, edit.MessageCount, edit.Role, age)
		summary = fmt.Sprintf("%v message %v changed", edit.Role, edit.Message)
	}
	if edit.Edit.Known && edit.Edit.Value != "history shrank" {
		sentence += ": " + editNames[edit.Edit.Value]
	}
	e.addDetail("%s.", sentence)
	if call.Origin == model.Pruning || previous.Prompt()-call.Prompt() >= model.MinBreakTokens {
		e.addDetail("The prompt went from %s to %s tokens.", format.Count(previous.Prompt()), format.Count(call.Prompt()))
	}
	return cmp.Or(editNames[edit.Edit.Value], summary)
}

var editNames = map[string]string{
	"dropped heartbeat":  "a heartbeat left the history",
	"dropped message":    "a message left the history",
	"dropped thinking":   "old thinking left the history",
	"replaced image":     "an image left the history",
	"pruned tool result": "tool result pruned",
	"stripped metadata":  "a message lost its details",
	"history shrank":     "the history got shorter",
}

func (e *Explanation) describeUnexplained() {
	call := e.Ref.Call()
	e.addDetail("%s of %s reusable tokens were read, %s after the call before.", format.Count(call.CacheRead), format.Count(call.ReusableTokens),
		model.FormatDuration(call.Time.Sub(e.Ref.Previous().Time)))
	switch details := call.Break; {
	case details.Tools == model.Same && details.System == model.Same:
		e.addDetail("The tools and system prompt were the same.")
	case call.Runtime == model.Codex:
		e.addDetail("Codex's log does not hold SOUL.md, IDENTITY.md, USER.md or the skills, so a change to them would not show.")
	case details.IsPrefixUnchanged():
		e.addDetail("No change shows in the tools, or in the size of the system prompt.")
	case details.Tools == model.NotKnown && details.System == model.NotKnown:
		e.addDetail("No file shows the tools or system prompt of both requests.")
	case details.Tools == model.NotKnown:
		e.addDetail("No file shows the tools of both requests.")
	case details.System == model.NotKnown:
		e.addDetail("No file shows the system prompt of both requests.")
	}
}

// describeReadEnd appends the message or tool result at which the cache read ended.
func (e *Explanation) describeReadEnd() {
	callIndex := int(e.Ref.Call().Break.FirstUncachedCallIndex)
	if callIndex == model.BeforeHistory {
		return
	}
	calls := e.Ref.Session.Calls
	location := "the message"
	if tools := e.Ref.Session.GetToolNames(calls[callIndex-1].ToolListKey); calls[callIndex].Turn == calls[callIndex-1].Turn && len(tools) > 0 {
		location = "the " + tools[0] + " tool's result"
	}
	timing := "in this turn"
	if turns := int(e.Ref.Call().Turn - calls[callIndex].Turn); turns > 0 {
		timing = format.Plural(turns, "turn") + " earlier"
	}
	e.addDetail("Reuse stopped at %s of %s, %s.", location, calls[callIndex].Time.Time().Format(time.TimeOnly), timing)
}

// RenderEvidence renders one break: what changed, where the cache read ended and, if withFix is true, the fix.
func (p Renderer) RenderEvidence(explanation classify.Explanation, withFix bool) []string {
	e := Explain(explanation)
	lost := ""
	if e.LostTokens > 0 {
		lost = format.Count(e.LostTokens) + " tokens lost"
		if e.WastedUSD.Known {
			lost += ", " + p.Write.Render(format.USD(e.WastedUSD.Value))
		}
	}
	cause := e.Cause.String()
	if e.Certainty.Known {
		cause += " (" + e.Certainty.Value + ")"
	}
	lines := slices.Concat(
		widget.Wrap(p.RenderCallIcon(e.Ref.Call())+" ", p.Join(p.Bold.Render(e.Summary), lost), p.Width),
		p.Dim.Wrap("  ", strings.Join([]string{p.FormatTime(e.Time), e.Name, cause}, " · "), p.Width),
	)
	body := p.WithWidth(p.Width - 2)
	rest := widget.Wrap("", strings.Join(e.Details, " "), body.Width)
	if e.MessagePreview != "" {
		rest = append(rest, body.RenderField("Message", 8, "“"+e.MessagePreview+"”")...)
	}
	if e.System != nil {
		rest = append(rest, body.renderDiff(e.System.Diff)...)
	}
	if e.CacheRead > 0 {
		rest = append(append(rest, ""), body.renderPromptBar(e.Prompt)...)
	}
	if withFix {
		rest = append(append(rest, ""), body.RenderField("Fix", 5, e.Fix)...)
		if e.MoreEvidence != "" {
			rest = append(rest, body.RenderField("More", 5, e.MoreEvidence)...)
		}
	}
	return append(lines, IndentLines(2, rest)...)
}

// RenderGroup renders the title, cost, evidence and fix of group.
func (p Renderer) RenderGroup(group breaks.Group, fix string) []string {
	icon, noun := p.RenderCallIcon(group.Worst.Call()), "break"
	if len(group.Patterns) > 0 {
		icon = p.RenderPatternIcon(group.Patterns[0])
	}
	if group.Cause == model.ColdStart {
		noun = "call"
	}
	cost := FormatGroupCost(group)
	if group.Totals.Wasted().Known && group.Totals.PricedBreakCount < group.Totals.BreakCount {
		cost = format.Compact(group.Totals.LostTokens) + " tokens lost, " + FormatLoss(group.Totals) + " in the " +
			format.Count(group.Totals.PricedBreakCount) + " with a price"
	}
	lines := widget.Wrap(icon+" ", p.Join(p.Bold.Render(FormatGroupTitle(group)), format.Plural(group.Totals.CallCount, noun), p.Write.Render(cost)), p.Width)
	body := p.WithWidth(p.Width - 2)
	if evidenceText := DescribeGroupEvidence(group); evidenceText != "" {
		lines = append(lines, IndentLines(2, body.RenderNote(evidenceText))...)
	}
	return append(lines, IndentLines(2, widget.Wrap("", fix, body.Width))...)
}

func (p Renderer) renderDiff(diff []string) (lines []string) {
	for _, line := range diff {
		style := map[byte]widget.Style{'+': p.Warm, '-': p.Error, '@': p.Accent, ' ': p.Dim}[line[0]]
		if line[0] == ' ' {
			lines = append(lines, p.Border.Render("│ ")+style.Render(widget.Truncate("  "+line[1:], p.Width-2)))
			continue
		}
		for _, wrapped := range style.Wrap(style.Render(line[:1]+" "), line[1:], p.Width-2) {
			lines = append(lines, p.Border.Render("│ ")+wrapped)
		}
	}
	return lines
}

// renderPromptBar renders the sections of a prompt above a bar that shows the cached prefix.
func (p Renderer) renderPromptBar(layout classify.PromptLayout) []string {
	width, system := min(p.Width, 76), "system"
	if layout.IsCombined {
		system = "tools and system"
	}
	names := []string{"tools", system, "suffix", "history"}
	layers := []widget.Layer{
		p.Uncached.NewLayer("▓", float64(layout.Tools)), p.Accent.NewLayer("█", float64(layout.SystemPrefix)),
		p.Cold.NewLayer("▒", float64(layout.SystemSuffix)), p.Dim.NewLayer("░", float64(layout.History)),
	}
	bar := widget.RenderStackedRow(layers, width)
	var legend []string
	var total float64
	for i, layer := range layers {
		total += layer.Value
		if layer.Value > 0 {
			legend = append(legend, p.RenderLegendEntry(layer, names[i]+" ~"+format.Compact(int64(layer.Value))))
		}
	}
	reused := min(int(float64(layout.Reused)/max(total, 1)*float64(width)), width-1)
	return []string{
		widget.Truncate(strings.Join(legend, "  "), p.Width), bar,
		p.Read.Render(widget.Repeat("━", reused)) + p.Error.Render("▲") + p.Write.Render(widget.Repeat("┄", width-reused-1)),
		p.Dim.Render(widget.Truncate("reuse stopped after "+format.Count(layout.Reused)+" of "+format.Count(int64(total))+" tokens",
			p.Width)),
	}
}

// FormatLoss formats the loss from the breaks in totals.
func FormatLoss(totals model.Totals) string {
	return format.CostOrTokens(totals.Wasted(), totals.LostTokens)
}

// FormatGroupCost formats the loss of group, or the cost of cold starts, which have no loss.
func FormatGroupCost(group breaks.Group) string {
	if group.Cause == model.ColdStart {
		totals := group.Totals
		return format.CostOrTokens(model.OptionalIf(totals.PricedCount() == totals.CallCount, totals.CostUSD), totals.Tokens()) + " spent"
	}
	return FormatLoss(group.Totals) + " lost"
}

// RenderPatternIcon returns the icon of pattern.
func (p Renderer) RenderPatternIcon(pattern breaks.Pattern) string {
	if pattern.IsFault {
		return p.Error.Render("↻")
	}
	return p.Dim.Render("↻")
}
