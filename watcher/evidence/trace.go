package evidence

import (
	"errors"
	"io/fs"
	"maps"
	"sync"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// traceTailBytes limits how far from the end of the trace a read starts.
const traceTailBytes = 4 << 20

// TraceFile reads parts of a cache trace, which can reach tens of gigabytes: its tail for live activity, and the
// lines around a call for evidence. FindRequest may run concurrently with itself.
type TraceFile struct {
	Path string
	// Activities is copied on write, so that a snapshot can retain it.
	Activities map[string]model.TraceActivity
	ReadError  *model.ReadError

	version       fileio.FileVersion
	offset        int64
	firstLineTime model.Millis
	// probes caches the time of the first line after each probed offset.
	probes sync.Map
}

// Size returns the file's length at the last Follow.
func (f *TraceFile) Size() int64 { return f.version.Size }

// TraceUpdate identifies the sessions whose evidence may have changed.
type TraceUpdate struct {
	// AffectsAll is true if the file is new or was replaced, or lines were skipped.
	AffectsAll bool
	// Sessions maps a session to the time of its first new line.
	Sessions map[string]model.Millis
}

// Follow reads the appended lines, up to the time until if that is not zero. It reports whether the file changed.
func (f *TraceFile) Follow(until model.Millis) (update TraceUpdate, changed bool) {
	if fileio.StatFile(f.Path) == f.version && f.ReadError == nil {
		return update, false
	}
	file, version, err := fileio.Open(f.Path)
	if err != nil {
		changed = f.version.Exists() || f.ReadError == nil
		f.reset(fileio.FileVersion{}, 0)
		if !errors.Is(err, fs.ErrNotExist) {
			f.ReadError = new(fileio.NewReadError(f.Path, err, false))
		}
		return TraceUpdate{AffectsAll: changed}, changed
	}
	defer file.Close()
	if version == f.version {
		return update, false
	}
	firstLineTime := readTimeAt(file, 0, version.Size)
	if version.Inode != f.version.Inode || version.Size <= f.version.Size || firstLineTime != f.firstLineTime {
		f.reset(version, firstLineTime)
		update.AffectsAll = true
	}
	f.version = version
	end := version.Size
	if until != 0 {
		end = f.seekTime(file, until)
	}
	if end-f.offset > traceTailBytes {
		f.offset = end - traceTailBytes
		update.AffectsAll = true
	}
	update.Sessions = map[string]model.Millis{}
	activities := map[string]model.TraceActivity{}
	maps.Copy(activities, f.Activities)
	last, err := fileio.ReadLinesFrom(file, f.offset, version.Size, func(line fileio.Line) bool {
		if line.IsUnterminated && !decode.IsCompleteLine(line.Data) {
			return false
		}
		header, err := decode.ReadTraceHeader(line.Data)
		if until != 0 && header.Time > until {
			return false
		}
		if err == nil {
			var session string
			session, err = decode.UpdateActivity(activities, header, line.Data)
			if update.Sessions[session] == 0 {
				update.Sessions[session] = header.Time
			}
		}
		if err != nil {
			f.ReadError = &model.ReadError{
				Path: fileio.NewReadError(f.Path, err, false).Path, Message: "a line near the end is " + err.Error(),
			}
		}
		return true
	})
	if err != nil {
		f.ReadError = new(fileio.NewReadError(f.Path, err, false))
	}
	f.offset = max(last.Position, f.offset)
	f.Activities = pruneActivities(activities)
	return update, true
}

func (f *TraceFile) reset(version fileio.FileVersion, firstLineTime model.Millis) {
	f.version = version
	f.firstLineTime = firstLineTime
	f.offset = 0
	f.Activities = nil
	f.ReadError = nil
	f.probes.Clear()
}

// pruneActivities deletes the activities more than a day older than the newest, which bounds memory.
func pruneActivities(activities map[string]model.TraceActivity) map[string]model.TraceActivity {
	var newest model.Millis
	for _, activity := range activities {
		newest = max(newest, activity.RequestedAt, activity.FinishedAt)
	}
	maps.DeleteFunc(activities, func(_ string, activity model.TraceActivity) bool {
		last := max(activity.RequestedAt, activity.FinishedAt)
		return last != 0 && newest.Sub(last) > model.Day
	})
	return activities
}
