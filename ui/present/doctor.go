package present

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/warmtop/warmtop/core/analysis/doctor"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

// DescribeDiagnostic returns the summary and fix of diagnostic. gateway may be nil if the diagnostic concerns only
// a config.
func DescribeDiagnostic(diagnostic model.Diagnostic, gateway *session.GatewayState) model.Finding {
	summary, fix := getDiagnosticText(diagnostic, gateway)
	return model.Finding{Code: string(diagnostic.Code), Agent: diagnostic.Agent.Label(), Summary: summary, Fix: fix}
}

func getDiagnosticText(diagnostic model.Diagnostic, gateway *session.GatewayState) (summary, fix string) {
	sprintf, count := fmt.Sprintf, int(diagnostic.Count)
	switch diagnostic.Code {
	case model.NoConfig:
		return sprintf("There is no config at %s, so no setting was checked.", diagnostic.Setting),
			"If it lies elsewhere, set OPENCLAW_CONFIG_PATH."
	case model.InvalidConfig:
		return "The config could not be read, so no setting was checked.", "openclaw config validate shows what to mend."
	case model.NoCalls:
		return "No calls were found, so nothing shows how the cache behaves.",
			"If the gateway has been used, give its state folder as a PATH, or name it with --profile."
	case model.NoUsage:
		return sprintf("%s reported no usage for %s, so tokens and cost are missing.", diagnostic.Route.Name(), formatReplyCount(count)),
			describeUsageFix(diagnostic.Route, gateway)
	case model.PartialUsage:
		return sprintf("%s reported no output and no cache counts for %s, so totals are too low and no break is judged there.",
				diagnostic.Route.Name(), format.Plural(count, "call")),
			"The provider, or OpenClaw's reader for it, drops the final counts. A newer OpenClaw release may keep them."
	case model.NeverCached:
		return sprintf("%s read and wrote no cache in %s, though Claude could have cached them.", diagnostic.Route.Name(), format.Plural(count, "call")),
			describeCachingFix(diagnostic.Route)
	case model.MissingLogs:
		return describeMissingLogs(diagnostic, gateway)
	case model.NoPrice:
		summary = sprintf("%s has no price, so its calls will show tokens only.", diagnostic.Route.Name())
		if count > 0 {
			summary = sprintf("%s has no price, so dollar totals leave out %s.", diagnostic.Route.Name(), format.Plural(count, "call"))
		}
		return summary, sprintf("In warmtop's settings, add prices: {%q: {input: …, output: …, cacheRead: …}} in dollars per "+
			"million tokens. Zeros there mean free.", diagnostic.Route.Name())
	case model.FutureCalls:
		return sprintf("The time of %s is in the future. No countdown, alert or advice uses such a call.", format.Plural(count, "call")),
			"Check the clock here and on the gateway's machine."
	case model.UnsetVariable:
		return sprintf("${%s} is not set here, so warmtop reads the config without it.", diagnostic.Value),
			"If only the gateway has it, also set it in the state folder's .env or in warmtop's environment."
	case model.RetiredKey:
		return sprintf("%s was retired in 2026.8, and makes the config invalid.", diagnostic.Setting),
			"Remove it, or run openclaw doctor --fix."
	case model.IgnoredKey:
		return sprintf("%s has no effect on this release.", diagnostic.Setting), "Remove it."
	case model.UnmatchedModel:
		return sprintf("%s matches no model in use, so its params do nothing.", diagnostic.Setting),
			sprintf("Write the key exactly as %s.", cmp.Or(diagnostic.Value, "provider/model"))
	case model.InvalidRetention:
		return sprintf("%s is %q, which OpenClaw treats as unset.", diagnostic.Setting, diagnostic.Value),
			"Use short. The only values are none, short and long."
	case model.MaskedRetention:
		return sprintf("The long retention in agents.defaults.params does not reach %s: with an API key, OpenClaw sets short "+
			"for that model.", diagnostic.Route.Name()), sprintf("Set it in %s. warmtop advise shows whether long pays.", diagnostic.Setting)
	case model.IgnoredRetention:
		return sprintf("%s ignores cacheRetention %s from %s.", diagnostic.Route.Name(), diagnostic.Value, diagnostic.Setting),
			"Keep it only if another model needs it."
	case model.LongContextOnPlan:
		return sprintf("context1m has no effect on %s with a subscription.", diagnostic.Route.Name()),
			"Use an API key for the larger window, or remove context1m."
	case model.ImplausiblePrice:
		return describeImplausiblePrice(diagnostic.Route), "Prices are US dollars per million tokens, and a read costs less than input."
	case model.SlowHeartbeat:
		return sprintf("The heartbeat of %s comes every %s and its cache lasts %s, so each one pays to write its prompt again.",
			diagnostic.Agent.Label(), model.FormatDuration(diagnostic.Interval), model.FormatDuration(diagnostic.TTL)), "warmtop advise shows what each way of cutting that would save."
	case model.SkippedHeartbeat:
		skipText := skipReasons[diagnostic.Value]
		return sprintf("OpenClaw skipped the last %s of %s%s.", strings.TrimPrefix(format.Plural(count, "heartbeat"), "1 "),
			diagnostic.Agent.Label(), cmp.Or(skipText.reason, formatReasonCode(diagnostic.Value))), cmp.Or(skipText.fix, "openclaw system heartbeat last shows more.")
	case model.UnboundedTrace:
		return describeLargeTrace(humanize.Bytes(uint64(diagnostic.Count)), gateway.IsTraceEnabled())
	case model.UnmatchedEntry:
		return sprintf("In warmtop's settings, %s has %q, which matches nothing here and so does nothing.", diagnostic.Setting, diagnostic.Value),
			"Write it as it is listed above, or remove it."
	}
	return string(diagnostic.Code), ""
}

