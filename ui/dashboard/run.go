package dashboard

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/warmtop/warmtop/core/session"
)

// framesPerSecond trades key latency against idle CPU use, since the renderer wakes for every frame.
const framesPerSecond = 30

// Escape sequences that push and pop the window title.
const (
	saveTitleSequence    = "\x1b[22;0t"
	restoreTitleSequence = "\x1b[23;0t"
)

// rootModel runs the watcher and the clock as commands, so that Bubble Tea restores the terminal if either panics.
type rootModel struct {
	*Dashboard
	backgroundCommand tea.Cmd
}

func (p *rootModel) Init() tea.Cmd {
	return tea.Batch(p.Dashboard.Init(), p.backgroundCommand)
}

func (p *rootModel) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	_, command := p.Dashboard.Update(message)
	return p, command
}

// Run shows the dashboard on terminal until the user quits or ctx is canceled.
func Run(ctx context.Context, terminal *os.File, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	dashboard := New(ctx, terminal, options)
	var followMutex sync.Mutex
	root := &rootModel{Dashboard: dashboard}
	program := tea.NewProgram(root, tea.WithOutput(terminal), tea.WithAltScreen(), tea.WithFPS(framesPerSecond), tea.WithoutSignalHandler())
	follow := func() tea.Msg {
		followMutex.Lock()
		defer followMutex.Unlock()
		options.Watcher.Follow(ctx, func(snapshot *session.Snapshot) { program.Send(snapshot) })
		return tea.Quit()
	}
	clock := func() tea.Msg {
		_, _ = terminal.WriteString(ansi.RequestBackgroundColor) // Without a reply, the terminal's default colors are used.
		for ctx.Err() == nil {
			time.Sleep(getDelayToNextSecond())
			program.Send(tickMsg{})
			if message, changed := options.Reload.poll(); changed {
				program.Send(message)
			}
		}
		return nil
	}
	root.backgroundCommand = tea.Batch(follow, clock)
	_, _ = terminal.WriteString(saveTitleSequence)
	_, err := program.Run()
	_, _ = terminal.WriteString(ansi.SetWindowTitle("") + restoreTitleSequence)
	cancel()
	dashboard.Close()
	followMutex.Lock()
	defer followMutex.Unlock()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// getDelayToNextSecond aligns ticks to whole seconds, so that countdowns never skip or repeat a value.
func getDelayToNextSecond() time.Duration {
	return time.Until(time.Now().Truncate(time.Second).Add(time.Second))
}
