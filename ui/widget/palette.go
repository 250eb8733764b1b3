// Package widget renders styled text as tables, panels, meters and charts. It has no knowledge of OpenClaw.
package widget

import (
	"cmp"
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/warmtop/warmtop/themes"
)

// Style holds precomputed ANSI escape sequences, since a screen has hundreds of styled cells.
type Style struct {
	startSequence, endSequence string
	// solid is the start sequence that also sets the background to the style's color.
	solid string
}

// RenderFill styles the shaded glyphs of a chart. In color they form a solid block; without color the glyphs
// distinguish the layers.
func (i Style) RenderFill(glyphs string) string {
	return Style{startSequence: cmp.Or(i.solid, i.startSequence), endSequence: i.endSequence}.Render(glyphs)
}

// Render returns text in the style.
func (i Style) Render(text string) string {
	if text == "" || i.startSequence == "" {
		return text
	}
	return i.startSequence + text + i.endSequence
}

// RenderLines styles each line of text separately.
func (i Style) RenderLines(text string) string {
	return i.Render(strings.ReplaceAll(text, "\n", i.endSequence+"\n"+i.startSequence))
}

// RenderOver styles text that already contains escape sequences, restoring the style after each reset.
func (i Style) RenderOver(text string) string {
	if i.startSequence == "" {
		return text
	}
	return i.startSequence + strings.ReplaceAll(text, i.endSequence, i.endSequence+i.startSequence) + i.endSequence
}

// NewLayer returns a chart layer in this style.
func (i Style) NewLayer(glyph string, value float64) Layer { return Layer{value, glyph, i} }

// Palette has a Style for each role. The zero value renders plain text.
type Palette struct {
	Bold, Title, Accent, Dim, Border, Selection Style
	Read, Write, Uncached                       Style
	Warm, Expiring, Cold, Error                 Style
}

// NewPalette builds the styles of theme for the terminal's color profile.
func NewPalette(theme themes.Theme, profile termenv.Profile) *Palette {
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(profile)
	plain := renderer.NewStyle()
	toStyle := func(style lipgloss.Style) Style {
		start, end, _ := strings.Cut(style.Render("~"), "~")
		return Style{startSequence: start, endSequence: end}
	}
	applyRoleColor := func(roleName string, fallback lipgloss.Style) lipgloss.Style {
		if theme[roleName] == "" {
			return fallback
		}
		return plain.Foreground(lipgloss.Color(theme[roleName]))
	}
	newRoleStyleOr := func(name string, fallback lipgloss.Style) Style {
		roleStyle := toStyle(applyRoleColor(name, fallback))
		if theme[name] != "" {
			roleStyle.solid = toStyle(applyRoleColor(name, plain).Background(lipgloss.Color(theme[name]))).startSequence
		}
		return roleStyle
	}
	roleName := func(name string) Style { return newRoleStyleOr(name, plain) }
	selection := plain.Bold(true)
	if theme["selection"] != "" && profile < termenv.ANSI {
		selection = plain.Background(lipgloss.Color(theme["selection"]))
	}
	return &Palette{
		Bold:      toStyle(plain.Bold(true)),
		Title:     toStyle(applyRoleColor("accent", plain).Bold(true)),
		Accent:    roleName("accent"),
		Selection: toStyle(selection),
		Dim:       newRoleStyleOr("dim", plain.Faint(true)),
		Border:    toStyle(applyRoleColor("border", plain.Faint(true))),
		Read:      roleName("read"),
		Write:     roleName("write"),
		Uncached:  roleName("uncached"),
		Warm:      roleName("warm"),
		Expiring:  roleName("expiring"),
		Cold:      roleName("cold"),
		Error:     toStyle(applyRoleColor("fault", plain.Bold(true))),
	}
}
