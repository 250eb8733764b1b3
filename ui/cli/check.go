package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/check"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
	"github.com/warmtop/warmtop/watcher"
)

func (a *app) newCheckCommand() *cobra.Command {
	var floors []string
	var maxWaste float64
	command := &cobra.Command{
		Use:   "check [PATH…]",
		Short: "Pass or fail against cache floors, for scripts",
		Long: `Compare the reusable tokens that were read with a minimum rate, for each provider and kind of call (stable,
tool, image, mcp). Cold starts, idle gaps, compactions and model changes are excluded.

A miss on Claude fails, with exit status 1; elsewhere it warns. The status is 2 when there are no
calls, a file could not be read, or most calls lack their usage.`,
		Example: `  warmtop check --since 1d
  warmtop check --floor anthropic=0.9 --floor openai/tool=0.8 --max-waste 5`,
	}
	command.RunE = a.wrapRun(func(context.Context) error {
		rules, err := a.parseCheckRules(floors, model.OptionalIf(command.Flags().Changed("max-waste"), maxWaste))
		if err != nil {
			return err
		}
		return a.runCheck(rules)
	})
	a.addOutputFlags(command)
	command.Flags().StringArrayVar(&floors, "floor", nil,
		"a `floor` from 0 to 1: alone, or as provider=, kind= or provider/kind=; may be repeated")
	command.Flags().Float64Var(&maxWaste, "max-waste", 0, "fail when breaks waste more than these `dollars`")
	return command
}

func (a *app) runCheck(rules check.Rules) error {
	scan, err := a.scanSessions(watcher.SessionQuery{Filter: a.filter, NeedsCauses: true})
	if err != nil {
		return err
	}
	result := check.Run(scan.Sessions, a.filter, rules, !scan.HasLostUsage())
	if err := a.printCheck(result); err != nil {
		return err
	}
	if result.CallCount == 0 {
		return errors.New(present.DescribeNoCalls(a.filter, scan.NewestCallTime, a.now()))
	}
	for _, key := range result.UnusedFloors {
		a.printWarning(fmt.Sprintf("the floor for %q matches none of the calls checked", key))
	}
	switch {
	case result.HasInsufficientData():
		return errors.New("too much usage is missing for a check; warmtop doctor says what and why")
	case result.Outcome == check.Fail:
		return errCheckFailed
	}
	return nil
}

func (a *app) parseCheckRules(floors []string, maxWaste model.Optional[float64]) (check.Rules, error) {
	rules := check.Rules{Floors: map[string]float64{}, MaxWasteUSD: maxWaste}
	for key, floor := range a.userConfig.Check.Floors {
		rules.Floors[strings.ToLower(key)] = float64(floor)
	}
	if configured := a.userConfig.Check.MaxWasteUSD; configured != nil && !maxWaste.Known {
		rules.MaxWasteUSD = model.Some(float64(*configured))
	}
	if isValid := maxWaste.Value >= 0 && maxWaste.Value < 1e12; !isValid {
		return rules, fmt.Errorf("--max-waste %v: expected dollars, zero or more", maxWaste.Value)
	}
	for _, rawValue := range floors {
		key, value, hasKey := strings.Cut(strings.ToLower(rawValue), "=")
		if !hasKey {
			key = userconfig.AllCalls
			value = rawValue
			clear(rules.Floors) // A flag overrides every floor in the config file, including more specific ones.
		}
		floor, err := strconv.ParseFloat(value, 64)
		_, kind, hasKind := strings.Cut(key, "/")
		if isValid := err == nil && floor >= 0 && floor <= 1 && (!hasKind || slices.Contains(userconfig.CallKinds, kind)); !isValid {
			return rules, fmt.Errorf("--floor %q: expected a number from 0 to 1, as in 0.9, anthropic=0.9 or openai/tool=0.8",
				rawValue)
		}
		rules.Floors[key] = floor
	}
	return rules, nil
}

func (a *app) printCheck(result *check.Result) error {
	reasons := present.ListCheckReasons(result)
	if a.flags.json {
		return printJSON(a, struct {
			*check.Result
			Reasons []string `json:"reasons"`
		}{result, reasons})
	}
	if a.flags.csv {
		return writeCSV(a.out, result.Rows, true)
	}
	renderer := a.newRenderer()
	renderOutcome := func(outcome check.Outcome) string {
		return map[check.Outcome]widget.Style{
			check.Pass: renderer.Warm, check.Warn: renderer.Expiring, check.Fail: renderer.Error, check.Unknown: renderer.Expiring,
		}[outcome].Render(string(outcome))
	}
	var rows [][]string
	for _, row := range result.Rows {
		rows = append(rows, []string{
			row.Provider, row.Kind, format.Count(row.CallCount), format.Optional(row.Rate, present.FormatExactPercent),
			format.Optional(row.Floor, present.FormatExactPercent), renderOutcome(row.Outcome),
		})
	}
	if rows != nil {
		a.printLines(renderer.RenderTable([]widget.Column{
			{Title: "provider"},
			{Title: "kind"},
			{Title: "calls", IsRightAligned: true},
			{Title: "reused", IsRightAligned: true},
			{Title: "floor", IsRightAligned: true},
			{Title: "outcome"},
		}, rows, renderer.Width)...)
		a.printLines("")
	}
	if len(reasons) == 0 {
		a.printLines(renderOutcome(result.Outcome))
	}
	label := renderOutcome(result.Outcome) + ": "
	for _, reason := range reasons {
		a.printLines(widget.Wrap(label, reason, renderer.Width)...)
		label = widget.Spaces(widget.Width(label))
	}
	return nil
}
