package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/compare"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/watcher"
)

func (a *app) newCompareCommand() *cobra.Command {
	var around string
	command := &cobra.Command{
		Use:   "compare [PATH…]",
		Short: "Say whether a change worked, or why a day was expensive",
		Long: `Find when an agent's retention, model, release or heartbeats changed, and say what the newest change
saved on the same traffic. With --on, explain how a day differs from the surrounding days.`,
		Example: `  warmtop compare                      did the last change work?
  warmtop compare --around 2026-10-05  did that one?
  warmtop compare --on yesterday       why was that day expensive?`,
		RunE: a.wrapRun(func(context.Context) error { return a.runCompare(around) }),
	}
	a.addJSONFlag(command)
	command.Flags().StringVar(&around, "around", "", "compare the calls before and after this `time`")
	return command
}

// openSessionSource returns a snapshot with the gateways and no calls, and a SessionSource that reads any period.
func (a *app) openSessionSource(needsCauses bool) (*session.Snapshot, compare.SessionSource, error) {
	empty := a.filter
	empty.Since = a.now().AddClockSkew()
	empty.Until = empty.Since + 1
	emptyScan, err := a.scanSessions(watcher.SessionQuery{Filter: empty})
	return emptyScan.Snapshot, func(filter query.Filter) iter.Seq[*model.Session] {
		scan := a.watcher.Scan(watcher.SessionQuery{Filter: filter, NeedsCauses: needsCauses})
		a.warnReadErrors(scan.ReadErrors)
		return a.redactScan(scan).Sessions
	}, err
}

func (a *app) runCompare(around string) error {
	day := query.GetDay(a.filter.Since)
	var splitPeriod query.Period
	var err error
	switch {
	case a.flags.on != "" && around != "":
		return errors.New("--on and --around cannot be used together")
	case a.flags.on != "" && (day.Start != a.filter.Since || day.End != a.filter.Until):
		return fmt.Errorf("--on %q: compare explains one day", a.flags.on)
	case around != "":
		if splitPeriod, err = query.ParseTime(around, a.now()); err != nil {
			return fmt.Errorf("--around %q: %w", around, err)
		}
	}
	snapshot, sessions, err := a.openSessionSource(false)
	if err != nil {
		return err
	}
	var result *compare.Result
	var lines []string
	if a.flags.on != "" {
		result = compare.DayWithBaseline(day, a.now(), a.filter, sessions)
		lines = a.newRenderer().RenderDay(result)
	} else {
		filter := compare.DefaultToRecent(a.filter, snapshot.NewestCallTime, a.now())
		if around != "" {
			filter = compare.DefaultToCentered(a.filter, splitPeriod.Start)
		}
		agents := timeline.Collect(sessions(filter), filter, a.now())
		result = compare.AroundChange(agents, splitPeriod.Start, filter, sessions)
		lines = a.newRenderer().RenderComparison(result)
		if len(agents) == 0 {
			lines = []string{present.DescribeNoCalls(a.filter, snapshot.NewestCallTime, a.now())}
		}
	}
	if a.flags.json {
		return printJSON(a, result)
	}
	a.printLines(lines...)
	return nil
}
