package classify_test

import (
	"testing"
	"time"

	"github.com/warmtop/warmtop/model"
)

func TestClassifySession_CauseMustExplainLoss(t *testing.T) {
	unchanged := model.RequestChanges{Tools: model.Same, System: model.Same, Prefix: model.Same, Suffix: model.Same, History: model.Same}
	message, suffix := unchanged, unchanged
	message.History = model.Changed
	suffix.System = model.Changed
	suffix.Suffix = model.Changed
	resized := model.RequestChanges{System: model.Changed}
	for _, test := range []struct {
		read      int64
		changes   model.RequestChanges
		cause     model.Cause
		certainty model.Certainty
	}{
		{0, message, model.Unexplained, model.NoCertainty},
		{0, suffix, model.Unexplained, model.NoCertainty},
		{11_000, unchanged, model.Unexplained, model.NoCertainty},
		{11_000, message, model.HistoryEdit, model.Proven},
		{11_000, suffix, model.SystemSuffix, model.Proven},
		{3000, resized, model.SystemPrefix, model.Likely},
		{11_000, resized, model.SystemSuffix, model.Likely},
	} {
		records := newRecords(opus, request{write: 12_000}, request{minute: 1, read: 12_000, write: 18_000},
			request{minute: 2, read: test.read, write: 31_000 - test.read})
		if actual := getLastCall(classifyRecords(records, "2026.9.6", test.changes).Calls); actual.Cause != test.cause || actual.Certainty != test.certainty {
			t.Errorf("reading %d after %+v: got %v (%v), expected %v", test.read, test.changes, actual.Cause, actual.Certainty, test.cause)
		}
	}
}

func TestClassifySession_EditDoesNotExplainHistoryLoss(t *testing.T) {
	for read, expected := range map[int64]model.Origin{4000: model.WorkspaceEdit, 30_000: model.NoOrigin} {
		records := newRecords(opus, request{write: 12_000}, request{minute: 1, read: 12_000, write: 18_000},
			request{minute: 2, read: 30_000, write: 9000}, request{minute: 3, read: read, write: 40_000 - read})
		records.Events = []model.SessionEvent{{Time: baseTime.Add(2 * time.Minute), Kind: model.EditEvent, To: "SOUL.md"}}
		actual := getLastCall(classifyRecords(records, "2026.9.6", model.RequestChanges{}).Calls)
		if actual.Origin != expected || !actual.CandidateOrigins.Has(model.WorkspaceEdit) || (actual.Break.FirstUncachedCallIndex == 2) != (read == 30_000) {
			t.Errorf("read %d: origin %q, first uncached call %d; expected origin %q", read, actual.Origin, actual.Break.FirstUncachedCallIndex, expected)
		}
	}
}

func TestClassifySession_FileOutsidePrompt(t *testing.T) {
	records := newRecords(opus, request{write: 12_000}, request{minute: 1, read: 4000, write: 9000})
	records.Events = []model.SessionEvent{{Time: baseTime, Kind: model.EditEvent, To: "TOOLS.md"}}
	older, newer := classifyRecords(records, "2026.7.1", model.RequestChanges{}), classifyRecords(records, "2026.9.6", model.RequestChanges{})
	if older.LastCall().Origin != model.WorkspaceEdit || newer.LastCall().Origin != model.NoOrigin {
		t.Errorf("origins = %q and %q, expected workspace-edit and none", older.LastCall().Origin, newer.LastCall().Origin)
	}
}

func TestClassifySession_ShrinkWithoutPruning(t *testing.T) {
	actual := getLastCall(classifyRequests(deepSeek, request{input: 12_000}, request{minute: 1, read: 12_000, input: 40_000},
		request{minute: 2, read: 12_000, input: 20_000, isInLoop: true}))
	if actual.Cause != model.HistoryEdit || actual.Certainty != model.Likely || actual.Origin != model.NoOrigin || actual.IsAvoidable {
		t.Errorf("unexpected classification %+v", actual)
	}
}

func TestClassifySession_TurnSumIsUnclassified(t *testing.T) {
	for name, row := range map[string]request{
		"flagged sum":      {minute: 1, write: 90_000, flags: model.TurnSum},
		"missing log":      {minute: 1, write: 90_000, flags: model.LogMissing},
		"twice the window": {minute: 1, write: 2_500_000},
	} {
		calls := classifyRequests(opus, request{write: 30_000}, row, request{minute: 2, write: 31_000}, request{minute: 3, write: 32_000})
		if totals := model.SumCalls(calls); totals.UnclassifiedCount != 2 || totals.BreakCount != 1 || !calls[3].IsBreak() {
			t.Errorf("%s: totals = %+v, expected 2 unclassified calls and 1 break", name, totals)
		}
	}
}

func TestClassifySession_BedrockDoubleWrite(t *testing.T) {
	requests := []request{{write: 45_420}, {minute: 1, read: 22_710, write: 30_000}}
	onBedrock, onAnthropic := getLastCall(classifyRequests(bedrock, requests...)).IsBreak(), getLastCall(classifyRequests(opus, requests...)).IsBreak()
	if onBedrock || !onAnthropic {
		t.Errorf("IsBreak = %t on Bedrock and %t on Anthropic, expected false and true", onBedrock, onAnthropic)
	}
}

func TestClassifySession_AvoidableExpiry(t *testing.T) {
	for minutes, expected := range map[float64]bool{20: true, 60: true, 61: false} {
		if actual := getLastCall(classifyRequests(opus, request{write: 30_000}, request{minute: minutes, write: 31_000})); actual.Cause != model.TTLExpired ||
			actual.Certainty != model.Proven || actual.IsAvoidable != expected {
			t.Errorf("after %v minutes: got %v, avoidable %v; expected ttl-expired, avoidable %v", minutes, actual.Cause, actual.IsAvoidable, expected)
		}
	}
}

