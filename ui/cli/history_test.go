package cli_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/model"
)

const (
	sessionsDir = ".openclaw/agents/main/sessions/"
	phoneKey    = "agent:main:whatsapp:direct:+15550100"
)

func (h *testHome) assertCallCount(label string, expected int, arguments ...string) {
	h.Helper()
	h.assertFields(label, h.runJSON(append([]string{"report"}, arguments...)...).getObject("total"), jsonObject{"calls": expected})
}

func (h *testHome) renameFile(oldName, newName string) {
	requireNoError(h.T, os.Rename(filepath.Join(h.dir, oldName), filepath.Join(h.dir, newName)))
}

// newHomeWithDeletedChat returns a home with one call on disk, and a later two of a chat that only the history has.
func newHomeWithDeletedChat(t *testing.T) *testHome {
	h := newTestHome(t)
	h.writeTranscript("existing", callSpec{write: 9000})
	h.writeTranscript("deleted", callSpec{minute: 30, write: 8000}, callSpec{minute: 59, write: 8001})
	h.writeFile(sessionsDir+"sessions.json", fmt.Sprintf(`{%q:{"sessionId":"deleted"}}`, phoneKey))
	h.assertContains(h.mustRun("status"), "15550100")
	h.writeFile(sessionsDir+"sessions.json", "{}")
	h.renameFile(sessionsDir+"deleted.jsonl", "outside.jsonl")
	return h
}

