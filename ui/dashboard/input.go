package dashboard

import (
	"io"
	"slices"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/warmtop/warmtop/themes"
)

// splitKeys removes the terminal's background reply from message, and splits runes that arrived together into
// separate keys.
func (d *Dashboard) splitKeys(message tea.KeyMsg) (keys []tea.KeyMsg) {
	if background, isConsumed := d.replyParser.consumeKey(message); isConsumed {
		if background != themes.UnknownBackground {
			d.background = background
			d.rebuildPalette()
			d.refreshViews()
		}
		return nil
	}
	if message.Type != tea.KeyRunes || message.Paste {
		return []tea.KeyMsg{message}
	}
	if message.Alt {
		keys = append(keys, tea.KeyMsg{Type: tea.KeyEsc}) // Escape and a letter, typed quickly.
	}
	for _, character := range message.Runes {
		keys = append(keys, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{character}})
	}
	return keys
}

func (d *Dashboard) handleKey(message tea.KeyMsg) {
	d.state.statusMessage = ""
	pressed := keyName(message.String())
	if !d.searchInput.Focused() || message.Type == tea.KeyCtrlC || message.Type == tea.KeyCtrlZ {
		dispatchKey(d.getHandlers(), pressed)
	} else if !dispatchKey(d.getSearchHandlers(), pressed) {
		d.searchInput, _ = d.searchInput.Update(message)
		d.state.search = d.searchInput.Value()
	}
}

func (d *Dashboard) getSearchHandlers() []keyHandler {
	return []keyHandler{
		acceptKey.onPress(d.searchInput.Blur),
		clearKey.onPress(func() {
			d.searchInput.Blur()
			d.state.search = ""
		}),
	}
}

// getHandlers returns the active view's handlers followed by the global ones, so that a view can override a key.
func (d *Dashboard) getHandlers() []keyHandler {
	_, isOverlay := d.state.location.activeView.(*overlayView)
	return append(d.state.location.activeView.getHandlers(),
		backKey.onPress(d.state.goBack).enableIf(d.state.canGoBack()),
		periodKeys.onMove(d.cyclePeriod).enableIf(!isOverlay),
		filterKey.onPress(d.startSearch).enableIf(!isOverlay),
		keyHandler{viewKeys, func(pressed keyName) { d.selectTab(slices.Index(viewKeys.Keys(), string(pressed))) }},
		pauseKey.onPress(d.togglePause).enableIf(!isOverlay),
		hideKey.onPress(d.toggleRedaction),
		alertsKey.onPress(func() { d.state.openOverlay("Alerts and read errors", alertsKey, d.renderAlerts) }),
		quotaKey.onPress(func() { d.quota.isEnabled = !d.quota.isEnabled }),
		mouseKey.onPress(d.toggleMouse),
		themeKey.onPress(d.cycleTheme),
		suspendKey.onPress(func() { d.state.queueCommand(tea.Suspend) }),
		helpKey.onPress(func() { d.state.openOverlay("Help", helpKey, d.state.renderHelp) }),
		quitKey.onPress(func() { d.state.queueCommand(tea.Quit) }),
	)
}

func (d *Dashboard) selectTab(tab int) {
	d.state.navigateTo(viewLocation{d.tabs[tab], tab, d.state.location.period})
}

func (d *Dashboard) cyclePeriod(delta int) {
	d.state.location.period = d.state.location.period.cycle(delta)
	d.canWidenPeriod = false
}

func (d *Dashboard) startSearch() {
	d.searchInput.SetValue(d.state.search)
	d.searchInput.CursorEnd()
	d.searchInput.Focus()
}

func (d *Dashboard) togglePause() {
	d.isPaused = !d.isPaused
	d.advanceClock()
}

func (d *Dashboard) toggleRedaction() {
	d.state.isRedacted = !d.state.isRedacted
	d.state.isTextShown = false
	// The search text and a Costs scope contain names as they were displayed.
	d.state.search = ""
	clearScope := func(location *viewLocation) {
		if costs, isCosts := location.activeView.(*costsView); isCosts && costs.scope.Dimension != "" {
			location.activeView = d.tabs[location.tabIndex]
		}
	}
	clearScope(&d.state.location)
	for i := range d.state.navigationStack {
		d.state.navigationStack[i].search = ""
		clearScope(&d.state.navigationStack[i].viewLocation)
	}
}

func (d *Dashboard) cycleTheme() {
	names := d.themes.Names()
	d.themeName = names[wrapIndex(slices.Index(names, d.themeName), 1, len(names))]
	d.state.statusMessage = "theme " + d.themeName
	d.rebuildPalette()
}

func (d *Dashboard) toggleMouse() {
	d.isMouseEnabled = !d.isMouseEnabled
	d.state.statusMessage = "mouse on"
	d.state.queueCommand(d.getMouseCommand())
	if !d.isMouseEnabled {
		d.state.statusMessage = "mouse off"
		d.state.queueCommand(tea.DisableMouse)
	}
}

func (d *Dashboard) getMouseCommand() tea.Cmd {
	if d.isMouseEnabled {
		return tea.EnableMouseCellMotion
	}
	return nil
}

func (d *Dashboard) handleMouse(message tea.MouseMsg) {
	event := mouseEvent{x: message.X, y: message.Y}
	switch {
	case message.Button == tea.MouseButtonWheelUp:
		event.wheel = -1
	case message.Button == tea.MouseButtonWheelDown:
		event.wheel = 1
	case message.Button != tea.MouseButtonLeft || message.Action != tea.MouseActionPress:
		return
	}
	d.state.statusMessage = ""
	if d.layout.header.Contains(event.x, event.y) && event.wheel == 0 {
		d.handleHeaderClick(event.x)
	} else if d.state.location.activeView.handleMouse(event) {
		dispatchKey(d.state.location.activeView.getHandlers(), keyName(openKey.Keys()[0]))
	}
}

// newCopyHandler returns a handler that copies text to the clipboard, with a hint that includes label.
func (s *sharedState) newCopyHandler(label, text string) keyHandler {
	binding := &keyBinding{Binding: copyKey.Binding}
	binding.SetHelp(copyKey.Help().Key, "copy "+label)
	return binding.onPress(func() { s.copyToClipboard(label, text) }).enableIf(text != "")
}

// copyToClipboard sets the terminal's clipboard with OSC 52, which also works over SSH.
func (s *sharedState) copyToClipboard(label, text string) {
	s.statusMessage = "copied the " + label
	s.queueCommand(func() tea.Msg {
		_, _ = io.WriteString(s.terminal, ansi.SetSystemClipboard(text)) // The renderer reports a closed terminal.
		return nil
	})
}
