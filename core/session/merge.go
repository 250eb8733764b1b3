package session

import (
	"slices"
	"time"

	"github.com/warmtop/warmtop/model"
)

// mergeFragments merges the records of fragments in time order, without duplicate requests. It does not modify
// them.
func mergeFragments(fragments []*Fragment) (merged model.SessionRecords) {
	isOrdered := false
	for _, fragment := range fragments {
		records := fragment.LoadRecords()
		merged.Runs = append(merged.Runs, records.Runs...)
		switch {
		case records.StartTime == 0:
		case merged.StartTime == 0:
			runs := merged.Runs
			merged = *records
			merged.Runs = runs
			merged.PendingRequestTime = getPendingRequestTime(fragment, records)
			// The stored records can be newer than the summary.
			isOrdered = fragment.IsOrdered && fragment.RequestCount == len(records.Requests)
		default:
			isOrdered = false
			mergeRecords(&merged, fragment, records)
		}
	}
	model.SortByTime(merged.Runs, (*model.Run).GetStart)
	merged.Runs = slices.CompactFunc(merged.Runs, func(a, b model.Run) bool { return a.Start == b.Start && a.ID == b.ID })
	if !isOrdered {
		merged.Requests = sortAndDeduplicate(merged.Requests)
	}
	return merged
}

func getPendingRequestTime(fragment *Fragment, records *model.SessionRecords) model.Millis {
	if fragment.IsArchived {
		return 0
	}
	return records.PendingRequestTime
}

func mergeRecords(merged *model.SessionRecords, fragment *Fragment, other *model.SessionRecords) {
	// A call from the history is superseded by any call with the same time, even if its counts were edited.
	occupiedTimes := map[model.Millis]bool{}
	for i := 0; fragment.IsFromHistory && i < len(merged.Requests); i++ {
		occupiedTimes[merged.Requests[i].Time] = true
	}
	merged.Requests = slices.Grow(slices.Clip(merged.Requests), len(other.Requests))
	for _, request := range other.Requests {
		if !occupiedTimes[request.Time] {
			request.RatesIndex += int32(len(merged.ModelRates))
			merged.Requests = append(merged.Requests, request)
		}
	}
	merged.ModelRates = slices.Concat(merged.ModelRates, other.ModelRates)
	merged.CorrelationIDs = slices.Concat(merged.CorrelationIDs, other.CorrelationIDs)
	merged.ToolCalls = merged.Merge(other.ToolCalls)
	merged.Events = slices.Concat(merged.Events, other.Events)
	model.SortByTime(merged.Events, (*model.SessionEvent).GetTime)
	merged.Events = slices.Compact(merged.Events)

	merged.StartTime = min(merged.StartTime, other.StartTime)
	merged.IsFork = merged.IsFork || other.IsFork
	if other.LastEventTime >= merged.LastEventTime && !fragment.IsArchived {
		merged.PendingRequestTime = other.PendingRequestTime
		merged.Trigger = other.Trigger
		merged.PendingFlags = other.PendingFlags
		merged.Envelope = other.Envelope
	}
	merged.LastEventTime = max(merged.LastEventTime, other.LastEventTime)
}

// sortAndDeduplicate returns requests sorted by Time, with the first of each ID and without the trace results
// that duplicate a reply. It does not modify requests, and copies it only if it may need either step.
func sortAndDeduplicate(requests []model.Request) []model.Request {
	if areOrdered(requests) {
		return requests
	}
	sorted := slices.Clone(requests)
	model.SortByTime(sorted, (*model.Request).GetTime)
	seen := make(map[uint64]bool, len(sorted))
	requests = make([]model.Request, 0, len(sorted))
	for i, request := range sorted {
		if !seen[request.ID] && !hasMatchingReply(sorted, i) {
			requests = append(requests, request)
		}
		seen[request.ID] = true
	}
	return requests
}

// areOrdered reports whether requests have strictly ascending times, and none is a trace result.
func areOrdered(requests []model.Request) bool {
	for i := range requests {
		if requests[i].Flags.Has(model.OutputUnknown) || i > 0 && requests[i].Time <= requests[i-1].Time {
			return false
		}
	}
	return true
}

// maxTraceSkew is the largest difference between the trace's and the reply's times for one request.
const maxTraceSkew = 5 * time.Second

// IsSameRequest reports whether a and b are the trace result and the reply of the same call.
func IsSameRequest(a, b *model.Request) bool {
	return a.Flags.Has(model.OutputUnknown) != b.Flags.Has(model.OutputUnknown) && a.Time.Sub(b.Time).Abs() <= maxTraceSkew &&
		a.Input == b.Input && a.CacheRead == b.CacheRead && a.CacheWrite == b.CacheWrite
}

func hasMatchingReply(requests []model.Request, i int) bool {
	if !requests[i].Flags.Has(model.OutputUnknown) {
		return false
	}
	for j := max(i-4, 0); j < min(i+5, len(requests)); j++ {
		if IsSameRequest(&requests[i], &requests[j]) {
			return true
		}
	}
	return false
}

// truncateRecords removes the requests and events after until, and reports whether the session continued after it.
func truncateRecords(records *model.SessionRecords, until model.Millis) (hasContinued bool) {
	records.Requests = records.Requests[:model.SearchByTime(records.Requests, until+1, (*model.Request).GetTime)]
	records.Events = slices.DeleteFunc(slices.Clone(records.Events), func(event model.SessionEvent) bool { return event.Time > until })
	if records.LastEventTime <= until && records.PendingRequestTime <= until {
		return false
	}
	records.LastEventTime = min(records.LastEventTime, records.StartTime)
	records.PendingRequestTime = 0
	return true
}

// RemoveRecordsBefore returns records without the requests, runs, events and readings before from. It does not
// modify records.
func RemoveRecordsBefore(records model.SessionRecords, from model.Millis) model.SessionRecords {
	records.Requests = appendUnless(nil, records.Requests, func(request *model.Request) bool { return request.Time < from })
	records.Runs = appendUnless(nil, records.Runs, func(run *model.Run) bool { return run.Start < from })
	records.Events = appendUnless(nil, records.Events, func(event *model.SessionEvent) bool { return event.Time < from })
	records.ToolResults = appendUnless(nil, records.ToolResults, func(result *model.ToolResult) bool { return result.Time < from })
	records.Quotas = appendUnless(nil, records.Quotas, func(reading *model.QuotaReading) bool { return reading.Time < from })
	return records
}
