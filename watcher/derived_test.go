//go:build unix

package watcher_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/internal/property"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher"
)

// derivedFixture is a gateway that a property test changes, and reads with and without derived data.
type derivedFixture struct {
	*rapid.T
	home    string
	gateway *demo.Gateway
	chats   []*demo.Chat
	now     model.Millis
	prices  map[string]userconfig.Price
	// hasHistory selects a history, and otherwise only the cache.
	hasHistory bool
}

func (f *derivedFixture) check(err error) {
	if err != nil {
		f.Fatal(err)
	}
}

func (f *derivedFixture) drawChat() *demo.Chat { return rapid.SampledFrom(f.chats).Draw(f.T, "chat") }

func (f *derivedFixture) startChat() {
	agent := rapid.SampledFrom([]string{"main", "research", "coder"}).Draw(f.T, "agent")
	f.chats = append(f.chats, f.gateway.NewChat(agent, fmt.Sprint("chat-", f.now)))
	f.runTurn(f.chats[len(f.chats)-1])
}

func (f *derivedFixture) runTurn(chat *demo.Chat) {
	f.now = f.now.Add(rapid.SampledFrom([]time.Duration{time.Minute, 20 * time.Minute, 9 * time.Hour, 2 * model.Day}).Draw(f.T, "gap"))
	chat.RunTurn(f.now, demo.Turn{})
	f.now = f.now.Add(time.Minute)
}

// editTranscript applies edit to the lines of a chat's transcript, or runs statement on its rows.
func (f *derivedFixture) editTranscript(chat *demo.Chat, edit func(data []byte) []byte, statement string) {
	if f.gateway.SQLite {
		f.gateway.Exec(chat.Agent.ID, statement+"; UPDATE transcript_rewrite_watermarks SET generation = hex(randomblob(8)) WHERE session_id = ?1", chat.ID)
	} else if data, err := os.ReadFile(chat.Path()); err == nil {
		f.check(os.WriteFile(chat.Path()+".tmp", edit(data), 0o600))
		f.check(os.Rename(chat.Path()+".tmp", chat.Path()))
	}
}

func (f *derivedFixture) listChanges() map[string]func() {
	return map[string]func(){
		"append":   func() { f.runTurn(f.drawChat()) },
		"new chat": f.startChat,
		"cron run": func() { f.gateway.RunJob("main", "digest", f.now, demo.Turn{}); f.now = f.now.Add(time.Hour) },
		"idle":     func() { f.now = f.now.Add(model.Day) },
		"rewrite": func() {
			f.editTranscript(f.drawChat(), func(data []byte) []byte { return bytes.Replace(data, []byte(`"input":12,`), []byte(`"input":34,`), 1) },
				`UPDATE transcript_events SET event_json = replace(event_json, '"input":12,', '"input":34,') WHERE session_id = ?1`)
		},
		"truncate": func() {
			f.editTranscript(f.drawChat(), func(data []byte) []byte { return data[:bytes.IndexByte(data, '\n')+1] },
				"DELETE FROM transcript_events WHERE session_id = ?1 AND seq > 0")
		},
		"delete": func() {
			if chat := f.drawChat(); f.gateway.SQLite {
				f.gateway.Exec(chat.Agent.ID, "DELETE FROM transcript_events WHERE session_id = ?1; DELETE FROM session_windows WHERE session_id = ?1", chat.ID)
			} else {
				f.check(os.RemoveAll(chat.Path()))
			}
		},
		"fork": func() {
			chat, id := f.drawChat(), fmt.Sprint("fork-", f.now)
			header := fmt.Sprintf(`{"type":"session","id":%q,"parentSession":"parent","timestamp":%q}`, id, f.now)
			if f.now = f.now.Add(time.Minute); f.gateway.SQLite {
				f.gateway.Exec(chat.Agent.ID, `INSERT INTO session_windows VALUES (?2, ?2, ?4); INSERT INTO transcript_events
					SELECT ?2, seq, iif(seq, event_json, ?3), created_at, event_zstd, navigation_json FROM transcript_events WHERE session_id = ?1`, chat.ID, id, header, int64(f.now))
			} else if data, err := os.ReadFile(chat.Path()); err == nil {
				f.check(os.WriteFile(filepath.Join(filepath.Dir(chat.Path()), id+".jsonl"), append([]byte(header), data[bytes.IndexByte(data, '\n'):]...), 0o600))
			}
		},
		"config": func() {
			config := fmt.Sprintf(`{auth: {profiles: {p: {provider: "anthropic", mode: %q}}}, agents: {list: [{id: "main", params: {cacheRetention: %q}}]}}`,
				rapid.SampledFrom([]string{"api_key", "oauth"}).Draw(f.T, "mode"), rapid.SampledFrom([]string{"short", "long"}).Draw(f.T, "retention"))
			path := filepath.Join(f.gateway.Dir, "openclaw.json")
			f.now = f.now.Add(time.Second)
			f.check(errors.Join(os.WriteFile(path, []byte(config), 0o600), os.Chtimes(path, time.Time{}, f.now.Time())))
		},
		"prices": func() {
			f.prices = map[string]userconfig.Price{"openai": {Input: userconfig.Amount(rapid.IntRange(1, 9).Draw(f.T, "price")), Output: 1}}
		},
	}
}

