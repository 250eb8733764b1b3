package present

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/core/heartbeat"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/widget"
)

var settingLevelNames = map[model.SettingLevel]string{
	model.ProviderDefault:  "provider's default",
	model.OpenClawDefault:  "OpenClaw's default",
	model.EnvironmentLevel: "environment variable",
	model.GlobalLevel:      "global setting",
	model.ModelLevel:       "model setting",
	model.AgentLevel:       "agent setting",
	model.UserConfigLevel:  "warmtop setting",
}

// DescribeCardTTL returns the TTL of a card and a short description of its origin.
func DescribeCardTTL(card status.Card) (ttl, source string) {
	if !card.TTLSeconds.Known {
		return format.Optional(card.Retention, func(retention string) string { return "retention " + retention }), ""
	}
	ttl = strings.TrimSpace(model.FormatDuration(card.TTL.Duration()) + " " + card.Retention.Value)
	switch card.TTL.Source {
	case model.TTLRecorded:
		source = "recorded"
	case model.TTLLongHit:
		source = "seen after a long pause"
	case model.TTLEstimated:
		source = "estimate"
	case model.TTLConfigured:
		source = settingLevelNames[card.TTLRoute.TTLLevel]
	}
	return ttl, source
}

var counterSourceNames = map[status.CounterSource]string{
	status.FromLive: "the live counters", status.FromTurn: "the whole turn", status.FromTranscript: "the last call",
}

