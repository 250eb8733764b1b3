package dashboard_test

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/dashboard"
)

// writeMixedSessions writes a warm chat with two subagents and breaks on three days, a cold chat, and a job that
// ran last. It returns the state directory.
func writeMixedSessions(t *testing.T) string {
	gateway := demo.New(t.TempDir(), demo.Options{Agents: singleAgent, Trace: true})
	chat := gateway.NewChat("main", "main")
	for _, days := range []int{-20, -2, -1} {
		chat.RunTurn(baseTime.DayStart(days).Add(9*time.Hour), demo.Turn{Results: []int{9000}})
	}
	gateway.NewChat("main", "telegram:crew").RunTurn(baseTime.Add(-2*time.Hour), demo.Turn{})
	chat.RunTurn(baseTime.Add(-time.Minute), demo.Turn{Text: "open the harbour gate"})
	chat.Files["SOUL.md"] += "The boat is called Swordfish.\n"
	chat.RunTurn(baseTime.Add(-50*time.Second), demo.Turn{Fail: true})
	chat.RunTurn(baseTime.Add(-40*time.Second), demo.Turn{})
	chat.RunTurn(baseTime.Add(-30*time.Second), demo.Turn{Text: "how high is the tide"})
	for _, label := range []string{"charts", "weather"} {
		chat.SpawnSubagent(label).RunTurn(baseTime.Add(-20*time.Second), demo.Turn{})
	}
	for run := range 3 {
		gateway.RunJob("main", "digest", baseTime.Add(time.Duration(run-2)*time.Hour), demo.Turn{})
	}
	requireNoError(t, gateway.Err())
	return gateway.Dir
}

// assertScreenOrder presses keys, and fails unless texts appear on the screen in order.
func (driver *dashboardDriver) assertScreenOrder(keys string, texts ...string) {
	driver.Helper()
	screen := driver.pressKeys(keys)
	remaining := screen
	for _, text := range texts {
		var ok bool
		if _, remaining, ok = strings.Cut(remaining, text); !ok {
			driver.Errorf("after %q, expected %q in order:\n%s", keys, texts, screen)
			return
		}
	}
}

func TestLive_SessionTreeOrder(t *testing.T) {
	driver := newDashboardDriver(t, writeMixedSessions(t), termenv.Ascii)
	driver.resize(120, 40)
	driver.assertScreenOrder("", "▸ main +2 subagents", "main:digest +3 runs", "main:telegram:crew")
	driver.assertScreen("", "not charts")
	driver.assertScreen("l", "main −2 subagents", "└ charts", "└ weather")
	driver.assertScreen("jh", "▸ main +2 subagents")
	driver.assertScreenOrder("j\r", "▸ main:digest −3 runs", "└ 18:00:00", "└ 17:00:00", "└ 16:00:00")
	driver.now = baseTime.Add(10 * time.Minute)
	driver.reloadSnapshot()
	driver.assertScreenOrder("", "▸ main:digest", "main +2 subagents")
}

func TestLive_CollapsedRowTotal(t *testing.T) {
	driver := newDashboardDriver(t, writeMixedSessions(t), termenv.Ascii)
	driver.resize(120, 40)
	driver.pressKeys("3llllllll")
	cost := regexp.MustCompile(`digest +3 .*?(\$[\d.]+)`).FindStringSubmatch(driver.pressKeys(""))
	if cost == nil || !regexp.MustCompile(`digest \+3 runs.* `+regexp.QuoteMeta(cost[1])).MatchString(driver.pressKeys("1")) {
		t.Errorf("expected the cost %q from Costs in Live:\n%s", cost, driver.pressKeys(""))
	}
}

func TestPeriod_SharedAcrossViews(t *testing.T) {
	driver := newDashboardDriver(t, writeMixedSessions(t), termenv.Ascii)
	driver.resize(120, 40)
	driver.assertScreen("", "7 days", "Oct  3 09:00", "not Sep 15")
	driver.assertScreen("p", "30 days", "Sep 15 09:00")
	driver.assertScreen("3p", "all time", "Tue Sep 15")
	driver.assertScreen("p1", "today", "not Oct  4")
	driver.assertScreen("P", "all time")
}

