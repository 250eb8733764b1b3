package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/sqlite"
)

// The separators in the result of a fingerprint query, and the number of rows that one query covers.
const (
	fieldSeparator, rowSeparator = "\x1f", "\x1e"
	fingerprintPageRows          = 1000
	// detailPageRows is the number of sessions or entries whose details one query fetches.
	detailPageRows = 64
)

// addUnomitted lists the sessions and entries that the baseline does not omit. It first reads one short row for
// each, which costs a tenth of its details.
func (i *scanResult) addUnomitted() error {
	d := i.database
	// The sessions with the newest rows are always listed, in case their update time lags.
	sessions := map[string]uint64{}
	err := d.queryRecent(d.queries.NewestSessions, func(row sqlite.Row) (id string, err error) {
		err = row.Scan(&id)
		sessions[id] = 0
		return id, err
	})
	entries := map[string]uint64{}
	err = errors.Join(err, d.collectFingerprints(d.queries.SessionFingerprints, sessions), d.collectFingerprints(d.queries.EntryFingerprints, entries))
	i.sources = nil
	if len(d.Baseline.omitted) == 0 {
		err = errors.Join(err, d.queryPages(d.queries.Page, i.addSession))
	} else {
		err = errors.Join(err, d.queryDetails(d.queries.SelectedSessions, sessions, i.addSession))
	}
	err = errors.Join(err, d.queryDetails(d.queries.SelectedEntries, entries,
		func(row sqlite.Row) (string, error) {
			count := len(i.entries)
			key, err := i.addEntry(row)
			if len(i.entries) > count {
				i.entries[count].Fingerprint = entries[key]
			}
			return key, err
		}))
	for j := range i.sources {
		fingerprint, isKnown := sessions[i.sources[j].Session]
		if i.sources[j].Fingerprint = fingerprint; !isKnown {
			d.Baseline.isUnreliable.Store(true) // The session has events but no row of its own.
		}
	}
	return err
}

// collectFingerprints adds to fingerprints the key of each row of query that is neither there already nor omitted.
func (d *Database) collectFingerprints(query string, fingerprints map[string]uint64) (err error) {
	for last := (sql.NullInt64{Int64: math.MinInt64, Valid: true}); last.Valid && err == nil; {
		var page sql.NullString
		err = d.db.Query(query, func(row sqlite.Row) error { return row.Scan(&last, &page) }, last.Int64, fingerprintPageRows)
		for row := range strings.SplitSeq(page.String, rowSeparator) {
			key, _, isRow := strings.Cut(row, fieldSeparator)
			if _, isListed := fingerprints[key]; isRow && !isListed {
				if fingerprint := computeFingerprint(d.db.Path, row, fileio.FileVersion{}); !d.Baseline.shouldOmit(fingerprint) {
					fingerprints[key] = fingerprint
				}
			}
		}
	}
	return err
}

// queryDetails runs query for the keys of selected, in ascending order.
func (d *Database) queryDetails(query string, selected map[string]uint64, add rowHandler) error {
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(selected)), detailPageRows) {
		list, err := json.Marshal(keys)
		if err == nil {
			err = d.db.Query(query, add.visit, string(list))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
