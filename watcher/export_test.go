package watcher

// Small test gateways also get a checkpoint and day totals.
func init() { minCachedItems = 1 }

// UsesCheckpoint reports whether the last query loaded only the working set.
func (w *Watcher) UsesCheckpoint() bool { return w.reader.checkpoint != nil }
