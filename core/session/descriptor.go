package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/model"
)

// Descriptor describes a session whose records are not loaded. An update of the catalog replaces it, and does not
// modify it.
type Descriptor struct {
	model.SessionID
	Fragments []*Fragment
	// Logs are the fragments from external runtimes' logs.
	Logs  []*Fragment
	Entry *model.SessionEntry
	// root is the session that spawned this one, if this is a subagent inside an external runtime.
	root *Descriptor
	// startTime and LastEventTime span all of the session's events.
	startTime, LastEventTime model.Millis
	// These fields are cached, so that a pass over all sessions need not access their fragments.
	firstCallTime, lastCallTime model.Millis
	isMain, isDeleted           bool
	// isDraft is true during the update that creates the descriptor, and isSuperseded after one that replaces or
	// removes it.
	isDraft, isSuperseded bool
}

// resetTimeRange sets the time range to that of the OpenClaw fragments.
func (l *Descriptor) resetTimeRange() {
	l.startTime, l.LastEventTime = 0, 0
	for _, fragment := range l.Fragments {
		l.extendTimeRange(fragment)
	}
}

func (l *Descriptor) extendTimeRange(fragment *Fragment) {
	l.startTime = model.MinTime(l.startTime, model.MinTime(fragment.StartTime, fragment.FirstRequestTime))
	l.LastEventTime = max(l.LastEventTime, fragment.LastEventTime, fragment.LastRequestTime)
}

// AllFragments yields the session's OpenClaw fragments, then its logs.
func (l *Descriptor) AllFragments(yield func(*Fragment) bool) {
	for _, fragments := range [...][]*Fragment{l.Fragments, l.Logs} {
		for _, fragment := range fragments {
			if !yield(fragment) {
				return
			}
		}
	}
}

func (l *Descriptor) countRequests() (count int) {
	for fragment := range l.AllFragments {
		count += fragment.RequestCount
	}
	return count
}

// finalize sorts the fragments of a draft and sets its cached fields.
func (l *Descriptor) finalize() {
	slices.SortFunc(l.Fragments, compareFragments)
	slices.SortFunc(l.Logs, compareFragments)
	for fragment := range l.AllFragments {
		l.firstCallTime, l.lastCallTime = model.MinTime(l.firstCallTime, fragment.FirstCallTime), max(l.lastCallTime, fragment.LastCallTime)
	}
	if l.Entry != nil {
		l.LastEventTime = cmp.Or(l.LastEventTime, l.Entry.UpdatedAt)
		l.isMain = strings.HasSuffix(l.Entry.Key, ":main")
	}
	l.isDeleted = l.Entry == nil && l.areAllTranscripts((*Fragment).isDeleted)
	l.isDraft = false
}

// areAllTranscripts reports whether matches is true for every fragment that has events. Logs are considered only
// if OpenClaw has no fragment of the session.
func (l *Descriptor) areAllTranscripts(matches func(*Fragment) bool) bool {
	for fragment := range l.AllFragments {
		if fragment.StartTime != 0 && (fragment.Runtime == "" || len(l.Fragments) == 0) && !matches(fragment) {
			return false
		}
	}
	return true
}

// listObservations appends the cache observations of each fragment to buffer.
func (l *Descriptor) listObservations(buffer []*model.CacheObservations) []*model.CacheObservations {
	for fragment := range l.AllFragments {
		buffer = append(buffer, &fragment.Observations)
	}
	return buffer
}
