package model

import "cmp"

// Origin identifies what changed a request, whereas Cause identifies which part changed.
type Origin uint8

// The origins.
const (
	NoOrigin Origin = iota
	Fallback
	Upgrade
	Restart
	FollowOn
	WorkspaceEdit
	TurnKind
	NewDay
	Pruning
	OldImage
)

func (o Origin) String() string {
	switch o {
	case Fallback:
		return "fallback"
	case Upgrade:
		return "upgrade"
	case Restart:
		return "restart"
	case FollowOn:
		return "follow-on"
	case WorkspaceEdit:
		return "workspace-edit"
	case TurnKind:
		return "turn-kind"
	case NewDay:
		return "new-day"
	case Pruning:
		return "pruning"
	case OldImage:
		return "old-image"
	case NoOrigin:
	}
	return ""
}

// GetDistinguishingTrigger returns the trigger that distinguishes two consecutive turns: the one that is not Chat,
// or Chat if both are. It returns UnknownTrigger if both have the same other trigger, since OpenClaw builds their
// prompts identically. Subagent results always differ.
func GetDistinguishingTrigger(previous, call *Call) Trigger {
	previousTrigger := cmp.Or(previous.Trigger, Chat)
	trigger := cmp.Or(call.Trigger, Chat)
	switch {
	case trigger == Chat:
		return previousTrigger
	case trigger == previousTrigger && trigger != SubagentResult:
		return UnknownTrigger
	}
	return trigger
}
