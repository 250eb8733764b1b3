package report

import "github.com/warmtop/warmtop/model"

// Row is the JSON, CSV and template form of a Group.
type Row struct {
	Key        string                  `json:"key"`
	Label      string                  `json:"label"`
	Calls      int                     `json:"calls"`
	Input      int64                   `json:"input"`
	Output     model.Optional[int64]   `json:"output"`
	CacheRead  int64                   `json:"cacheRead"`
	CacheWrite int64                   `json:"cacheWrite"`
	HitRate    model.Optional[float64] `json:"hitRate"`
	CostUSD    model.Optional[float64] `json:"costUsd"`
	WastedUSD  model.Optional[float64] `json:"wastedUsd"`
	SavedUSD   model.Optional[float64] `json:"savedUsd"`

	InputUSD      model.Optional[float64] `json:"inputUsd"`
	OutputUSD     model.Optional[float64] `json:"outputUsd"`
	CacheReadUSD  model.Optional[float64] `json:"cacheReadUsd"`
	CacheWriteUSD model.Optional[float64] `json:"cacheWriteUsd"`

	Breaks            int   `json:"breaks"`
	LostTokens        int64 `json:"lostTokens"`
	EstimatedCalls    int   `json:"estimatedCalls"`
	SubscriptionCalls int   `json:"subscriptionCalls"`
	UnpricedCalls     int   `json:"unpricedCalls"`
	UnjudgedCalls     int   `json:"unjudgedCalls"`

	Parent model.Optional[string] `json:"parent"`
	// FirstKey and SecondKey are the components of Key in a report with two dimensions.
	FirstKey    string `json:"firstKey,omitempty"`
	SecondKey   string `json:"secondKey,omitempty"`
	Results     int    `json:"results,omitempty"`
	AddedTokens int64  `json:"addedTokens,omitempty"`
}

// Row converts g to a Row, in which unknown values are unset.
func (g *Group) Row() Row {
	component := func(amount float64) model.Optional[float64] {
		return model.OptionalIf(g.Cost().Known && (g.CostUSD == 0 || g.Breakdown.Total() > 0), amount)
	}
	row := Row{
		Key:               g.Key,
		Label:             g.Label,
		Calls:             g.CallCount,
		Input:             g.Input,
		Output:            g.KnownOutput(),
		CacheRead:         g.CacheRead,
		CacheWrite:        g.CacheWrite,
		HitRate:           g.HitRate(),
		CostUSD:           g.Cost(),
		WastedUSD:         g.Wasted(),
		SavedUSD:          component(g.SavedUSD),
		InputUSD:          component(g.Breakdown.Input),
		OutputUSD:         component(g.Breakdown.Output),
		CacheReadUSD:      component(g.Breakdown.CacheRead),
		CacheWriteUSD:     component(g.Breakdown.CacheWrite),
		Breaks:            g.BreakCount,
		LostTokens:        g.LostTokens,
		EstimatedCalls:    g.EstimatedCount,
		SubscriptionCalls: g.SubscriptionCount,
		UnpricedCalls:     g.UnpricedCount,
		UnjudgedCalls:     g.UnclassifiedCount,
		Parent:            model.NonZero(g.Parent),
		Results:           g.ResultCount,
		AddedTokens:       g.AddedTokens,
	}
	if len(g.Keys) > 1 {
		row.FirstKey = g.Keys[0]
		row.SecondKey = g.Keys[1]
	}
	return row
}

// Rows returns a row for each group.
func (r *Report) Rows() []Row {
	rows := make([]Row, len(r.Groups))
	for i, group := range r.Groups {
		rows[i] = group.Row()
	}
	return rows
}

// Row returns the report's total. If there are only replies without usage, the cost is unknown, not zero.
func (r *Report) Row() Row {
	row := r.Total.Row()
	if r.Total.CallCount == 0 && r.ZeroUsageCount > 0 {
		return Row{Key: row.Key, Label: row.Label}
	}
	return row
}
