package widget_test

import (
	"testing"

	"github.com/muesli/termenv"

	"github.com/warmtop/warmtop/themes"
	"github.com/warmtop/warmtop/ui/widget"
)

func TestMeasureTable_DropsColumnsByPriority(t *testing.T) {
	columns := []widget.Column{
		{Title: "name"},
		{Title: "extra", IsRightAligned: true, DropPriority: widget.DropEarly},
		{Title: "hit", IsRightAligned: true, DropPriority: 1},
		{Title: "none", IsOptional: true},
		{Title: "cost", IsRightAligned: true},
	}
	row := []string{"morning-digest", "12", "99%", "", "$123.45"}
	for width, expected := range map[int]string{
		35: "morning-digest     12  99%  $123.45",
		34: "morning-digest  99%  $123.45",
		27: "morning-digest 99% $123.45",
		25: "morning-digest  $123.45",
		16: "morning… $123.45",
	} {
		if actual := widget.MeasureTable(columns, [][]string{row}, width).RenderRow(row...); actual != expected {
			t.Errorf("RenderRow at width %d = %q, expected %q", width, actual, expected)
		}
	}
}

func TestRenderAxis_OmitsCollidingLabels(t *testing.T) {
	actual := widget.RenderAxis([]string{"Oct 1", "Oct 2", "Oct 3", "Oct 3", "Oct 3", "Oct 4", "Oct 5", "Oct 6"}, 4, 30)
	if expected := "Oct 1   Oct 3       Oct 4"; actual != expected {
		t.Errorf("RenderAxis = %q, expected %q", actual, expected)
	}
}

func TestRenderStackedBars_SharedCell(t *testing.T) {
	p := widget.NewPalette(themes.Theme{"read": "2", "write": "3"}, termenv.ANSI)
	actual := widget.RenderStackedBars([][]widget.Layer{{p.Read.NewLayer("█", 3), p.Write.NewLayer("▒", 5)}}, 8, 1, 1, 0)[0]
	if expected := "\x1b[33;43m\x1b[32m▃\x1b[0m"; actual != expected {
		t.Errorf("RenderStackedBars = %q, expected %q (three eighths of green on yellow)", actual, expected)
	}
}
