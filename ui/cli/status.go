package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/watcher"
	"github.com/warmtop/warmtop/watcher/command"
)

func (a *app) newStatusCommand() *cobra.Command {
	var format string
	var limit int
	command := &cobra.Command{
		Use:   "status [PATH…]",
		Short: "Show a /status card for each recent session",
		Long: `Show a card for each session used in the last day, and at least the newest ten.

--format prints one line for each session: the preset line, tokens, full or today, or a Go template
over the JSON fields ({{.Name}}, {{.Cache}}, {{.CostUSD}}, {{.Today.CostUSD}}, …) with the functions
usd, percent, brief, warmth, context, cost, today and json. With -n 1 it suits a status bar.`,
		Example: `  warmtop status
  warmtop status -n 1 --format line
  warmtop status -n 1 --format today
  warmtop status --session main --format '{{warmth .}} {{percent .HitRate}}'`,
		RunE: a.wrapRun(func(ctx context.Context) error { return a.runStatus(ctx, format, limit) }),
	}
	a.addOutputFlags(command)
	a.addQuotaFlag(command)
	command.Flags().StringVar(&format, "format", "", "line, tokens, full, today or a Go `template`")
	command.Flags().IntVarP(&limit, "limit", "n", 0, "show only the newest `count` of sessions")
	command.MarkFlagsMutuallyExclusive("json", "csv", "format")
	registerCompletion(command, "format", "line", "tokens", "full", "today")
	return command
}

func (a *app) runStatus(ctx context.Context, format string, limit int) error {
	tmpl, err := parseFormat(format)
	if err != nil {
		return err
	}
	// Only --quota contacts providers, not the config, since a status bar runs this command every second.
	quotaResult := make(chan command.Quotas, 1)
	go func() {
		defer close(quotaResult)
		if a.flags.quota {
			quotaResult <- command.FetchQuotas(ctx, a.userConfig.Quota)
		}
	}()
	snapshot, sessions, err := a.loadRecentSessions(limit)
	if err != nil {
		return err
	}
	builder := status.NewCardBuilder(snapshot)
	renderer := a.newRenderer()
	cards := make([]status.Card, len(sessions))
	rows := make([]status.Fields, len(sessions))
	for i, session := range sessions {
		cards[i] = builder.BuildCard(session, renderer.Now)
		rows[i] = getCardFields(cards[i])
	}
	quotas := <-quotaResult
	if a.flags.hide {
		quotas = quotas.Redact()
	}
	for _, message := range quotas.Errors {
		a.printWarning("quota: " + message)
	}
	quotas.Windows = status.MergeQuotas(snapshot, quotas.Windows)
	switch {
	case a.flags.json:
		return a.printStatusJSON(rows, a.sumToday(snapshot), quotas)
	case a.flags.csv:
		return writeCSV(a.out, rows, true)
	case tmpl != nil:
		if !a.flags.quota {
			quotas.Windows = nil // --format prints quota lines only with --quota.
		}
		err = a.printFormatted(tmpl, cards, a.sumToday(snapshot))
	case len(cards) == 0:
		a.printLines(renderer.RenderNoSessions(snapshot, a.filter)...)
	default:
		for _, card := range cards {
			a.printLines(renderer.RenderStatus(card)...)
			a.printLines("")
		}
		a.printLines(present.DescribeToday(a.sumToday(snapshot)))
	}
	for _, window := range quotas.Windows {
		a.printLines(renderer.RenderQuota(window))
	}
	return err
}

// loadRecentSessions loads all of today's sessions, and returns those that status shows.
func (a *app) loadRecentSessions(limit int) (*session.Snapshot, []*model.Session, error) {
	now := a.now()
	request := watcher.SessionQuery{Filter: a.filter, RecentCount: status.MinSessionCount}
	if limit > 0 {
		request.RecentCount = min(limit, status.MinSessionCount)
	}
	request.Since = min(cmp.Or(a.filter.Since, now.Add(-model.Day)), now.Midnight())
	snapshot, err := a.loadSnapshot(request)
	if err != nil {
		return nil, nil, err
	}
	return snapshot, status.SelectRecent(snapshot.Sessions, a.filter, now, limit), nil
}

// sumToday returns the total of today's calls in the selected sessions. It is unknown if --until excludes some.
func (a *app) sumToday(snapshot *session.Snapshot) report.Row {
	request := report.Request{Filter: a.filter, GroupBy: report.Day, Now: a.now()}
	if request.Until != 0 && request.Until < request.Now {
		return report.Row{}
	}
	request.Since = request.Now.Midnight()
	request.Until = request.Now.AddClockSkew()
	return report.Build(slices.Values(snapshot.GetSessionsSince(request.Since)), request).Row()
}

func (a *app) printStatusJSON(rows []status.Fields, today report.Row, quotas command.Quotas) error {
	for i, window := range quotas.Windows {
		quotas.Windows[i] = window.At(a.now())
	}
	var quota *command.Quotas
	if a.flags.quota || len(quotas.Windows) > 0 {
		quota = &quotas
	}
	return printJSON(a, struct {
		Sessions []status.Fields `json:"sessions"`
		Today    report.Row      `json:"today"`
		Quota    *command.Quotas `json:"quota,omitempty"`
	}{rows, today, quota})
}

func (a *app) printFormatted(tmpl *template.Template, cards []status.Card, today report.Row) error {
	for _, card := range cards {
		var line strings.Builder
		if err := tmpl.Execute(&line, templateData{getCardFields(card), today, func() status.Card { return card }}); err != nil {
			return fmt.Errorf("--format: %w", err)
		}
		a.printLines(strings.TrimSuffix(line.String(), "\n"))
	}
	return nil
}
