package model

// Trigger is what started a turn.
type Trigger uint8

// The triggers.
const (
	UnknownTrigger Trigger = iota
	Chat
	Heartbeat
	Cron
	// Subagent is a subagent's own turn, and SubagentResult the turn in which its parent gets the result.
	Subagent
	SubagentResult
	// Exec is a turn triggered by a finished command, and Event one triggered by any other gateway event.
	Exec
	Event
	AgentMessage
	MemoryFlush
)

// Triggers lists every trigger, in display order.
var Triggers = []Trigger{Chat, Heartbeat, Cron, Subagent, SubagentResult, Exec, Event, AgentMessage, MemoryFlush, UnknownTrigger}

var triggerNames = [...]string{
	UnknownTrigger: "unknown", Chat: "chat", Heartbeat: "heartbeat", Cron: "cron", Subagent: "subagent", SubagentResult: "announce",
	Exec: "exec", Event: "event", AgentMessage: "agent", MemoryFlush: "memory",
}

func (t Trigger) String() string { return triggerNames[t] }

// Envelope is the channel-specific wrapper that older releases put around a chat message.
type Envelope uint8

// The envelopes.
const (
	NoEnvelope Envelope = iota
	ConversationEnvelope
	SenderEnvelope
	MessageIDEnvelope
	TelegramEnvelope
	WhatsAppEnvelope
	DiscordEnvelope
	SlackEnvelope
	SignalEnvelope
)

// Channel returns the channel that the envelope implies, or "".
func (e Envelope) Channel() string {
	return [...]string{
		TelegramEnvelope: "telegram", WhatsAppEnvelope: "whatsapp", DiscordEnvelope: "discord", SlackEnvelope: "slack", SignalEnvelope: "signal",
	}[e]
}

// Flags describe a request and the events since the previous request.
type Flags uint32

// The flags.
const (
	OpensTurn Flags = 1 << iota
	AfterCompaction
	AfterReset
	AfterThinkingChange
	AfterImage
	AfterMCPTool
	Failed
	OutputUnknown
	// ShortWrite marks a write whose one-hour part was recorded as zero.
	ShortWrite
	FreeOfCharge
	// TurnSum marks a row that totals a turn's calls, so that its prompt is not a context size.
	TurnSum
	// LogMissing marks OpenClaw's row for a turn that an external runtime ran, when that runtime's log is
	// unavailable.
	LogMissing
	// FromHistory marks a request that exists only in warmtop's history.
	FromHistory
	// CorrectedInput and CorrectedTime mark a recorded value that was implausible.
	CorrectedInput
	CorrectedTime
	// AfterConfigChange follows a config change by the agent, or a restart notice.
	AfterConfigChange
	// Unfinished marks a logged call whose reply may have further blocks, and so more output.
	Unfinished
)

// PrecedingEventFlags is the mask of the flags that describe events before a request.
const PrecedingEventFlags = OpensTurn | AfterCompaction | AfterReset | AfterThinkingChange | AfterImage | AfterMCPTool | AfterConfigChange

// Has reports whether any of the flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Request is one model request as its source recorded it. It contains no pointers, so the garbage collector does
// not scan a long history.
type Request struct {
	Time Millis
	// ID is the same for every copy of the request.
	ID uint64
	Usage
	RecordedUSD  float64
	CacheWrite1h int32
	// ContextTokens is the true size of the prompt where the row is a TurnSum, or zero.
	ContextTokens  int32
	DurationMillis int32
	RatesIndex     int32
	Flags          Flags
	// ToolListKey is the key of the ToolList of the reply's tool calls, or zero.
	ToolListKey uint32
	Trigger     Trigger
	Envelope    Envelope
}

// GetTime returns r.Time, as a key for SortByTime and SearchByTime.
func (r *Request) GetTime() Millis { return r.Time }

// End returns the time at which the response was stored.
func (r *Request) End() Millis { return r.Time + Millis(r.DurationMillis) }

// ModelRates is a provider and model, with the rates derived from its recorded costs.
type ModelRates struct {
	Provider, Model, API string
	// Runtime is empty if OpenClaw made the call directly.
	Runtime       string
	Payer         Payer
	RecordedRates Rates
}

// EventKind is the kind of a SessionEvent.
type EventKind uint8

// The kinds of event.
const (
	CompactionEvent EventKind = iota
	ResetEvent
	ThinkingEvent
	// A CommandEvent has a chat command in To. An EditEvent has the name of a workspace section that the agent
	// edited.
	CommandEvent
	EditEvent
)

// SessionEvent is a transcript event, other than a request, that affects later requests.
type SessionEvent struct {
	Time                      Millis
	Kind                      EventKind
	TokensBefore, TokensAfter int64
	From, To                  string
}

// GetTime returns m.Time, as a key for SortByTime and SearchByTime.
func (m *SessionEvent) GetTime() Millis { return m.Time }

// ShrinksContext reports whether the event is a compaction or a reset.
func (m SessionEvent) ShrinksContext() bool { return m.Kind == CompactionEvent || m.Kind == ResetEvent }

// Run is one attempt at a turn, from the trajectory.
type Run struct {
	Start, End Millis
	// Position is the offset of the run's first event in its source.
	Position int64
	// ID is shared by the attempts at one turn. It, Model and Config are digests.
	ID, Model, Config uint64
	Release, Channel  string
	Digests
	Retention Retention
	Trigger   Trigger
	// IsFallback marks an attempt on another model after a failed attempt.
	IsFallback bool
}

// GetStart returns r.Start, as a key for SortByTime and SearchByTime.
func (r *Run) GetStart() Millis { return r.Start }

// Covers reports whether a request that started at timestamp belongs to the run.
func (r *Run) Covers(timestamp Millis) bool {
	return timestamp >= r.Start && (r.End == 0 || timestamp <= r.End)
}

// SessionRecords is the data that one source has about one session. It contains no conversation text.
type SessionRecords struct {
	SessionID, SessionKey    string
	Release                  string
	StartTime, LastEventTime Millis
	IsFork                   bool
	// Job is the name of the cron job that the session is a run of.
	Job string
	// Labels are set only by the log of an external runtime.
	Labels
	RuntimeMetadata
	ModelRates []ModelRates
	Requests   []Request
	Events     []SessionEvent
	Runs       []Run
	ToolCalls
	// PendingRequestTime is the time of the last input that the model has not answered, or zero.
	PendingRequestTime Millis
	// DecoderState lets the decoder of a runtime's log resume.
	DecoderState DecoderState
	// The remaining fields apply to the next request that the source records.
	PendingFlags Flags
	Trigger      Trigger
	Envelope     Envelope
	Thinking     string
	// Workspace and RunID are digests of the session's working directory and of its last reply's run id.
	Workspace, RunID uint64
}

// IsTask reports whether the turn belongs to a cron job or a subagent, and so not to a chat.
func (t Trigger) IsTask() bool { return t == Cron || t == Subagent }
