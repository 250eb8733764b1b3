package check

import (
	"slices"

	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
)

const (
	// Off is the Row.Kind of calls that were made with caching disabled.
	Off         = "off"
	claudeFloor = 0.97
	// maxTokensWhenOff is the number of cached tokens that a call may report with caching disabled.
	maxTokensWhenOff = 32
)

var automaticFloors = map[string]float64{"stable": 0.90, "tool": 0.85, "image": 0.82, "mcp": 0.85}

// Row holds one provider's repeated calls of one kind.
type Row struct {
	Provider  string `json:"provider"`
	Kind      string `json:"lane"`
	CallCount int    `json:"calls"`
	// ReusedTokens is the part of ReusableTokens that was read. For the kind Off, it is the maximum that one call
	// cached.
	ReusableTokens int64                   `json:"reusable"`
	ReusedTokens   int64                   `json:"reused"`
	Rate           model.Optional[float64] `json:"rate"`
	Floor          model.Optional[float64] `json:"floor"`
	Outcome        Outcome                 `json:"outcome"`

	// isClaude separates Claude rows from the provider's other models, which have lower floors.
	isClaude bool
}

// IsViolation reports whether the row is below its floor, or cached with caching disabled.
func (r *Row) IsViolation() bool {
	return r.Rate.Value < r.Floor.Value || r.Kind == Off && r.ReusedTokens > maxTokensWhenOff
}

// providerStats accumulates one provider's calls.
type providerStats struct {
	// originalName is name before redaction.
	name, originalName                          string
	rows                                        []*Row
	callCount, unclassifiedCount, uncachedCount int
}

func (p *providerStats) addUnclassified() {
	p.callCount++
	p.unclassifiedCount++
}

func (p *providerStats) addCall(ref model.CallRef) {
	call := ref.Call()
	if !call.IsSingleRequest() || !call.IsClassified && call.Cause != model.ColdStart {
		p.addUnclassified()
		return
	}
	p.callCount++
	if call.IsCachingDisabled(call.TTL.Retention) {
		row := p.getRow(Off, false)
		row.CallCount++
		row.ReusedTokens = max(row.ReusedTokens, call.CacheRead, call.CacheWrite)
		return
	}
	reusable := countReusableTokens(ref)
	isClaude := call.HasLongWritePrice()
	switch {
	case reusable == 0:
	case call.ReusableTokens == 0 && !isClaude:
		if call.Caching == model.NoCaching {
			p.uncachedCount++
		}
	default:
		row := p.getRow(getCallKind(call), isClaude)
		row.CallCount++
		row.ReusableTokens += reusable
		row.ReusedTokens += min(call.CacheRead, reusable)
	}
}

// countReusableTokens returns the tokens that a call could have read if the previous call had cached its prompt,
// or zero if it repeats no prompt.
func countReusableTokens(ref model.CallRef) int64 {
	call := ref.Call()
	previous := ref.Previous()
	switch {
	case previous == nil || !call.ShouldHit(previous) || call.Cause == model.TTLExpired:
		return 0
	case call.ReusableTokens > 0:
		return int64(call.ReusableTokens)
	case previous.IsCachingDisabled(previous.TTL.Retention) || previous.Prompt() < max(call.MinCacheableTokens, model.MinBreakTokens):
		return 0
	}
	return min(previous.Prompt(), call.Prompt())
}

func getCallKind(call *model.Call) string {
	switch {
	case call.PrecedingFlags.Has(model.AfterImage):
		return "image"
	case call.PrecedingFlags.Has(model.OpensTurn):
		return "stable"
	case call.PrecedingFlags.Has(model.AfterMCPTool):
		return "mcp"
	}
	return "tool"
}

func (p *providerStats) getRow(kind string, isClaude bool) *Row {
	for _, row := range p.rows {
		if row.Kind == kind && row.isClaude == isClaude {
			return row
		}
	}
	p.rows = append(p.rows, &Row{Provider: p.name, Kind: kind, isClaude: isClaude})
	return p.rows[len(p.rows)-1]
}

func (p *providerStats) evaluateRows(rules Rules) []*Row {
	for _, row := range p.rows {
		if row.Kind != Off {
			row.Rate = model.Ratio(row.ReusedTokens, row.ReusableTokens)
			row.Floor = model.Some(rules.getFloor(p.originalName, row))
		}
		switch {
		case row.IsViolation() && (row.isClaude || row.Kind == Off):
			row.Outcome = Fail
		case row.IsViolation():
			row.Outcome = Warn
		case 2*p.unclassifiedCount > p.callCount:
			row.Outcome = Unknown
		default:
			row.Outcome = Pass
		}
	}
	slices.SortFunc(p.rows, func(a, b *Row) int { return model.CompareTrueFirst(a.isClaude, b.isClaude) })
	return p.rows
}

func (r Rules) getFloor(providerName string, row *Row) float64 {
	for _, key := range userconfig.ListFloorKeys(providerName, row.Kind) {
		if floor, ok := r.Floors[key]; ok {
			return floor
		}
	}
	if row.isClaude {
		return claudeFloor
	}
	return automaticFloors[row.Kind]
}
