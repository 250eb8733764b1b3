package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// SharedState holds the data that warmtop reads from the gateway's shared database. Other tables there contain
// credentials, so each query selects exact rows.
type SharedState struct {
	Schedules map[string]model.Schedule
	// Databases maps the path of an agent database to its agent.
	Databases map[string]string
	Catalog   []byte
	// Jobs maps a cron job's id to its name, and Subagents is keyed by the subagent's session key.
	Jobs      map[string]string
	Subagents map[string]model.SubagentSpawn
	// Restarts are the times at which the gateway started, oldest first.
	Restarts []model.Millis
	Threads  []model.Thread
}

// ReadSharedState reads the shared database at path.
func ReadSharedState(path string) (SharedState, error) {
	db := Database{Path: path}
	defer db.Release()
	shared := SharedState{
		Schedules: map[string]model.Schedule{}, Databases: map[string]string{}, Jobs: map[string]string{},
		Subagents: map[string]model.SubagentSpawn{},
	}
	has, err := db.ListColumns("cron_jobs", "agent_databases", "config_machine_state", "model_catalog_remote", "subagent_runs",
		"gateway_boot_lifecycle", "plugin_state_entries")
	queryIfPresent := func(column, query string, visit func(Row) error) {
		if has[column] {
			err = errors.Join(err, db.Query(query, visit))
		}
	}
	queryIfPresent("cron_jobs.declaration_key", "SELECT declaration_key, enabled, state_json FROM cron_jobs WHERE payload_kind = 'heartbeat'", shared.addSchedule)
	queryIfPresent("cron_jobs.name", "SELECT job_id, name FROM cron_jobs", shared.addJob)
	queryIfPresent("agent_databases.path", "SELECT agent_id, path FROM agent_databases", shared.addDatabase)
	label := selectJSONField("payload_json", "label")
	if has["subagent_runs.label"] {
		label = "coalesce(label, '')"
	}
	queryIfPresent("subagent_runs.payload_json", "SELECT child_session_key, requester_session_key, "+label+" FROM subagent_runs", shared.addSubagent)
	queryIfPresent("gateway_boot_lifecycle.started_at_ms", "SELECT started_at_ms FROM gateway_boot_lifecycle ORDER BY 1", shared.addRestart)
	queryIfPresent("plugin_state_entries.value_json", "SELECT entry_key, "+selectJSONField("value_json", "sessionId")+", "+
		selectJSONField("value_json", "binding.threadId")+
		" FROM plugin_state_entries WHERE plugin_id = 'codex' AND namespace = 'app-server-thread-bindings' ORDER BY 1", shared.addThread)
	catalog := func(row Row) error { return row.Scan(&shared.Catalog) }
	queryIfPresent("model_catalog_remote.bundle_json", "SELECT bundle_json FROM model_catalog_remote", catalog)
	queryIfPresent("config_machine_state.value_json", "SELECT value_json FROM config_machine_state WHERE state_key = 'modelCatalog.remote'", catalog)
	return shared, db.Verify(err)
}

// selectJSONField returns an expression for one value of a JSON column, so that the rest is never read into
// warmtop.
func selectJSONField(column, path string) string {
	return fmt.Sprintf("coalesce(CASE WHEN json_valid(%[1]s) THEN json_extract(%[1]s, '$.%[2]s') END, '')", column, path)
}

func (s *SharedState) addSchedule(row Row) error {
	var key sql.NullString
	var enabled bool
	var state []byte
	err := row.Scan(&key, &enabled, &state)
	if schedule, decodeErr := decode.DecodeSchedule(state); decodeErr == nil {
		schedule.IsEnabled = enabled
		s.Schedules[strings.TrimPrefix(key.String, "heartbeat:")] = schedule
	}
	return err
}

func (s *SharedState) addJob(row Row) error {
	var id, name string
	err := row.Scan(&id, &name)
	s.Jobs[id] = sanitize.Label(name)
	return err
}

func (s *SharedState) addDatabase(row Row) error {
	var agent, path string
	err := row.Scan(&agent, &path)
	s.Databases[path] = agent
	return err
}

func (s *SharedState) addSubagent(row Row) error {
	var child, parent, label string
	err := row.Scan(&child, &parent, &label)
	s.Subagents[sanitize.Label(child)] = model.SubagentSpawn{ParentKey: sanitize.Label(parent), Label: sanitize.Label(label)}
	return err
}

func (s *SharedState) addRestart(row Row) error {
	var started int64
	err := row.Scan(&started)
	s.Restarts = append(s.Restarts, model.Millis(started))
	return err
}

func (s *SharedState) addThread(row Row) error {
	var key string
	var thread model.Thread
	err := row.Scan(&key, &thread.SessionID, &thread.ThreadID)
	if parts := strings.Split(key, ":"); len(parts) > 2 && thread.ThreadID != "" {
		thread.Agent = sanitize.Label(parts[1])
		s.Threads = append(s.Threads, thread)
	}
	return err
}
