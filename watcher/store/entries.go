package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

const (
	// MaxEntriesBytes is the size limit of sessions.json.
	MaxEntriesBytes = 512 << 20
	// firstScanFiles is the number of transcripts with entries that the first quick scan stats.
	firstScanFiles = 256
	// maxEntryLag is the longest time that a transcript can continue after its entry's timestamp.
	maxEntryLag = time.Hour
)

// entriesFile is the state of a directory's session store.
type entriesFile struct {
	version fileio.FileVersion
	// updateTimes is keyed by an entry's file name, or by its session id if it names no file.
	updateTimes map[string]model.Millis
	err         error
}

// readEntries rereads the session store if it changed, and adds the files of updated entries to selected.
func (d *Directory) readEntries(changes *Changes, selected map[string]bool) {
	if d.EntriesFile == "" {
		return
	}
	file := &d.entries
	version := fileio.StatFile(d.joinPath(d.EntriesFile))
	if version == file.version && !d.notified[d.EntriesFile] && !IsTransient(file.err) {
		return
	}
	var text []byte
	file.version, file.err = version, nil
	if version.Size > 0 {
		if text, file.err = fileio.ReadText(d.joinPath(d.EntriesFile), MaxEntriesBytes); IsTransient(file.err) {
			return
		}
	}
	previousTimes := file.updateTimes
	changes.HasEntries, file.updateTimes = true, map[string]model.Millis{}
	if len(text) == 0 {
		return
	}
	file.err = decode.DecodeEntries(text, func(entry *model.SessionEntry) {
		fileName := entry.File
		if fileName == "" && (d.OnlyFiles != nil || previousTimes != nil) {
			fileName = entry.SessionID + ".jsonl"
		}
		fingerprint := model.HashValues([]int64{int64(entry.UpdatedAt)}, d.Root, entry.Key, entry.SessionID, entry.File) | 1
		if d.OnlyFiles != nil && !slices.Contains(d.OnlyFiles, fileName) && !slices.Contains(d.OnlyFiles, entry.SessionID+".jsonl") || d.Baseline.shouldOmit(fingerprint) {
			return
		}
		changes.Entries = append(changes.Entries, Entry{*entry, fingerprint})
		name := cmp.Or(entry.File, entry.SessionID)
		file.updateTimes[name] = max(file.updateTimes[name], entry.UpdatedAt)
		if previousTimes != nil && previousTimes[name] < entry.UpdatedAt {
			selected[fileName] = true
		}
	})
}

// ReadReports reads prompt reports from the session store.
func (d *Directory) ReadReports(keys []string) map[string]*model.PromptReport {
	text, err := fileio.ReadText(d.joinPath(d.EntriesFile), MaxEntriesBytes)
	if err != nil {
		return nil
	}
	return decode.DecodeStoreReports(text, func(key string) bool { return slices.Contains(keys, key) })
}

// computeUnlistedBefore returns the time before which the first quick scan skips transcripts, or zero if the
// directory is small.
func (e *entriesFile) computeUnlistedBefore() model.Millis {
	if len(e.updateTimes) <= firstScanFiles {
		return 0
	}
	times := slices.Sorted(maps.Values(e.updateTimes))
	return times[len(times)-firstScanFiles].Add(maxEntryLag)
}

// endsBefore reports whether an entry shows that the transcript name has no event after timestamp.
func (e *entriesFile) endsBefore(name string, timestamp model.Millis) bool {
	updated := cmp.Or(e.updateTimes[name], e.updateTimes[strings.TrimSuffix(name, ".jsonl")])
	return updated != 0 && updated.Add(maxEntryLag) <= timestamp
}

// setMaxEventTime bounds the event times of source by its entry, its name or its version.
func (e *entriesFile) setMaxEventTime(source *Source) {
	switch updated := cmp.Or(e.updateTimes[source.Name], e.updateTimes[source.Session]); {
	case source.Format == decode.Trajectory: // A trajectory is read together with its session.
	case updated != 0 && source.Version.ModifiedNanos <= e.version.ModifiedNanos:
		// File times are unreliable in a copied directory, so a newer entry takes precedence.
		source.MaxEventTime = updated.Add(maxEntryLag)
	case parseArchiveTime(source.Name) != 0:
		source.MaxEventTime = parseArchiveTime(source.Name)
	default:
		source.MaxEventTime = max(source.Version.ModTime(), updated)
		source.IsTimeEstimated = true
	}
}
