package dashboard

import (
	"cmp"

	"github.com/warmtop/warmtop/ui/widget"
)

// Layout thresholds, in cells. A panel's height includes its frame.
const (
	minWideWidth       = 140
	minFramedWidth     = 30
	minFramedHeight    = 6
	minHeightForFooter = 10
	listChromeHeight   = 3
	minListHeight      = 6
	cardHeight         = 9
	dayHeight          = 6
	minChartWidth      = 30
	minChartHeight     = 7
	maxChartHeight     = 20
	minEvidenceLines   = 2
)

// isFrameless reports whether body is too small for panel frames.
func isFrameless(body widget.Rect) bool {
	return body.Height < minFramedHeight || body.Width < minFramedWidth
}

func isWide(body widget.Rect) bool { return body.Width >= minWideWidth }

type screenLayout struct{ header, banners, body, footer widget.Rect }

// layOutScreen allocates space to the view first. A small screen gets a footer only if hasFooterMessage is true.
func layOutScreen(screen widget.Rect, bannerCount int, hasFooterMessage bool) (l screenLayout) {
	l.body = screen
	if screen.Height >= 3 {
		l.header, l.body = l.body.SplitTop(1)
	}
	if screen.Height >= minHeightForFooter || hasFooterMessage {
		l.body, l.footer = l.body.SplitBottom(1)
	} else {
		l.body.Width-- // Bubble Tea erases the screen's last cell when the window has shrunk.
	}
	l.banners, l.body = l.body.SplitTop(min(bannerCount, l.body.Height/4))
	return l
}

// liveLayout has an empty rectangle for each hidden panel.
type liveLayout struct{ sessions, card, day, chart, turns, detail, lastBreak widget.Rect }

// layOutLive divides body among the Live panels. A long session list replaces the turns unless hasTurnFocus is
// true.
func layOutLive(body widget.Rect, sessionCount int, hasTurnFocus bool) (l liveLayout) {
	const preferredRowCount = 7
	requiredHeight := sessionCount + listChromeHeight
	minHeight := min(requiredHeight, minListHeight)
	hasCard := !isFrameless(body) && body.Height >= minHeight+cardHeight+minListHeight
	unusedHeight := body.Height - minHeight - minListHeight
	if hasCard {
		unusedHeight -= cardHeight
	}
	var remaining widget.Rect
	switch {
	case sessionCount == 0 || body.Height == 1:
		l.sessions = body
		return l
	case (isFrameless(body) || unusedHeight < -1) && hasTurnFocus:
		l.sessions, l.turns = body.SplitTop(1)
		return l
	case isFrameless(body) || unusedHeight < -1 || !hasTurnFocus && minHeight+unusedHeight-listChromeHeight < min(sessionCount-1, preferredRowCount):
		l.sessions, l.lastBreak = body.SplitBottom(1)
		if hasCard {
			l.sessions, remaining = l.sessions.SplitBottom(max(cardHeight, l.sessions.Height-requiredHeight))
			l.card, l.chart = remaining.SplitLeft(computeCardWidth(body))
		}
		return l
	case hasTurnFocus && unusedHeight < minListHeight:
		l.sessions, remaining = body.SplitTop(minHeight)
	default:
		l.sessions, remaining = body.SplitTop(min(requiredHeight, max(minHeight+unusedHeight*2/5, min(minHeight+max(unusedHeight, 0), preferredRowCount+listChromeHeight))))
	}
	l.turns = remaining
	if hasCard {
		l.layOutCard(remaining)
	}
	if isWide(body) {
		l.turns, l.detail = l.turns.SplitLeft(body.Width * 11 / 20)
	}
	return l
}

// layOutCard places the card and the charts above the turns in area.
func (l *liveLayout) layOutCard(area widget.Rect) {
	height := cardHeight
	hasDay := isWide(area) && area.Height >= cardHeight+dayHeight+2*minListHeight
	if hasDay {
		height += dayHeight + 1
	} else if computeCardWidth(area) < area.Width {
		height += min((area.Height-cardHeight-minListHeight)/3, 5)
	}
	l.card, l.turns = area.SplitTop(height)
	l.card, l.chart = l.card.SplitLeft(computeCardWidth(area))
	if hasDay {
		l.card, l.day = l.card.SplitBottom(dayHeight)
	}
}

