package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/watcher"
)

func (a *app) newForgetCommand() *cobra.Command {
	var isConfirmed bool
	command := &cobra.Command{
		Use:   "forget [PATH…]",
		Short: "Remove sessions from warmtop's history and cache",
		Long: `Remove the stored calls that --session, --agent and --until select, and delete the cache.
OpenClaw's files are never changed, so a session whose transcript still exists is stored again.`,
		Example: `  warmtop forget --session agent:main:whatsapp:direct:+15550100
  warmtop forget --agent research
  warmtop forget --until 90d --yes
  warmtop forget /srv/openclaw --until now`,
		RunE: a.wrapRun(func(context.Context) error { return a.runForget(isConfirmed) }),
	}
	command.Flags().BoolVarP(&isConfirmed, "yes", "y", false, "do not ask first")
	return command
}

func (a *app) runForget(isConfirmed bool) error {
	flags := a.flags
	switch {
	case flags.model+flags.trigger+flags.since+flags.on+flags.at != "" || flags.noIndex || a.options.Stream != nil:
		return errors.New("forget takes only --session, --agent and --until, and no standard input")
	case flags.session+flags.agent+flags.until == "":
		return errors.New("forget needs --session, --agent or --until; --until now selects everything")
	case a.options.HistoryDir == "":
		return errors.New("there is no home directory, and so nothing is stored")
	}
	erasure, err := watcher.New(a.options).PlanErasure(a.filter)
	if err != nil {
		return err
	}
	selection := format.Plural(erasure.CallCount, "call") + " in " + format.Plural(erasure.SessionCount, "session")
	if erasure.SessionCount > 0 && !isConfirmed {
		if err := a.confirm("Forget " + selection + "? This cannot be undone."); err != nil {
			return err
		}
	}
	if err := erasure.Apply(); err != nil {
		return err
	}
	if erasure.SessionCount == 0 {
		a.printLines("No session in the history matches. The cache was deleted.")
	} else {
		a.printLines("Forgot "+selection+", and deleted the cache.", "Any whose files still exist will be counted and stored again.")
	}
	return nil
}

// confirm asks question, and returns an error unless the answer is yes.
func (a *app) confirm(question string) error {
	_, _ = fmt.Fprint(a.Stderr, question, " [y/N] ")
	answer, err := bufio.NewReader(a.Stdin).ReadString('\n')
	if err != nil {
		_, _ = fmt.Fprintln(a.Stderr)
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was forgotten; answer y, or give --yes")
	}
	return nil
}
