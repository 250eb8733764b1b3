package cli

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/internal/demo"
)

func (a *app) newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Open the dashboard on a simulated gateway",
		Long:    "Open the dashboard on a simulated gateway, which writes real files to a temporary directory and removes them afterwards.",
		Example: "  warmtop demo",
		Args:    cobra.NoArgs,
		RunE:    a.wrapRun(a.runDemo),
	}
}

func (a *app) runDemo(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "warmtop-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	scenario, err := demo.NewScenario(dir, a.now())
	if err != nil {
		return err
	}
	ctx, stop := withInterrupt(ctx)
	var scenarioGroup sync.WaitGroup
	var scenarioErr error
	scenarioGroup.Go(func() { scenarioErr = scenario.Run(ctx) })
	// The user's OpenClaw environment variables must not redirect the demo to real files.
	a.options.Paths = []string{dir}
	a.options.Profiles = nil
	a.options.Env = gatewayconfig.Env{"HOME": dir}
	a.options.CacheDir = ""
	a.options.HistoryDir = ""
	err = a.runDashboard(ctx)
	stop()
	scenarioGroup.Wait()
	return errors.Join(err, scenarioErr)
}
