package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/advise"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// adviseFlags holds the flags that only advise has.
type adviseFlags struct {
	trialPath        string
	all, patch, undo bool
	// invocation holds the arguments that select the calls.
	invocation present.Invocation
}

func (a *app) newAdviseCommand() *cobra.Command {
	var options adviseFlags
	command := &cobra.Command{
		Use:   "advise [PATH…]",
		Short: "Replay your own calls under other settings, and say what to change",
		Long: `Replay each agent's calls under other settings, and say what to change. It covers the time since
the agent's settings last changed, within the 30 days up to the newest call unless --since is given.`,
		Example: `  warmtop advise
  warmtop advise --patch | openclaw config patch --stdin --dry-run
  warmtop advise --agent main --try long-retention.yaml`,
		PreRun: func(command *cobra.Command, paths []string) { options.invocation = a.buildInvocation(command, paths) },
		RunE:   a.wrapRun(func(context.Context) error { return a.runAdvise(options) }),
	}
	a.addOutputFlags(command)
	command.Flags().BoolVar(&options.all, "all", false, "also show every option that was tried, for each agent")
	command.Flags().BoolVar(&options.patch, "patch", false, "print the recommended changes for openclaw config patch --stdin")
	command.Flags().BoolVar(&options.undo, "undo", false, "print the patch that reverses them; save it before you apply them")
	command.Flags().StringVar(&options.trialPath, "try", "", "price the OpenClaw config fragment in this YAML or JSON5 `file`")
	command.MarkFlagsMutuallyExclusive("patch", "undo", "json", "csv")
	command.MarkFlagsMutuallyExclusive("patch", "undo", "try")
	return command
}

// buildInvocation returns the arguments that select the same calls again. It omits the gateways if there are
// several.
func (a *app) buildInvocation(command *cobra.Command, paths []string) (invocation present.Invocation) {
	names := []string{"agent", "session", "model", "trigger", "since", "until", "on", "at", "cost", "config"}
	if invocation.NamesGateway = len(paths)+len(a.flags.profiles) == 1; invocation.NamesGateway {
		invocation.Arguments = slices.Clone(paths)
		for _, profile := range a.flags.profiles {
			invocation.Arguments = append(invocation.Arguments, "--profile", profile)
		}
	}
	for _, name := range names {
		if flag := command.Flag(name); flag.Changed {
			invocation.Arguments = append(invocation.Arguments, "--"+name, flag.Value.String())
		}
	}
	return invocation
}

func readFragment(path string) (gatewayconfig.Tree, error) {
	if path == "" {
		return nil, nil
	}
	text, err := fileio.ReadText(path, gatewayconfig.MaxFileBytes)
	if err != nil {
		return nil, errors.New(fileio.NewReadError(path, err, false).String())
	}
	fragment, err := gatewayconfig.ParseFragment(path, text)
	if err == nil && fragment["agents"] == nil && fragment["models"] == nil {
		err = fmt.Errorf("%s: expected a top-level agents or models key, as in openclaw.json", path)
	}
	return fragment, err
}

// buildTrialResolvers merges fragment, which was read from path, into each gateway's settings.
func (a *app) buildTrialResolvers(path string, fragment gatewayconfig.Tree, gateways []*session.GatewayState) (map[string]*gatewayconfig.Resolver, error) {
	if fragment == nil {
		return nil, nil
	}
	resolvers := map[string]*gatewayconfig.Resolver{}
	for _, gateway := range gateways {
		merged, err := gateway.WithFragment(fragment)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, diagnostic := range merged.DiagnoseConfig(nil) {
			if diagnostic.Code == model.InvalidRetention {
				a.printWarning(path + ": " + present.DescribeDiagnostic(diagnostic, nil).Summary)
			}
		}
		resolvers[gateway.Label] = merged
	}
	return resolvers, nil
}

