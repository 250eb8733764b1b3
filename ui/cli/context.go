package cli

import (
	"context"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/contextusage"
	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
)

// defaultItemLimit is the number of files, tools and skills that are listed without --detail.
const defaultItemLimit = 8

func (a *app) newContextCommand() *cobra.Command {
	var all, detail bool
	command := &cobra.Command{
		Use:   "context [PATH…]",
		Short: "Show what fills the context window, and what each part costs",
		Long:  "Show what fills the context window of each agent's newest chat, and what each part costs in every call.",
		Example: `  warmtop context
  warmtop context --session main --detail`,
		RunE: a.wrapRun(func(context.Context) error { return a.runContext(all, detail) }),
	}
	a.addOutputFlags(command)
	command.Flags().BoolVar(&all, "all", false, "cover every recent session")
	command.Flags().BoolVar(&detail, "detail", false, "list every file, tool and skill")
	return command
}

// selectNewestChats returns one session per agent: the newest whose last call is not from a cron job or subagent,
// or else the newest.
func selectNewestChats(sessions []*model.Session) (selected []*model.Session) {
	endsWithNonTaskCall := func(session *model.Session) bool {
		last := session.LastCall()
		return last != nil && !last.Trigger.IsTask()
	}
	for _, session := range sessions {
		if i := slices.IndexFunc(selected, func(other *model.Session) bool { return other.AgentID == session.AgentID }); i < 0 {
			selected = append(selected, session)
		} else if !endsWithNonTaskCall(selected[i]) && endsWithNonTaskCall(session) {
			selected[i] = session
		}
	}
	return selected
}

func (a *app) runContext(all, detail bool) error {
	snapshot, sessions, err := a.loadRecentSessions(0)
	if err != nil {
		return err
	}
	if !all {
		sessions = selectNewestChats(sessions)
	}
	builder := status.NewCardBuilder(snapshot)
	renderer := a.newRenderer()
	breakdowns := make([]contextusage.Breakdown, len(sessions))
	for i, session := range sessions {
		breakdowns[i] = a.watcher.MeasureContext(builder.BuildCard(session, renderer.Now))
	}
	switch {
	case a.flags.json:
		type breakdownWithTips struct {
			contextusage.Breakdown
			Tips []string `json:"tips"`
		}
		list := make([]breakdownWithTips, len(breakdowns))
		for i, breakdown := range breakdowns {
			list[i] = breakdownWithTips{breakdown, present.ListContextTips(breakdown)}
		}
		return printJSON(a, struct {
			Sessions []breakdownWithTips `json:"sessions"`
		}{list})
	case a.flags.csv:
		type row struct {
			model.Identity
			contextusage.Item
		}
		var rows []row
		for _, breakdown := range breakdowns {
			for _, item := range slices.Concat(breakdown.Sections, breakdown.Files, breakdown.Tools, breakdown.Skills, breakdown.ToolResults, breakdown.Images) {
				rows = append(rows, row{breakdown.Identity, item})
			}
		}
		return writeCSV(a.out, rows, true)
	case len(breakdowns) == 0:
		a.printLines(renderer.RenderNoSessions(snapshot, a.filter)...)
	}
	limit := defaultItemLimit
	if detail {
		limit = math.MaxInt
	}
	for i, breakdown := range breakdowns {
		if i > 0 {
			a.printLines("", "")
		}
		a.printLines(renderer.RenderHeading(breakdown.Name, breakdown.Model.Value))
		a.printLines(renderer.RenderContextBreakdown(breakdown, limit)...)
	}
	return nil
}
