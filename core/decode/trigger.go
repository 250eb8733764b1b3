package decode

import (
	"bytes"
	"slices"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

const (
	heartbeatPoll = "[OpenClaw heartbeat poll]"
	cronPrefix    = "[cron:"
	// announcePrefix starts the id of a run that delivers a subagent's result to its parent.
	announcePrefix = "announce:"
)

// triggerMarker is a line prefix that identifies a user message's trigger. Older releases put system events before
// it.
type triggerMarker struct {
	prefix   string
	trigger  model.Trigger
	envelope model.Envelope
}

var triggerMarkers = []triggerMarker{
	{heartbeatPoll, model.Heartbeat, 0},
	{"Read HEARTBEAT.md", model.Heartbeat, 0},
	{"Run the following periodic tasks", model.Heartbeat, 0},
	{"Follow the heartbeat monitor scratch context", model.Heartbeat, 0},
	{"[OpenClaw cron wake]", model.Cron, 0},
	{cronPrefix, model.Cron, 0},
	{"[OpenClaw exec completion]", model.Exec, 0},
	{"An async command ", model.Exec, 0},
	{"[OpenClaw session event]", model.Event, 0},
	{"Pre-compaction memory flush", model.MemoryFlush, 0},
	{"[Internal task completion event]", model.SubagentResult, 0},
	{"A background task", model.SubagentResult, 0},
	{"A subagent task", model.SubagentResult, 0},
	{"[Subagent ", model.Subagent, 0},
	{"Conversation info (untrusted", model.Chat, model.ConversationEnvelope},
	{"Sender (untrusted", model.Chat, model.SenderEnvelope},
	{"[message_id:", model.Chat, model.MessageIDEnvelope},
	{"[Telegram ", model.Chat, model.TelegramEnvelope},
	{"[WhatsApp ", model.Chat, model.WhatsAppEnvelope},
	{"[Discord ", model.Chat, model.DiscordEnvelope},
	{"[Slack ", model.Chat, model.SlackEnvelope},
	{"[Signal ", model.Chat, model.SignalEnvelope},
}

// findMarker returns the first marker in the user message text. prompts are the configured heartbeat prompts.
func findMarker(text []byte, prompts []string) triggerMarker {
	for _, prompt := range prompts {
		if hasPrefix(bytes.TrimSpace(text), prompt) {
			return triggerMarker{trigger: model.Heartbeat}
		}
	}
	for line := range bytes.Lines(text) {
		line = bytes.TrimLeft(line, " \t")
		for i := range triggerMarkers {
			if hasPrefix(line, triggerMarkers[i].prefix) {
				return triggerMarkers[i]
			}
		}
	}
	if bytes.HasSuffix(bytes.TrimSpace(text), []byte(heartbeatPoll)) {
		return triggerMarker{trigger: model.Heartbeat}
	}
	return triggerMarker{}
}

func detectTrigger(text []byte, prompts []string) model.Trigger {
	return findMarker(text, prompts).trigger
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && text[0] == prefix[0] && string(text[:len(prefix)]) == prefix
}

// parseTriggerName converts the trigger name in a message's provenance or in a run.
func parseTriggerName(name []byte) model.Trigger {
	switch string(name) {
	case "heartbeat":
		return model.Heartbeat
	case "cron":
		return model.Cron
	case "user":
		return model.Chat
	case "exec", "exec_approval_followup":
		return model.Exec
	case "subagent_announce", "subagent_settle":
		return model.SubagentResult
	case "sessions_send":
		return model.AgentMessage
	case "memory":
		return model.MemoryFlush
	}
	return model.UnknownTrigger
}

// chatCommands are the commands that affect later requests.
var chatCommands = []string{"/model", "/think", "/thinking", "/compact", "/new", "/reset"}

// parseCommand returns the chat command at the start of text, or "".
func parseCommand(text []byte) string {
	if len(text) == 0 || text[0] != '/' {
		return ""
	}
	if end := bytes.IndexAny(text, " \n:@"); end >= 0 {
		text = text[:end]
	}
	if i := slices.Index(chatCommands, string(text)); i >= 0 {
		return chatCommands[i]
	}
	return ""
}

// parseJobName returns the name in a message that starts with [cron:<id> <name>], or "".
func parseJobName(text []byte) string {
	label, isCron := bytes.CutPrefix(text, []byte(cronPrefix))
	label, _, isClosed := bytes.Cut(label, []byte("]"))
	if !isCron || !isClosed {
		return ""
	}
	_, name, _ := bytes.Cut(label, []byte(" "))
	return sanitize.Label(string(name))
}
