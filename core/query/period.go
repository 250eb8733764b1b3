package query

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"

	"github.com/warmtop/warmtop/model"
)

// Period is the half-open time range from Start to End. For an instant they are equal.
type Period struct {
	Start, End model.Millis
}

// Contains reports whether timestamp is in the period.
func (p Period) Contains(timestamp model.Millis) bool {
	return timestamp >= p.Start && timestamp < p.End
}

// GetHour returns the local hour that contains timestamp.
func GetHour(timestamp model.Millis) Period {
	_, offset := timestamp.Time().Zone()
	zoneOffset := time.Duration(offset) * time.Second
	start := model.ToMillis(timestamp.Time().Add(zoneOffset).Truncate(time.Hour).Add(-zoneOffset))
	return Period{start, start.Add(time.Hour)}
}

// GetDay returns the local day that contains timestamp.
func GetDay(timestamp model.Millis) Period {
	return Period{timestamp.Midnight(), timestamp.DayStart(1)}
}

// GetWeek returns the week, starting on Monday, that contains timestamp.
func GetWeek(timestamp model.Millis) Period {
	sinceMonday := (int(timestamp.Time().Weekday()) + 6) % 7
	return Period{timestamp.DayStart(-sinceMonday), timestamp.DayStart(7 - sinceMonday)}
}

// GetMonth returns the month that contains timestamp.
func GetMonth(timestamp model.Millis) Period {
	year, month, _ := timestamp.Time().Date()
	return Period{model.Date(year, month, 1), model.Date(year, month+1, 1)}
}

var errInvalidTime = errors.New("expected a duration such as 90m or 7d, a date such as 2026-10-05, " +
	"a time such as 2026-10-05T09:30, or today, yesterday, week or month")

// ParseTime parses a duration before now, a date, a time or a keyword, in the local time zone.
func ParseTime(text string, now model.Millis) (Period, error) {
	period, err := parsePeriod(strings.TrimSpace(text), now)
	if year := period.Start.Time().Year(); err == nil && (year < 1971 || year > 2199) {
		return Period{}, fmt.Errorf("year %d is outside the years 1971 to 2199", year)
	}
	return period, err
}

func parsePeriod(text string, now model.Millis) (Period, error) {
	word := strings.ToLower(text)
	switch word {
	case "now":
		return newInstant(now), nil
	case "today":
		return GetDay(now), nil
	case "yesterday":
		return GetDay(now.DayStart(-1)), nil
	case "week":
		return GetWeek(now), nil
	case "month":
		return GetMonth(now), nil
	}
	word = strings.TrimSuffix(word, " ago")
	if count, hasCapitalM := strings.CutSuffix(strings.TrimSuffix(text, " ago"), "M"); hasCapitalM && strings.Trim(count, "0123456789") == "" {
		return Period{}, fmt.Errorf("write %sm for minutes, or days such as 90d for months", count)
	}
	if age, err := str2duration.ParseDuration(word); err == nil && age > 0 {
		return newInstant(now.Add(-age)), nil
	}
	return parseDate(strings.Replace(text, " ", "T", 1), now)
}

func newInstant(timestamp model.Millis) Period { return Period{timestamp, timestamp} }

func parseDate(text string, now model.Millis) (Period, error) {
	// A date is read in UTC, since the local day may have no midnight.
	for layout, getPeriod := range map[string]func(model.Millis) Period{time.DateOnly: GetDay, "20060102": GetDay, "2006-01": GetMonth} {
		if date, err := time.Parse(layout, text); err == nil {
			return getPeriod(model.Date(date.Date())), nil
		}
	}
	today := now.Time().Format(time.DateOnly) + "T"
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		for _, candidate := range []string{text, today + text} {
			if timestamp, err := time.ParseInLocation(layout, candidate, time.Local); err == nil {
				return newInstant(model.ToMillis(timestamp)), nil
			}
		}
	}
	return Period{}, errInvalidTime
}
