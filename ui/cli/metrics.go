package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/model"
)

func (a *app) newMetricsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "metrics [PATH…]",
		Short:   "Print totals in Prometheus's text format, for a textfile collector",
		Example: "  warmtop metrics > warmtop.prom.new && mv warmtop.prom.new warmtop.prom",
		RunE: a.wrapRun(func(context.Context) error {
			totals, scan, err := a.buildReport(report.Agent, report.Provider, report.Model, report.Trigger, report.Cause, report.Origin)
			if err != nil {
				return err
			}
			for _, family := range buildMetrics(totals, totals.IsComplete() && !scan.HasLostUsage()) {
				a.printLines(family.formatLines()...)
			}
			return nil
		}),
	}
}

// metricFamily holds the samples of one metric, keyed by their label sets.
type metricFamily struct {
	name, help string
	samples    map[string]float64
}

func buildMetrics(totals *report.Report, isComplete bool) (all []metricFamily) {
	define := func(name, help string) map[string]float64 {
		all = append(all, metricFamily{"warmtop_" + name, help, map[string]float64{}})
		return all[len(all)-1].samples
	}
	calls := define("calls_total", "Model calls.")
	tokens := define("tokens_total", "Tokens, by kind. Input excludes cached tokens.")
	cost := define("cost_usd_total", "Cost in US dollars of the calls that have a price.")
	unpriced := define("unpriced_calls_total", "Calls that are not in the cost: with no price, or on a subscription.")
	unclassified := define("unjudged_calls_total", "Calls whose usage is too incomplete to show a break.")
	breaks := define("breaks_total", "Calls that lost cached tokens.")
	lost := define("lost_tokens_total", "Cached tokens that breaks did not read.")
	wasted := define("wasted_usd_total", "What breaks cost in US dollars, above the price of reading.")
	newest := define("last_call_timestamp_seconds", "When the agent's newest call began.")
	completeness := define("complete", "1 when all usage could be read, and 0 when the totals leave some out.")
	for _, group := range totals.Groups {
		var pairs []string
		for i, by := range totals.Dimensions() {
			pairs = append(pairs, formatLabel(string(by), group.Keys[i]))
		}
		agent, route, withCause := pairs[0], strings.Join(pairs[:4], ","), strings.Join(pairs, ",")
		calls[route] += float64(group.CallCount)
		for kind, count := range map[string]model.Optional[int64]{
			"input": model.Some(group.Input), "output": group.KnownOutput(),
			"cache_read": model.Some(group.CacheRead), "cache_write": model.Some(group.CacheWrite),
		} {
			if count.Known {
				tokens[route+","+formatLabel("kind", kind)] += float64(count.Value)
			}
		}
		if group.PricedCount() > 0 {
			cost[route] += group.CostUSD
		}
		unpriced[route] += float64(group.CallCount - group.PricedCount())
		unclassified[route] += float64(group.UnclassifiedCount)
		if group.BreakCount > 0 {
			breaks[withCause] += float64(group.BreakCount)
			lost[withCause] += float64(group.LostTokens)
		}
		if group.BreakCount > 0 && group.Wasted().Known {
			wasted[withCause] += group.WastedUSD
		}
		newest[agent] = max(newest[agent], float64(group.LastCallTime.Time().Unix()))
	}
	completeness[""] = model.OptionalIf(isComplete, 1.0).Value
	return all
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func formatLabel(name, value string) string {
	return name + `="` + labelEscapes.Replace(strings.ToValidUTF8(value, "�")) + `"`
}

func (m metricFamily) formatLines() []string {
	kind := "gauge"
	if strings.HasSuffix(m.name, "_total") {
		kind = "counter"
	}
	lines := []string{fmt.Sprintf("# HELP %s %s", m.name, m.help), fmt.Sprintf("# TYPE %s %s", m.name, kind)}
	for _, labels := range slices.Sorted(maps.Keys(m.samples)) {
		// Rounding prevents the summation order from decreasing a counter, which Prometheus would read as a reset.
		value := strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(m.samples[labels], 'f', 8, 64), "0"), ".")
		lines = append(lines, m.name+strings.TrimSuffix("{"+labels+"}", "{}")+" "+value)
	}
	return lines
}
