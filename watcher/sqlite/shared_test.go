package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
)

func TestReadSharedState_SchemaVariants(t *testing.T) {
	const common = `
		CREATE TABLE cron_jobs (job_id, declaration_key, name, enabled, payload_kind, state_json);
		INSERT INTO cron_jobs VALUES
			('a', 'heartbeat:main', 'beat', 1, 'heartbeat', '{"lastRunStatus":"skipped","lastError":"heartbeat skipped: no-route","consecutiveSkipped":4}'),
			('b', 'heartbeat:ops', 'beat', 1, 'heartbeat', '{"lastRunStatus":"skipped","lastError":"Alice said no"}'),
			('c', NULL, 'digest', 1, 'agentTurn', '{}');
		CREATE TABLE gateway_boot_lifecycle (started_at_ms);
		INSERT INTO gateway_boot_lifecycle VALUES (9), (3);
		CREATE TABLE plugin_state_entries (plugin_id, namespace, entry_key, value_json);
		INSERT INTO plugin_state_entries VALUES
			('codex', 'app-server-thread-bindings', 'session-key:ops:x', '{"sessionId":"s","binding":{"threadId":"t","rolloutPath":"/r"}}'),
			('codex', 'app-server-thread-bindings', 'session-key:ops:y', '{broken'),
			('other', 'app-server-thread-bindings', 'session-key:ops:z', '{"binding":{"threadId":"u"}}');`
	for _, subagents := range []string{
		`CREATE TABLE subagent_runs (child_session_key, requester_session_key, payload_json);
			INSERT INTO subagent_runs VALUES ('child', 'parent', '{"label":"survey"}')`,
		`CREATE TABLE subagent_runs (child_session_key, requester_session_key, label, payload_json);
			INSERT INTO subagent_runs VALUES ('child', 'parent', 'survey', '{}')`,
	} {
		path := filepath.Join(t.TempDir(), "openclaw.sqlite")
		db, err := sql.Open("sqlite", path)
		if err == nil {
			_, err = db.Exec(common + subagents)
			err = errors.Join(err, db.Close())
		}
		shared, readErr := ReadSharedState(path)
		if err = errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		main, ops := shared.Schedules["main"], shared.Schedules["ops"]
		actual := fmt.Sprintf("%d %q %d %q %s %v %d %v", main.SkipCount, main.SkipReason, ops.SkipCount, ops.SkipReason, shared.Jobs["c"],
			shared.Subagents, shared.Restarts, shared.Threads)
		if expected := `4 "no-route" 1 "" digest map[child:{parent survey}] [3 9] [{ops s t}]`; actual != expected {
			t.Errorf("got      %s\nexpected %s", actual, expected)
		}
	}
}
