package decode

import (
	"regexp"
	"sync"

	"github.com/warmtop/warmtop/model"
)

// skipCodePattern extracts a reason code from a job's last error, which can also be arbitrary text.
var skipCodePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:heartbeat skipped: )?([a-z]+(?:-[a-z]+){0,4})$`)
})

// DecodeSchedule decodes a cron job's state_json.
func DecodeSchedule(state []byte) (schedule model.Schedule, err error) {
	var r JSONReader
	var status, reason string
	var consecutiveSkips int64
	err = r.ReadDocument(state, func(key []byte) {
		switch string(key) {
		case "nextRunAtMs":
			schedule.NextRunAt = r.ReadTimestamp()
		case "lastRunAtMs":
			schedule.LastRunAt = r.ReadTimestamp()
		case "lastRunStatus":
			status = r.ReadLabel()
		case "lastError":
			reason = r.ReadLabel()
		case "consecutiveSkipped":
			consecutiveSkips = r.ReadCount()
		default:
			r.Skip()
		}
	})
	if status == "skipped" {
		schedule.SkipCount = int(max(consecutiveSkips, 1))
		if match := skipCodePattern().FindStringSubmatch(reason); match != nil {
			schedule.SkipReason = match[1]
		}
	}
	return schedule, err
}
