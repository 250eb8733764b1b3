package model

// SessionEntry is OpenClaw's own summary of a session. Its counters describe the latest run.
type SessionEntry struct {
	Key, SessionID string
	// File is the base name of the live transcript, if the entry names one.
	File            string
	UpdatedAt       Millis
	Provider, Model string
	// Title is the session's label, and ParentKey the key of the session that spawned it.
	Title, ParentKey, Channel string
	// CorrelationID identifies the session's current runtime log, as in RuntimeMetadata.CorrelationIDs.
	CorrelationID uint64
	// Runtime is empty unless an external runtime runs the session.
	Runtime string
	Usage
	CostUSD float64
	// PromptSize is zero when it is missing or marked stale.
	PromptSize, ContextWindow int64
	// ReportedAt is the time of the entry's prompt report.
	ReportedAt Millis
}

// TraceActivity is a session's latest state according to the cache trace.
type TraceActivity struct {
	RequestedAt, FinishedAt Millis
	// Result has the counts of the call that ended at ResultAt.
	Result    Usage
	ResultAt  Millis
	Retention Retention
}

// Quota is one of a provider's usage windows.
type Quota struct {
	Provider       string  `json:"provider"`
	Name           string  `json:"name"`
	Label          string  `json:"label"`
	RemainingRatio float64 `json:"left"`
	ResetAt        Millis  `json:"resetAt"`
	// SeenAt is when a log recorded the value. It is zero for a value from the quota command.
	SeenAt Millis `json:"seenAt"`
}

// HasReset reports whether the window has reset between the reading and now.
func (q Quota) HasReset(now Millis) bool { return q.ResetAt != 0 && q.ResetAt <= now }

// At returns the window's state at now. After a reset it is unused, and its reset time is unknown.
func (q Quota) At(now Millis) Quota {
	if q.HasReset(now) {
		q.RemainingRatio = 1
		q.ResetAt = 0
	}
	return q
}