func formatReplyCount(count int) string {
	if count == 1 {
		return "1 reply"
	}
	return format.Count(count) + " replies"
}

func describeUsageFix(route *model.Route, gateway *session.GatewayState) string {
	if gateway.SupportsSetting(route, gatewayconfig.UsageInStreaming) {
		return fmt.Sprintf("OpenClaw must be told to ask for it: add compat: {supportsUsageInStreaming: true} to this model in "+
			"models.providers.%s.models.", route.Provider)
	}
	return "Check that the provider, and any proxy before it, sends usage with each reply."
}

func describeMissingLogs(diagnostic model.Diagnostic, gateway *session.GatewayState) (summary, fix string) {
	summary = fmt.Sprintf("The logs of %s were not found for %s, so calls are missing and no break is judged there.",
		GetRuntimeName(diagnostic.Value), format.Plural(int(diagnostic.Count), "turn"))
	var locations []string
	for _, dir := range gateway.LogDirectories {
		if dir.Runtime == diagnostic.Value {
			locations = append(locations, dir.Path)
		}
	}
	if len(locations) > 0 {
		fix = "warmtop looked in " + strings.Join(locations, ", ") + ". "
	}
	return summary, fix + logHints[diagnostic.Value]
}

var logHints = map[string]string{
	model.Codex:      `With appServer.homeScope "user", run it as the gateway's user or set CODEX_HOME. A remote app-server leaves no logs here.`,
	model.ClaudeCode: "Run it as the gateway's user, or set CLAUDE_CONFIG_DIR. Claude Code deletes its logs after 30 days.",
}

func describeCachingFix(route *model.Route) string {
	switch {
	case !route.IsTunable:
		return `Claude caches only when asked to, which OpenClaw does over Anthropic's API (api: "anthropic-messages"), Bedrock and OpenRouter.`
	case route.Retention == model.Unset:
		return `Set cacheRetention to "short" in the agent's params, and update OpenClaw if it is old.`
	}
	return "Update OpenClaw if it is old, and check that no proxy drops cache_control from requests."
}

