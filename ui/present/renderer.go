// Package present renders analysis results as sentences, cells and lines, for both the commands and the dashboard.
// Each file covers one feature.
package present

import (
	"time"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

// Renderer holds the palette, the width in cells and the current time that output is rendered for.
type Renderer struct {
	*widget.Palette
	Width int
	Now   model.Millis
}

// WithWidth returns a copy of p that renders width cells wide.
func (p Renderer) WithWidth(width int) Renderer {
	p.Width = width
	return p
}

// FormatTime formats timestamp, with its date unless that is today.
func (p Renderer) FormatTime(timestamp model.Millis) string {
	if timestamp.Midnight() == p.Now.Midnight() {
		return timestamp.Time().Format(time.TimeOnly)
	}
	return timestamp.Time().Format("Jan _2 15:04")
}

// RenderHitRate renders a hit rate in the colour of its range.
func (p Renderer) RenderHitRate(ratio model.Optional[float64]) string {
	return p.getHitRateStyle(ratio).Render(format.OptionalPercent(ratio))
}

// RenderHitSpark renders a hit rate as a bar that is width cells wide.
func (p Renderer) RenderHitSpark(ratio model.Optional[float64], width int) string {
	if !ratio.Known {
		return widget.Spaces(width)
	}
	return p.getHitRateStyle(ratio).Render(widget.Repeat(widget.RenderSpark(ratio.Value), width))
}

func (p Renderer) getHitRateStyle(ratio model.Optional[float64]) widget.Style {
	switch {
	case !ratio.Known:
		return p.Dim
	case ratio.Value >= 0.8:
		return p.Read
	case ratio.Value >= 0.4:
		return p.Expiring
	}
	return p.Write
}

// RenderHeading renders a section title followed by notes.
func (p Renderer) RenderHeading(title string, notes ...string) string {
	if note := p.Join(notes...); note != "" {
		return p.Title.Render(title) + "  " + note
	}
	return p.Title.Render(title)
}

// RenderField renders text as a paragraph after a label that is labelWidth cells wide.
func (p Renderer) RenderField(label string, labelWidth int, text string) []string {
	return widget.Wrap(p.Dim.Render(widget.AlignLeft(label, labelWidth)), text, p.Width)
}

// RenderNote renders text as a dim paragraph.
func (p Renderer) RenderNote(text string) []string { return p.Dim.Wrap("", text, p.Width) }

// RenderFinding renders the summary of finding after icon, and its fix.
func (p Renderer) RenderFinding(finding model.Finding, icon string) []string {
	lines := widget.Wrap(icon+" ", finding.Summary, p.Width)
	if finding.Fix != "" {
		lines = append(lines, p.Dim.Wrap("  ", finding.Fix, p.Width)...)
	}
	return lines
}

// IndentLines indents the non-empty lines by width cells, in place.
func IndentLines(width int, lines []string) []string {
	for i, line := range lines {
		if line != "" {
			lines[i] = widget.Spaces(width) + line
		}
	}
	return lines
}

// joinParagraphs joins the non-empty blocks with an empty line.
func joinParagraphs(blocks ...[]string) (lines []string) {
	for _, block := range blocks {
		if len(block) > 0 && len(lines) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, block...)
	}
	return lines
}

// renderSection prepends a heading to block, or returns nil if block is empty.
func (p Renderer) renderSection(title string, block []string) []string {
	if len(block) == 0 {
		return nil
	}
	return append([]string{p.RenderHeading(title)}, block...)
}

func (p Renderer) renderNotes(notes []string) (lines []string) {
	for _, note := range notes {
		lines = append(lines, p.RenderNote(note)...)
	}
	return lines
}
