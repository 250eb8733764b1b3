package dashboard

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/warmtop/warmtop/core/session"
)

// completionMsg applies an asynchronous result. Update calls it, so that only Update changes state.
type completionMsg func()

// asyncResult caches the result of a computation that runs outside the update loop, for one snapshot and query.
type asyncResult[Query comparable, Value any] struct {
	value Value
	// query and snapshot are the inputs that value was computed from.
	query              Query
	snapshot           *session.Snapshot
	isReady, isRunning bool
	// throttledUntil is the earliest time at which the same query is recomputed for a newer snapshot.
	throttledUntil time.Time
}

// A computation longer than throttleThreshold is not repeated for throttleFactor times its duration, so that a
// busy gateway cannot keep it running continuously.
const (
	throttleThreshold = 50 * time.Millisecond
	throttleFactor    = 4
)

// request returns a command that runs compute, or nil if a computation is running or the cached value is current.
func (j *asyncResult[Query, Value]) request(snapshot *session.Snapshot, query Query, compute func() Value) tea.Cmd {
	if j.isRunning || j.isReadyFor(query) && (j.snapshot == snapshot || time.Now().Before(j.throttledUntil)) {
		return nil
	}
	j.isRunning = true
	return func() tea.Msg {
		startTime := time.Now()
		value := compute()
		var throttledUntil time.Time
		if elapsed := time.Since(startTime); elapsed > throttleThreshold {
			throttledUntil = time.Now().Add(throttleFactor * elapsed)
		}
		return completionMsg(func() {
			*j = asyncResult[Query, Value]{value: value, query: query, snapshot: snapshot, isReady: true, throttledUntil: throttledUntil}
		})
	}
}

func (j *asyncResult[Query, Value]) isReadyFor(query Query) bool {
	return j.isReady && j.query == query
}
