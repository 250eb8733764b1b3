package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher"
)

// followCalls prints the existing calls and then each new call once. A printed line is never revised.
func (a *app) followCalls(ctx context.Context, write func([]model.CallRef) error) (err error) {
	ctx, done := withInterrupt(ctx)
	defer done()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	printed := callDeduplicator{window: a.filter, redactor: a.getRedactor(), now: a.now, printedTimes: map[uint64]model.Millis{}}
	if a.options.Stream == nil {
		scan := a.getWatcher().Scan(watcher.SessionQuery{Filter: a.filter, NeedsCauses: true})
		printed.advanceWindow(min(scan.NewestCallTime, a.now()))
		for sliceFilter, sessions := range scan.Slices {
			if err := write(printed.takeNewCalls(sessions, sliceFilter)); err != nil || ctx.Err() != nil {
				return err
			}
		}
	}
	a.getWatcher().SetQuery(watcher.SessionQuery{Filter: printed.window, NeedsCauses: true})
	var last *session.Snapshot
	a.watcher.Follow(ctx, func(snapshot *session.Snapshot) {
		a.warnReadErrors(snapshot.ReadErrors)
		last = snapshot
		if snapshot.IsPartial(printed.window.Since) || snapshot.IsEvidencePending {
			return
		}
		if err = write(printed.takeNewCalls(printed.filterChanged(snapshot.Sessions), printed.window)); err == nil {
			err = a.out.Flush()
		}
		if err != nil {
			stop()
		} else if a.options.Stream == nil && printed.advanceWindow(min(snapshot.NewestCallTime, a.now())) {
			a.watcher.SetQuery(watcher.SessionQuery{Filter: printed.window, NeedsCauses: true})
		}
	})
	if err == nil && ctx.Err() == nil && last != nil {
		_, err = a.checkReadErrors(last)
	}
	return err
}

// callDeduplicator selects the calls that have not been printed. It tracks only the day before the newest call, so
// its memory is bounded.
type callDeduplicator struct {
	window       query.Filter
	redactor     *redact.Redactor
	now          func() model.Millis
	printedTimes map[uint64]model.Millis
	sessions     map[*model.Session]bool
	// traceOnly holds the latest calls that were printed from the trace, before their replies were stored.
	traceOnly []traceOnlyCall
}

type traceOnlyCall struct {
	session model.SessionID
	request model.Request
}

const maxTraceOnlyCalls = 256

// advanceWindow moves the start of the window to a day before newest, and reports whether it moved.
func (p *callDeduplicator) advanceWindow(newest model.Millis) bool {
	since := newest.Add(-model.Day)
	if since.Sub(p.window.Since) < time.Hour {
		return false
	}
	p.window.Since = since
	maps.DeleteFunc(p.printedTimes, func(_ uint64, timestamp model.Millis) bool { return timestamp < since })
	return true
}

// filterChanged returns the sessions that were not in the previous call's argument.
func (p *callDeduplicator) filterChanged(sessions []*model.Session) (changed []*model.Session) {
	previous := p.sessions
	p.sessions = make(map[*model.Session]bool, len(sessions))
	for _, session := range sessions {
		p.sessions[session] = true
		if !previous[session] {
			changed = append(changed, session)
		}
	}
	return changed
}

// takeNewCalls returns the unprinted calls that match filter, oldest first, and marks them as printed.
func (p *callDeduplicator) takeNewCalls(sessions []*model.Session, filter query.Filter) (refs []model.CallRef) {
	for _, session := range filter.FilterSessions(sessions) {
		redacted := session
		for i, call := range filter.IterateCalls(session) {
			if call.Flags.Has(model.Unfinished) && call == session.LastCall() && p.now().Sub(call.End()) < time.Minute {
				delete(p.sessions, session) // The output count is still a placeholder, so the session is checked again.
				continue
			}
			if !p.isNew(session.SessionID, call.Request) {
				continue
			}
			redacted = p.redactor.RedactSession(redacted)
			refs = append(refs, model.CallRef{Session: redacted, Index: i})
		}
	}
	return query.SortChronologically(refs)
}

func (p *callDeduplicator) isNew(sessionID model.SessionID, request *model.Request) bool {
	if request.Time < p.window.Since {
		return true
	}
	if _, isPrinted := p.printedTimes[request.ID]; isPrinted {
		return false
	}
	p.printedTimes[request.ID] = request.Time
	isAlreadyPrinted := slices.ContainsFunc(p.traceOnly, func(previous traceOnlyCall) bool {
		return previous.session == sessionID && session.IsSameRequest(&previous.request, request)
	})
	if request.Flags.Has(model.OutputUnknown) {
		p.traceOnly = append(p.traceOnly[max(len(p.traceOnly)-maxTraceOnlyCalls, 0):], traceOnlyCall{sessionID, *request})
	}
	return !isAlreadyPrinted
}
