package store

import (
	"cmp"
	"strconv"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// segmentBytes is the size of one source in a trace. Segments let the newest part be read first.
const segmentBytes = 16 << 20

// Trace is a cache trace that substitutes for missing transcripts.
type Trace struct {
	Path string

	versions       versionsByName
	scannedVersion fileio.FileVersion
}

// HandleFileEvent accepts events of the file.
func (t *Trace) HandleFileEvent(path string) bool { return path == t.Path }

// ScanChanges returns the segments that are new or have grown.
func (t *Trace) ScanChanges(ScanMode) (changes Changes) {
	version := fileio.StatFile(t.Path)
	if version == t.scannedVersion {
		return changes
	}
	if t.versions == nil {
		t.versions = versionsByName{}
	}
	// The first line's timestamp identifies a trace that was truncated and has grown again.
	generation := strconv.FormatInt(int64(t.readTimeAt(0)), 10) + "/" + strconv.FormatUint(version.Inode, 10)
	present := map[string]bool{}
	for start := int64(0); start < version.Size; start += segmentBytes {
		// A segment's last line extends into the next, so its version changes until that is full.
		source := Source{
			Name: strconv.FormatInt(start, 10), Format: decode.Trace, Bytes: min(segmentBytes, version.Size-start),
			Version:      Version{fileio.FileVersion{Size: min(version.Size, start+segmentBytes+fileio.MaxLineBytes)}, generation},
			MaxEventTime: unknownUpdateTime + model.Millis(start/segmentBytes), IsTimeEstimated: true,
		}
		present[source.Name] = true
		t.versions.addIfChanged(source, &changes)
	}
	t.versions.removeMissing(func(name string) bool { return present[name] }, &changes)
	t.scannedVersion = version
	return changes
}

func (t *Trace) readTimeAt(offset int64) (timestamp model.Millis) {
	_, _ = t.readLinesFrom(offset, func(line fileio.Line) bool { // Read reports any error.
		timestamp = decode.ReadLineTime(line.Data)
		return false
	})
	return timestamp
}

func (t *Trace) readLinesFrom(offset int64, visit fileio.Visitor) (fileio.Line, error) {
	file, version, err := fileio.Open(t.Path)
	if err != nil {
		return fileio.Line{}, err
	}
	defer file.Close()
	return fileio.ReadLinesFrom(file, offset, version.Size, visit)
}

// Read reads the lines that start in a segment.
func (t *Trace) Read(source Source, from Cursor, _ ReadMode, visit fileio.Visitor) (Cursor, error) {
	if from.Checksum != 0 && (from.Version.Generation != source.Version.Generation || source.Version.Size < from.Version.Size) {
		return Cursor{}, ErrRewritten
	}
	start, _ := strconv.ParseInt(source.Name, 10, 64)
	end, err := t.readLinesFrom(cmp.Or(from.Position, start), func(line fileio.Line) bool {
		if start > 0 || from.Position > 0 {
			line.Number = 0 // Lines are not counted from the start of the file.
		}
		return line.Position < start+segmentBytes && visit(line)
	})
	return Cursor{Position: max(end.Position, start), Checksum: 1, Version: source.Version}, err
}

// ReadLastEventTime returns the time at which the next segment starts.
func (t *Trace) ReadLastEventTime(source Source) model.Millis {
	start, _ := strconv.ParseInt(source.Name, 10, 64)
	return cmp.Or(t.readTimeAt(start+segmentBytes), t.scannedVersion.ModTime())
}

// Describe returns the file's path.
func (t *Trace) Describe(Source) string { return t.Path }
