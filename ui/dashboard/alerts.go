package dashboard

import (
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/analysis/alert"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/notify"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
)

const (
	maxRecentAlerts = 100
	// bannerDuration is how long a new alert is shown above the view.
	bannerDuration = 30 * time.Second
)

// alertState evaluates and delivers alerts, and retains the recent ones.
type alertState struct {
	monitor *alert.Monitor
	queue   *notify.Queue
	recent  []alertEvent
}

// alertEvent is an alert or an internal error, as plain and as redacted text.
type alertEvent struct {
	time               model.Millis
	text, redactedText string
}

func (e alertEvent) getText(isRedacted bool) string {
	if isRedacted {
		return e.redactedText
	}
	return e.text
}

func (a *alertState) recordEvent(event alertEvent) {
	a.recent = append(a.recent[max(len(a.recent)-maxRecentAlerts+1, 0):], event)
}

// recordError records err if it is not nil. Its message can contain paths, so the redacted text is only summary.
func (a *alertState) recordError(now model.Millis, summary string, err error) {
	if err != nil {
		a.recordEvent(alertEvent{now, summary + ": " + sanitize.Text(err.Error()), summary})
	}
}

func (d *Dashboard) checkAlerts(now model.Millis) {
	for _, fired := range d.alerts.monitor.Check(d.latest.cardBuilder, now) {
		notice, redacted := notify.NewNotification(fired, nil), notify.NewNotification(fired, d.state.watcher.Redactor())
		d.alerts.recordEvent(alertEvent{fired.Time, notice.Message, redacted.Message})
		if d.state.isRedacted {
			notice = redacted
		}
		d.alerts.queue.Send(d.userConfig.Alerts, notice)
	}
	d.alerts.recordError(now, "the alert command failed", d.alerts.queue.TakeError())
}

func (a *alertState) getBannerEvent(now model.Millis) (alertEvent, bool) {
	if len(a.recent) == 0 {
		return alertEvent{}, false
	}
	last := a.recent[len(a.recent)-1]
	return last, now.Sub(last.time) < bannerDuration
}

func (d *Dashboard) renderAlerts(page present.Renderer) (lines []string) {
	for _, event := range slices.Backward(d.alerts.recent) {
		lines = append(lines, widget.Wrap(d.state.renderer.Dim.Render(d.state.renderer.FormatTime(event.time))+d.state.renderer.Expiring.Render(" ◆ "), event.getText(d.state.isRedacted), page.Width)...)
	}
	if len(d.alerts.recent) == 0 {
		lines = append(lines, d.state.renderer.Dim.Render("No alerts since warmtop started."))
	}
	lines = append(lines, "")
	for _, readError := range d.state.data.fullSnapshot.ReadErrors[:min(len(d.state.data.fullSnapshot.ReadErrors), maxRecentAlerts)] {
		lines = append(lines, widget.Wrap(d.state.renderer.Error.Render("! "), readError.String(), page.Width)...)
	}
	return lines
}
