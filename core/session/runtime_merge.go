package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

// maxRowDelay is the longest time that OpenClaw takes to store a turn after its last call.
const maxRowDelay = 2 * time.Minute

// MergeRuntimeLogs replaces the rows of transcript with the calls that logs record for the same turns. A row whose
// turn is in no log is retained, with LogMissing. transcript must be in time order. No argument is modified.
func MergeRuntimeLogs(transcript model.SessionRecords, logs []model.SessionRecords) model.SessionRecords {
	merged := transcript
	merged.ModelRates = slices.Clone(transcript.ModelRates)
	merged.Events = slices.Clone(transcript.Events)
	var calls []model.Request
	var runs []model.Run
	correlationIDs := map[uint64]bool{}
	for i := range logs {
		log := &logs[i]
		from, until := getOwnedRange(&transcript, log)
		isOutside := func(timestamp model.Millis) bool { return timestamp < from || until != 0 && timestamp >= until }
		first := len(calls)
		calls = appendUnless(calls, log.Requests, func(call *model.Request) bool { return isOutside(call.Time) })
		for i := first; i < len(calls); i++ {
			calls[i].RatesIndex += int32(len(merged.ModelRates))
		}
		logRuns := log.Runs
		if len(transcript.Runs) > 0 || len(logs) > 1 || from != 0 {
			logRuns = splitRunsByTurn(log)
		}
		runs = appendUnless(runs, logRuns, func(run *model.Run) bool { return isOutside(run.Start) })
		merged.Events = appendUnless(merged.Events, log.Events, func(event *model.SessionEvent) bool { return isOutside(event.Time) })
		merged.ModelRates = append(merged.ModelRates, log.ModelRates...)
		merged.ToolCalls = merged.Merge(log.ToolCalls)
		for i := 0; len(transcript.Requests) > 0 && i < len(log.CorrelationIDs); i++ {
			correlationIDs[log.CorrelationIDs[i]] = true
		}
		if until == 0 {
			mergePendingState(&merged, log)
		}
	}
	model.SortByTime(calls, (*model.Request).GetTime)
	calls = mergeDuplicateCalls(calls)
	retained := replaceRows(&merged, calls, correlationIDs)
	markResets(transcript.Events, calls, retained)
	merged.Runs = mergeRuns(transcript.Runs, runs, calls)
	merged.Requests = slices.Insert(calls, 0, retained...)
	model.SortByTime(merged.Requests, (*model.Request).GetTime)
	model.SortByTime(merged.Events, (*model.SessionEvent).GetTime)
	merged.Events = slices.Compact(merged.Events)
	return merged
}

func appendUnless[T any](list, items []T, shouldSkip func(*T) bool) []T {
	list = slices.Grow(list, len(items))
	for i := range items {
		if !shouldSkip(&items[i]) {
			list = append(list, items[i])
		}
	}
	return list
}

// getOwnedRange returns the time range of log that belongs to the session of transcript. Zero means unbounded.
func getOwnedRange(transcript, log *model.SessionRecords) (from, until model.Millis) {
	switch {
	case transcript.IsFork && hasCopiedRow(transcript, log):
		return 0, transcript.StartTime // The log belongs to the parent, and continues independently of the fork.
	case log.IsStartedByOpenClaw || transcript.StartTime == 0:
		return 0, 0
	}
	// A session adopted from the user begins with copies of calls that OpenClaw did not make.
	first := firstAt(log.Requests, transcript.StartTime.Add(-maxRowDelay))
	for first < len(log.Requests) && first > 0 && !log.Requests[first].Flags.Has(model.OpensTurn) {
		first--
	}
	if first == 0 {
		return 0, 0
	}
	return log.Requests[first-1].Time + 1, 0
}

// hasCopiedRow reports whether fork contains a copied row that is newer than the start of log.
func hasCopiedRow(fork, log *model.SessionRecords) bool {
	i := firstAt(fork.Requests, log.StartTime)
	return i < len(fork.Requests) && fork.Requests[i].Time < fork.StartTime
}

// mergePendingState takes the pending request from log, unless OpenClaw has started a newer turn.
func mergePendingState(merged, log *model.SessionRecords) {
	if log.LastEventTime >= max(merged.PendingRequestTime, merged.LastEventTime) {
		merged.PendingRequestTime = log.PendingRequestTime
	}
	merged.StartTime = cmp.Or(merged.StartTime, log.StartTime)
	merged.LastEventTime = max(merged.LastEventTime, log.LastEventTime)
}

func firstAt(requests []model.Request, timestamp model.Millis) int {
	return model.SearchByTime(requests, timestamp, (*model.Request).GetTime)
}

// mergeDuplicateCalls keeps the first call of each ID, in place, with the largest Output of its copies:
// a smaller Output comes from an unfinished reply.
func mergeDuplicateCalls(calls []model.Request) []model.Request {
	indexes := make(map[uint64]int, len(calls))
	unique := calls[:0]
	for _, call := range calls {
		if i, seen := indexes[call.ID]; seen {
			unique[i].Output = max(unique[i].Output, call.Output)
			continue
		}
		indexes[call.ID] = len(unique)
		unique = append(unique, call)
	}
	return unique
}

