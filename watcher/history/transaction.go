package history

import (
	"cmp"
	"database/sql"
)

// transaction runs statements for one gateway. After its first error, its methods do nothing.
type transaction struct {
	tx *sql.Tx
	// gateway is the gateway's id, or zero if it has no row. revision is its current revision.
	gateway     int64
	gatewayPath string
	revision    Revision
	statements  map[string]*sql.Stmt
	err         error
}

// runTransaction calls action in a write transaction on db, and commits unless a statement failed.
func runTransaction(db *sql.DB, action func(*transaction)) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	t := transaction{tx: tx}
	if action(&t); t.err != nil {
		t.rollBack()
		return t.err
	}
	return tx.Commit()
}

// update calls action in a write transaction for the gateway at gatewayPath. It creates or migrates the file first.
func (f *File) update(gatewayPath string, action func(*transaction)) error {
	if err := createPrivateFile(f.Path); err != nil {
		return err
	}
	db, err := f.openDatabase()
	if err != nil {
		return err
	}
	defer db.Close()
	if err := migrate(db); err != nil {
		return err
	}
	f.mutex.Lock()
	f.isReaderInMemory = false // The next Release replaces the copy with the migrated file.
	f.mutex.Unlock()
	return runTransaction(db, func(t *transaction) {
		t.findGateway(gatewayPath)
		action(t)
	})
}

func (t *transaction) rollBack() {
	_ = t.tx.Rollback() // If the rollback fails, SQLite completes it from the journal at the next open.
}

// prepare returns the statement for query, or nil after an error.
func (t *transaction) prepare(query string) *sql.Stmt {
	if t.statements == nil {
		t.statements = map[string]*sql.Stmt{}
	}
	if t.err == nil && t.statements[query] == nil {
		t.statements[query], t.err = t.tx.Prepare(query)
	}
	return t.statements[query]
}

func (t *transaction) execute(query string, arguments ...any) {
	if statement := t.prepare(query); t.err == nil {
		_, t.err = statement.Exec(arguments...)
	}
}

// query calls visit for each row of query.
func (t *transaction) query(query string, visit func(*sql.Rows) error, arguments ...any) {
	statement := t.prepare(query)
	if t.err != nil {
		return
	}
	rows, err := statement.Query(arguments...)
	if t.err = err; err != nil {
		return
	}
	for err == nil && rows.Next() {
		err = visit(rows)
	}
	t.err = cmp.Or(rows.Err(), rows.Close(), err)
}

// findGateway selects the gateway at path.
func (t *transaction) findGateway(path string) {
	t.gateway, t.gatewayPath, t.revision = 0, path, Revision{}
	t.query("SELECT id, epoch, revision FROM gateways WHERE path = ?", func(rows *sql.Rows) error {
		return rows.Scan(&t.gateway, &t.revision.Epoch, &t.revision.Number)
	}, path)
}

// startRevision increments the revision of the selected gateway, and creates its row if it has none.
func (t *transaction) startRevision() {
	t.execute("INSERT INTO gateways VALUES (NULL, ?, random() | 1, 1) ON CONFLICT DO UPDATE SET revision = revision + 1", t.gatewayPath)
	t.findGateway(t.gatewayPath)
}

// startEpoch makes every reader of the gateway with id list all its rows again.
func (t *transaction) startEpoch(id int64) {
	t.execute("UPDATE gateways SET epoch = random() | 1 WHERE id = ?", id)
}
