package decode_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/warmtop/warmtop/model"
)

func TestTranscript_GeminiCachedInputCorrected(t *testing.T) {
	const cost = `"cost":{"input":0.02,"output":0.001,"cacheRead":0.0016,"total":0.0226}`
	for _, c := range []struct {
		model string
		total int
		input int64
		usd   float64
	}{{"gemini-3-pro", 10100, 2000, 0.0066}, {"gemini-3-pro", 18100, 10000, 0.0226}, {"other", 10100, 10000, 0.0226}} {
		line := formatReply(fmt.Sprintf(`{"input":10000,"output":100,"cacheRead":8000,"totalTokens":%d,%s}`, c.total, cost))
		actual := decodeTranscript(t, nil, strings.Replace(line, `"m"`, strconv.Quote(c.model), 1)).Requests[0]
		if actual.Input != c.input || math.Abs(actual.RecordedUSD-c.usd) > 1e-12 || actual.Flags.Has(model.CorrectedInput) != (c.input == 2000) {
			t.Errorf("request = %+v, expected %+v", actual, c)
		}
	}
}

func TestTranscript_PromptAboveContextIsTurnSum(t *testing.T) {
	for context, isSum := range map[int32]bool{30000: true, 90000: false} {
		actual := decodeTranscript(t, nil, formatReply(fmt.Sprintf(`{"input":10000,"cacheRead":80000,"contextUsage":{"promptTokens":%d}}`, context))).Requests[0]
		if actual.Flags.Has(model.TurnSum) != isSum || isSum && actual.ContextTokens != context || actual.Prompt() != 90000 {
			t.Errorf("with context %d: request = %+v, expected TurnSum %v", context, actual, isSum)
		}
	}
}

func formatTimedReply(messageTime, storedAt model.Millis) string {
	return fmt.Sprintf(`{"type":"message","timestamp":%q,"message":{"role":"assistant","responseId":"same","timestamp":%d,"usage":{"input":9}}}`, storedAt, int64(messageTime))
}

func TestTranscript_ImplausibleMessageTime(t *testing.T) {
	const storedAt = model.Millis(1_790_000_000_000)
	for messageTime, expected := range map[model.Millis]model.Millis{
		storedAt / 1000: storedAt, storedAt.Add(365 * model.Day): storedAt, storedAt.Add(time.Hour): storedAt.Add(time.Hour),
		storedAt.Add(-30 * model.Day): storedAt.Add(-30 * model.Day),
	} {
		if actual := decodeTranscript(t, nil, formatTimedReply(messageTime, storedAt)).Requests[0]; actual.Time != expected || actual.Flags.Has(model.CorrectedTime) != (messageTime != expected) {
			t.Errorf("message time %s: request time = %s, expected %s", messageTime, actual.Time, expected)
		}
	}
}

func TestTranscript_RepeatedResponseID(t *testing.T) {
	const first = model.Millis(1_790_000_000_000)
	later := first.Add(time.Hour)
	requests := decodeTranscript(t, nil, formatTimedReply(first, first), formatTimedReply(later, later), formatTimedReply(first, later)).Requests
	if requests[0].ID == requests[1].ID || requests[0].ID != requests[2].ID {
		t.Errorf("requests = %+v, expected only the first and third to share an ID", requests)
	}
}
