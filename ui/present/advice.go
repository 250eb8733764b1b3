package present

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/analysis/advise"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

// maxSummaryFindings limits the findings in the summary.
const maxSummaryFindings = 4

// RenderAdviceSummary renders the result of the latest change, the recommendations, and the commands that apply
// them.
func (p Renderer) RenderAdviceSummary(advice advise.Advice, invocation Invocation) []string {
	blocks := [][]string{p.renderSection("Latest change", p.RenderChangeResult(advice.LatestChange))}
	var reasons []string
	unchanged := map[string][]string{}
	var proposals [][]string
	for _, agent := range advice.Agents {
		if len(agent.Recommended.Steps) > 0 {
			proposals = append(proposals, p.renderOption(agent, agent.Recommended))
			continue
		}
		reason := DescribeNoRecommendation(agent)
		if unchanged[reason] == nil {
			reasons = append(reasons, reason)
		}
		unchanged[reason] = append(unchanged[reason], agent.Label())
	}
	storms, others := ListAdviceFindings(advice.Agents)
	var rest []string
	for _, reason := range reasons {
		rest = append(rest, widget.Wrap("", p.Join(p.Bold.Render(strings.Join(unchanged[reason], ", ")), reason), p.Width)...)
	}
	blocks = append(blocks, p.renderSection("Fix this first", p.renderAdviceFindings(storms)),
		p.renderSection("Worth changing", joinParagraphs(proposals...)), rest, p.renderSection("Also costly", p.renderAdviceFindings(others[:min(len(others), maxSummaryFindings)])))
	for _, patch := range advice.Patches {
		blocks = append(blocks, p.renderApplyCommands(patch, invocation))
	}
	return joinParagraphs(append(blocks, p.renderNotes(ListAdviceNotes(advice)))...)
}

// RenderAdviceHeading renders an agent's name, model and replayed period.
func (p Renderer) RenderAdviceHeading(agent *advise.AgentAdvice) []string {
	return widget.Wrap("", p.Join(p.Bold.Render(agent.Label()), p.Dim.Render(agent.Model), p.Dim.Render(DescribeAdviceScope(agent))), p.Width)
}

func (p Renderer) renderOption(agent *advise.AgentAdvice, option *advise.Option) []string {
	current := agent.Current
	outcome := p.Bold.Render(formatBareAmount(option.Cost)) + " instead of " + format.Amount(current.Cost)
	var monthly string
	if option.PerMonthUSD.Known {
		monthly = "about " + FormatMonthlyCost(option.PerMonthUSD) + " a month instead of " + FormatMonthlyCost(current.PerMonthUSD)
	}
	lines := append(p.RenderAdviceHeading(agent), widget.Wrap("", p.Join(outcome, p.renderSaving(option.Saving, agent), monthly), p.Width)...)
	for _, step := range option.Steps {
		var saving string
		if len(option.Steps) > 1 && step.Saving != (model.Amount{}) {
			saving = p.renderSaving(step.Saving, agent)
		}
		lines = append(lines, p.renderSteps(agent, saving, step)...)
	}
	return lines
}

func (p Renderer) renderSaving(saving model.Amount, agent *advise.AgentAdvice) string {
	style := p.Read
	if saving.Value() <= 0 {
		style = p.Write
	}
	return style.Render(DescribeSaving(saving, agent.Current.Cost))
}

func (p Renderer) renderSteps(agent *advise.AgentAdvice, saving string, steps ...advise.Step) []string {
	var details []string
	for _, step := range steps {
		_, tradeOff := DescribeStep(step)
		details = append(details, DescribeStepEvidence(step, agent), tradeOff)
	}
	title := FormatOptionTitle(&advise.Option{Steps: steps})
	return append(widget.Wrap(p.Accent.Render("• "), p.Join(strings.ToUpper(title[:1])+title[1:], saving), p.Width),
		p.Dim.Wrap("  ", strings.Join(strings.Fields(strings.Join(details, " ")), " "), p.Width)...)
}

// RenderTrial renders an agent's replayed cost under a --try fragment.
func (p Renderer) RenderTrial(agent *advise.AgentAdvice) []string {
	lines := p.renderOption(agent, agent.Trial)
	if len(agent.Trial.Steps) == 0 {
		lines = append(p.RenderAdviceHeading(agent), widget.Wrap("", DescribeIneffectiveTrial(agent), p.Width)...)
	}
	if len(agent.Trial.Unpriced) > 0 {
		lines = append(lines, p.RenderNote(DescribeUnpricedSettings(agent.Trial))...)
	}
	if agent.Withheld != "" {
		lines = append(lines, p.RenderNote(DescribeNoRecommendation(agent))...)
	}
	return lines
}

