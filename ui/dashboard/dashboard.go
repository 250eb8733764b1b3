// Package dashboard is the Bubble Tea model that displays the watcher's snapshots.
package dashboard

import (
	"context"
	"io"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/warmtop/warmtop/core/analysis/alert"
	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/themes"
	"github.com/warmtop/warmtop/ui/notify"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
	"github.com/warmtop/warmtop/watcher"
)

// Options configure a dashboard.
type Options struct {
	Watcher    *watcher.Watcher
	UserConfig *userconfig.Config
	Reload     Reloader
	Filter     query.Filter
	Clock      func() model.Millis
	IsRedacted bool
	Themes     *themes.Set
	Theme      string
	Background themes.Background
	Profile    termenv.Profile
}

// tickMsg advances the clock, once per second.
type tickMsg struct{}

var tabNames = []string{"Live", "Breaks", "Costs", "Context", "Advice"}

// Dashboard is the Bubble Tea model. It receives each *session.Snapshot as a message.
type Dashboard struct {
	state        sharedState
	userConfig   *userconfig.Config
	clock        func() model.Millis
	themes       *themes.Set
	themeName    string
	background   themes.Background
	colorProfile termenv.Profile

	alerts       alertState
	quota        quotaPoller
	currentQuery watcher.SessionQuery

	screen widget.Rect
	layout screenLayout
	tabs   []view
	// latest is the newest snapshot. It is not displayed while the dashboard is paused.
	latest                   snapshotState
	isPaused, isMouseEnabled bool
	// canWidenPeriod is true until the initial period has loaded or the user has chosen a period.
	canWidenPeriod bool
	searchInput    textinput.Model
	replyParser    backgroundReplyParser
	title          string
}

// New returns a dashboard that writes bells, notifications and clipboard sequences to terminal.
func New(ctx context.Context, terminal io.Writer, options Options) *Dashboard {
	d := &Dashboard{
		userConfig: options.UserConfig, clock: options.Clock, themes: options.Themes, themeName: options.Theme,
		background: options.Background, colorProfile: options.Profile, searchInput: textinput.New(),
	}
	d.state.terminal = terminal
	d.state.watcher = options.Watcher
	d.state.isRedacted = options.IsRedacted
	d.isMouseEnabled = options.UserConfig.Mouse
	d.state.renderer.Now = options.Clock()
	d.state.baseFilter = options.Filter
	d.state.baseFilter.Since = 0
	d.state.baseFilter.Until = 0
	d.state.location.period = period{since: options.Filter.Since, until: options.Filter.Until}
	if d.state.location.period == allTime {
		d.state.location.period = lastWeek
		d.canWidenPeriod = true
	}
	text := textView{state: &d.state}
	d.tabs = []view{
		newLiveView(&d.state), newBreaksView(&d.state), newCostsView(&d.state, report.Day, report.Scope{}), &contextView{textView: text}, &adviceView{textView: text},
	}
	d.state.location.activeView = d.tabs[0]
	d.alerts = alertState{monitor: alert.NewMonitor(options.UserConfig, d.state.baseFilter, d.state.renderer.Now), queue: notify.NewQueue(ctx, terminal)}
	d.quota = quotaPoller{ctx: ctx, isEnabled: options.UserConfig.Quota.Enabled}
	d.searchInput.CharLimit = 60
	d.searchInput.KeyMap.Paste.SetEnabled(false) // It would run a clipboard program.
	d.searchInput.Cursor.SetMode(cursor.CursorHide)
	d.rebuildPalette()
	d.latest = newSnapshotState(&session.Snapshot{LoadedAfter: d.state.renderer.Now})
	d.state.setSnapshot(d.latest)
	d.state.applyFilter()
	d.updateQuery()
	return d
}

func (d *Dashboard) rebuildPalette() {
	d.state.renderer.Palette = widget.NewPalette(d.themes.Resolve(d.themeName, d.background), d.colorProfile)
}

// Close waits for the alert command. The context passed to New must be canceled first.
func (d *Dashboard) Close() { d.alerts.queue.Close() }

// Init enables mouse reporting if it is configured.
func (d *Dashboard) Init() tea.Cmd { return d.getMouseCommand() }

// Update handles one message.
func (d *Dashboard) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		d.screen = widget.Rect{Width: message.Width, Height: message.Height}
		d.state.renderer.Width = message.Width
	case tea.KeyMsg:
		for _, pressed := range d.splitKeys(message) {
			d.handleKey(pressed)
			d.refreshViews() // The next key must see the state that this key produced.
		}
		return d, d.takeCommands()
	case tea.MouseMsg:
		d.handleMouse(message)
	case tea.ResumeMsg:
		d.state.queueCommand(d.getMouseCommand())
	case *session.Snapshot:
		d.latest = newSnapshotState(message)
		d.advanceClock()
	case tickMsg:
		d.advanceClock()
	case configReloadedMsg:
		d.applyConfig(message)
	case completionMsg:
		message()
	}
	d.refreshViews()
	return d, d.takeCommands()
}

func (d *Dashboard) takeCommands() tea.Cmd {
	batch := tea.Batch(d.state.commands...)
	d.state.commands = nil
	return batch
}

// advanceClock updates the displayed time and snapshot unless the dashboard is paused, and evaluates alerts.
func (d *Dashboard) advanceClock() {
	now := d.clock()
	if !d.isPaused {
		d.state.renderer.Now = now
		d.state.setSnapshot(d.latest)
	}
	d.checkAlerts(now)
}

// refreshViews recomputes the filtered data, the layout, the active view and the window title.
func (d *Dashboard) refreshViews() {
	d.state.applyFilter()
	if d.canWidenPeriod && !d.state.isLoading() {
		d.canWidenPeriod = false
		if d.state.data.totals.CallCount == 0 && d.state.data.fullSnapshot.TotalSourceCount > 0 && d.state.search == "" {
			d.state.location.period = allTime
			d.state.applyFilter()
		}
	}
	d.updateQuery()
	d.state.queueCommand(d.quota.poll(d.userConfig.Quota, d.clock()))
	d.layout = layOutScreen(d.screen, len(d.renderBanners()), d.searchInput.Focused() || d.state.statusMessage != "")
	d.state.body = d.layout.body
	d.state.location.activeView.update()
	if title := d.formatWindowTitle(); title != d.title {
		d.title = title
		d.state.queueCommand(tea.SetWindowTitle(title))
	}
}

// formatWindowTitle returns the selected session's countdown and name.
func (d *Dashboard) formatWindowTitle() string {
	if len(d.state.data.currentSessions) == 0 {
		return "warmtop"
	}
	session := d.state.data.currentSessions[max(findSessionIndex(d.state.data.currentSessions, d.state.focusedSession), 0)]
	return present.FormatCacheState(d.state.data.cardBuilder.BuildCard(session, d.clock())) + " · " + session.Name() + " · warmtop"
}
