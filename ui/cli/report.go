package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/watcher"
)

func listDimensionNames() (names []string) {
	for _, by := range report.Dimensions {
		names = append(names, string(by))
	}
	return names
}

func (a *app) newReportCommand() *cobra.Command {
	var by string
	command := &cobra.Command{
		Use:   "report [PATH…]",
		Short: "Sum tokens and cost by day, model, job, tool and more",
		Example: `  warmtop report --on yesterday
  warmtop report --by job --since 7d
  warmtop report --by day,trigger --since week
  warmtop report --by model --csv > models.csv`,
		RunE: a.wrapRun(func(context.Context) error {
			dimensions, err := parseDimensions(by)
			if err != nil {
				return err
			}
			return a.printReport(dimensions)
		}),
	}
	a.addOutputFlags(command)
	command.Flags().StringVar(&by, "by", string(report.Day),
		"a `grouping`, or two as in day,trigger: "+strings.Join(listDimensionNames(), ", "))
	registerCompletion(command, "by", listDimensionNames()...)
	return command
}

func parseDimensions(text string) (dimensions []report.Dimension, err error) {
	for name := range strings.SplitSeq(strings.ToLower(text), ",") {
		by := report.Dimension(strings.TrimSpace(name))
		if !slices.Contains(report.Dimensions, by) || slices.Contains(dimensions, by) || len(dimensions) == 2 {
			return nil, fmt.Errorf("--by %q: expected one or two of %s", text, strings.Join(listDimensionNames(), ", "))
		}
		dimensions = append(dimensions, by)
	}
	return dimensions, nil
}

// buildReport sums the selected calls by dimensions without retaining them.
func (a *app) buildReport(dimensions ...report.Dimension) (*report.Report, watcher.Scan, error) {
	request := report.Request{Filter: a.filter, GroupBy: dimensions[0], ThenBy: dimensions[1:], Now: a.now()}
	scan, err := a.scanSessions(watcher.SessionQuery{
		Filter: a.filter, NeedsCauses: slices.ContainsFunc(dimensions, report.Dimension.NeedsCauses), AcceptsDayTotals: request.SupportsDayTotals() && !a.flags.hide,
	})
	if err != nil {
		return nil, scan, err
	}
	request.Days = scan.Days
	return report.Build(scan.Sessions, request), scan, nil
}

func (a *app) printReport(dimensions []report.Dimension) error {
	totals, scan, err := a.buildReport(dimensions...)
	switch {
	case err != nil:
		return err
	case a.flags.csv:
		return errors.Join(writeCSV(a.out, totals.Rows(), true), a.warnMissingUsage(totals.DataGaps))
	case !a.flags.json:
		a.printLines(a.newRenderer().RenderReport(totals, scan.Snapshot)...)
		return nil
	}
	by := string(totals.GroupBy)
	for _, dimension := range totals.ThenBy {
		by += "," + string(dimension)
	}
	notes := present.ListReportNotes(totals, scan.CostMode)
	if totals.Total.CallCount == 0 && totals.ZeroUsageCount == 0 {
		notes = []string{present.DescribeNoCalls(a.filter, scan.NewestCallTime, a.now())}
	}
	return printJSON(a, struct {
		By         string            `json:"by"`
		Rows       []report.Row      `json:"rows"`
		Total      report.Row        `json:"total"`
		Projection report.Projection `json:"projection"`
		Notes      []string          `json:"notes"`
		Complete   bool              `json:"complete"`
	}{by, totals.Rows(), totals.Row(), totals.Projection, notes, totals.IsComplete() && !scan.HasLostUsage()})
}
