package present

import (
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/heartbeat"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/widget"
)

// RenderTimeline renders the last 24 hours of session: turns and breaks, the warm ratio, heartbeats and a time
// axis.
func (p Renderer) RenderTimeline(session *model.Session) []string {
	end := p.Now
	if p.Now.Sub(session.LastEventTime) > model.Day {
		end = session.LastEventTime.Add(time.Hour)
	}
	var icons, heartbeatIcons, warmCells strings.Builder
	for _, bucket := range heartbeat.BucketDay(session, end, p.Width) {
		icon := " "
		heartbeatIcon := " "
		warmCell := p.Border.Render("_")
		if bucket.HasBreak {
			icon = p.RenderCauseIcon(model.Unexplained)
		} else if bucket.HasChat {
			icon = p.Accent.Render("•")
		}
		if bucket.HasHeartbeat {
			heartbeatIcon = p.RenderHeartbeatIcon()
		}
		if bucket.WarmRatio > 0 {
			warmCell = p.Warm.Render(widget.RenderSpark(bucket.WarmRatio))
		}
		icons.WriteString(icon)
		heartbeatIcons.WriteString(heartbeatIcon)
		warmCells.WriteString(warmCell)
	}
	axis, step := "", 6
	if p.Width >= 72 {
		step = 3
	}
	start := end.Add(-model.Day)
	for hour := model.ToMillis(start.Time().Truncate(time.Hour)).Add(time.Hour); hour < end; hour = hour.Add(time.Hour) {
		if column := int(hour.Sub(start) * time.Duration(p.Width) / model.Day); hour.Time().Hour()%step == 0 && column+6 <= p.Width {
			axis = widget.AlignLeft(axis, column) + "╵" + hour.Time().Format("15:04")
		}
	}
	return []string{icons.String(), warmCells.String(), heartbeatIcons.String(), p.Dim.Render(axis)}
}

// RenderTimelineLegend renders the legend of RenderTimeline.
func (p Renderer) RenderTimelineLegend() string {
	return p.Warm.Render("▆") + p.Dim.Render(" warm ") + p.Accent.Render("•") + p.Dim.Render(" chat ") +
		p.RenderCauseIcon(model.Unexplained) + p.Dim.Render(" break ") + p.RenderHeartbeatIcon() + p.Dim.Render(" beat")
}
