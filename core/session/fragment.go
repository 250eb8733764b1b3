package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/model"
)

// Fragment is the data that one source has for one session. Only StoredEntry changes after its creation.
type Fragment struct {
	Session model.SessionID
	*model.Summary
	// StoredEntry is the last known metadata of the session's entry.
	StoredEntry model.EntryMetadata
	// IsDeletedArchive marks the archive that OpenClaw makes of a session when it deletes it.
	IsArchived, IsDeletedArchive bool
	// IsFromHistory marks a deleted source, which is read from warmtop's history.
	IsFromHistory bool
	// IsStandalone marks a runtime log that counts even if no OpenClaw session correlates with it.
	IsStandalone bool

	Source Source
	// Index is the fragment's index in its source.
	Index int
}

// Source provides the records of its fragments. LoadRecords may be called concurrently.
type Source interface {
	// ID returns a unique identifier that is stable across runs.
	ID() string
	LoadRecords(index int) *model.SessionRecords
}

// LoadRecords returns the fragment's records. The requests of a deleted source have the FromHistory flag.
func (p *Fragment) LoadRecords() *model.SessionRecords {
	records := p.Source.LoadRecords(p.Index)
	if p.IsFromHistory {
		records = new(*records)
		records.Requests = slices.Clone(records.Requests)
		for i := range records.Requests {
			records.Requests[i].Flags |= model.FromHistory
		}
	}
	return records
}

// isDeleted reports whether the source is gone, or is the archive of a deleted chat that only the history names.
func (p *Fragment) isDeleted() bool {
	return p.IsFromHistory || p.IsDeletedArchive && p.StoredEntry.Key != ""
}

// compareFragments orders live fragments before those from the history, independently of discovery order.
func compareFragments(a, b *Fragment) int {
	return cmp.Or(model.CompareTrueFirst(!a.IsFromHistory, !b.IsFromHistory), strings.Compare(a.Source.ID(), b.Source.ID()))
}
