package fileio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Open opens a regular file for reading.
func Open(path string) (*os.File, FileVersion, error) {
	file, err := openReadOnly(path)
	if err != nil {
		return nil, FileVersion{}, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	if err != nil {
		return nil, FileVersion{}, errors.Join(err, file.Close())
	}
	return file, NewFileVersion(info), nil
}

// OpenDir opens a directory for listing.
func OpenDir(path string) (*os.File, error) { return openReadOnly(path) }

// DecodeBOM returns a reader that converts input to UTF-8 according to its byte-order mark, if any.
func DecodeBOM(input io.Reader) io.Reader {
	return transform.NewReader(input, unicode.BOMOverride(transform.Nop))
}

// ReadText reads a whole file as UTF-8. It fails if the file is larger than limit bytes.
func ReadText(path string, limit int64) ([]byte, error) {
	file, version, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if version.Size > limit {
		return nil, &fs.PathError{
			Op: "read", Path: path, Err: fmt.Errorf("larger than the limit of %s", humanize.IBytes(uint64(limit))),
		}
	}
	data := make([]byte, version.Size)
	count, err := io.ReadFull(file, data)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data[:count])
	return text, err
}
