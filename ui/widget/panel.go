package widget

// Panel is a framed block with its title in the border.
type Panel struct {
	Rect
	// Note is drawn at the right of the top border, or in the bottom border if it does not fit. Footer is drawn in
	// the bottom border.
	Title, Note, Footer string
	IsFocused           bool
	// IsFrameless omits the border, for very small windows.
	IsFrameless bool
}

// Inner returns the rectangle available for content.
func (panel Panel) Inner() Rect {
	if panel.IsFrameless {
		return panel.Rect
	}
	return Rect{panel.X + 2, panel.Y + 1, max(panel.Width-4, 0), max(panel.Height-2, 0)}
}

// RenderPanel draws the content lines inside panel.
func (p *Palette) RenderPanel(panel Panel, content ...string) Block {
	inner := panel.Inner()
	if panel.IsFrameless || inner.IsEmpty() {
		return panel.Fill(content...)
	}
	border, title := p.Border, p.Bold
	if panel.IsFocused {
		border = p.Accent
		title = p.Title
	}
	label := padLabel(title.Render(terminateRightToLeft(Truncate(panel.Title, inner.Width-2))))
	note := padLabel(panel.Note)
	footer := padLabel(panel.Footer)
	if Width(label+note) > inner.Width {
		if footer == "" {
			footer = note
		}
		note = ""
	}
	if Width(footer) > inner.Width {
		footer = ""
	}
	renderRule := func(labels string) string { return border.Render(Repeat("─", inner.Width-Width(labels))) }
	lines := []string{border.Render("╭─") + label + renderRule(label+note) + note + border.Render("─╮")}
	sideBorder := border.Render("│")
	for _, line := range inner.Fill(content...).Lines {
		lines = append(lines, sideBorder+" "+line+" "+sideBorder)
	}
	return Block{panel.Rect, append(lines, border.Render("╰─")+renderRule(footer)+footer+border.Render("─╯"))}
}

func padLabel(text string) string {
	if text == "" {
		return ""
	}
	return " " + text + " "
}
