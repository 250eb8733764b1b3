package history

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/model"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const gatewayPath = "/srv/openclaw"

func newFile(t *testing.T) *File {
	file := &File{Path: filepath.Join(t.TempDir(), "state", FileName)}
	t.Cleanup(file.Release)
	return file
}

// newItem returns the source name with one request at each of requestTimes.
func newItem(name string, requestTimes ...model.Millis) Item {
	records := make([]model.SessionRecords, 1)
	for _, timestamp := range requestTimes {
		records[0].Requests = append(records[0].Requests, model.Request{Time: timestamp})
	}
	return Item{Row: Row{Name: name, Agent: "main", Extent: NewExtent(records)}, Records: records}
}

func writeItems(t *testing.T, file *File, path string, items ...Item) Revision {
	t.Helper()
	_, err := file.Write(path, Revision{}, Batch{Items: items})
	listing, listErr := file.List(path, Revision{}, nil)
	requireNoError(t, errors.Join(err, listErr))
	return listing.Revision
}

func listRows(t *testing.T, file *File) []Row {
	t.Helper()
	listing, err := file.List(gatewayPath, Revision{}, nil)
	requireNoError(t, err)
	return listing.Rows
}

// readRequestTimes returns the stored request times of each source in file.
func readRequestTimes(t *testing.T, file *File) map[string][]int64 {
	t.Helper()
	timesByName := map[string][]int64{}
	for _, row := range listRows(t, file) {
		records, _, err := file.Load(gatewayPath, row.Name)
		requireNoError(t, err)
		timesByName[row.Name] = nil
		for _, request := range records[0].Requests {
			timesByName[row.Name] = append(timesByName[row.Name], int64(request.Time))
		}
	}
	return timesByName
}

func executeSQL(t *testing.T, file *File, statement string) {
	t.Helper()
	db, err := file.openDatabase()
	requireNoError(t, err)
	_, err = db.Exec(statement)
	requireNoError(t, errors.Join(err, db.Close()))
}

func TestWrite_RetainsEveryCall(t *testing.T) {
	for name, test := range map[string]struct {
		updates  []Item
		expected map[string][]int64
	}{
		"same extent":           {[]Item{newItem("a", 10, 20, 30)}, map[string][]int64{"a": {10, 20, 30}}},
		"another source":        {[]Item{newItem("b", 40)}, map[string][]int64{"a": {10, 20, 30}, "b": {40}}},
		"append":                {[]Item{newItem("a", 10, 20, 30, 40)}, map[string][]int64{"a": {10, 20, 30, 40}}},
		"truncate":              {[]Item{newItem("a", 10)}, map[string][]int64{"a": {10}, "a@2.1": {20, 30}}},
		"remove":                {[]Item{{Row: newItem("a", 10, 20, 30).Row, IsRemoved: true}}, map[string][]int64{}},
		"remove a shorter copy": {[]Item{{Row: newItem("a", 10).Row, IsRemoved: true}}, map[string][]int64{"a": {10, 20, 30}}},
		"truncate and remove":   {[]Item{newItem("a", 10), {Row: newItem("a", 10).Row, IsRemoved: true}}, map[string][]int64{"a@2.1": {20, 30}}},
		"truncate to zero":      {[]Item{newItem("a")}, map[string][]int64{"a": nil, "a@2.1": {10, 20, 30}}},
		"rewrite":               {[]Item{newItem("a", 10, 25, 35, 45)}, map[string][]int64{"a": {10, 25, 35, 45}, "a@2.1": {20, 30}}},
		"truncate twice":        {[]Item{newItem("a", 10, 20), newItem("a", 10)}, map[string][]int64{"a": {10}, "a@2.1": {30}, "a@2.2": {20}}},
	} {
		t.Run(name, func(t *testing.T) {
			file := newFile(t)
			writeItems(t, file, gatewayPath, newItem("a", 10, 20, 30))
			writeItems(t, file, gatewayPath, test.updates...)
			if actual := readRequestTimes(t, file); !reflect.DeepEqual(actual, test.expected) {
				t.Errorf("request times = %v, expected %v", actual, test.expected)
			}
		})
	}
}

func TestList_MissingOrEmptyFile(t *testing.T) {
	file := newFile(t)
	rows := listRows(t, file)
	if _, err := os.Stat(file.Path); rows != nil || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("rows = %v, Stat error = %v, expected no rows and no file", rows, err)
	}
	requireNoError(t, createPrivateFile(file.Path))
	if rows := listRows(t, file); rows != nil {
		t.Errorf("rows of an empty file = %v, expected none", rows)
	}
}

