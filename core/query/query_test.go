package query_test

import (
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

func setLocalZone(t *testing.T, name string) {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	before := time.Local
	time.Local = zone
	t.Cleanup(func() { time.Local = before })
}

// The zones skip or repeat midnight, skip a whole day, or are not whole hours from UTC.
func TestPeriods_ContiguousInEveryZone(t *testing.T) {
	for _, zone := range []string{
		"America/Santiago", "America/Havana", "Asia/Beirut", "Asia/Amman", "Pacific/Apia", "Asia/Kathmandu", "Europe/Berlin",
	} {
		setLocalZone(t, zone)
		for day := query.GetDay(model.Date(2011, 1, 1)); day.Start.Time().Year() < 2028; day = query.GetDay(day.End) {
			first, last, before := day.Start.Time(), (day.End - 1).Time(), (day.Start - 1).Time()
			if day.End <= day.Start || first.Day() != last.Day() || before.Day() == first.Day() {
				t.Fatalf("%s: day from %v to %v, expected one calendar day", zone, first, last)
			}
			if parsed, err := query.ParseTime(first.Format(time.DateOnly), day.Start); err != nil || parsed != day {
				t.Fatalf("%s: ParseTime(%v) = %v (error %v), expected %v", zone, first, parsed, err, day)
			}
			week, month, hour := query.GetWeek(day.Start), query.GetMonth(day.Start), query.GetHour(day.End-1)
			if !week.Contains(day.End-1) || week.Start.Time().Weekday() != time.Monday || !month.Contains(day.Start) ||
				month.Start.Time().Day() != 1 || hour.End != day.End {
				t.Fatalf("%s: %v has the week %v, month %v and last hour %v, expected each to align with the day", zone, first, week, month, hour)
			}
		}
	}
}

func TestParseTime_Forms(t *testing.T) {
	setLocalZone(t, "UTC")
	now := model.ToMillis(time.Date(2026, 5, 31, 12, 0, 0, 0, time.UTC))
	for text, expected := range map[string]string{
		"90m":              "05-31 10:30 to 05-31 10:30",
		"2D ago":           "05-29 12:00 to 05-29 12:00",
		"3M":               "write 3m for minutes",
		"Today":            "05-31 00:00 to 06-01 00:00",
		"week":             "05-25 00:00 to 06-01 00:00",
		"2026-02":          "02-01 00:00 to 03-01 00:00",
		"20260203":         "02-03 00:00 to 02-04 00:00",
		"2026-02-03 09:30": "02-03 09:30 to 02-03 09:30",
		"9:30":             "05-31 09:30 to 05-31 09:30",
		"01/02/2026":       "expected a duration",
		"0001-01-01":       "outside the years",
	} {
		period, err := query.ParseTime(text, now)
		actual := period.Start.Time().Format("01-02 15:04") + " to " + period.End.Time().Format("01-02 15:04")
		if err != nil {
			actual = err.Error()
		}
		if !strings.Contains(actual, expected) {
			t.Errorf("ParseTime(%q) = %s, expected %s", text, actual, expected)
		}
	}
}

func TestFilter_ModelAndTrigger(t *testing.T) {
	session := &model.Session{LastEventTime: 4, FirstCallTime: 1}
	for i, name := range []string{"openai/gpt-5.4", "openai/gpt-5.4-mini", "anthropic/claude-opus-4-6", "openrouter/anthropic/claude-opus-4.6"} {
		provider, id, _ := strings.Cut(name, "/")
		session.Calls = append(session.Calls, model.Call{
			Request: &model.Request{Time: model.Millis(i + 1)},
			Billing: &model.Billing{Route: &model.Route{Provider: provider, Model: id}},
			Trigger: []model.Trigger{model.Chat, model.Heartbeat}[i%2],
		})
	}
	for filter, expected := range map[query.Filter][]int{
		{Model: "gpt-5.4"}:                    {0},
		{Model: "openai/gpt-5.4-mini"}:        {1},
		{Model: "Opus"}:                       {2, 3},
		{Model: "claude-opus-4.6"}:            {3},
		{Model: "opus", Trigger: "heartbeat"}: {3},
		{Trigger: "chat", Since: 2}:           {2},
		{Model: "op"}:                         nil,
	} {
		var actual []int
		for ref := range filter.IterateSlice([]*model.Session{session}) {
			actual = append(actual, ref.Index)
		}
		if !slices.Equal(actual, expected) || filter.IncludesSession(session) != (expected != nil) {
			t.Errorf("%+v selects %v, expected %v", filter, actual, expected)
		}
	}
}
