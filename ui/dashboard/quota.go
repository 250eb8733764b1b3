package dashboard

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
	"github.com/warmtop/warmtop/watcher/command"
)

// minQuotaInterval limits how often OpenClaw queries its providers, whatever the config says.
const minQuotaInterval = time.Minute

// quotaPoller periodically runs the quota command while it is enabled.
type quotaPoller struct {
	ctx         context.Context
	isEnabled   bool
	requestedAt model.Millis
	// result is keyed by the time of its request.
	result asyncResult[model.Millis, *command.Quotas]
}

func (q *quotaPoller) poll(quotaConfig userconfig.Quota, now model.Millis) tea.Cmd {
	if !q.isEnabled || q.result.isRunning || q.requestedAt != 0 &&
		now.Sub(q.requestedAt).Abs() < max(time.Duration(quotaConfig.Interval), minQuotaInterval) {
		return nil
	}
	q.requestedAt = now
	ctx := q.ctx
	return q.result.request(nil, now, func() *command.Quotas { return new(command.FetchQuotas(ctx, quotaConfig)) })
}

// getQuotas returns the windows from the quota command and from Codex logs, in ascending order of remaining quota.
func (d *Dashboard) getQuotas() []model.Quota {
	var fetched []model.Quota
	if d.quota.isEnabled && d.quota.result.value != nil {
		fetched = d.quota.result.value.Windows
	}
	windows := status.MergeQuotas(d.state.data.fullSnapshot, fetched)
	slices.SortStableFunc(windows, func(a, b model.Quota) int {
		return cmp.Compare(a.At(d.state.renderer.Now).RemainingRatio, b.At(d.state.renderer.Now).RemainingRatio)
	})
	return windows
}

// renderQuotaWindows formats each window in full if they fit availableWidth, and otherwise only the remaining
// quota and the age of the reading.
func (d *Dashboard) renderQuotaWindows(availableWidth int) []string {
	var full, compact []string
	var maxAge time.Duration
	name := ""
	for _, window := range d.getQuotas() {
		full = append(full, d.state.renderer.RenderQuota(window))
		if window.SeenAt != 0 {
			maxAge = max(maxAge, d.state.renderer.Now.Sub(window.SeenAt))
		}
		compactWindow := model.Quota{Name: window.Name, Label: window.Label, RemainingRatio: window.At(d.state.renderer.Now).RemainingRatio}
		if name == window.Name {
			compactWindow.Name = ""
		}
		name = window.Name
		compact = append(compact, strings.TrimSpace(d.state.renderer.RenderQuota(compactWindow)))
	}
	if widget.Width(d.state.renderer.Join(full...)) <= availableWidth {
		return full
	}
	if maxAge >= time.Minute {
		compact = append(compact, d.state.renderer.Dim.Render("seen "+format.Age(maxAge)+" ago"))
	}
	return compact
}

// renderQuotaLine returns "" if there is no window. Outside the Live view it also requires that polling is
// enabled.
func (d *Dashboard) renderQuotaLine() string {
	if d.state.location.tabIndex != 0 && !d.quota.isEnabled {
		return ""
	}
	parts := d.renderQuotaWindows(d.state.renderer.Width - 2)
	switch result := d.quota.result.value; {
	case !d.quota.isEnabled:
	case result == nil:
		parts = append(parts, d.state.renderer.Dim.Render("quota: asking OpenClaw…"))
	case len(result.Errors) > 0 && d.state.isRedacted:
		parts = append(parts, d.state.renderer.Error.Render("quota: "+format.Plural(len(result.Errors), "error")))
	case len(result.Errors) > 0:
		parts = append(parts, d.state.renderer.Error.Render("quota: "+strings.Join(result.Errors, "; ")))
	case len(parts) == 0:
		return d.state.renderer.Dim.Render("quota: no provider reports a window")
	}
	return d.state.renderer.Join(parts...)
}
