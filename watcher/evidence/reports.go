package evidence

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

// The limits on the prompt reports that Follow caches.
const (
	maxReportSessions    = 16
	maxReportsPerSession = 32
)

// readReports returns the prompt reports in the entries of descriptors.
func (l *Loader) readReports(descriptors []*session.Descriptor) map[model.SessionID]*model.PromptReport {
	reports := map[model.SessionID]*model.PromptReport{}
	for _, gateway := range l.Gateways {
		ids := map[string]model.SessionID{}
		var entries []*model.SessionEntry
		for _, descriptor := range descriptors {
			if descriptor != nil && descriptor.Gateway == gateway.StateDir.Label && descriptor.Entry != nil && descriptor.Entry.ReportedAt != 0 {
				entries = append(entries, descriptor.Entry)
				ids[descriptor.Entry.Key] = descriptor.SessionID
			}
		}
		if entries == nil {
			continue
		}
		for key, report := range gateway.ReadReports(entries) {
			reports[ids[key]] = report
		}
	}
	return reports
}

func (l *Loader) readLatestReport(id model.SessionID) *model.PromptReport {
	return l.readReports([]*session.Descriptor{l.Catalog.Find(id)})[id]
}

// CacheReports caches each new prompt report of the newest sessions, since OpenClaw stores only the last.
func (l *Loader) CacheReports() {
	retained := map[model.SessionID][]*model.PromptReport{}
	var outdated []*session.Descriptor
	for _, descriptor := range l.Catalog.Sessions {
		if descriptor.Entry == nil || descriptor.Entry.ReportedAt == 0 || len(retained) == maxReportSessions {
			continue
		}
		cached := l.reports[descriptor.SessionID]
		retained[descriptor.SessionID] = cached
		if len(cached) == 0 || cached[len(cached)-1].Time < descriptor.Entry.ReportedAt {
			outdated = append(outdated, descriptor)
		}
	}
	l.reports = retained
	for id, report := range l.readReports(outdated) {
		if report != nil {
			report.Time = cmp.Or(report.Time, l.Catalog.Find(id).Entry.ReportedAt)
			retained[id] = append(retained[id][max(len(retained[id])-maxReportsPerSession+1, 0):], report)
			l.invalidate(id, report.Time)
		}
	}
}

// findTurnReport returns the cached report of a call's turn, or nil.
func (l *Loader) findTurnReport(ref model.CallRef) *model.PromptReport {
	first, end := ref.Session.GetTurnRange(ref.Index)
	var after model.Millis
	if first > 0 {
		after = ref.Session.Calls[first-1].End()
	}
	for _, report := range slices.Backward(l.reports[ref.Session.SessionID]) {
		if report.Time > after && report.Time <= ref.Session.Calls[end-1].End() {
			return report
		}
	}
	return nil
}