// RenderAdviceDetails renders every option that was evaluated for agent.
func (p Renderer) RenderAdviceDetails(agent *advise.AgentAdvice) []string {
	if agent.Withheld != "" {
		return joinParagraphs(widget.Wrap("", DescribeNoRecommendation(agent), p.Width), p.renderSection("Heartbeats", p.renderHeartbeats(agent)))
	}
	var singleChanges []string
	for _, option := range agent.SingleChanges {
		singleChanges = append(singleChanges, p.renderSteps(agent, p.renderSaving(option.Saving, agent), option.Steps...)...)
	}
	return joinParagraphs(
		p.renderSection("Single changes, best first (savings do not add up)", singleChanges),
		p.renderSection("Every option, cheapest first", p.renderOptionTable(agent)),
		p.renderSection("Heartbeats", p.renderHeartbeats(agent)),
		p.RenderNote(fmt.Sprintf("A replay with nothing changed is %.1f%% from the real calls.", 100*math.Abs(agent.ReplayError.Value))),
	)
}

func (p Renderer) renderHeartbeats(agent *advise.AgentAdvice) []string {
	heartbeats := agent.Heartbeats
	if heartbeats.Count == 0 && heartbeats.Config.Interval == 0 {
		return nil
	}
	const labelWidth = 10
	formatSeconds := func(value model.Optional[int64], source string) string {
		switch {
		case !value.Known:
			return ""
		case value.Value == 0:
			return "off in the config"
		}
		return model.FormatDuration(time.Duration(value.Value)*time.Second) + " " + source
	}
	lines := p.RenderField("interval", labelWidth, p.Join(formatSeconds(heartbeats.ConfiguredSeconds, "configured"), formatSeconds(heartbeats.ObservedSeconds, "observed"), heartbeats.ActiveHours))
	switch {
	case heartbeats.IsSkipped:
		lines = append(lines, p.RenderField("next", labelWidth, p.Join("OpenClaw skips them", heartbeats.SkipReason))...)
	case heartbeats.NextAt != 0 && heartbeats.IsNextExact:
		lines = append(lines, p.RenderField("next", labelWidth, p.FormatTime(heartbeats.NextAt)+" (cron table)")...)
	case heartbeats.NextAt != 0:
		lines = append(lines, p.RenderField("next", labelWidth, p.FormatTime(heartbeats.NextAt)+" (estimate)")...)
	}
	if heartbeats.Count == 0 {
		return append(lines, p.RenderField("cost", labelWidth, "none ran")...)
	}
	lines = append(lines, p.RenderField("cost", labelWidth, DescribeHeartbeatCost(agent)+" "+DescribeStepEvidence(advise.Step{Setting: advise.ActiveHours}, agent))...)
	if heartbeats.HostSession != nil {
		lines = slices.Concat(lines, p.RenderField("last day", labelWidth, p.RenderTimelineLegend()), p.RenderTimeline(heartbeats.HostSession))
	}
	return lines
}

func (p Renderer) renderOptionTable(agent *advise.AgentAdvice) []string {
	rows := make([][]string, len(agent.Options))
	for i, option := range agent.Options {
		var changes []string
		for _, step := range option.Steps {
			if slices.Contains(option.Changes, step.Setting) {
				changes = append(changes, FormatShortStep(step))
			}
		}
		switch option {
		case agent.Current:
			changes = []string{p.Bold.Render("as it is now")}
		case agent.Recommended:
			changes = append(changes, p.Read.Render("recommended"))
		}
		rows[i] = []string{formatBareAmount(option.Cost), FormatMonthlyCost(option.PerMonthUSD), option.Retention.String(), option.Heartbeat, strings.Join(changes, ", ")}
	}
	columns := []widget.Column{
		{Title: getUnitTitle(agent.Unit), IsRightAligned: true}, {Title: "a month", IsRightAligned: true, DropPriority: 1}, {Title: "retention"},
		{Title: "heartbeat"}, {Title: "also", Width: 12, MaxWidth: 80},
	}
	return p.RenderTable(columns, rows, p.Width)
}

