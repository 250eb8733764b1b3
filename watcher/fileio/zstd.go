package fileio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// The limits on decompressed data, in bytes.
const (
	MaxArchiveBytes = 2 << 30
	maxWindowBytes  = 32 << 20
)

var errArchiveTooLarge = fmt.Errorf("the decompressed size exceeds the limit of %d GiB", MaxArchiveBytes>>30)

var rowDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxLineBytes), zstd.WithDecoderConcurrency(0)) // The options are valid.
	return decoder
})

// IsCompressed reports whether data starts with the zstd magic number.
func IsCompressed(data []byte) bool { return bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")) }

// Decompress decompresses one row into buffer.
func Decompress(compressed, buffer []byte) ([]byte, error) {
	row, err := rowDecoder().DecodeAll(compressed, buffer[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return buffer[:0], ErrLineTooLong
	} else if err != nil {
		return buffer[:0], fmt.Errorf("a corrupt compressed row: %w", err)
	}
	return row, nil
}

// ReadCompressedLines visits the lines of a zstd archive.
func ReadCompressedLines(compressed io.Reader, visit Visitor) error {
	decoder, err := zstd.NewReader(compressed, zstd.WithDecoderMaxWindow(maxWindowBytes), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	limited := &io.LimitedReader{R: decoder, N: MaxArchiveBytes}
	if _, err := ReadLines(limited, Line{}, visit); err != nil {
		return fmt.Errorf("a corrupt archive: %w", err)
	}
	if limited.N == 0 {
		return errArchiveTooLarge
	}
	return nil
}
