package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/breaks"
	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
	"github.com/warmtop/warmtop/watcher"
)

// The default of --limit, which is the number of breaks per group whose evidence is shown.
const (
	defaultTextLimit = 1
	defaultJSONLimit = 25
)

type whyFlags struct {
	share, text bool
	// hasLimit is true if --limit was given. Otherwise evidence is shown only for actionable and unknown groups.
	hasLimit bool
	limit    int
}

func (a *app) newWhyCommand() *cobra.Command {
	var flags whyFlags
	command := &cobra.Command{
		Use:   "why [PATH…]",
		Short: "Say what broke the cache, what it cost and what to change",
		Example: `  warmtop why --since today
  warmtop why --session main --limit 0 --text
  warmtop why --share > report.md`,
	}
	command.RunE = a.wrapRun(func(context.Context) error {
		if flags.limit < 0 {
			return fmt.Errorf("--limit %d: expected zero or more", flags.limit)
		}
		if flags.text && a.flags.hide {
			return errors.New("--text and --hide cannot be used together: --text prints prompt and message text")
		}
		a.flags.hide = a.flags.hide || flags.share
		scan, err := a.scanSessions(watcher.SessionQuery{Filter: a.filter, NeedsCauses: true})
		if err != nil {
			return err
		}
		flags.hasLimit = command.Flags().Changed("limit")
		if !flags.hasLimit && a.flags.json {
			flags.limit = defaultJSONLimit
		}
		output := whyOutput{a, scan, flags, breaks.Analyze(scan.Sessions, a.filter, breaks.Options{MaxCallsPerGroup: flags.limit})}
		switch {
		case a.flags.json:
			return printJSON(a, output.buildDocument())
		case flags.share:
			output.printBugReport()
		default:
			output.printText()
		}
		return nil
	})
	a.addJSONFlag(command)
	command.Flags().BoolVar(&flags.share, "share", false, "print Markdown for a bug report, with only counts, times, settings and standard names")
	command.Flags().BoolVar(&flags.text, "text", false, "show the lines of the prompt that changed, and the first words of each message")
	command.Flags().IntVarP(&flags.limit, "limit", "n", defaultTextLimit,
		"show evidence for this `count` of each group's most expensive breaks (25 with --json); 0 shows all")
	command.MarkFlagsMutuallyExclusive("json", "share")
	command.MarkFlagsMutuallyExclusive("text", "share")
	return command
}

// whyOutput prints the result of the why command.
type whyOutput struct {
	*app
	scan     watcher.Scan
	whyFlags whyFlags
	breaks.Result
}

func (w whyOutput) getResolver(ref model.CallRef) *gatewayconfig.Resolver {
	return w.scan.GetGateway(ref.Session.AgentID).Resolver
}

func (w whyOutput) describeFix(group breaks.Group) string {
	return present.DescribeGroupFix(group, w.getResolver(group.Worst))
}

func (w whyOutput) explainBreaks(refs []model.CallRef) []classify.Explanation {
	if w.whyFlags.text {
		return w.watcher.ExplainWithText(refs...)
	}
	return w.watcher.Explain(refs...)
}

// getAvoidableUSD returns the avoidable loss. It is unknown if the total loss is unknown, or no avoidable break
// has a price.
func (w whyOutput) getAvoidableUSD() model.Optional[float64] {
	return model.OptionalIf(w.Totals.Wasted().Known && (w.Avoidable.BreakCount == 0 || w.Avoidable.PricedBreakCount > 0), w.Avoidable.WastedUSD)
}

type whyDocument struct {
	CallCount         int                     `json:"calls"`
	UnclassifiedCount int                     `json:"unjudgedCalls"`
	ZeroUsageCount    int                     `json:"noUsageCalls"`
	WastedUSD         model.Optional[float64] `json:"wastedUsd"`
	AvoidableUSD      model.Optional[float64] `json:"avoidableUsd"`
	Origins           []whyOrigin             `json:"origins"`
	Patterns          []whyPattern            `json:"patterns"`
	Causes            []whyCause              `json:"causes"`
}

type whyTotals struct {
	IsExpected bool                    `json:"expected"`
	Count      int                     `json:"count"`
	LostTokens int64                   `json:"lostTokens"`
	WastedUSD  model.Optional[float64] `json:"wastedUsd"`
	Fix        string                  `json:"fix"`
}

type whyOrigin struct {
	Origin  model.Optional[string]             `json:"origin"`
	Pattern model.Optional[breaks.PatternKind] `json:"pattern"`
	Cause   model.Optional[string]             `json:"cause"`
	Summary string                             `json:"summary"`
	Rates   breaks.RateComparison              `json:"rates,omitzero"`
	whyTotals
}

type whyPattern struct {
	breaks.Pattern
	Summary string `json:"summary"`
	Fix     string `json:"fix"`
}

type whyCause struct {
	Cause model.Cause `json:"cause"`
	whyTotals
	Breaks []present.Explanation `json:"breaks"`
}

