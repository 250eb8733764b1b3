package widget

import (
	"cmp"
	"slices"
)

// Rect is a screen region, in cells.
type Rect struct{ X, Y, Width, Height int }

// IsEmpty reports whether the rectangle has no cells.
func (r Rect) IsEmpty() bool { return r.Width <= 0 || r.Height <= 0 }

// Contains reports whether the cell at (x, y) is inside the rectangle.
func (r Rect) Contains(x, y int) bool {
	return x >= r.X && x < r.X+r.Width && y >= r.Y && y < r.Y+r.Height
}

// SplitTop splits off the first height rows, clamped to the rectangle.
func (r Rect) SplitTop(height int) (top, rest Rect) {
	height = min(max(height, 0), r.Height)
	return Rect{r.X, r.Y, r.Width, height}, Rect{r.X, r.Y + height, r.Width, r.Height - height}
}

// SplitBottom splits off the last height rows.
func (r Rect) SplitBottom(height int) (rest, bottom Rect) { return r.SplitTop(r.Height - height) }

// SplitLeft splits off the first width columns, clamped to the rectangle.
func (r Rect) SplitLeft(width int) (left, rest Rect) {
	width = min(max(width, 0), r.Width)
	return Rect{r.X, r.Y, width, r.Height}, Rect{r.X + width, r.Y, r.Width - width, r.Height}
}

// Block is rendered lines that fill a rectangle exactly.
type Block struct {
	Rect
	Lines []string
}

// Fill truncates or pads lines to the size of the rectangle.
func (r Rect) Fill(lines ...string) Block {
	if r.IsEmpty() {
		return Block{}
	}
	fitted := make([]string, r.Height)
	copy(fitted, lines)
	for i, line := range fitted {
		fitted[i] = AlignLeft(line, r.Width)
	}
	return Block{r, fitted}
}

// ComposeBlocks joins blocks that tile a screen of height rows into its lines.
func ComposeBlocks(height int, blocks []Block) []string {
	lines := make([]string, height)
	slices.SortFunc(blocks, func(a, b Block) int { return cmp.Compare(a.X, b.X) })
	for _, block := range blocks {
		for i, line := range block.Lines {
			lines[block.Y+i] += line
		}
	}
	return lines
}
