package compare_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/analysis/compare"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/internal/fixture"
	"github.com/warmtop/warmtop/model"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	m.Run()
}

const (
	day    = model.Day
	hour   = time.Hour
	minute = time.Minute
	sonnet = "anthropic/claude-sonnet-4-6"
)

type turn = fixture.Turn

var (
	now           = fixture.At(60 * day)
	missTurn      = turn{Write: 100_000}
	heartbeatTurn = turn{Write: 100_000, Heartbeat: true}
	repeatTurn    = fixture.RepeatTurn
)

func newChatSession(turns ...[]turn) fixture.Session {
	return fixture.Session{Key: "agent:main:main", Turns: slices.Concat(turns...)}
}

// newIsolatedSessions returns one session per heartbeat turn.
func newIsolatedSessions(turns []turn) (sessions []fixture.Session) {
	for _, heartbeat := range turns {
		sessions = append(sessions, fixture.Session{Key: "agent:main:main:heartbeat", Turns: []turn{heartbeat}})
	}
	return sessions
}

func newSnapshot(t *testing.T, sessions ...fixture.Session) *session.Snapshot {
	return fixture.NewSnapshot(fixture.NewResolver(t, "", ""), sessions...)
}

func compareAround(snapshot *session.Snapshot, timestamp model.Millis) *compare.Result {
	agents := timeline.Collect(slices.Values(snapshot.Sessions), query.Filter{}, now)
	return compare.AroundChange(agents, timestamp, query.Filter{}, compare.SessionsFromSlice(snapshot.Sessions))
}

func assertNear(t *testing.T, label string, actual, expected, ratio float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= ratio*math.Abs(expected)+1e-9) {
		t.Errorf("%s = %v, expected %v", label, actual, expected)
	}
}

func TestDetectChanges(t *testing.T) {
	onSonnet := turn{Write: 100_000, Model: sonnet}
	for name, c := range map[string]struct {
		sessions []fixture.Session
		expected string
	}{
		"recorded retention": {
			[]fixture.Session{newChatSession(repeatTurn(5, 0, 20*minute, missTurn), repeatTurn(5, day, 2*hour, turn{Write: 100_000, Long: true}))},
			"24h0m0s retention short long",
		},
		"inferred long retention": {
			[]fixture.Session{newChatSession(repeatTurn(6, 0, 30*minute, missTurn), repeatTurn(5, 3*hour, 30*minute, turn{Read: 100_000, Write: 10}))},
			"3h0m0s retention short long",
		},
		"model": {
			[]fixture.Session{newChatSession(repeatTurn(5, 0, 2*hour, missTurn), repeatTurn(5, day, 2*hour, onSonnet))},
			"24h0m0s model anthropic/claude-opus-4-6 " + sonnet,
		},
		"a fallback is no change": {
			[]fixture.Session{newChatSession(repeatTurn(5, 0, 2*hour, missTurn), repeatTurn(4, 10*hour, 2*hour, onSonnet), repeatTurn(5, 20*hour, 2*hour, missTurn))}, "",
		},
		"interleaved sessions are no change": {
			[]fixture.Session{
				newChatSession(repeatTurn(3, 0, minute, missTurn), repeatTurn(3, 4*hour, minute, missTurn)),
				{Key: "agent:main:other", Turns: slices.Concat(repeatTurn(3, 2*hour, minute, onSonnet), repeatTurn(3, 6*hour, minute, onSonnet))},
			}, "",
		},
		"release": {
			[]fixture.Session{newChatSession(repeatTurn(2, 0, 2*hour, turn{Write: 9000, Release: "2026.7.1"}), repeatTurn(2, day, 2*hour, turn{Write: 9000, Release: "2026.9.6"}))},
			"24h0m0s release 2026.7.1 2026.9.6",
		},
		"interval, despite delays": {
			[]fixture.Session{newChatSession(repeatTurn(10, 0, 31*minute, heartbeatTurn), repeatTurn(6, day, 2*hour+2*minute, heartbeatTurn))}, "24h0m0s heartbeat 30m 2h",
		},
		"nights and skipped heartbeats are no change": {
			[]fixture.Session{newChatSession(repeatTurn(10, 0, 30*minute, heartbeatTurn), repeatTurn(4, 6*hour, hour, heartbeatTurn), repeatTurn(10, day, 30*minute, heartbeatTurn))}, "",
		},
		"heartbeats off": {
			[]fixture.Session{newChatSession(repeatTurn(10, 0, 30*minute, heartbeatTurn), repeatTurn(4, day, 2*hour, missTurn))}, "24h0m0s heartbeat 30m off",
		},
		"isolation": {
			append(newIsolatedSessions(repeatTurn(5, 5*hour, hour, heartbeatTurn)), newChatSession(repeatTurn(5, 0, hour, heartbeatTurn))), "5h0m0s heartbeat shared isolated",
		},
		"isolation overnight": {
			append(newIsolatedSessions(repeatTurn(5, day, hour, heartbeatTurn)), newChatSession(repeatTurn(5, 0, hour, heartbeatTurn))), "24h0m0s heartbeat shared isolated",
		},
		"back to short, from the first write": {
			[]fixture.Session{newChatSession(repeatTurn(4, 0, 20*minute, turn{Read: 100_000, Write: 10, Long: true}),
				repeatTurn(4, day, minute, turn{Write: 100_000, Flags: model.ShortWrite}))},
			"24h0m0s retention long short",
		},
		"a daily reset is not isolation": {
			append(newIsolatedSessions(repeatTurn(5, day, day, heartbeatTurn)), newChatSession(repeatTurn(5, 0, 100*time.Second, heartbeatTurn))), "",
		},
	} {
		var actual []string
		for _, change := range compareAround(newSnapshot(t, c.sessions...), 0).Changes {
			actual = append(actual, fmt.Sprint(change.Time.Sub(fixture.At(0)), " ", change.Kind, " ", change.From, " ", change.To))
		}
		if strings.Join(actual, "; ") != c.expected {
			t.Errorf("%s: changes = %q, expected %q", name, actual, c.expected)
		}
	}
}

