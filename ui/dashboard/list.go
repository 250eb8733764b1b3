package dashboard

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

// listColumn is one column of a selectableList.
type listColumn[Row any] struct {
	widget.Column
	// renderCell receives the column's width if the column has a MaxWidth, and otherwise zero.
	renderCell func(row Row, availableWidth int) string
	// A column sorts by getValue, descending, or by getText, ascending. With neither it is not sortable.
	getValue func(Row) float64
	getText  func(Row) string
}

// selectableList is a table whose selection follows a row's key as the rows change.
type selectableList[Row any, Key comparable] struct {
	columns []listColumn[Row]
	getKey  func(Row) Key
	// getChildren returns the visible child rows of an expanded row. It is nil for a flat list.
	getChildren func(Row) []Row
	panel       widget.Panel
	// placeholder is shown when there are no rows.
	placeholder []string

	inputRows, rows []Row
	// sortTitle is the title of the sort column. If it is empty, rows are in input order.
	sortTitle string
	// inputSortTitle is the column by which the input rows are already sorted, if any.
	inputSortTitle string
	isReversed     bool
	// hasRankedInput is true when the input order is meaningful and no column reproduces it.
	hasRankedInput bool
	// selectedKey identifies the selected row. While it is unknown, the first row is selected.
	selectedKey                 model.Optional[Key]
	selectedIndex, scrollOffset int
}

// setRows replaces the rows, keeping the selected row at the same screen position.
func (l *selectableList[Row, Key]) setRows(rows []Row) {
	l.inputRows = rows
	if l.getChildren == nil {
		l.rows = l.sortRows(rows)
	} else {
		l.rows = l.appendFlattened(make([]Row, 0, len(rows)), rows)
	}
	if !l.selectedKey.Known {
		l.selectedIndex = 0
	} else if index := slices.IndexFunc(l.rows, func(row Row) bool { return l.getKey(row) == l.selectedKey.Value }); index >= 0 {
		l.scrollOffset += index - l.selectedIndex
		l.selectedIndex = index
	}
	l.clampSelection()
}

func (l *selectableList[Row, Key]) appendFlattened(flattened, rows []Row) []Row {
	for _, row := range l.sortRows(rows) {
		flattened = append(flattened, row)
		if l.getChildren != nil {
			flattened = l.appendFlattened(flattened, l.getChildren(row))
		}
	}
	return flattened
}

func (l *selectableList[Row, Key]) sortRows(rows []Row) []Row {
	if l.sortTitle == "" || len(rows) < 2 || l.sortTitle == l.inputSortTitle && !l.isReversed {
		return rows
	}
	type sortKey struct {
		value float64
		text  string
		index int
	}
	sortColumn := l.columns[l.findSortColumn()]
	sortKeys := make([]sortKey, len(rows))
	for i, row := range rows {
		sortKeys[i].index = i
		if sortColumn.getValue != nil {
			sortKeys[i].value = sortColumn.getValue(row)
		} else {
			sortKeys[i].text = sortColumn.getText(row)
		}
	}
	slices.SortFunc(sortKeys, func(a, b sortKey) int {
		return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(a.text, b.text), a.index-b.index)
	})
	sorted := make([]Row, len(rows))
	for i, key := range sortKeys {
		sorted[i] = rows[key.index]
	}
	if l.isReversed {
		slices.Reverse(sorted)
	}
	return sorted
}

func (l *selectableList[Row, Key]) findSortColumn() int {
	return slices.IndexFunc(l.columns, func(c listColumn[Row]) bool { return c.isSortable() && c.Title == l.sortTitle })
}

func (c listColumn[Row]) isSortable() bool { return c.getValue != nil || c.getText != nil }

// sortByNextColumn sorts by the next sortable column, wrapping around after the last.
func (l *selectableList[Row, Key]) sortByNextColumn() {
	remainingColumns := l.columns[l.findSortColumn()+1:]
	title := ""
	if next := slices.IndexFunc(remainingColumns, listColumn[Row].isSortable); next >= 0 {
		title = remainingColumns[next].Title
	} else if !l.hasRankedInput {
		title = l.columns[slices.IndexFunc(l.columns, listColumn[Row].isSortable)].Title
	}
	l.sortBy(title, false)
}

func (l *selectableList[Row, Key]) sortBy(title string, isReversed bool) {
	l.sortTitle = title
	l.isReversed = isReversed
	l.setRows(l.inputRows)
}

func (l *selectableList[Row, Key]) setPanel(panel widget.Panel) {
	l.panel = panel
	l.clampSelection()
}

// splitAreas divides the panel into header and rows. A very short frameless panel has no header.
func (l *selectableList[Row, Key]) splitAreas() (header, rows widget.Rect) {
	inner := l.panel.Inner()
	if l.panel.IsFrameless && inner.Height < 4 {
		return inner.SplitTop(0)
	}
	return inner.SplitTop(1)
}

func (l *selectableList[Row, Key]) pageSize() int {
	_, area := l.splitAreas()
	return area.Height
}

func (l *selectableList[Row, Key]) clampSelection() {
	visible := max(l.pageSize(), 1)
	l.selectedIndex = max(min(l.selectedIndex, len(l.rows)-1), 0)
	l.scrollOffset = max(min(l.scrollOffset, l.selectedIndex, len(l.rows)-visible), l.selectedIndex-visible+1, 0)
}

func (l *selectableList[Row, Key]) visibleRows() []Row {
	return l.rows[l.scrollOffset:min(l.scrollOffset+l.pageSize(), len(l.rows))]
}

