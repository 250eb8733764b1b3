package store

import (
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

// ClassifyFileName returns the source for a file in a sessions directory. skipReason is set for an excluded file
// that resembles a transcript. Other files have neither.
func ClassifyFileName(name string) (source Source, skipReason string) {
	stem, tail, isJSONL := strings.Cut(name, ".jsonl")
	tail = strings.TrimSuffix(tail, ".zst")
	switch {
	case !isJSONL || strings.Contains(stem, "cache-trace"):
		return source, ""
	case strings.HasPrefix(name, "."):
		return source, "hidden file"
	case strings.Contains(stem, ".checkpoint."):
		return source, "compaction checkpoint"
	case strings.HasSuffix(tail, ".tmp") || strings.HasSuffix(tail, ".lock"):
		return source, "temporary file"
	case strings.Contains(name, ".bak") || strings.Contains(name, ".migrated") || strings.Contains(name, ".pre-doctor-"):
		return source, "backup copy"
	case tail != "" && !strings.HasPrefix(tail, ".reset.") && !strings.HasPrefix(tail, ".deleted.") &&
		!strings.HasPrefix(tail, ".imported-"):
		return source, "not a name that OpenClaw gives a transcript"
	}
	source = Source{Name: name, IsArchived: strings.HasSuffix(name, ".zst") || tail != "", IsDeletedArchive: strings.HasPrefix(tail, ".deleted.")}
	if transcript, isTrajectory := strings.CutSuffix(stem, ".trajectory"); isTrajectory {
		stem = transcript
		source.Format = decode.Trajectory
	}
	source.Session = stem[strings.LastIndexByte(stem, '.')+1:]
	return source, ""
}

// parseArchiveTime returns the timestamp in an archive's name, or zero.
func parseArchiveTime(name string) model.Millis {
	const layout = "2006-01-02T15-04-05"
	for _, marker := range []string{".reset.", ".deleted."} {
		if _, suffix, ok := strings.Cut(name, marker); ok && len(suffix) >= len(layout) {
			if timestamp, err := time.Parse(layout, suffix[:len(layout)]); err == nil {
				return model.ToMillis(timestamp.Add(time.Second))
			}
		}
	}
	return 0
}
