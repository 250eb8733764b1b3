package present

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/analysis/compare"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

// DescribeChange returns one line for change, naming every agent in all that made it concurrently.
func DescribeChange(change compare.Change, all []compare.Change) string {
	var agents []string
	for _, other := range all {
		if other == change || other.IsConcurrentWith(change) {
			agents = append(agents, other.AgentID().Label())
		}
	}
	subject := string(change.Kind)
	switch change.Setting {
	case compare.Interval:
		subject = "heartbeats"
	case compare.Isolation:
		subject = "heartbeat session"
	case compare.HeartbeatModel:
		subject = "heartbeat model"
	}
	from, to := change.From, change.To
	if path.Dir(from) == path.Dir(to) {
		from = format.ModelName(from)
		to = format.ModelName(to)
	}
	return fmt.Sprintf("%s: %s %s → %s", strings.Join(agents, ", "), subject, from, to)
}

// SummarizeChange states the saving of a change, or the reason that it is unknown.
func SummarizeChange(r *compare.Result) string {
	switch r.IncompleteReason {
	case compare.NoChange:
		if r.SplitTime != 0 {
			return "The calls show no change of retention, model, release or heartbeats then, so there is no saving to work out."
		}
		return "The calls since " + r.SearchedFrom.Time().Format("Jan 2") + " show no change of retention, model, release or heartbeats."
	case compare.NoCalls:
		return "There are no calls after it."
	case compare.NoEarlierCalls:
		return "There are no calls before it."
	case compare.TooFewTurns:
		return fmt.Sprintf("Too early to tell: %s since, and %d are needed.", format.Plural(r.After.TurnCount, "turn"), compare.MinTurns)
	case compare.NotReplayable:
		return "An upgrade cannot be replayed, so its effect cannot be told from a change in use."
	case compare.InaccurateReplay:
		return "A replay with nothing changed is over 5% from the real calls, so a saving could not be trusted."
	case compare.NoPrices:
		return "One of the models is on a subscription or has no price, so there is no saving to work out."
	case compare.TooFewDays:
	}
	actual, saved := r.After.Amount(r.Unit), r.Saving()
	previousCost := actual.WithValue(actual.Value() + saved.Value())
	size := saved.WithValue(math.Abs(saved.Value()))
	ratio := model.Ratio(size.Value(), previousCost.Value())
	summary := fmt.Sprintf("It saved %s (%s).", format.Amount(size), format.Optional(ratio, format.Percent))
	if ratio.Known && ratio.Value < negligibleRatio {
		summary = "It made no clear difference."
	} else if saved.Value() < 0 {
		summary = fmt.Sprintf("It cost %s more (%s).", format.Amount(size), format.Optional(ratio, format.Percent))
	}
	return fmt.Sprintf("%s The %s after it %s. With the earlier settings, they would have %s.",
		summary, format.Plural(r.After.TurnCount, "turn"), formatSpending(actual), formatSpending(previousCost))
}

// negligibleRatio is the fraction of the cost below which a difference is within the replay's error.
const negligibleRatio = 0.03

// SummarizeDay states how a day's cost differs from its baseline, or the reason that it is unknown.
func SummarizeDay(r *compare.Result) string {
	day := r.After.Amount(r.Unit)
	switch {
	case r.IncompleteReason == compare.NoCalls:
		return "There are no calls on this day."
	case r.Before == nil:
		return fmt.Sprintf("It %s. Fewer than %d days near it have calls, which is too few to say what is usual.", formatSpending(day), compare.MinBaselineDays)
	}
	baseline := r.Before.Amount(r.Unit)
	difference := day.WithValue(math.Abs(day.Value() - baseline.Value()))
	if difference.Value() < negligibleRatio*baseline.Value() {
		return fmt.Sprintf("It %s, about the same as a usual day.", formatSpending(day))
	}
	direction := "more"
	if day.Value() < baseline.Value() {
		direction = "less"
	}
	return fmt.Sprintf("It %s, which is %s %s than a usual day's %s.", formatSpending(day), format.Amount(difference), direction, format.Amount(baseline))
}