func (l *selectableList[Row, Key]) selectedRow() (row Row, ok bool) {
	if len(l.rows) == 0 {
		return row, false
	}
	return l.rows[l.selectedIndex], true
}

// selectKey selects the row with key, immediately or when it appears.
func (l *selectableList[Row, Key]) selectKey(key Key) {
	l.selectedKey = model.Some(key)
	l.selectIndex(slices.IndexFunc(l.rows, func(row Row) bool { return l.getKey(row) == key }))
	l.selectedKey = model.Some(key)
}

func (l *selectableList[Row, Key]) selectIndex(index int) {
	l.selectedIndex = index
	l.clampSelection()
	if row, ok := l.selectedRow(); ok {
		l.selectedKey = model.Some(l.getKey(row))
	}
}

// pinSelection makes the selection follow the currently selected row.
func (l *selectableList[Row, Key]) pinSelection() { l.selectIndex(l.selectedIndex) }

// resetSelection makes the selection follow whichever row is first.
func (l *selectableList[Row, Key]) resetSelection() {
	l.selectIndex(0)
	l.selectedKey = model.Optional[Key]{}
}

// getHandlers returns the movement handlers, viewHandlers and the sort handlers, in footer order.
func (l *selectableList[Row, Key]) getHandlers(viewHandlers ...keyHandler) []keyHandler {
	hasRows := len(l.rows) > 0
	return slices.Concat([]keyHandler{
		selectKeys.onMove(func(delta int) { l.selectIndex(l.selectedIndex + delta) }).enableIf(hasRows),
		pageKeys.onMove(func(delta int) { l.selectIndex(l.selectedIndex + delta*max(l.pageSize()-1, 1)) }),
		endKeys.onMove(func(delta int) {
			if l.selectIndex(len(l.rows)); delta < 0 {
				l.resetSelection()
			}
		}),
	}, viewHandlers, []keyHandler{
		sortKey.onPress(l.sortByNextColumn).enableIf(hasRows),
		reverseKey.onPress(func() { l.sortBy(l.sortTitle, !l.isReversed) }),
	})
}

// handleMouse applies a click or wheel event. A click on a title sorts, and a click on the selected row sets
// shouldOpen.
func (l *selectableList[Row, Key]) handleMouse(event mouseEvent) (isInside, shouldOpen bool) {
	header, area := l.splitAreas()
	switch index := l.scrollOffset + event.y - area.Y; {
	case !l.panel.Contains(event.x, event.y):
		return false, false
	case event.wheel != 0:
		l.selectIndex(l.selectedIndex + event.wheel)
	case header.Contains(event.x, event.y):
		table, _ := l.measureTable()
		if i, ok := table.FindColumn(event.x - header.X - gutterWidth); ok && l.columns[i].isSortable() {
			l.sortBy(l.columns[i].Title, l.columns[i].Title == l.sortTitle && !l.isReversed)
		}
	case area.Contains(event.x, event.y) && index < len(l.rows):
		shouldOpen = index == l.selectedIndex && l.panel.IsFocused
		l.selectIndex(index)
	}
	return true, shouldOpen
}

// gutterWidth is the number of cells reserved for the selection marker.
const gutterWidth = 2

// measureTable fits the columns to the visible rows, and returns the cells that it rendered to do so.
func (l *selectableList[Row, Key]) measureTable() (widget.Table, [][]string) {
	columns := make([]widget.Column, len(l.columns))
	for i, c := range l.columns {
		columns[i] = c.Column
	}
	if i := l.findSortColumn(); i >= 0 {
		arrow := "↓"
		if l.isReversed == (l.columns[i].getValue != nil) {
			arrow = "↑"
		}
		columns[i].Title += arrow
		columns[i].DropPriority = min(columns[i].DropPriority, 1)
	}
	var cells [][]string
	for _, row := range l.visibleRows() {
		line := make([]string, len(columns))
		for i, c := range l.columns {
			if c.MaxWidth == 0 {
				line[i] = c.renderCell(row, 0)
			}
		}
		cells = append(cells, line)
	}
	return widget.MeasureTable(columns, cells, l.panel.Inner().Width-gutterWidth), cells
}

func (l *selectableList[Row, Key]) render(p *widget.Palette) widget.Block {
	panel := l.panel
	if panel.IsEmpty() || len(l.rows) == 0 {
		return p.RenderPanel(panel, l.placeholder...)
	}
	table, cells := l.measureTable()
	var lines []string
	if header, _ := l.splitAreas(); !header.IsEmpty() {
		lines = append(lines, widget.Spaces(gutterWidth)+table.RenderHeader(p))
	}
	for i, row := range l.visibleRows() {
		for j, c := range l.columns {
			if availableWidth := table.ColumnWidth(j); c.MaxWidth > 0 && availableWidth > 0 {
				cells[i][j] = c.renderCell(row, availableWidth)
			}
		}
		line := table.RenderRow(cells[i]...)
		switch {
		case l.scrollOffset+i != l.selectedIndex:
			line = widget.Spaces(gutterWidth) + line
		case panel.IsFocused:
			line = p.Selection.RenderOver(widget.AlignLeft(p.Accent.Render("▸ ")+line, panel.Inner().Width))
		default:
			line = p.Dim.Render("▸ ") + line
		}
		lines = append(lines, line)
	}
	if len(l.rows) > len(cells) {
		panel.Footer = p.Dim.Render(format.Count(l.selectedIndex+1) + " of " + format.Count(len(l.rows)))
	}
	return p.RenderPanel(panel, lines...)
}