func computeCardWidth(body widget.Rect) int {
	if width := min(max(body.Width*2/5, 44), 54); width+minChartWidth <= body.Width {
		return width
	}
	return body.Width
}

type breaksLayout struct{ reasons, calls, detail widget.Rect }

// layOutBreaks reserves fixLineCount lines for the fix first, and then space for the focused list.
func layOutBreaks(body widget.Rect, reasonCount, fixLineCount int, hasCallFocus bool) (l breaksLayout) {
	lists := body
	requiredHeight := reasonCount + listChromeHeight
	combinedHeight := requiredHeight + max(minListHeight, body.Height/4)
	switch availableHeight := max(body.Height-(fixLineCount+minEvidenceLines+2), minListHeight); {
	case reasonCount == 0 || isFrameless(body):
	case isWide(body):
		lists, l.detail = body.SplitLeft(body.Width - computeDetailWidth(body))
		requiredHeight = min(requiredHeight, max(body.Height*3/5, minListHeight))
	case body.Height < 2*minListHeight-1:
	case combinedHeight <= min(availableHeight, body.Height*2/3):
		lists, l.detail = body.SplitTop(combinedHeight)
	case hasCallFocus:
		lists, l.detail = body.SplitTop(min(availableHeight, max(body.Height*2/5, minListHeight)))
	default:
		lists, l.detail = body.SplitTop(min(availableHeight, requiredHeight))
	}
	switch {
	case reasonCount > 0 && lists.Height >= requiredHeight+minListHeight:
		l.reasons, l.calls = lists.SplitTop(requiredHeight)
	case hasCallFocus:
		l.calls = lists
	default:
		l.reasons = lists
	}
	return l
}

// computeDetailWidth returns the width of a view's detail panel, which determines the height of its text.
func computeDetailWidth(body widget.Rect) int {
	if isWide(body) {
		return body.Width * 9 / 20
	}
	return body.Width
}

type costsLayout struct{ summary, chart, day, table widget.Rect }

// layOutCosts drops the summary's notes first, then the chart, then the summary. The counts are lines of content.
func layOutCosts(body widget.Rect, summaryLineCount, noteLineCount, rowCount int, hasChart bool) (l costsLayout) {
	l.table = body
	availableHeight := body.Height - min(rowCount+listChromeHeight, minListHeight+1) - 2
	hasChart = hasChart && availableHeight >= cmp.Or(summaryLineCount, noteLineCount)+minChartHeight
	if hasChart {
		availableHeight -= minChartHeight
	}
	if isFrameless(body) || availableHeight < cmp.Or(summaryLineCount, noteLineCount) {
		return l
	}
	if summaryLineCount+noteLineCount <= availableHeight {
		summaryLineCount += noteLineCount
	}
	l.summary, l.table = body.SplitTop(summaryLineCount + 2)
	if hasChart {
		unusedHeight := l.table.Height - rowCount - listChromeHeight
		l.chart, l.table = l.table.SplitTop(min(maxChartHeight, minChartHeight+availableHeight-summaryLineCount, max(minChartHeight, l.table.Height/2+1, unusedHeight)))
	}
	return l
}

// layOutDay places the day comparison with the table. If both do not fit, it shows only the focused one.
func layOutDay(body widget.Rect, lineCount, rowCount int, hasDayFocus bool) (l costsLayout) {
	switch tableHeight := min(rowCount+listChromeHeight, minListHeight+1); {
	case isWide(body) && !isFrameless(body):
		l.table, l.day = body.SplitLeft(body.Width - computeDetailWidth(body))
	case body.Height >= tableHeight+minListHeight && !isFrameless(body):
		l.day, l.table = body.SplitTop(min(lineCount+2, body.Height-tableHeight))
	case hasDayFocus:
		l.day = body
	default:
		l.table = body
	}
	return l
}
