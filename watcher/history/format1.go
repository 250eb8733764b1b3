package history

import (
	"bytes"
	"encoding/gob"
	"time"

	"github.com/warmtop/warmtop/model"
)

// decodeFormat1 decodes a gob type header, records and a checksum of both.
func decodeFormat1(data []byte) (records model.SessionRecords, err error) {
	if data, err = VerifyChecksum(data); err != nil {
		return records, err
	}
	stream := gob.NewDecoder(bytes.NewReader(data))
	var stored recordsV1
	if stream.Decode(new(recordsV1)) != nil || stream.Decode(&stored) != nil {
		return records, errInvalidEncoding
	}
	return convertFromV1(&stored), nil
}

// The types in this file are history format 1. Gob matches fields by name and kind, so their field
// names, kinds and array lengths must never change. Their type names are not part of the format.

type recordsV1 struct {
	SessionID, SessionKey, Release string
	Started, Latest                int64
	Forked                         bool
	Job                            string
	Labels                         struct{ Title, ParentKey, Channel string }
	Native                         runtimeMetadataV1
	Tariffs                        []modelRatesV1
	Requests                       []requestV1
	Marks                          []eventV1
	Runs                           []runV1
	ToolCalls                      toolCallsV1
	Awaiting                       int64
	Upcoming                       uint32
	Trigger, Envelope              uint8
	Thinking                       string
	Workspace, RunID               uint64
}

type runtimeMetadataV1 struct {
	Runtime, Parent string
	Links           []uint64
	ByOpenClaw      bool
	Quotas          []quotaReadingV1
}

type quotaReadingV1 struct {
	Time, ResetAt   int64
	Provider, Limit string
	Length          int64
	UsedPercent     float64
}

type modelRatesV1 struct {
	Provider, Model, API, Runtime string
	Payer                         uint8
	Paid                          ratesV1
}

type ratesV1 struct{ Input, Output, CacheRead, CacheWrite float64 }

type usageV1 struct{ Input, Output, CacheRead, CacheWrite int64 }

type requestV1 struct {
	Time                                            int64
	ID                                              uint64
	Usage                                           usageV1
	RecordedUSD                                     float64
	CacheWrite1h, ContextTokens, TookMillis, Tariff int32
	Flags, Tools                                    uint32
	Trigger, Envelope                               uint8
}

type eventV1 struct {
	Time                      int64
	Kind                      uint8
	TokensBefore, TokensAfter int64
	From, To                  string
}

type runV1 struct {
	Start, End, Position int64
	ID, Model, Config    uint64
	Release, Channel     string
	Digests              digestsV1
	Retention, Trigger   uint8
	Fallback             bool
}

type digestsV1 struct {
	Thinking                                       string
	Tools, ToolNames, System, Prefix, Suffix, Date uint64
	Parts, PartSizes                               [9]uint32
	ToolCount, ToolChars, SystemChars, SuffixChars int32
}

type toolCallsV1 struct {
	ToolLists   []toolListV1
	ToolResults []toolResultV1
}

type toolListV1 struct {
	Key   uint32
	Names []string
}

type toolResultV1 struct {
	Time            int64
	Position, Bytes int32
}

// convertSlice returns the results of convert for each of items.
func convertSlice[From, To any](items []From, convert func(*From) To) (converted []To) {
	for i := range items {
		converted = append(converted, convert(&items[i]))
	}
	return converted
}