// DescribeDriver returns the title of driver and its metric before and after.
func DescribeDriver(driver compare.Driver) (title, detail string) {
	formatRounded := func(n float64) string { return format.Compact(int64(math.Round(n))) }
	increaseTitle, decreaseTitle, unit, formatMetric := "more turns", "fewer turns", "turns", formatRounded
	switch driver.Name {
	case compare.Turns:
	case compare.CallsPerTurn:
		increaseTitle, decreaseTitle, unit = "longer tool loops", "shorter tool loops", "calls a turn"
		formatMetric = func(n float64) string { return fmt.Sprintf("%.1f", n) }
	case compare.PromptSize:
		increaseTitle, decreaseTitle, unit = "larger prompts", "smaller prompts", "tokens a call"
	case compare.Misses:
		increaseTitle, decreaseTitle, unit = "more cache misses", "fewer cache misses", "hit rate"
		formatMetric = format.Percent
	case compare.Prices:
		increaseTitle, decreaseTitle, unit = "higher prices", "lower prices", "a million tokens"
		formatMetric = format.USD
	case compare.Output:
		increaseTitle, decreaseTitle, unit = "longer replies", "shorter replies", "tokens a reply"
	}
	title = increaseTitle
	if driver.Value() < 0 {
		title = decreaseTitle
	}
	return title, fmt.Sprintf("%s: %s → %s %s", FormatSource(driver.TopSource), format.Optional(driver.Before, formatMetric), format.Optional(driver.After, formatMetric), unit)
}

// FormatSource returns the label of source.
func FormatSource(source compare.Source) string {
	switch {
	case source.Job != "":
		return source.Agent + ":" + source.Job
	case source.Trigger == model.UnknownTrigger.String():
		return source.Agent + " other turns"
	}
	return source.Agent + " " + source.Trigger
}

// ListCompareNotes returns the assumptions and exclusions of a comparison.
func ListCompareNotes(r *compare.Result) (notes []string) {
	if r.After == nil || r.Before == nil {
		return nil
	}
	if r.BaselineDayCount > 0 {
		notes = append(notes, "A usual day is the mean of "+format.Plural(r.BaselineDayCount, "day")+" near it, leaving out the cheapest and the most expensive.")
		if r.After.End < r.After.Start.DayStart(1) {
			notes = append(notes, "This day is not over, so only the same hours of those days count.")
		}
	}
	if r.IncompleteReason == "" && r.SplitTime != 0 && slices.ContainsFunc(r.ComparedChanges, func(c compare.Change) bool { return c.Kind == compare.Model }) {
		notes = append(notes, "The earlier model is priced on the same tokens, though it might have needed more or fewer.")
	}
	if r.SavedUSD.Known && r.UnrecordedUSD >= 0.01 {
		notes = append(notes, "One-hour writes were recorded at the five-minute price. The provider may have charged "+
			format.USD(r.UnrecordedUSD)+" more, and the saving would be that much smaller.")
	}
	if r.Unit == model.UnitTokens {
		notes = append(notes, fullPriceNote)
	} else if excludedCount := r.After.CallCount - r.After.PricedCount() + r.Before.CallCount - r.Before.PricedCount(); excludedCount > 0 {
		notes = append(notes, "The dollars leave out "+format.Plural(excludedCount, "call")+" on a subscription or without a price.")
	}
	return notes
}

// renderChanges renders one line for each set of concurrent changes.
func (p Renderer) renderChanges(changes []compare.Change) (lines []string) {
	for len(changes) > 0 {
		first := changes[0]
		lines = append(lines, widget.Wrap(p.Dim.Render(first.Time.Time().Format("Jan _2 15:04"))+"  ", DescribeChange(first, changes), p.Width)...)
		changes = slices.DeleteFunc(slices.Clone(changes[1:]), first.IsConcurrentWith)
	}
	return lines
}

