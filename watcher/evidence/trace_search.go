package evidence

import (
	"io"
	"math/bits"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

const (
	// minSeekStep is the range below which the binary search switches to a linear read.
	minSeekStep = 512 << 10
	// maxClockDrift is the largest distance between a request's trace line and its reply's timestamp, and between
	// lines that are out of order.
	maxClockDrift = 3 * time.Second
	// maxPreparationTime is the longest time from the start of an attempt to its first request.
	maxPreparationTime = 2 * time.Minute
)

// readTimeAt returns the time of the first readable line at or after offset, or zero.
func readTimeAt(file io.ReaderAt, offset, size int64) (timestamp model.Millis) {
	lineCount := 0
	_, _ = fileio.ReadLinesFrom(file, offset, size, func(line fileio.Line) bool { // A read error leaves the time unknown.
		timestamp = decode.ReadLineTime(line.Data)
		lineCount++
		return timestamp == 0 && lineCount < 64
	})
	return timestamp
}

// seekTime returns an offset shortly before the first line at or after timestamp. It probes at multiples of powers
// of two, so that searches share cached probes.
func (f *TraceFile) seekTime(file io.ReaderAt, timestamp model.Millis) (offset int64) {
	for step := int64(1) << bits.Len64(uint64(f.version.Size)); step >= minSeekStep; step /= 2 {
		probe := offset + step
		if probe >= f.version.Size {
			continue
		}
		cached, ok := f.probes.Load(probe)
		if !ok {
			if cached = readTimeAt(file, probe, f.version.Size); cached != model.Millis(0) {
				f.probes.Store(probe, cached)
			}
		}
		if probeTime := cached.(model.Millis); probeTime != 0 && probeTime < timestamp {
			offset = probe
		}
	}
	return offset
}

// attemptLines locates the lines that describe one request.
type attemptLines struct {
	runID                  string
	hasStart               bool
	loaded, state, request byteRange
}

// byteRange extends from the start of a line to the end of the file. The zero value means no line.
type byteRange struct{ start, length int64 }

// FindRequest returns the structure of a call's request, or nil. It includes the messages only if withMessages is
// true.
func (f *TraceFile) FindRequest(ref model.CallRef, withMessages bool) (*model.RequestStructure, error) {
	if f.firstLineTime == 0 || ref.Call().Time.Add(maxClockDrift) < f.firstLineTime {
		return nil, nil
	}
	file, _, err := fileio.Open(f.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := f.findAttempt(file, ref, maxClockDrift)
	if lines.request == (byteRange{}) {
		return nil, nil
	}
	if lines.state == (byteRange{}) && !lines.hasStart {
		// Before 2026.9 the tools and settings are written once, as the attempt begins.
		first, _ := ref.Session.GetTurnRange(ref.Index)
		for _, lead := range []time.Duration{maxClockDrift, maxPreparationTime} {
			if firstAttempt := f.findAttempt(file, model.CallRef{Session: ref.Session, Index: first}, lead); firstAttempt.runID == lines.runID {
				lines.loaded = firstAttempt.loaded
				lines.state = firstAttempt.state
				if firstAttempt.hasStart || firstAttempt.state != (byteRange{}) {
					break
				}
			}
		}
	}
	if lines.state != (byteRange{}) {
		lines.loaded = byteRange{}
	}
	structure := &model.RequestStructure{}
	for _, line := range []byteRange{lines.loaded, lines.state, lines.request} {
		_, _ = fileio.ReadLines(io.NewSectionReader(file, line.start, line.length), fileio.Line{}, func(line fileio.Line) bool { // An unreadable line contributes nothing.
			decode.MergeTraceLine(structure, line.Data, withMessages)
			return false
		})
	}
	return structure, nil
}

// findAttempt returns the session's request that is nearest in time to a call. It starts reading lead before the
// call.
func (f *TraceFile) findAttempt(file io.ReaderAt, ref model.CallRef, lead time.Duration) (best attemptLines) {
	timestamp := ref.Call().Time
	// A line that is nearer to an adjacent call belongs to that call.
	earliest, latest := timestamp.Add(-maxClockDrift), timestamp.Add(maxClockDrift)
	if previous := ref.Previous(); previous != nil {
		earliest = max(earliest, (previous.Time+timestamp)/2)
	}
	if next := ref.Index + 1; next < len(ref.Session.Calls) {
		latest = min(latest, (ref.Session.Calls[next].Time+timestamp)/2)
	}
	var current attemptLines
	nearest := maxClockDrift + 1
	_, _ = fileio.ReadLinesFrom(file, f.seekTime(file, timestamp.Add(-lead)), f.version.Size, func(line fileio.Line) bool { // A read error ends the search.
		header, err := decode.ReadTraceHeader(line.Data)
		if err != nil || string(header.Session) != ref.Session.ID {
			return err != nil || header.Time.Sub(timestamp) <= min(nearest+time.Second, maxClockDrift)
		}
		if header.IsAttemptStart() || string(header.Run) != current.runID {
			current = attemptLines{runID: string(header.Run), hasStart: header.IsAttemptStart()}
		}
		lineRange := byteRange{line.Position, f.version.Size - line.Position}
		switch string(header.Stage) {
		case decode.StageLoaded:
			current.loaded = lineRange
		case decode.StageState:
			current.state = lineRange
		case decode.StageRequest:
			if distance := header.Time.Sub(timestamp).Abs(); distance < nearest && header.Time >= earliest && header.Time <= latest {
				best, nearest = current, distance
				best.request = lineRange
			}
		}
		return header.Time.Sub(timestamp) <= min(nearest, maxClockDrift)
	})
	return best
}
