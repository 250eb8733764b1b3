package widget

import (
	"math"
	"strings"
)

var eighthBlocks = []rune(" ▁▂▃▄▅▆▇█")

func clampRatio(ratio float64) float64 { return min(max(ratio, 0), 1) }

// RenderMeter draws a horizontal gauge of width cells, filled to ratio (0 to 1).
func (p *Palette) RenderMeter(ratio float64, width int, style Style) string {
	filled := int(math.Round(clampRatio(ratio) * float64(width)))
	if ratio > 0 {
		filled = max(filled, min(1, width))
	}
	return style.Render(Repeat("━", filled)) + p.Border.Render(Repeat("─", width-filled))
}

// RenderBar draws ratio (0 to 1) of width cells with half-cell precision. The glyphs are thin, so that bars in
// adjacent rows do not merge.
func RenderBar(ratio float64, width int) string {
	halves := int(math.Ceil(clampRatio(ratio)*float64(width)*2 - 1e-6))
	return Repeat("━", halves/2) + Repeat("╸", halves%2)
}

// RenderSpark draws ratio (0 to 1) as the height of one cell. Zero is visible, unlike a missing value.
func RenderSpark(ratio float64) string {
	return string(eighthBlocks[1+int(math.Round(clampRatio(ratio)*5))])
}

// Layer is one series of a stacked bar. Glyph distinguishes it when color is unavailable.
type Layer struct {
	Value float64
	Glyph string
	Style Style
}

// RenderLegendEntry draws the swatch of layer followed by name. In color the swatch is a small square, so that it
// cannot merge with a bar.
func (p *Palette) RenderLegendEntry(layer Layer, name string) string {
	if layer.Style.solid != "" {
		layer.Glyph = "■"
	}
	return layer.Style.Render(layer.Glyph) + p.Dim.Render(" "+name)
}

// RenderStackedRow draws layers side by side in width cells, in proportion to their values. Each positive value
// gets at least one cell.
func RenderStackedRow(layers []Layer, width int) (row string) {
	var total float64
	for _, layer := range layers {
		total += layer.Value
	}
	widths := make([]int, len(layers))
	usedWidth, widestIndex := 0, 0
	for i, layer := range layers {
		if layer.Value > 0 {
			widths[i] = max(int(math.Round(layer.Value/total*float64(width))), 1)
		}
		usedWidth += widths[i]
		if widths[i] > widths[widestIndex] {
			widestIndex = i
		}
	}
	if total > 0 {
		widths[widestIndex] += width - usedWidth
	}
	for i, layer := range layers {
		row += layer.Style.RenderFill(Repeat(layer.Glyph, widths[i]))
	}
	return row
}

// RenderStackedBars draws one vertical bar per column, bottom layer first. maxValue fills height rows. Each bar is
// barWidth cells wide and is followed by gap cells.
func RenderStackedBars(columns [][]Layer, maxValue float64, height, barWidth, gap int) []string {
	rows := make([]strings.Builder, height)
	for _, layers := range columns {
		for row := range rows {
			rows[row].WriteString(renderBarCell(layers, maxValue/float64(height), height-1-row, barWidth) + Spaces(gap))
		}
	}
	lines := make([]string, height)
	for row := range rows {
		lines[row] = rows[row].String()
	}
	return lines
}

// renderBarCell draws the cell at row level of a bar, where one cell represents cellValue. It shows the layer that
// fills most of the cell. The top cell shows the fractional height, and in color a cell that two layers share
// shows both.
func renderBarCell(layers []Layer, cellValue float64, level, barWidth int) string {
	lowerBound := cellValue * float64(level)
	toEighths := func(amount float64) int { return int(math.Round(amount / cellValue * 8)) }
	var cumulativeValue, maxOverlap float64
	var largest Layer
	var visible []Layer
	for _, layer := range layers {
		overlap := min(cumulativeValue+layer.Value, lowerBound+cellValue) - max(cumulativeValue, lowerBound)
		if overlap > maxOverlap {
			maxOverlap = overlap
			largest = layer
		}
		if toEighths(overlap) > 0 {
			visible = append(visible, layer.Style.NewLayer(layer.Glyph, overlap))
		}
		cumulativeValue += layer.Value
	}
	switch eighths := toEighths(cumulativeValue - lowerBound); {
	case maxOverlap == 0 || eighths == 0 && level > 0:
		return Spaces(barWidth)
	case eighths < 8 && (largest.Style.solid != "" || largest.Glyph == "█" || eighths < 4):
		return largest.Style.Render(Repeat(string(eighthBlocks[max(eighths, 1)]), barWidth))
	case len(visible) == 2 && visible[0].Style.solid != "" && visible[1].Style.solid != "":
		lower := Repeat(string(eighthBlocks[toEighths(visible[0].Value)]), barWidth)
		return visible[1].Style.solid + visible[0].Style.Render(lower)
	}
	return largest.Style.RenderFill(Repeat(largest.Glyph, barWidth))
}

// RenderAxis places labels under columns that are pitch cells apart. It omits a label that would touch or repeat
// the previous one, or exceed width.
func RenderAxis(labels []string, columnStride, width int) string {
	var axis, previousLabel string
	for i, label := range labels {
		start := i * columnStride
		if label != previousLabel && (axis == "" || start > Width(axis)+1) && start+Width(label) <= width {
			axis = AlignLeft(axis, start) + label
			previousLabel = label
		}
	}
	return axis
}
