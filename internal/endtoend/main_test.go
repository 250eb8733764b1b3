//go:build unix

package endtoend_test

import (
	"bufio"
	"fmt"
	"image/color"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/internal/terminal"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

var binaryPath string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "warmtop-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binaryPath = filepath.Join(dir, "warmtop")
	if output, err := exec.Command("go", "build", "-o", binaryPath, "../..").CombinedOutput(); err != nil ||
		os.Chmod(dir, 0o755) != nil {
		log.Panicf("%v: %s", err, output)
	}
	m.Run()
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCommand(home string, arguments ...string) *exec.Cmd {
	process := exec.Command(binaryPath, arguments...)
	process.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	return process
}

func startTerminal(t *testing.T, process *exec.Cmd, background color.Color) *terminal.Terminal {
	screen, err := terminal.Start(process, terminal.Options{Width: 100, Height: 30, Background: background})
	requireNoError(t, err)
	t.Cleanup(screen.Close)
	return screen
}

func currentTime() model.Millis { return model.ToMillis(time.Now()) }

var agents = []demo.Agent{
	{ID: "main", Model: demo.Opus, Retention: model.Short}, {ID: "ops", Model: demo.Sonnet, Retention: model.Short},
}

func newGateway(t *testing.T, home string, usesSQLite bool) *demo.Gateway {
	gateway := demo.New(filepath.Join(home, ".openclaw"), demo.Options{Agents: agents, SQLite: usesSQLite, Trace: true})
	t.Cleanup(func() { requireNoError(t, gateway.Close()) })
	return gateway
}

func newHomeWithChat(t *testing.T) (string, *demo.Gateway, *demo.Chat) {
	home := t.TempDir()
	gateway := newGateway(t, home, false)
	chat := gateway.NewChat("main", "main")
	chat.RunTurn(currentTime().Add(-time.Minute), demo.Turn{Results: []int{3000}})
	return home, gateway, chat
}

func TestDashboard_FollowsGateway(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	screen := startTerminal(t, newCommand(home), color.Black)
	requireNoError(t, screen.WaitForText("No OpenClaw sessions yet"))
	for i, usesSQLite := range []bool{false, true} {
		chat := newGateway(t, home, usesSQLite).NewChat(agents[i].ID, "main")
		timestamp := currentTime().Add(time.Duration(i*10-60) * time.Second)
		requireNoError(t, screen.WaitForText(format.Count(chat.RunTurn(timestamp, demo.Turn{})[0].CacheWrite)))
		chat.Tools = chat.Tools[1+i:]
		usage := chat.RunTurn(timestamp.Add(5*time.Second),
			demo.Turn{Wait: func(model.Millis) { requireNoError(t, screen.WaitForText("request in flight")) }})
		requireNoError(t, screen.WaitForText(format.Count(usage[0].CacheWrite)))
		requireNoError(t, screen.WaitForText([]string{"tools: removed browser", "tools: removed browser, edit"}[i]))
	}
	countdown := regexp.MustCompile(`warm \d:\d\d`)
	first := countdown.FindString(screen.Screen())
	requireNoError(t, screen.WaitUntil(func(text string) bool { return countdown.MatchString(text) && countdown.FindString(text) < first }))
	if output := screen.Output(); !strings.Contains(output, "\x1b]2;warm ") || !strings.Contains(output, "38;2;") {
		t.Error("expected a countdown in the window title, and true-color output after the background reply")
	}
	requireNoError(t, screen.Resize(170, 44))
	requireNoError(t, screen.WaitForText("Turn at "))
}

func TestDashboard_RestoresTerminalOnExit(t *testing.T) {
	t.Parallel()
	home, _, _ := newHomeWithChat(t)
	for name, end := range map[string]any{
		"q":      "q",
		"Ctrl-C": "\x03",
		"TERM":   syscall.SIGTERM,
		"INT":    syscall.SIGINT,
		"HUP":    syscall.SIGHUP,
		"QUIT":   syscall.SIGQUIT,
	} {
		screen := startTerminal(t, newCommand(home), nil)
		requireNoError(t, screen.WaitForText("Tokens per"))
		raw, err := term.GetState(int(screen.Master.Fd()))
		requireNoError(t, err)
		if keys, isKeyInput := end.(string); isKeyInput {
			screen.SendKeys(keys)
		} else {
			requireNoError(t, screen.Command.Process.Signal(end.(syscall.Signal)))
		}
		requireNoError(t, screen.Wait())
		after, err := term.GetState(int(screen.Master.Fd()))
		_, last, hasLeftAltScreen := strings.Cut(screen.Output(), ansi.ResetModeAltScreenSaveCursor)
		requireNoError(t, err)
		if *after == *raw || !hasLeftAltScreen || strings.Contains(last, "Turns") {
			t.Errorf("after %s, expected the terminal mode and the main screen to be restored", name)
		}
	}
}

func TestStatus_NoTerminalQueryAndNoColor(t *testing.T) {
	t.Parallel()
	home, _, _ := newHomeWithChat(t)
	screen := startTerminal(t, newCommand(home, "status"), nil)
	requireNoError(t, screen.Wait())
	if strings.Contains(screen.Output(), "\x1b]11") || strings.Contains(screen.Output(), "\x1b[6n") ||
		!strings.Contains(screen.Output(), "\x1b[32m") {
		t.Errorf("status wrote %q, expected ANSI colors and no terminal query", screen.Output())
	}
	plain := newCommand(home)
	plain.Env = append(plain.Env, "NO_COLOR=1")
	screen = startTerminal(t, plain, color.White)
	requireNoError(t, screen.WaitForText("Tokens per"))
	if regexp.MustCompile(`\x1b\[[\d;]*[349]\d[\d;]*m`).MatchString(screen.Output()) {
		t.Error("expected no color sequence with NO_COLOR")
	}
}

func TestCalls_ClosedPipe(t *testing.T) {
	t.Parallel()
	home, _, _ := newHomeWithChat(t)
	reader, writer, err := os.Pipe()
	requireNoError(t, err)
	requireNoError(t, reader.Close())
	var stderr strings.Builder
	process := newCommand(home, "calls")
	process.Stdout = writer
	process.Stderr = &stderr
	if err := process.Run(); err != nil || stderr.Len() > 0 {
		t.Errorf("error %v with stderr %q, expected neither", err, stderr.String())
	}
}

func TestCalls_PermissionErrorNamesOwner(t *testing.T) {
	home, _, chat := newHomeWithChat(t)
	process := newCommand(home, "calls")
	if os.Getuid() == 0 {
		requireNoError(t, exec.Command("chmod", "-R", "a+rX", filepath.Dir(home)).Run())
		process.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	requireNoError(t, os.Chmod(chat.Path(), 0))
	if output, _ := process.CombinedOutput(); !strings.Contains(string(output), chat.Path()+": permission denied") ||
		!strings.Contains(string(output), "belongs to") {
		t.Errorf("output = %s, expected the path, the permission error and the owner", output)
	}
}

// startService starts a long-running command, and returns scanners for its stdout and stderr.
func startService(t *testing.T, process *exec.Cmd) (lines, warnings *bufio.Scanner) {
	output, err := process.StdoutPipe()
	requireNoError(t, err)
	stderr, err := process.StderrPipe()
	requireNoError(t, err)
	requireNoError(t, process.Start())
	timeout := time.AfterFunc(time.Minute, func() { _ = process.Process.Kill() })
	t.Cleanup(func() {
		requireNoError(t, process.Process.Signal(syscall.SIGTERM))
		requireNoError(t, process.Wait())
		timeout.Stop()
	})
	return bufio.NewScanner(output), bufio.NewScanner(stderr)
}

func TestCallsFollow_PrintsEachCallOnce(t *testing.T) {
	t.Parallel()
	home, _, chat := newHomeWithChat(t)
	lines, _ := startService(t, newCommand(home, "calls", "--follow", "--json"))
	lines.Scan()
	lines.Scan()
	requireNoError(t, os.Rename(chat.Path(), chat.Path()+".reset.2026-10-05T10-20-30Z"))
	cacheWrite := chat.RunTurn(currentTime(), demo.Turn{})[0].CacheWrite
	lines.Scan()
	if !strings.Contains(lines.Text(), fmt.Sprintf(`"cacheWrite":%d,`, cacheWrite)) {
		t.Errorf("third line = %s, expected cacheWrite %d", lines.Text(), cacheWrite)
	}
}

func TestWatch_RunsAlertCommand(t *testing.T) {
	t.Parallel()
	home, gateway, chat := newHomeWithChat(t)
	received := filepath.Join(home, "received")
	requireNoError(t, syscall.Mkfifo(received, 0o600))
	configPath := filepath.Join(home, "settings.yaml")
	requireNoError(t, os.WriteFile(configPath, []byte("alerts: {breakUsd: 0.01, command: [tee, "+received+"]}"), 0o600))
	// The warning about a missing path shows that watch has started.
	lines, warnings := startService(t, newCommand(home, "watch", "--config", configPath, gateway.Dir,
		filepath.Join(gateway.Dir, "missing.jsonl")))
	warnings.Scan()
	gateway.Evict()
	chat.RunTurn(currentTime(), demo.Turn{})
	if !lines.Scan() || !strings.Contains(lines.Text(), `"kind":"costly-break"`) {
		t.Fatalf("watch printed %q, expected a costly-break alert", lines.Text())
	}
	if sent, err := os.ReadFile(received); err != nil || strings.TrimSpace(string(sent)) != lines.Text() {
		t.Errorf("command input = %q (error %v), expected %q", sent, err, lines.Text())
	}
}

func TestDashboard_NotificationsOptIn(t *testing.T) {
	t.Parallel()
	for optIn, expected := range map[string]bool{"": false, ", bell: true, notify: true": true} {
		home, gateway, chat := newHomeWithChat(t)
		configPath := filepath.Join(home, "settings.yaml")
		requireNoError(t, os.WriteFile(configPath, []byte("alerts: {breakUsd: 0.01"+optIn+"}"), 0o600))
		screen := startTerminal(t, newCommand(home, "--config", configPath), nil)
		requireNoError(t, screen.WaitForText("Tokens per"))
		gateway.Evict()
		chat.RunTurn(currentTime(), demo.Turn{})
		requireNoError(t, screen.WaitForText("the break lost"))
		screen.SendKeys("a")
		requireNoError(t, screen.WaitForText("Alerts and read errors"))
		requireNoError(t, screen.WaitUntil(func(string) bool {
			return strings.Contains(screen.Output(), "\x1b]9;warmtop: main: ") == expected
		}))
	}
}

func TestDashboard_ReloadsConfig(t *testing.T) {
	t.Parallel()
	home, _, _ := newHomeWithChat(t)
	configPath := filepath.Join(home, "settings.yaml")
	requireNoError(t, os.WriteFile(configPath, []byte("theme: dark\n"), 0o600))
	screen := startTerminal(t, newCommand(home, "--config", configPath), nil)
	requireNoError(t, screen.WaitForText("Tokens per"))
	requireNoError(t, os.WriteFile(configPath, []byte("theme: [\n"), 0o600))
	requireNoError(t, screen.WaitForText("config.yaml was not read"))
	if strings.Contains(screen.Output(), ansi.SetModeMouseButtonEvent) {
		t.Error("expected mouse reporting to be off by default")
	}
	requireNoError(t, os.WriteFile(configPath, []byte("mouse: true\n"), 0o600))
	requireNoError(t, screen.WaitUntil(func(string) bool { return strings.Contains(screen.Output(), ansi.SetModeMouseButtonEvent) }))
	header, _, _ := strings.Cut(screen.Screen(), "Costs")
	screen.SendKeys(fmt.Sprintf("\x1b[<0;%d;1M", len(header)+1))
	requireNoError(t, screen.WaitForText("[day]"))
}

func TestDashboard_PeriodKeyLoadsOlderCalls(t *testing.T) {
	t.Parallel()
	home, gateway, _ := newHomeWithChat(t)
	gateway.NewChat("ops", "archive").RunTurn(currentTime().DayStart(-20), demo.Turn{})
	screen := startTerminal(t, newCommand(home), nil)
	requireNoError(t, screen.WaitForText("7 days $"))
	if strings.Contains(screen.Screen(), "ops:archive") {
		t.Error("expected the 7-day period to exclude a session from 20 days ago")
	}
	screen.SendKeys("p")
	requireNoError(t, screen.WaitForText("ops:archive"))
}

func TestDemo_RemovesTemporaryDirectory(t *testing.T) {
	t.Parallel()
	tempDir := t.TempDir()
	process := newCommand(t.TempDir(), "demo")
	process.Env = append(process.Env, "TMPDIR="+tempDir)
	screen := startTerminal(t, process, nil)
	requireNoError(t, screen.WaitForText("SOUL.md"))
	screen.SendKeys("q")
	requireNoError(t, screen.Wait())
	if entries, err := os.ReadDir(tempDir); err != nil || len(entries) > 0 {
		t.Errorf("temporary directory contains %v (error %v), expected it to be empty", entries, err)
	}
}