func convertFromV1(s *recordsV1) model.SessionRecords {
	r := model.SessionRecords{
		SessionID: s.SessionID, SessionKey: s.SessionKey, Release: s.Release, StartTime: model.Millis(s.Started),
		LastEventTime: model.Millis(s.Latest), IsFork: s.Forked, Job: s.Job, PendingRequestTime: model.Millis(s.Awaiting),
		PendingFlags: model.Flags(s.Upcoming), Trigger: model.Trigger(s.Trigger), Envelope: model.Envelope(s.Envelope),
		Thinking: s.Thinking, Workspace: s.Workspace, RunID: s.RunID,
		Labels:          model.Labels{Title: s.Labels.Title, ParentKey: s.Labels.ParentKey, Channel: s.Labels.Channel},
		RuntimeMetadata: model.RuntimeMetadata{Runtime: s.Native.Runtime, Parent: s.Native.Parent, CorrelationIDs: s.Native.Links, IsStartedByOpenClaw: s.Native.ByOpenClaw},
	}
	r.Quotas = convertSlice(s.Native.Quotas, func(q *quotaReadingV1) model.QuotaReading {
		return model.QuotaReading{
			Time: model.Millis(q.Time), ResetAt: model.Millis(q.ResetAt), Provider: q.Provider, Limit: q.Limit,
			Length: time.Duration(q.Length), UsedPercent: q.UsedPercent,
		}
	})
	r.ModelRates = convertSlice(s.Tariffs, func(m *modelRatesV1) model.ModelRates {
		return model.ModelRates{
			Provider: m.Provider, Model: m.Model, API: m.API, Runtime: m.Runtime, Payer: model.Payer(m.Payer),
			RecordedRates: model.Rates{Input: m.Paid.Input, Output: m.Paid.Output, CacheRead: m.Paid.CacheRead, CacheWrite: m.Paid.CacheWrite},
		}
	})
	r.Requests = convertSlice(s.Requests, func(q *requestV1) model.Request {
		return model.Request{
			Time: model.Millis(q.Time), ID: q.ID, RecordedUSD: q.RecordedUSD, CacheWrite1h: q.CacheWrite1h,
			ContextTokens: q.ContextTokens, DurationMillis: q.TookMillis, RatesIndex: q.Tariff, Flags: model.Flags(q.Flags), ToolListKey: q.Tools,
			Trigger: model.Trigger(q.Trigger), Envelope: model.Envelope(q.Envelope),
			Usage: model.Usage{Input: q.Usage.Input, Output: q.Usage.Output, CacheRead: q.Usage.CacheRead, CacheWrite: q.Usage.CacheWrite},
		}
	})
	r.Events = convertSlice(s.Marks, func(e *eventV1) model.SessionEvent {
		return model.SessionEvent{
			Time: model.Millis(e.Time), Kind: model.EventKind(e.Kind), TokensBefore: e.TokensBefore, TokensAfter: e.TokensAfter,
			From: e.From, To: e.To,
		}
	})
	r.Runs = convertSlice(s.Runs, func(u *runV1) model.Run {
		d := &u.Digests
		return model.Run{
			Start: model.Millis(u.Start), End: model.Millis(u.End), Position: u.Position, ID: u.ID, Model: u.Model, Config: u.Config,
			Release: u.Release, Channel: u.Channel, Retention: model.Retention(u.Retention), Trigger: model.Trigger(u.Trigger),
			IsFallback: u.Fallback,
			Digests: model.Digests{
				Thinking: d.Thinking, Tools: d.Tools, ToolNames: d.ToolNames, System: d.System, Prefix: d.Prefix, Suffix: d.Suffix,
				Date: d.Date, Sections: d.Parts, SectionSizes: d.PartSizes, ToolCount: d.ToolCount, ToolChars: d.ToolChars,
				SystemChars: d.SystemChars, SuffixChars: d.SuffixChars,
			},
		}
	})
	r.ToolLists = convertSlice(s.ToolCalls.ToolLists, func(l *toolListV1) model.ToolList { return model.ToolList{Key: l.Key, Names: l.Names} })
	r.ToolResults = convertSlice(s.ToolCalls.ToolResults, func(t *toolResultV1) model.ToolResult {
		return model.ToolResult{Time: model.Millis(t.Time), Position: t.Position, Bytes: t.Bytes}
	})
	return r
}
