package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/analysis/breaks"
	"github.com/warmtop/warmtop/core/analysis/doctor"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/ui/present"
)

// The number of calls that a bug report lists before and after the most expensive break.
const callsBefore, callsAfter = 15, 5

var markdownEscaper = strings.NewReplacer("|", `\|`, "<", "&lt;", "[", `\[`, "`", "\\`", "@", "&#64;", `\`, `\\`)

func (w whyOutput) printRow(cells ...string) {
	for i, cell := range cells {
		cells[i] = markdownEscaper.Replace(cell)
	}
	w.printLines("| " + strings.Join(cells, " | ") + " |")
}

func (w whyOutput) startTable(title string, columns ...string) {
	w.printLines("", "### "+title, "")
	w.printRow(columns...)
	w.printRow(slices.Repeat([]string{"---"}, len(columns))...)
}

// printBugReport prints the Markdown report of --share. Its sessions are redacted, so every name is a standard
// name or a pseudonym.
func (w whyOutput) printBugReport() {
	diagnosis := doctor.Diagnose(w.scan.Snapshot, w.scan.Sessions, w.filter, w.now())
	w.printLines("## Prompt cache report", "", fmt.Sprintf("- warmtop %s on %s/%s", w.getVersion(), runtime.GOOS, runtime.GOARCH))
	for _, gateway := range diagnosis.Gateways {
		trace := "absent"
		if gateway.State.TraceBytes > 0 {
			trace = "present"
		}
		w.printLines(markdownEscaper.Replace(fmt.Sprintf("- OpenClaw %s, %s store, cache trace %s", cmp.Or(string(gateway.State.Release), "release unknown"),
			gateway.State.StoreFormat(), trace)))
	}
	w.printLines(fmt.Sprintf("- %s (%s not judged), %s, %s lost", format.Plural(w.Totals.CallCount, "call"), format.Count(w.Totals.UnclassifiedCount),
		format.Plural(w.Totals.BreakCount, "break"), present.FormatLoss(w.Totals)))
	w.printSettings(diagnosis)
	w.startTable("Breaks", "what happened", "calls", "tokens lost", "wasted", "cause of the largest", "record")
	for _, group := range w.Groups {
		w.printRow(present.FormatGroupTitle(group), format.Count(group.Totals.CallCount), format.Count(group.Totals.LostTokens),
			format.OptionalUSD(group.Totals.Wasted()), group.Worst.Call().Cause.String(), present.DescribeGroupEvidence(group))
	}
	for _, pattern := range w.Patterns {
		if !pattern.IsGrouped() {
			w.printLines("", markdownEscaper.Replace("- "+string(pattern.Kind)+": "+present.DescribePattern(pattern, w.getResolver(pattern.FirstCall)).Summary))
		}
	}
	if len(w.Groups) > 0 {
		w.printCallsAround(slices.MinFunc(w.Groups, func(a, b breaks.Group) int { return breaks.CompareByLoss(a.Worst, b.Worst) }).Worst)
	}
}

func (w whyOutput) printSettings(diagnosis doctor.Diagnosis) {
	names := []string{"model", "retention", "ttl", "heartbeat", "pruning", "billing"}
	w.startTable("Settings", append([]string{"agent"}, names...)...)
	for _, gateway := range diagnosis.Gateways {
		for _, agent := range gateway.Agents {
			cells := make([]string, len(names))
			for _, setting := range present.ListSettings(agent, gateway.State.Resolver) {
				if i := slices.Index(names, setting.Name); i >= 0 {
					cells[i] = setting.Value
				}
			}
			w.printRow(append([]string{model.AgentID{Gateway: gateway.State.Label, Agent: agent.ID}.Label()}, cells...)...)
		}
	}
}

func (w whyOutput) printCallsAround(worst model.CallRef) {
	title := "Calls around the most expensive break"
	if !worst.Call().IsBreak() {
		title = "The first calls of the newest session"
	}
	w.startTable(title+" ("+markdownEscaper.Replace(worst.Session.Label())+")", "", "time (UTC)", "turn", "trigger", "model", "input", "cacheRead",
		"cacheWrite", "output", "tools", "cause", "origin")
	for i := max(worst.Index-callsBefore, 0); i < min(worst.Index+callsAfter+1, len(worst.Session.Calls)); i++ {
		ref := model.CallRef{Session: worst.Session, Index: i}
		call, pointer := ref.Call(), ""
		if ref == worst {
			pointer = "→"
		}
		w.printRow(pointer, call.Time.Time().UTC().Format(time.DateTime), fmt.Sprint(call.Turn), call.Trigger.String(), call.Model,
			fmt.Sprint(call.Input), fmt.Sprint(call.CacheRead), fmt.Sprint(call.CacheWrite),
			model.OptionalIf(!call.Flags.Has(model.OutputUnknown), call.Output).String(), present.FormatCallTools(ref), call.Cause.String(), call.Origin.String())
	}
}
