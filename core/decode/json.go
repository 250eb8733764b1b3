// Package decode parses the files of OpenClaw, its runtimes and providers into records. It hides the differences
// between releases and storage formats.
package decode

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/dustin/go-humanize"
	"github.com/go-faster/jx"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

var (
	errMalformed = errors.New("not valid JSON")
	errNotObject = errors.New("not a JSON object")
	errTooDeep   = errors.New("JSON nested more than 10,000 deep")
)

// JSONReader is a streaming reader for one JSON document. A value of an unexpected type reads as absent, since
// OpenClaw replaces redacted or truncated values with strings. The first syntax error ends the walk.
type JSONReader struct {
	json       jx.Decoder
	err        error
	isStopped  bool
	textBuffer []byte
}

var errStop = errors.New("stop")

// ReadDocument calls readField for each key of the top-level object in data. readField must read or skip the
// value.
func (r *JSONReader) ReadDocument(data []byte, readField func(key []byte)) error {
	r.reset(data)
	if kind := r.json.Next(); kind != jx.Object {
		if kind == jx.Invalid || !jx.Valid(data) {
			return errMalformed
		}
		return errNotObject
	}
	r.ReadObject(readField)
	switch {
	case r.isStopped:
		return nil
	case r.err != nil && strings.Contains(r.err.Error(), "depth"):
		return errTooDeep
	case r.err != nil || r.json.Next() != jx.Invalid || !endsWithBrace(data):
		// The library's message can quote the line, which may hold private text.
		return errMalformed
	}
	return nil
}

func endsWithBrace(data []byte) bool { return bytes.HasSuffix(bytes.TrimSpace(data), []byte("}")) }

// Stop ends the walk without reading the rest of the document. An earlier error is retained.
func (r *JSONReader) Stop() {
	if r.err == nil {
		r.err, r.isStopped = errStop, true
	}
}