func TestPeriod_InitialValue(t *testing.T) {
	dir := writeMixedSessions(t)
	driver := newDriverWithOptions(t, dir, termenv.Ascii, dashboard.Options{Clock: func() model.Millis { return baseTime.DayStart(9) }})
	driver.assertScreen("", "all time", "main")
	driver.assertScreen("p", "today", "No sessions in this period", "newest call was at Oct 5 18:00")
	day := query.GetDay(baseTime.DayStart(-2))
	newDriverWithOptions(t, dir, termenv.Ascii, dashboard.Options{Filter: query.Filter{Since: day.Start, Until: day.End}}).assertScreen("", "Sat Oct 3", "not digest")
	newDriverWithOptions(t, dir, termenv.Ascii, dashboard.Options{Filter: query.Filter{Since: day.Start}}).assertScreen("", "since Oct 3")
}

func TestGoBack_RestoresEachLocation(t *testing.T) {
	driver := newDashboardDriver(t, writeMixedSessions(t), termenv.Ascii)
	driver.resize(100, 30)
	steps := []struct{ keys, expected string }{
		{"3j", "▸ Sun Oct  4"}, {"\r", "Against a usual day"}, {"\r", "Turns"}, {"\r", "Turn at Oct  4"},
		{"2", "cache expired"}, {"/zzz\r", "match the filter"}, {"?", "Help"},
	}
	var screens []string
	for _, step := range steps {
		driver.assertScreen(step.keys, step.expected)
		screens = append(screens, driver.pressKeys(""))
	}
	for i := len(screens) - 2; i >= 0; i-- {
		if screen := driver.pressKeys("\x1b"); screen != screens[i] {
			t.Fatalf("screen after esc:\n%s\nexpected:\n%s", screen, screens[i])
		}
	}
	driver.assertScreen("\x1b", "Sessions", "7 days", "not esc back")
}

func TestList_SortsInEveryView(t *testing.T) {
	driver := newDashboardDriver(t, writeMixedSessions(t), termenv.Ascii)
	driver.resize(120, 40)
	driver.assertScreenOrder("s", "session↑", "main +2", "main:digest", "main:telegram")
	driver.assertScreenOrder("S", "session↓", "main:telegram", "main:digest", "main +2")
	driver.assertScreenOrder("3S", "day↑", "Sat Oct  3", "Sun Oct  4", "Mon Oct  5")
	driver.assertScreen("2sss", "lost↓", "▸ ▲ cache expired")
	driver.assertScreenOrder("\rs", "time↓", "17:59:00", "Oct  4 09:00", "Oct  3 09:00")
}

func (driver *dashboardDriver) readClipboardAfter(keys string) string {
	driver.terminal.Reset()
	driver.pressKeys(keys)
	encoded := strings.TrimSuffix(strings.TrimPrefix(driver.terminal.String(), "\x1b]52;c;"), "\a")
	text, err := base64.StdEncoding.DecodeString(encoded)
	requireNoError(driver, err)
	return string(text)
}

func TestCopyToClipboard_UsesOSC52(t *testing.T) {
	driver := newDashboardDriver(t, writeMixedSessions(t), termenv.Ascii)
	if key := driver.readClipboardAfter("c"); key != "agent:main:main" {
		t.Errorf("clipboard = %q, expected agent:main:main", key)
	}
	if clipboard := driver.readClipboardAfter("xcx"); clipboard != "" {
		t.Errorf("clipboard = %q with names hidden, expected nothing", clipboard)
	}
	driver.resize(200, 40)
	fix := driver.readClipboardAfter("2c")
	driver.assertScreen("", "copied the fix", "Fix  "+fix[:40])
	driver = newDashboardDriver(t, getDemoDir(t), termenv.Ascii)
	if apply, undo := driver.readClipboardAfter("5c"), driver.readClipboardAfter("C"); !json.Valid([]byte(apply)) || !json.Valid([]byte(undo)) || apply == undo {
		t.Errorf("patch = %q and undo = %q, expected two different JSON documents", apply, undo)
	}
}

