package dashboard

import (
	"fmt"
	"slices"

	"github.com/warmtop/warmtop/ui/widget"
)

// pager scrolls text that is taller than its panel.
type pager struct {
	panel widget.Panel
	// footer follows lines, and stays visible at any scroll offset.
	lines, footer []string
	scrollOffset  int
}

func (p *pager) setContent(panel widget.Panel, lines, footer []string) {
	p.panel = panel
	p.lines = lines
	p.footer = footer
	switch availableHeight := panel.Inner().Height - len(footer); {
	case len(footer) == 0:
	case availableHeight <= 0:
		p.lines = slices.Concat(footer, lines)
		p.footer = nil
	case availableHeight > min(len(lines), minEvidenceLines+1):
		p.footer = slices.Insert(footer, 0, "")
	}
	p.scrollBy(0)
}

func (p *pager) pageSize() int { return p.panel.Inner().Height - len(p.footer) }

func (p *pager) scrollBy(delta int) {
	p.scrollOffset = max(min(p.scrollOffset+delta, len(p.lines)-p.pageSize()), 0)
}

func (p *pager) getScrollHandlers(viewHandlers ...keyHandler) []keyHandler {
	return append([]keyHandler{
		scrollKeys.onMove(p.scrollBy).enableIf(len(p.lines) > p.pageSize()),
		pageKeys.onMove(func(delta int) { p.scrollBy(delta * max(p.pageSize()-1, 1)) }),
		endKeys.onMove(func(delta int) { p.scrollBy(delta * len(p.lines)) }),
	}, viewHandlers...)
}

func (p *pager) handleMouse(event mouseEvent) (shouldOpen bool) {
	const linesPerNotch = 3
	if p.panel.Contains(event.x, event.y) {
		p.scrollBy(event.wheel * linesPerNotch)
	}
	return false
}

func (p *pager) renderBlock(palette *widget.Palette) widget.Block {
	panel := p.panel
	end := min(p.scrollOffset+p.pageSize(), len(p.lines))
	if end-p.scrollOffset < len(p.lines) {
		panel.Footer = palette.Dim.Render(fmt.Sprintf("lines %d–%d of %d", p.scrollOffset+1, end, len(p.lines)))
	}
	return palette.RenderPanel(panel, slices.Concat(p.lines[p.scrollOffset:end], p.footer)...)
}
