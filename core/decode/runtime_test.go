package decode_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/decode/claudecode"
	"github.com/warmtop/warmtop/core/decode/decodetest"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/store"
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

// writeTwoTurns returns the lines and usage of a log with five calls.
func writeTwoTurns(t testing.TB, runtime *decode.Runtime) (lines []string, calls []model.Usage) {
	chat := newRuntimeChat(t, runtime)
	calls = chat.RunTurn(decodetest.AtSecond(0), demo.Turn{Results: []int{100, 700}})
	chat.Thinking = "high"
	chat.Compact(decodetest.AtSecond(30))
	calls = append(calls, chat.RunTurn(decodetest.AtSecond(60), demo.Turn{Heartbeat: true, Results: []int{100}})...)
	return readLines(t, chat.LogPath()), calls
}

func TestLogDecoder_CallsAndFlags(t *testing.T) {
	forEachRuntime(t, func(t *testing.T, runtime *decode.Runtime) {
		lines, calls := writeTwoTurns(t, runtime)
		log := decodetest.DecodeLog(t, runtime, lines...)
		decodetest.AssertEqual(t, "usage", decodetest.ListUsage(log), calls)
		decodetest.AssertEqual(t, "turns", decodetest.FindFlagged(log, model.OpensTurn), "[0 3]")
		decodetest.AssertEqual(t, "compactions", decodetest.FindFlagged(log, model.AfterCompaction), "[3]")
		decodetest.AssertEqual(t, "thinking changes", decodetest.FindFlagged(log, model.AfterThinkingChange), "[3]")
		second := log.Requests[1]
		decodetest.AssertEqual(t, "start", second.Time, decodetest.LogStartTime.Add(demo.CallDuration))
		decodetest.AssertEqual(t, "end", second.End(), decodetest.LogStartTime.Add(2*demo.CallDuration))
		decodetest.AssertEqual(t, "tools asked for", log.GetToolNames(second.ToolListKey), "[read]")
		decodetest.AssertEqual(t, "trigger", log.Requests[4].Trigger, model.Heartbeat)
		decodetest.AssertEqual(t, "tools offered", log.GetToolNames(uint32(log.Runs[0].ToolNames)), "[browser edit exec message read web_search write]")
		decodetest.AssertEqual(t, "started by OpenClaw", log.IsStartedByOpenClaw, true)
		decodetest.AssertEqual(t, "in flight", log.PendingRequestTime, model.Millis(0))
		if text := fmt.Sprintf("%+v", log); strings.Contains(text, "tide table") {
			t.Errorf("expected no conversation text in %s", text)
		}
	})
}

func TestLogDecoder_ResumesAtAnyLine(t *testing.T) {
	forEachRuntime(t, func(t *testing.T, runtime *decode.Runtime) {
		lines, _ := writeTwoTurns(t, runtime)
		complete := decodetest.DecodeLog(t, runtime, lines...)
		for cut := range lines {
			previous := decodetest.DecodeLog(t, runtime, lines[:cut]...)
			resumed, _ := decodetest.DecodeLines(runtime.NewDecoder([]model.SessionRecords{previous}, nil), lines[cut:])
			if !reflect.DeepEqual(resumed, complete) || !reflect.DeepEqual(previous, decodetest.DecodeLog(t, runtime, lines[:cut]...)) {
				t.Fatalf("resuming at line %d: expected the same records, and the earlier ones unchanged", cut+1)
			}
		}
	})
}

// The decoders are optimized for the standard row layout, but must not depend on it.
func TestLogDecoder_IndependentOfKeyOrder(t *testing.T) {
	forEachRuntime(t, func(t *testing.T, runtime *decode.Runtime) {
		lines, _ := writeTwoTurns(t, runtime)
		expected := decodetest.DecodeLog(t, runtime, lines...)
		for i, line := range lines {
			var row map[string]any
			if err := json.Unmarshal([]byte(line), &row); err != nil {
				t.Fatal(err)
			}
			sorted, _ := json.MarshalIndent(row, "", " ")
			lines[i] = strings.ReplaceAll(string(sorted), "\n", "")
		}
		actual := decodetest.DecodeLog(t, runtime, lines...)
		decodetest.AssertEqual(t, "requests", actual.Requests, expected.Requests)
		decodetest.AssertEqual(t, "links", actual.CorrelationIDs, expected.CorrelationIDs)
		decodetest.AssertEqual(t, "quotas", actual.Quotas, expected.Quotas)
		decodetest.AssertEqual(t, "tools", actual.Runs[0].ToolNames, expected.Runs[0].ToolNames)
	})
}

