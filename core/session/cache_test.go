package session_test

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/internal/property"
	"github.com/warmtop/warmtop/model"
)

var baseTime = model.ToMillis(time.Date(2026, 10, 5, 9, 0, 0, 0, time.UTC))

func atMinute(n int) model.Millis { return baseTime.Add(time.Duration(n) * time.Minute) }

var gateways = []*session.GatewayState{{Resolver: gatewayconfig.NewResolver(gatewayconfig.Inputs{Config: &gatewayconfig.Config{}, UserConfig: userconfig.Default()})}}

// fakeSource is a source with one session's records.
type fakeSource struct {
	name    string
	records model.SessionRecords
}

func (f *fakeSource) ID() string                            { return f.name }
func (f *fakeSource) LoadRecords(int) *model.SessionRecords { return &f.records }

func newCall(minute int, read, write int64) model.Request {
	return model.Request{
		Time: atMinute(minute), ID: uint64(minute)<<40 | uint64(read)<<20 | uint64(write), Flags: model.OpensTurn,
		Usage: model.Usage{Input: 3, Output: 10, CacheRead: read, CacheWrite: write},
	}
}

func newTranscript(startTime int, requests ...model.Request) model.SessionRecords {
	records := model.SessionRecords{
		StartTime: atMinute(startTime), LastEventTime: atMinute(startTime), Requests: requests,
		ModelRates: []model.ModelRates{{Provider: "anthropic", Model: "claude-opus-4-6"}},
	}
	for _, request := range requests {
		records.LastEventTime = max(records.LastEventTime, request.Time)
	}
	return records
}

// newFragment returns records as a source called name, such as "a" or "a.reset", whose first element is the
// session id.
func newFragment(name string, records model.SessionRecords) *session.Fragment {
	id, _, _ := strings.Cut(name, ".")
	return &session.Fragment{
		Session: model.SessionID{AgentID: model.AgentID{Agent: "main"}, ID: id}, Summary: new(session.SummarizeRecords(records)),
		Source: &fakeSource{name, records},
	}
}

func iterateEntries(entries []model.SessionEntry) iter.Seq2[model.SessionID, *model.SessionEntry] {
	return func(yield func(model.SessionID, *model.SessionEntry) bool) {
		for _, entry := range entries {
			yield(model.SessionID{AgentID: model.AgentID{Agent: "main"}, ID: entry.SessionID}, &entry)
		}
	}
}

func newCatalog(fragments []*session.Fragment, entries ...model.SessionEntry) *session.Catalog {
	catalog := &session.Catalog{}
	catalog.Update(session.Changes{Gateways: gateways, Added: fragments, Entries: iterateEntries(entries)})
	return catalog
}

func newCache() *session.Cache {
	return session.NewCache(session.Options{CostMode: pricing.Auto}, func(model.CallRef) model.RequestChanges { return model.RequestChanges{} })
}

func loadPeriod(catalog *session.Catalog, period query.Filter) []*model.Session {
	return newCache().LoadSessions(catalog, session.FilterByPeriod(catalog.Sessions, period))
}

// formatCalls returns one line with the classification of each call in period.
func formatCalls(sessions []*model.Session, period query.Filter) (lines []string) {
	for ref := range period.IterateSlice(sessions) {
		c := ref.Call()
		lines = append(lines, fmt.Sprintln(ref.Session.ID, c.Time, c.Usage, c.CostUSD, c.Cause, c.Origin, c.LostTokens, c.TTL, c.GapTTL))
	}
	return lines
}

