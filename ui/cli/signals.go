package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// shutdownTimeout is the time that a command has to exit after a signal.
const shutdownTimeout = time.Second

// withInterrupt returns a context that is cancelled on a termination signal. If done is not called within
// shutdownTimeout after that, as when a write to a pipe blocks, the process exits.
func withInterrupt(ctx context.Context) (_ context.Context, done context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	running, finish := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		defer signal.Stop(signals)
		select {
		case <-signals:
			cancel()
		case <-running.Done():
			return
		}
		select {
		case <-time.After(shutdownTimeout):
			os.Exit(exitError)
		case <-running.Done():
		}
	}()
	return ctx, func() {
		finish()
		cancel()
	}
}
