package model

import "time"

// The external runtimes to which OpenClaw can delegate a turn, and whose logs warmtop reads.
const (
	Codex      = "codex"
	ClaudeCode = "claude-code"
)

// RuntimeMetadata correlates OpenClaw's records with those in an external runtime's logs.
type RuntimeMetadata struct {
	// Runtime is empty in OpenClaw's own records.
	Runtime string
	// Parent is the id of the runtime session that spawned this one as a subagent.
	Parent string
	// CorrelationIDs are hashes. Records that share one belong to the same session.
	CorrelationIDs []uint64
	// IsStartedByOpenClaw is true if the log records that OpenClaw started the session.
	IsStartedByOpenClaw bool
	// Quotas are the newest readings, oldest first within each window. A summary has only the last of each window.
	Quotas []QuotaReading
}

// DecoderState is the state that a decoder needs to resume a runtime's log.
type DecoderState struct {
	// Rates and Run apply to the next call.
	Rates ModelRates
	Run   Run
	// RequestedAt is the start of the request in progress, and Tools are its tool calls so far.
	RequestedAt Millis
	Tools       []string
	// TurnID is the correlation ID of the turn in progress, and TurnUsage the total of its calls.
	TurnID    uint64
	TurnUsage Usage
	// TotalDigest is a digest of the last running total in the log.
	TotalDigest uint64
	// HasPerCallRows is true once the log has had a usage row for an individual call.
	HasPerCallRows bool
	// Ancestor is the session that this one was forked from. Rows before FirstOriginalRow are copies of its rows.
	Ancestor         string
	FirstOriginalRow int64
	// RequestShapes are the tool and system prompt digests that the log has defined, keyed by ID.
	RequestShapes []Run
}

// QuotaReading is the utilization of one of a plan's usage windows at Time.
type QuotaReading struct {
	Time, ResetAt Millis
	Provider      string
	// Limit is empty for the plan's main limit. Some models have one of their own.
	Limit       string
	Length      time.Duration
	UsedPercent float64
}

// IsSameWindow reports whether r and other are readings of the same window.
func (r *QuotaReading) IsSameWindow(other *QuotaReading) bool {
	return r.Length == other.Length && r.Limit == other.Limit
}

// LogDirectory is a directory that was searched for a runtime's logs.
type LogDirectory struct {
	Runtime string `json:"runtime"`
	Path    string `json:"path"`
	Exists  bool   `json:"found"`
}
