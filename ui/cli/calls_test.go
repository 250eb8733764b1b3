package cli_test

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/cli"
)

func TestCalls_BreakThresholds(t *testing.T) {
	const gpt, deepSeek = "openai/gpt-5.4", "deepseek/deepseek-v4-pro"
	for name, test := range map[string]struct {
		calls    []callSpec
		expected string
	}{
		"under 1,000 tokens": {[]callSpec{{write: 9000}, {minute: 1, read: 8001, write: 1500}}, "cold-start -"},
		"under 5%":           {[]callSpec{{write: 90_000}, {minute: 1, read: 86_000, write: 5000}}, "cold-start -"},
		"both":               {[]callSpec{{write: 20_000}, {minute: 1, read: 19_000, write: 2000}}, "cold-start unexplained"},
		"incomplete usage": {
			[]callSpec{{write: 9000}, {minute: 1, input: 9000, noOutput: true}, {minute: 2, write: 9500}}, "cold-start - -",
		},
		"no caching": {
			[]callSpec{{input: 9000, route: "ollama/q"}, {minute: 1, input: 9500, route: "ollama/q"}}, "cold-start -",
		},
		"OpenAI's plateau": {
			[]callSpec{{input: 2000, read: 4608, route: gpt}, {minute: 1, input: 3000, read: 4608, route: gpt}}, "cold-start -",
		},
		"falling reads": {
			[]callSpec{{input: 200, read: 9000, route: gpt}, {minute: 1, input: 3000, read: 6400, route: gpt}},
			"cold-start unexplained",
		},
		"reads under half": {
			[]callSpec{{input: 9000, read: 1024, route: gpt}, {minute: 1, input: 9500, read: 1024, route: gpt}},
			"cold-start unexplained",
		},
		"DeepSeek's late one": {
			[]callSpec{{input: 9000, read: 64, route: deepSeek}, {minute: 0.03, input: 9500, read: 64, route: deepSeek}},
			"cold-start -",
		},
	} {
		h := newTestHome(t)
		h.writeTranscript("s", test.calls...)
		if joinField(h.runJSONLines("calls"), "cause") != test.expected {
			t.Errorf("%s: causes = %s, expected %s", name, joinField(h.runJSONLines("calls"), "cause"), test.expected)
		}
	}
}

func TestCalls_CostAndWaste(t *testing.T) {
	const recorded = `,"cost":{"input":0.0001,"output":0.005,"cacheWrite":0.125,"total":0.1301}`
	h := newTestHome(t)
	h.writeTranscript("s",
		callSpec{input: 10, write: 10_000, extra: recorded},
		callSpec{minute: 1, input: 10, write: 10_000, extra: recorded + `,"cacheWrite1h":10000`},
		callSpec{minute: 2, input: 10, write: 10_000, extra: `,"cost":{"total":0}`},
		callSpec{minute: 3, input: 10, route: "openai-codex/gpt-5.4", extra: `,"cost":{"total":0.003}`},
		callSpec{minute: 4, input: 10, route: "proxy/q"})
	calls := h.runJSONLines("calls")
	h.assertFields("a recorded cost", calls[0], jsonObject{"costUsd": 0.1301, "costEstimated": false, "lostTokens": 0})
	h.assertFields("an under-recorded hour", calls[1],
		jsonObject{"costUsd": 0.1301 + 0.075, "lostTokens": 10_000, "wastedUsd": 0.2 - 0.005})
	h.assertFields("a recorded zero", calls[2], jsonObject{"costUsd": (10*5 + 100*25 + 10_000*6.25) / 1e6, "costEstimated": true})
	h.assertFields("a subscription", calls[3], jsonObject{"costUsd": nil})
	h.assertFields("no price", calls[4], jsonObject{"costUsd": nil})
	h.assertFields("--cost always", h.runJSONLines("calls", "--cost", "always")[3], jsonObject{"costUsd": 0.003})
	h.assertFields("--cost never", h.runJSON("report", "--cost", "never").getObject("total"), jsonObject{"costUsd": nil, "calls": 5})
	h.assertContains(h.mustRun("report"), "list prices were used for 1 call", "1 call on a subscription", "1 call without a price")
	h.writeGatewayConfig(`auth: {profiles: {a: {provider: "anthropic", mode: "oauth"}}}`)
	h.assertFields("a later switch to OAuth", h.runJSONLines("calls")[0], jsonObject{"costUsd": 0.1301})
	h.assertFields("OAuth", h.runJSONLines("calls", "--no-index")[0], jsonObject{"costUsd": nil})
	h.writeUserConfig("billing: {anthropic: api}")
	h.assertFields("the user's override", h.runJSONLines("calls", "--no-index")[0], jsonObject{"costUsd": 0.1301})
	h.writeUserConfig("billing: {anthropic: subscription}")
	h.assertFields("the user's override of the history", h.runJSONLines("calls")[0], jsonObject{"costUsd": nil})
}

func TestReport_DimensionsSumToCalls(t *testing.T) {
	h := newDemoHome(t)
	sum := func(rows []jsonObject) jsonObject {
		total := jsonObject{}
		for _, key := range []string{"input", "output", "cacheRead", "cacheWrite", "costUsd", "wastedUsd"} {
			var value float64
			for _, row := range rows {
				number, _ := row[key].(float64)
				value += number
			}
			total[key] = value
		}
		return total
	}
	calls := h.runJSONLines("calls")
	for _, by := range report.Dimensions {
		if by == report.Tool {
			continue
		}
		result := h.runJSON("report", "--by", string(by))
		total := result.getObject("total")
		h.assertFields(string(by), sum(result.getList("rows")), sum(calls))
		h.assertFields(string(by), total, sum(calls))
		h.assertFields("the kinds of token", total, jsonObject{
			"calls": len(calls),
			"costUsd": total.getNumber("inputUsd") + total.getNumber("outputUsd") + total.getNumber("cacheReadUsd") +
				total.getNumber("cacheWriteUsd"),
		})
	}
}