func TestBreaks_FixFitsAt80By24(t *testing.T) {
	driver := newDashboardDriver(t, getDemoDir(t), termenv.Ascii)
	driver.pressKeys("2")
	fixes := map[string]bool{}
	for range 12 {
		for _, keys := range []string{"", "\r", "\r"} {
			fix := driver.readClipboardAfter(keys + "c")
			fixes[fix] = true
			if screen := driver.pressKeys(""); !strings.Contains(strings.Join(strings.Fields(strings.ReplaceAll(screen, "│", "")), " "), fix) {
				t.Fatalf("expected the complete fix %q in\n%s", fix, screen)
			}
		}
		driver.pressKeys("2hj")
	}
	if len(fixes) < 5 {
		t.Errorf("%d distinct fixes, expected at least 5", len(fixes))
	}
}

func TestPromptText_HiddenByDefault(t *testing.T) {
	driver := newDashboardDriver(t, writeMixedSessions(t), termenv.Ascii)
	driver.resize(170, 60)
	driver.assertScreen("", "not how high")
	driver.assertScreen("n", "SOUL.md", "not Swordfish")
	driver.assertScreen("v", "+ The boat is called Swordfish.", "text shown")
	driver.assertScreen("g", "how high is the tide")
	driver.assertScreen("xnv", "not Swordfish", "not crew", "not digest", "names hidden")
	driver.assertScreen("x", "SOUL.md", "not Swordfish")
}

func TestToggleRedaction_ClearsSearchAndScope(t *testing.T) {
	driver := newDashboardDriver(t, writeMixedSessions(t), termenv.Ascii)
	driver.assertScreen("3llllllllG\r", "digest, by")
	driver.assertScreen("/digest\r?x\x1b", "not digest")
}

func (driver *dashboardDriver) clickText(text string, button tea.MouseButton) {
	driver.Helper()
	for y, line := range strings.Split(driver.pressKeys(""), "\n") {
		if before, _, ok := strings.Cut(line, text); ok {
			driver.sendMessage(tea.MouseMsg{X: len([]rune(before)), Y: y, Button: button})
			return
		}
	}
	driver.Fatalf("expected %q in\n%s", text, driver.pressKeys(""))
}

func TestHandleMouse_SelectOpenSortScroll(t *testing.T) {
	driver := newDashboardDriver(t, writeMixedSessions(t), termenv.Ascii)
	driver.resize(120, 40)
	for _, step := range []struct {
		target   string
		button   tea.MouseButton
		expected string
	}{
		{"main:digest", tea.MouseButtonLeft, "▸ main:digest +3"},
		{"main:digest", tea.MouseButtonLeft, "▸ main:digest −3"},
		{"main:digest", tea.MouseButtonWheelUp, "▸ main +2"},
		{"cost", tea.MouseButtonLeft, "cost↓"},
		{"cost", tea.MouseButtonLeft, "cost↑"},
		{"Costs", tea.MouseButtonLeft, "[day]"},
		{"7 days", tea.MouseButtonLeft, "30 days"},
	} {
		driver.clickText(step.target, step.button)
		driver.assertScreen("", step.expected)
	}
}

func TestCosts_MarksSettingsChange(t *testing.T) {
	driver := newDashboardDriver(t, getDemoDir(t), termenv.Ascii)
	driver.assertScreenOrder("3", "Each day", "◆", "╵Oct 2", "◆ Oct 2 research")
	driver.assertScreenOrder("5", "Latest change", "research")
}

func TestList_ShrinksBelowSelection(t *testing.T) {
	newDashboardDriver(t, getDemoDir(t), termenv.Ascii).assertScreen("2G/alerts\r", "▸", "caching is off", "not cache expired")
}

func TestBreaks_UnpricedRankingInTokens(t *testing.T) {
	gateway := demo.New(t.TempDir(), demo.Options{Agents: []demo.Agent{singleAgent[0], {ID: "other", Model: "claude-unpriced", Retention: model.Short}}})
	for id, turns := range map[string]int{"main": 2, "other": 5} {
		chat := gateway.NewChat(id, "main")
		for i := range turns {
			chat.RunTurn(baseTime.Add(time.Duration(i-turns)*3*time.Hour), demo.Turn{})
		}
	}
	requireNoError(t, gateway.Err())
	screen := newDashboardDriver(t, gateway.Dir, termenv.Ascii).pressKeys("2")
	if !regexp.MustCompile(`too long a \S+ +5 +\d+k tok`).MatchString(screen) {
		t.Errorf("expected a row with 5 breaks in tokens:\n%s", screen)
	}
}
