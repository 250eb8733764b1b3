package sqlite

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// SQLite opens its files at the first query, shortly after they were checked.
func TestConnection_NeverCreatesOrDeletesFiles(t *testing.T) {
	for name, test := range map[string]struct {
		journal string
		mutate  func(writer *sql.DB, path string) error
	}{
		"the writer left":          {"wal", func(writer *sql.DB, _ string) error { return writer.Close() }},
		"the database was emptied": {"wal", func(_ *sql.DB, path string) error { return os.Truncate(path, 0) }},
		"a log was begun": {"delete", func(writer *sql.DB, path string) error {
			_, err := writer.Exec("PRAGMA journal_mode = wal")
			return errors.Join(err, writer.Close(), os.WriteFile(path+"-wal", nil, 0o600))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "agent.sqlite")
			writer, err := sql.Open("sqlite", BuildDSN(path, "_pragma=journal_mode("+test.journal+")"))
			if err == nil {
				defer writer.Close()
				_, err = writer.Exec("CREATE TABLE calls (id)")
			}
			reader, connectErr := connect(path, StatDatabase(path))
			if err = errors.Join(err, connectErr); err != nil {
				t.Fatal(err)
			}
			if err := test.mutate(writer, path); err != nil {
				t.Fatal(err)
			}
			before, _ := filepath.Glob(path + "*")
			var count int
			err = reader.pool.QueryRow("SELECT count(*) FROM sqlite_schema").Scan(&count)
			reader.close()
			if after, _ := filepath.Glob(path + "*"); !slices.Equal(before, after) {
				t.Errorf("the files were %v, and are %v", before, after)
			}
			if err != nil && !IsTransient(WrapTransient(err)) {
				t.Errorf("the read would not be tried again after %v", err)
			}
		})
	}
}
