package dashboard

import (
	"slices"

	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

// period is the time range shared by all views. The zero value is all time.
type period struct {
	// dayCount is the number of calendar days up to and including today, so the range advances at midnight.
	dayCount int
	// since and until define a fixed range, from an opened row or from flags.
	since, until model.Millis
}

var (
	lastWeek        = period{dayCount: 7}
	allTime         = period{}
	standardPeriods = []period{{dayCount: 1}, lastWeek, {dayCount: 30}, allTime}
)

// cycle returns the standard period delta positions away. From a custom period it returns today.
func (p period) cycle(delta int) period {
	index := slices.Index(standardPeriods, p)
	if index < 0 {
		return standardPeriods[0]
	}
	return standardPeriods[wrapIndex(index, delta, len(standardPeriods))]
}

func (p period) getStart(now model.Millis) model.Millis {
	if p.dayCount > 0 {
		return now.DayStart(1 - p.dayCount)
	}
	return p.since
}

// isDay reports whether the period is one calendar day.
func (p period) isDay() bool {
	return p.dayCount == 1 || p.since != 0 && p.since == p.since.Midnight() && p.until == p.since.DayStart(1)
}

func (p period) formatName() string {
	first := formatDate(p.since)
	last := formatDate(p.until)
	if p.until == p.until.Midnight() {
		last = formatDate(p.until.DayStart(-1))
	}
	switch {
	case p == allTime:
		return "all time"
	case p.dayCount == 1:
		return "today"
	case p.dayCount > 0:
		return format.Plural(p.dayCount, "day")
	case p.isDay():
		return p.since.Time().Format("Mon ") + first
	case p.until == 0:
		return "since " + first
	case p.since == 0:
		return "until " + last
	case p.since.Midnight() == p.until.Midnight():
		last = p.until.Time().Format("15:04")
	}
	return first + " – " + last
}

// formatDate formats timestamp, omitting the time at midnight.
func formatDate(timestamp model.Millis) string {
	if timestamp == timestamp.Midnight() {
		return timestamp.Time().Format("Jan 2")
	}
	return timestamp.Time().Format("Jan 2 15:04")
}
