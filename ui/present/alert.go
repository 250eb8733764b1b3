package present

import (
	"fmt"

	"github.com/warmtop/warmtop/core/analysis/alert"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/format"
)

// DescribeAlert returns one line with the subject and the event of an alert, starting with a break's origin.
func DescribeAlert(fired alert.Alert) string {
	switch {
	case fired.Session != nil:
		return fired.Session.Name() + ": " + describeAlertEvent(fired)
	case fired.Agent.Agent != "":
		return fired.Agent.Label() + ": " + describeAlertEvent(fired)
	}
	return describeAlertEvent(fired)
}

func describeAlertEvent(fired alert.Alert) string {
	breakRef := model.CallRef{Session: fired.Session, Index: fired.BreakIndex}
	amount := format.CostOrTokens(fired.USD, fired.Tokens.Value)
	switch fired.Kind {
	case alert.CostlyBreak:
		return fmt.Sprintf("%s; the break lost %s", DescribeBreak(breakRef), amount)
	case alert.RepeatedBreaks:
		return fmt.Sprintf("%s; %s in %s lost %s", DescribeBreak(breakRef), format.Plural(fired.Count, "break"), model.FormatDuration(fired.Duration), amount)
	case alert.Expiring:
		text := fmt.Sprintf("%s cached tokens expire in %s", format.Compact(fired.Tokens.Value), model.FormatDuration(fired.Duration))
		if fired.USD.Known {
			text += ", then the next call costs " + amount + " more"
		}
		return text
	case alert.Storm:
		return fmt.Sprintf("%d heartbeats in the last hour", fired.Count)
	case alert.ContextFull:
		return fmt.Sprintf("the context is %s full; /compact while the cache is warm", format.Percent(fired.ContextRatio))
	case alert.OverBudget:
		return fmt.Sprintf("%s spent today, above the budget of %s", amount, format.USD(fired.LimitUSD))
	case alert.SpendSpike:
		return fmt.Sprintf("%s spent in the last hour; a usual hour costs %s", amount, format.USD(fired.LimitUSD))
	}
	return string(fired.Kind)
}
