package session_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/decode/claudecode"
	"github.com/warmtop/warmtop/core/decode/codex"
	"github.com/warmtop/warmtop/core/decode/decodetest"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
)

func forEachRuntime(t *testing.T, test func(t *testing.T, runtime *decode.Runtime)) {
	for _, runtime := range session.Runtimes {
		t.Run(runtime.Name, func(t *testing.T) { test(t, runtime) })
	}
}

func newRuntimeChat(t testing.TB, runtime *decode.Runtime) *demo.Chat {
	agent := demo.Agent{ID: "main", Model: demo.Opus, Retention: model.Short, Runtime: runtime.Name}
	gateway := demo.New(filepath.Join(t.TempDir(), ".openclaw"), demo.Options{Agents: []demo.Agent{agent}})
	return gateway.NewChat("main", "main")
}

func readLines(t testing.TB, path string) []string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(bytes.TrimSpace(data)), "\n")
}

func decodeTranscript(t *testing.T, lines []string) model.SessionRecords {
	t.Helper()
	records, errs := decodetest.DecodeLines(decode.New(decode.Transcript, nil, nil), lines)
	if errs != nil {
		t.Fatal(errs)
	}
	return records
}

// runtimeChat is a chat with two turns in its first log, a reset, and one turn in its second log.
type runtimeChat struct {
	transcript model.SessionRecords
	logs       []model.SessionRecords
	calls      []model.Usage
}

func writeThreeTurns(t *testing.T, runtime *decode.Runtime) (j runtimeChat) {
	chat := newRuntimeChat(t, runtime)
	j.calls = chat.RunTurn(decodetest.AtSecond(0), demo.Turn{Results: []int{100, 700}})
	j.calls = append(j.calls, chat.RunTurn(decodetest.AtSecond(20), demo.Turn{Results: []int{100}})...)
	j.logs = append(j.logs, decodetest.DecodeLog(t, runtime, readLines(t, chat.LogPath())...))
	chat.Reset(decodetest.AtSecond(30))
	j.calls = append(j.calls, chat.RunTurn(decodetest.AtSecond(40), demo.Turn{Results: []int{300}})...)
	j.logs = append(j.logs, decodetest.DecodeLog(t, runtime, readLines(t, chat.LogPath())...))
	j.transcript = decodeTranscript(t, readLines(t, chat.Path()))
	return j
}

func TestMergeRuntimeLogs_ReplacesRows(t *testing.T) {
	forEachRuntime(t, func(t *testing.T, runtime *decode.Runtime) {
		j := writeThreeTurns(t, runtime)
		for _, log := range j.logs {
			decodetest.AssertEqual(t, "linked", slices.ContainsFunc(log.CorrelationIDs, func(id uint64) bool { return slices.Contains(j.transcript.CorrelationIDs, id) }), true)
		}
		j.transcript.Requests[1].Trigger = model.Cron
		before := fmt.Sprint(j)
		merged := session.MergeRuntimeLogs(j.transcript, append(j.logs, j.logs[0]))
		decodetest.AssertEqual(t, "usage", decodetest.ListUsage(merged), j.calls)
		decodetest.AssertEqual(t, "rows", decodetest.FindFlagged(merged, model.LogMissing), "[]")
		decodetest.AssertEqual(t, "resets", decodetest.FindFlagged(merged, model.AfterReset), "[5]")
		decodetest.AssertEqual(t, "turns", decodetest.FindFlagged(merged, model.OpensTurn), "[0 3 5]")
		for i, call := range merged.Requests {
			decodetest.AssertEqual(t, "from cron", call.Trigger == model.Cron, i == 3 || i == 4)
			decodetest.AssertEqual(t, "api", merged.ModelRates[call.RatesIndex].API, j.transcript.ModelRates[0].API)
		}
		decodetest.AssertEqual(t, "arguments", fmt.Sprint(j), before)
		if reversed := session.MergeRuntimeLogs(j.transcript, []model.SessionRecords{j.logs[1], j.logs[0]}); !reflect.DeepEqual(reversed.Runs, merged.Runs) {
			t.Error("expected the same runs for either order of the logs")
		}
	})
}

