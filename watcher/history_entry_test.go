//go:build unix

package watcher_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/internal/demo"
)

func TestHistory_DeletedSessionOwnsLogLinkedByEntry(t *testing.T) {
	h := newHistoryFixture(t)
	gateway := demo.New(h.getStateDir(), demo.Options{Agents: runtimeAgents, UserHome: h.home})
	chat := gateway.NewChat("writer", "main")
	expectedCount := len(chat.RunTurn(startTime, demo.Turn{Results: []int{500, 500}}))
	requireNoError(t, errors.Join(gateway.Err(), gateway.Close()))
	// A row without usage has no correlation ID, so only the entry links the session to its log.
	writeFile(t, chat.Path(), fmt.Appendf(nil, `{"type":"session","id":%q,"timestamp":%q}`+"\n"+
		`{"type":"message","timestamp":%[2]q,"message":{"role":"assistant","provider":"anthropic","model":"claude-opus-4-6","usage":{}}}`+"\n",
		chat.ID, startTime))
	options := newHistoryOptions(h.home)
	options.Env["HOME"] = h.home
	assertCallCount(t, "with the entry", loadWithOptions(options), expectedCount)

	requireNoError(t, os.RemoveAll(filepath.Join(h.getStateDir(), "agents")))
	snapshot := loadWithOptions(options)
	assertCallCount(t, "without the entry", snapshot, expectedCount)
	if len(snapshot.Sessions) != 1 || snapshot.Sessions[0].ID != chat.ID {
		t.Errorf("sessions:\n%s\nexpected only %s", formatSnapshot(snapshot), chat.ID)
	}
}

func TestHistory_RetainsLogThatTheCacheAlsoHas(t *testing.T) {
	h := newHistoryFixture(t)
	gateway := demo.New(h.getStateDir(), demo.Options{Agents: runtimeAgents, UserHome: h.home})
	chat := gateway.NewChat("writer", "main")
	chat.RunTurn(startTime, demo.Turn{})
	requireNoError(t, gateway.Close())
	appendText(t, chat.LogPath(), strings.Repeat(" ", 5<<20)+"\n") // Only a large read is cached.
	options := newHistoryOptions(h.home)
	options.Env["HOME"] = h.home
	for range 8 {
		for _, hasHistory := range []bool{false, true} {
			options.UserConfig.History = hasHistory
			loadWithOptions(options)
		}
		h.assertSourceCount(2)
	}
}
