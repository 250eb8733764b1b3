package compare

import (
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// valueSpan is a sequence of calls that show one value of a setting.
type valueSpan struct {
	value               string
	firstTime, lastTime model.Millis
	count               int
	// sample is the newest call that showed value.
	sample *timeline.Call
}

// changeDetector follows one setting through an agent's calls. A value is established by a long enough span, and
// replaces the previous value only if that does not recur within minAbsence. This distinguishes a change from a
// fallback, a skipped heartbeat or two interleaved sessions.
type changeDetector struct {
	// A span is established by minCount observations over at least minDuration.
	minCount    int
	minDuration time.Duration
	// minAbsence is the time for which the previous value must not recur.
	minAbsence time.Duration
	spans      []valueSpan
}

func (d *changeDetector) observeValue(timestamp model.Millis, value string, call *timeline.Call) {
	if last := len(d.spans) - 1; last >= 0 && d.spans[last].value != value && !d.isEstablished(d.spans[last]) {
		d.spans = d.spans[:last]
	}
	if len(d.spans) == 0 || d.spans[len(d.spans)-1].value != value {
		d.spans = append(d.spans, valueSpan{value: value, firstTime: timestamp})
	}
	current := &d.spans[len(d.spans)-1]
	current.lastTime = timestamp
	current.count++
	current.sample = call
}

func (d *changeDetector) isEstablished(span valueSpan) bool {
	return span.count >= d.minCount && span.lastTime.Sub(span.firstTime) >= d.minDuration
}

// listSpans returns the established values, oldest first. end is the time of the agent's newest call.
func (d *changeDetector) listSpans(end model.Millis) (established []valueSpan) {
	spans := d.spans
	if len(spans) > 0 && !d.isEstablished(spans[len(spans)-1]) {
		spans = spans[:len(spans)-1]
	}
	lastSeen := map[string]model.Millis{}
	for i, span := range spans {
		// If the two values alternate, the previous one must never recur.
		isAlternating := span.firstTime.Sub(lastSeen[span.value]) < d.minAbsence
		isPreviousValue := func(next valueSpan) bool {
			return next.value == established[len(established)-1].value && (isAlternating || next.firstTime.Sub(span.firstTime) <= d.minAbsence)
		}
		switch {
		case len(established) > 0 && isPreviousValue(span):
			established[len(established)-1].sample = span.sample
		case len(established) > 0 && (slices.ContainsFunc(spans[i:], isPreviousValue) || isAlternating && end.Sub(span.firstTime) < d.minAbsence):
		default:
			established = append(established, span)
		}
		lastSeen[span.value] = span.lastTime
	}
	return established
}
