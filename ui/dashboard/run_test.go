//go:build unix

package dashboard_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/internal/terminal"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/themes"
	"github.com/warmtop/warmtop/ui/dashboard"
	"github.com/warmtop/warmtop/watcher"
)

func TestRun_PanicRestoresTerminal(t *testing.T) {
	const variable = "WARMTOP_TEST_PANIC"
	if dir := os.Getenv(variable); dir != "" {
		set, err := themes.Load(nil)
		requireNoError(t, err)
		var callCount atomic.Int32
		clock := func() model.Millis {
			if callCount.Add(1) > 12 {
				panic("the clock broke")
			}
			return baseTime
		}
		loader := watcher.New(watcher.Options{Paths: []string{dir}, UserConfig: userconfig.Default()})
		t.Fatal(dashboard.Run(context.Background(), os.Stdout,
			dashboard.Options{Watcher: loader, UserConfig: userconfig.Default(), Clock: clock, Themes: set}))
	}
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = []string{variable + "=" + t.TempDir(), "CI=true"}
	screen, err := terminal.Start(child, terminal.Options{Width: 80, Height: 24})
	requireNoError(t, err)
	defer screen.Close()
	err = screen.Wait()
	if _, after, hasLeftAltScreen := strings.Cut(screen.Output(), ansi.ResetModeAltScreenSaveCursor); err == nil || !hasLeftAltScreen ||
		!strings.Contains(after, "the clock broke") {
		t.Errorf("exit error %v, output %q; expected the panic message after the alternate screen is reset", err, screen.Output())
	}
}
