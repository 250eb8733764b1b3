package present

import (
	"fmt"

	"github.com/warmtop/warmtop/core/analysis/breaks"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

var patternTitles = map[breaks.PatternKind]string{
	breaks.StoppedCaching:  "caching stopped",
	breaks.LongActsShort:   "long acts as short",
	breaks.TrimmedHistory:  "history was trimmed in mid-turn",
	breaks.TurnStartMisses: "turns start with a miss",
	breaks.ProviderDrops:   "the provider misses now and then",
	breaks.HostDrops:       "the host misses now and then",
	breaks.VolatileSystem:  "volatile system prompt",
	breaks.StuckReads:      "reads are stuck",
	breaks.Alternating:     "two prompts alternate",
	breaks.NeverCaches:     "never caches",
	breaks.CachingOff:      "caching is off",
	breaks.BelowMinimum:    "too small to cache",
	breaks.Plateau:         "reads level off",
}

// FormatPatternTitle returns the short title of pattern.
func FormatPatternTitle(pattern breaks.Pattern) string { return patternTitles[pattern.Kind] }

// DescribePattern returns the description, cost and fix of pattern.
func DescribePattern(pattern breaks.Pattern, gateway *gatewayconfig.Resolver) model.Finding {
	amount := format.CostOrTokens(pattern.USD, pattern.Tokens) + " " + string(pattern.Measure)
	if pattern.Measure == breaks.Unread {
		amount = format.Compact(pattern.Tokens) + " tokens not read"
	}
	return model.Finding{
		Code: string(pattern.Kind), Agent: pattern.Agent, USD: pattern.USD, Tokens: pattern.Tokens,
		Summary: fmt.Sprintf("%s (%s, %s)", describePatternEvidence(pattern), format.Plural(pattern.CallCount, "call"), amount),
		Fix:     describePatternFix(pattern, gateway),
	}
}

var patternSummaries = map[breaks.PatternKind]string{
	breaks.LongActsShort:  "long is configured, but the cache lasts about five minutes",
	breaks.TrimmedHistory: "the prompt shrank inside tool loops, with no compaction",
	breaks.VolatileSystem: "the system prompt changes on most turns",
	breaks.StuckReads:     "reads stay at one figure while the prompt grows",
	breaks.Alternating:    "two prompts or tool lists take turns, and each switch rewrites the cache",
	breaks.NeverCaches:    "the route never reports a cached token",
	breaks.CachingOff:     "cacheRetention is none, so calls seconds apart pay in full",
	breaks.BelowMinimum:   "prompts are below the provider's minimum for caching",
	breaks.Plateau:        "reads level off below the full prompt",
}

func describePatternEvidence(pattern breaks.Pattern) string {
	subject, baseline := pattern.Rates.Subject, pattern.Rates.Baseline
	formatRate := func(rate breaks.MissRate, calls string) string {
		return fmt.Sprintf("%s %s (%s)", formatMissRate(rate), calls, format.Percent(rate.Ratio()))
	}
	details := patternSummaries[pattern.Kind]
	switch pattern.Kind {
	case breaks.StoppedCaching:
		details = fmt.Sprintf("all %s since %s missed, against %s before", format.Plural(subject.CallCount, "call"),
			pattern.FirstCall.Call().Time.Time().Format("Jan 2 15:04"), formatMissRate(baseline))
		if change := describeChangeBetween(pattern.FirstCall, pattern.LastHit); change != "" {
			details += ". At that time, " + change
		}
	case breaks.TurnStartMisses:
		details = formatRate(subject, "turn starts") + " missed for no other reason, against " + formatRate(baseline, "calls in tool loops")
	case breaks.HostDrops:
		details = formatRate(baseline, "calls in tool loops") + " missed with no change seen"
	case breaks.ProviderDrops:
		details = formatRate(subject, "turn starts") + " and " + formatRate(baseline, "calls in tool loops") + " missed with no change seen"
		if baseline.CallCount == 0 {
			details = formatRate(subject, "turns") + " missed with no change seen"
		} else if subject.CallCount == 0 {
			details = formatRate(baseline, "calls in tool loops") + " missed with no change seen"
		}
	default:
	}
	return pattern.Agent + " on " + pattern.Model + ": " + details
}

// describeChangeBetween returns what changed between the last hit and the first miss, which may be in different
// sessions.
func describeChangeBetween(miss, hit model.CallRef) string {
	before, after := hit.Session.GetReleaseAt(hit.Call().Time), miss.Session.GetReleaseAt(miss.Call().Time)
	switch call := miss.Call(); {
	case before != after && before != "" && after != "":
		return "release " + before + " became " + after
	case call.IsBreak() && call.Cause != model.Unexplained:
		return DescribeBreak(miss)
	}
	return ""
}

func describePatternFix(pattern breaks.Pattern, gateway *gatewayconfig.Resolver) string {
	ref := pattern.FirstCall
	route := ref.Call().Route
	switch pattern.Kind {
	case breaks.StoppedCaching:
		return "Undo what changed then: the release, a plugin, a proxy or the route's settings. If a release did it, go back to " +
			"the one before and report it with warmtop why --share."
	case breaks.LongActsShort:
		return "Check that no other layer sets short (warmtop doctor), and that any proxy passes the TTL on."
	case breaks.TrimmedHistory:
		return "Old tool results are cut when the prompt nears its limit, and each cut rewrites the history. Use /compact or /new " +
			"before a long task, and ask for smaller results."
	case breaks.TurnStartMisses:
		if !pattern.IsFault {
			return "Reuse stops at the turn before, which is sent differently once it is over, as when a model's thinking is left out. No setting changes that."
		}
		fix := "Something near the start of the prompt is built again for each turn: look for a plugin or hook that adds text, or " +
			"details of each message in the system prompt."
		if !gateway.UsesCurrentSchema() {
			fix += " Newer releases of OpenClaw keep more of this out of the cached part."
		}
		return fix
	case breaks.ProviderDrops:
		if isLocalEngine(ref.Call()) {
			return localEngineFix
		}
		return "No setting cures it: an automatic cache does not promise a hit."
	case breaks.HostDrops:
		if route.Provider == "amazon-bedrock" {
			return "No setting in OpenClaw cures it. An inference profile (us., eu., global.) can send a call to a region that lacks the cache."
		}
		return "No setting in OpenClaw cures it. A host that spreads calls over several keys or regions has a cache for each."
	case breaks.VolatileSystem:
		return "Find what changes (a time, a counter, a file that the agent rewrites), and keep it steady or take it out of the prompt."
	case breaks.StuckReads:
		return "An early message changes with each request. Near the model's limit, that is OpenClaw cutting old tool " +
			"results, and /compact helps. Otherwise look for a plugin or proxy that changes messages."
	case breaks.Alternating:
		if model.GetDistinguishingTrigger(ref.Previous(), ref.Call()) == model.Heartbeat {
			return describeHeartbeatFix(ref, gateway)
		}
		return "Give each kind of turn a session of its own."
	case breaks.NeverCaches:
		return describeNeverCachesFix(ref.Call(), gateway)
	case breaks.CachingOff:
		return "That suits unrelated notices. For conversations and tool loops, set it to short."
	case breaks.BelowMinimum:
		return "Nothing is cached below that size, and little is lost. No change is needed."
	case breaks.Plateau:
		return "The files cannot tell whether the provider stops there, or something after that point changes with each request."
	}
	return ""
}

func describeNeverCachesFix(call *model.Call, gateway *gatewayconfig.Resolver) string {
	switch route := call.Current(); {
	case isLocalEngine(call):
		return "A local engine may reuse its cache without saying so. If replies start quickly, nothing is wrong."
	case route.Family == model.ClaudeHost && route.Retention == model.Unset && gateway.SupportsSetting(route, gatewayconfig.CacheRetention):
		return `Set params.cacheRetention to "short": away from Anthropic's own API, OpenClaw may not ask for caching by default.`
	case route.IsClaude:
		return "Claude caches only when asked to. Check that any proxy passes the cache markers and the usage on."
	}
	return "Check that the provider caches this model, and that any proxy passes the usage on."
}