func describeImplausiblePrice(route *model.Route) string {
	if rejected := route.RejectedPrice; rejected.IsKnown() {
		return fmt.Sprintf("The price of %s in %s cannot be true, so warmtop does not use it: %s.", route.Name(), rejected.Source,
			formatRates(rejected.GetRates(0)))
	}
	return fmt.Sprintf("The price of %s in %s looks wrong: %s.", route.Name(), route.Price.Source, formatRates(route.Price.GetRates(0)))
}

var skipReasons = map[string]struct{ reason, fix string }{
	"no-route": {
		", because it has no route to its owner",
		`Name an owner in commands.ownerAllowFrom, or set heartbeat.target to "last" or "none". A skipped heartbeat costs nothing.`,
	},
	"empty-heartbeat-file": {
		", because its checklist is empty", "Give it a task if it should run. A skipped heartbeat costs nothing.",
	},
	"alerts-disabled": {
		", because showOk, showAlerts and useIndicator are all off", "Turn one on if it should run. A skipped heartbeat costs nothing.",
	},
}

func formatReasonCode(code string) string {
	if code == "" {
		return ""
	}
	return " (" + code + ")"
}

func describeLargeTrace(size string, isGrowing bool) (summary, fix string) {
	if isGrowing {
		return "The cache trace is " + size + " and growing: OpenClaw never trims it.",
			"Empty it now and then, which is safe while warmtop runs. OPENCLAW_CACHE_TRACE_MESSAGES=0 keeps messages out of it."
	}
	return "The cache trace is " + size + ", and OpenClaw never trims it.",
		"Delete it once its breaks no longer matter: it can hold your conversations."
}

// Setting is an effective value and its origin.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
}

// ListSettings returns the effective settings of agent: all for its primary route, and the retention for the
// others.
func ListSettings(agent doctor.AgentSettings, gateway *gatewayconfig.Resolver) []Setting {
	if len(agent.Routes) == 0 {
		return []Setting{getHeartbeatSetting(agent)}
	}
	route := agent.Routes[0]
	list := []Setting{
		{"model", route.Name(), describeRuntime(route)}, getRetentionSetting(route), getTTLSetting(agent),
		{"window", format.Optional(getContextLimit(agent), format.Count), ""}, getBillingSetting(route), getPriceSetting(route),
	}
	if gateway.StateDir != "" || route.Runtime == "" { // A runtime's logs can be read without an OpenClaw state directory.
		list = append(list, getHeartbeatSetting(agent), getPruningSetting(gateway, route))
	}
	for _, other := range agent.Routes[1:] {
		otherRoute := Setting{"also", other.Name(), ""}
		if retention := getRetentionSetting(other); other.IsTunable {
			otherRoute.Value += ", retention " + retention.Value
			otherRoute.Origin = retention.Origin
		}
		list = append(list, otherRoute)
	}
	return list
}

func describeRuntime(route *model.Route) string {
	if route.Runtime == "" {
		return ""
	}
	return "run by " + GetRuntimeName(route.Runtime)
}

func getRetentionSetting(route *model.Route) Setting {
	if !route.IsTunable {
		return Setting{"retention", "no effect", "not offered on this route"}
	}
	return Setting{"retention", cmp.Or(route.Retention.String(), "unset"), route.RetentionSource}
}

// getTTLSetting uses the card's TTL if there is one, so that doctor and status agree.
func getTTLSetting(agent doctor.AgentSettings) Setting {
	route, card := agent.Routes[0], agent.Card
	switch {
	case card != nil && card.TTLSeconds.Known:
		return Setting{"ttl", model.FormatDuration(card.TTL.Duration()), DescribeTTLSource(card.TTL, card.TTLRoute)}
	case route.IsCachingDisabled(route.Retention):
		return Setting{"ttl", "no cache", route.TTLSource}
	case route.TTL > 0:
		return Setting{"ttl", model.FormatDuration(route.TTL), route.TTLSource}
	}
	return Setting{"ttl", "not promised", ""}
}

func getContextLimit(agent doctor.AgentSettings) model.Optional[int64] {
	if agent.Card != nil {
		return agent.Card.ContextLimit
	}
	return model.NonZero(agent.Routes[0].ContextWindow)
}

