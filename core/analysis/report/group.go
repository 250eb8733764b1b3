package report

import (
	"strings"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/model"
)

// Group holds the totals of the calls in one row.
type Group struct {
	// Keys and Labels have one element per dimension. Key and Label are their concatenations.
	Key, Label   string
	Keys, Labels []string
	// Period is set if a dimension is a time period.
	query.Period
	// OriginalKey is Key before redaction. OriginalSessionID is set when grouping by session. Neither is for output.
	OriginalKey       string
	OriginalSessionID model.SessionID
	// Parent is the key of the session that started this one.
	Parent string
	Sums
}

// Sums holds the additive values of a set of calls.
type Sums struct {
	// ResultCount counts a tool's results, and AddedTokens the tokens that they added to the prompt.
	ResultCount int
	AddedTokens int64

	LastCallTime model.Millis
	model.Totals
	Breakdown model.CostBreakdown
	SavedUSD  float64
}

func newGroup(cursors []keyCursor, first model.CallRef) *Group {
	group, session := &Group{}, first.Session
	var originalKeys []string
	for _, k := range cursors {
		label := k.key
		if k.dimension == Session {
			label = session.Name()
			group.OriginalSessionID = session.Original().SessionID
			group.Parent = getSessionKey(session.Parent)
		} else if k.dimension.IsPeriod() {
			label = strings.Replace(k.key, "T", " ", 1)
			group.Period = k.period
		}
		group.Keys = append(group.Keys, k.key)
		group.Labels = append(group.Labels, label)
		originalKeys = append(originalKeys, k.getOriginalKey(first))
	}
	group.OriginalKey = strings.Join(originalKeys, ",")
	group.Key = strings.Join(group.Keys, ",")
	group.Label = strings.Join(group.Labels, ", ")
	return group
}

// Include adds call to the totals, the cost breakdown and the saving.
func (g *Sums) Include(call *model.Call) {
	g.AddCall(call)
	g.LastCallTime = max(g.LastCallTime, call.Time)
	if call.CostUSD == 0 {
		return
	}
	listCost := call.ListCost()
	if total := listCost.Total(); total > 0 {
		// The recorded cost is authoritative, so the list-price breakdown is scaled to it.
		scale := call.CostUSD / total
		g.Breakdown.Add(listCost, scale)
		g.SavedUSD += scale * (model.ComputeUSD(call.Prompt(), call.Rates.Input) + listCost.Output - total)
	}
}

func (g *Sums) mergeSums(other *Sums) {
	g.Merge(other.Totals)
	g.Breakdown.Add(other.Breakdown, 1)
	g.SavedUSD += other.SavedUSD
	g.ResultCount += other.ResultCount
	g.AddedTokens += other.AddedTokens
	g.LastCallTime = max(g.LastCallTime, other.LastCallTime)
}
