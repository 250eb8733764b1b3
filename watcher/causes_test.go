package watcher_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/internal/property"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/watcher"
)

// breakInjectors maps each cause to a function that produces it and returns the idle time before the next turn.
var breakInjectors = map[model.Cause]func(g *demo.Gateway, chat *demo.Chat, now model.Millis) time.Duration{
	model.Healthy: afterOneMinute(func(*demo.Chat) {}),
	model.Compaction: func(_ *demo.Gateway, chat *demo.Chat, now model.Millis) time.Duration {
		chat.Compact(now.Add(20 * time.Second))
		return time.Minute
	},
	model.ModelChange:    afterOneMinute(func(chat *demo.Chat) { chat.Model = demo.Sonnet }),
	model.TTLExpired:     func(*demo.Gateway, *demo.Chat, model.Millis) time.Duration { return 6 * time.Minute },
	model.ToolsChange:    afterOneMinute(func(chat *demo.Chat) { chat.Tools = chat.Tools[1:] }),
	model.SystemPrefix:   afterOneMinute(func(chat *demo.Chat) { chat.Files["SOUL.md"] += "Mention the tide.\n" }),
	model.SystemSuffix:   afterOneMinute(func(chat *demo.Chat) { chat.Suffix += "unread: 1\n" }),
	model.ThinkingChange: afterOneMinute(func(chat *demo.Chat) { chat.Thinking = "high" }),
	model.HistoryEdit:    afterOneMinute(func(chat *demo.Chat) { chat.PruneResult() }),
	model.Unexplained:    func(g *demo.Gateway, _ *demo.Chat, _ model.Millis) time.Duration { g.Evict(); return time.Minute },
}

func afterOneMinute(change func(*demo.Chat)) func(*demo.Gateway, *demo.Chat, model.Millis) time.Duration {
	return func(_ *demo.Gateway, chat *demo.Chat, _ model.Millis) time.Duration {
		change(chat)
		return time.Minute
	}
}

func findSession(t interface{ Fatalf(string, ...any) }, sessions []*model.Session, chat *demo.Chat) *model.Session {
	i := slices.IndexFunc(sessions, func(session *model.Session) bool { return session.ID == chat.ID })
	if i < 0 {
		t.Fatalf("%s : expected a session in the snapshot", chat.Key)
	}
	return sessions[i]
}

func TestLoad_ClassifiesInjectedCause(t *testing.T) {
	root, runs := t.TempDir(), 0
	property.Check(t, func(t *rapid.T) {
		runs++
		dir := fmt.Sprint(root, "/", runs)
		hasTrace := rapid.Bool().Draw(t, "traced")
		gateway := demo.New(dir, demo.Options{
			Agents:     testAgents,
			SQLite:     rapid.Bool().Draw(t, "sqlite"),
			Trace:      hasTrace,
			Trajectory: !hasTrace || rapid.Bool().Draw(t, "trajectory"),
		})
		cause := model.Cause(rapid.IntRange(0, int(model.Unexplained)).Filter(func(n int) bool {
			return breakInjectors[model.Cause(n)] != nil
		}).Draw(t, "cause"))
		chat := gateway.NewChat("main", "main")
		other := gateway.NewChat("research", "main")
		now := startTime
		other.Model = demo.Opus
		runTurns := func(turns int) (calls int) {
			for range turns {
				now = now.Add(time.Duration(rapid.IntRange(10, 140).Draw(t, "seconds")) * time.Second)
				calls += len(chat.RunTurn(now, demo.Turn{Results: rapid.SliceOfN(rapid.IntRange(1, 4000), 0, 3).Draw(t, "results"), Fail: rapid.IntRange(0, 9).Draw(t, "fail") == 0 && turns == 1}))
				other.RunTurn(now.Add(3*time.Second), demo.Turn{})
			}
			return calls
		}
		before := len(chat.RunTurn(now, demo.Turn{Results: []int{3000, 3000}})) + runTurns(rapid.IntRange(0, 3).Draw(t, "before"))
		now = now.Add(breakInjectors[cause](gateway, chat, now))
		chat.RunTurn(now, demo.Turn{})
		runTurns(rapid.IntRange(0, 2).Draw(t, "after"))
		if err := gateway.Close(); err != nil {
			t.Fatal(err)
		}
		for i, call := range findSession(t, loadPaths(dir).Sessions, chat).Calls {
			if expected := map[int]model.Cause{0: model.ColdStart, before: cause}[i]; call.Cause != expected {
				t.Fatalf("call %d: cause = %q, expected %q", i, call.Cause, expected)
			}
		}
	})
}

// explainLastCall explains the newest call of the newest session in dir.
func explainLastCall(dir string) present.Explanation {
	reader := watcher.New(newOptions(dir))
	defer reader.Close()
	session := reader.Load(watcher.SessionQuery{NeedsCauses: true}).Sessions[0]
	return present.Explain(reader.Explain(model.CallRef{Session: session, Index: len(session.Calls) - 1})[0])
}