func TestClassifySession_EstimatedExpiryIsLikely(t *testing.T) {
	actual := getLastCall(classifyRequests(deepSeek, request{input: 12_000}, request{minute: 1, read: 12_000, input: 9000}, request{minute: 30, input: 22_000}))
	if actual.Cause != model.TTLExpired || actual.Certainty != model.Likely || actual.IsAvoidable {
		t.Errorf("unexpected classification %+v", actual)
	}
}

func TestEstimateTTLs_AutomaticCache(t *testing.T) {
	requests := []request{{input: 12_000}, {minute: 1, read: 12_000, input: 30_000}}
	for i := range 4 {
		requests = append(requests, request{minute: float64(31 + 30*i), read: 42_000, input: 10})
	}
	calls := classifyRequests(deepSeek, append(requests, request{minute: 146, input: 42_010}, request{minute: 400, input: 42_010})...)
	for i, expected := range []time.Duration{10, 10, 10, 31, 31, 31} {
		if ttl := calls[i].TTL; ttl.Duration() != expected*time.Minute || ttl.Source != model.TTLEstimated {
			t.Errorf("call %d: got %+v, expected %d minutes", i, ttl, expected)
		}
	}
	if calls[6].Cause != model.Unexplained || calls[7].Cause != model.TTLExpired {
		t.Errorf("cause = %v within the TTL and %v after it, expected unexplained and ttl-expired", calls[6].Cause, calls[7].Cause)
	}
}

func TestClassifySession_ReadBeyondSharedPrefix(t *testing.T) {
	for read, expired := range map[int64]bool{11_000: true, 36_000: false} {
		actual := getLastCall(classifyRequests(deepSeek, request{input: 12_000}, request{minute: 1, read: 12_000, input: 30_000},
			request{minute: 1.5, read: 42_000, input: 10}, request{minute: 50, read: read, input: 43_000 - read}))
		if !actual.IsBreak() || (actual.Cause == model.TTLExpired) != expired || actual.IsWithinTTL() == expired {
			t.Errorf("read %d: cause = %v, expected expiry = %t", read, actual.Cause, expired)
		}
	}
}

func TestEstimateTTLs_UnexplainedMissEndsLongTTL(t *testing.T) {
	for toolsAfter, expected := range map[int32]time.Duration{14: 5 * time.Minute, 12: time.Hour} {
		records := newRecords(opus, request{write: 30_000}, request{minute: 20, read: 30_000, write: 100}, request{minute: 40, write: 31_000})
		for i, count := range []int32{14, 14, toolsAfter} {
			start := records.Requests[i].Time
			records.Runs = append(records.Runs, model.Run{Start: start, End: start + 1, Digests: model.Digests{ToolCount: count}})
		}
		calls := classifyRecords(records, "2026.9.6", model.RequestChanges{}).Calls
		if calls[1].TTL.Source != model.TTLLongHit || calls[2].TTL.Duration() != expected || (calls[2].Cause == model.ToolsChange) != (expected == time.Hour) {
			t.Errorf("with %d tools: got %v and %+v, expected a TTL of %v", toolsAfter, calls[2].Cause, calls[2].TTL, expected)
		}
	}
}

func TestClassifySession_HeartbeatMissStopsRefresh(t *testing.T) {
	newHeartbeat := func(minute float64, read int64) request {
		return request{minute: minute, read: read, write: 30_100 - read, trigger: model.Heartbeat}
	}
	for firstRead, refreshes := range map[int64]bool{30_000: true, 0: false} {
		calls := classifyRequests(opus, request{write: 30_000}, newHeartbeat(2, firstRead), newHeartbeat(4, 30_000), request{minute: 8, write: 31_000})
		if calls[2].RefreshesChatCache != refreshes || (calls[3].Cause == model.TTLExpired) == refreshes {
			t.Errorf("first read %d: refreshes = %v, next cause %q; expected refreshes = %v", firstRead, calls[2].RefreshesChatCache, calls[3].Cause, refreshes)
		}
	}
}

func TestClassifySession_ConstantReadNeedsChange(t *testing.T) {
	for flags, isBreak := range map[model.Flags]bool{0: false, model.AfterCompaction: true} {
		actual := getLastCall(classifyRequests(deepSeek, request{input: 20_000}, request{minute: 1, read: 19_500, input: 9000},
			request{minute: 2, read: 19_500, input: 9500, flags: flags}))
		if actual.IsBreak() != isBreak {
			t.Errorf("flags %v: lost %d tokens, expected break = %t", flags, actual.LostTokens, isBreak)
		}
	}
}

func TestClassifySession_FallbackDelay(t *testing.T) {
	sonnet := model.ModelRates{Provider: "anthropic", Model: "claude-sonnet-4-6"}
	for delay, expected := range map[time.Duration]model.Origin{9 * time.Second: model.Fallback, 11 * time.Second: model.NoOrigin} {
		records := newRecords(opus, request{write: 30_000}, request{minute: 1, flags: model.Failed},
			request{minute: 1 + delay.Minutes(), write: 31_000})
		records.ModelRates = append(records.ModelRates, sonnet)
		records.Requests[1].Output = 0
		records.Requests[2].RatesIndex = 1
		actual := getLastCall(classifyRecords(records, "2026.9.6", model.RequestChanges{}).Calls)
		if actual.Cause != model.ModelChange || actual.Origin != expected {
			t.Errorf("model change %v after a failure: cause %q, origin %q; expected origin %q", delay, actual.Cause, actual.Origin, expected)
		}
	}
}