// drawFragments generates transcripts, including forks of earlier ones and archives that duplicate them.
func drawFragments(t *rapid.T) (fragments []*session.Fragment) {
	for i := range rapid.IntRange(1, 7).Draw(t, "files") {
		name := fmt.Sprint("s", i)
		records := newTranscript(rapid.IntRange(0, 600).Draw(t, "start"))
		if i > 0 && rapid.Bool().Draw(t, "copies") {
			original := rapid.SampledFrom(fragments).Draw(t, "original")
			copied := original.LoadRecords()
			records = newTranscript(int(copied.LastEventTime.Sub(baseTime).Minutes()))
			records.Requests = slices.Clone(copied.Requests[rapid.IntRange(0, len(copied.Requests)-1).Draw(t, "from"):])
			records.IsFork = rapid.Bool().Draw(t, "forked")
			if !records.IsFork {
				name = original.Session.ID + "." + name
			}
		}
		minute, cached := int(records.LastEventTime.Sub(baseTime).Minutes()), int64(9000+i)
		for range rapid.IntRange(1, 6).Draw(t, "calls") {
			minute += rapid.SampledFrom([]int{1, 4, 7, 20, 90}).Draw(t, "gap")
			read := rapid.SampledFrom([]int64{0, cached, cached}).Draw(t, "read")
			cached += 100
			records.Requests = append(records.Requests, newCall(minute, read, cached-read))
		}
		records.LastEventTime = atMinute(minute)
		fragments = append(fragments, newFragment(name, records))
	}
	return fragments
}

func TestLoadSessions_IndependentOfOrder(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		fragments := drawFragments(t)
		expected := formatCalls(loadPeriod(newCatalog(fragments), query.Filter{}), query.Filter{})
		cache := newCache()
		var present []*session.Fragment
		loadAll := func() []string {
			catalog := newCatalog(slices.Clone(present))
			return formatCalls(cache.LoadSessions(catalog, catalog.Sessions), query.Filter{})
		}
		// Each source is first loaded half written, together with a copy that is then removed.
		for _, complete := range rapid.Permutation(fragments).Draw(t, "order") {
			half := *complete.LoadRecords()
			half.Requests = half.Requests[:len(half.Requests)/2]
			temporary := *complete.LoadRecords()
			temporary.StartTime = atMinute(-1)
			present = append(present, newFragment(complete.Source.ID(), half), newFragment("stray", temporary))
			loadAll()
			present = append(present[:len(present)-2], complete)
			loadAll()
		}
		if actual := loadAll(); !slices.Equal(actual, expected) {
			t.Fatalf("loaded incrementally:\n%s\nexpected:\n%s", actual, expected)
		}
	})
}

func TestUpdate_EqualsOneUpdate(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		candidates := drawFragments(t)
		for i, fragment := range candidates {
			// Some sources become runtime logs, which a shared ID attaches to transcripts or entries.
			records := *fragment.LoadRecords()
			records.CorrelationIDs = rapid.SliceOfN(rapid.Uint64Range(1, 3), 0, 1).Draw(t, "correlation IDs")
			records.Runtime = rapid.SampledFrom([]string{"", "", model.Codex}).Draw(t, "runtime")
			candidates[i] = newFragment(fragment.Source.ID(), records)
			candidates[i].IsStandalone = rapid.Bool().Draw(t, "standalone")
		}
		cache, catalog := newCache(), &session.Catalog{}
		var present []*session.Fragment
		var entries []model.SessionEntry
		for _, toggled := range rapid.SliceOfN(rapid.SampledFrom(candidates), 1, 20).Draw(t, "toggled") {
			changes := session.Changes{Gateways: gateways}
			if i := slices.Index(present, toggled); i >= 0 {
				changes.Removed, present = []*session.Fragment{toggled}, slices.Delete(present, i, i+1)
			} else {
				changes.Added, present = []*session.Fragment{toggled}, append(present, toggled)
			}
			if rapid.Bool().Draw(t, "has entries") {
				entries = []model.SessionEntry{{
					Key: "agent:main:cron:job", SessionID: rapid.SampledFrom(candidates).Draw(t, "entry").Session.ID, UpdatedAt: atMinute(1),
					CorrelationID: rapid.Uint64Range(0, 3).Draw(t, "entry's correlation ID"),
				}}
				changes.Entries = iterateEntries(entries)
			}
			catalog.Update(changes)
			fresh := newCatalog(present, entries...)
			if !slices.EqualFunc(catalog.Sessions, fresh.Sessions, func(a, b *session.Descriptor) bool {
				return a.SessionID == b.SessionID && a.LastEventTime == b.LastEventTime && a.Key() == b.Key() && slices.Equal(a.Fragments, b.Fragments) && slices.Equal(a.Logs, b.Logs)
			}) {
				t.Fatal("expected the updated catalog's descriptors to equal a new catalog's")
			}
			actual, expected := formatCalls(cache.LoadSessions(catalog, catalog.Sessions), query.Filter{}), formatCalls(loadPeriod(fresh, query.Filter{}), query.Filter{})
			if !slices.Equal(actual, expected) {
				t.Fatalf("updated:\n%s\nexpected:\n%s", actual, expected)
			}
		}
	})
}

