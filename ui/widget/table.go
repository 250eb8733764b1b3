package widget

import (
	"slices"
	"strings"
)

// Column is one column of a table.
type Column struct {
	Title string
	// Width is the minimum width in cells. The column expands into unused space up to MaxWidth.
	Width, MaxWidth int
	IsRightAligned  bool
	// IsFixedWidth prevents a text column from shrinking. IsOptional hides a column whose cells are all empty.
	IsFixedWidth, IsOptional bool
	// DropPriority orders the columns that are hidden when the table is too wide, highest first. A column with
	// zero is never hidden.
	DropPriority int
}

// DropEarly is the minimum DropPriority of a column that is hidden before the gaps between columns shrink.
const DropEarly = 10

// Table is a set of columns fitted to a width. A hidden column has zero Width.
type Table struct {
	columns []Column
	gap     int
}

// NewTable fits columns into a width.
func NewTable(columns []Column, width int) Table {
	t := Table{slices.Clone(columns), 2}
	t.dropColumns(width, DropEarly)
	if t.totalWidth() > width {
		t.gap = 1
	}
	t.dropColumns(width, 1)
	if wideGapTable := (Table{t.columns, 2}); wideGapTable.totalWidth() <= width {
		t = wideGapTable
	}
	t.shrinkTextColumns(width)
	for unusedWidth, hasGrown := width-t.totalWidth(), true; unusedWidth > 0 && hasGrown; {
		hasGrown = false
		for i := range t.columns {
			if column := &t.columns[i]; unusedWidth > 0 && column.Width > 0 && column.Width < column.MaxWidth {
				column.Width++
				unusedWidth--
				hasGrown = true
			}
		}
	}
	return t
}

// dropColumns hides columns in descending DropPriority until the table fits width. Columns below minPriority are
// never hidden.
func (t Table) dropColumns(width, minPriority int) {
	for t.totalWidth() > width {
		var candidate *Column
		for i := range t.columns {
			if column := &t.columns[i]; column.Width > 0 && column.DropPriority >= minPriority && (candidate == nil || column.DropPriority > candidate.DropPriority) {
				candidate = column
			}
		}
		if candidate == nil {
			return
		}
		candidate.Width = 0
	}
}

// shrinkTextColumns narrows text columns, widest first, until the table fits width. Numeric columns are never
// truncated.
func (t Table) shrinkTextColumns(width int) {
	const minWidth = 5
	for t.totalWidth() > width {
		var widest *Column
		for i := range t.columns {
			if column := &t.columns[i]; !column.IsRightAligned && !column.IsFixedWidth && column.Width > minWidth &&
				(widest == nil || column.Width > widest.Width) {
				widest = column
			}
		}
		if widest == nil {
			return
		}
		widest.Width--
	}
}

// FindColumn returns the index of the column that contains cell offset x.
func (t Table) FindColumn(x int) (index int, ok bool) {
	for i, column := range t.columns {
		if column.Width == 0 {
			continue
		}
		if x -= column.Width + t.gap; x < 0 {
			return i, true
		}
	}
	return 0, false
}

func (t Table) totalWidth() (width int) {
	for _, column := range t.columns {
		if column.Width > 0 {
			width += column.Width + t.gap
		}
	}
	return width - t.gap
}

// ColumnWidth returns the width assigned to the column at index column.
func (t Table) ColumnWidth(column int) int { return t.columns[column].Width }

// RenderRow aligns one cell per column.
func (t Table) RenderRow(cells ...string) string {
	var row strings.Builder
	for i, column := range t.columns {
		if column.Width == 0 {
			continue
		}
		if row.Len() > 0 {
			row.WriteString(Spaces(t.gap))
		}
		if column.IsRightAligned {
			row.WriteString(AlignRight(cells[i], column.Width))
		} else {
			row.WriteString(AlignLeft(cells[i], column.Width))
		}
	}
	return strings.TrimRight(row.String(), " ")
}

// RenderHeader aligns the column titles.
func (t Table) RenderHeader(p *Palette) string {
	titles := make([]string, len(t.columns))
	for i, column := range t.columns {
		titles[i] = column.Title
	}
	return p.Dim.Render(t.RenderRow(titles...))
}

// RenderTable fits columns to rows and width, and returns the header line followed by the rows.
func (p *Palette) RenderTable(columns []Column, rows [][]string, width int) []string {
	table := MeasureTable(columns, rows, width)
	lines := []string{table.RenderHeader(p)}
	for _, row := range rows {
		lines = append(lines, table.RenderRow(row...))
	}
	return lines
}

// MeasureTable fits columns to width. It first widens each column without a MaxWidth to its widest cell in rows.
func MeasureTable(columns []Column, rows [][]string, width int) Table {
	columns = slices.Clone(columns)
	for i := range columns {
		if column := &columns[i]; column.MaxWidth == 0 {
			column.Width = max(column.Width, Width(column.Title))
			for _, row := range rows {
				column.Width = max(column.Width, Width(row[i]))
			}
			if column.IsOptional && !slices.ContainsFunc(rows, func(row []string) bool { return row[i] != "" }) {
				column.Width = 0
			}
		}
	}
	return NewTable(columns, width)
}
