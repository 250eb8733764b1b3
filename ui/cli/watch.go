package cli

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/alert"
	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/notify"
	"github.com/warmtop/warmtop/watcher"
)

func (a *app) newWatchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "watch [PATH…]",
		Short:   "Print alerts as JSON lines, with no screen, for a service",
		Example: "  warmtop watch >> alerts.jsonl",
		RunE:    a.wrapRun(a.runWatch),
	}
	command.Flags().Bool("json", true, "print JSON, as watch always does")
	return command
}

func (a *app) runWatch(ctx context.Context) error {
	ctx, stop := withInterrupt(ctx)
	defer stop()
	var terminal io.Writer
	if file := getTerminal(a.Stderr); file != nil {
		terminal = file
	}
	queue := notify.NewQueue(ctx, terminal)
	err := a.emitAlerts(ctx, queue)
	queue.Close()
	a.warnDeliveryError(queue)
	return err
}

func (a *app) emitAlerts(ctx context.Context, queue *notify.Queue) error {
	var followGroup sync.WaitGroup
	defer followGroup.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	userConfig := a.userConfig
	monitor := alert.NewMonitor(userConfig, a.filter, a.now())
	reload := a.newConfigReloader()
	querySince := a.updateLookbackQuery(0)
	snapshots := make(chan *session.Snapshot)
	followGroup.Go(func() {
		defer close(snapshots)
		a.watcher.Follow(ctx, func(snapshot *session.Snapshot) {
			select {
			case snapshots <- snapshot:
			case <-ctx.Done():
			}
		})
	})
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var builder *status.CardBuilder
	for {
		select {
		case snapshot, ok := <-snapshots:
			if !ok {
				return nil
			}
			a.warnReadErrors(snapshot.ReadErrors)
			builder = status.NewCardBuilder(snapshot)
		case <-ticker.C:
			querySince = a.updateLookbackQuery(querySince)
			a.warnDeliveryError(queue)
			if changed, _, err := reload(); err != nil {
				a.printWarning(err.Error())
			} else if changed != nil {
				userConfig = changed
				monitor.SetConfig(userConfig)
				builder = nil // The snapshot's costs use the previous prices.
			}
		}
		if builder == nil {
			continue
		}
		for _, fired := range monitor.Check(builder, a.now()) {
			notification := notify.NewNotification(fired, a.getRedactor())
			queue.Send(userConfig.Alerts, notification)
			if err := newJSONEncoder(a.Stdout).Encode(notification); err != nil {
				return err
			}
		}
	}
}

// updateLookbackQuery sets the watcher's query to the period that alerts need, unless it already starts at
// currentSince. It returns the start.
func (a *app) updateLookbackQuery(currentSince model.Millis) model.Millis {
	since := a.now().Add(-alert.Lookback).Midnight()
	request := watcher.SessionQuery{Filter: query.Filter{Agent: a.filter.Agent, Session: a.filter.Session, Since: since}, RecentCount: 1, NeedsCauses: true}
	if request.Since != currentSince {
		a.getWatcher().SetQuery(request)
	}
	return request.Since
}

func (a *app) warnDeliveryError(queue *notify.Queue) {
	if err := queue.TakeError(); err != nil && a.flags.hide {
		a.printWarning("the alert command failed")
	} else if err != nil {
		a.printWarning("alert command: " + err.Error())
	}
}
