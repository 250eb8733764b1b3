package decode

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

var errNoTime = errors.New("a model call with no time")

// records lets RecordBuilder have both the fields of model.SessionRecords and a method called Records.
type records = model.SessionRecords

// RecordBuilder accumulates the records of one session, from OpenClaw's messages or from the rows of a
// runtime's log. It never modifies an item that Records has returned, since published results point at them.
type RecordBuilder struct {
	records
	// prompts are the configured heartbeat prompts.
	prompts []string
	// published counts, for each slice, the items of its current array that Records has returned.
	published struct{ requests, runs, quotas int }
	// contentReader and toolNames are buffers that are reused for each message.
	contentReader JSONReader
	toolNames     []string
}

// Records returns what has been decoded so far.
func (b *RecordBuilder) Records() []model.SessionRecords {
	b.publish()
	records := b.records
	records.DecoderState.Tools = append([]string(nil), b.DecoderState.Tools...) // The builder reuses that slice.
	return []model.SessionRecords{records}
}

func (b *RecordBuilder) publish() {
	b.published.requests, b.published.runs, b.published.quotas = len(b.Requests), len(b.Runs), len(b.Quotas)
}

// getMutableItem returns item i of list. It first copies the list if i is below publishedCount.
func getMutableItem[T any](list *[]T, publishedCount *int, i int) *T {
	if i < *publishedCount {
		*list, *publishedCount = slices.Clone(*list), 0
	}
	return &(*list)[i]
}

// UpdateTimeRange extends the session's time range to include timestamp.
func (b *RecordBuilder) UpdateTimeRange(timestamp model.Millis) {
	b.StartTime = cmp.Or(b.StartTime, timestamp)
	b.LastEventTime = max(b.LastEventTime, timestamp)
}

// addEvent appends event, and sets flag on the next request.
func (b *RecordBuilder) addEvent(flag model.Flags, event model.SessionEvent) {
	b.PendingFlags |= flag
	b.Events = append(b.Events, event)
	b.UpdateTimeRange(event.Time)
}

// AddResultSize records the size in bytes of a tool result for the last request.
func (b *RecordBuilder) AddResultSize(byteCount int) {
	if count := len(b.Requests); count > 0 {
		b.AddResult(&b.Requests[count-1], byteCount)
	}
}

// maxRatesSearched bounds the search in findOrAddRates, since a provider that reports its own costs can
// yield different rates for every call.
const maxRatesSearched = 16

// findOrAddRates returns the index of rates among the session's, appending it if necessary. A recorded
// rate that is zero is inherited from the model's previous entry. The strings in rates are not retained.
func (b *RecordBuilder) findOrAddRates(rates model.ModelRates) int32 {
	recorded, hasInherited := rates.RecordedRates, false
	for i := len(b.ModelRates) - 1; i >= max(len(b.ModelRates)-maxRatesSearched, 0); i-- {
		existing := &b.ModelRates[i]
		if existing.Model != rates.Model || existing.Provider != rates.Provider || existing.API != rates.API ||
			existing.Runtime != rates.Runtime || existing.Payer != rates.Payer {
			continue
		}
		if !hasInherited {
			recorded, hasInherited = recorded.Or(existing.RecordedRates), true
		}
		if areRatesEqual(recorded, existing.RecordedRates) {
			return int32(i)
		}
	}
	copyLabel := func(label string) string { return sanitize.Label(strings.Clone(label)) }
	b.ModelRates = append(b.ModelRates, model.ModelRates{
		Provider: copyLabel(rates.Provider), Model: copyLabel(rates.Model), API: copyLabel(rates.API),
		Runtime: copyLabel(rates.Runtime), Payer: rates.Payer, RecordedRates: recorded,
	})
	return int32(len(b.ModelRates) - 1)
}

// areRatesEqual compares rates with a tolerance for rounding in the recorded costs.
func areRatesEqual(a, b model.Rates) bool {
	isClose := func(x, y float64) bool { return math.Abs(x-y) <= 1e-9*x }
	return isClose(a.Input, b.Input) && isClose(a.Output, b.Output) && isClose(a.CacheRead, b.CacheRead) &&
		isClose(a.CacheWrite, b.CacheWrite)
}

// ComputeDurationMillis returns the milliseconds from start to end, clamped to the range of a request's duration.
func ComputeDurationMillis(start, end model.Millis) int32 {
	return int32(min(max(end-start, 0), math.MaxInt32))
}
