package history

import (
	"database/sql"
	"errors"
	"strings"
)

// Match is a stored source of another gateway.
type Match struct {
	GatewayPath string
	// Location is relative to GatewayPath.
	Location, Name string
}

// FindElsewhere returns a source inside the directory of another gateway than the one at gatewayPath, whose name
// in its location is among names. Such names contain session ids. The result is zero if there is none.
func (f *File) FindElsewhere(gatewayPath string, names []string) (match Match, err error) {
	db, err := f.getReader()
	if db == nil {
		return match, err
	}
	var name string
	err = db.QueryRow(`SELECT path, name FROM gateways CROSS JOIN sources ON gateway = gateways.id
		WHERE path != ?1 AND name NOT LIKE '/%' AND name NOT LIKE '_:/%' AND substr(name, instr(name, ?2) + length(?2)) IN (SELECT value FROM json_each(?3))
		ORDER BY sources.id DESC LIMIT 1`, gatewayPath, LocationSeparator, encodeList(names)).Scan(&match.GatewayPath, &name)
	if errors.Is(err, sql.ErrNoRows) {
		return match, nil
	}
	match.Location, match.Name, _ = strings.Cut(name, LocationSeparator)
	return match, err
}

// MoveGateway assigns the history at oldPath to newPath. Any history of newPath belongs to another gateway, and is
// assigned to oldPath.
func (f *File) MoveGateway(oldPath, newPath string) error {
	return f.update(newPath, func(t *transaction) {
		displaced := t.gateway
		t.findGateway(oldPath)
		t.execute("UPDATE gateways SET path = '' WHERE id = ?", displaced)
		t.execute("UPDATE gateways SET path = ? WHERE id = ?", newPath, t.gateway)
		t.execute("UPDATE gateways SET path = ? WHERE id = ?", oldPath, displaced)
		t.startEpoch(displaced)
		t.startEpoch(t.gateway)
	})
}

// CopyGateway adds the history at oldPath to that of newPath.
func (f *File) CopyGateway(oldPath, newPath string) error {
	return f.update(oldPath, func(t *transaction) {
		original := t.gateway
		t.findGateway(newPath)
		t.startRevision()
		t.execute(`INSERT OR IGNORE INTO sources SELECT NULL, ?1, name, ?2, agent, session, entry, record_count, last_time, read_state
			FROM sources WHERE gateway = ?3`, t.gateway, t.revision.Number, original)
		t.execute(`INSERT INTO chunks SELECT chunks.id + ((copy.id - original.id) << ?4), data FROM sources AS copy
			JOIN sources AS original ON original.gateway = ?3 AND original.name = copy.name
			JOIN chunks ON chunks.id >= original.id << ?4 AND chunks.id < (original.id + 1) << ?4
			WHERE copy.gateway = ?1 AND copy.revision = ?2`, t.gateway, t.revision.Number, original, chunkIndexBits)
		t.execute("INSERT OR IGNORE INTO settings SELECT ?, agent, provider, model, api, saved_at, value, source, level FROM settings WHERE gateway = ?", t.gateway, original)
		t.startEpoch(t.gateway)
	})
}

// RenameAgent assigns the sources and settings of the agent oldID to newID.
func (f *File) RenameAgent(gatewayPath, oldID, newID string) error {
	return f.update(gatewayPath, func(t *transaction) {
		t.execute("UPDATE sources SET agent = ? WHERE gateway = ? AND agent = ?", newID, t.gateway, oldID)
		t.execute("UPDATE OR REPLACE settings SET agent = ? WHERE gateway = ? AND agent = ?", newID, t.gateway, oldID)
		t.startEpoch(t.gateway)
	})
}
