package decode

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-faster/jx"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// Format is the file format of a source.
type Format uint8

// The formats.
const (
	Transcript Format = iota
	Trajectory
	Trace
)

// Decoder builds records from a source's lines or rows.
type Decoder interface {
	// DecodeLine processes the line at position in its source. The decoder remains usable after an error.
	DecodeLine(line []byte, position int64) error
	// Records returns the records decoded so far, one item per session.
	Records() []model.SessionRecords
}

// New returns a decoder for format that resumes from previous. prompts are the configured heartbeat prompts.
func New(format Format, previous []model.SessionRecords, prompts []string) Decoder {
	if format == Trace {
		return newTraceDecoder(previous, prompts)
	}
	var records model.SessionRecords
	if len(previous) > 0 {
		records = previous[0]
	}
	if format == Trajectory {
		records.Runs = slices.Clone(records.Runs)
		return &trajectoryDecoder{records: records}
	}
	return &transcriptDecoder{RecordBuilder: RecordBuilder{records: records, prompts: prompts}}
}

// IsCompleteLine reports whether line, which lacks a trailing newline, is a complete JSON object.
func IsCompleteLine(line []byte) bool { return endsWithBrace(line) && jx.Valid(line) }

// DetectFormat returns the format of a source from one of its lines. ok is false if line is not a JSON object.
func DetectFormat(line []byte) (format Format, ok bool) {
	var r JSONReader
	err := r.ReadDocument(line, func(key []byte) {
		switch string(key) {
		case "stage":
			format = Trace
		case "traceSchema":
			format = Trajectory
		}
		r.Skip()
	})
	return format, err == nil
}

// ReadLineTime returns the timestamp of a transcript, trajectory or trace line, or zero.
func ReadLineTime(line []byte) (timestamp model.Millis) {
	var r JSONReader
	_ = r.ReadDocument(line, func(key []byte) { // A malformed line has no timestamp.
		if name := string(key); name == "ts" || name == "timestamp" {
			timestamp = r.ReadTimestamp()
			r.Stop()
		} else {
			r.Skip()
		}
	})
	return timestamp
}

// readWithRecovery calls read for line. A writer that crashed within a row leaves the next row on the same
// line, so after an error it also reads from the last occurrence of rowPrefix. It returns the first error.
func readWithRecovery(line []byte, rowPrefix string, read func(row []byte) error) error {
	err := read(line)
	if err != nil && !IsCompleteLine(line) {
		if start := bytes.LastIndex(line, []byte(rowPrefix)); start > 0 {
			_ = read(line[start:])
		}
	}
	return err
}

// UnknownEventError is the type of a well-formed event that no decoder recognizes.
type UnknownEventError string

func (e UnknownEventError) Error() string { return fmt.Sprintf("unknown event type %q", string(e)) }

// NewUnknownEventError returns the error for an event of type kind. If the event has usage, the error is
// not an UnknownEventError, since a call may be missing from the totals.
func NewUnknownEventError(kind []byte, usage model.Usage) error {
	const maxKindLength = 40
	err := UnknownEventError(sanitize.Label(string(kind[:min(len(kind), maxKindLength)])))
	if usage.Tokens() > 0 {
		return errors.New("usage in an " + err.Error())
	}
	return err
}
