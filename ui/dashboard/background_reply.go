package dashboard

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/warmtop/warmtop/themes"
)

// backgroundReplyParser accumulates the terminal's OSC 11 reply, which Bubble Tea delivers as key messages.
type backgroundReplyParser struct {
	isActive bool
	text     string
}

// consumeKey reports whether pressed is part of the reply. It returns the background once the reply is complete.
func (r *backgroundReplyParser) consumeKey(pressed tea.KeyMsg) (background themes.Background, isConsumed bool) {
	const replyPrefix, maxReplyLength = "11;", 40
	switch name := pressed.String(); {
	case name == "alt+]":
		*r = backgroundReplyParser{isActive: true}
		return background, true
	case !r.isActive:
		return background, false
	case name == `alt+\` || name == "ctrl+g" || name == `\`:
		r.isActive = false
		return parseBackground(strings.TrimPrefix(r.text, replyPrefix)), true
	case name == "esc":
		return background, true // The terminator was split across two reads.
	}
	r.text += string(pressed.Runes)
	r.isActive = pressed.Type == tea.KeyRunes && len(r.text) <= maxReplyLength &&
		(strings.HasPrefix(r.text, replyPrefix) || strings.HasPrefix(replyPrefix, r.text))
	return background, r.isActive
}

func parseBackground(specification string) themes.Background {
	color := ansi.XParseColor(specification)
	if color == nil {
		return themes.UnknownBackground
	}
	if red, green, blue, _ := color.RGBA(); (299*red+587*green+114*blue)/1000 > 0x7fff {
		return themes.Light
	}
	return themes.Dark
}