// replaceRows copies each row's turn metadata to the calls of that turn, and returns the rows that are retained.
func replaceRows(merged *model.SessionRecords, calls []model.Request, correlationIDs map[uint64]bool) (retained []model.Request) {
	next := 0
	api := ""
	for _, row := range merged.Requests {
		turnCalls := calls[next:]
		turnCalls = turnCalls[:firstAt(turnCalls, row.End()+1)]
		if !row.Flags.Has(model.LogMissing) {
			next += firstAt(turnCalls, row.Time)
			retained = append(retained, row)
			continue
		}
		next += len(turnCalls)
		api = merged.ModelRates[row.RatesIndex].API
		setAPI(merged.ModelRates, turnCalls, api)
		isCorrelated := correlationIDs[row.ID] || slices.ContainsFunc(decode.HashRow(&row), func(id uint64) bool { return correlationIDs[id] })
		if !isCorrelated && (len(turnCalls) == 0 || row.Time.Sub(turnCalls[len(turnCalls)-1].End()) > maxRowDelay) {
			retained = append(retained, row)
			continue
		}
		annotateLastTurn(turnCalls, row)
		if row.Flags.Has(model.Failed) {
			// The turn's last request failed, and the logs contain only successful ones.
			retained = append(retained, model.Request{Time: row.Time, ID: row.ID, RatesIndex: row.RatesIndex, Flags: model.Failed, Trigger: row.Trigger})
		}
	}
	setAPI(merged.ModelRates, calls[next:], api)
	if merged.PendingFlags.Has(model.OpensTurn) {
		annotateLastTurn(calls[next:], model.Request{Flags: merged.PendingFlags, Trigger: merged.Trigger, Envelope: merged.Envelope})
	}
	return retained
}

// setAPI sets the API of calls from OpenClaw's row, which distinguishes an API key from a subscription.
func setAPI(modelRates []model.ModelRates, calls []model.Request, api string) {
	for i := range calls {
		rates := &modelRates[calls[i].RatesIndex]
		rates.API = cmp.Or(rates.API, api)
	}
}

// annotateLastTurn copies the trigger and flags of row to the last turn of calls. Earlier turns have no row.
func annotateLastTurn(calls []model.Request, row model.Request) {
	for i := len(calls) - 1; i >= 0; i-- {
		call := &calls[i]
		call.Trigger = cmp.Or(call.Trigger, row.Trigger)
		call.Envelope = row.Envelope
		if row.Time != 0 {
			call.Flags &^= model.Unfinished
		}
		if i == 0 || call.Flags.Has(model.OpensTurn) {
			// The logs are authoritative for compactions, and a reset has its own timestamp.
			call.Flags |= row.Flags & model.PrecedingEventFlags &^ (model.AfterReset | model.AfterCompaction)
			return
		}
	}
}

// markResets sets AfterReset on the first call after each reset, unless a retained row precedes it.
func markResets(events []model.SessionEvent, calls, retained []model.Request) {
	for _, event := range events {
		i := firstAt(calls, event.Time)
		if event.Kind != model.ResetEvent || i == len(calls) {
			continue
		}
		if row := firstAt(retained, event.Time); row == len(retained) || retained[row].Time > calls[i].Time {
			calls[i].Flags |= model.AfterReset
		}
	}
}

// splitRunsByTurn returns one run per turn of log, so that they can be filtered and interleaved with others.
func splitRunsByTurn(log *model.SessionRecords) (runs []model.Run) {
	next := 0
	for i := range log.Requests {
		call, before := &log.Requests[i], next
		for next < len(log.Runs) && log.Runs[next].Start <= call.Time {
			next++
		}
		if next > before || next > 0 && call.Flags.Has(model.OpensTurn) {
			runs = append(runs, log.Runs[next-1])
			runs[len(runs)-1].Start = call.Time
		}
	}
	return runs
}

// mergeRuns replaces the trajectory's runs, which have the trigger but no request digests, with the logs' runs.
func mergeRuns(trajectoryRuns, logRuns []model.Run, calls []model.Request) []model.Run {
	model.SortByTime(logRuns, (*model.Run).GetStart)
	logRuns = slices.CompactFunc(logRuns, func(a, b model.Run) bool { return a.Start == b.Start })
	replaced := make([]bool, len(trajectoryRuns))
	for i, run := range logRuns {
		if j := model.SearchByTime(trajectoryRuns, run.Start+1, (*model.Run).GetStart) - 1; j >= 0 && trajectoryRuns[j].Covers(run.Start) {
			replaced[j] = true
			logRuns[i] = trajectoryRuns[j]
			logRuns[i].Start = run.Start
			logRuns[i].Position = run.Position
			logRuns[i].Digests = run.Digests
		}
		end := len(calls)
		if i+1 < len(logRuns) {
			end = firstAt(calls, logRuns[i+1].Start)
		}
		logRuns[i].End = run.Start
		if end > 0 {
			logRuns[i].End = max(run.Start, calls[end-1].End())
		}
	}
	for j, run := range trajectoryRuns {
		if !replaced[j] {
			logRuns = append(logRuns, run)
		}
	}
	model.SortByTime(logRuns, (*model.Run).GetStart)
	return logRuns
}

// InheritPayer returns the records of subagent with the payer and API of parent, which its own log may lack.
func InheritPayer(subagent, parent model.SessionRecords) model.SessionRecords {
	subagent.ModelRates = slices.Clone(subagent.ModelRates)
	for _, call := range slices.Backward(parent.Requests[:firstAt(parent.Requests, subagent.StartTime+1)]) {
		if from := parent.ModelRates[call.RatesIndex]; from.Runtime != "" {
			for i := range subagent.ModelRates {
				rates := &subagent.ModelRates[i]
				rates.API = cmp.Or(rates.API, from.API)
				rates.Payer = cmp.Or(rates.Payer, from.Payer)
			}
			break
		}
	}
	return subagent
}
