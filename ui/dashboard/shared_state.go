package dashboard

import (
	"io"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
	"github.com/warmtop/warmtop/ui/widget"
	"github.com/warmtop/warmtop/watcher"
)

// view is a dashboard tab, or a screen opened from one.
type view interface {
	// update synchronizes the view with the shared state: it computes the layout, fills the lists and requests
	// missing results.
	update()
	getHandlers() []keyHandler
	// handleMouse applies a click or wheel event and reports whether to open the selected row.
	handleMouse(event mouseEvent) (shouldOpen bool)
	// render returns the view's blocks. It has no side effects.
	render() []widget.Block
}

// mouseEvent is a click at cell (x, y), or a wheel step there if wheel is not zero.
type mouseEvent struct{ x, y, wheel int }

// sharedState is the state that all views share.
type sharedState struct {
	renderer        present.Renderer
	location        viewLocation
	navigationStack []navigationEntry
	body            widget.Rect
	watcher         *watcher.Watcher
	terminal        io.Writer
	// baseFilter is the command line's filter, without its period.
	baseFilter query.Filter
	search     string
	isRedacted bool

	// source is the displayed snapshot, and redacted its redacted copy, which is computed on demand.
	source, redacted snapshotState
	// lastRedacted is the newest redacted snapshot, whose unchanged sessions the next one reuses.
	lastRedacted *session.Snapshot
	data         *filteredData
	// focusedSession is the session last selected in the Live view.
	focusedSession model.SessionID

	explanations explanationCache
	// isTextShown is true after the user has enabled the display of prompt text.
	isTextShown bool
	// statusMessage is a transient footer message, which the next key clears.
	statusMessage string
	// commands are returned to Bubble Tea at the end of the current update.
	commands []tea.Cmd
}

// snapshotState is a snapshot and the card builder for it.
type snapshotState struct {
	fullSnapshot *session.Snapshot
	cardBuilder  *status.CardBuilder
}

func newSnapshotState(snapshot *session.Snapshot) snapshotState {
	return snapshotState{snapshot, status.NewCardBuilder(snapshot)}
}

// viewFilter holds every input, other than the snapshot, that affects a computed result.
type viewFilter struct {
	// filter selects calls. Sessions are filtered separately, by applyFilter.
	filter     query.Filter
	search     string
	isRedacted bool
}

// filteredData is the result of applying a viewFilter to a snapshot. Views rebuild their lists when its address
// changes.
type filteredData struct {
	snapshotState
	view     viewFilter
	midnight model.Millis
	// snapshot includes the sessions outside the period, for comparisons. sessions excludes them.
	snapshot *session.Snapshot
	sessions []*model.Session
	// currentSessions are those of sessions that were not deleted.
	currentSessions []*model.Session
	totals, today   model.Totals
}

func (s *sharedState) setSnapshot(latest snapshotState) {
	if s.source != latest {
		s.source = latest
		s.redacted = snapshotState{}
	}
}

// applyFilter recomputes data if the snapshot, period, search text, redaction or date has changed.
func (s *sharedState) applyFilter() {
	view := viewFilter{
		filter:     query.Filter{Model: s.baseFilter.Model, Trigger: s.baseFilter.Trigger, Since: s.location.period.getStart(s.renderer.Now), Until: s.location.period.until},
		search:     strings.ToLower(strings.TrimSpace(s.search)),
		isRedacted: s.isRedacted,
	}
	source := s.source
	if s.isRedacted {
		if s.redacted.fullSnapshot == nil {
			s.lastRedacted = s.source.fullSnapshot.Redact(s.watcher.Redactor(), s.lastRedacted)
			s.redacted = newSnapshotState(s.lastRedacted)
		}
		source = s.redacted
	}
	if s.data != nil && s.data.snapshotState == source && s.data.view == view && s.data.midnight == s.renderer.Now.Midnight() {
		return
	}
	snapshot := *source.fullSnapshot
	snapshot.Sessions = make([]*model.Session, 0, len(snapshot.Sessions))
	s.data = &filteredData{snapshotState: source, view: view, midnight: s.renderer.Now.Midnight(), snapshot: &snapshot}
	today := query.Filter{Model: s.baseFilter.Model, Trigger: s.baseFilter.Trigger, Since: s.data.midnight}
	// A single pass, since memory latency dominates with thousands of sessions.
	for _, session := range source.fullSnapshot.Sessions {
		if s.baseFilter != (query.Filter{}) && !s.baseFilter.MatchesSession(session.Original()) || view.search != "" && !matchesSearch(session, view.search) {
			continue
		}
		snapshot.Sessions = append(snapshot.Sessions, session)
		if view.filter.IncludesSession(session) {
			s.data.sessions = append(s.data.sessions, session)
			if !session.IsDeleted {
				s.data.currentSessions = append(s.data.currentSessions, session)
			}
			s.data.totals.Merge(computeTotals(session, view.filter))
		}
		if session.LastEventTime >= s.data.midnight {
			s.data.today.Merge(computeTotals(session, today))
		}
	}
}

