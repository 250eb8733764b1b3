package present

import (
	"fmt"

	"github.com/warmtop/warmtop/core/analysis/check"
	"github.com/warmtop/warmtop/ui/format"
)

// FormatExactPercent formats ratio as a percentage with one decimal.
func FormatExactPercent(ratio float64) string { return fmt.Sprintf("%.1f%%", 100*ratio) }

// ListCheckReasons returns the reasons that result did not pass.
func ListCheckReasons(result *check.Result) []string {
	reasons := []string{}
	addReasonIf := func(condition bool, format string, values ...any) {
		if condition {
			reasons = append(reasons, fmt.Sprintf(format, values...))
		}
	}
	for _, row := range result.Rows {
		if row.Kind == check.Off {
			addReasonIf(row.IsViolation(), "%s has caching off, yet a call cached %s tokens", row.Provider, format.Count(row.ReusedTokens))
		} else {
			addReasonIf(row.IsViolation(), "%s reused %s in %s calls, below the floor of %s",
				row.Provider, FormatExactPercent(row.Rate.Value), row.Kind, FormatExactPercent(row.Floor.Value))
		}
	}
	addReasonIf(result.ExceedsWasteLimit(), "breaks wasted %s, above the cap of %s", format.USD(result.WastedUSD.Value), format.USD(result.MaxWasteUSD.Value))
	addReasonIf(result.CallCount == 0, "there are no calls to check")
	addReasonIf(!result.IsComplete, "some usage could not be read")
	addReasonIf(result.UnclassifiedCount > 0, "%s of %s could not be judged, because usage is missing",
		format.Count(result.UnclassifiedCount), format.Plural(result.CallCount, "call"))
	addReasonIf(result.UncachedCount > 0, "%s repeated a prompt on a model that reports no caching", format.Plural(result.UncachedCount, "call"))
	addReasonIf(result.CallCount > 0 && len(result.Rows)+result.UnclassifiedCount+result.UncachedCount == 0,
		"no call repeated a prompt before it expired, so there was nothing to judge")
	addReasonIf(result.CallCount > 0 && result.IsWasteLimitUnchecked(), "the dollars wasted are unknown, so the cap cannot be checked")
	return reasons
}