func getBillingSetting(route *model.Route) Setting {
	switch {
	case route.IsFree:
		return Setting{"billing", "free", ""}
	case route.IsSubscription:
		return Setting{"billing", "subscription", route.AuthSource}
	case route.IsAssumedBilled:
		return Setting{"billing", "per token", "assumed; for a plan, set billing in warmtop's settings"}
	}
	return Setting{"billing", "per token", route.AuthSource}
}

func getPriceSetting(route *model.Route) Setting {
	return Setting{"price", format.Optional(model.OptionalIf(route.Price.IsKnown() || route.IsFree, route.Price.GetRates(0)), formatRates), route.Price.Source}
}

func formatRates(r model.Rates) string {
	usd := func(rate float64) string { return "$" + strconv.FormatFloat(rate, 'f', -1, 32) }
	return fmt.Sprintf("in %s, out %s, read %s, write %s", usd(r.Input), usd(r.Output), usd(r.CacheRead), usd(r.EffectiveWriteRate()))
}

func getHeartbeatSetting(agent doctor.AgentSettings) Setting {
	heartbeatSettings := agent.Heartbeat
	setting := Setting{"heartbeat", "off", heartbeatSettings.Source}
	if !heartbeatSettings.IsKnown {
		setting.Value = model.Unknown
	}
	if heartbeatSettings.Interval == 0 {
		return setting
	}
	setting.Value = "every " + model.FormatDuration(heartbeatSettings.Interval) + ", " + heartbeatSettings.ActiveHours.String()
	if heartbeatSettings.IsIsolated {
		setting.Value += ", isolated"
	}
	if heartbeatSettings.HasLightContext {
		setting.Value += ", light"
	}
	if heartbeatSettings.Model != "" {
		setting.Value += ", on " + heartbeatSettings.Model
	}
	if agent.Schedule.SkipCount > 0 {
		setting.Value += ", last one skipped" + formatReasonCode(agent.Schedule.SkipReason)
	}
	return setting
}

func getPruningSetting(gateway *gatewayconfig.Resolver, route *model.Route) Setting {
	if !gateway.HasConfig && gateway.SupportsSetting(route, gatewayconfig.ContextPruning) {
		return Setting{"pruning", model.Unknown, "no config"}
	}
	pruning := gateway.ResolvePruning(route)
	setting := Setting{"pruning", "off", pruning.Source}
	if pruning.IsEnabled && pruning.IsServerSide {
		setting.Value = "by Anthropic, from " + format.Compact(pruning.ComputeThreshold(route.ContextWindow)) + " tokens"
	} else if pruning.IsEnabled {
		setting.Value = "cache-ttl after " + model.FormatDuration(pruning.MinIdleTime)
	}
	return setting
}

// DescribeCounts returns one line for each non-zero count of calls that were read, restored or corrected.
func DescribeCounts(counts doctor.Counts, historyPath string) []string {
	lines := []string{format.Plural(counts.CallCount, "call") + " counted"}
	addNote := func(count int, text string) {
		if count > 0 {
			lines = append(lines, format.Count(count)+" "+text)
		}
	}
	switch {
	case counts.HistoryOnlyCount > 0:
		addNote(counts.HistoryOnlyCount, "of them kept after their files were deleted, in "+historyPath)
	case historyPath != "":
		lines = append(lines, "0 kept after their files were deleted; they would be in "+historyPath)
	}
	if counts.ZeroUsageCount > 0 {
		lines = append(lines, formatReplyCount(counts.ZeroUsageCount)+" not counted, since no usage was reported")
	}
	corrections := counts.Corrected
	addNote(corrections.Input, "corrected: cached tokens were also counted as input")
	addNote(corrections.TurnSums, "corrected: the sum of a whole turn, so not used as a context size")
	addNote(corrections.CostUnits, "corrected: the cost was in the wrong units")
	addNote(corrections.LongWrites, "corrected: a one-hour write was recorded at the five-minute price")
	addNote(corrections.Times, "corrected: the message's own time could not be true")
	return lines
}
