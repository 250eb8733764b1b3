package session

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/model"
)

// SummarizeRecords returns the summary of one source's records for a session.
func SummarizeRecords(records model.SessionRecords) model.Summary {
	return new(Summarizer).Summarize(records)
}

// Summarizer summarizes the successive states of one source's records for a session. Requests that are appended in
// order cost only their own processing.
type Summarizer struct {
	// requests are those that have been processed, and callTimes the range of the calls among them.
	requests       []model.Request
	callTimes      struct{ first, last model.Millis }
	requestDigests []model.DayDigest
	observations   classify.ObservationCollector
}

// Summarize returns the summary of records. Earlier results are not modified.
func (s *Summarizer) Summarize(records model.SessionRecords) model.Summary {
	first := len(s.requests)
	isOrdered := model.IsAppendedTo(s.requests, records.Requests) && areOrdered(records.Requests[max(first-1, 0):])
	if !isOrdered {
		*s, first = Summarizer{}, 0
		if isOrdered = areOrdered(records.Requests); !isOrdered {
			records.Requests = sortAndDeduplicate(records.Requests)
		}
	}
	s.requests = records.Requests
	for i := first; i < len(s.requests); i++ {
		if request := &s.requests[i]; request.Tokens() > 0 {
			s.callTimes.first, s.callTimes.last = cmp.Or(s.callTimes.first, request.Time), request.Time
		}
	}
	s.requestDigests = digestRequests(s.requestDigests, s.requests[first:], records.ModelRates)
	records.Quotas = SelectNewestReadings(records.Quotas, 0)
	summary := model.Summary{
		SessionID: records.SessionID, SessionKey: records.SessionKey, Release: records.Release, Job: records.Job,
		Labels: records.Labels, StartTime: records.StartTime, LastEventTime: records.LastEventTime, RequestCount: len(s.requests),
		FirstCallTime: s.callTimes.first, LastCallTime: s.callTimes.last, IsOrdered: isOrdered, IsFork: records.IsFork,
		RuntimeMetadata: records.RuntimeMetadata, Observations: s.observations.Collect(&records, first),
		DayDigests: digestRunsAndEvents(slices.Clone(s.requestDigests), &records),
	}
	if len(s.requests) > 0 {
		summary.FirstRequestTime, summary.FirstRequestID, summary.LastRequestTime = s.requests[0].Time, s.requests[0].ID, s.requests[len(s.requests)-1].Time
	}
	for _, rates := range records.ModelRates {
		name := model.RouteName{Provider: rates.Provider, Model: rates.Model, API: rates.API, Runtime: rates.Runtime}
		if !slices.Contains(summary.Routes, name) {
			summary.Routes = append(summary.Routes, name)
		}
	}
	return summary
}
