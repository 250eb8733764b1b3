package session_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/decode/codex"
	"github.com/warmtop/warmtop/core/decode/decodetest"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

func TestMergeQuotas_NewestReadings(t *testing.T) {
	reading := func(second, usedPercent int, limit string) string {
		return decodetest.FormatCodexRow(second, "event_msg", fmt.Sprintf(`"type":"token_count","rate_limits":{"limit_id":%q,"plan_type":"pro",`+
			`"primary":{"used_percent":%d,"window_minutes":300,"resets_at":%d},"secondary":null}`, limit, usedPercent, decodetest.AtSecond(3600).Time().Unix()))
	}
	older := decodetest.DecodeLog(t, codex.Runtime, decodetest.FormatCodexRow(1, "token_usage_record", `"usage":{"input_tokens":9}`), reading(10, 20, "codex"))
	newer := decodetest.DecodeLog(t, codex.Runtime, reading(20, 25, "codex"), reading(30, 50, "codex"), reading(40, 75, "spark"))
	decodetest.AssertEqual(t, "payer", older.ModelRates[0].Payer, model.PayerPlan)
	summary := func(timestamp model.Millis) (text string) {
		for _, quota := range session.MergeQuotas(session.MergeQuotas(nil, &newer.RuntimeMetadata, timestamp), &older.RuntimeMetadata, timestamp) {
			text += fmt.Sprintf("%s %s %v %v; ", quota.Name, quota.Label, quota.RemainingRatio, quota.SeenAt.Sub(decodetest.LogStartTime))
		}
		return text
	}
	decodetest.AssertEqual(t, "now", summary(0), "Codex 5h 0.5 30s; spark 5h 0.25 40s; ")
	decodetest.AssertEqual(t, "earlier", summary(decodetest.AtSecond(25)), "Codex 5h 0.75 20s; ")
	quota := session.MergeQuotas(nil, &older.RuntimeMetadata, 0)[0]
	decodetest.AssertEqual(t, "before the reset", quota.At(decodetest.LogStartTime.Add(time.Minute)).RemainingRatio, 0.8)
	decodetest.AssertEqual(t, "after the reset", quota.At(decodetest.LogStartTime.Add(time.Hour)).RemainingRatio, 1)
}
