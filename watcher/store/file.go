package store

import (
	"bytes"
	"hash/crc32"
	"io"
	"os"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// The constant-time check for an append compares a file's inode, head and tail. OpenClaw edits transcripts in
// place, so a long tail is checked. Runtimes only append to their logs.
const (
	checkedHeadBytes    = 4 << 10
	transcriptTailBytes = 1 << 20
	logTailBytes        = 16 << 10
)

// minResumableBytes is the file size from which a one-shot read also returns a resumable cursor.
const minResumableBytes = 4 << 20

// fileReadOptions configures readFile.
type fileReadOptions struct {
	// isAppendOnly is true for a file that is never edited, whose prefix needs no checksum.
	isAppendOnly bool
	// needsCursor requests a resumable cursor even for a small file.
	needsCursor bool
	// isQuick skips the verification of the whole prefix.
	isQuick bool
}

// readFile reads path from the cursor from.
func readFile(path string, from Cursor, options fileReadOptions, visit fileio.Visitor) (Cursor, error) {
	file, version, err := fileio.Open(path)
	if err != nil {
		return Cursor{}, err
	}
	defer file.Close()
	next := Cursor{Version: Version{FileVersion: version}, IsPrefixUnverified: options.isQuick && !options.isAppendOnly}
	if options.needsCursor || version.Size > minResumableBytes {
		// The ends are hashed before the check and the read, so that the next read detects a concurrent rewrite.
		next.Checksum = hashEnds(file, version.Size, options)
	}
	if from.Checksum != 0 && (!isAppendOnly(file, version, from, options) || isMidLine(file, from.Position)) {
		return Cursor{}, ErrRewritten
	}
	fromPosition := func(line fileio.Line) bool { return line.Position < from.Position || visit(line) }
	if strings.HasSuffix(path, ".zst") {
		return Cursor{}, fileio.ReadCompressedLines(file, fromPosition)
	}
	if isUTF16(file) {
		_, err := fileio.ReadLines(fileio.DecodeBOM(file), fileio.Line{}, fromPosition)
		return Cursor{}, err
	}
	prefix := checksumWriter(from.PrefixChecksum)
	var unread io.Reader = io.NewSectionReader(file, from.Position, version.Size-from.Position)
	if next.Checksum != 0 && !options.isAppendOnly {
		// An incomplete last line is read again, and is already part of the checksum.
		unread = io.MultiReader(io.LimitReader(unread, from.Version.Size-from.Position), io.TeeReader(unread, &prefix))
	}
	end, err := fileio.ReadLines(unread, fileio.Line{Position: from.Position, Number: from.LineCount}, visit)
	next.Position, next.LineCount, next.PrefixChecksum = end.Position, end.Number, uint32(prefix)
	return next, err
}

// checksumWriter is a CRC-32 that can resume from a stored value.
type checksumWriter uint32

func (c *checksumWriter) Write(data []byte) (int, error) {
	*c = checksumWriter(crc32.Update(uint32(*c), crc32.IEEETable, data))
	return len(data), nil
}

// isUTF16 reports whether file has a UTF-16 byte-order mark, in which case it cannot be read by offset.
func isUTF16(file *os.File) bool {
	var bom [2]byte
	_, err := file.ReadAt(bom[:], 0)
	return err == nil && (bom == [2]byte{0xff, 0xfe} || bom == [2]byte{0xfe, 0xff})
}

// isAppendOnly reports whether file still starts with the content that from identifies.
func isAppendOnly(file *os.File, current fileio.FileVersion, from Cursor, options fileReadOptions) bool {
	previous := from.Version.FileVersion
	if current.Inode != previous.Inode || current.Size <= previous.Size && current != previous || hashEnds(file, previous.Size, options) != from.Checksum {
		return false
	}
	if options.isQuick || options.isAppendOnly {
		return true
	}
	var prefix checksumWriter
	_, err := io.CopyBuffer(&prefix, io.NewSectionReader(file, 0, previous.Size), make([]byte, 128<<10))
	return err == nil && uint32(prefix) == from.PrefixChecksum
}

// isMidLine reports whether text was appended to the unterminated line that ended at position.
func isMidLine(file *os.File, position int64) bool {
	var around [2]byte
	_, err := file.ReadAt(around[:], position-1)
	return err == nil && around[0] != '\n' && around[1] != '\n' && around[1] != '\r'
}

// hashEnds returns a non-zero hash of the head and tail of the first size bytes of file.
func hashEnds(file *os.File, size int64, options fileReadOptions) uint64 {
	checkedTail := int64(transcriptTailBytes)
	if options.isAppendOnly {
		checkedTail = logTailBytes
	}
	hash, tail := xxhash.New(), max(size-checkedTail, 0)
	buffer := make([]byte, min(checkedTail/4, 32<<10))
	for _, part := range [...][2]int64{{0, min(checkedHeadBytes, tail)}, {tail, size - tail}} {
		_, _ = io.CopyBuffer(hash, io.NewSectionReader(file, part[0], part[1]), buffer) // A short read changes the hash.
	}
	return hash.Sum64() | 1
}

// readLastLineTime returns the timestamp of a file's last line, or zero.
func readLastLineTime(path string) model.Millis {
	file, version, err := fileio.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	for size := int64(4 << 10); size <= 4<<20; size *= 8 {
		tail := make([]byte, min(size, version.Size))
		if _, err := file.ReadAt(tail, version.Size-int64(len(tail))); err != nil {
			break
		}
		tail = bytes.TrimSpace(tail)
		if start := bytes.LastIndexByte(tail, '\n'); start >= 0 || size >= version.Size {
			return decode.ReadLineTime(tail[start+1:])
		}
	}
	return 0
}

// DetectFileFormat returns the format of path from its first lines.
func DetectFileFormat(path string) (format decode.Format) {
	attemptCount := 0
	_, _ = readFile(path, Cursor{}, fileReadOptions{isAppendOnly: true}, func(line fileio.Line) bool { // The full read reports any error.
		var isRecognized bool
		format, isRecognized = decode.DetectFormat(line.Data)
		attemptCount++
		return !isRecognized && attemptCount < 5
	})
	if attemptCount == 0 && strings.Contains(path, "cache-trace") {
		return decode.Trace
	}
	return format
}
