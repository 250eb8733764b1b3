package dashboard

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/themes"
)

// Reloader returns the user config and themes if the config file has changed, and otherwise nil.
type Reloader func() (*userconfig.Config, *themes.Set, error)

// configReloadedMsg reports a change to the user config file.
type configReloadedMsg struct {
	userConfig *userconfig.Config
	themes     *themes.Set
	err        error
}

// poll checks the config file, and returns a message if it has changed.
func (r Reloader) poll() (message tea.Msg, hasChanged bool) {
	if r == nil {
		return nil, false
	}
	userConfig, themeSet, err := r()
	return configReloadedMsg{userConfig, themeSet, err}, userConfig != nil || err != nil
}

// applyConfig applies a reloaded config. A setting toggled with a key is retained unless the file changed that
// setting.
func (d *Dashboard) applyConfig(next configReloadedMsg) {
	d.alerts.recordError(d.clock(), "config.yaml was not read", next.err)
	if next.userConfig == nil {
		return
	}
	previous := d.userConfig
	d.userConfig = next.userConfig
	d.themes = next.themes
	d.alerts.monitor.SetConfig(next.userConfig)
	if next.userConfig.Theme.Value != previous.Theme.Value || !slices.Contains(d.themes.Names(), d.themeName) {
		d.themeName = next.userConfig.Theme.Value
	}
	d.rebuildPalette()
	if next.userConfig.Mouse != previous.Mouse && next.userConfig.Mouse != d.isMouseEnabled {
		d.toggleMouse()
	}
	if next.userConfig.Quota.Enabled != previous.Quota.Enabled {
		d.quota.isEnabled = next.userConfig.Quota.Enabled
	}
	d.state.statusMessage = "read config.yaml again"
}