func TestReport_PeriodFlagsAndTriggers(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("s", callSpec{minute: -3000, input: 1, prompt: "[cron:1 x] go"},
		callSpec{minute: -1000, input: 20, prompt: "[OpenClaw heartbeat poll]"}, callSpec{minute: 30, input: 300})
	for flags, expected := range map[string]int{
		"--on yesterday":                      20,
		"--since today":                       300,
		"--since 45m":                         300,
		"--since 2026-10-04":                  320,
		"--until 2026-10-04":                  21,
		"--since yesterday --until today":     320,
		"--since yesterday --until yesterday": 20,
		"--since week":                        300,
		"--on 2026-10":                        321,
	} {
		h.assertFields(flags, h.runJSON(append([]string{"report"}, strings.Fields(flags)...)...).getObject("total"), jsonObject{"input": expected})
	}
	if actual := joinField(h.runJSONLines("calls"), "trigger"); actual != "cron heartbeat unknown" {
		t.Errorf("triggers = %s, expected cron heartbeat unknown", actual)
	}
}

func TestReport_SeparatesGateways(t *testing.T) {
	h := newThreeCallHome(t)
	h.writeFile(".openclaw-work/agents/main/sessions/s.jsonl",
		`{"type":"message","message":{"role":"assistant","timestamp":1791190800000,"usage":{"input":9}}}`)
	if actual := joinField(h.runJSON("report", "--by", "agent", "--profile", "default", "--profile", "work").getList("rows"),
		"key"); actual != "default/main work/main" {
		t.Errorf("got %s", actual)
	}
}

func TestCSV_EscapesFormulas(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("s", callSpec{write: 9000, route: "@SUM(1)/=cmd()"})
	h.assertContains(h.mustRun("calls", "--csv"), "time,gateway,agent,", ",'@SUM(1),'=cmd(),")
	for _, command := range []string{"status", "report", "context", "advise", "check"} {
		rows, err := csv.NewReader(strings.NewReader(h.mustRun(command, "--csv"))).ReadAll()
		requireNoError(t, err)
		if len(rows) == 0 || strings.Contains(fmt.Sprint(rows), " =cmd") {
			t.Errorf("%s: %v", command, rows)
		}
	}
}

const streamedReply = `{"type":"assistant","message":{"id":"a","model":"claude-opus-4-6","usage":{"input_tokens":3,"cache_creation_input_tokens":9000,"output_tokens":8}}}` + "\n"

func TestCalls_StreamsStandardInput(t *testing.T) {
	input, feed := io.Pipe()
	printed, output := io.Pipe()
	status := make(chan int)
	go func() {
		status <- cli.Run(t.Context(), []string{"calls", "--json", "-"},
			cli.Host{Stdin: input, Stdout: output, Stderr: io.Discard, Now: func() model.Millis { return startTime }})
	}()
	_, err := io.WriteString(feed, streamedReply+streamedReply)
	requireNoError(t, err)
	line, err := bufio.NewReader(printed).ReadString('\n')
	requireNoError(t, errors.Join(err, feed.Close()))
	if !strings.Contains(line, `"cacheWrite":9000`) || <-status != 0 {
		t.Errorf("got %s", line)
	}
}

func TestRun_ErrorsNameInvalidInput(t *testing.T) {
	h := newThreeCallHome(t)
	for arguments, expected := range map[string]string{
		"calls --bogus":              "--bogus",
		"report --since someday":     `--since "someday"`,
		"report --by colour":         `--by "colour"`,
		"status --cost maybe":        `--cost "maybe"`,
		"status --format {{.Nope}}":  "Nope",
		"status --format {{":         "--format",
		"stauts":                     "did you mean status",
		"calls /no/such/place":       "/no/such/place",
		"check --floor 97":           `--floor "97"`,
		"advise --try /no/such.yaml": "/no/such.yaml",
		"--theme sepia":              `"sepia"`,
	} {
		if _, stderr, status := h.runCommand(strings.Fields(arguments)...); status != 2 || !strings.Contains(stderr, expected) {
			t.Errorf("%s: status %d: %s", arguments, status, stderr)
		}
	}
	h.stdin = "oops\n" + streamedReply
	stdout, stderr, _ := h.runCommand("report", "-", "--json")
	h.assertContains(stdout+stderr, "standard input:1: not valid JSON", "figures leave it out",
		`"cacheWrite": 9000`, `"complete": false`)
	for text, expected := range map[string]string{
		"theme: dark\nalert: {}":            "line 2: unknown setting alert",
		"\n\nttls: {a: 5}":                  "line 3: expected a duration",
		"budgets:\n  daily: -1":             "line 2: expected a number",
		"themes:\n  mine:\n    read: green": "line 3: expected a colour",
		"\ntheme: sepia":                    "line 2: theme",
		"paths: [a\nb: c":                   "line ",
	} {
		h.writeUserConfig(text)
		if _, stderr, status := h.runCommand("status"); status != 2 || !strings.Contains(stderr, "config.yaml: "+expected) {
			t.Errorf("%q: status %d: %s", text, status, stderr)
		}
	}
}

func TestCalls_ToolsOriginAndRuntime(t *testing.T) {
	h := newDemoHome(t)
	calls := h.runJSONLines("calls")
	h.assertContains(joinField(calls, "runtime"), "codex", "-")
	h.assertContains(joinField(calls, "origin"), "workspace-edit", "-")
	h.assertContains(joinField(calls, "tools"), "[exec]", "[]")
}
