package demo

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/warmtop/warmtop/model"
)

func hashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// promptSegment is one part of a prompt. A cache entry can end only where isBreakpoint is set.
type promptSegment struct {
	content      string
	tokens       int64
	isBreakpoint bool
}

// prefixCache simulates Anthropic's prompt cache. It maps the hash of each cached prefix to its expiry time.
type prefixCache map[string]model.Millis

// uncachedTailTokens is the number of tokens after the last breakpoint of each prompt.
const uncachedTailTokens = 12

// serveRequest returns the usage of prompt, and caches it for ttl. A zero ttl disables caching.
func (p prefixCache) serveRequest(prompt []promptSegment, now model.Millis, ttl time.Duration) (usage model.Usage) {
	var prefix string
	var total int64
	for _, segment := range prompt {
		prefix = hashText(prefix + segment.content)
		total += segment.tokens
		isCached := p[prefix] >= now
		if isCached && ttl > 0 {
			usage.CacheRead = total
		}
		if (segment.isBreakpoint || isCached) && ttl > 0 {
			p[prefix] = now.Add(ttl)
		}
	}
	usage.Input = uncachedTailTokens
	if ttl == 0 {
		usage.Input += total
	} else {
		usage.CacheWrite = total - usage.CacheRead
	}
	return usage
}

var prices = map[string]model.Rates{
	Opus:   {Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
	Sonnet: {Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75},
}
