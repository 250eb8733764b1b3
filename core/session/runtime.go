package session

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/decode/claudecode"
	"github.com/warmtop/warmtop/core/decode/codex"
	"github.com/warmtop/warmtop/model"
)

// Runtimes lists the supported external runtimes.
var Runtimes = []*decode.Runtime{
	codex.Runtime,
	claudecode.Runtime,
}

// FindRuntime returns the runtime called name, or nil.
func FindRuntime(name string) *decode.Runtime {
	for _, runtime := range Runtimes {
		if runtime.Name == name {
			return runtime
		}
	}
	return nil
}

// NewLogDecoder returns a decoder for a log of runtime that resumes from previous.
func NewLogDecoder(runtime string, previous []model.SessionRecords, prompts []string) decode.Decoder {
	return FindRuntime(runtime).NewDecoder(previous, prompts)
}

// SelectNewestReadings returns the last reading of each usage window up to until, or up to the present if until is
// zero.
func SelectNewestReadings(readings []model.QuotaReading, until model.Millis) (newest []model.QuotaReading) {
	for _, reading := range slices.Backward(readings) {
		sameWindow := func(later model.QuotaReading) bool { return reading.IsSameWindow(&later) }
		if (until == 0 || reading.Time <= until) && !slices.ContainsFunc(newest, sameWindow) {
			newest = append(newest, reading)
		}
	}
	return newest
}

// MergeQuotas returns the newest reading of each usage window among quotas and the readings of log up to until.
func MergeQuotas(quotas []model.Quota, log *model.RuntimeMetadata, until model.Millis) []model.Quota {
	newest := SelectNewestReadings(log.Quotas, until)
	quotas = slices.Clone(quotas)
	for _, reading := range newest {
		quotas = append(quotas, model.Quota{
			Provider:       reading.Provider,
			Name:           cmp.Or(reading.Limit, strings.ToUpper(log.Runtime[:1])+log.Runtime[1:]),
			Label:          formatWindowLabel(reading),
			RemainingRatio: (100 - reading.UsedPercent) / 100,
			ResetAt:        reading.ResetAt,
			SeenAt:         reading.Time,
		})
	}
	return selectNewestQuotas(quotas)
}

// selectNewestQuotas sorts quotas in place, and returns the newest reading of each window.
func selectNewestQuotas(quotas []model.Quota) []model.Quota {
	byWindow := func(a, b model.Quota) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Label, b.Label)) }
	slices.SortFunc(quotas, func(a, b model.Quota) int {
		return cmp.Or(byWindow(a, b), cmp.Compare(b.SeenAt, a.SeenAt), cmp.Compare(a.RemainingRatio, b.RemainingRatio))
	})
	return slices.CompactFunc(quotas, func(a, b model.Quota) bool { return byWindow(a, b) == 0 })
}

// formatWindowLabel labels a window as OpenClaw's usage report does.
func formatWindowLabel(reading model.QuotaReading) string {
	switch length := reading.Length.Round(time.Hour); length {
	case 7 * model.Day:
		return "Week"
	case model.Day:
		return "Day"
	default:
		return model.FormatDuration(cmp.Or(length, reading.Length))
	}
}
