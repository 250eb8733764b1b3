package model

// CharsPerToken converts a character count to an approximate token count.
const CharsPerToken = 4

// Usage counts the tokens of one call or of many. Input excludes cached tokens.
type Usage struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cacheRead"`
	CacheWrite int64 `json:"cacheWrite"`
}

// Prompt returns the total input tokens, cached or not.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// Cached returns the prompt tokens that were read from or written to the cache.
func (u Usage) Cached() int64 { return u.CacheRead + u.CacheWrite }

// Tokens returns the prompt plus the output.
func (u Usage) Tokens() int64 { return u.Prompt() + u.Output }

// HitRate returns the fraction of the prompt that was read from the cache.
func (u Usage) HitRate() Optional[float64] { return Ratio(u.CacheRead, u.Prompt()) }

// Add adds other's counts.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Output += other.Output
	u.CacheRead += other.CacheRead
	u.CacheWrite += other.CacheWrite
}

// Ratio returns part / total, which is unknown if total is not positive.
func Ratio[N int | int64 | float64](part, total N) Optional[float64] {
	if total <= 0 {
		return Optional[float64]{}
	}
	return Some(float64(part) / float64(total))
}