func TestMergeRuntimeLogs_RetainsRowWithoutLog(t *testing.T) {
	forEachRuntime(t, func(t *testing.T, runtime *decode.Runtime) {
		j := writeThreeTurns(t, runtime)
		decodetest.AssertEqual(t, "without the first", decodetest.FindFlagged(session.MergeRuntimeLogs(j.transcript, j.logs[1:]), model.LogMissing), "[0 1]")
		merged := session.MergeRuntimeLogs(j.transcript, j.logs[:1])
		decodetest.AssertEqual(t, "without the second", decodetest.FindFlagged(merged, model.LogMissing), "[5]")
		decodetest.AssertEqual(t, "resets", decodetest.FindFlagged(merged, model.AfterReset), "[5]")
	})
}

func TestMergeRuntimeLogs_TurnInProgress(t *testing.T) {
	forEachRuntime(t, func(t *testing.T, runtime *decode.Runtime) {
		chat := newRuntimeChat(t, runtime)
		chat.RunTurn(decodetest.AtSecond(0), demo.Turn{})
		calls := 1
		chat.RunTurn(decodetest.AtSecond(20), demo.Turn{Results: []int{100, 100}, Wait: func(until model.Millis) {
			log := decodetest.DecodeLog(t, runtime, readLines(t, chat.LogPath())...)
			merged := session.MergeRuntimeLogs(decodeTranscript(t, readLines(t, chat.Path())), []model.SessionRecords{log})
			decodetest.AssertEqual(t, "calls", len(merged.Requests), calls)
			decodetest.AssertEqual(t, "in flight since", merged.PendingRequestTime, until.Add(-demo.CallDuration))
			calls++
		}})
	})
}

func TestMergeRuntimeLogs_ForkExcludesLaterCalls(t *testing.T) {
	forEachRuntime(t, func(t *testing.T, runtime *decode.Runtime) {
		j := writeThreeTurns(t, runtime)
		fork := j.transcript
		fork.IsFork = true
		fork.StartTime = decodetest.AtSecond(10)
		fork.Requests = fork.Requests[:1]
		decodetest.AssertEqual(t, "usage", decodetest.ListUsage(session.MergeRuntimeLogs(fork, j.logs[:1])), j.calls[:3])
	})
}

func TestMergeRuntimeLogs_CopyOfUnfinishedReply(t *testing.T) {
	fork := decodetest.DecodeLog(t, claudecode.Runtime, decodetest.FormatClaudeReply(1, "a", 1, ""))
	original := decodetest.DecodeLog(t, claudecode.Runtime, decodetest.FormatClaudeReply(1, "a", 1, ""), decodetest.FormatClaudeReply(2, "a", 480, ""))
	for _, logs := range [][]model.SessionRecords{{fork, original}, {original, fork}} {
		decodetest.AssertEqual(t, "usage", decodetest.ListUsage(session.MergeRuntimeLogs(model.SessionRecords{}, logs)), "[{3 480 0 9000}]")
	}
}

func TestMergeRuntimeLogs_AdoptedSession(t *testing.T) {
	prompt := func(second int) string {
		return decodetest.FormatClaudeRow(second, `"type":"user","message":{"content":"hello"}`)
	}
	log := decodetest.DecodeLog(t, claudecode.Runtime, prompt(0), decodetest.FormatClaudeReply(1, "a", 5, ""), prompt(1000), decodetest.FormatClaudeReply(1001, "b", 6, ""), decodetest.FormatClaudeReply(1900, "c", 7, ""))
	merged := session.MergeRuntimeLogs(model.SessionRecords{StartTime: decodetest.AtSecond(1901)}, []model.SessionRecords{log})
	decodetest.AssertEqual(t, "usage", decodetest.ListUsage(merged), "[{3 6 0 9000} {3 7 0 9000}]")
}

