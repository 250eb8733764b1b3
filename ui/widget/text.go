package widget

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Width returns the number of terminal cells that styled text occupies.
func Width(text string) int { return ansi.StringWidth(text) }

// Spaces returns count spaces, or "" if count is not positive.
func Spaces(count int) string { return Repeat(" ", count) }

// Repeat is strings.Repeat, but returns "" if count is negative.
func Repeat(text string, count int) string { return strings.Repeat(text, max(count, 0)) }

// Truncate shortens text to width cells, ending it with an ellipsis.
func Truncate(text string, width int) string {
	if len(text) <= width {
		return text
	}
	return ansi.Truncate(text, max(width, 0), "…")
}

// AlignLeft truncates or pads text to exactly width cells.
func AlignLeft(text string, width int) string {
	usedWidth := Width(text)
	if usedWidth > width {
		text = Truncate(text, width)
		usedWidth = Width(text)
	}
	return terminateRightToLeft(text) + Spaces(width-usedWidth)
}

// AlignRight is AlignLeft with the padding on the left.
func AlignRight(text string, width int) string {
	text = Truncate(text, width)
	return Spaces(width-Width(text)) + text
}

// terminateRightToLeft appends a left-to-right mark to right-to-left text, so that it cannot reorder the next
// column.
func terminateRightToLeft(text string) string {
	const mark = "\u200e"
	isRightToLeft := func(r rune) bool {
		return r >= 0x590 && (r < 0x900 || r >= 0xfb1d) &&
			unicode.In(r, unicode.Hebrew, unicode.Arabic, unicode.Syriac, unicode.Thaana, unicode.Nko)
	}
	if strings.ContainsFunc(text, isRightToLeft) && !strings.Contains(text, mark) {
		return text + mark
	}
	return text
}

// Justify aligns left and right to the two ends of a line of width cells. It truncates left if both do not fit.
func Justify(left, right string, width int) string {
	return AlignLeft(left, width-Width(right)) + right
}

// Wrap word-wraps text to width cells. prefix starts the first line, and an equal indent starts the others.
func Wrap(prefix, text string, width int) []string {
	indent := Width(prefix)
	availableWidth := max(width-indent, 10)
	var lines []string
	line, usedWidth := "", 0
	// Breaking only at spaces keeps flags and settings whole.
	for word := range strings.FieldsSeq(text) {
		wordWidth := Width(word)
		if usedWidth > 0 && usedWidth+1+wordWidth > availableWidth {
			lines = append(lines, line)
			line = ""
			usedWidth = 0
		}
		if wordWidth > availableWidth {
			fragments := strings.Split(ansi.Hardwrap(word, availableWidth, true), "\n")
			lines = append(lines, fragments[:len(fragments)-1]...)
			word = fragments[len(fragments)-1]
			wordWidth = Width(word)
		}
		if usedWidth > 0 {
			line, usedWidth = line+" ", usedWidth+1
		}
		line, usedWidth = line+word, usedWidth+wordWidth
	}
	lines = append(lines, line)
	for i := range lines {
		lines[i] = prefix + lines[i]
		prefix = Spaces(indent)
	}
	return lines
}

// Wrap word-wraps unstyled text to width cells and styles each line.
func (i Style) Wrap(prefix, text string, width int) []string {
	lines := Wrap(Spaces(Width(prefix)), text, width)
	for n, line := range lines {
		lines[n] = prefix + i.Render(strings.TrimLeft(line, " "))
		prefix = Spaces(Width(prefix))
	}
	return lines
}

// Join joins the non-empty parts with a dimmed middle dot.
func (p *Palette) Join(parts ...string) string {
	var nonEmptyParts []string
	for _, part := range parts {
		if part != "" {
			nonEmptyParts = append(nonEmptyParts, part)
		}
	}
	return strings.Join(nonEmptyParts, p.Dim.Render(" · "))
}

// JoinHorizontal places the lines of right beside those of left, starting at cell leftWidth.
func JoinHorizontal(left, right []string, leftWidth int) []string {
	lines := make([]string, max(len(left), len(right)))
	for i := range lines {
		if i < len(left) {
			lines[i] = left[i]
		}
		if i < len(right) {
			lines[i] = AlignLeft(lines[i], leftWidth) + right[i]
		}
	}
	return lines
}
