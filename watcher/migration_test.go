//go:build unix

package watcher_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/history"
)

// format1CallCount is the number of calls in testdata/history-1.
const format1CallCount = 11

// writeFormat1History writes the sample as the gateway's history, with its sources repeated under copyCount names. It
// returns the number of sources.
func (h historyFixture) writeFormat1History(copyCount int) (sourceCount int) {
	writeFile(h, h.getHistoryPath(), readFile(h, "../testdata/history-1/history.sqlite"))
	requireNoError(h, os.MkdirAll(h.getStateDir(), 0o700))
	db, err := sql.Open("sqlite", h.getHistoryPath())
	requireNoError(h, err)
	_, err = db.Exec(`UPDATE sources SET gateway = ?1;
		CREATE TEMP TABLE copies AS WITH RECURSIVE numbers(i) AS (SELECT 1 WHERE ?2 > 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < ?2 - 1) SELECT i FROM numbers;
		INSERT INTO sources SELECT gateway, name || '@' || i, agent, version, requests, last, records + 100 * i FROM sources, copies;
		INSERT INTO records SELECT id + 100 * i, preface, data FROM records, copies`, fileio.ResolveSymlinks(h.getStateDir()), copyCount)
	requireNoError(h, errors.Join(err, db.QueryRow("SELECT count(*) FROM sources").Scan(&sourceCount), db.Close()))
	return sourceCount
}

func (h historyFixture) assertSourceCount(expected int) {
	h.Helper()
	file := &history.File{Path: h.getHistoryPath()}
	defer file.Release()
	listing, err := file.List(fileio.ResolveSymlinks(h.getStateDir()), history.Revision{}, nil)
	if err != nil || len(listing.Rows) != expected {
		h.Errorf("the history has %d sources (error %v), expected %d", len(listing.Rows), err, expected)
	}
}

func TestMigration_SurvivesKills(t *testing.T) {
	h := newHistoryFixture(t)
	sourceCount := h.writeFormat1History(600)
	journalPath := h.getHistoryPath() + "-journal"
	// The first kill interrupts the first transaction, and each later one lets one more commit.
	for transactionCount := range 3 {
		writer := exec.Command(os.Args[0])
		writer.Env = []string{homeVariable + "=" + h.home, onceVariable + "=1"}
		staleJournal := fileio.StatFile(journalPath)
		requireNoError(t, writer.Start())
		for seenCount, isOpen, timeout := 0, false, time.Now().Add(testTimeout); seenCount <= transactionCount && time.Now().Before(timeout); {
			journal := fileio.StatFile(journalPath)
			wasOpen := isOpen
			if isOpen = journal.Exists() && journal != staleJournal; isOpen && !wasOpen {
				seenCount++
			}
		}
		requireNoError(t, writer.Process.Kill())
		_ = writer.Wait() // The error is the kill signal.
	}
	h.assertCalls("after the kills", format1CallCount, "")
	h.assertSourceCount(sourceCount)
}

func TestMigration_ConcurrentProcesses(t *testing.T) {
	h := newHistoryFixture(t)
	sourceCount := h.writeFormat1History(200)
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() { h.assertCalls("beside other processes", format1CallCount, "") })
	}
	readers.Wait()
	h.assertSourceCount(sourceCount)
}

func TestMigration_UnwritableFileStillCounts(t *testing.T) {
	for name, restrict := range map[string]func(historyFixture) (variable string){
		"full disk": func(h historyFixture) string {
			return fileSizeLimitVariable + "=" + fmt.Sprint(fileio.StatFile(h.getHistoryPath()).Size)
		},
		"read-only home": func(h historyFixture) string {
			h.setModes(0o555, 0o444)
			return notRootVariable + "=1"
		},
	} {
		h := newHistoryFixture(t)
		sourceCount := h.writeFormat1History(1)
		original := readFile(t, h.getHistoryPath())
		h.assertCalls(name, format1CallCount, "new calls are not being stored", restrict(h))
		if !bytes.Equal(readFile(t, h.getHistoryPath()), original) {
			t.Errorf("%s: expected the history to be unchanged", name)
		}
		h.setModes(0o700, 0o600)
		h.assertCalls("after "+name, format1CallCount, "")
		h.assertSourceCount(sourceCount)
	}
}

func TestMigration_PreservesCorruptSource(t *testing.T) {
	h := newHistoryFixture(t)
	sourceCount := h.writeFormat1History(2)
	h.executeSQL("UPDATE records SET data = CAST(data || 'x' AS BLOB) WHERE id = 1")
	h.assertCalls("with one damaged copy", format1CallCount, "checksum mismatch")
	h.assertSourceCount(sourceCount)
}
