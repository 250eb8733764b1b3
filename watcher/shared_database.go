package watcher

import (
	"bytes"
	"reflect"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/sqlite"
	"github.com/warmtop/warmtop/watcher/store"
)

// sharedDatabase caches the contents of the gateway's shared database.
type sharedDatabase struct {
	sqlite.SharedState
	prices     gatewayconfig.Catalog
	version    sqlite.Version
	lastReadAt time.Time
	err        error
	// hasNewPrices is set when the catalog changes, and cleared when the resolver is rebuilt.
	hasNewPrices bool
}

// sharedReadInterval is the minimum time between reads of the shared database, which the gateway writes
// continuously.
const sharedReadInterval = 5 * time.Second

// refresh reads the database if it may have changed, and reports whether its contents did.
func (s *sharedDatabase) refresh(stateDir *discovery.StateDirectory) (changed bool) {
	if stateDir.Root == "" || time.Since(s.lastReadAt) < sharedReadInterval {
		return false
	}
	path := stateDir.SharedDatabasePath()
	version := sqlite.StatDatabase(path)
	if version == s.version && s.err == nil {
		return false
	}
	var state sqlite.SharedState
	var err error
	if version.Main.Exists() {
		s.lastReadAt = time.Now()
		for range 3 {
			if state, err = sqlite.ReadSharedState(path); !store.IsTransient(err) {
				break
			}
		}
	}
	changed = (err == nil) != (s.err == nil)
	s.err = err
	if store.IsTransient(err) {
		return changed
	}
	if !bytes.Equal(state.Catalog, s.Catalog) {
		s.prices = gatewayconfig.Catalog{}
		s.hasNewPrices = true
		_ = s.prices.Add(state.Catalog, "OpenClaw's catalog") // An invalid catalog falls back to the bundled prices.
	}
	changed = changed || !reflect.DeepEqual(state, s.SharedState)
	s.SharedState = state
	s.version = version
	return changed
}
