package session

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/warmtop/warmtop/model"
)

// getUTCDay returns the value of model.DayDigest.Day for timestamp.
func getUTCDay(timestamp model.Millis) int32 {
	return int32(int64(timestamp) / model.Day.Milliseconds())
}

// addDigest adds digest to the element of digests for day, and keeps them sorted.
func addDigest(digests []model.DayDigest, day int32, digest uint64) []model.DayDigest {
	i := len(digests) - 1 // Records are nearly always in time order.
	if i < 0 || digests[i].Day != day {
		var exists bool
		if i, exists = slices.BinarySearchFunc(digests, day, func(other model.DayDigest, day int32) int { return cmp.Compare(other.Day, day) }); !exists {
			digests = slices.Insert(digests, i, model.DayDigest{Day: day})
		}
	}
	digests[i].Digest += digest
	return digests
}

func getFloatBits(value float64) int64 { return int64(math.Float64bits(value)) }

// digestRequests adds to digests the values of requests that can affect a count, a cost or a trigger.
func digestRequests(digests []model.DayDigest, requests []model.Request, modelRates []model.ModelRates) []model.DayDigest {
	ratesIndex, ratesHash := int32(-1), uint64(0)
	for i := range requests {
		r := &requests[i]
		if r.RatesIndex != ratesIndex {
			m := &modelRates[r.RatesIndex]
			rates := m.RecordedRates
			ratesIndex, ratesHash = r.RatesIndex, model.HashValues([]int64{
				int64(m.Payer), getFloatBits(rates.Input), getFloatBits(rates.Output), getFloatBits(rates.CacheRead), getFloatBits(rates.CacheWrite),
			}, m.Provider, m.Model, m.API, m.Runtime)
		}
		digests = addDigest(digests, getUTCDay(r.Time), model.HashValues([]int64{
			int64(r.Time), int64(r.ID), r.Input, r.Output, r.CacheRead, r.CacheWrite, getFloatBits(r.RecordedUSD), int64(r.CacheWrite1h),
			int64(r.ContextTokens), int64(r.DurationMillis), int64(ratesHash), int64(r.Flags), int64(r.Trigger),
		}))
	}
	return digests
}

// digestRunsAndEvents is digestRequests for the runs and events of records.
func digestRunsAndEvents(digests []model.DayDigest, records *model.SessionRecords) []model.DayDigest {
	for i := range records.Runs {
		r := &records.Runs[i]
		digests = addDigest(digests, getUTCDay(r.Start), model.HashValues([]int64{
			int64(r.Start), int64(r.End), int64(r.Retention), int64(r.Trigger), int64(r.Tools), int64(r.ToolNames), int64(r.System),
			int64(r.Prefix), int64(r.Suffix), int64(r.ToolCount), int64(r.SystemChars),
		}))
	}
	for _, event := range records.Events {
		digests = addDigest(digests, getUTCDay(event.Time), model.HashValues([]int64{int64(event.Time), int64(event.Kind)}))
	}
	return digests
}

// addDayDigests adds the digests of the session to digests. They also depend on its identity, which determines
// triggers and the owners of copied requests.
func (l *Descriptor) addDayDigests(digests []model.DayDigest) []model.DayDigest {
	identity := model.HashValues([]int64{int64(l.creationOrder())}, l.Gateway, l.Agent, l.ID, l.Key()) | 1
	for fragment := range l.AllFragments {
		for _, day := range fragment.DayDigests {
			digests = addDigest(digests, day.Day, day.Digest*identity)
		}
	}
	return digests
}

// CumulativeDigests holds, for each UTC day with records, a hash of all records up to its end.
type CumulativeDigests []model.DayDigest

// ComputeDigests returns the digests of all sessions and rollups.
func (c *Catalog) ComputeDigests() (digests CumulativeDigests) {
	for _, rollup := range c.Rollups {
		for _, day := range rollup.DayDigests {
			digests = addDigest(digests, day.Day, day.Digest)
		}
	}
	for _, descriptor := range slices.Backward(c.Sessions) {
		digests = descriptor.addDayDigests(digests)
	}
	for i := 1; i < len(digests); i++ {
		digests[i].Digest += digests[i-1].Digest
	}
	return digests
}

// GetStart returns a lower bound on the time of every record, or zero if there is none.
func (d CumulativeDigests) GetStart() model.Millis {
	if len(d) == 0 {
		return 0
	}
	return model.Millis(int64(d[0].Day) * model.Day.Milliseconds())
}

// maxTurnLength is the longest time by which the row of a runtime's turn is assumed to follow the calls that it
// annotates.
const maxTurnLength = time.Hour

// GetDigestBefore returns a hash of every record that can affect the classification of a call before until.
// isFinal is false if calls made at now would still change it.
func (d CumulativeDigests) GetDigestBefore(until, now model.Millis) (digest uint64, isFinal bool) {
	lastDay := getUTCDay(until.Add(maxTurnLength))
	if count := sort.Search(len(d), func(i int) bool { return d[i].Day > lastDay }); count > 0 {
		digest = d[count-1].Digest
	}
	return digest, lastDay < getUTCDay(now)
}
