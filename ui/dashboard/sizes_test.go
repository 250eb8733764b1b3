package dashboard_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher"
)

// writeUnusualNames writes sessions whose names are wide, long, right-to-left or contain escape sequences.
func writeUnusualNames(t *testing.T) string {
	gateway := demo.New(t.TempDir(), demo.Options{Agents: singleAgent, Trace: true, Reports: true})
	for _, name := range []string{
		"港の天気予報と潮汐表の長い会話の名前", "שיחה ארוכה על הנמל", "👩‍👩‍👧 \x1b[2J\x1b]0;x\a\u202e", strings.Repeat("long", 90),
	} {
		chat := gateway.NewChat("main", name)
		chat.RunTurn(baseTime, demo.Turn{Fail: true})
		chat.RunTurn(baseTime+2000, demo.Turn{})
		chat.Files["SOUL.md"] += name + "\n"
		chat.RunTurn(baseTime+9000, demo.Turn{})
	}
	requireNoError(t, gateway.Err())
	return gateway.Dir
}

// assertScreenFits fails unless the screen fills the window and contains no control sequence from a file.
func (driver *dashboardDriver) assertScreenFits(action string) {
	driver.Helper()
	screen := driver.dashboard.View()
	lines := strings.Split(screen, "\n")
	for _, line := range lines {
		actual := ansi.StringWidth(line)
		if len(lines) != driver.height || actual > driver.width || actual < driver.width-1 && strings.ContainsAny(line, "│╮╯") {
			driver.Fatalf("at %d×%d after %s, %d lines, one of width %d:\n%s", driver.width, driver.height, action, len(lines), actual, ansi.Strip(screen))
		}
	}
	if strings.Contains(screen, "\x1b[2J") || strings.ContainsAny(screen, "\a\u202e") {
		driver.Fatalf("at %d×%d after %s, an escape from a file reached the screen: %q", driver.width, driver.height, action, screen)
	}
}

func TestView_FitsEveryWindowSize(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{getDemoDir(t), writeUnusualNames(t), t.TempDir()} {
		driver := newDashboardDriver(t, dir, termenv.TrueColor)
		for step, keys := range tourKeys {
			driver.resize(80, 24)
			driver.pressKeys(keys)
			// Every height, each at a width that differs from step to step.
			for height := 1; height <= 60; height++ {
				driver.resize(20+(height*37+step*11)%181, height)
				driver.assertScreenFits(fmt.Sprintf("%q", tourKeys[:step+1]))
			}
		}
	}
}

func TestLive_SmallPaneShowsCountdownAndBreak(t *testing.T) {
	gateway := demo.New(t.TempDir(), demo.Options{Agents: singleAgent})
	chat := gateway.NewChat("main", "main")
	chat.RunTurn(baseTime.Add(-time.Hour), demo.Turn{})
	chat.RunTurn(baseTime.Add(33*time.Second), demo.Turn{})
	for _, name := range strings.Fields("a b c d e f g h i") {
		gateway.NewChat("main", name).RunTurn(baseTime.Add(-time.Hour), demo.Turn{})
	}
	driver := newDashboardDriver(t, gateway.Dir, termenv.Ascii)
	for width := 40; width <= 200; width += 8 {
		for height := 3; height <= 40; height++ {
			driver.resize(width, height)
			driver.assertScreen("", "warm 4:59", "ago ▲", "7 days")
		}
	}
	driver.resize(20, 1)
	driver.assertScreen("", "warm 4:59")
}

func TestUpdate_RandomInput(t *testing.T) {
	t.Parallel()
	driver := newDashboardDriver(t, getDemoDir(t), termenv.TrueColor)
	snapshot := driver.watcher.Load(watcher.SessionQuery{NeedsCauses: true})
	keys := []rune("1122334455jjjkkhhllgGG\r\r\r\r\x1b\x1b\tnnNpPsssS/cvxd amt?")
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		for step := range 600 {
			switch choice := random.IntN(20); choice {
			case 0:
				driver.resize(20+random.IntN(181), 1+random.IntN(1+random.IntN(60)))
			case 1:
				driver.sendMessage(truncateSnapshot(*snapshot, random))
			case 2, 3:
				button := []tea.MouseButton{tea.MouseButtonLeft, tea.MouseButtonWheelUp, tea.MouseButtonWheelDown}[random.IntN(3)]
				driver.sendMessage(tea.MouseMsg{X: random.IntN(driver.width), Y: random.IntN(driver.height), Button: button})
			case 4:
				driver.pressKeys([]string{"/alerts\r", "/main\r", "/nothing\r", "/\x1b"}[random.IntN(4)])
			case 5:
				driver.now = baseTime.Add(time.Duration(random.IntN(3000)) * time.Minute)
				driver.sendMessage(snapshot)
			default:
				// The screen must also be valid while a command is pending.
				_, command := driver.dashboard.Update(newKeyMsg(keys[random.IntN(len(keys))]))
				driver.assertScreenFits(fmt.Sprintf("step %d of seed %d, while working", step, seed))
				driver.runCommand(command)
			}
			driver.assertScreenFits(fmt.Sprintf("step %d of seed %d", step, seed))
		}
	}
}

// truncateSnapshot removes random sessions, and the last calls of the others.
func truncateSnapshot(snapshot session.Snapshot, random *rand.Rand) *session.Snapshot {
	snapshot.Sessions = slices.DeleteFunc(slices.Clone(snapshot.Sessions), func(*model.Session) bool { return random.IntN(2) == 0 })
	for i, session := range snapshot.Sessions {
		truncated := *session
		truncated.Calls = truncated.Calls[:random.IntN(len(truncated.Calls)+1)]
		truncated.Totals = model.SumCalls(truncated.Calls)
		snapshot.Sessions[i] = &truncated
	}
	return &snapshot
}
