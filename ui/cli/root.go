// Package cli implements warmtop's commands.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// Host holds the process dependencies of a command: streams, environment, clock and version.
type Host struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Env            gatewayconfig.Env
	Now            func() model.Millis
	// Version is empty unless a release build set it.
	Version string
}

// Exit statuses.
const (
	exitCheckFailed = 1
	exitError       = 2
)

var errCheckFailed = errors.New("the check failed")

// Run executes the command line arguments and returns the exit status.
func Run(ctx context.Context, arguments []string, host Host) int {
	a := &app{Host: host, out: bufio.NewWriterSize(host.Stdout, 64<<10)}
	root := a.newRootCommand()
	root.SetArgs(append([]string{}, arguments...))
	root.SetOut(a.out)
	root.SetErr(host.Stderr)
	err := root.ExecuteContext(ctx)
	if flushErr := a.out.Flush(); err == nil {
		err = flushErr
	}
	if a.watcher != nil {
		a.warnReadErrors(a.watcher.Flush())
	}
	switch {
	case err == nil || errors.Is(err, syscall.EPIPE):
		return 0
	case errors.Is(err, errCheckFailed):
		return exitCheckFailed
	}
	a.printWarning(err.Error())
	return exitError
}

func (a *app) getVersion() string {
	if build, ok := debug.ReadBuildInfo(); a.Version == "" && ok {
		return build.Main.Version
	}
	return a.Version
}

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "warmtop [PATH…]",
		Short: "See whether OpenClaw's prompt cache is warm, why it broke, and what to change",
		Long: `warmtop shows whether OpenClaw's prompt cache is warm, why it broke, and what to change.
It only reads OpenClaw's files. With no command it opens the dashboard.

PATH is a state directory, a transcript, a cache trace, an agent database, or - for a stream on
standard input. With none, warmtop finds the state directory as OpenClaw does.`,
		Example: `  warmtop                            the live dashboard
  warmtop demo                       the same, on a simulated gateway
  warmtop report --on yesterday      what did yesterday cost?
  warmtop report --by agent          which agent wastes most? (the lost column)
  warmtop context                    what fills my context?
  warmtop why --since today          why did the cache break?
  warmtop advise                     what should I change?`,
		Args: cobra.ArbitraryArgs, Version: a.getVersion(), SilenceUsage: true, SilenceErrors: true, SuggestionsMinimumDistance: 2,
	}
	root.RunE = a.wrapRun(a.runDashboard)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, command.CommandPath())
	})
	a.flags.registerFlags(root)
	a.addQuotaFlag(root)
	root.AddCommand(a.newStatusCommand(), a.newCallsCommand(), a.newWhyCommand(), a.newReportCommand(), a.newAdviseCommand(), a.newCompareCommand(),
		a.newContextCommand(), a.newCheckCommand(), a.newWatchCommand(), a.newMetricsCommand(), a.newDoctorCommand(), a.newForgetCommand(), a.newDemoCommand())
	return root
}

// wrapRun returns a cobra RunE that initializes the app and then calls run.
func (a *app) wrapRun(run func(context.Context) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, paths []string) error {
		if !command.HasParent() && len(paths) > 0 {
			if _, err := os.Stat(paths[0]); err != nil {
				if suggestions := command.SuggestionsFor(paths[0]); len(suggestions) > 0 {
					return fmt.Errorf("%s is neither a command nor a path; did you mean %s?", paths[0], suggestions[0])
				}
			}
		}
		if err := a.initialize(paths); err != nil {
			return err
		}
		return run(command.Context())
	}
}

func registerCompletion(command *cobra.Command, flag string, choices ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}