func TestAroundChange_SavingDespiteHigherVolume(t *testing.T) {
	laterTurns := append([]turn{{At: day, Write: 100_000, Long: true}}, repeatTurn(99, day+20*minute, 20*minute, turn{Read: 100_000, Write: 1, Long: true})...)
	r := compareAround(newSnapshot(t, newChatSession(repeatTurn(4, 0, 20*minute, missTurn), laterTurns)), 0)
	if r.After.CostUSD <= r.Before.CostUSD {
		t.Errorf("later cost = %v, expected more than %v", r.After.CostUSD, r.Before.CostUSD)
	}
	assertNear(t, "the saving", r.SavedUSD.Value, 100*0.625-(1+99*0.05), 0.001)
}

func TestAroundChange_SavingByKind(t *testing.T) {
	firstTurns := []turn{{At: -minute, Write: 10_000}, {Read: 10_000, Write: 90_000}}
	for name, c := range map[string]struct {
		sessions []fixture.Session
		expected float64
	}{
		"model": {[]fixture.Session{newChatSession(repeatTurn(5, 0, 2*hour, missTurn), repeatTurn(10, day, 2*hour, turn{Write: 100_000, Model: sonnet}))}, 10 * (0.625 - 0.375)},
		"rarer": {[]fixture.Session{newChatSession(repeatTurn(48, 0, 30*minute, heartbeatTurn), repeatTurn(12, day, 2*hour, heartbeatTurn))}, 36 * 0.625},
		"off":   {[]fixture.Session{newChatSession(firstTurns, repeatTurn(10, hour, hour, heartbeatTurn), repeatTurn(6, 2*day, 2*hour+minute, missTurn))}, 10 * 0.625},
		"isolated": {
			append(newIsolatedSessions(repeatTurn(10, 11*hour, hour, turn{Write: 10_000, Heartbeat: true})), newChatSession(firstTurns, repeatTurn(10, hour, hour, heartbeatTurn))),
			10 * 0.9 * 0.625,
		},
	} {
		r := compareAround(newSnapshot(t, c.sessions...), 0)
		assertNear(t, name+" "+string(r.IncompleteReason), r.SavedUSD.Value, c.expected, 0.01)
	}
}

