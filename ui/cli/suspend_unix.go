//go:build unix

package cli

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warmtop/warmtop/watcher/sqlite"
)

// HandleSuspendSignal defers SIGTSTP until the current SQLite read ends, since its lock would block OpenClaw while
// warmtop is stopped.
func HandleSuspendSignal() {
	suspended := make(chan os.Signal, 1)
	signal.Notify(suspended, syscall.SIGTSTP)
	go func() {
		for range suspended {
			if hasJobControl() {
				sqlite.RunBetweenReads(stopUntilResumed)
			} else {
				_ = syscall.Kill(os.Getpid(), syscall.SIGCONT) // Bubble Tea waits for SIGCONT after it suspends.
			}
		}
	}()
}

func stopUntilResumed() {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // A process may always signal itself.
	select {
	case <-resumed:
	case <-time.After(100 * time.Millisecond): // A second Ctrl-Z discards a SIGCONT that is still pending.
	}
}

// hasJobControl is false if no shell can resume a stopped process, as under ssh -t.
func hasJobControl() bool {
	session, err := unix.Getsid(0)
	return err == nil && session != syscall.Getpgrp()
}