func simulateTwoTurns(t *testing.T, options demo.Options, change func(*demo.Chat)) *demo.Gateway {
	options.Agents = testAgents
	gateway := demo.New(t.TempDir(), options)
	chat := gateway.NewChat("main", "main")
	chat.RunTurn(startTime, demo.Turn{Results: []int{3000, 3000}})
	change(chat)
	chat.RunTurn(startTime.Add(time.Minute), demo.Turn{})
	requireNoError(t, gateway.Close())
	return gateway
}

func TestExplain_Summaries(t *testing.T) {
	for expected, change := range map[string]func(*demo.Chat){
		"SOUL.md changed":                     func(chat *demo.Chat) { chat.Files["SOUL.md"] += "More.\n" },
		"end of system prompt changed":        func(chat *demo.Chat) { chat.Suffix += "time: noon\n" },
		"tools: removed browser; added radio": func(chat *demo.Chat) { chat.Tools[0] = "radio" },
		"tools reordered":                     func(chat *demo.Chat) { slices.Reverse(chat.Tools) },
		"tool result pruned":                  func(chat *demo.Chat) { chat.PruneResult() },
		"thinking off → high":                 func(chat *demo.Chat) { chat.Thinking = "high" },
	} {
		if actual := explainLastCall(simulateTwoTurns(t, demo.Options{Trace: true}, change).Dir); actual.Summary != expected ||
			actual.Certainty.Value != "proven" || actual.Fix == "" {
			t.Errorf("expected %q, got %+v", expected, actual)
		}
	}
}

func rewriteTrace(t *testing.T, gateway *demo.Gateway, edit func(line []byte) []byte) {
	var lines [][]byte
	for line := range bytes.Lines(readFile(t, gateway.TracePath())) {
		lines = append(lines, edit(line))
	}
	writeFile(t, gateway.TracePath(), bytes.Join(lines, nil))
}

func TestExplain_InfersFileFromModificationTime(t *testing.T) {
	gateway := simulateTwoTurns(t, demo.Options{Trace: true}, func(chat *demo.Chat) { chat.Files["SOUL.md"] += "More.\n" })
	rewriteTrace(t, gateway, func(line []byte) []byte {
		return []byte(strings.NewReplacer(`"system":`, `"a":`, `"systemDigest":`, `"b":`, `"messages":`, `"c":`).Replace(string(line)))
	})
	// Daily notes are not part of the prompt, so saving one explains nothing.
	for _, name := range []string{"SOUL.md", "memory/2026-10-05.md"} {
		path := filepath.Join(gateway.Dir, "workspace", name)
		writeFile(t, path, []byte("x"))
		requireNoError(t, os.Chtimes(path, time.Time{}, startTime.Add(30*time.Second).Time()))
	}
	if actual := explainLastCall(gateway.Dir); actual.Cause != model.SystemPrefix || actual.Summary != "SOUL.md likely changed" {
		t.Errorf("got %+v", actual)
	}
}

func TestLoad_CorruptTraceKeepsCalls(t *testing.T) {
	for name, corrupt := range map[string]func([]byte) []byte{
		"cut":           func(line []byte) []byte { return append(line[:len(line)/2:len(line)/2], '\n') },
		"unknown stage": func(line []byte) []byte { return bytes.ReplaceAll(line, []byte(`"stage":"`), []byte(`"stage":"new:`)) },
		"redacted":      func([]byte) []byte { return []byte("\"[Oversized diagnostic JSON redacted]\"\n") },
	} {
		gateway := simulateTwoTurns(t, demo.Options{Trace: true}, func(chat *demo.Chat) { chat.Tools = nil })
		rewriteTrace(t, gateway, corrupt)
		if calls := loadPaths(gateway.Dir).Sessions[0].Calls; len(calls) != 4 || calls[3].Cause != model.Unexplained {
			t.Errorf("%s: got %+v", name, calls)
		}
	}
}

func TestExplain_SuggestsTraceWithoutEvidence(t *testing.T) {
	actual := explainLastCall(simulateTwoTurns(t, demo.Options{}, func(chat *demo.Chat) { chat.Tools = nil }).Dir)
	if actual.Cause != model.Unexplained || !strings.Contains(actual.MoreEvidence, "diagnostics.cacheTrace.enabled") {
		t.Errorf("got %+v", actual)
	}
}

func TestFollow_ComparesSuccessivePromptReports(t *testing.T) {
	gateway := demo.New(t.TempDir(), demo.Options{Agents: testAgents, Reports: true})
	chat := gateway.NewChat("main", "main")
	chat.RunTurn(startTime, demo.Turn{Results: []int{3000}})
	reader := watcher.New(newOptions(gateway.Dir))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var edit sync.Once
	summary := ""
	reader.Follow(ctx, func(snapshot *session.Snapshot) {
		edit.Do(func() {
			chat.Files["USER.md"] += "Likes tea.\n"
			chat.RunTurn(startTime.Add(time.Minute), demo.Turn{})
		})
		if session := snapshot.Sessions[0]; session.LastCall().Cause == model.SystemPrefix {
			summary = present.Explain(reader.Explain(model.CallRef{Session: session, Index: 2})[0]).Summary
			stop()
		}
	})
	if summary != "USER.md changed" {
		t.Errorf("got %q", summary)
	}
}
