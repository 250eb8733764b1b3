package codex

import (
	"bytes"
	"cmp"
	"time"

	"github.com/warmtop/warmtop/model"
)

// rateLimits is the most recently read rate_limits value.
type rateLimits struct {
	// text is the payload from the rate_limits key to its end, which the next row usually repeats.
	text     []byte
	id, name string
	readings []model.QuotaReading
	isOnPlan bool
}

// readRateLimits reads a rate_limits value, and caches the end of the payload for hasRepeatedLimits.
func (d *rolloutDecoder) readRateLimits() {
	d.row.hasLimits = true
	d.limits = rateLimits{text: d.limits.text[:0], readings: d.limits.readings[:0]}
	d.json.ReadObject(d.readLimitField)
	if start := bytes.Index(d.envelope.payload, []byte(`"rate_limits":`)); start >= 0 && !d.json.HasFailed() {
		d.limits.text = append(d.limits.text, d.envelope.payload[start:]...)
	}
}

// hasRepeatedLimits reports whether the payload ends with the same rate_limits as the previous one.
func (d *rolloutDecoder) hasRepeatedLimits() bool {
	return len(d.limits.text) > 0 && bytes.HasSuffix(d.envelope.payload, d.limits.text)
}

func (d *rolloutDecoder) readLimitField(key []byte) {
	j, l := &d.json, &d.limits
	switch string(key) {
	case "limit_id":
		l.id = j.ReadLabel()
	case "limit_name":
		l.name = j.ReadLabel()
	case "plan_type":
		l.isOnPlan = len(j.ReadBytes()) > 0
	case "primary", "secondary":
		if reading, ok := d.readWindow(); ok {
			l.readings = append(l.readings, reading)
		}
	default:
		j.Skip()
	}
}

func (d *rolloutDecoder) readWindow() (reading model.QuotaReading, ok bool) {
	const maxWindowMinutes = 366 * 24 * 60
	j := &d.json
	j.ReadObject(func(key []byte) {
		switch string(key) {
		case "used_percent":
			reading.UsedPercent, ok = j.ReadNumber()
			reading.UsedPercent = min(max(reading.UsedPercent, 0), 100)
		case "window_minutes":
			reading.Length = time.Duration(min(j.ReadCount(), maxWindowMinutes)) * time.Minute
		case "resets_at":
			reading.ResetAt = j.ReadEpochSeconds()
		default:
			j.Skip()
		}
	})
	return reading, ok && reading.Length > 0
}

func (d *rolloutDecoder) applyLimits() {
	l, readAt := &d.limits, d.parseTime()
	for _, reading := range l.readings {
		reading.Time = readAt
		if l.id != model.Codex {
			reading.Limit = cmp.Or(l.name, l.id)
		}
		d.AddQuota(reading)
	}
	if l.isOnPlan {
		d.SetPayer(model.PayerPlan)
	}
}