// RenderChangeResult renders the compared changes and their saving, or nil if there is no change.
func (p Renderer) RenderChangeResult(r *compare.Result) []string {
	if r.SplitTime == 0 {
		return nil
	}
	return append(p.renderChanges(r.ComparedChanges), widget.Wrap("", SummarizeChange(r), p.Width)...)
}

// maxOtherChanges limits the list of changes that are not compared.
const maxOtherChanges = 8

// RenderComparison renders the periods before and after a change.
func (p Renderer) RenderComparison(r *compare.Result) []string {
	if r.SplitTime == 0 {
		return joinParagraphs(widget.Wrap("", SummarizeChange(r), p.Width),
			p.RenderNote("--since and --until search another period, --around compares any moment, and --on explains a day."))
	}
	title := "Did it work?"
	if len(r.ComparedChanges) == 0 {
		title = "Around " + r.SplitTime.Time().Format("Jan 2 15:04")
	}
	others := slices.DeleteFunc(slices.Clone(r.Changes), func(change compare.Change) bool { return slices.Contains(r.ComparedChanges, change) })
	var periodLines, drivers []string
	if r.Before.CallCount > 0 && r.After.CallCount > 0 {
		periodLines = p.renderPeriodTable(r)
		// Drivers are omitted if the earlier period is under half as long, since the length would dominate them.
		if 2*max(r.Before.LastCallTime.Sub(r.Before.Start), model.Day) >= r.After.End.Sub(r.After.Start) {
			drivers = p.renderSection("Why the totals differ", p.renderDrivers(r))
		}
	}
	return joinParagraphs(p.renderSection(title, p.RenderChangeResult(r)), periodLines, drivers,
		p.renderSection("Other changes (--around TIME compares one)", p.renderChanges(others[max(len(others)-maxOtherChanges, 0):])),
		p.renderNotes(ListCompareNotes(r)))
}

// RenderDay renders the comparison of a day with its baseline.
func (p Renderer) RenderDay(r *compare.Result) []string {
	header := p.renderSection(r.After.Start.Time().Format("Monday 2 January 2006"), widget.Wrap("", SummarizeDay(r), p.Width))
	return joinParagraphs(append(header, p.renderChanges(r.ComparedChanges)...), p.renderSection("Why", p.renderDrivers(r)), p.renderSourceTable(r), p.renderSessionTable(r),
		p.renderNotes(ListCompareNotes(r)))
}

func (p Renderer) renderPeriodTable(r *compare.Result) []string {
	buildRow := func(period *compare.PeriodTotals, last model.Millis) []string {
		cost := period.Amount(r.Unit)
		return []string{
			period.Key, period.Start.Time().Format("Jan _2 15:04") + " – " + last.Time().Format("Jan _2 15:04"), format.Count(period.TurnCount),
			format.Count(period.CallCount), p.RenderHitRate(period.HitRate()), formatBareAmount(cost), formatBareAmount(cost.WithValue(cost.Value() / float64(period.TurnCount))),
		}
	}
	return p.RenderTable([]widget.Column{
		{}, {Title: "period", DropPriority: 1}, {Title: "turns", IsRightAligned: true}, {Title: "calls", IsRightAligned: true, DropPriority: 2}, {Title: "hit", IsRightAligned: true},
		{Title: getUnitTitle(r.Unit), IsRightAligned: true}, {Title: "a turn", IsRightAligned: true},
	}, [][]string{buildRow(r.Before, r.Before.LastCallTime), buildRow(r.After, r.After.LastCallTime)}, p.Width)
}

func getUnitTitle(unit model.Unit) string {
	if unit == model.UnitUSD {
		return "cost"
	}
	return "full-price"
}