// DescribeCounterSources returns the most common source of a card's four counters, followed by the exceptions.
func DescribeCounterSources(card status.Card) string {
	names := map[status.CounterSource][]string{}
	var sources []status.CounterSource
	for i, source := range []status.CounterSource{card.InputSource, card.OutputSource, card.CacheReadSource, card.CacheWriteSource} {
		if source != "" && names[source] == nil {
			sources = append(sources, source)
		}
		names[source] = append(names[source], []string{"in", "out", "read", "write"}[i])
	}
	slices.SortStableFunc(sources, func(a, b status.CounterSource) int { return len(names[b]) - len(names[a]) })
	var parts []string
	for i, source := range sources {
		part := counterSourceNames[source]
		if i > 0 {
			part = strings.Join(names[source], " and ") + " from " + part
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

// ListCardNotes returns notes on the data that a card lacks or excludes.
func ListCardNotes(card status.Card) (notes []string) {
	if card.LastCall != nil && card.LastCall.Flags.Has(model.LogMissing) {
		notes = append(notes, "Calls are missing: the logs of "+GetRuntimeName(card.LastCall.Runtime)+" were not found.")
	}
	if card.FutureCalls > 0 {
		notes = append(notes, "Left out: "+format.Plural(card.FutureCalls, "call")+" dated in the future.")
	}
	return notes
}

// DescribeQuotaTimes returns the reset time of a usage window and the age of its reading.
func DescribeQuotaTimes(quota model.Quota, now model.Millis) (text string) {
	if quota.HasReset(now) {
		text = ", reset " + format.Age(now.Sub(quota.ResetAt)) + " ago"
	} else if quota.ResetAt != 0 {
		text = ", resets in " + model.FormatDuration(max(quota.ResetAt.Sub(now).Truncate(time.Minute), time.Minute))
	}
	if quota.SeenAt != 0 {
		text += ", last seen " + format.Age(now.Sub(quota.SeenAt)) + " ago"
	}
	return text
}

// GetRuntimeName returns the product name of runtime.
func GetRuntimeName(runtime string) string {
	switch runtime {
	case model.Codex:
		return "Codex"
	case model.ClaudeCode:
		return "Claude Code"
	}
	return "another runtime"
}

// FormatCacheState formats the cache state with the time until or since expiry.
func FormatCacheState(card status.Card) string {
	prefix := ""
	if card.IsTTLEstimated {
		prefix = "~"
	}
	switch card.Cache {
	case status.Warm:
		return "warm " + prefix + format.Countdown(card.Remaining())
	case status.Cold:
		return "cold " + prefix + format.Age(-card.Remaining())
	default:
		return string(card.Cache)
	}
}

// GetCacheStyle returns the style of the card's cache state.
func (p Renderer) GetCacheStyle(card status.Card) widget.Style {
	switch {
	case card.Cache == status.Cold:
		return p.Cold
	case card.Cache != status.Warm:
		return p.Dim
	case card.Remaining() <= time.Minute:
		return p.Expiring
	}
	return p.Warm
}

// RenderCacheGauge renders the remaining TTL as a meter of meterWidth cells, followed by text.
func (p Renderer) RenderCacheGauge(card status.Card, meterWidth int) string {
	style := p.GetCacheStyle(card)
	if !card.TTLSeconds.Known || meterWidth <= 0 {
		return style.Render(FormatCacheState(card))
	}
	return p.RenderMeter(card.Remaining().Seconds()/float64(card.TTLSeconds.Value), meterWidth, style) + " " + style.Render(FormatCacheState(card))
}

// RenderNextHeartbeat renders the countdown to the next heartbeat and its effect on the chat's cache.
func (p Renderer) RenderNextHeartbeat(card status.Card) string {
	if card.NextHeartbeatAt == 0 {
		return p.Dim.Render(model.Unknown)
	}
	due := format.Countdown(card.NextHeartbeatAt.Sub(card.Now))
	if !card.HeartbeatExact {
		due = "~" + due
	}
	switch effect := card.HeartbeatEffect; {
	case card.Now.Sub(card.NextHeartbeatAt) > time.Minute:
		return p.Dim.Render("overdue " + format.Age(card.Now.Sub(card.NextHeartbeatAt)))
	case !effect.Known:
		return due
	case effect.Value == heartbeat.BeforeExpiry:
		return due + " " + p.Warm.Render(string(effect.Value))
	default:
		return due + " " + p.Expiring.Render(string(effect.Value))
	}
}

// FormatContextUsage formats the used tokens and the limit of the context window.
func FormatContextUsage(card status.Card) string {
	usedText := format.OptionalCompact(card.ContextUsed)
	if card.ContextAtLeast {
		usedText = "≥" + usedText
	}
	if !card.ContextLimit.Known {
		return usedText
	}
	return usedText + "/" + format.OptionalCompact(card.ContextLimit)
}

// FormatTurnCost formats the cost of the last turn.
func FormatTurnCost(card status.Card) string {
	if card.Subscription && !card.CostUSD.Known {
		return "on subscription"
	}
	return format.Estimate(card.CostUSD, card.CostEstimated)
}

// RenderCard renders a session's status in eight lines, in descending priority.
func (p Renderer) RenderCard(card status.Card) []string {
	const labelWidth = 8
	renderLine := func(label, text string) string { return p.Dim.Render(widget.AlignLeft(label, labelWidth)) + text }
	renderCounter := func(name string, count model.Optional[int64], style widget.Style) string {
		return p.Dim.Render(name+" ") + style.Render(format.OptionalCount(count))
	}
	columnWidth := max(min((p.Width-labelWidth)/2, 16), len("read  ")+len(format.OptionalCount(card.CacheRead)))
	context := FormatContextUsage(card)
	if usedRatio := model.Ratio(card.ContextUsed.Value, card.ContextLimit.Value); usedRatio.Known && card.ContextUsed.Known {
		meter := p.RenderMeter(usedRatio.Value, max(min(p.Width-labelWidth-widget.Width(context)-6, 16), 0), p.Accent)
		context += " " + meter + " " + format.Percent(usedRatio.Value)
	}
	return []string{
		renderLine("cache", p.renderCacheState(card)),
		renderLine("TTL", p.Join(DescribeCardTTL(card))),
		renderLine("next", formatNextCallCost(card)),
		renderLine("last", p.WithWidth(p.Width-labelWidth).renderLastTurn(card)),
		renderLine("context", context),
		renderLine("tokens", widget.AlignLeft(renderCounter("in", card.Input, p.Uncached), columnWidth)+renderCounter("out", card.Output, widget.Style{})),
		renderLine("", widget.AlignLeft(renderCounter("read", card.CacheRead, p.Read), columnWidth)+renderCounter("write", card.CacheWrite, p.Write)),
		renderLine("from", p.Dim.Render(cmp.Or(DescribeCounterSources(card), model.Unknown))),
	}
}

func (p Renderer) renderCacheState(card status.Card) string {
	state := p.GetCacheStyle(card).Render(string(card.Cache))
	switch {
	case card.NoUsage:
		return p.Expiring.Render("the provider reports no usage")
	case card.Cache == status.Warm:
		return state + " until " + p.FormatTime(card.ExpiresAt)
	case card.Cache == status.Cold:
		return state + " since " + p.FormatTime(card.ExpiresAt)
	}
	return state
}

func formatNextCallCost(card status.Card) string {
	switch {
	case card.NextColdUSD.Known:
		return format.OptionalUSD(card.NextWarmUSD) + " if warm, " + format.OptionalUSD(card.NextColdUSD) + " if cold"
	case card.CachedTokens.Known:
		return format.OptionalCompact(card.CachedTokens) + " tokens to rewrite if cold"
	}
	return model.Unknown
}

// renderLastTurn renders the turn's cost next to the turn's hit rate, which can be far below that of its last
// call.
func (p Renderer) renderLastTurn(card status.Card) string {
	if !card.TurnHitRate.Known && !card.CostUSD.Known && !card.HitRate.Known {
		return model.Unknown
	}
	turn := "turn " + p.RenderHitRate(card.TurnHitRate) + " hit"
	if card.CostUSD.Known || card.Subscription {
		turn += ", " + FormatTurnCost(card)
	}
	both := p.Join(turn, "call "+p.RenderHitRate(card.HitRate))
	if format.OptionalPercent(card.HitRate) == format.OptionalPercent(card.TurnHitRate) || widget.Width(both) > p.Width {
		return turn
	}
	return both
}

// RenderStatus renders a card with its heading and notes, for the status command.
func (p Renderer) RenderStatus(card status.Card) []string {
	heading := p.RenderHeading(card.Name, cmp.Or(card.Model.Value, "model unknown"), p.RenderCacheGauge(card, 0))
	lines := []string{heading}
	if widget.Width(heading) > p.Width {
		lines = widget.Wrap("", heading, p.Width)
	}
	lines = append(lines, IndentLines(2, p.WithWidth(p.Width-2).RenderCard(card))...)
	if card.NextHeartbeatAt != 0 {
		lines = append(lines, "  "+p.Dim.Render("next heartbeat ")+p.RenderNextHeartbeat(card))
	}
	for _, note := range ListCardNotes(card) {
		lines = append(lines, IndentLines(2, p.WithWidth(p.Width-2).RenderNote(note))...)
	}
	if card.InFlightSince != 0 {
		lines = append(lines, "  "+p.Accent.Render("waiting for a reply for "+format.Age(card.Now.Sub(card.InFlightSince))))
	}
	return lines
}

// RenderQuota renders one usage window.
func (p Renderer) RenderQuota(quota model.Quota) string {
	style := p.Warm
	remainingRatio := quota.At(p.Now).RemainingRatio
	if remainingRatio < 0.2 {
		style = p.Error
	}
	return quota.Name + " " + quota.Label + " " + style.Render(format.Percent(remainingRatio)+" left") + p.Dim.Render(DescribeQuotaTimes(quota, p.Now))
}
