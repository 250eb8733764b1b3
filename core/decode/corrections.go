package decode

import (
	"bytes"
	"cmp"
	"time"

	"github.com/warmtop/warmtop/model"
)

// minCallTime precedes every model that OpenClaw has called.
var minCallTime = model.ToMillis(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))

// validateTimestamp returns messageTime, or storedAt if messageTime is implausible. A message may be much older
// than its line, since a rewrite stores it again.
func validateTimestamp(messageTime, storedAt model.Millis) (timestamp model.Millis, isCorrected bool) {
	if storedAt < minCallTime {
		storedAt = 0
	}
	if messageTime != 0 && (messageTime < minCallTime || storedAt != 0 && messageTime > storedAt.Add(model.Day)) {
		return storedAt, true
	}
	return cmp.Or(messageTime, storedAt), false
}

// subtractCachedInput corrects early releases, which included Gemini's cached tokens in the input and charged for
// them twice. It detects this from totalTokens, which counts those tokens once.
func (m *message) subtractCachedInput() (isCorrected bool) {
	u := &m.usage
	statedInput, read := u.counts[input], u.counts[cacheRead]
	if read == 0 || read > statedInput || u.overlaps[cacheRead] != separate || u.counts[statedTotal] != statedInput+u.counts[output] ||
		!bytes.Contains(m.model, []byte("gemini")) && !bytes.HasPrefix(m.api, []byte("google")) {
		return false
	}
	u.counts[input] -= read
	overcharge := u.cost.Input * float64(read) / float64(statedInput)
	u.cost.Input -= overcharge
	u.totalUSD = max(u.totalUSD-overcharge, 0)
	if overcharge == 0 {
		u.totalUSD = 0 // A total alone cannot be corrected, so the call is estimated.
	}
	return true
}

// markTurnSum sets TurnSum on a request whose prompt exceeds the context size that it reports.
func (u *usageFields) markTurnSum(request *model.Request) {
	if size := u.counts[contextSize]; size > 0 && request.Prompt() > size {
		request.Flags |= model.TurnSum
		request.ContextTokens = int32(size)
	}
}
