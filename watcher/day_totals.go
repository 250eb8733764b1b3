package watcher

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/warmtop/warmtop/core/analysis/report"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

// storedDay is the totals of a day, and the digest of the records from which they were computed.
type storedDay struct {
	report.DayTotals
	Digest uint64
}

// dayTotalsPlan divides the whole days of a period into those with valid stored totals and the others.
type dayTotalsPlan struct {
	path        string
	fingerprint uint64
	digests     session.CumulativeDigests
	now         model.Millis
	// stored holds every valid day in the file, by its start.
	stored map[model.Millis]storedDay
	// valid is the longest run of stored days in the period. missing are the days to compute from calls.
	valid   report.DayRange
	missing []report.DayTotals
}

// planDayTotals returns the plan for filter. It has no days if totals cannot be stored.
func (r *reader) planDayTotals(filter query.Filter) *dayTotalsPlan {
	plan := &dayTotalsPlan{now: r.Now(), stored: map[model.Millis]storedDay{}}
	if r.stream != nil || r.Session.At != 0 || r.CacheDir == "" || filter.Until != 0 && filter.Until.Sub(filter.Since) < 23*time.Hour {
		return plan
	}
	plan.path = r.getCachePath(dayTotalsSuffix, r.describeInputs(), string(r.Session.CostMode), r.Env["TZ"])
	plan.fingerprint, plan.digests = r.hashPricingInputs(), r.catalog.ComputeDigests()
	var days []storedDay
	readCacheFile(plan.path, plan.fingerprint, &days)
	for _, day := range days {
		if digest, _ := plan.digests.GetDigestBefore(day.End, plan.now); digest == day.Digest {
			plan.stored[day.Start] = day
		}
	}
	var run report.DayRange
	for period := range plan.iterateDays(filter) {
		if day := plan.stored[period.Start]; day.Period != period {
			run = nil
		} else if run = append(run, day.DayTotals); len(run) > len(plan.valid) {
			plan.valid = run
		}
	}
	for period := range plan.iterateDays(filter) {
		if filter.Agent == "" && plan.stored[period.Start].Period != period {
			plan.missing = append(plan.missing, report.DayTotals{Period: period})
		}
	}
	return plan
}

// iterateDays yields the whole days in the period of filter, from the first record, that new calls cannot affect.
func (p *dayTotalsPlan) iterateDays(filter query.Filter) iter.Seq[query.Period] {
	return func(yield func(query.Period) bool) {
		for day := query.GetDay(max(filter.Since, p.digests.GetStart())); len(p.digests) > 0 && filter.Covers(day.End-1); day = query.GetDay(day.End) {
			if _, isFinal := p.digests.GetDigestBefore(day.End, p.now); !isFinal || day.Start >= filter.Since && !yield(day) {
				return
			}
		}
	}
}

// listUncovered returns the parts of the period of filter that have records and no valid totals.
func (p *dayTotalsPlan) listUncovered(filter query.Filter) []query.Filter {
	return slices.DeleteFunc(p.valid.Subtract(filter), func(part query.Filter) bool { return part.Until != 0 && part.Until <= p.digests.GetStart() })
}

// save stores the missing days, once all their sessions have been added to them.
func (p *dayTotalsPlan) save() {
	for _, day := range p.missing {
		digest, _ := p.digests.GetDigestBefore(day.End, p.now)
		p.stored[day.Start] = storedDay{day, digest}
	}
	if days := slices.Collect(maps.Values(p.stored)); len(p.missing) > 0 && len(p.digests) >= minCachedItems {
		writeCacheFile(p.path, p.fingerprint, &days)
	}
}

// hashPricingInputs returns a hash of everything, other than the records, that a day's totals depend on.
func (r *reader) hashPricingInputs() uint64 {
	inputs := []string{fmt.Sprint(r.UserConfig.Prices, r.UserConfig.TTLs, r.UserConfig.Billing)}
	for _, g := range r.gateways {
		inputs = append(inputs, g.config.Fingerprint(), fmt.Sprint(
			xxhash.Sum64(g.shared.Catalog), g.Resolver.Release, g.Resolver.UsesSQLite, g.Resolver.SettingHistory, g.listSettings(),
		))
	}
	return model.HashValues(nil, inputs...)
}
