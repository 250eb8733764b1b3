package evidence

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/analysis/contextusage"
	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// MeasureContext returns the breakdown of the context window of card.Session.
func (l *Loader) MeasureContext(card status.Card) contextusage.Breakdown {
	session := card.Session.Original()
	return contextusage.Measure(card, l.loadReport(session), l.loadHistorySizes(session), l.getResolver(card.Session))
}

// getResolver returns the settings of session, redacted if the session is.
func (l *Loader) getResolver(session *model.Session) *gatewayconfig.Resolver {
	resolver := l.getGateway(session.Original().AgentID).Resolver
	if session.IsRedacted() {
		return resolver.Redact(l.Redactor)
	}
	return resolver
}

// CountWorkspaceTokens returns the size of an agent's workspace files in its newest prompt report, or zero.
func (l *Loader) CountWorkspaceTokens(agent session.AgentSessions) int64 {
	for _, session := range agent.Sessions[:min(len(agent.Sessions), maxReportSessions)] {
		if report := l.loadReport(session.Original()); report != nil && len(report.Files) > 0 {
			return model.SumChars(report.Files) / model.CharsPerToken
		}
	}
	return 0
}

// loadReport returns a session's newest prompt report, or nil.
func (l *Loader) loadReport(session *model.Session) *model.PromptReport {
	report := l.readLatestReport(session.SessionID)
	if last := len(session.Calls) - 1; report == nil && last >= 0 {
		if structure := l.loadRunStructure(model.CallRef{Session: session, Index: last}); structure != nil {
			report = structure.Report
		}
	}
	return report
}

// loadHistorySizes returns the sizes of the tool results and images in a session's history.
func (l *Loader) loadHistorySizes(target *model.Session) []model.HistoryItemSize {
	fragments := l.listFragments(target.SessionID, decode.Transcript)
	if len(fragments) == 0 {
		return nil
	}
	newest := slices.MaxFunc(fragments, func(a, b *session.Fragment) int { return cmp.Compare(a.LastEventTime, b.LastEventTime) })
	counter := decode.HistorySizeCounter{Until: l.At}
	_ = readLines(newest, 0, func(line fileio.Line) bool { // Read errors are reported when the session is loaded.
		counter.AddLine(line.Data)
		return true
	})
	return counter.Items()
}
