package cli_test

import (
	"regexp"
	"strings"
	"testing"
)

func TestEmptyPeriod_ReportsNewestCall(t *testing.T) {
	h := newThreeCallHome(t)
	for _, command := range []string{"report", "calls", "status"} {
		if actual := h.mustRun(command, "--on", "yesterday"); actual != "No calls in this period. The newest call was at 2026-10-05 09:58, 2m ago.\n" {
			t.Errorf("%s: got %q", command, actual)
		}
		h.assertContains(h.mustRun(command, "--model", "haiku"), `No calls match --model "haiku".`)
	}
}

func TestReport_ExactTotalsHaveNoNotes(t *testing.T) {
	h := newTestHome(t)
	h.writeUserConfig("billing: {anthropic: api}")
	h.writeTranscript("s", callSpec{write: 10_000, extra: `,"cost":{"total":0.065}`})
	h.assertFields("the report", h.runJSON("report"), jsonObject{"notes": "[]", "complete": true})
}

func TestReport_ZeroUsageHasNoCost(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("s", callSpec{minute: 58, route: "litellm/team", noOutput: true})
	for _, command := range []string{"report", "status", "status --format today"} {
		if actual := h.mustRun(strings.Fields(command)...); strings.Contains(actual, "$") {
			t.Errorf("%s: %s", command, actual)
		}
	}
	h.assertFields("the report", h.runJSON("report"), jsonObject{"complete": false})
	for _, command := range []string{"calls", "calls --json", "report --csv"} {
		_, stderr, _ := h.runCommand(strings.Fields(command)...)
		h.assertContains(stderr, "1 call with no usage")
	}
}

func TestReport_TwoDimensions(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("s", callSpec{input: 1, prompt: "[OpenClaw heartbeat poll]"}, callSpec{minute: 1, input: 20, prompt: "[cron:1 tides] go"},
		callSpec{minute: -1, input: 300, route: "anthropic/claude-haiku-4-5", prompt: "[OpenClaw heartbeat poll]"})
	rows := h.runJSON("report", "--by", "hour,trigger").getList("rows")
	if actual := joinField(rows, "key"); actual != "2026-10-05T08:00,heartbeat 2026-10-05T09:00,cron 2026-10-05T09:00,heartbeat" {
		t.Errorf("got %s", actual)
	}
	h.assertFields("a row", rows[1], jsonObject{"firstKey": "2026-10-05T09:00", "secondKey": "cron", "parent": nil})
	h.assertFields("two filters", h.runJSON("report", "--model", "opus", "--trigger", "heartbeat").getObject("total"), jsonObject{"input": 1})
}

func TestMetrics_FormatAndLabels(t *testing.T) {
	h := newThreeCallHome(t)
	h.writeSessionEntry(`"updatedAt":1`)
	h.writeTranscript("private-id", callSpec{input: 9, route: `odd/a"b\c`})
	text := h.mustRun("metrics")
	h.assertContains(text, `model="claude-opus-4-6",trigger="chat",kind="cache_read"} 22000`+"\n", `model="a\"b\\c"`, "warmtop_complete 1\n")
	sample := regexp.MustCompile(`^(# (HELP|TYPE) warmtop_\w+ .+|warmtop_\w+(\{(\w+="([^"\\]|\\.)*",?)+\})? \d+(\.\d+)?)\n$`)
	for line := range strings.Lines(text) {
		unknownAsZero := strings.HasPrefix(line, "warmtop_cost") && strings.Contains(line, "odd")
		if !sample.MatchString(line) || strings.Contains(line, "private-id") || strings.Contains(line, "agent:main") || unknownAsZero {
			t.Errorf("bad line: %s", line)
		}
	}
}
