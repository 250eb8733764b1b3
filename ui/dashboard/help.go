package dashboard

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/help"
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/lipgloss"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

const hintGap = "  "

func (s *sharedState) newHelpModel() help.Model {
	keys := lipgloss.NewStyle().Transform(s.renderer.Accent.RenderLines)
	return help.Model{
		ShortSeparator: hintGap,
		Styles:         help.Styles{ShortKey: keys, FullKey: keys, ShortDesc: lipgloss.NewStyle().Transform(s.renderer.Dim.Render)},
	}
}

// renderHints renders the key hints of as many handlers as fit width, each key once.
func (s *sharedState) renderHints(handlers []keyHandler, width int) string {
	var bindings []key.Binding
	for _, candidate := range handlers {
		if candidate.keyBinding == nil || candidate.Help().Desc == "" ||
			slices.ContainsFunc(bindings, func(other key.Binding) bool { return other.Help().Key == candidate.Help().Key }) {
			continue
		}
		if width -= widget.Width(candidate.Help().Key + " " + candidate.Help().Desc + hintGap); width < 0 {
			break
		}
		bindings = append(bindings, candidate.Binding)
	}
	return s.newHelpModel().ShortHelpView(bindings)
}

func (d *Dashboard) renderFooter() string {
	if d.layout.footer.IsEmpty() {
		return ""
	}
	search := d.state.renderer.Accent.Render("/") + sanitize.Text(d.state.search)
	if d.searchInput.Focused() {
		return widget.Justify(" "+search+d.state.renderer.Accent.Render("▏"), d.state.renderHints(d.getSearchHandlers(), d.state.renderer.Width/2)+" ", d.state.renderer.Width)
	}
	state := []string{d.state.renderer.Accent.Render(d.state.statusMessage)}
	if d.state.search != "" {
		state = append(state, search)
	}
	if d.state.isTextShown {
		state = append(state, d.state.renderer.Expiring.Render("text shown"))
	}
	if d.state.isRedacted {
		state = append(state, d.state.renderer.Expiring.Render("names hidden"))
	} else {
		state = append(state, sanitize.Text(d.state.renderer.Join(d.state.baseFilter.Agent, d.state.baseFilter.Session, d.state.baseFilter.Model, d.state.baseFilter.Trigger)))
	}
	right := d.state.renderer.Join(state...) + hintGap
	right += d.state.renderHints([]keyHandler{{keyBinding: helpKey}, {keyBinding: quitKey}}, (d.state.renderer.Width-widget.Width(right))/4+3) + " "
	handlers := slices.DeleteFunc(d.getHandlers(), func(h keyHandler) bool { return h.keyBinding == helpKey || h.keyBinding == quitKey })
	slices.SortStableFunc(handlers, func(a, b keyHandler) int { return getHintRank(a) - getHintRank(b) })
	return widget.Justify(" "+d.state.renderHints(handlers, d.state.renderer.Width-widget.Width(right)), right, d.state.renderer.Width)
}

// getHintRank returns the handler's sort key in the footer: essential keys first, conventional keys last.
func getHintRank(h keyHandler) int {
	switch h.keyBinding {
	case backKey:
		return -2
	case openKey:
		return -1
	case periodKeys:
		return 1
	case sortKey, filterKey, textKey:
		return 2
	case selectKeys, panelKey, dayKey, pauseKey:
		return 3
	}
	return 0
}

func (s *sharedState) renderHelp(page present.Renderer) []string {
	var bindings []key.Binding
	for _, binding := range keyBindings {
		if binding.description != "" {
			bindings = append(bindings, key.NewBinding(key.WithKeys(binding.Keys()...), key.WithHelp(binding.Help().Key, binding.description)))
		}
	}
	renderColumn := func(keys []key.Binding) []string {
		return strings.Split(s.newHelpModel().FullHelpView([][]key.Binding{keys}), "\n")
	}
	const firstColumnLength, columnWidth, minTwoColumnWidth = 18, 44, 76
	if page.Width < minTwoColumnWidth {
		return slices.Concat(renderColumn(bindings), []string{""}, s.renderMarkerLegend())
	}
	return widget.JoinHorizontal(renderColumn(bindings[:firstColumnLength]), slices.Concat(renderColumn(bindings[firstColumnLength:]), []string{""}, s.renderMarkerLegend()), columnWidth)
}

func (s *sharedState) renderMarkerLegend() (lines []string) {
	for _, marker := range [][2]string{
		{s.renderer.RenderCauseIcon(model.Unexplained), "a break"},
		{s.renderer.RenderCauseIcon(model.Compaction), "an expected break"},
		{s.renderer.RenderCauseIcon(model.ColdStart), "a session's first call"},
		{s.renderer.RenderHeartbeatIcon(), "a heartbeat"},
		{s.renderer.Error.Render("✕"), "a failed request"},
		{s.renderer.Accent.Render("◌"), "waiting for a reply"},
		{s.renderer.Error.Render("↻"), "a pattern of breaks"},
		{s.renderer.Accent.Render("+"), "has runs or subagents"},
		{"~", "an estimate"},
		{"≥", "at least"},
		{model.Unknown, "unknown"},
	} {
		lines = append(lines, marker[0]+" "+marker[1])
	}
	return lines
}
