package cli

import (
	"context"
	"errors"

	"github.com/warmtop/warmtop/ui/dashboard"
)

func (a *app) runDashboard(ctx context.Context) error {
	terminal := getTerminal(a.Stdout)
	if terminal == nil {
		return a.runStatus(ctx, "", 0)
	}
	if a.options.Stream != nil {
		return errors.New("the dashboard needs standard input for its keys; use warmtop calls - for a stream")
	}
	ctx, stop := withInterrupt(ctx)
	defer stop()
	return dashboard.Run(ctx, terminal, dashboard.Options{
		Watcher: a.getWatcher(), UserConfig: a.userConfig, Reload: a.newConfigReloader(), Filter: a.filter, Clock: a.now, IsRedacted: a.flags.hide,
		Themes: a.themes, Theme: a.getThemeName(), Background: a.detectBackground(), Profile: a.getColorProfile(),
	})
}