// listFilesContaining returns the files under the home directory that contain text.
func (h *testHome) listFilesContaining(text string) (paths []string) {
	requireNoError(h.T, filepath.WalkDir(h.dir, func(path string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); !entry.IsDir() && strings.Contains(string(data), text) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestHistory_DeletedChatIsNotCurrent(t *testing.T) {
	h := newHomeWithDeletedChat(t)
	for _, label := range []string{"without its file", "as OpenClaw's archive"} {
		h.assertCallCount(label, 3)
		if cards := h.runJSON("status").getList("sessions"); len(cards) != 1 || strings.Contains(h.mustRun("status"), "15550100") {
			t.Errorf("%s: cards = %v, expected only the existing session", label, cards)
		}
		h.writeFile(sessionsDir+"deleted.jsonl.deleted.2026-10-05T10-00-00.000Z", h.readFile("outside.jsonl"))
	}
}

func TestHistory_OnlyDeletedSessions(t *testing.T) {
	h := newHomeWithDeletedChat(t)
	h.renameFile(sessionsDir+"existing.jsonl", "outside.jsonl")
	for _, command := range []string{"status", "context"} {
		h.assertContains(h.mustRun(command), "No current session")
	}
}

func TestHistory_SettingsApplyFromTheirSaveTime(t *testing.T) {
	h := newTestHome(t)
	h.writeTranscript("s", generateCalls(4, func(i int) callSpec { return callSpec{minute: float64(15 * i), write: 50_000} })...)
	for _, version := range []struct {
		mode, retention string
		savedAt         model.Millis
	}{{"api_key", "short", atMinute(10)}, {"oauth", "long", atMinute(20)}} {
		h.writeGatewayConfig(fmt.Sprintf(`auth: {profiles: {a: {provider: "anthropic", mode: %q}}}, agents: {list: [{id: "main", params: {cacheRetention: %q}}]}`,
			version.mode, version.retention))
		requireNoError(t, os.Chtimes(filepath.Join(h.dir, ".openclaw", "openclaw.json"), time.Time{}, version.savedAt.Time()))
		h.mustRun("report")
	}
	// The third call follows one that was cached for five minutes.
	if actual, expected := joinField(h.runJSONLines("calls"), "cause"), "cold-start ttl-expired ttl-expired unexplained"; actual != expected {
		t.Errorf("causes = %s, expected %s", actual, expected)
	}
	h.assertFields("the total", h.runJSON("report").getObject("total"), jsonObject{"subscriptionCalls": 2, "costUsd": 2 * (50_000*6.25 + 100*25) / 1e6})
	h.assertFields("an earlier card", h.getFirstCard("--at", atMinute(16).String()), jsonObject{"ttlSeconds": 300})
	h.assertContains(h.mustRun("doctor"), "subscription", "long")
}

func TestHistory_FollowsTheGateway(t *testing.T) {
	h := newHomeWithDeletedChat(t)
	stateDir := filepath.Join(h.dir, ".openclaw")
	h.assertCallCount("as a PATH", 3, stateDir)

	requireNoError(t, os.CopyFS(filepath.Join(h.dir, "copy"), os.DirFS(stateDir)))
	before := h.readFile(".local/state/warmtop/history.sqlite")
	if h.assertCallCount("a copy", 1, filepath.Join(h.dir, "copy")); h.readFile(".local/state/warmtop/history.sqlite") != before {
		t.Error("expected a copy to leave the history unchanged")
	}
	h.renameFile("copy", ".openclaw-work")
	h.assertCallCount("a copy that is a profile", 3, "--profile", "work")
	h.assertCallCount("its original", 3)
	requireNoError(t, os.RemoveAll(filepath.Join(h.dir, ".openclaw-work")))

	h.renameFile(".openclaw", "moved")
	h.writeUserConfig("paths: ~/moved")
	h.assertCallCount("after a move", 3)
	h.renameFile("moved/agents/main", "moved/agents/support")
	h.assertCallCount("after an agent's rename", 3, "--agent", "support")
	h.assertCallCount("all agents", 3)
}

func TestHistory_Disabled(t *testing.T) {
	h := newTestHome(t)
	h.writeUserConfig("history: false")
	h.writeTranscript("a", callSpec{write: 9000})
	h.writeTranscript("b", callSpec{minute: 1, write: 8000})
	h.assertCallCount("with both files", 2, "--hide")
	h.renameFile(sessionsDir+"b.jsonl", "outside.jsonl")
	h.assertCallCount("with one file", 1)
	if _, err := os.Stat(filepath.Join(h.dir, ".local")); err == nil {
		t.Error("expected no state directory")
	}
}

func TestForget_RemovesSelection(t *testing.T) {
	for name, test := range map[string]struct {
		arguments     []string
		stdin         string
		expectedCount int
		expectedText  string
	}{
		"session":       {[]string{"--session", phoneKey, "--yes"}, "", 1, "Forgot 2 calls in 1 session"},
		"agent":         {[]string{"--agent", "main"}, "y\n", 1, "Forgot 3 calls in 2 sessions"},
		"part of chat":  {[]string{"--until", atMinute(40).String(), "-y"}, "", 2, "Forgot 2 calls in 2 sessions"},
		"declined":      {[]string{"--agent", "main"}, "n\n", 3, "nothing was forgotten"},
		"no answer":     {[]string{"--agent", "main"}, "", 3, "nothing was forgotten"},
		"no match":      {[]string{"--agent", "other"}, "", 3, "No session in the history matches"},
		"no selection":  {[]string{"--yes"}, "", 3, "forget needs"},
		"other filters": {[]string{"--agent", "main", "--since", "1d", "--yes"}, "", 3, "forget takes only"},
	} {
		h := newHomeWithDeletedChat(t)
		h.stdin = test.stdin
		stdout, stderr, _ := h.runCommand(append([]string{"forget"}, test.arguments...)...)
		h.assertContains(stdout+stderr, test.expectedText)
		h.assertCallCount(name, test.expectedCount)
		if paths := h.listFilesContaining("15550100"); (paths == nil) != (test.expectedCount == 1) {
			t.Errorf("%s: the key is in %v", name, paths)
		}
	}
}

func TestForget_GatewayThatNoLongerExists(t *testing.T) {
	h := newHomeWithDeletedChat(t)
	h.renameFile(".openclaw", "gone")
	h.writeUserConfig("history: false")
	h.assertContains(h.mustRun("forget", filepath.Join(h.dir, ".openclaw"), "--until", "now", "--yes"), "Forgot 3 calls")
	if paths := h.listFilesContaining(".openclaw"); paths != nil {
		t.Errorf("the gateway's path is in %v", paths)
	}
}
