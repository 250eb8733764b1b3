//go:build unix

package sqlite

import (
	"database/sql"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// The checkpoint runs in a subprocess, since a process cannot detect its own locks.
const checkpointVariable = "WARMTOP_TEST_CHECKPOINT"

const writerOptions = "?_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)"

func TestMain(m *testing.M) {
	path := os.Getenv(checkpointVariable)
	if path == "" {
		m.Run()
		return
	}
	writer, err := sql.Open("sqlite", path+writerOptions)
	if err == nil {
		_, err = writer.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func runCheckpoint(path string) error {
	writer := exec.Command(os.Args[0])
	writer.Env = []string{checkpointVariable + "=" + path}
	writer.Stderr = os.Stderr
	return writer.Run()
}

func TestIsCheckpointing_DetectsBlockedCheckpoint(t *testing.T) {
	path := filepath.Join(t.TempDir(), "agent.sqlite")
	reader := Database{Path: path}
	defer reader.Release()
	writer, err := sql.Open("sqlite", path+writerOptions)
	if err == nil {
		defer writer.Close()
		_, err = writer.Exec("CREATE TABLE events (seq); INSERT INTO events VALUES (1)")
	}
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error, 1)
	err = reader.Query("SELECT seq FROM events", func(Row) error {
		if isCheckpointing(reader.connection.walIndex) {
			return errors.New("a checkpoint was noticed before any began")
		}
		go func() { done <- runCheckpoint(path) }()
		for !isCheckpointing(reader.connection.walIndex) {
			select {
			case err := <-done:
				return errors.Join(err, errors.New("the checkpoint ended unnoticed"))
			case <-time.After(time.Millisecond):
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := <-done; err != nil || isCheckpointing(reader.connection.walIndex) || StatDatabase(path).WAL.Size != 0 {
		t.Errorf("the checkpoint did not finish after the read: %v", err)
	}
}
