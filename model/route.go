package model

import (
	"cmp"
	"time"
)

// Retention is OpenClaw's cacheRetention setting.
type Retention uint8

// The retentions. Unset means that no value is configured or recorded.
const (
	Unset Retention = iota
	None
	Short
	Long
)

var retentionNames = [...]string{"", "none", "short", "long"}

func (r Retention) String() string { return retentionNames[r] }

// ParseRetention accepts only the exact names, as OpenClaw does.
func ParseRetention(name string) Retention {
	for retention, candidate := range retentionNames {
		if name == candidate {
			return Retention(retention)
		}
	}
	return Unset
}

// Family groups routes whose caches have the same behavior.
type Family uint8

// The families.
const (
	OtherFamily Family = iota
	Anthropic          // Anthropic's own API and Vertex
	ClaudeHost         // Claude on other hosts, and endpoints that implement Anthropic's API
	OpenAI
	Gemini
	DeepSeek
)

// ChargesForRetention reports whether a one-hour write costs more than a five-minute one.
func (f Family) ChargesForRetention() bool { return f == Anthropic || f == ClaudeHost }

// Payer is the billing mode that a runtime's log records for a call.
type Payer uint8

// The payers.
const (
	PayerUnknown Payer = iota
	PayerKey
	PayerPlan
)

// SettingLevel identifies where a setting's value was defined.
type SettingLevel uint8

// The levels. All except ProviderDefault and OpenClawDefault are set by the user.
const (
	ProviderDefault SettingLevel = iota
	OpenClawDefault
	EnvironmentLevel
	GlobalLevel
	ModelLevel
	AgentLevel
	UserConfigLevel
)

// Route is a provider and model with one agent's settings resolved for it.
type Route struct {
	Provider, Model string
	API             string
	// Runtime is empty if OpenClaw makes the calls directly.
	Runtime         string
	Family          Family
	Retention       Retention
	RetentionSource string
	// IsTunable is false if cacheRetention has no effect on the route.
	IsTunable bool
	// ShortTTL, LongTTL and TTL are zero if the provider documents no TTL. TTL is the one in effect.
	ShortTTL, LongTTL, TTL   time.Duration
	TTLSource                string
	RetentionLevel, TTLLevel SettingLevel
	// HasTTLOverride marks a TTL from the user config or the environment, which a run's record omits.
	HasTTLOverride bool
	Price          Price
	// RejectedPrice is a configured price that was ignored because it is in the wrong unit.
	RejectedPrice Price
	// IsClaude is true for Anthropic's models on any host.
	IsClaude bool
	// IsLocal is true for an endpoint on this machine or network. IsFree is true if every rate is zero.
	IsLocal, IsFree bool
	// IsSubscription is true if a plan covers the calls. IsAssumedBilled is true if the billing mode is uncertain,
	// in which case costs are shown.
	IsSubscription, IsAssumedBilled bool
	AuthSource                      string
	ContextWindow                   int64
	MinCacheableTokens              int64

	// SupersededBy is the route under the current config, if this one has the settings of an earlier config.
	SupersededBy *Route
	// original is nil unless this is a redacted copy.
	original *Route
}

// Current returns the route with the settings that apply to the next call.
func (r *Route) Current() *Route { return cmp.Or(r.SupersededBy, r) }

// Name returns the provider/model key that OpenClaw's config uses.
func (r *Route) Name() string {
	if r.Provider == "" {
		return r.Model
	}
	return r.Provider + "/" + r.Model
}

// CopyForRedaction returns a copy of the route before redaction, whose Original is that route.
func (r *Route) CopyForRedaction() *Route {
	redacted := *r.Original()
	redacted.original = r.Original()
	return &redacted
}

// Original returns the route before redaction. It is for filters and lookups, never for output.
func (r *Route) Original() *Route { return cmp.Or(r.original, r) }

// IsSameModel reports whether r and other share a cache.
func (r *Route) IsSameModel(other *Route) bool {
	return r == other || r.Model == other.Model && r.Provider == other.Provider
}

// HasLongWritePrice reports whether a one-hour write costs twice the input rate. Other models behind Anthropic's
// API have a single write price.
func (r *Route) HasLongWritePrice() bool { return r.Family == Anthropic || r.IsClaude }

// IsCachingDisabled reports whether retention disables caching on the route.
func (r *Route) IsCachingDisabled(retention Retention) bool {
	return retention == None && r.Family.ChargesForRetention()
}

// GetTTL returns the TTL that the provider documents for retention, or zero.
func (r *Route) GetTTL(retention Retention) time.Duration {
	if retention == Long {
		return r.LongTTL
	}
	return r.ShortTTL
}

// CachingMode is the caching behavior observed on a route.
type CachingMode uint8

// The caching modes.
const (
	NoCaching CachingMode = iota
	Automatic
	ReportsWrites
)
