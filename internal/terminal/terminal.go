//go:build unix

// Package terminal runs a program in a pseudo-terminal and shows what a user would see, for
// tests, benchmarks and screenshots.
package terminal

import (
	"bytes"
	"fmt"
	"image/color"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Options describe the terminal.
type Options struct {
	Width, Height int
	// Background is the reply to a background color query. If it is nil, the terminal replies to no query.
	Background color.Color
}

// Terminal is a running program and its screen.
type Terminal struct {
	Options
	Command *exec.Cmd
	Master  *os.File

	mutex    sync.Mutex
	emulator *vt.Emulator
	output   bytes.Buffer
	// updated receives a value when the screen may have changed. closed is closed at the end of the output.
	updated, closed chan struct{}
}

// Start runs command in a new pseudo-terminal.
func Start(command *exec.Cmd, options Options) (*Terminal, error) {
	command.Env = append(command.Env, "TERM=xterm-256color", "COLORTERM=truecolor")
	master, err := pty.StartWithSize(command, &pty.Winsize{Cols: uint16(options.Width), Rows: uint16(options.Height)})
	if err != nil {
		return nil, err
	}
	t := &Terminal{
		Options: options, Command: command, Master: master, emulator: vt.NewEmulator(options.Width, options.Height),
		updated: make(chan struct{}, 1), closed: make(chan struct{}),
	}
	replies := io.Discard
	if options.Background != nil {
		t.emulator.SetBackgroundColor(options.Background)
		replies = master
	}
	go func() { _, _ = io.Copy(replies, t.emulator) }()
	go func() {
		defer close(t.closed)
		_, _ = io.Copy(screenWriter{t}, master) // The read fails after the program exits.
	}()
	return t, nil
}

type screenWriter struct{ *Terminal }

func (t screenWriter) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.output.Write(data)
	select {
	case t.updated <- struct{}{}:
	default:
	}
	return t.emulator.Write(data)
}

// Screen returns the visible text.
func (t *Terminal) Screen() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.emulator.String()
}

// Output returns all bytes that the program has written.
func (t *Terminal) Output() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.output.String()
}

// SendKeys writes keys to the program's input.
func (t *Terminal) SendKeys(keys string) { _, _ = t.Master.WriteString(keys) }

// Resize changes the window's size.
func (t *Terminal) Resize(width, height int) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.Width, t.Height = width, height
	t.emulator.Resize(width, height)
	return pty.Setsize(t.Master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// waitTimeout prevents a failing test from hanging.
const waitTimeout = time.Minute

// WaitUntil blocks until the screen satisfies condition, the program exits or waitTimeout elapses.
func (t *Terminal) WaitUntil(condition func(screen string) bool) error {
	for timeout := time.After(waitTimeout); !condition(t.Screen()); {
		select {
		case <-t.updated:
		case <-t.closed:
			if !condition(t.Screen()) {
				return fmt.Errorf("the program exited with the screen:\n%s", t.Screen())
			}
		case <-timeout:
			return fmt.Errorf("timeout with the screen:\n%s", t.Screen())
		}
	}
	return nil
}

// WaitForText blocks until the screen contains text.
func (t *Terminal) WaitForText(text string) error {
	if err := t.WaitUntil(func(screen string) bool { return strings.Contains(screen, text) }); err != nil {
		return fmt.Errorf("waiting for %q, %w", text, err)
	}
	return nil
}

// Wait waits for the program to exit and for the end of its output.
func (t *Terminal) Wait() error {
	err := t.Command.Wait()
	<-t.closed
	return err
}

// Close stops the program if it is still running.
func (t *Terminal) Close() {
	if t.Command.ProcessState == nil {
		_ = t.Command.Process.Kill()
		_ = t.Wait()
	}
	_ = t.Master.Close()
}