// DescribeStep returns the title of a setting change and its trade-off.
func DescribeStep(step advise.Step) (title, tradeOff string) {
	isDisabled := step.Value == "false"
	switch step.Setting {
	case advise.Retention:
		return describeRetentionStep(model.ParseRetention(step.Value))
	case advise.HeartbeatInterval:
		if step.Value == advise.Off {
			return "turn heartbeats off", "Whatever heartbeats do stops: checks, reminders and follow-ups."
		}
		return "run heartbeats every " + step.Value, "What heartbeats check can wait up to " + step.Value + "."
	case advise.ActiveHours:
		return "run heartbeats only " + step.Value, "Nothing is checked outside those hours."
	case advise.IsolatedSession:
		if isDisabled {
			return "run heartbeats in the chat's session", "Each heartbeat sends the whole chat."
		}
		return "give heartbeats their own session", "Heartbeats no longer see the chat."
	case advise.LightContext:
		if isDisabled {
			return "give heartbeats the workspace files", "Each heartbeat is larger."
		}
		return "leave workspace files out of heartbeats", "Heartbeats no longer see AGENTS.md, SOUL.md and the other workspace files."
	case advise.HeartbeatModel:
		return "run heartbeats on " + step.Value, "A smaller model does the heartbeats' work."
	case advise.Pruning:
		return "prune old tool results", "Old tool results are cut to their start and end, for every agent."
	case advise.AgentModel, advise.ContextTokens:
	}
	return string(step.Setting), ""
}

// FormatShortStep returns the table label of step.
func FormatShortStep(step advise.Step) string {
	name, ok := map[advise.Setting]string{advise.IsolatedSession: "isolated", advise.LightContext: "light", advise.Pruning: "pruning"}[step.Setting]
	switch {
	case step.Setting == advise.HeartbeatModel:
		return format.ModelName(step.Value)
	case !ok:
		return step.Value
	case step.Value == "false":
		return "not " + name
	}
	return name
}

func describeRetentionStep(retention model.Retention) (title, tradeOff string) {
	switch retention {
	case model.Long:
		return "keep the cache for an hour (long)", "Each cache write costs 2× the input price, not 1.25×."
	case model.None:
		return "turn the cache off (none)", "Every call pays for its whole prompt, so quick replies and tool loops cost more."
	case model.Short, model.Unset:
	}
	return "keep the cache for five minutes (short)", "Each cache write costs 1.25× the input price, and a pause of over five minutes loses it."
}

// DescribeStepEvidence returns the statistic of agent that supports step, or "".
func DescribeStepEvidence(step advise.Step, agent *advise.AgentAdvice) string {
	heartbeats := agent.Heartbeats
	switch {
	case step.Setting == advise.IsolatedSession:
		return DescribeHeartbeatCost(agent)
	case step.Setting == advise.ActiveHours:
		return format.Optional(model.Ratio(heartbeats.IdleTokens, heartbeats.Tokens), format.Percent) + " of the heartbeats' tokens went while nobody was chatting."
	case step.Setting == advise.HeartbeatInterval && step.Value == "55m":
		return "At 55m, each heartbeat comes before the cache expires."
	case step.Setting == advise.Retention && step.Value == model.Long.String() && agent.MediumGapCount > 0:
		return format.Plural(agent.MediumGapCount, "turn") + " came after a pause of 5 to 60 minutes."
	case step.Setting == advise.Retention && step.Value == model.None.String():
		return "Too little of what is written gets read."
	}
	return ""
}

// DescribeHeartbeatCost describes the cost of an agent's heartbeats and how many refreshed the chat's cache.
func DescribeHeartbeatCost(agent *advise.AgentAdvice) string {
	heartbeats := agent.Heartbeats
	text := fmt.Sprintf("%s %s (%s)", format.Plural(heartbeats.Count, "heartbeat"), formatSpending(agent.HeartbeatCost),
		format.Optional(model.Ratio(agent.HeartbeatCost.Value(), agent.Current.Cost.Value()), format.Percent))
	if heartbeats.RefreshCount == 0 {
		return text + ", and none kept the chat warm."
	}
	return fmt.Sprintf("%s, and %s kept the chat warm.", text, format.Count(heartbeats.RefreshCount))
}

// formatSpending formats amount after the verb for its unit.
func formatSpending(amount model.Amount) string {
	if amount.USD.Known {
		return "cost " + format.Amount(amount)
	}
	return "used " + format.Amount(amount)
}

// FormatMonthlyCost formats a projection, without cents from $10.
func FormatMonthlyCost(usd model.Optional[float64]) string {
	if usd.Value >= 10 {
		return "$" + format.Count(int64(math.Round(usd.Value)))
	}
	return format.Optional(usd, format.USD)
}

// FormatOptionTitle joins the titles of the steps of option.
func FormatOptionTitle(option *advise.Option) string {
	titles := make([]string, len(option.Steps))
	for i, step := range option.Steps {
		titles[i], _ = DescribeStep(step)
	}
	return cmp.Or(strings.Join(titles, ", "), "as it is now")
}

// DescribeSaving formats saving as an amount and as a percentage of total.
func DescribeSaving(saving, total model.Amount) string {
	size := saving.WithValue(math.Abs(saving.Value()))
	ratio := format.Optional(model.Ratio(size.Value(), total.Value()), format.Percent)
	switch {
	case size.Value() <= 0.001*total.Value():
		return "saves nothing"
	case saving.Value() < 0:
		return "costs " + format.Amount(size) + " more (" + ratio + ")"
	}
	return "saves " + format.Amount(size) + " (" + ratio + ")"
}