func matchesSearch(session *model.Session, search string) bool {
	containsSearch := func(text string) bool { return strings.Contains(strings.ToLower(text), search) }
	return containsSearch(session.Name()) || strings.HasPrefix(session.ID, search) || session.LastCall() != nil && containsSearch(session.LastCall().Model)
}

func computeTotals(session *model.Session, filter query.Filter) (totals model.Totals) {
	first, end := filter.GetCallRange(session)
	if end-first == len(session.Calls) && !filter.HasCallCriteria() {
		return session.Totals
	}
	for _, call := range filter.IterateCalls(session) {
		totals.AddCall(call)
	}
	return totals
}

// getSessionID returns the session's id before redaction, which is stable when redaction is toggled.
func getSessionID(session *model.Session) model.SessionID {
	return session.Original().SessionID
}

// findSessionIndex returns the index of the session with id in sessions, or -1.
func findSessionIndex(sessions []*model.Session, id model.SessionID) int {
	return slices.IndexFunc(sessions, func(session *model.Session) bool { return getSessionID(session) == id })
}

func (s *sharedState) queueCommand(command tea.Cmd) { s.commands = append(s.commands, command) }

func (s *sharedState) newPanel(area widget.Rect, title string, isFocused bool) widget.Panel {
	return widget.Panel{Rect: area, Title: title, IsFocused: isFocused, IsFrameless: isFrameless(s.body) || area.Height < listChromeHeight}
}

// getPanelPage returns the page that renders the content of panel.
func (s *sharedState) getPanelPage(panel widget.Panel) present.Renderer {
	const minWidth = 20
	return s.renderer.WithWidth(max(panel.Inner().Width, minWidth))
}

// isLoading reports whether calls in the period may still be unread.
func (s *sharedState) isLoading() bool {
	return s.data.fullSnapshot.IsPartial(s.data.view.filter.Since)
}

// renderLoadingNote returns a warning if snapshot does not yet cover the period, and otherwise "".
func (s *sharedState) renderLoadingNote(snapshot *session.Snapshot) string {
	if snapshot != nil && snapshot.IsPartial(s.data.view.filter.Since) {
		return s.renderer.Expiring.Render("still loading")
	}
	return ""
}

// renderEmptyState explains why the list of itemName in panel is empty.
func (s *sharedState) renderEmptyState(panel widget.Panel, itemName string) []string {
	page, newest := s.getPanelPage(panel), s.data.fullSnapshot.NewestCallTime
	switch {
	case s.isLoading():
		return page.RenderNote("Reading…")
	case s.data.view.search != "":
		return page.RenderNote("No " + itemName + " match the filter. esc clears it.")
	case len(s.data.fullSnapshot.Agents) == 0 && s.baseFilter == (query.Filter{}):
		return page.WithWidth(min(page.Width, 90)).RenderEmptyState(s.data.fullSnapshot)
	case itemName == "sessions" && len(s.data.sessions) > len(s.data.currentSessions):
		return page.RenderNote(present.OnlyDeletedSessions)
	case s.data.totals.CallCount == 0 && slices.ContainsFunc(s.data.sessions, s.lacksUsage):
		return page.RenderNote("The provider reported no usage, so " + itemName + " cannot be counted. See warmtop doctor.")
	case newest == 0 || s.data.totals.CallCount > 0 || s.location.period == allTime:
		return page.RenderNote("No " + itemName + " in this period.")
	}
	return page.RenderNote("No " + itemName + " in this period. The newest call was at " + s.renderer.FormatTime(newest) + ". p changes the period.")
}

func (s *sharedState) lacksUsage(session *model.Session) bool {
	for request := range s.data.view.filter.IterateZeroUsage(session) {
		if !request.Flags.Has(model.Failed) {
			return true
		}
	}
	return false
}

func (s *sharedState) renderPendingState(panel widget.Panel) []string {
	return s.getPanelPage(panel).RenderNote("Working…")
}
