package watcher

import "time"

// backoff computes retry delays that double from initialDelay up to maxDelay.
type backoff struct {
	initialDelay, maxDelay time.Duration
	// retryCount is the number of delays since the last reset.
	retryCount int
}

// nextDelay counts a retry and returns the delay before it.
func (b *backoff) nextDelay() time.Duration {
	const maxDoublings = 20
	b.retryCount++
	return min(b.initialDelay<<min(b.retryCount-1, maxDoublings), b.maxDelay)
}

// reset restarts the sequence after a success.
func (b *backoff) reset() { b.retryCount = 0 }
