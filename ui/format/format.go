// Package format formats numbers, durations, money and model names for display.
package format

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/warmtop/warmtop/model"
)

// Count formats n with thousands separators.
func Count[N int | int32 | int64](n N) string { return humanize.Comma(int64(n)) }

// Compact formats n in at most five characters, such as 48k or 1.2M.
func Compact[N int | int32 | int64](n N) string {
	if n < 1000 {
		return strconv.FormatInt(int64(n), 10)
	}
	value, unit := float64(n)/1000, 0
	for ; value >= 999.5 && unit < 3; unit++ {
		value /= 1000
	}
	decimals := 0
	if value < 9.95 && math.Round(value*10) != math.Round(value)*10 {
		decimals = 1
	}
	return fmt.Sprintf("%.*f%c", decimals, value, "kMBT"[unit])
}

// USD formats amount with enough digits that a non-zero cost never appears as zero.
func USD(amount float64) string {
	switch size := math.Abs(amount); {
	case amount < 0:
		return "-" + USD(size)
	case size >= 1000:
		return "$" + Count(int64(math.Round(size)))
	case size == 0 || size >= 0.0095:
		return fmt.Sprintf("$%.2f", size)
	case size >= 0.0005:
		return fmt.Sprintf("$%.3f", size)
	default:
		return "<$.001"
	}
}

// Percent formats ratio, from 0 to 1, as a whole percentage.
func Percent(ratio float64) string { return fmt.Sprintf("%.0f%%", ratio*100) }

// Plural formats n followed by noun, in the plural unless n is 1.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// Optional formats value with formatValue, or returns model.Unknown.
func Optional[T comparable](value model.Optional[T], formatValue func(T) string) string {
	if !value.Known {
		return model.Unknown
	}
	return formatValue(value.Value)
}

// CostOrTokens formats usd if it is known, and otherwise tokens.
func CostOrTokens(usd model.Optional[float64], tokens int64) string {
	if usd.Known {
		return USD(usd.Value)
	}
	return Compact(tokens) + " tokens"
}

// Age formats age in a single unit.
func Age(age time.Duration) string {
	for _, unit := range []time.Duration{model.Day, time.Hour, time.Minute} {
		if age >= 2*unit || age >= unit && unit == time.Minute {
			return model.FormatDuration(age.Truncate(unit))
		}
	}
	return model.FormatDuration(max(age, 0).Truncate(time.Second))
}

// Amount formats amount with its unit, so that full-price tokens are not mistaken for a token count.
func Amount(amount model.Amount) string {
	if amount.USD.Known {
		return USD(amount.USD.Value)
	}
	return Compact(amount.Tokens) + " full-price tokens"
}

// OptionalUSD formats amount, which may be unknown.
func OptionalUSD(amount model.Optional[float64]) string {
	return Optional(amount, USD)
}

// Estimate formats amount, with "~" if isEstimate is true.
func Estimate(amount model.Optional[float64], isEstimate bool) string {
	if amount.Known && isEstimate {
		return "~" + OptionalUSD(amount)
	}
	return OptionalUSD(amount)
}

// OptionalPercent formats ratio, which may be unknown.
func OptionalPercent(ratio model.Optional[float64]) string {
	return Optional(ratio, Percent)
}

// OptionalCount formats count, which may be unknown, with all its digits.
func OptionalCount(count model.Optional[int64]) string {
	return Optional(count, Count)
}

// OptionalCompact formats count, which may be unknown, in at most five characters.
func OptionalCompact(count model.Optional[int64]) string {
	return Optional(count, Compact)
}

// Countdown formats remaining as minutes:seconds, or as a duration above one hour.
func Countdown(remaining time.Duration) string {
	seconds := int((max(remaining, 0) + time.Second - 1) / time.Second)
	if seconds > 3600 {
		return model.FormatDuration(remaining.Truncate(time.Minute))
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// ModelName returns id without the prefixes that providers, routers and Bedrock add.
func ModelName(id string) string {
	return id[max(strings.LastIndex(id, "/")+1, strings.Index(id, "claude-")):]
}