func TestLogDecoder_CorruptLineIsIsolated(t *testing.T) {
	forEachRuntime(t, func(t *testing.T, runtime *decode.Runtime) {
		lines, calls := writeTwoTurns(t, runtime)
		for i, line := range lines[:len(lines)-1] {
			without, _ := decodetest.DecodeLines(runtime.NewDecoder(nil, nil), slices.Delete(slices.Clone(lines), i, i+1))
			cut := strings.TrimRight(line[:len(line)*3/4], "}")
			corruptions := [][]string{{cut, lines[i+1]}, {"\x01 not a row", lines[i+1]}}
			if lines[i+1][:12] == lines[0][:12] {
				corruptions = append(corruptions, []string{cut + lines[i+1]})
			}
			for _, corruption := range corruptions {
				log, errs := decodetest.DecodeLines(runtime.NewDecoder(nil, nil), slices.Replace(slices.Clone(lines), i, i+2, corruption...))
				if len(errs) != 1 || !slices.Equal(decodetest.ListUsage(log), decodetest.ListUsage(without)) || len(log.Requests) < len(calls)-1 {
					t.Errorf("line %d: %d calls with errors %v, expected one error and at most one lost call", i+1, len(log.Requests), errs)
				}
			}
		}
		log, errs := decodetest.DecodeLines(runtime.NewDecoder(nil, nil), slices.Insert(lines, 3, `{"type":"hologram","payload":{}}`))
		decodetest.AssertEqual(t, "calls", decodetest.ListUsage(log), calls)
		decodetest.AssertEqual(t, "unknown row", errors.Is(errors.Join(errs...), decode.UnknownEventError("hologram")), true)
	})
}

func TestClaudeDecoder_UnfinishedReply(t *testing.T) {
	lines, _ := writeTwoTurns(t, claudecode.Runtime)
	first := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"stop_reason":null`) })
	decodetest.AssertEqual(t, "after one block", decodetest.FindFlagged(decodetest.DecodeLog(t, claudecode.Runtime, lines[:first+1]...), model.Unfinished), "[0]")
	decodetest.AssertEqual(t, "after all", decodetest.FindFlagged(decodetest.DecodeLog(t, claudecode.Runtime, lines...), model.Unfinished), "[]")
}

func FuzzLogs(f *testing.F) {
	f.Add(decodetest.FormatCodexRow(1, "event_msg", `"type":"token_count","info":{"last_token_usage":{"input_tokens":7}},`+
		`"rate_limits":{"primary":{"used_percent":1,"window_minutes":5,"resets_at":9}}`) + "\n" +
		decodetest.FormatCodexRow(2, "session_meta", `"id":"a","session_id":"b","dynamic_tools":[{"name":"n","tools":[{}]}]`) + "\n" +
		decodetest.FormatCodexRow(3, "response_item", `"type":"function_call","name":"n"`) + "\n" +
		decodetest.FormatCodexRow(4, "token_usage_record", `"usage":{"input_tokens":9,"cached_input_tokens":3}`))
	f.Add(decodetest.FormatClaudeRow(0, `"type":"user","message":{"content":"hi"}`) + "\n" + decodetest.FormatClaudeReply(1, "a", 1, "") + "\n" + decodetest.FormatClaudeReply(2, "a", 9, "") + "\n" +
		decodetest.FormatClaudeRow(3, `"type":"user","message":{"content":[{"tool_use_id":"t","content":"x"}]}`) + "\n" +
		decodetest.FormatClaudeRow(4, `"attachment":{"type":"prompt_snapshot","systemPrompt":[],"tools":[{"name":"n"}]},"type":"attachment"`))
	f.Fuzz(func(t *testing.T, text string) {
		for _, runtime := range session.Runtimes {
			log, _ := decodetest.DecodeLines(runtime.NewDecoder(nil, nil), strings.Split(text, "\n"))
			session.MergeQuotas(nil, &log.RuntimeMetadata, 0)
			merged := session.MergeRuntimeLogs(model.SessionRecords{}, []model.SessionRecords{log, log})
			for _, call := range merged.Requests {
				if call.Time <= 0 || call.DurationMillis < 0 || min(call.Input, call.Output, call.CacheRead, call.CacheWrite) < 0 ||
					int(call.RatesIndex) >= len(merged.ModelRates) {
					t.Errorf("call has a value out of range: %+v", call)
				}
			}
		}
	})
}

func BenchmarkDecoders(b *testing.B) {
	for _, runtime := range session.Runtimes {
		home := b.TempDir()
		const size = 8 << 20
		if _, err := demo.WriteLogs(home, runtime.Name, size, decodetest.LogStartTime); err != nil {
			b.Fatal(err)
		}
		logs := discovery.StoreLocation{Kind: discovery.RuntimeLogs, Runtime: runtime.Name, Path: filepath.Join(home, runtime.LogDirs[0])}.Open(store.Options{})
		sources := logs.ScanChanges(store.FullScan).Sources
		b.Run(runtime.Name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				for _, source := range sources {
					decoder := runtime.NewDecoder(nil, nil)
					if _, err := logs.Read(source, store.Cursor{}, store.UsageRows, func(line fileio.Line) bool { return decoder.DecodeLine(line.Data, 0) == nil }); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
