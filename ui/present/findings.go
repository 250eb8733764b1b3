package present

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/warmtop/warmtop/core/analysis/advise"
	"github.com/warmtop/warmtop/core/heartbeat"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

// ListAdviceFindings returns the findings that no setting addresses: heartbeat storms, and the others by
// descending cost.
func ListAdviceFindings(agents []*advise.AgentAdvice) (storms, others []model.Finding) {
	storms = []model.Finding{}
	for _, agent := range agents {
		label, heartbeats := agent.Label(), agent.Heartbeats
		if heartbeats.Storm != nil && agent.Withheld != advise.Idle {
			storms = append(storms, model.Finding{
				Code: "heartbeat-storm", Agent: label, USD: heartbeats.CostUSD, Tokens: heartbeats.Tokens,
				Summary: fmt.Sprintf("%s had a heartbeat storm: %d in the hour to %s. %s", label, heartbeats.Storm.Count,
					heartbeats.Storm.Until.Time().Format("Jan 2 15:04"), DescribeHeartbeatCost(agent)),
				Fix: describeStormFix(heartbeats),
			})
		}
		for _, origin := range agent.Origins {
			others = append(others, model.Finding{
				Code: origin.Name, Agent: label, USD: origin.USD, Tokens: origin.Tokens,
				Summary: fmt.Sprintf("%s lost %s in %s because %s.", label, format.Amount(origin.Amount), format.Plural(origin.BreakCount, "break"), DescribeOrigin(origin.Origin)),
				Fix:     "warmtop why has the evidence and the fix.",
			})
		}
		if agent.HistoryTokens >= longHistoryTokens && agent.Withheld != advise.Idle && agent.Withheld != advise.Free {
			others = append(others, model.Finding{
				Code: "long-chats", Agent: label,
				Summary: fmt.Sprintf("%s sends about %s tokens of earlier conversation with each call, so every miss is large.", label, format.Compact(agent.HistoryTokens)),
				Fix:     "Use /new when the subject changes, or /compact before a pause. warmtop context shows what fills the prompt.",
			})
		}
		if i := slices.IndexFunc(agent.SingleChanges, disablesHeartbeats); i >= 0 && heartbeats.Storm == nil && len(agent.Recommended.Steps) == 0 &&
			agent.SingleChanges[i].Saving.Value() >= minHeartbeatCostRatio*agent.Current.Cost.Value() {
			others = append(others, model.Finding{
				Code: "heartbeats", Agent: label, USD: heartbeats.CostUSD, Tokens: heartbeats.Tokens, Summary: label + ": " + DescribeHeartbeatCost(agent),
				Fix: "If they do no work that you need, run fewer or none. warmtop advise --all prices that.",
			})
		}
	}
	slices.SortStableFunc(others, func(a, b model.Finding) int {
		return cmp.Or(cmp.Compare(b.USD.Value, a.USD.Value), cmp.Compare(b.Tokens, a.Tokens))
	})
	return storms, others
}

// The thresholds of two findings: the heartbeats' fraction of an agent's cost, and the mean history size.
const (
	minHeartbeatCostRatio = 0.1
	longHistoryTokens     = 100_000
)

func disablesHeartbeats(option *advise.Option) bool {
	return option.Heartbeat == advise.Off && option.Steps[0].Setting == advise.HeartbeatInterval
}

func describeStormFix(heartbeats heartbeat.Summary) string {
	const wakeSources = "finished commands, cron jobs or hooks that keep waking the agent."
	if heartbeats.Config.Interval > 0 {
		return "They are set to " + model.FormatDuration(heartbeats.Config.Interval) + ", so the schedule is not the cause. Look for " + wakeSources
	}
	return "Check heartbeat.every (a bare number is minutes), and look for " + wakeSources
}

func (p Renderer) renderAdviceFindings(findings []model.Finding) (lines []string) {
	for _, finding := range findings {
		lines = append(lines, p.RenderFinding(finding, p.RenderCauseIcon(model.Unexplained))...)
	}
	return lines
}