func TestTranscript_MirroredRows(t *testing.T) {
	row := func(item string, input int) string {
		return fmt.Sprintf(`{"type":"message","timestamp":"%v","message":{"role":"assistant","provider":"openai","model":"gpt-5.5",`+
			`"usage":{"input":%d},"stopReason":"stop","idempotencyKey":"codex-app-server:thread:turn:%s"}}`, decodetest.AtSecond(5), input, item)
	}
	transcript := decodeTranscript(t, []string{row("commentary:m1", 0), row("tool:c1:call", 0), row("assistant", 900)})
	decodetest.AssertEqual(t, "rows", decodetest.FindFlagged(transcript, model.LogMissing), "[0]")
	decodetest.AssertEqual(t, "requests", len(transcript.Requests), 1)
	decodetest.AssertEqual(t, "runtime", transcript.ModelRates[0].Runtime, model.Codex)
}

func TestDecodeEntry_ClaudeSessionBinding(t *testing.T) {
	log := decodetest.DecodeLog(t, claudecode.Runtime, decodetest.FormatClaudeReply(1, "a", 5, ""))
	for _, binding := range []string{
		`"cliSessionBindings":{"claude-cli":{"sessionId":"s"}}`, `"cliSessionIds":{"claude-cli":"s"}`, `"claudeCliSessionId":"s"`,
	} {
		entry, err := decode.DecodeEntry("key", []byte(`{"outputTokens":1,`+binding+`}`))
		if err != nil || !slices.Contains(log.CorrelationIDs, entry.CorrelationID) || entry.Runtime != model.ClaudeCode || entry.Output != 0 {
			t.Errorf("%s: entry = %+v (error %v), expected the log's correlation ID and no output", binding, entry, err)
		}
	}
}

func TestMergeRuntimeLogs_InterleavedThreads(t *testing.T) {
	thread := func(id string, seconds ...int) model.SessionRecords {
		lines := []string{decodetest.FormatCodexRow(0, "session_meta", fmt.Sprintf(`"id":%q,"base_instructions":{"text":%[1]q}`, id))}
		for _, second := range seconds {
			lines = append(lines, decodetest.FormatCodexRow(second, "event_msg", `"type":"task_started"`), decodetest.FormatRecordRow(second+1))
		}
		return decodetest.DecodeLog(t, codex.Runtime, lines...)
	}
	a, b := thread("a", 10, 30, 40, 60, 70), thread("b", 20, 50)
	decodetest.AssertEqual(t, "runs that a log keeps", len(a.Runs), 2)
	var order string
	for _, run := range session.MergeRuntimeLogs(model.SessionRecords{}, []model.SessionRecords{a, b}).Runs {
		order += map[uint64]string{a.Runs[0].System: "a", b.Runs[0].System: "b"}[run.System]
	}
	decodetest.AssertEqual(t, "prompts", order, "abaabaa")
}

func TestInheritPayer_ClaudeSubagent(t *testing.T) {
	parent := decodetest.DecodeLog(t, claudecode.Runtime, `{"type":"api-request-route","credential":"key"}`, decodetest.FormatClaudeReply(1, "a", 5, ""))
	child := decodetest.DecodeLog(t, claudecode.Runtime, decodetest.FormatClaudeReply(2, "b", 5, `,"isSidechain":true,"agentId":"7"`))
	decodetest.AssertEqual(t, "ids", []string{child.SessionID, child.Parent}, "[agent-7 s]")
	decodetest.AssertEqual(t, "payer", session.InheritPayer(session.MergeRuntimeLogs(model.SessionRecords{}, []model.SessionRecords{child}), parent).ModelRates[0].Payer, model.PayerKey)
	decodetest.AssertEqual(t, "the log's own payer", child.ModelRates[0].Payer, model.PayerUnknown)
}