func TestLoadSessions_IndependentOfPeriod(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		catalog := newCatalog(drawFragments(t))
		from := rapid.IntRange(0, 900).Draw(t, "from")
		period := query.Filter{Since: atMinute(from), Until: atMinute(from + rapid.IntRange(1, 300).Draw(t, "length"))}
		if actual, expected := formatCalls(loadPeriod(catalog, period), period), formatCalls(loadPeriod(catalog, query.Filter{}), period); !slices.Equal(actual, expected) {
			t.Fatalf("period alone:\n%s\nexpected, as in all history:\n%s", actual, expected)
		}
	})
}

func TestLoadSessions_ForkWithParentStartTime(t *testing.T) {
	fork := newTranscript(0, newCall(1, 0, 9000), newCall(3, 9000, 100))
	fork.IsFork = true
	// By its id alone, the fork would come first.
	sessions := loadPeriod(newCatalog([]*session.Fragment{newFragment("a", fork), newFragment("z", newTranscript(0, newCall(1, 0, 9000)))}), query.Filter{})
	if len(sessions[0].Calls) != 1 || sessions[0].Calls[0].Cause != model.ColdStart || sessions[1].ID != "z" || len(sessions[1].Calls) != 1 {
		t.Errorf("unexpected calls %s", formatCalls(sessions, query.Filter{}))
	}
}

func TestLoadSessions_TTLFromEarlierSession(t *testing.T) {
	const later = 30 * 24 * 60
	catalog := newCatalog([]*session.Fragment{
		newFragment("old", newTranscript(0, newCall(0, 0, 9000), newCall(30, 9000, 100))), newFragment("new", newTranscript(later, newCall(later, 0, 9000))),
	})
	if sessions := loadPeriod(catalog, query.Filter{Since: atMinute(later)}); len(sessions) != 1 || sessions[0].LastCall().TTL.Duration() != time.Hour {
		t.Errorf("unexpected calls %s", formatCalls(sessions, query.Filter{}))
	}
}

func TestLoadSessions_SubagentParent(t *testing.T) {
	const chat = "agent:main:main"
	catalog := newCatalog(
		[]*session.Fragment{
			newFragment("before", newTranscript(0, newCall(1, 0, 9000), newCall(50, 0, 9100))), newFragment("after", newTranscript(100, newCall(101, 0, 9200))),
			newFragment("early", newTranscript(10, newCall(11, 0, 5000))), newFragment("late", newTranscript(110, newCall(111, 0, 5100))),
			newFragment("orphan", newTranscript(70, newCall(71, 0, 5200))),
		},
		model.SessionEntry{SessionID: "after", Key: chat}, model.SessionEntry{SessionID: "early", Key: "agent:main:subagent:1", ParentKey: chat},
		model.SessionEntry{SessionID: "late", Key: "agent:main:subagent:2", ParentKey: chat},
		model.SessionEntry{SessionID: "orphan", Key: "agent:main:subagent:3", ParentKey: chat},
	)
	for _, session := range loadPeriod(catalog, query.Filter{}) {
		if expected := map[string]string{"early": "before", "late": "after"}[session.ID]; session.Parent.ID != expected {
			t.Errorf("the parent of %s is %q, expected %q", session.ID, session.Parent.ID, expected)
		}
	}
}

