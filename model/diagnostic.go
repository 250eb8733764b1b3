package model

import (
	"time"
)

// DiagnosticCode identifies a kind of diagnostic that doctor reports.
type DiagnosticCode string

// Diagnostics about missing or unreadable data.
const (
	NoConfig      DiagnosticCode = "no-config"
	InvalidConfig DiagnosticCode = "broken-config"
	NoCalls       DiagnosticCode = "no-calls"
	NoUsage       DiagnosticCode = "no-usage"
	PartialUsage  DiagnosticCode = "partial-usage"
	MissingLogs   DiagnosticCode = "missing-logs"
	NoPrice       DiagnosticCode = "missing-price"
	FutureCalls   DiagnosticCode = "future-calls"
)

// Diagnostics about settings that are ineffective or misleading.
const (
	UnsetVariable     DiagnosticCode = "unset-variable"
	RetiredKey        DiagnosticCode = "retired-key"
	IgnoredKey        DiagnosticCode = "ignored-key"
	UnmatchedModel    DiagnosticCode = "unmatched-model"
	InvalidRetention  DiagnosticCode = "invalid-retention"
	MaskedRetention   DiagnosticCode = "masked-retention"
	IgnoredRetention  DiagnosticCode = "ignored-retention"
	LongContextOnPlan DiagnosticCode = "context1m-oauth"
	ImplausiblePrice  DiagnosticCode = "absurd-price"
	NeverCached       DiagnosticCode = "never-cached"
	SlowHeartbeat     DiagnosticCode = "slow-heartbeat"
	SkippedHeartbeat  DiagnosticCode = "skipped-heartbeat"
	UnboundedTrace    DiagnosticCode = "unbounded-trace"
	UnmatchedEntry    DiagnosticCode = "unmatched-entry"
)

// Diagnostic is a problem with an installation. Code determines which other fields are set.
type Diagnostic struct {
	Code  DiagnosticCode
	Agent AgentID
	Route *Route
	// Setting is a config path. Value is its value, or a name that the fix needs.
	Setting, Value string
	Count          int64
	Interval, TTL  time.Duration
}

// Finding is the output form of a diagnostic, pattern or tip: a summary and its fix.
type Finding struct {
	Code    string `json:"code"`
	Agent   string `json:"agent,omitempty"`
	Summary string `json:"summary"`
	Fix     string `json:"fix,omitempty"`
	// USD and Tokens are the cost involved.
	USD    Optional[float64] `json:"usd"`
	Tokens int64             `json:"tokens,omitempty"`
}

// CompareTrueFirst is a comparison function that sorts true before false.
func CompareTrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