func (w whyOutput) buildDocument() whyDocument {
	buildTotals := func(group breaks.Group) whyTotals {
		return whyTotals{group.Category == breaks.Expected, group.Totals.CallCount, group.Totals.LostTokens, group.Totals.Wasted(), w.describeFix(group)}
	}
	document := whyDocument{
		CallCount: w.Totals.CallCount, UnclassifiedCount: w.Totals.UnclassifiedCount, ZeroUsageCount: w.ZeroUsageCount, WastedUSD: w.Totals.Wasted(), AvoidableUSD: w.getAvoidableUSD(),
		Origins: []whyOrigin{}, Patterns: []whyPattern{}, Causes: []whyCause{},
	}
	if w.Totals.CallCount == 0 && w.ZeroUsageCount > 0 {
		document.WastedUSD = model.Optional[float64]{}
		document.AvoidableUSD = model.Optional[float64]{}
	}
	for _, group := range w.Groups {
		document.Origins = append(document.Origins, whyOrigin{
			model.NonZero(group.Origin.String()), model.NonZero(group.Pattern), model.NonZero(group.Cause.String()),
			present.FormatGroupTitle(group), group.Rates, buildTotals(group),
		})
	}
	for _, pattern := range w.Patterns {
		finding := present.DescribePattern(pattern, w.getResolver(pattern.FirstCall))
		document.Patterns = append(document.Patterns, whyPattern{pattern, finding.Summary, finding.Fix})
	}
	for _, group := range w.Causes {
		cause := whyCause{Cause: group.Cause, whyTotals: buildTotals(group)}
		for _, explanation := range w.explainBreaks(group.Calls) {
			cause.Breaks = append(cause.Breaks, present.Explain(explanation))
		}
		document.Causes = append(document.Causes, cause)
	}
	return document
}

func (w whyOutput) printText() {
	renderer := w.newRenderer()
	if w.Totals.CallCount > 0 {
		w.printLines(renderer.Bold.Wrap("", present.DescribeBreakTotals(&w.Result), renderer.Width)...)
	} else if w.ZeroUsageCount == 0 {
		w.printLines(present.DescribeNoCalls(w.filter, w.scan.NewestCallTime, w.now()))
	}
	for _, note := range []string{present.DescribeUnclassified(w.Totals), present.DescribeZeroUsage(w.ZeroUsageCount)} {
		if note != "" {
			w.printLines(widget.Wrap("", note, renderer.Width)...)
		}
	}
	groupByFix := map[string]breaks.Group{}
	for i, group := range w.Groups {
		fix := w.describeFix(group)
		if first, isRepeated := groupByFix[fix]; isRepeated {
			fix = "The same fix as for “" + present.FormatGroupTitle(first) + "”."
		} else {
			groupByFix[fix] = group
		}
		if i == 0 || group.Category != w.Groups[i-1].Category {
			w.printLines("", renderer.RenderHeading(present.FormatCategory(group.Category)))
		}
		w.printLines(renderer.RenderGroup(group, fix)...)
	}
	others := slices.DeleteFunc(slices.Clone(w.Patterns), func(pattern breaks.Pattern) bool { return pattern.IsGrouped() })
	if len(others) > 0 {
		w.printLines("", renderer.RenderHeading("Across calls"))
	}
	for _, pattern := range others {
		w.printLines(renderer.RenderFinding(present.DescribePattern(pattern, w.getResolver(pattern.FirstCall)), renderer.RenderPatternIcon(pattern))...)
	}
	w.printEvidence(renderer)
}

func (w whyOutput) printEvidence(renderer present.Renderer) {
	var refs []model.CallRef
	for _, group := range w.Groups {
		isInformative := group.Pattern == "" && (group.Category == breaks.Actionable || group.Category == breaks.Unknown)
		if isInformative || w.whyFlags.hasLimit && group.Cause != model.ColdStart {
			refs = append(refs, group.Calls...)
		}
	}
	if len(refs) == 0 {
		return
	}
	note := ""
	if len(refs) < w.Totals.BreakCount {
		note = "the most expensive of each kind; --limit 0 shows every break"
	}
	w.printLines("", renderer.RenderHeading("Evidence", renderer.Dim.Render(note)))
	var traceHint, textHint string
	for i, explanation := range w.explainBreaks(refs) {
		if i > 0 {
			w.printLines("")
		}
		w.printLines(renderer.RenderEvidence(explanation, false)...)
		traceHint = cmp.Or(traceHint, present.Explain(explanation).MoreEvidence)
		if explanation.System != nil && explanation.System.HasText && !w.whyFlags.text && !w.flags.hide {
			textHint = "--text shows the lines of the system prompt that changed."
		}
	}
	if notes := strings.TrimSpace(textHint + " " + traceHint); notes != "" {
		w.printLines("")
		w.printLines(renderer.RenderNote(notes)...)
	}
}