func (a *app) runAdvise(options adviseFlags) error {
	fragment, err := readFragment(options.trialPath)
	if err != nil {
		return err
	}
	snapshot, sessions, err := a.openSessionSource(!options.patch && !options.undo)
	if err != nil {
		return err
	}
	request := advise.Request{Filter: a.filter, Sessions: sessions, Now: a.now(), CountWorkspaceTokens: a.watcher.CountWorkspaceTokens}
	if request.TrialResolvers, err = a.buildTrialResolvers(options.trialPath, fragment, snapshot.Gateways); err != nil {
		return err
	}
	advice := advise.Advise(snapshot, request)
	switch {
	case options.patch || options.undo:
		return a.printPatch(advice, len(snapshot.Gateways), options.undo)
	case a.flags.json:
		advice.GenerateOptionPatches()
		storms, others := present.ListAdviceFindings(advice.Agents)
		return printJSON(a, struct {
			Findings []model.Finding `json:"findings"`
			advise.Advice
		}{append(storms, others...), advice})
	case a.flags.csv:
		return writeCSV(a.out, buildOptionRows(advice), true)
	case len(advice.Agents) == 0:
		a.printLines(present.DescribeNoCalls(a.filter, snapshot.NewestCallTime, a.now()))
	default:
		a.printAdvice(advice, options)
	}
	return nil
}

func (a *app) printAdvice(advice advise.Advice, options adviseFlags) {
	renderer := a.newRenderer()
	if options.trialPath == "" {
		a.printLines(renderer.RenderAdviceSummary(advice, options.invocation)...)
	} else {
		a.printLines(renderer.RenderHeading("With your fragment"))
	}
	for i, agent := range advice.Agents {
		if agent.Trial != nil && i > 0 {
			a.printLines("")
		}
		if agent.Trial != nil {
			a.printLines(renderer.RenderTrial(agent)...)
		}
	}
	if !options.all {
		a.printLines("")
		a.printLines(renderer.RenderNote("--all shows every option that was tried.")...)
		return
	}
	for _, agent := range advice.Agents {
		a.printLines(slices.Concat([]string{"", ""}, renderer.RenderAdviceHeading(agent), []string{""}, renderer.RenderAdviceDetails(agent))...)
	}
}

// printPatch prints the patch, or its inverse if undo is true. With no recommendation it prints {}, which OpenClaw
// rejects without changing anything.
func (a *app) printPatch(advice advise.Advice, gatewayCount int, undo bool) error {
	switch {
	case gatewayCount > 1:
		return errors.New("a patch applies to one gateway; pass its state directory as PATH, or its --profile")
	case a.flags.hide:
		return errors.New("--hide cannot be used with --patch or --undo: a patch contains agent and model names")
	}
	var text string
	for _, patch := range advice.Patches {
		text = patch.Apply
		if undo {
			text = patch.Undo
		}
		if patch.ManualEdits != nil {
			reason, edits := present.DescribeManualEdits(patch)
			a.printWarning(reason + " " + strings.Join(edits, "; "))
		}
	}
	if len(advice.Patches) == 0 {
		a.printWarning("no change is recommended, so the patch is empty")
	}
	a.printLines(strings.TrimSpace(cmp.Or(text, "{}")))
	return nil
}

type optionRow struct {
	Agent       string                  `json:"agent"`
	Retention   model.Optional[string]  `json:"retention"`
	Heartbeat   string                  `json:"heartbeat"`
	Changes     string                  `json:"changes"`
	CostUSD     model.Optional[float64] `json:"costUsd"`
	PerMonthUSD model.Optional[float64] `json:"perMonthUsd"`
	SavingUSD   model.Optional[float64] `json:"savingUsd"`
	Tokens      int64                   `json:"tokens"`
}

func buildOptionRows(advice advise.Advice) (rows []optionRow) {
	for _, agent := range advice.Agents {
		for _, o := range agent.Options {
			rows = append(rows, optionRow{
				agent.Label(), o.Retention, o.Heartbeat, strings.Trim(fmt.Sprint(o.Changes), "[]"), o.CostUSD, o.PerMonthUSD,
				o.SavingUSD, o.Tokens,
			})
		}
	}
	return rows
}