func TestCatalog_IgnoresUncorrelatedLog(t *testing.T) {
	newLog := func(name string, minute int, correlationIDs ...uint64) *session.Fragment {
		records := newTranscript(minute, newCall(minute, 0, 9000))
		records.Runtime = model.ClaudeCode
		records.CorrelationIDs = correlationIDs
		return newFragment(name, records)
	}
	bound, unrelated := newLog("bound", 1, 7), newLog("own", 2, 8)
	catalog := newCatalog([]*session.Fragment{unrelated, bound}, model.SessionEntry{SessionID: "chat", Key: "agent:main:main", CorrelationID: 7})
	sessions := loadPeriod(catalog, query.Filter{})
	if len(sessions) != 1 || sessions[0].ID != "chat" || len(sessions[0].Calls) != 1 || !catalog.IsIgnored(unrelated) || catalog.IsIgnored(bound) {
		t.Errorf("unexpected calls %s", formatCalls(sessions, query.Filter{}))
	}
}

func TestCatalog_BoundThreadBeforeFirstRow(t *testing.T) {
	records := newTranscript(1, newCall(1, 0, 9000))
	records.Runtime = model.Codex
	records.CorrelationIDs = []uint64{decode.HashID("thread")}
	bound := *gateways[0]
	bound.Threads = []model.Thread{{Agent: "main", SessionID: "chat", ThreadID: "thread"}}
	fragments := []*session.Fragment{newFragment("thread", records), newFragment("chat", newTranscript(0))}
	catalog := newCatalog(fragments)
	catalog.Update(session.Changes{Gateways: []*session.GatewayState{&bound}})
	if sessions := loadPeriod(catalog, query.Filter{}); len(sessions) != 1 || sessions[0].ID != "chat" || len(sessions[0].Calls) != 1 {
		t.Errorf("unexpected calls %s", formatCalls(sessions, query.Filter{}))
	}
}

func TestCollectQuotas_LastReadingUpToTime(t *testing.T) {
	records := newTranscript(1, newCall(1, 0, 9000), newCall(30, 9000, 100))
	records.Runtime = model.Codex
	for i, usedPercent := range []float64{25, 50, 75} {
		records.Quotas = append(records.Quotas, model.QuotaReading{Time: atMinute(10 * (i + 1)), Length: time.Hour, UsedPercent: usedPercent})
	}
	log := newFragment("thread", records)
	log.IsStandalone = true
	for until, expected := range map[model.Millis]float64{0: 0.25, atMinute(25): 0.5, atMinute(10): 0.75, atMinute(40): 0.25} {
		gateway := *gateways[0]
		var catalog session.Catalog
		catalog.Update(session.Changes{Gateways: []*session.GatewayState{&gateway}, Added: []*session.Fragment{log}})
		catalog.CollectQuotas(until)
		if len(gateway.Quotas) != 1 || gateway.Quotas[0].RemainingRatio != expected {
			t.Errorf("at %v the windows are %+v, expected %v remaining", until, gateway.Quotas, expected)
		}
	}
}

func TestLoadSessions_AppendsEqualOneRead(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		complete := *rapid.SampledFrom(drawFragments(t)).Draw(t, "source").LoadRecords()
		var summarizer session.Summarizer
		var previous []*session.Fragment
		cache, catalog := newCache(), &session.Catalog{}
		for count := range len(complete.Requests) {
			records := complete
			records.Requests, records.LastEventTime = complete.Requests[:count+1], max(complete.StartTime, complete.Requests[count].Time)
			fresh, appended := newFragment("s", records), newFragment("s", records)
			if appended.Summary = new(summarizer.Summarize(records)); !reflect.DeepEqual(appended.Summary, fresh.Summary) {
				t.Fatalf("summary = %+v, expected %+v", appended.Summary, fresh.Summary)
			}
			catalog.Update(session.Changes{Gateways: gateways, Added: []*session.Fragment{appended}, Removed: previous})
			previous = []*session.Fragment{appended}
			if actual, expected := cache.LoadSessions(catalog, catalog.Sessions), loadPeriod(newCatalog([]*session.Fragment{fresh}), query.Filter{}); !reflect.DeepEqual(actual, expected) {
				t.Fatalf("calls = %s, expected %s", formatCalls(actual, query.Filter{}), formatCalls(expected, query.Filter{}))
			}
		}
	})
}
