package dashboard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/exp/golden"
	"github.com/muesli/termenv"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
)

// tourKeys visits every view and overlay.
var tourKeys = []string{
	"1", "d", "dnnnn", "\r", "2", "jjj\r", "\r", "\x1b\x1bG", "3", "\r", "\r", "\x1b\x1bl", "lllll", "h\r", "4", "5", "G", "a", "a?",
}

func TestGoldenScreens(t *testing.T) {
	dir := getDemoDir(t)
	for _, size := range [][2]int{{40, 3}, {60, 15}, {80, 24}, {170, 48}} {
		t.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(t *testing.T) {
			driver := newDashboardDriver(t, dir, termenv.Ascii)
			driver.resize(size[0], size[1])
			var screens strings.Builder
			for _, keys := range tourKeys {
				fmt.Fprintf(&screens, "after %q\n%s\n\n", keys, driver.pressKeys(keys))
			}
			golden.RequireEqual(t, []byte(screens.String()))
		})
	}
}

var singleAgent = []demo.Agent{{ID: "main", Model: demo.Opus, Retention: model.Short}}

func TestLive_SelectionSurvivesNewRows(t *testing.T) {
	gateway := demo.New(t.TempDir(), demo.Options{Agents: singleAgent})
	first := gateway.NewChat("main", "first")
	second := gateway.NewChat("main", "second")
	second.RunTurn(baseTime.Add(-time.Hour), demo.Turn{})
	for turn := range 3 {
		first.RunTurn(baseTime.Add(time.Duration(turn)*time.Second), demo.Turn{})
	}
	driver := newDashboardDriver(t, gateway.Dir, termenv.Ascii)
	driver.assertScreen("\tj", "▸ main:first", "▸ 18:00:01")
	first.RunTurn(baseTime.Add(20*time.Second), demo.Turn{})
	second.RunTurn(baseTime.Add(30*time.Second), demo.Turn{})
	driver.reloadSnapshot()
	driver.assertScreen("", "▸ main:first", "▸ 18:00:01", "18:00:20")
	driver.assertScreen("g ", "▸ 18:00:20", "paused")
	first.RunTurn(baseTime.Add(33*time.Second), demo.Turn{})
	driver.reloadSnapshot()
	driver.assertScreen("", "not 18:00:33")
	driver.assertScreen(" ", "▸ 18:00:33")
}

func TestLive_EmptyStateAndReadError(t *testing.T) {
	dir := t.TempDir()
	driver := newDashboardDriver(t, dir, termenv.Ascii)
	driver.resize(200, 24)
	driver.assertScreen("", "No OpenClaw sessions yet", "Looked in", "warmtop demo")
	requireNoError(t, os.WriteFile(filepath.Join(dir, "openclaw.json"), []byte("{,"), 0o600))
	driver.reloadSnapshot()
	driver.assertScreen("", "openclaw.json:1: not valid JSON5", "1 error")
}

func TestUpdate_BackgroundReplySelectsTheme(t *testing.T) {
	screens, dir := map[string]bool{}, t.TempDir()
	for _, color := range []string{"0000/0000/0000", "ffff/ffff/ffff"} {
		driver := newDashboardDriver(t, dir, termenv.TrueColor)
		screens[driver.pressKeys("")] = true
		driver.sendMessage(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("]"), Alt: true})
		driver.pressKeys("11;rgb:" + color)
		driver.sendMessage(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(`\`), Alt: true})
		screens[driver.pressKeys("")] = true
		driver.assertScreen("", "not clear", "not Alerts")
	}
	if len(screens) != 3 {
		t.Errorf("%d distinct screens, expected 3: unknown, dark and light", len(screens))
	}
}

func TestViews_RepliesWithoutUsage(t *testing.T) {
	dir := t.TempDir()
	reply := fmt.Sprintf(`{"type":"message","message":{"role":"assistant","provider":"proxy","model":"m","timestamp":%d,`+
		`"stopReason":"stop","usage":{"input":0,"output":0}}}`+"\n", baseTime)
	requireNoError(t, os.WriteFile(filepath.Join(dir, "chat.jsonl"), []byte(reply), 0o600))
	driver := newDashboardDriver(t, dir, termenv.Ascii)
	driver.assertScreen("", "no usage", "not no breaks", "not $0")
	for _, view := range []string{"2", "3", "5"} {
		driver.assertScreen(view, "reported no usage", "not $0")
	}
}
