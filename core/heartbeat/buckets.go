package heartbeat

import (
	"time"

	"github.com/warmtop/warmtop/model"
)

// Bucket is one interval of a session's 24-hour chart.
type Bucket struct {
	// WarmRatio is the fraction of the interval in which the chat's cache was warm.
	WarmRatio                       float64
	HasChat, HasHeartbeat, HasBreak bool
}

// BucketDay divides the 24 hours before end into count buckets.
func BucketDay(session *model.Session, end model.Millis, count int) []Bucket {
	buckets, warmDurations := make([]Bucket, count), make([]time.Duration, count)
	start, width := end.Add(-model.Day), model.Day/time.Duration(count)
	getBucketIndex := func(timestamp model.Millis) int { return min(int(timestamp.Sub(start)/width), count-1) }
	coveredUntil := start
	// The longest TTL is one day, so older calls do not affect the chart.
	for _, call := range session.Calls[session.FindCallIndex(start.Add(-model.Day)):session.FindCallIndex(end+1)] {
		if call.Time >= start {
			bucket := &buckets[getBucketIndex(call.Time)]
			if call.Trigger == model.Heartbeat {
				bucket.HasHeartbeat = true
			} else {
				bucket.HasChat = true
				bucket.HasBreak = bucket.HasBreak || call.IsBreak()
			}
		}
		if !call.RefreshesChatCache {
			continue
		}
		for from, until := max(call.Time, coveredUntil), min(call.Time.Add(call.TTL.Duration()), end); from < until; from = coveredUntil {
			i := getBucketIndex(from)
			coveredUntil = min(until, max(start.Add(width*time.Duration(i+1)), from+1))
			warmDurations[i] += coveredUntil.Sub(from)
		}
	}
	for i := range buckets {
		buckets[i].WarmRatio = float64(warmDurations[i]) / float64(width)
	}
	return buckets
}
