package breaks_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/analysis/breaks"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

var billing = &model.Billing{Route: &model.Route{Provider: "p", Model: "m"}, Rates: model.Rates{Input: 1}}

// newSession builds classified calls a minute apart from script. T and l are hits at a turn start and in a tool
// loop, and X and x unexplained misses there. E is a miss after a workspace edit, and e a hit after one.
func newSession(startMinute int, caching model.CachingMode, script string) *model.Session {
	s := &model.Session{SessionID: model.SessionID{ID: fmt.Sprint(startMinute)}}
	var turn int32
	for i, step := range " " + script {
		timestamp := model.Millis(1790000000000).Add(time.Duration(startMinute+i) * time.Minute)
		size := int32(20_000 + 100*i)
		if step != 'l' && step != 'x' {
			turn++
		}
		call := model.Call{
			Request: &model.Request{Time: timestamp, ID: uint64(timestamp), Usage: model.Usage{Input: 100, CacheRead: int64(size)}},
			Billing: billing, Turn: turn, Caching: caching, IsClassified: i > 0, ReusableTokens: size, GapSeconds: 60,
			GapTTL: model.CacheTTL{Seconds: 300}, Pricing: model.Recorded,
		}
		if step == 'E' || step == 'e' {
			call.CandidateOrigins = call.CandidateOrigins.With(model.WorkspaceEdit)
		}
		if step == 'E' || step == 'X' || step == 'x' {
			call.Usage = model.Usage{Input: int64(size) + 100}
			call.LostTokens = size
			call.WastedUSD = float64(size) / 1024
			call.Cause = model.Unexplained
			call.Break = &model.BreakDetails{FirstUncachedCallIndex: model.BeforeHistory}
		}
		if step == 'E' {
			call.Cause = model.SystemPrefix
			call.Origin = model.WorkspaceEdit
			call.IsAvoidable = true
		}
		s.Calls = append(s.Calls, call)
	}
	return s
}

func analyzeSessions(options breaks.Options, sessions ...*model.Session) breaks.Result {
	return breaks.Analyze(slices.Values(sessions), query.Filter{}, options)
}

func repeatScript(script string, count int) string {
	return string(slices.Repeat([]byte(script), count))
}

func TestAnalyze_MissRatePatterns(t *testing.T) {
	for _, test := range []struct {
		script      string
		caching     model.CachingMode
		expected    breaks.PatternKind
		rates       breaks.RateComparison
		unexplained int
	}{
		{repeatScript("Xll", 9), model.ReportsWrites, breaks.TurnStartMisses, newRates(9, 9, 0, 18), 0},
		{"TlTlxT" + repeatScript("X", 6), model.Automatic, breaks.StoppedCaching, newRates(6, 6, 1, 6), 1},
		{repeatScript("TlllTllxl", 6), model.Automatic, breaks.ProviderDrops, newRates(0, 12, 6, 42), 0},
		{repeatScript("TlllTllxl", 6), model.ReportsWrites, "", breaks.RateComparison{}, 6},
		{repeatScript("Xxl", 9), model.Automatic, "", breaks.RateComparison{}, 18},
		{repeatScript("Tll", 9) + "XlT", model.Automatic, "", breaks.RateComparison{}, 1},
		{repeatScript("EllTlTl", 9), model.ReportsWrites, "", breaks.RateComparison{}, 0},
	} {
		result := analyzeSessions(breaks.Options{}, newSession(0, test.caching, test.script))
		var actual breaks.Pattern
		if len(result.Patterns) > 0 {
			actual = result.Patterns[0]
		}
		unexplained := 0
		if last := result.Groups[len(result.Groups)-1]; last.Cause == model.Unexplained {
			unexplained = last.Totals.BreakCount
		}
		if len(result.Patterns) > 1 || actual.Kind != test.expected || actual.Rates != test.rates || unexplained != test.unexplained {
			t.Errorf("pattern = %q with %+v and %d unexplained, expected %+v", actual.Kind, actual.Rates, unexplained, test)
		}
	}
}

func TestAnalyze_LaterHitEndsMissStreak(t *testing.T) {
	if actual := analyzeSessions(breaks.Options{}, newSession(0, model.Automatic, "TTTTXXXXXX"), newSession(99, model.Automatic, "T")).Patterns; len(actual) > 0 {
		t.Errorf("patterns = %+v, expected none", actual)
	}
}

func TestAnalyze_ActionableGroupsFirst(t *testing.T) {
	result := analyzeSessions(breaks.Options{}, newSession(0, model.ReportsWrites, "EeTXxTxT"))
	edits := result.Groups[0]
	if edits.Origin != model.WorkspaceEdit || result.Groups[1].Cause != model.Unexplained || result.Avoidable.BreakCount != 1 ||
		edits.Rates != (newRates(1, 2, 1, 4)) {
		t.Errorf("unexpected groups %+v", result.Groups)
	}
}

func TestAnalyze_OriginWithBaselineMissRateIsUnknown(t *testing.T) {
	if actual := analyzeSessions(breaks.Options{}, newSession(0, model.ReportsWrites, "EeeeeeeeXTTTTTT")).Groups; actual[0].Category != breaks.Unknown {
		t.Errorf("group = %+v, expected the category Unknown", actual[0])
	}
}

func TestAnalyze_IndependentOfOrderAndCallLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var sessions []*model.Session
		for i := range 6 {
			script := make([]byte, 1+random.IntN(30))
			for j := range script {
				script[j] = "TTllllXxEe"[random.IntN(10)]
			}
			sessions = append(sessions, newSession(100*i, model.Automatic, string(script)))
		}
		options := breaks.Options{}
		expected := analyzeSessions(options, sessions...)
		for _, groups := range [][]breaks.Group{expected.Groups, expected.Causes} {
			for i := range groups {
				groups[i].Calls = groups[i].Calls[:min(3, len(groups[i].Calls))]
			}
		}
		random.Shuffle(len(sessions), reflect.Swapper(sessions))
		options.MaxCallsPerGroup = 3
		if actual := analyzeSessions(options, sessions...); !reflect.DeepEqual(actual, expected) {
			t.Fatalf("got %+v, expected %+v", actual, expected)
		}
	}
}

func newRates(missCount, callCount, baselineMissCount, baselineCallCount int) breaks.RateComparison {
	return breaks.RateComparison{Subject: breaks.MissRate{MissCount: missCount, CallCount: callCount}, Baseline: breaks.MissRate{MissCount: baselineMissCount, CallCount: baselineCallCount}}
}

func TestAnalyze_OriginIsUnknownIfEveryTurnMisses(t *testing.T) {
	result := analyzeSessions(breaks.Options{}, newSession(0, model.ReportsWrites, "EXxXxXxXxXx"))
	if result.Groups[0].Category != breaks.Unknown || result.Avoidable.BreakCount != 0 {
		t.Errorf("unexpected groups %+v", result.Groups)
	}
}
