package fileio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

// MaxLineBytes is the size limit of a line or row.
const MaxLineBytes = 32 << 20

// ErrLineTooLong is the Line.Err of a line above MaxLineBytes.
var ErrLineTooLong = fmt.Errorf("a line longer than the limit of %d MiB", MaxLineBytes>>20)

// Line is one line of a file, or one row of a table. Data is valid only during the visit.
type Line struct {
	Data []byte
	// Position is the byte offset or row sequence number. Number is the line number, counted from the start of the
	// read.
	Position, Number int64
	// IsUnterminated is true for a last line that has no newline.
	IsUnterminated bool
	// Err is set instead of Data if the line cannot be read.
	Err error
}

// Visitor receives a line and reports whether to continue. If it returns false, the line is not consumed.
type Visitor func(Line) bool

const readChunkBytes = 512 << 10

var bufferPool = sync.Pool{New: func() any { return new(make([]byte, 2*readChunkBytes)) }}

// ReadLines visits each non-blank line of reader. start has the offset and line count before the first line, and
// the result has those of the first unconsumed line. Unlike bufio.Scanner, it tracks offsets and continues after a
// line that is too long.
func ReadLines(reader io.Reader, start Line, visit Visitor) (Line, error) {
	pooled := bufferPool.Get().(*[]byte)
	defer bufferPool.Put(pooled)
	s := lineSplitter{buffer: *pooled, next: start, visit: visit}
	for {
		s.compactBuffer()
		if len(s.buffer) <= MaxLineBytes/4 {
			*pooled = s.buffer
		}
		count, err := reader.Read(s.buffer[s.end:min(s.end+readChunkBytes, len(s.buffer))])
		if !s.splitLines(count) {
			return s.next, nil
		}
		if errors.Is(err, io.EOF) {
			s.emitLine(s.end, true)
			return s.next, nil
		} else if err != nil {
			return s.next, err
		}
	}
}

type lineSplitter struct {
	buffer     []byte
	start, end int
	// droppedBytes counts the discarded bytes of the current line if it is too long.
	droppedBytes int64
	next         Line
	visit        Visitor
}

func (s *lineSplitter) compactBuffer() {
	if s.start > 0 {
		s.start, s.end = 0, copy(s.buffer, s.buffer[s.start:s.end])
	}
	switch {
	case s.end > MaxLineBytes || s.droppedBytes > 0:
		s.droppedBytes += int64(s.end)
		s.end = 0
	case s.end == len(s.buffer):
		grown := make([]byte, min(4*len(s.buffer), MaxLineBytes+readChunkBytes))
		copy(grown, s.buffer)
		s.buffer = grown
	}
}

func (s *lineSplitter) splitLines(count int) bool {
	searchStart := s.end
	for s.end += count; ; searchStart = s.start {
		i := bytes.IndexByte(s.buffer[searchStart:s.end], '\n')
		if i < 0 {
			return true
		}
		if !s.emitLine(searchStart+i+1, false) {
			return false
		}
	}
}

func (s *lineSplitter) emitLine(end int, isUnterminated bool) bool {
	line := Line{Position: s.next.Position, Number: s.next.Number + 1, IsUnterminated: isUnterminated}
	// Concatenated files contain byte-order marks, and a crash can leave a run of NUL bytes.
	line.Data = bytes.TrimLeft(bytes.TrimPrefix(s.buffer[s.start:end], []byte("\ufeff")), "\x00")
	if s.droppedBytes > 0 || len(line.Data) > MaxLineBytes {
		line.Data, line.Err = nil, ErrLineTooLong
	}
	if (line.Err != nil || len(bytes.TrimSpace(line.Data)) > 0) && !s.visit(line) {
		return false
	}
	s.next.Position += s.droppedBytes + int64(end-s.start)
	if !isUnterminated {
		s.next.Number++
	}
	s.start, s.droppedBytes = end, 0
	return true
}

// ReadLinesFrom visits the lines of file that start in the range [offset, size).
func ReadLinesFrom(file io.ReaderAt, offset, size int64, visit Visitor) (Line, error) {
	// Reading from one byte earlier distinguishes a line that starts at offset from the tail of another.
	start := max(offset-1, 0)
	return ReadLines(io.NewSectionReader(file, start, size-start), Line{Position: start}, func(line Line) bool {
		return line.Position < offset || visit(line)
	})
}
