package model

import "slices"

// Schedule is a heartbeat's row in OpenClaw's cron table.
type Schedule struct {
	IsEnabled            bool
	NextRunAt, LastRunAt Millis
	// SkipCount is the number of consecutive latest runs that made no call. SkipReason is OpenClaw's reason code,
	// such as no-route.
	SkipCount  int
	SkipReason string
}

// transientSkipReasons are temporary, so they do not predict the next heartbeat.
var transientSkipReasons = []string{"quiet-hours", "requests-in-flight", "cron-in-progress", "lanes-busy", "not-due", "min-spacing"}

// IsStalled reports whether OpenClaw skips the heartbeat for a persistent reason.
func (s Schedule) IsStalled() bool {
	return s.SkipCount > 0 && !slices.Contains(transientSkipReasons, s.SkipReason)
}

// SubagentSpawn is the parent session and the label of a subagent's session.
type SubagentSpawn struct {
	ParentKey, Label string
}

// Thread is the Codex thread that a session is currently bound to.
type Thread struct {
	Agent, SessionID, ThreadID string
}
