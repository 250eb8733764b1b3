package evidence

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/model"
)

const traceStartTime = model.Millis(1_790_000_000_000)

// formatRequestLine returns the trace line of a request of session, offset after traceStartTime. Its system prompt
// is the text of offset.
func formatRequestLine(session string, offset time.Duration) string {
	return fmt.Sprintf(`{"ts":"%v","seq":2,"stage":"stream:context","runId":"run","sessionId":%q,"system":"%v"}`+"\n", traceStartTime.Add(offset), session, offset)
}

func writeTrace(t *testing.T, file *TraceFile, text string) {
	t.Helper()
	if err := os.WriteFile(file.Path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func newTraceFile(t *testing.T, text string) *TraceFile {
	t.Helper()
	file := &TraceFile{Path: filepath.Join(t.TempDir(), "cache-trace.jsonl")}
	writeTrace(t, file, text)
	if _, changed := file.Follow(0); !changed || file.ReadError != nil {
		t.Fatalf("first Follow: changed = %t, error = %v, expected true and no error", changed, file.ReadError)
	}
	return file
}

func TestFollow_TracksFileChanges(t *testing.T) {
	first, second, third := formatRequestLine("a", 0), formatRequestLine("b", time.Second), formatRequestLine("c", 2*time.Second)
	type result struct {
		changed, affectsAll, hasError   bool
		updatedSessions, activeSessions string
	}
	for name, test := range map[string]struct {
		// The file is deleted if text is empty, and not written if text is unchanged.
		text     string
		until    model.Millis
		expected result
	}{
		"no change":           {text: first + second, expected: result{activeSessions: "ab"}},
		"append":              {text: first + second + third, expected: result{changed: true, updatedSessions: "c", activeSessions: "abc"}},
		"append after until":  {text: first + second + third, until: traceStartTime.Add(time.Second), expected: result{changed: true, activeSessions: "ab"}},
		"incomplete line":     {text: first + second + third[:len(third)-5], expected: result{changed: true, activeSessions: "ab"}},
		"invalid line":        {text: first + second + "{,\n" + third, expected: result{changed: true, hasError: true, updatedSessions: "c", activeSessions: "abc"}},
		"expired activity":    {text: first + second + formatRequestLine("c", 25*time.Hour), expected: result{changed: true, updatedSessions: "c", activeSessions: "c"}},
		"truncate":            {text: first, expected: result{changed: true, affectsAll: true, updatedSessions: "a", activeSessions: "a"}},
		"truncate and regrow": {text: strings.Repeat(third, 3), expected: result{changed: true, affectsAll: true, updatedSessions: "c", activeSessions: "c"}},
		"delete":              {expected: result{changed: true, affectsAll: true}},
	} {
		t.Run(name, func(t *testing.T) {
			file := newTraceFile(t, first+second)
			if test.text == "" {
				if err := os.Remove(file.Path); err != nil {
					t.Fatal(err)
				}
			} else if test.text != first+second {
				writeTrace(t, file, test.text)
			}
			update, changed := file.Follow(test.until)
			actual := result{
				changed: changed, affectsAll: update.AffectsAll, hasError: file.ReadError != nil,
				updatedSessions: strings.Join(slices.Sorted(maps.Keys(update.Sessions)), ""),
				activeSessions:  strings.Join(slices.Sorted(maps.Keys(file.Activities)), ""),
			}
			if actual != test.expected {
				t.Errorf("Follow = %+v, expected %+v", actual, test.expected)
			}
		})
	}
}

// findSystemPrompts returns the system prompt that file has for each call of session "a" at callOffsets, or "none".
func findSystemPrompts(t *testing.T, file *TraceFile, callOffsets ...time.Duration) string {
	t.Helper()
	session := &model.Session{SessionID: model.SessionID{ID: "a"}}
	for _, offset := range callOffsets {
		session.Calls = append(session.Calls, model.Call{Request: &model.Request{Time: traceStartTime.Add(offset)}})
	}
	prompts := slices.Repeat([]string{"none"}, len(callOffsets))
	for i := range session.Calls {
		structure, err := file.FindRequest(model.CallRef{Session: session, Index: i}, false)
		if err != nil {
			t.Fatal(err)
		} else if structure != nil {
			prompts[i] = structure.SystemText
		}
	}
	return strings.Join(prompts, " ")
}

func TestFindRequest_MatchesNearestCall(t *testing.T) {
	type offsets = []time.Duration
	const second = time.Second
	for name, test := range map[string]struct {
		lines, calls offsets
		expected     string
	}{
		"a line for each call":              {offsets{10 * second, 12 * second}, offsets{10 * second, 12 * second}, "10s 12s"},
		"line belongs to the previous call": {offsets{10 * second}, offsets{10 * second, 12 * second}, "10s none"},
		"line belongs to the next call":     {offsets{12 * second}, offsets{10 * second, 12 * second}, "none 12s"},
		"nearest of three lines":            {offsets{8 * second, 9 * second, 12 * second}, offsets{10 * second}, "9s"},
		"line at the drift limit":           {offsets{7 * second}, offsets{10 * second}, "7s"},
		"lines beyond the drift limit":      {offsets{6 * second, 14 * second}, offsets{10 * second}, "none"},
		"line of another session":           {nil, offsets{0}, "none"},
	} {
		t.Run(name, func(t *testing.T) {
			text := formatRequestLine("other", 0)
			for _, offset := range test.lines {
				text += formatRequestLine("a", offset)
			}
			if actual := findSystemPrompts(t, newTraceFile(t, text), test.calls...); actual != test.expected {
				t.Errorf("system prompts = %q, expected %q", actual, test.expected)
			}
		})
	}
}

func TestFindRequest_SeeksInLargeFile(t *testing.T) {
	var text strings.Builder
	padding := strings.Repeat(" ", minSeekStep/8) + "\n"
	for minute := range 41 {
		text.WriteString(formatRequestLine("a", time.Duration(minute)*time.Minute) + padding)
	}
	const expected = "0s 8m0s 23m0s 40m0s"
	if actual := findSystemPrompts(t, newTraceFile(t, text.String()), 0, 8*time.Minute, 23*time.Minute, 40*time.Minute); actual != expected {
		t.Errorf("system prompts = %q, expected %q", actual, expected)
	}
}
