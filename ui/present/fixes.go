package present

import (
	"github.com/warmtop/warmtop/core/analysis/breaks"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// DescribeGroupFix returns the fix for group. gateway is the resolver of group.Worst.
func DescribeGroupFix(group breaks.Group, gateway *gatewayconfig.Resolver) string {
	if len(group.Patterns) > 0 {
		return describePatternFix(group.Patterns[0], gateway)
	}
	worst, currentTTL := group.Worst.Call(), group.Newest.Call().TTL
	switch {
	case group.Cause == model.Unexplained && !isLocalEngine(worst):
		return "The files show no reason, so there is nothing to change. Providers sometimes lose a cache early."
	case group.GroupKey == breaks.GroupKey{Cause: model.TTLExpired} && currentTTL.Retention == model.Long && worst.Retention != model.Long && currentTTL.Covers(worst.Gap()):
		return "Nothing more to change: the newest calls keep their cache for " + model.FormatDuration(currentTTL.Duration()) + ", which covers such pauses."
	}
	return DescribeFix(group.Worst, gateway)
}

// DescribeFix returns the fix for a break, given its route and the effective settings.
func DescribeFix(ref model.CallRef, gateway *gatewayconfig.Resolver) string {
	call := ref.Call()
	switch call.Origin {
	case model.Fallback:
		return "Each model has its own cache, so a fallback writes the whole chat again. If it happens often, find out why the first " +
			"model fails, or remove model.fallbacks so that OpenClaw stays on it."
	case model.Upgrade:
		return "Nothing to do: a new release rewrites each open chat once."
	case model.Restart:
		return "Change the config, tools and plugins between conversations, or after a pause, when the cache has expired anyway."
	case model.FollowOn:
		return "The first turn after a command is sent differently from later ones, so the next turn misses too. No setting " +
			"prevents it. /model and /think cost least at the start of a session."
	case model.WorkspaceEdit:
		if call.Break.EditedSections == model.NewSectionSet(model.SkillFile) {
			return "The list of skills is in the system prompt. Add and change skills at the end of a session."
		}
		return "These files are in the system prompt, so each edit rewrites the chat. Make the edits together at the end of a " +
			"session, and keep notes that change often in memory/*.md, which is not in the prompt."
	case model.TurnKind:
		return describeTriggerFix(ref, gateway)
	case model.NewDay:
		return "Nothing to do: the system prompt gives the date, so a chat that runs past midnight is rewritten once."
	case model.Pruning:
		return describePruningFix(call, gateway)
	case model.OldImage:
		return "OpenClaw removes images that the model has seen, and no setting keeps them. That costs least in a short session."
	case model.NoOrigin:
	}
	return describeCauseFix(ref, gateway)
}

// isLocalEngine reports whether call ran on a local inference engine, as opposed to a local proxy for a paid
// model.
func isLocalEngine(call *model.Call) bool {
	return call.IsLocal && !call.IsClaude && (call.IsFree || !call.Rates.IsKnown())
}

const localEngineFix = "A local engine holds few prompts at a time. Give it more memory or slots, or keep other sessions off it."

func describeCauseFix(ref model.CallRef, gateway *gatewayconfig.Resolver) string {
	call := ref.Call()
	switch cause := call.Cause; {
	case cause == model.ColdStart:
		return "Every new session sends its prompt once. To pay less, make the workspace files and tools smaller (warmtop context)."
	case cause == model.Compaction:
		return "Nothing to do: a compaction rewrites the history once, and makes later calls cheaper."
	case cause == model.Unexplained && isLocalEngine(call):
		return localEngineFix
	case cause == model.Unexplained:
		return "This break alone shows no reason. warmtop why and the Breaks view say whether such misses follow a pattern."
	case cause != model.ModelChange && call.Trigger == model.Heartbeat,
		cause == model.ModelChange && model.GetDistinguishingTrigger(ref.Previous(), call) == model.Heartbeat:
		return describeHeartbeatFix(ref, gateway)
	case cause == model.TTLExpired:
		return describeExpiryFix(call)
	case cause == model.HistoryEdit && call.Certainty == model.Proven && call.Runtime == "":
		if gateway.ResolvePruning(call.Route).IsEnabled {
			return "Check that contextPruning waits until the cache has expired, and look for a plugin that adds text to one turn only."
		}
		return "Look for a plugin or hook that changes earlier messages, or adds text to one turn only."
	}
	return map[model.Cause]string{
		model.ModelChange:    "Each model has its own cache. Switching costs least at the start of a session.",
		model.ToolsChange:    "Change tools, plugins and MCP servers between sessions.",
		model.SystemPrefix:   "Edit workspace files and skills between sessions, and check whether a plugin adds text that changes.",
		model.SystemSuffix:   "A change there rewrites the conversation after it. Check whether a plugin adds a time or a counter.",
		model.ThinkingChange: "Choose the thinking level before a session grows, or set agents.defaults.thinkingDefault.",
		model.HistoryEdit:    "The files do not show what changed the messages, so there is nothing sure to change.",
	}[call.PrimaryCause()]
}

func describeHeartbeatFix(ref model.CallRef, gateway *gatewayconfig.Resolver) string {
	switch heartbeatSettings := gateway.ResolveHeartbeat(ref.Session.Agent); {
	case heartbeatSettings.IsKnown && heartbeatSettings.Interval == 0:
		return "This agent's heartbeat is off now, so there is nothing more to change."
	case heartbeatSettings.IsIsolated:
		return "heartbeat.isolatedSession is set now, which keeps heartbeats out of the chat. warmtop advise prices what is left."
	case gateway.SupportsSetting(nil, gatewayconfig.IsolatedHeartbeat):
		return "Each heartbeat sends the whole chat. Set heartbeat.isolatedSession to true, or run them less often; warmtop advise prices both."
	}
	return "Each heartbeat sends the whole chat. Run them less often (heartbeat.every); warmtop advise prices that."
}

func describeTriggerFix(ref model.CallRef, gateway *gatewayconfig.Resolver) string {
	switch model.GetDistinguishingTrigger(ref.Previous(), ref.Call()) {
	case model.Heartbeat:
		return describeHeartbeatFix(ref, gateway)
	case model.Chat:
		return "Each channel has its own prompt. Keep a conversation to one channel, or give each its own session with session.dmScope."
	case model.Cron:
		return "Run the job in a session of its own (--session isolated)."
	case model.Exec:
		return "If the agent need not wake when a background command ends, set tools.exec.notifyOnExit to false."
	case model.MemoryFlush:
		return "OpenClaw has the agent save notes before a compaction. To go without them, set agents.defaults.compaction.memoryFlush.enabled to false."
	case model.SubagentResult:
		return "OpenClaw builds these turns differently, and no setting changes that. They cost less when subagents are fewer, or start from a short session."
	default:
		return "OpenClaw builds these turns differently, and no setting changes that. They cost least in a short session."
	}
}

func describePruningFix(call *model.Call, gateway *gatewayconfig.Resolver) string {
	const off = `set agents.defaults.contextPruning.mode to "off"`
	switch pruning := gateway.ResolvePruning(call.Route); {
	case call.Break.IsReversal:
		return "The results were pruned for one request and then sent again, which costs more than it saves. Run OpenClaw 2026.9 or " +
			"later, which keeps them pruned, or " + off + "."
	case !pruning.IsEnabled && gateway.HasConfig:
		return "The config does not turn pruning on now, so there is nothing more to change."
	case pruning.IsServerSide && pruning.IsEnabled:
		return "With an API key, Anthropic clears old tool results once the prompt is large, even on a warm cache. Later calls " +
			"are cheaper for it. To keep the cache, " + off + "."
	}
	return "Make agents.defaults.contextPruning.ttl at least as long as the cache's TTL, so that pruning waits until the cache has expired."
}

func describeExpiryFix(call *model.Call) string {
	switch {
	case isLocalEngine(call):
		return "A local engine forgets a prompt when it unloads the model. Keep the model loaded for longer."
	case !call.IsAvoidable:
		return "No setting on this route keeps a chat's cache that long. Before a pause, /compact or /new makes the next write smaller."
	case call.Runtime == model.ClaudeCode:
		return `"promptCacheTtl": "1h" in Claude Code's own settings.json keeps the cache for an hour, at a higher price for each write.`
	case call.Current().Retention == model.Long:
		return `cacheRetention is "long" now, which covers such pauses. If they still miss, warmtop doctor shows which setting wins.`
	}
	return `params.cacheRetention "long" keeps the cache for ` + model.FormatDuration(call.LongTTL) + "; warmtop advise shows whether that pays."
}

// describeTraceSetup returns the instructions that enable the cache trace on the gateway's release.
func describeTraceSetup(gateway *gatewayconfig.Resolver) string {
	instructions := "set diagnostics.cacheTrace.enabled to true, put OPENCLAW_CACHE_TRACE_MESSAGES=0 and OPENCLAW_CACHE_TRACE_PROMPT=0 in the gateway's environment"
	if gateway.SupportsSetting(nil, gatewayconfig.TraceOptions) {
		instructions = "set diagnostics.cacheTrace to {enabled: true, includeMessages: false, includePrompt: false}"
	}
	return "The cache trace shows which part of each request changed. To turn it on, " + instructions +
		", and restart the gateway. OpenClaw never shortens that file, and it can hold the system prompt."
}