// formatBareAmount formats amount without a unit suffix, for a column whose title names the unit.
func formatBareAmount(amount model.Amount) string {
	if amount.USD.Known {
		return format.USD(amount.USD.Value)
	}
	return format.Compact(amount.Tokens)
}

func (p Renderer) renderSignedAmount(amount model.Amount) string {
	size := formatBareAmount(amount.WithValue(math.Abs(amount.Value())))
	if amount.Value() < 0 {
		return p.Read.Render("-" + size)
	}
	return p.Write.Render("+" + size)
}

// renderDrivers renders the drivers. It merges the small ones into one line, so that the column sums to the
// difference.
func (p Renderer) renderDrivers(r *compare.Result) (lines []string) {
	const amountWidth, titleWidth, minRatio = 8, 20, 0.03
	var rest float64
	for _, driver := range r.Drivers {
		if math.Abs(driver.Value()) < minRatio*math.Abs(r.Drivers[0].Value()) {
			rest += driver.Value()
			continue
		}
		title, detail := DescribeDriver(driver)
		prefix := widget.AlignRight(p.renderSignedAmount(driver.Amount), amountWidth) + "  "
		if p.Width < 2*(amountWidth+titleWidth) {
			lines = slices.Concat(lines, []string{prefix + title}, p.Dim.Wrap("  ", detail, p.Width))
			continue
		}
		lines = append(lines, p.Dim.Wrap(prefix+widget.AlignLeft(title, titleWidth), detail, p.Width)...)
	}
	if remainder := model.NewAmount(rest, r.Unit); math.Abs(remainder.Value()) >= 0.01 {
		lines = append(lines, widget.AlignRight(p.renderSignedAmount(remainder), amountWidth)+"  the rest")
	}
	return lines
}

// maxSourceRows limits the rows of the source table.
const maxSourceRows = 5

func (p Renderer) renderSourceTable(r *compare.Result) []string {
	var rows [][]string
	for _, source := range r.Sources[:min(len(r.Sources), maxSourceRows)] {
		rows = append(rows, []string{FormatSource(source.Source), formatBareAmount(source.Before), formatBareAmount(source.After), p.renderSignedAmount(source.After.WithValue(source.Difference()))})
	}
	return p.renderNonEmptyTable([]widget.Column{
		{Title: "trigger or job", Width: 14, MaxWidth: getFirstColumnWidth(rows)}, {Title: "usual", IsRightAligned: true, DropPriority: 1}, {Title: "this day", IsRightAligned: true},
		{Title: "change", IsRightAligned: true},
	}, rows)
}

func (p Renderer) renderSessionTable(r *compare.Result) []string {
	var rows [][]string
	for _, session := range r.Sessions {
		rows = append(rows, []string{
			session.Name, session.Trigger, format.Count(session.TurnCount), format.Compact(session.LargestPrompt), p.RenderHitRate(session.HitRate),
			formatBareAmount(session.Amount),
		})
	}
	return p.renderNonEmptyTable([]widget.Column{
		{Title: "session", Width: 12, MaxWidth: getFirstColumnWidth(rows)}, {Title: "mostly", DropPriority: 1}, {Title: "turns", IsRightAligned: true, DropPriority: 3},
		{Title: "largest prompt", IsRightAligned: true, DropPriority: 4}, {Title: "hit", IsRightAligned: true, DropPriority: 2}, {Title: getUnitTitle(r.Unit), IsRightAligned: true},
	}, rows)
}

// getFirstColumnWidth returns the width of the widest first cell of rows.
func getFirstColumnWidth(rows [][]string) int {
	width := 1
	for _, row := range rows {
		width = max(width, widget.Width(row[0]))
	}
	return width
}

func (p Renderer) renderNonEmptyTable(columns []widget.Column, rows [][]string) []string {
	if len(rows) == 0 {
		return nil
	}
	return p.RenderTable(columns, rows, p.Width)
}
