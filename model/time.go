// Package model holds warmtop's plain data and its arithmetic.
package model

import (
	"fmt"
	"strings"
	"time"
)

// Millis is a timestamp in milliseconds since the Unix epoch, as OpenClaw records it. Zero means unknown.
type Millis int64

// Day is 24 hours. Use DayStart for calendar days.
const Day = 24 * time.Hour

// ToMillis converts t to Millis.
func ToMillis(t time.Time) Millis { return Millis(t.UnixMilli()) }

// Time returns the timestamp in the local time zone.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)) }

// Add returns the timestamp m + d.
func (m Millis) Add(d time.Duration) Millis { return m + Millis(d.Milliseconds()) }

// Sub returns the duration m - other.
func (m Millis) Sub(other Millis) time.Duration { return time.Duration(m-other) * time.Millisecond }

// Date returns the start of a local calendar day. Out-of-range values are normalized, as in time.Date.
func Date(year int, month time.Month, day int) Millis {
	wallClock := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	start := time.Date(year, month, day, 0, 0, 0, 0, time.Local)
	zoneStart, zoneEnd := start.ZoneBounds()
	if _, offset := start.Zone(); start.Unix()+int64(offset) < wallClock.Unix() {
		return ToMillis(zoneEnd) // A zone transition skipped midnight, so the day starts at the transition.
	}
	if before := zoneStart.Add(-time.Second); start.Equal(zoneStart) && before.Day() == start.Day() {
		_, offset := before.Zone() // A zone transition repeated midnight, so the day starts at the first one.
		return ToMillis(wallClock.Add(-time.Duration(offset) * time.Second))
	}
	return ToMillis(start)
}

// DayStart returns the start of the local day that is dayOffset days after the day of m.
func (m Millis) DayStart(dayOffset int) Millis {
	year, month, day := m.Time().Date()
	return Date(year, month, day+dayOffset)
}

// Midnight returns the start of the local day of m.
func (m Millis) Midnight() Millis { return m.DayStart(0) }

const rfc3339Millis = "2006-01-02T15:04:05.000Z07:00"

// String formats m as RFC 3339 in UTC, or as "" if it is unknown.
func (m Millis) String() string {
	if m == 0 {
		return ""
	}
	return m.Time().UTC().Format(rfc3339Millis)
}

// MarshalJSON encodes m as RFC 3339, or as null if it is unknown.
func (m Millis) MarshalJSON() ([]byte, error) {
	if m == 0 {
		return []byte("null"), nil
	}
	return []byte(`"` + m.String() + `"`), nil
}

// MarshalCSV encodes m as RFC 3339, or as an empty cell if it is unknown.
func (m Millis) MarshalCSV() ([]byte, error) { return []byte(m.String()), nil }

// FormatDuration formats d in its two largest units, such as 55m or 1h30m. This is also OpenClaw's config syntax.
func FormatDuration(d time.Duration) string {
	seconds := int64(d.Abs().Round(time.Second).Seconds())
	major := seconds / 60
	minor := seconds % 60
	units := "ms"
	switch {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds >= 2*86400:
		major = seconds / 86400
		minor = seconds % 86400 / 3600
		units = "dh"
	case seconds >= 3600:
		major = seconds / 3600
		minor = seconds % 3600 / 60
		units = "hm"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d%c", major, units[0])
	if minor > 0 {
		fmt.Fprintf(&text, "%d%c", minor, units[1])
	}
	return text.String()
}

// maxClockSkew is how far the writer's clock may be ahead of the reader's.
const maxClockSkew = time.Minute

// AddClockSkew returns the latest timestamp that is not treated as future when the clock reads m.
func (m Millis) AddClockSkew() Millis { return m.Add(maxClockSkew) }
