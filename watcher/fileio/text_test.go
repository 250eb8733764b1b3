package fileio_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/watcher/fileio"
)

func writeTempFile(t *testing.T, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadText_DecodesByteOrderMarks(t *testing.T) {
	for name, content := range map[string]string{
		"no mark": "aé", "UTF-8": "\ufeffaé", "UTF-16LE": "\xff\xfea\x00\xe9\x00", "UTF-16BE": "\xfe\xff\x00a\x00\xe9",
	} {
		if actual, err := fileio.ReadText(writeTempFile(t, content), int64(len(content))); err != nil || string(actual) != "aé" {
			t.Errorf("%s: ReadText = %q (error %v), expected %q", name, actual, err, "aé")
		}
	}
}

func TestReadText_RejectsUnusableFile(t *testing.T) {
	for path, expected := range map[string]string{writeTempFile(t, "12345"): "larger than the limit of 4 B", t.TempDir(): "not a regular file"} {
		if _, err := fileio.ReadText(path, 4); err == nil || fileio.UnwrapPathError(err).Error() != expected {
			t.Errorf("ReadText error = %v, expected %q", err, expected)
		}
	}
}

func TestReadLinesFrom_SkipsLineThatStartsBeforeOffset(t *testing.T) {
	const text = "one\ntwo\nend"
	for offset, expected := range map[int64]string{0: text, 1: "two\nend", 4: "two\nend", 5: "end", 8: "end", 9: ""} {
		var actual []byte
		_, err := fileio.ReadLinesFrom(strings.NewReader(text), offset, int64(len(text)), func(line fileio.Line) bool {
			actual = append(actual, line.Data...)
			return true
		})
		if err != nil || string(actual) != expected {
			t.Errorf("offset %d: lines = %q (error %v), expected %q", offset, actual, err, expected)
		}
	}
}