func TestAroundChange_IncompleteReasons(t *testing.T) {
	before := repeatTurn(5, 0, 20*minute, missTurn)
	for expected, r := range map[compare.IncompleteReason]*compare.Result{
		compare.NoChange:       compareAround(newSnapshot(t, newChatSession(before)), 0),
		compare.NoCalls:        compareAround(newSnapshot(t, newChatSession(before)), fixture.At(day)),
		compare.NoEarlierCalls: compareAround(newSnapshot(t, newChatSession(before)), fixture.At(-day)),
		compare.TooFewTurns:    compareAround(newSnapshot(t, newChatSession(before, repeatTurn(4, day, 2*hour, turn{Write: 9000, Long: true}))), 0),
		compare.InaccurateReplay: compareAround(newSnapshot(t, newChatSession([]turn{{At: -hour, Write: 9000}}, before,
			repeatTurn(9, day, 2*hour, turn{Read: 100_000, Write: 10, Long: true}))), 0),
		compare.NoPrices: compareAround(newSnapshot(t, newChatSession(before, repeatTurn(9, day, hour, turn{Input: 9000, Model: "some/model"}))), 0),
	} {
		if r.IncompleteReason != expected || r.SavedUSD.Known {
			t.Errorf("expected %s, got %q with saving %v", expected, r.IncompleteReason, r.SavedUSD)
		}
	}
}

func explainDay(snapshot *session.Snapshot, index time.Duration, now model.Millis) *compare.Result {
	return compare.DayWithBaseline(query.GetDay(fixture.At(index*day)), now, query.Filter{}, compare.SessionsFromSlice(snapshot.Sessions))
}

func TestDayWithBaseline_SingleDriver(t *testing.T) {
	hit := turn{Read: 50_000, Write: 50_000}
	for expected, outlierTurns := range map[compare.DriverName][]turn{
		compare.Turns:      repeatTurn(8, 5*day, hour, hit),
		compare.PromptSize: repeatTurn(4, 5*day, hour, turn{Read: 100_000, Write: 100_000}),
		compare.Misses:     repeatTurn(4, 5*day, hour, missTurn),
		compare.Prices:     repeatTurn(4, 5*day, hour, turn{Read: 50_000, Write: 50_000, Model: sonnet}),
	} {
		r := explainDay(newSnapshot(t, newChatSession(repeatTurn(20, 0, 6*hour, hit), outlierTurns)), 5, now)
		if len(r.Drivers) != 1 || r.Drivers[0].Name != expected || r.Drivers[0].TopSource != (compare.Source{Agent: "main", Trigger: "chat"}) {
			t.Errorf("expected the single driver %s, got %+v", expected, r.Drivers)
		}
	}
}

func TestDayWithBaseline_DriversAndSourcesSumToDifference(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		var turns []turn
		for range 150 {
			turns = append(turns, turn{
				At: time.Duration(random.Int64N(int64(7 * day))), Read: random.Int64N(2) * random.Int64N(90_000), Write: 1 + random.Int64N(50_000),
				Heartbeat: random.IntN(9) == 0, Long: random.IntN(2) == 0, Model: []string{"", "", sonnet, "some/model"}[random.IntN(4)],
			})
		}
		r := explainDay(newSnapshot(t, newChatSession(turns)), 3, now)
		var drivers, sources float64
		for _, driver := range r.Drivers {
			drivers += driver.USD.Value
		}
		for _, source := range r.Sources {
			sources += source.Difference()
		}
		assertNear(t, fmt.Sprint("the drivers of seed ", seed), drivers, r.After.CostUSD-r.Before.CostUSD, 1e-9)
		assertNear(t, fmt.Sprint("the sources of seed ", seed), sources, r.After.CostUSD-r.Before.CostUSD, 1e-9)
	}
}

func TestDayWithBaseline_IgnoresOutliersAndFutureHours(t *testing.T) {
	sessions := newSnapshot(t, newChatSession(repeatTurn(32, 0, 6*hour, missTurn), repeatTurn(50, day+minute, minute, missTurn)))
	assertNear(t, "a whole day", explainDay(sessions, 7, now).Before.CostUSD, 4*0.625, 0.001)
	assertNear(t, "a morning", explainDay(sessions, 7, fixture.At(7*day+7*hour)).Before.CostUSD, 2*0.625, 0.001)
	if r := explainDay(newSnapshot(t, newChatSession(repeatTurn(12, 0, 6*hour, missTurn))), 1, now); r.IncompleteReason != compare.TooFewDays {
		t.Errorf("reason = %q with two other days, expected TooFewDays", r.IncompleteReason)
	}
}
