package store

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/sqlite"
)

// scanResult is the result of one database scan. It is complete if unlistedBefore is zero.
type scanResult struct {
	database       *Database
	sources        []Source
	entries        []Entry
	unlistedBefore model.Millis
	// updateTimes holds the last write time of each session.
	updateTimes []model.Millis
}

func (d *Database) scanTables(mode ScanMode) (result scanResult, err error) {
	q, err := buildQueries(&d.db)
	if err != nil {
		return result, err
	}
	d.queries, result.database = q, d
	if q.Page == "" {
		return result, nil
	}
	if mode == QuickScan {
		if err := d.queryRecent(q.Recent, result.addSession); err != nil {
			return result, err
		}
		slices.Sort(result.updateTimes)
		if len(result.updateTimes) >= quickScanSessions {
			result.unlistedBefore = result.updateTimes[len(result.updateTimes)-quickScanSessions]
		}
	}
	switch {
	case result.unlistedBefore != 0:
		err = d.queryRecent(q.RecentEntries, result.addEntry)
	case d.Baseline != nil && q.SessionFingerprints != "" && q.EntryFingerprints != "":
		err = result.addUnomitted()
	default:
		result.sources = nil
		err = errors.Join(d.queryPages(q.Page, result.addSession), d.queryPages(q.Entries, result.addEntry))
	}
	if result.unlistedBefore == 0 || len(d.versions) == 0 {
		err = errors.Join(err, d.queryPages(q.Archives, result.newArchiveHandler(archivePrefix)),
			d.queryPages(q.ColdArchives, result.newArchiveHandler(coldArchivePrefix)))
	}
	return result, err
}

// rowHandler consumes a row and returns its key, after which the next page starts.
type rowHandler func(sqlite.Row) (string, error)

func (h rowHandler) visit(row sqlite.Row) error {
	_, err := h(row)
	return err
}

func (d *Database) queryRecent(query string, add rowHandler) error {
	if query == "" {
		return nil
	}
	return d.db.Query(query, add.visit, quickScanSessions)
}

// queryPages runs query until it has no more rows. Its first parameter is the key of the last row.
func (d *Database) queryPages(query string, add rowHandler) (err error) {
	after := ""
	visitRow := func(row sqlite.Row) (err error) {
		after, err = add(row)
		return err
	}
	for more := query != ""; more; {
		more, err = d.db.QueryPage(query, visitRow, after)
	}
	return err
}

func (i *scanResult) addSession(row sqlite.Row) (id string, err error) {
	var key, generation sql.NullString
	var updated, last, firstRun, lastRun sql.NullInt64
	if err := row.Scan(&id, &key, &updated, &generation, &last, &firstRun, &lastRun); err != nil {
		return id, err
	}
	source := Source{Session: id, Key: key.String}
	i.updateTimes = append(i.updateTimes, model.Millis(updated.Int64))
	if last.Valid {
		events := source
		events.Name = eventsPrefix + id
		events.Bytes = (last.Int64 + 1) * typicalRowBytes
		events.MaxEventTime = cmp.Or(model.Millis(updated.Int64), unknownUpdateTime)
		events.IsTimeEstimated = true
		events.Version = Version{fileio.FileVersion{Size: last.Int64, ModifiedNanos: updated.Int64}, generation.String + "/" + key.String}
		i.sources = append(i.sources, events)
	}
	if lastRun.Valid {
		source.Name = trajectoryPrefix + id
		source.Format = decode.Trajectory
		source.Bytes = (lastRun.Int64 - firstRun.Int64) * 10 * typicalRowBytes
		// A restored database can grow back to the same length, which only the transcript's time shows.
		source.Version = Version{fileio.FileVersion{Size: lastRun.Int64, ModifiedNanos: updated.Int64}, strconv.FormatInt(firstRun.Int64, 10)}
		i.sources = append(i.sources, source)
	}
	return id, nil
}

// unknownUpdateTime sorts a session with no update time first.
const unknownUpdateTime = model.Millis(1 << 50)

func (i *scanResult) addEntry(row sqlite.Row) (key string, err error) {
	var id string
	var updated sql.NullInt64
	var text sql.RawBytes
	if err := row.Scan(&key, &id, &updated, &text); err != nil {
		return key, err
	}
	// OpenClaw retains a node with an empty entry to anchor its transcript.
	if entry, err := decode.DecodeEntry(key, text); err == nil && entry != (model.SessionEntry{Key: entry.Key}) {
		entry.SessionID = sanitize.Label(id)
		entry.File = ""
		entry.UpdatedAt = cmp.Or(entry.UpdatedAt, model.Millis(updated.Int64))
		i.entries = append(i.entries, Entry{SessionEntry: entry})
	}
	return key, nil
}

func (i *scanResult) newArchiveHandler(prefix string) rowHandler {
	d := i.database
	return func(row sqlite.Row) (name string, err error) {
		var id string
		var key sql.NullString
		var size sql.NullInt64
		if err = row.Scan(&name, &id, &key, &size); err != nil || !size.Valid {
			return name, err
		}
		version := fileio.FileVersion{Size: size.Int64}
		if fingerprint := computeFingerprint(d.db.Path, prefix+name, version); !d.Baseline.shouldOmit(fingerprint) {
			i.sources = append(i.sources, Source{
				Name: prefix + name, Session: id, Key: key.String, IsArchived: prefix == archivePrefix, Bytes: size.Int64,
				IsDeletedArchive: prefix == archivePrefix && strings.Contains(name, ".deleted."), Fingerprint: fingerprint,
				Version: Version{FileVersion: version}, MaxEventTime: cmp.Or(parseArchiveTime(name), d.scannedVersion.Main.ModTime()),
			})
		}
		return name, nil
	}
}
