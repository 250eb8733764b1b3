package dashboard

import (
	"strings"
	"testing"

	"github.com/warmtop/warmtop/ui/widget"
)

// isTiled reports whether parts cover area exactly, without overlap.
func isTiled(area widget.Rect, parts ...widget.Rect) bool {
	cells := 0
	for i, part := range parts {
		if part.IsEmpty() {
			continue
		}
		if !area.Contains(part.X, part.Y) || !area.Contains(part.X+part.Width-1, part.Y+part.Height-1) {
			return false
		}
		cells += part.Width * part.Height
		for _, other := range parts[:i] {
			if !other.IsEmpty() && max(part.X, other.X) < min(part.X+part.Width, other.X+other.Width) &&
				max(part.Y, other.Y) < min(part.Y+part.Height, other.Y+other.Height) {
				return false
			}
		}
	}
	return cells == area.Width*area.Height
}

func TestLayout_TilesAreaAndKeepsFocus(t *testing.T) {
	for width := 20; width <= 200; width++ {
		for height := 1; height <= 60; height++ {
			body := widget.Rect{Y: 1, Width: width, Height: height}
			for _, rowCount := range []int{1, 4, 9, 500} {
				for _, isSecondFocused := range []bool{false, true} {
					live := layOutLive(body, rowCount, isSecondFocused)
					breaks := layOutBreaks(body, rowCount, 3, isSecondFocused)
					costs := layOutCosts(body, 4, 2, rowCount, isSecondFocused)
					day := layOutDay(body, 12, rowCount, isSecondFocused)
					for name, isValid := range map[string]bool{
						"Live": isTiled(body, live.sessions, live.card, live.day, live.chart, live.turns, live.detail, live.lastBreak) &&
							!live.sessions.IsEmpty() && (!isSecondFocused || height == 1 || !live.turns.IsEmpty()),
						"Breaks": isTiled(body, breaks.reasons, breaks.calls, breaks.detail) &&
							(isSecondFocused && !breaks.calls.IsEmpty() || !isSecondFocused && !breaks.reasons.IsEmpty()),
						"Costs": isTiled(body, costs.summary, costs.chart, costs.table) && !costs.table.IsEmpty(),
						"a day": isTiled(body, day.day, day.table) && (isSecondFocused && !day.day.IsEmpty() || !isSecondFocused && !day.table.IsEmpty()),
					} {
						if !isValid {
							t.Fatalf("%s layout at %d×%d with %d rows (second panel focused: %v): expected an exact tiling with the focused panel", name, width, height, rowCount, isSecondFocused)
						}
					}
				}
			}
		}
	}
}

func TestLayOutLive_PanelsBySize(t *testing.T) {
	for _, testCase := range []struct {
		width, height, sessions int
		expected                string
	}{
		{170, 46, 6, "sessions card day chart turns detail"},
		{110, 32, 6, "sessions card chart turns"},
		{80, 22, 3, "sessions card chart turns"},
		{80, 22, 30, "sessions card chart lastBreak"},
		{40, 28, 3, "sessions card turns"},
		{60, 13, 3, "sessions turns"},
		{60, 13, 30, "sessions lastBreak"},
		{40, 2, 3, "sessions lastBreak"},
		{20, 1, 3, "sessions"},
	} {
		l := layOutLive(widget.Rect{Width: testCase.width, Height: testCase.height}, testCase.sessions, false)
		var visiblePanels []string
		for i, part := range []widget.Rect{l.sessions, l.card, l.day, l.chart, l.turns, l.detail, l.lastBreak} {
			if !part.IsEmpty() {
				visiblePanels = append(visiblePanels, strings.Fields("sessions card day chart turns detail lastBreak")[i])
			}
		}
		if actual := strings.Join(visiblePanels, " "); actual != testCase.expected {
			t.Errorf("%d×%d with %d sessions has panels %s, expected %s", testCase.width, testCase.height, testCase.sessions, actual, testCase.expected)
		}
	}
}
