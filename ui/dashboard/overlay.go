package dashboard

import (
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// textView is a view that is one panel of scrolling text.
type textView struct {
	state *sharedState
	pager
}

func (v *textView) render() []widget.Block {
	return []widget.Block{v.renderBlock(v.state.renderer.Palette)}
}

// overlayView is scrollable text that covers a view until it is closed.
type overlayView struct {
	textView
	title string
	// toggleKey is the binding that opens and closes the overlay.
	toggleKey   *keyBinding
	renderLines func(page present.Renderer) []string
}

func (s *sharedState) openOverlay(title string, toggleKey *keyBinding, renderLines func(present.Renderer) []string) {
	s.openView(&overlayView{textView{state: s}, title, toggleKey, renderLines})
}

func (v *overlayView) update() {
	panel := v.state.newPanel(v.state.body, v.title, true)
	v.setContent(panel, v.renderLines(v.state.getPanelPage(panel)), nil)
}

func (v *overlayView) getHandlers() []keyHandler {
	return v.getScrollHandlers(v.toggleKey.onPress(v.state.goBack))
}