// DescribeAdviceScope describes the calls that an agent's advice is based on.
func DescribeAdviceScope(agent *advise.AgentAdvice) string {
	scope := format.Plural(agent.CallCount, "call") + " in " + format.Age(agent.To.Sub(agent.From))
	if agent.Since != nil {
		scope += ", since the change on " + agent.Since.Time.Time().Format("Jan 2")
	}
	return scope
}

// DescribeNoRecommendation returns the reason that agent has no recommended change.
func DescribeNoRecommendation(agent *advise.AgentAdvice) string {
	if agent.IsNeverCached {
		return "No setting here would help: this route caches nothing, although it should. warmtop doctor says more."
	}
	switch agent.Withheld {
	case advise.NoSetting:
		return "None of the settings that warmtop can price applies here."
	case advise.Idle:
		return "No advice: not used lately."
	case advise.Removed:
		return "No advice: not in the config."
	case advise.Free:
		return "Nothing to save: the model is free."
	case advise.TooFewTurns:
		return "No advice yet: too few turns under the current settings."
	case advise.CallsMissing:
		return "No advice: the files give whole turns, not single calls. If Codex or Claude Code ran them, warmtop doctor says where it looked for their logs."
	case advise.ConfigPending:
		return "No advice yet: the config has a retention or heartbeat setting that the calls do not show. " +
			"If it is new, run warmtop compare after some use. If not, see warmtop doctor."
	case advise.InaccurateReplay:
		return fmt.Sprintf("No advice: a replay with nothing changed is %s from the real calls, so a forecast could not be trusted.",
			format.Percent(math.Abs(agent.ReplayError.Value)))
	}
	for _, option := range agent.Options {
		if len(option.Steps) == 1 && option.Steps[0].Value == model.Long.String() && agent.MediumGapCount > 0 && option.Saving.Value() < 0 {
			return "No setting is worth changing. Keeping the cache for an hour " + DescribeSaving(option.Saving, agent.Current.Cost) + "."
		}
	}
	return "No setting is worth changing."
}

const fullPriceNote = "With no dollars, figures are in full-price tokens: prompt tokens, where a cache read counts as a tenth of one."

// ListAdviceNotes returns the assumptions and exclusions of advice.
func ListAdviceNotes(advice advise.Advice) (notes []string) {
	if advice.IsFiltered {
		notes = append(notes, "Only the selected calls were replayed, but a setting applies to all of an agent's calls.")
	}
	displayed := slices.DeleteFunc(slices.Clone(advice.Agents), func(agent *advise.AgentAdvice) bool {
		return len(agent.Recommended.Steps)+len(agent.SingleChanges)+len(agent.Origins) == 0 && agent.Heartbeats.Storm == nil
	})
	addNote := func(text string, condition func(*advise.AgentAdvice) bool) {
		if slices.ContainsFunc(displayed, condition) {
			notes = append(notes, text)
		}
	}
	addNote("Less than a day of calls is little to go on, and gives no monthly figure.", func(a *advise.AgentAdvice) bool {
		return a.To.Sub(a.From) < model.Day
	})
	addNote(fullPriceNote, func(a *advise.AgentAdvice) bool { return a.Unit == model.UnitTokens })
	addNote("--cost always gives dollars for a subscription too.", func(a *advise.AgentAdvice) bool { return a.Unit == model.UnitTokens && a.Route.IsSubscription })
	addNote("The dollars leave out calls on a subscription or without a price.", func(a *advise.AgentAdvice) bool {
		return a.Unit == model.UnitUSD && a.PricedCallCount < a.CallCount
	})
	addNote("The dollars assume per-token billing.", func(a *advise.AgentAdvice) bool { return a.Unit == model.UnitUSD && a.Route.IsAssumedBilled })
	return notes
}

// DescribeIneffectiveTrial states that a --try fragment had no effect, and names the setting that may override it.
func DescribeIneffectiveTrial(agent *advise.AgentAdvice) string {
	text := "The fragment changes nothing that a replay can price."
	if route := agent.Route; route.IsTunable && route.RetentionSource != "" {
		text += " The retention is still " + route.Retention.String() + " (" + route.RetentionSource + ")."
	}
	return text
}

// DescribeUnpricedSettings lists the settings of a --try fragment that its forecast excludes.
func DescribeUnpricedSettings(option *advise.Option) string {
	names := make([]string, len(option.Unpriced))
	for i, setting := range option.Unpriced {
		names[i] = string(setting)
	}
	return "Not in this figure, since these calls cannot show its effect: " + strings.Join(names, ", ") + "."
}
