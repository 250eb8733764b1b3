package fileio_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/warmtop/warmtop/watcher/fileio"
)

func compress(t testing.TB, data []byte) []byte {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	return encoder.EncodeAll(data, nil)
}

// FuzzReadLines reads data as lines, both at once and one byte at a time, and as a compressed row and archive.
func FuzzReadLines(f *testing.F) {
	f.Add([]byte("\ufeffone\r\n\n\x00two\nthree"))
	f.Add(compress(f, []byte("one\ntwo\n")))
	f.Fuzz(func(t *testing.T, data []byte) {
		collect := func(reader io.Reader) (lines []string) {
			end, err := fileio.ReadLines(reader, fileio.Line{}, func(line fileio.Line) bool {
				lines = append(lines, string(line.Data))
				if !bytes.Contains(data[line.Position:], line.Data) {
					t.Fatalf("%q is not at %d", line.Data, line.Position)
				}
				return true
			})
			if err != nil || end.Position != int64(len(data)) {
				t.Fatalf("stopped at %d of %d: %v", end.Position, len(data), err)
			}
			return lines
		}
		if atOnce, byteByByte := collect(bytes.NewReader(data)), collect(iotest.OneByteReader(bytes.NewReader(data))); !slices.Equal(atOnce, byteByByte) {
			t.Fatalf("%q, but %q a byte at a time", atOnce, byteByByte)
		}
		if row, err := fileio.Decompress(data, nil); err == nil && len(row) > fileio.MaxLineBytes {
			t.Fatalf("a row of %d bytes", len(row))
		}
		count := 0
		_ = fileio.ReadCompressedLines(bytes.NewReader(data), func(fileio.Line) bool { count++; return count < 1000 })
	})
}

func TestReadLines_SkipsLineAboveLimit(t *testing.T) {
	input := io.MultiReader(strings.NewReader("first\n"), bytes.NewReader(bytes.Repeat([]byte("x"), fileio.MaxLineBytes+5)),
		strings.NewReader("\nlast\n"))
	var lines []string
	if _, err := fileio.ReadLines(input, fileio.Line{}, func(line fileio.Line) bool {
		lines = append(lines, string(line.Data))
		if errors.Is(line.Err, fileio.ErrLineTooLong) != (line.Number == 2) {
			t.Errorf("line %d has the error %v", line.Number, line.Err)
		}
		return true
	}); err != nil || !slices.Equal(lines, []string{"first\n", "", "last\n"}) {
		t.Errorf("read %q, %v", lines, err)
	}
}

func TestDecompress_RejectsRowAboveLimit(t *testing.T) {
	if _, err := fileio.Decompress(compress(t, make([]byte, fileio.MaxLineBytes+1)), nil); !errors.Is(err, fileio.ErrLineTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestReadCompressedLines_RejectsArchiveAboveLimit(t *testing.T) {
	frame := compress(t, bytes.Repeat([]byte("x"), 16<<20))
	bomb := bytes.Repeat(frame, fileio.MaxArchiveBytes/(16<<20)+1)
	if err := fileio.ReadCompressedLines(bytes.NewReader(bomb), func(fileio.Line) bool { return true }); err == nil ||
		!strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}
