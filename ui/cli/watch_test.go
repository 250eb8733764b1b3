package cli_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/cli"
	"github.com/warmtop/warmtop/ui/format"
)

// startCommand runs a command until the test ends, and returns a function that waits for its next line on stdout
// or stderr.
func (h *testHome) startCommand(arguments ...string) (next func() string) {
	printed, output := io.Pipe()
	ctx, stop := context.WithTimeout(h.Context(), time.Minute)
	done := make(chan struct{})
	go func() {
		defer close(done)
		cli.Run(ctx, arguments, cli.Host{
			Stdout: output, Stderr: output, Env: map[string]string{"HOME": h.dir}, Now: func() model.Millis { return h.now },
		})
		_ = output.Close()
	}()
	h.Cleanup(func() {
		stop()
		_ = printed.Close()
		<-done
	})
	lines := bufio.NewScanner(printed)
	return func() string {
		h.Helper()
		if !lines.Scan() {
			h.Fatal("the command printed nothing more")
		}
		return lines.Text()
	}
}

func TestWatch_ReloadsConfigAndSurvivesErrors(t *testing.T) {
	t.Parallel()
	h := newThreeCallHome(t)
	h.writeUserConfig("budgets: {daily: 0.05}")
	next := h.startCommand("watch")
	h.assertContains(next(), `"kind":"over-budget"`, "above the budget of $0.05")
	h.writeUserConfig("budgets: {dayly: 1}")
	h.assertContains(next(), "line 1: unknown setting dayly", "stays in effect")
	h.writeUserConfig("budgets: {agents: {MAIN: 1}}\nprices: {anthropic: {input: 50, output: 250, cacheRead: 5, cacheWrite: 100}}")
	h.assertContains(next(), `"agent":"main"`, "main: $1.3", "above the budget of $1.00")
}

func TestCallsFollow_PrintsEachCallOnce(t *testing.T) {
	t.Parallel()
	h := newTestHome(t)
	h.now = atMinute(100_000)
	calls := []callSpec{{input: 1}, {minute: 3000, input: 2}}
	h.writeTranscript("s", calls...)
	next := h.startCommand("calls", "--follow", "--json")
	h.assertContains(next(), `"input":1,`)
	h.assertContains(next(), `"input":2,`)
	for _, input := range []int{3, 4, 5} {
		calls = append(calls, callSpec{minute: float64(2000 * input), input: input})
		h.writeTranscript("s", calls...)
		if line := next(); !strings.Contains(line, `"input":`+format.Count(input)+",") {
			t.Fatalf("call %d is %s", input, line)
		}
	}
}

func TestWatch_AlertHasOriginAndIsRedacted(t *testing.T) {
	t.Parallel()
	h := newTestHome(t)
	h.writeUserConfig("alerts: {breakUsd: 0.01}\nbudgets: {agents: {alice: 0.01}}")
	chat := h.newGateway(demo.Options{Agents: []demo.Agent{{ID: "alice", Model: demo.Opus, Retention: model.Short}}}).NewChat("alice", "main")
	chat.RunTurn(atMinute(59), demo.Turn{Edit: "USER.md", Results: []int{10}})
	chat.Files["USER.md"] = "Likes tide tables."
	chat.RunTurn(atMinute(60.1), demo.Turn{})
	next := h.startCommand("watch", "--hide")
	alerts := next() + next()
	h.assertContains(alerts, `"origin":"workspace-edit"`, ": the agent rewrote USER.md; the break lost $", `"kind":"over-budget"`)
	if strings.Contains(alerts, "alice") {
		t.Errorf("the agent is named in %s", alerts)
	}
}
