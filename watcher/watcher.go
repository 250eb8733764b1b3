// Package watcher performs all of warmtop's file I/O. It discovers a gateway's files, summarizes each, and loads
// the sessions that a command or view selects. Follow runs the same steps in a loop.
package watcher

import (
	"io"
	"sync"
	"sync/atomic"

	"github.com/warmtop/warmtop/core/analysis/contextusage"
	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/evidence"
	"github.com/warmtop/warmtop/watcher/history"
)

// ExplainWithText is Explain with the changed prompt lines and a preview of each turn's message.
func (w *Watcher) ExplainWithText(refs ...model.CallRef) []classify.Explanation {
	defer w.lock()()
	return w.evidence.ExplainWithText(refs)
}

// LoadMessagePreview returns the first words of the message that started a call's turn, or "" for a redacted
// session.
func (w *Watcher) LoadMessagePreview(ref model.CallRef) string {
	defer w.lock()()
	return w.evidence.LoadMessagePreviews([]model.CallRef{ref})[0]
}

// Options configures a Watcher.
type Options struct {
	// Paths are state directories and files. If Paths, Profiles and Stream are empty, the default state directory
	// is used.
	Paths, Profiles []string
	Stream          io.Reader
	Env             gatewayconfig.Env
	UserConfig      *userconfig.Config
	Session         session.Options
	// HistoryDir holds the records of the user's own gateways, and CacheDir everything that can be recomputed. An
	// empty value disables either.
	HistoryDir, CacheDir string
	// Now is the clock. It defaults to the system clock.
	Now func() model.Millis
	// Progress, if not nil, receives the progress of a long read.
	Progress func(operation string, done, total int)
}

// Watcher reads gateways. Its methods are safe for concurrent use.
type Watcher struct {
	mutex    sync.Mutex
	reader   *reader
	evidence *evidence.Loader

	// query selects what Follow publishes. wake signals a new query or config to it.
	query atomic.Pointer[SessionQuery]
	wake  chan struct{}
}

// New returns a Watcher. It reads no file until its first use.
func New(options Options) *Watcher {
	w := &Watcher{reader: newReader(options), wake: make(chan struct{}, 1)}
	w.evidence = &evidence.Loader{At: options.Session.At}
	for _, gateway := range w.reader.gateways {
		w.evidence.Gateways = append(w.evidence.Gateways, &gateway.Gateway)
	}
	w.query.Store(&SessionQuery{NeedsCauses: true})
	w.evidence.Redactor = redact.New(func() []byte { return history.LoadPseudonymKey(w.reader.getHistoryDir()) })
	return w
}

// Redactor returns the redactor whose key is stored beside the history.
func (w *Watcher) Redactor() *redact.Redactor { return w.evidence.Redactor }

// Flush writes the pending records and the checkpoint, and returns the history's errors.
func (w *Watcher) Flush() (readErrors []model.ReadError) {
	defer w.lock()()
	r := w.reader
	for _, g := range r.gateways {
		g.handleFailedLoads(false)
		g.saveOtherSources(nil, r.catalog)
	}
	r.flushPartitions()
	r.saveCheckpoint()
	for _, g := range r.gateways {
		readErrors = append(readErrors, g.listHistoryErrors()...)
	}
	return readErrors
}

// Close flushes, and ignores the history's errors.
func (w *Watcher) Close() { w.Flush() }

// lock acquires the mutex. The returned function closes all database connections and releases it.
func (w *Watcher) lock() (unlock func()) {
	w.mutex.Lock()
	return func() {
		w.reader.release()
		w.mutex.Unlock()
	}
}

// SetQuery sets the query whose snapshots Follow publishes.
func (w *Watcher) SetQuery(sessionQuery SessionQuery) {
	w.query.Store(&sessionQuery)
	w.notifyFollower()
}

// SetUserConfig replaces warmtop's config.
func (w *Watcher) SetUserConfig(userConfig *userconfig.Config) {
	defer w.lock()()
	r := w.reader
	previous := r.UserConfig
	r.UserConfig, r.changes.hasNewState = userConfig, true
	if userConfig.History != previous.History {
		r.reset()
	}
	w.notifyFollower()
}

func (w *Watcher) notifyFollower() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Explain loads the evidence for calls that have a cause.
func (w *Watcher) Explain(refs ...model.CallRef) []classify.Explanation {
	defer w.lock()()
	return w.evidence.Explain(refs)
}

// MeasureContext returns the breakdown of a session's context window.
func (w *Watcher) MeasureContext(card status.Card) contextusage.Breakdown {
	defer w.lock()()
	return w.evidence.MeasureContext(card)
}

// CountWorkspaceTokens returns the size of an agent's workspace files in its newest prompt report, or zero.
func (w *Watcher) CountWorkspaceTokens(agent session.AgentSessions) int64 {
	defer w.lock()()
	return w.evidence.CountWorkspaceTokens(agent)
}

// ListInventory returns the files that were read or skipped.
func (w *Watcher) ListInventory() (items []InventoryItem) {
	defer w.lock()()
	if r := w.reader; r.checkpoint != nil {
		r.abandonCheckpoint(false)
		r.readAllChanges()
		w.evidence.Catalog = r.catalog
	}
	for _, g := range w.reader.gateways {
		items = append(items, g.listInventory()...)
	}
	return items
}
