package cli_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"
	"pgregory.net/rapid"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/internal/demo"
	"github.com/warmtop/warmtop/internal/property"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/themes"
	"github.com/warmtop/warmtop/ui/dashboard"
	"github.com/warmtop/warmtop/watcher"
)

// simulateRandomChats simulates chats with random idle times and breaks. The config does not state the actual
// retention.
func simulateRandomChats(t *rapid.T, h *testHome) {
	retention := rapid.SampledFrom([]model.Retention{model.Short, model.Long}).Draw(t, "retention")
	gateway := demo.New(filepath.Join(h.dir, ".openclaw"), demo.Options{
		Agents: []demo.Agent{{ID: "main", Model: demo.Opus, Retention: retention}},
		SQLite: rapid.Bool().Draw(t, "sqlite"), Trace: rapid.Bool().Draw(t, "trace"), Trajectory: rapid.Bool().Draw(t, "trajectory"),
	})
	h.writeGatewayConfig("")
	chats := []*demo.Chat{gateway.NewChat("main", "main"), gateway.NewChat("main", "side"), gateway.NewChat("main", "other")}
	idleMinutes := rapid.SampledFrom([]float64{1, 1, 3, 8, 25, 25, 90, 2000})
	h.now = startTime
	for range rapid.IntRange(3, 14).Draw(t, "turns") {
		chat := chats[rapid.IntRange(0, 2).Draw(t, "chat")]
		switch rapid.IntRange(0, 7).Draw(t, "event") {
		case 0:
			chat.Files["USER.md"] += "Edited.\n"
		case 1:
			gateway.Evict()
		case 2:
			chat.PruneResult()
		}
		chat.RunTurn(h.now, demo.Turn{Results: slices.Repeat([]int{3000}, rapid.IntRange(0, 2).Draw(t, "tools"))})
		h.now = h.now.Add(time.Duration(idleMinutes.Draw(t, "pause")) * time.Minute)
	}
	requireNoError(h.T, errors.Join(gateway.Err(), gateway.Close()))
}

// renderDashboard returns the dashboard's screen and snapshot after it has loaded period.
func renderDashboard(h *testHome, period query.Filter) (screen string, last *session.Snapshot) {
	clock := func() model.Millis { return h.now }
	reader := watcher.New(watcher.Options{Env: map[string]string{"HOME": h.dir}, UserConfig: userconfig.Default(), Now: clock})
	defer reader.Close()
	reader.SetQuery(watcher.SessionQuery{Filter: period, RecentCount: 1, NeedsCauses: true})
	ctx, stop := context.WithTimeout(h.Context(), time.Minute)
	defer stop()
	reader.Follow(ctx, func(snapshot *session.Snapshot) {
		if last = snapshot; snapshot.LoadedAfter == 0 && !snapshot.IsEvidencePending {
			stop()
		}
	})
	set, err := themes.Load(nil)
	requireNoError(h.T, err)
	dashboard := dashboard.New(h.Context(), nil, dashboard.Options{
		Watcher: reader, UserConfig: userconfig.Default(), Filter: period, Clock: clock, Themes: set, Theme: themes.Auto, Profile: termenv.Ascii,
	})
	defer dashboard.Close()
	dashboard.Update(tea.WindowSizeMsg{Width: 160, Height: 50})
	dashboard.Update(last)
	return dashboard.View(), last
}

func TestCommandsAndDashboardAreConsistent(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		h := newTestHome(t)
		simulateRandomChats(r, h)
		all := h.runJSONLines("calls")
		calls := all[rapid.IntRange(0, len(all)-1).Draw(r, "first call"):]
		since := calls[0]["time"].(string)
		assertEqual := func(source string, actual, expected string) {
			if actual != expected {
				r.Fatalf("%s returned\n%s\nexpected the result of `calls`\n%s", source, actual, expected)
			}
		}
		formatClassifications := func(calls []jsonObject) string {
			return strings.Join([]string{joinField(calls, "time"), joinField(calls, "cause"), joinField(calls, "origin"), joinField(calls, "lostTokens")}, "\n")
		}
		assertEqual("calls for the period", fmt.Sprint(h.runJSONLines("calls", "--since", since)), fmt.Sprint(calls))

		var explained []jsonObject
		for _, cause := range h.runJSON("why", "--since", since, "--limit", "0").getList("causes") {
			explained = append(explained, cause.getList("breaks")...)
		}
		slices.SortFunc(explained, func(a, b jsonObject) int { return strings.Compare(a["time"].(string), b["time"].(string)) })
		assertEqual("why", formatClassifications(explained), formatClassifications(slices.DeleteFunc(slices.Clone(calls), func(call jsonObject) bool { return call["cause"] == nil })))

		var checked jsonObject
		output, _, _ := h.runCommand("check", "--since", since, "--json")
		requireNoError(t, json.Unmarshal([]byte(output), &checked))
		var unread, lost float64
		for _, lane := range checked.getList("lanes") {
			unread += lane.getNumber("reusable") - lane.getNumber("reused")
		}
		for _, call := range calls {
			if call["cause"] != "ttl-expired" {
				lost += call.getNumber("lostTokens")
			}
		}
		// A loss below MinBreakTokens is unread but is not a break.
		if unread < lost || unread >= lost+float64(model.MinBreakTokens*len(calls)) {
			r.Fatalf("check reports %v unread tokens, expected about the %v lost in calls", unread, lost)
		}

		start, err := time.Parse(time.RFC3339, since)
		requireNoError(t, err)
		period := query.Filter{Since: model.ToMillis(start)}
		screen, snapshot := renderDashboard(h, period)
		var dashboardCalls []jsonObject
		for _, ref := range query.SortChronologically(slices.Collect(period.IterateSlice(snapshot.Sessions))) {
			call := ref.Call()
			dashboardCalls = append(dashboardCalls, jsonObject{
				"time": call.Time, "cause": cmp.Or(call.Cause.String(), "-"), "origin": cmp.Or(call.Origin.String(), "-"), "lostTokens": call.LostTokens,
			})
		}
		assertEqual("the dashboard", formatClassifications(dashboardCalls), formatClassifications(calls))

		card := h.getFirstCard("-n", "1")
		assertEqual("status", fmt.Sprint(card["lastCallAt"], card["hitRate"]), fmt.Sprint(calls[len(calls)-1]["time"], calls[len(calls)-1]["hitRate"]))
		for line := range strings.Lines(h.mustRun("status", "--since", since, "--format", "{{warmth .}}")) {
			if !strings.Contains(screen, strings.TrimSpace(line)) {
				r.Fatalf("expected the status line %s in the dashboard\n%s", line, screen)
			}
		}
	})
}