// read returns a text with the result of a report and a status for filter, and which derived data they used.
// sessionKey further restricts the status.
func (f *derivedFixture) read(cacheDir string, filter query.Filter, sessionKey string) (text string, usesCheckpoint, usesTotals bool) {
	options := newHistoryOptions(f.home)
	options.CacheDir, options.Now = cacheDir, func() model.Millis { return f.now }
	options.UserConfig.History, options.UserConfig.Prices = f.hasHistory, f.prices
	reader := watcher.New(options)
	snapshot := reader.Load(watcher.SessionQuery{Filter: query.Filter{Agent: filter.Agent, Session: sessionKey, Since: f.now.Add(-model.Day)}, RecentCount: 1})
	usesCheckpoint = reader.UsesCheckpoint()
	reader.Close()
	snapshot.Sessions = status.SelectRecent(snapshot.Sessions, query.Filter{Agent: filter.Agent, Session: sessionKey}, f.now, 1)
	if sessionKey != "" {
		snapshot.OldestCallTime = 0 // It may omit superseded sessions.
	}
	text = fmt.Sprintln(formatSnapshot(snapshot), snapshot.Agents, snapshot.OldestCallTime, snapshot.NewestCallTime, snapshot.ReadErrors, snapshot.Gateways[0].Quotas)

	reader = watcher.New(options)
	defer reader.Close()
	scan := reader.Scan(watcher.SessionQuery{Filter: filter, AcceptsDayTotals: true})
	totals := report.Build(scan.Sessions, report.Request{Filter: filter, GroupBy: report.Day, ThenBy: []report.Dimension{report.Agent, report.Trigger}, Now: f.now, Days: scan.Days})
	for _, group := range totals.Groups {
		text += fmt.Sprintf("%s %d %v %d %d $%.8f $%.8f $%.8f\n", group.Key, group.CallCount, group.Usage, group.LostTokens, group.SubscriptionCount, group.CostUSD, group.WastedUSD, group.SavedUSD)
	}
	return text + fmt.Sprintf("%v $%.6f", totals.DataGaps, totals.Projection.ProjectedUSD.Value), usesCheckpoint, len(scan.Days) > 0
}

func TestDerivedData_EqualsFreshRead(t *testing.T) {
	checkpointCount, totalsCount := 0, 0
	property.CheckSlow(t, 12, func(rt *rapid.T) {
		f := &derivedFixture{T: rt, home: t.TempDir(), now: startTime.Add(-90 * model.Day), hasHistory: rapid.Bool().Draw(rt, "history")}
		f.gateway = demo.New(filepath.Join(f.home, ".openclaw"), demo.Options{
			Agents: append(slices.Clone(testAgents), runtimeAgents[0]), SQLite: rapid.Bool().Draw(rt, "SQLite"), UserHome: f.home,
		})
		defer func() { f.check(f.gateway.Close()) }()
		for range 40 { // More than the working set retains.
			f.chats = append(f.chats, f.gateway.NewChat("main", fmt.Sprint("old-", len(f.chats)%30)))
			f.chats[len(f.chats)-1].RunTurn(f.now, demo.Turn{})
			f.now = f.now.Add(7 * time.Hour)
		}
		changes := f.listChanges()
		for range 12 {
			filter := query.Filter{
				Agent: rapid.SampledFrom([]string{"", "", "", "main"}).Draw(rt, "agent"),
				Since: rapid.SampledFrom([]model.Millis{0, 0, f.now.DayStart(-9), f.now.Add(-5 * model.Day)}).Draw(rt, "since"),
			}
			sessionKey := rapid.SampledFrom([]string{"", "", f.drawChat().Key}).Draw(rt, "session")
			actual, usesCheckpoint, usesTotals := f.read(filepath.Join(f.home, "cache"), filter, sessionKey)
			if expected, _, _ := f.read("", filter, sessionKey); actual != expected {
				rt.Fatalf("the derived data changes the result:\n%s", udiff.Unified("fresh", "derived", expected, actual))
			}
			if usesCheckpoint {
				checkpointCount++
			}
			if usesTotals {
				totalsCount++
			}
			changes[rapid.SampledFrom(slices.Sorted(maps.Keys(changes))).Draw(rt, "change")]()
			f.check(f.gateway.Err())
		}
	})
	if t.Logf("%d reads used a checkpoint and %d used day totals", checkpointCount, totalsCount); checkpointCount == 0 || totalsCount == 0 {
		t.Error("expected some reads to use each")
	}
}
