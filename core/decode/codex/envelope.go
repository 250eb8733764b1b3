package codex

import (
	"bytes"
	"strconv"

	"github.com/warmtop/warmtop/core/decode"
)

const (
	rowStart     = `{"timestamp":"`
	timestampEnd = len(`{"timestamp":"2026-01-01T00:00:00.000Z"`)
)

var rowPrefix = decode.RowPrefix{Text: rowStart, Signature: `Z","`, SignatureOffset: timestampEnd - len(`Z"`)}

// envelope holds the raw top-level fields common to all rows. They are parsed on demand.
type envelope struct {
	timestamp, ordinal, kind, payload []byte
}

// splitStandardLayout extracts the fields of a complete row in Codex's standard layout, without parsing its
// payload, and reports whether it could. Most of a rollout's bytes are never parsed.
func (e *envelope) splitStandardLayout(line []byte) (isStandard bool) {
	if len(line) < timestampEnd || !bytes.HasPrefix(line, []byte(rowStart)) || !rowPrefix.IsSingleRow(line) {
		return false
	}
	*e = envelope{timestamp: line[len(rowStart)-1 : timestampEnd]}
	rest, hasOrdinal := bytes.CutPrefix(line[timestampEnd:], []byte(`,"ordinal":`))
	if hasOrdinal {
		e.ordinal, rest = splitBefore(rest, ',')
	}
	rest, hasType := bytes.CutPrefix(rest, []byte(`,"type":"`))
	e.kind, rest = splitBefore(rest, '"')
	rest, isStandard = bytes.CutPrefix(rest, []byte(`","payload":`))
	e.payload = rest[:max(bytes.LastIndexByte(rest, '}'), 0)]
	return hasType && isStandard && bytes.HasSuffix(e.payload, []byte("}"))
}

// splitBefore splits data before the first delimiter. If there is none, head is empty.
func splitBefore(data []byte, delimiter byte) (head, rest []byte) {
	end := max(bytes.IndexByte(data, delimiter), 0)
	return data[:end], data[end:]
}

// parse extracts the fields of a row in any layout, and validates the entire row.
func (e *envelope) parse(j *decode.JSONReader, line []byte) error {
	*e = envelope{}
	return j.ReadDocument(line, func(key []byte) {
		switch string(key) {
		case "timestamp":
			e.timestamp = j.ReadRaw()
		case "ordinal":
			e.ordinal = j.ReadRaw()
		case "type":
			e.kind = j.ReadBytes()
		case "payload":
			e.payload = j.ReadRaw()
		default:
			j.Skip()
		}
	})
}

// isBefore reports whether the row has an ordinal, and it is less than ordinal.
func (e *envelope) isBefore(ordinal int64) bool {
	rowOrdinal, err := strconv.ParseInt(string(bytes.TrimSpace(e.ordinal)), 10, 64)
	return err == nil && rowOrdinal < ordinal
}
