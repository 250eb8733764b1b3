// Command warmtop shows whether OpenClaw's prompt cache is warm, why it broke, and what to change.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
	_ "time/tzdata" // A heartbeat's active hours name a zone, and small containers have none.

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/cli"
	"github.com/warmtop/warmtop/ui/earlyterm"
)

// version is set by release builds.
var version string

// The garbage collector runs when the heap has grown by gcPercent, which keeps memory low and is cheap because
// records contain no pointers. The ballast is never accessed, so it uses no resident memory. It only prevents
// continuous collection of a small heap.
const (
	gcPercent    = 10
	ballastBytes = 128 << 20
)

func main() {
	earlyterm.Restore()
	// With SIGPIPE handled, a write to a closed pipe returns EPIPE, which ends a command without a message.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	cli.HandleSuspendSignal()
	ballast := make([]byte, ballastBytes)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	env := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	status := cli.Run(context.Background(), os.Args[1:], cli.Host{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Env: env, Version: version,
		Now: func() model.Millis { return model.ToMillis(time.Now()) },
	})
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
