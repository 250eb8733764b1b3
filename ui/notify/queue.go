package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/watcher/command"
)

// maxPending is the maximum number of alerts queued for the alert command.
const maxPending = 1000

// Queue sends bells and terminal notifications immediately, and runs the alert command for one alert at a time, in
// order.
type Queue struct {
	terminal io.Writer
	pending  chan delivery
	errors   chan error
	worker   sync.WaitGroup
}

type delivery struct {
	command      userconfig.Command
	notification Notification
}

// NewQueue starts a queue that runs commands until ctx is canceled. terminal may be nil.
func NewQueue(ctx context.Context, terminal io.Writer) *Queue {
	q := &Queue{terminal: terminal, pending: make(chan delivery, maxPending), errors: make(chan error, 1)}
	q.worker.Go(func() {
		for next := range q.pending {
			data, err := json.Marshal(next.notification)
			if err == nil {
				err = command.SendAlert(ctx, next.command, data)
			}
			if ctx.Err() == nil {
				q.recordError(err)
			}
		}
	})
	return q
}

// Send delivers notification without blocking on the alert command.
func (q *Queue) Send(settings userconfig.Alerts, notification Notification) {
	var sequence string
	if settings.Notify {
		sequence = ansi.Notify("warmtop: " + strings.ReplaceAll(notification.Message, ";", ","))
	}
	if settings.Bell {
		sequence += "\a"
	}
	if sequence != "" && q.terminal != nil {
		_, err := io.WriteString(q.terminal, sequence)
		q.recordError(err)
	}
	if len(settings.Command) == 0 {
		return
	}
	select {
	case q.pending <- delivery{settings.Command, notification}:
	default:
		q.recordError(fmt.Errorf("%d alerts are waiting in the queue, so newer alerts are dropped", maxPending))
	}
}

func (q *Queue) recordError(err error) {
	if err == nil {
		return
	}
	select {
	case q.errors <- err:
	default: // An earlier error has not been taken yet.
	}
}

// TakeError returns the first delivery error since the previous call, or nil.
func (q *Queue) TakeError() error {
	select {
	case err := <-q.errors:
		return err
	default:
		return nil
	}
}

// Close waits for the pending commands. They end immediately once the context is canceled.
func (q *Queue) Close() {
	close(q.pending)
	q.worker.Wait()
}
