package dashboard

import (
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

// View renders the entire screen.
func (d *Dashboard) View() string {
	if d.screen.IsEmpty() {
		return ""
	}
	blocks := append(d.state.location.activeView.render(),
		d.layout.header.Fill(d.renderHeader()), d.layout.banners.Fill(d.renderBanners()...), d.layout.footer.Fill(d.renderFooter()))
	return strings.Join(widget.ComposeBlocks(d.screen.Height, blocks), "\n")
}

// renderTabLabels returns the segments of the header's left side: the program name, then one per tab.
func (d *Dashboard) renderTabLabels() []string {
	const minWidthForTitle, minWidthForNames, minWidthForNumbers = 100, 72, 50
	labels := []string{""}
	if d.state.renderer.Width >= minWidthForTitle {
		labels[0] = " " + d.state.renderer.Bold.Render("warmtop") + " "
	}
	for i, name := range tabNames {
		number, label := strconv.Itoa(i+1), ""
		switch {
		case i == d.state.location.tabIndex && d.state.renderer.Width < minWidthForNumbers:
			label = " " + d.state.renderer.Title.Render(name)
		case i == d.state.location.tabIndex:
			label = " " + d.state.renderer.Title.Render(number+" "+name) + " "
		case d.state.renderer.Width >= minWidthForNames:
			label = " " + d.state.renderer.Dim.Render(number+" "+name) + " "
		case d.state.renderer.Width >= minWidthForNumbers:
			label = " " + d.state.renderer.Dim.Render(number) + " "
		}
		labels = append(labels, label)
	}
	return labels
}

// handleHeaderClick selects the tab at column x. A click elsewhere in the header advances the period.
func (d *Dashboard) handleHeaderClick(x int) {
	for i, label := range d.renderTabLabels() {
		if x -= widget.Width(label); x < 0 {
			d.selectTab(max(i-1, 0))
			return
		}
	}
	d.cyclePeriod(1)
}

func (d *Dashboard) renderHeader() string {
	tabs := strings.Join(d.renderTabLabels(), "")
	name := d.state.renderer.Title.Render(d.state.location.period.formatName())
	indicator := "  " + d.renderStatusIndicator() + " "
	for totals := d.renderTotals(); len(totals) > 0; totals = totals[:len(totals)-1] {
		if right := name + " " + d.state.renderer.Join(totals...) + indicator; widget.Width(tabs+right) < d.state.renderer.Width {
			return widget.Justify(tabs, right, d.state.renderer.Width)
		}
	}
	if widget.Width(name+indicator) > d.state.renderer.Width*2/3 {
		indicator = " "
	}
	return widget.Justify(tabs, " "+name+indicator, d.state.renderer.Width)
}

// renderTotals returns the period's totals in descending order of importance.
func (d *Dashboard) renderTotals() []string {
	if d.state.data.totals.CallCount == 0 {
		return nil
	}
	spend := d.state.renderer.Bold.Render(present.FormatCost(d.state.data.totals, present.DenseCells))
	if d.state.isLoading() {
		spend = "≥" + spend
	}
	totals := []string{spend}
	if d.state.data.totals.PricedCount() > 0 && d.state.data.totals.UnpricedCount > 0 {
		totals[0] += d.state.renderer.Dim.Render(" + " + format.Count(d.state.data.totals.UnpricedCount) + " unpriced")
	}
	if d.state.data.totals.BreakCount > 0 {
		totals = append(totals, d.state.renderer.RenderLoss(d.state.data.totals, present.DenseCells)+d.state.renderer.Dim.Render(" lost"))
	}
	totals = append(totals, d.state.renderer.RenderHitRate(d.state.data.totals.HitRate())+d.state.renderer.Dim.Render(" hit"))
	if d.state.data.today.CallCount > 0 && d.state.data.today.CallCount < d.state.data.totals.CallCount && d.state.location.period.until == 0 {
		totals = append(totals, d.state.renderer.Dim.Render("today ")+present.FormatCost(d.state.data.today, present.DenseCells))
	}
	return totals
}

// renderStatusIndicator shows whether the dashboard is live, paused or loading, and the age of the newest event.
func (d *Dashboard) renderStatusIndicator() string {
	age := ""
	if sessions := d.state.data.fullSnapshot.Sessions; len(sessions) > 0 {
		age = " " + format.Age(d.state.renderer.Now.Sub(sessions[0].LastEventTime))
	}
	switch {
	case d.isPaused:
		return d.state.renderer.Expiring.Render("paused")
	case d.state.isLoading():
		return d.state.renderer.Expiring.Render("◐ " + format.Percent(min(model.Ratio(d.state.data.fullSnapshot.LoadedSourceCount, d.state.data.fullSnapshot.TotalSourceCount).Value, 0.99)))
	case len(d.state.data.fullSnapshot.ReadErrors) > 0:
		return d.state.renderer.Error.Render("!") + d.state.renderer.Dim.Render(age)
	}
	return d.state.renderer.Warm.Render("●") + d.state.renderer.Dim.Render(age)
}

// renderBanners returns the lines between the header and the view: the newest alert or first read error, then the
// quota.
func (d *Dashboard) renderBanners() (lines []string) {
	renderBanner := func(text, hint string) string {
		return widget.Justify(" "+text, "  "+d.state.renderer.Accent.Render(alertsKey.Help().Key)+" "+d.state.renderer.Dim.Render(hint)+" ", d.state.renderer.Width)
	}
	if event, ok := d.alerts.getBannerEvent(d.clock()); ok {
		lines = append(lines, renderBanner(d.state.renderer.Expiring.Render("◆ "+event.getText(d.state.isRedacted)), "alerts"))
	} else if readErrors := d.state.data.fullSnapshot.ReadErrors; len(readErrors) > 0 {
		first := readErrors[0]
		first.Path = truncatePath(first.Path, d.state.renderer.Width-len(first.Message)-24)
		lines = append(lines, renderBanner(d.state.renderer.Error.Render("! "+first.String()), format.Plural(len(readErrors), "error")))
	}
	if quota := d.renderQuotaLine(); quota != "" {
		lines = append(lines, " "+quota)
	}
	return lines
}

// truncatePath truncates the start of path to fit width, so that the file name stays visible.
func truncatePath(path string, width int) string {
	if excessWidth := widget.Width(path) - max(width, 24); excessWidth > 0 {
		return ansi.TruncateLeft(path, excessWidth+1, "…")
	}
	return path
}
