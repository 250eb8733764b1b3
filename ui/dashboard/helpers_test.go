package dashboard_test

import (
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/themes"
	"github.com/warmtop/warmtop/ui/dashboard"
	"github.com/warmtop/warmtop/watcher"
)

var baseTime = model.ToMillis(time.Date(2026, 10, 5, 18, 0, 0, 0, time.UTC))

func TestMain(node *testing.M) {
	time.Local = time.UTC
	var err error
	if demoDir, err = os.MkdirTemp("", "warmtop-dash-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(demoDir)
	node.Run()
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dashboardDriver drives a dashboard, and completes its asynchronous commands before the next key.
type dashboardDriver struct {
	testing.TB
	dashboard     *dashboard.Dashboard
	watcher       *watcher.Watcher
	now           model.Millis
	terminal      strings.Builder
	width, height int
}

func newDashboardDriver(t testing.TB, dir string, profile termenv.Profile) *dashboardDriver {
	return newDriverWithOptions(t, dir, profile, dashboard.Options{})
}

func newDriverWithOptions(t testing.TB, dir string, profile termenv.Profile, options dashboard.Options) *dashboardDriver {
	set, err := themes.Load(nil)
	requireNoError(t, err)
	driver := &dashboardDriver{
		TB:      t,
		now:     baseTime.Add(35 * time.Second),
		watcher: watcher.New(watcher.Options{Paths: []string{dir}, Env: gatewayconfig.Env{"OPENCLAW_STATE_DIR": dir}, UserConfig: userconfig.Default()}),
	}
	t.Cleanup(driver.watcher.Close)
	options.Watcher = driver.watcher
	options.UserConfig = userconfig.Default()
	if options.Clock == nil {
		options.Clock = func() model.Millis { return driver.now }
	}
	options.Themes = set
	options.Profile = profile
	options.Theme = themes.Auto
	driver.dashboard = dashboard.New(t.Context(), &driver.terminal, options)
	t.Cleanup(driver.dashboard.Close)
	driver.resize(80, 24)
	driver.reloadSnapshot()
	return driver
}

// getDemoDir returns the shared demo state directory, which tests must not modify.
func getDemoDir(t testing.TB) string {
	requireNoError(t, writeDemoOnce())
	return demoDir
}

var (
	demoDir       string
	writeDemoOnce = sync.OnceValue(func() error {
		show, err := demo.NewScenario(demoDir, baseTime)
		if err != nil {
			return err
		}
		return show.RunUntil(baseTime.Add(time.Minute))
	})
)

func (driver *dashboardDriver) sendMessage(message tea.Msg) {
	_, command := driver.dashboard.Update(message)
	driver.runCommand(command)
}

func (driver *dashboardDriver) runCommand(command tea.Cmd) {
	if command == nil {
		return
	}
	message := command()
	if batch, isBatch := message.(tea.BatchMsg); isBatch {
		for _, part := range batch {
			driver.runCommand(part)
		}
	} else if message != nil {
		driver.sendMessage(message)
	}
}

func (driver *dashboardDriver) reloadSnapshot() {
	driver.sendMessage(driver.watcher.Load(watcher.SessionQuery{NeedsCauses: true}))
}

func (driver *dashboardDriver) resize(width, height int) {
	driver.width = width
	driver.height = height
	driver.sendMessage(tea.WindowSizeMsg{Width: width, Height: height})
}

func newKeyMsg(character rune) tea.KeyMsg {
	if kind, isSpecial := map[rune]tea.KeyType{'\r': tea.KeyEnter, '\x1b': tea.KeyEsc, '\t': tea.KeyTab, ' ': tea.KeySpace}[character]; isSpecial {
		return tea.KeyMsg{Type: kind}
	}
	return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{character}}
}

// pressKeys sends keys and returns the screen.
func (driver *dashboardDriver) pressKeys(keys string) string {
	for _, character := range keys {
		driver.sendMessage(newKeyMsg(character))
		driver.dashboard.View()
	}
	return driver.dashboard.View()
}

func (driver *dashboardDriver) assertScreen(keys string, texts ...string) {
	driver.Helper()
	screen := driver.pressKeys(keys)
	for _, text := range texts {
		if substring, isNegated := strings.CutPrefix(text, "not "); strings.Contains(screen, substring) == isNegated {
			driver.Errorf("after %q, expected %q:\n%s", keys, text, screen)
		}
	}
}
