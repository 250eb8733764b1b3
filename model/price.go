package model

import "cmp"

// Multiples of the input rate that Anthropic charges.
const (
	ShortWriteFactor = 1.25
	LongWriteFactor  = 2.0
	ReadFactor       = 0.1
)

const million = 1e6

// Rates are US dollars per million tokens. Zero means unknown.
type Rates struct {
	Input      float64 `json:"input" yaml:"input"`
	Output     float64 `json:"output" yaml:"output"`
	CacheRead  float64 `json:"cacheRead" yaml:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite" yaml:"cacheWrite"`
}

// IsKnown reports whether any rate is set.
func (r Rates) IsKnown() bool { return r != Rates{} }

// Or fills each unknown rate from fallback.
func (r Rates) Or(fallback Rates) Rates {
	return Rates{
		Input: cmp.Or(r.Input, fallback.Input), Output: cmp.Or(r.Output, fallback.Output),
		CacheRead: cmp.Or(r.CacheRead, fallback.CacheRead), CacheWrite: cmp.Or(r.CacheWrite, fallback.CacheWrite),
	}
}

// EffectiveWriteRate returns the rate for cache writes, which is the input rate if there is no write rate.
func (r Rates) EffectiveWriteRate() float64 { return cmp.Or(r.CacheWrite, r.Input) }

// ComputeCost returns the cost of each token type in u.
func (r Rates) ComputeCost(u Usage) CostBreakdown {
	return CostBreakdown{
		ComputeUSD(u.Input, r.Input), ComputeUSD(u.Output, r.Output), ComputeUSD(u.CacheRead, r.CacheRead),
		ComputeUSD(u.CacheWrite, r.EffectiveWriteRate()),
	}
}

// GetWriteRate returns the USD per million tokens written under retention.
func (b *Billing) GetWriteRate(retention Retention) float64 {
	switch {
	case b.IsCachingDisabled(retention):
		return b.Rates.Input
	case retention == Long && b.HasLongWritePrice():
		return LongWriteFactor * b.Rates.Input
	}
	return b.Rates.EffectiveWriteRate()
}

// IsTurnSum reports whether request totals a turn's calls. Its prompt is then not a context size, and determines
// no price tier or break.
func (r *Route) IsTurnSum(request *Request) bool {
	return request.Flags.Has(TurnSum) || r.ContextWindow > 0 && request.Prompt() > 2*r.ContextWindow
}

// The range of plausible rates, in USD per million tokens.
const (
	minPlausibleRate = 0.001
	maxPlausibleRate = 1000
)

// maxCostErrorFactor is the factor by which a plausible cost can differ from the list price.
const maxCostErrorFactor = 100

// IsPlausibleCost reports whether usage can cost usd, according to listRates or, if those are unknown, the range
// of all rates.
func IsPlausibleCost(usd float64, usage Usage, listRates Rates) bool {
	if usage.Tokens() == 0 {
		return true
	}
	if listCost := listRates.ComputeCost(usage).Total(); listCost > 0 && listRates.Input > 0 {
		return usd >= listCost/maxCostErrorFactor && usd <= listCost*maxCostErrorFactor
	}
	rate := ComputeRate(usd, usage.Tokens())
	return rate >= minPlausibleRate && rate <= maxPlausibleRate
}

// ComputeUSD returns the cost of tokens at rate, in USD per million.
func ComputeUSD(tokens int64, rate float64) float64 { return float64(tokens) * rate / million }

// ComputeRate returns the USD per million at which tokens cost costUSD, or zero.
func ComputeRate(costUSD float64, tokens int64) float64 {
	if tokens <= 0 || costUSD <= 0 {
		return 0
	}
	return costUSD / float64(tokens) * million
}

// CostBreakdown is a cost in USD for each token type.
type CostBreakdown struct {
	Input, Output, CacheRead, CacheWrite float64
}

// Total returns the sum of the four costs.
func (b CostBreakdown) Total() float64 { return b.Input + b.Output + b.CacheRead + b.CacheWrite }

// Add adds other, multiplied by factor.
func (b *CostBreakdown) Add(other CostBreakdown, factor float64) {
	b.Input += factor * other.Input
	b.Output += factor * other.Output
	b.CacheRead += factor * other.CacheRead
	b.CacheWrite += factor * other.CacheWrite
}

// Tier is the price of calls whose prompt has at least From tokens.
type Tier struct {
	MinPromptTokens int64
	Rates           Rates
}

// Price is a model's list price and its source.
type Price struct {
	Rates  Rates
	Tiers  []Tier // ascending
	Source string
}

// IsKnown reports whether the price has any rate.
func (p Price) IsKnown() bool { return p.Rates.IsKnown() || len(p.Tiers) > 0 }

// GetRates returns the rates for a prompt of promptTokens. One tier applies to the entire call.
func (p Price) GetRates(promptTokens int64) Rates {
	rates := p.Rates
	for _, tier := range p.Tiers {
		if promptTokens >= tier.MinPromptTokens {
			rates = tier.Rates
		}
	}
	return rates
}
