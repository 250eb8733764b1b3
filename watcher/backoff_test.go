package watcher

import (
	"slices"
	"testing"
	"time"
)

func TestBackoff_DoublesUpToMaxAndResets(t *testing.T) {
	backoff := backoff{initialDelay: 8 * time.Millisecond, maxDelay: time.Second}
	// 100 doublings would overflow an uncapped delay.
	expected := append([]int64{8, 16, 32, 64, 128, 256, 512}, slices.Repeat([]int64{1000}, 93)...)
	for resetCount := range 2 {
		var actual []int64
		for range expected {
			actual = append(actual, backoff.nextDelay().Milliseconds())
		}
		if !slices.Equal(actual, expected) || backoff.retryCount != len(expected) {
			t.Errorf("after %d resets: delays = %v ms, retryCount = %d, expected %v ms and %d", resetCount, actual, backoff.retryCount, expected, len(expected))
		}
		backoff.reset()
	}
}