func TestWrite_PreservesCorruptRecords(t *testing.T) {
	file := newFile(t)
	writeItems(t, file, gatewayPath, newItem("a", 10, 20))
	executeSQL(t, file, "UPDATE chunks SET data = CAST(data || 'CANARY' AS BLOB)")
	writeItems(t, file, gatewayPath, newItem("a", 10))
	data, err := os.ReadFile(file.Path)
	requireNoError(t, err)
	if _, _, err := file.Load(gatewayPath, "a@2.1"); !errors.Is(err, errChecksum) || !bytes.Contains(data, []byte("CANARY")) {
		t.Errorf("Load: error = %v, expected %v from the preserved bytes", err, errChecksum)
	}
}

func TestWrite_CacheDropsLostRecords(t *testing.T) {
	file := newFile(t)
	file.IsDisposable = true
	writeItems(t, file, gatewayPath, newItem("a", 10, 20), newItem("b", 30))
	writeItems(t, file, gatewayPath, newItem("a", 10), Item{Row: Row{Name: "b"}, IsRemoved: true})
	if actual, expected := readRequestTimes(t, file), (map[string][]int64{"a": {10}}); !reflect.DeepEqual(actual, expected) {
		t.Errorf("request times = %v, expected %v", actual, expected)
	}
}

func TestWrite_AppendRewritesFewPages(t *testing.T) {
	const requestCount, pageBytes, maxPages = 100_000, 4096, 24
	times := make([]model.Millis, requestCount+1)
	for i := range times {
		times[i] = model.Millis(1000 * (i + 1))
	}
	file := newFile(t)
	writeItems(t, file, gatewayPath, newItem("a", times[:requestCount]...))
	before, err := os.ReadFile(file.Path)
	writeItems(t, file, gatewayPath, newItem("a", times...))
	after, afterErr := os.ReadFile(file.Path)
	requireNoError(t, errors.Join(err, afterErr))
	changedCount := (len(after) - len(before)) / pageBytes
	for offset := 0; offset < len(before); offset += pageBytes {
		if !bytes.Equal(before[offset:offset+pageBytes], after[offset:offset+pageBytes]) {
			changedCount++
		}
	}
	if storedCount := len(readRequestTimes(t, file)["a"]); changedCount > maxPages || storedCount != len(times) {
		t.Errorf("%d pages changed and %d requests are stored, expected at most %d and %d", changedCount, storedCount, maxPages, len(times))
	}
}

func TestList_ReturnsChangedAndNamedRowsOfOneGateway(t *testing.T) {
	file := newFile(t)
	known := writeItems(t, file, gatewayPath, newItem("a", 10), newItem("b", 20))
	writeItems(t, file, gatewayPath, newItem("c", 30))
	writeItems(t, file, "/srv/other", newItem("d", 40))
	listing, err := file.List(gatewayPath, known, []string{"a", "d"})
	requireNoError(t, err)
	if rows := listing.Rows; len(rows) != 2 || rows[0].Name != "a" || rows[1].Name != "c" || rows[1].Extent != (Extent{RecordCount: 1, LastTime: 30}) {
		t.Errorf("rows = %+v, expected a and c", rows)
	}
	if _, _, err := file.Load(gatewayPath, "d"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Load of another gateway's source: error = %v, expected %v", err, fs.ErrNotExist)
	}
}

func TestForget_RejectsStaleWriter(t *testing.T) {
	file := newFile(t)
	known := writeItems(t, file, gatewayPath, newItem("a", 10), newItem("b", 20))
	requireNoError(t, file.Forget(gatewayPath, []Item{{Row: Row{Name: "a"}, IsRemoved: true}}, nil))
	_, err := file.Write(gatewayPath, known, Batch{Items: []Item{newItem("a", 10)}})
	if rows := listRows(t, file); !errors.Is(err, ErrReplaced) || len(rows) != 1 {
		t.Errorf("error = %v and rows = %+v, expected %v and only b", err, rows, ErrReplaced)
	}
}

func TestFile_RejectsNewerFormat(t *testing.T) {
	file := newFile(t)
	writeItems(t, file, gatewayPath, newItem("a", 10))
	file.Release()
	executeSQL(t, file, fmt.Sprint("PRAGMA user_version = ", formatVersion+1))
	original, err := os.ReadFile(file.Path)
	requireNoError(t, err)
	_, writeErr := file.Write(gatewayPath, Revision{}, Batch{Items: []Item{newItem("b", 20)}})
	_, listErr := file.List(gatewayPath, Revision{}, nil)
	for operation, err := range map[string]error{"Write": writeErr, "List": listErr, "Forget": file.Forget(gatewayPath, nil, nil)} {
		if expected := "a newer warmtop wrote it"; err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: error = %v, expected %q", operation, err, expected)
		}
	}
	if actual, err := os.ReadFile(file.Path); err != nil || !bytes.Equal(actual, original) {
		t.Errorf("file checksum = %x (error %v), expected %x", crc32.ChecksumIEEE(actual), err, crc32.ChecksumIEEE(original))
	}
}
