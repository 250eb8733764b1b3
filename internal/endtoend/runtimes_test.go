//go:build unix

package endtoend_test

import (
	"encoding/json"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

func forEachRuntime(t *testing.T, test func(t *testing.T, home string, chat *demo.Chat)) {
	for runtime, modelID := range map[string]string{model.Codex: demo.GPT, model.ClaudeCode: demo.Opus} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			gateway := demo.New(filepath.Join(home, ".openclaw"), demo.Options{
				UserHome: home, Agents: []demo.Agent{{ID: "main", Model: modelID, Retention: model.Short, Runtime: runtime}},
			})
			test(t, home, gateway.NewChat("main", "main"))
			requireNoError(t, gateway.Close())
		})
	}
}

func TestDashboard_ShowsRuntimeCallsDuringTurn(t *testing.T) {
	forEachRuntime(t, func(t *testing.T, home string, chat *demo.Chat) {
		chat.RunTurn(currentTime().Add(-time.Minute), demo.Turn{})
		screen := startTerminal(t, newCommand(home), color.Black)
		requireNoError(t, screen.WaitForText("cold start"))
		for _, age := range []time.Duration{40 * time.Second, 20 * time.Second} {
			var read int64
			chat.RunTurn(currentTime().Add(-age), demo.Turn{Results: []int{3000, 2000, 1000}, OnCallLogged: func(call model.Usage) {
				writtenAt := time.Now()
				read += call.CacheRead
				requireNoError(t, screen.WaitForText(format.Count(read)))
				t.Logf("shown after %v", time.Since(writtenAt))
			}})
			// The next turn has a new log, which no OpenClaw file references until the turn ends.
			chat.Reset(currentTime().Add(5*time.Second - age))
		}
	})
}

type printedCall struct {
	model.Usage
	Cause, Runtime string
}

func listCalls(t *testing.T, home string, paths ...string) (usages []model.Usage, causes []string) {
	t.Helper()
	output, err := newCommand(home, append([]string{"calls", "--json", "--no-index"}, paths...)...).Output()
	requireNoError(t, err)
	for line := range strings.Lines(string(output)) {
		var call printedCall
		requireNoError(t, json.Unmarshal([]byte(line), &call))
		if call.Runtime == "" {
			t.Errorf("expected a runtime in %s", line)
		}
		usages = append(usages, call.Usage)
		causes = append(causes, call.Cause)
	}
	return usages, causes
}

func TestCalls_RuntimeCallsCountedOnce(t *testing.T) {
	forEachRuntime(t, func(t *testing.T, home string, chat *demo.Chat) {
		timestamp := currentTime().Add(-time.Hour)
		expected := chat.RunTurn(timestamp, demo.Turn{Results: []int{3000}})
		first := chat.LogPath()
		chat.Tools = chat.Tools[1:]
		expected = append(expected, chat.RunTurn(timestamp.Add(time.Minute), demo.Turn{})...)
		chat.Reset(timestamp.Add(2 * time.Minute))
		expected = append(expected, chat.RunTurn(timestamp.Add(3*time.Minute), demo.Turn{Results: []int{500}})...)
		runtimeHome := map[string]string{model.Codex: ".openclaw/agents/main/agent/codex-home", model.ClaudeCode: ".claude"}[chat.Runtime]
		standaloneTotals, err := demo.WriteLogs(filepath.Join(home, runtimeHome), chat.Runtime, 1, currentTime())
		requireNoError(t, err)

		actual, causes := listCalls(t, home)
		if !slices.Equal(actual, expected) || !slices.Equal(causes, []string{"cold-start", "", "tools", "cold-start", ""}) {
			t.Errorf("calls = %v with causes %q, expected %v", actual, causes, expected)
		}
		if actual, _ := listCalls(t, home, filepath.Join(home, runtimeHome)); len(actual) != len(expected)+standaloneTotals.Calls {
			t.Errorf("the runtime home alone has %d calls, expected %d", len(actual), len(expected)+standaloneTotals.Calls)
		}
		requireNoError(t, os.Remove(first))
		if actual, causes := listCalls(t, home); len(actual) != len(expected)-1 || causes[1] != "" {
			t.Errorf("without the first log: calls = %v with causes %q, expected one call fewer and no break", actual, causes)
		}
	})
}