func (r *JSONReader) setError(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Skip skips one value.
func (r *JSONReader) Skip() { r.setError(r.json.Skip()) }

// expectType reports whether the next value has type kind, and otherwise skips the value.
func (r *JSONReader) expectType(kind jx.Type) bool {
	if r.json.Next() == kind {
		return true
	}
	r.Skip()
	return false
}

// ReadObject calls readField for each key of an object. readField must read or skip the value.
func (r *JSONReader) ReadObject(readField func(key []byte)) {
	if !r.expectType(jx.Object) {
		return
	}
	members, err := r.json.ObjIter()
	for r.setError(err); r.err == nil && members.Next(); {
		readField(members.Key())
	}
	r.setError(members.Err())
}

// ReadMember calls read for the key name of an object, and skips the other keys.
func (r *JSONReader) ReadMember(name string, read func()) {
	r.ReadObject(func(key []byte) {
		if string(key) == name {
			read()
		} else {
			r.Skip()
		}
	})
}

// ReadArray calls readItem for each element of an array.
func (r *JSONReader) ReadArray(readItem func()) {
	if !r.expectType(jx.Array) {
		return
	}
	items, err := r.json.ArrIter()
	for r.setError(err); r.err == nil && items.Next(); {
		readItem()
	}
	r.setError(items.Err())
}

// ReadBytes reads a string. The result may point into the document.
func (r *JSONReader) ReadBytes() []byte {
	if !r.expectType(jx.String) {
		return nil
	}
	text, err := r.json.StrBytes()
	r.setError(err)
	return text
}

// ReadText reads a long string into a shared buffer, which the next call overwrites.
func (r *JSONReader) ReadText() []byte {
	if !r.expectType(jx.String) {
		return nil
	}
	var err error
	r.textBuffer, err = r.json.StrAppend(r.textBuffer[:0])
	r.setError(err)
	return r.textBuffer
}

// ReadLabel reads a string and sanitizes it for use as a name.
func (r *JSONReader) ReadLabel() string { return sanitize.Label(string(r.ReadBytes())) }

// ReadRaw returns the JSON text of one value.
func (r *JSONReader) ReadRaw() []byte {
	raw, err := r.json.Raw()
	r.setError(err)
	return raw
}

func (r *JSONReader) readBool() (value, isPresent bool) {
	if !r.expectType(jx.Bool) {
		return false, false
	}
	value, err := r.json.Bool()
	r.setError(err)
	return value, true
}

// ReadTrue reports whether the value is the boolean true.
func (r *JSONReader) ReadTrue() bool {
	value, _ := r.readBool()
	return value
}

// readKeyAndStop skips the value unless key equals name. Otherwise it calls read and stops the walk.
func readKeyAndStop(r *JSONReader, key []byte, name string, read func()) {
	if string(key) != name {
		r.Skip()
		return
	}
	read()
	r.Stop()
}

// HasFailed reports whether a syntax error or Stop has ended the walk.
func (r *JSONReader) HasFailed() bool { return r.err != nil }

// IsAtString reports whether the next value is a string.
func (r *JSONReader) IsAtString() bool { return r.json.Next() == jx.String }

// reset starts reading the single value in data.
func (r *JSONReader) reset(data []byte) {
	r.json.ResetBytes(data)
	r.err, r.isStopped = nil, false
}

// readArrayDocument calls readItem for each element of data, and reports whether data is exactly one valid array.
func (r *JSONReader) readArrayDocument(data []byte, readItem func()) bool {
	r.reset(data)
	isArray := r.json.Next() == jx.Array
	r.ReadArray(readItem)
	return isArray && r.err == nil && errors.Is(r.json.Skip(), io.EOF)
}

// ReadNumber reads a number, quoted or not.
func (r *JSONReader) ReadNumber() (value float64, isPresent bool) {
	switch r.json.Next() {
	case jx.Number:
		value, err := r.json.Float64()
		if errors.Is(err, strconv.ErrRange) {
			return math.Inf(1), true
		}
		r.setError(err)
		return value, err == nil
	case jx.String:
		value, err := strconv.ParseFloat(string(bytes.TrimSpace(r.ReadBytes())), 64)
		if err == nil && !math.IsNaN(value) {
			return value, true
		}
	default:
		r.Skip()
	}
	return 0, false
}

// Upper bounds on a single value, far above any real one. Within them no total can overflow.
const (
	MaxTokens = 500_000_000
	maxUSD    = 1e6
	// Times past the year 2200 would overflow a duration.
	maxTimestamp = 7_258_118_400_000
)

var errCountTooLarge = errors.New("a token count above " + humanize.Comma(MaxTokens))

// ReadCount reads a non-negative integer. It returns zero for a value outside 0 to MaxTokens.
func (r *JSONReader) ReadCount() int64 { return int64(r.readPositive(MaxTokens)) }

// ReadUSD reads a non-negative dollar amount. It returns zero for a value outside 0 to maxUSD.
func (r *JSONReader) ReadUSD() float64 { return r.readPositive(maxUSD) }

func (r *JSONReader) readPositive(limit float64) float64 {
	if value, _ := r.ReadNumber(); value > 0 && value <= limit {
		return value
	}
	return 0
}

// ReadTimestamp reads RFC 3339 or epoch milliseconds. It returns zero for an invalid value.
func (r *JSONReader) ReadTimestamp() model.Millis {
	if r.json.Next() != jx.String {
		return model.Millis(r.readPositive(maxTimestamp))
	}
	var parsed time.Time
	if parsed.UnmarshalText(r.ReadBytes()) != nil || parsed.UnixMilli() < 0 || parsed.UnixMilli() > maxTimestamp {
		return 0
	}
	return model.ToMillis(parsed)
}

func (r *JSONReader) readDigest() uint64 { return computeDigest(r.ReadBytes()) }

// computeDigest returns a non-zero hash of value, or zero (unknown) if value is empty.
func computeDigest(value []byte) uint64 {
	if len(value) == 0 {
		return 0
	}
	return xxhash.Sum64(value) | 1
}

// ReadEpochSeconds reads a timestamp in seconds since the Unix epoch.
func (r *JSONReader) ReadEpochSeconds() model.Millis {
	return model.Millis(r.readPositive(maxTimestamp/1000) * 1000)
}

// ParseTimestamp is ReadTimestamp for a value that ReadRaw returned.
func ParseTimestamp(rawValue []byte) model.Millis {
	var r JSONReader
	r.reset(rawValue)
	return r.ReadTimestamp()
}
