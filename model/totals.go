package model

// Totals aggregates calls.
type Totals struct {
	Usage
	CallCount, BreakCount                            int
	EstimatedCount, SubscriptionCount, UnpricedCount int
	UnknownOutputCount                               int
	// ClassifiedCount and UnclassifiedCount exclude cold starts. Only a classified call can be a break.
	ClassifiedCount, UnclassifiedCount int
	// PricedBreakCount is the number of breaks included in WastedUSD.
	PricedBreakCount   int
	LostTokens         int64
	CostUSD, WastedUSD float64
}

// AddCall adds one call.
func (t *Totals) AddCall(call *Call) {
	t.Add(call.Usage)
	t.CallCount++
	t.CostUSD += call.CostUSD
	if call.IsBreak() {
		t.BreakCount++
		t.LostTokens += int64(call.LostTokens)
		t.WastedUSD += call.WastedUSD
		if call.Wasted().Known {
			t.PricedBreakCount++
		}
	}
	if call.IsClassified {
		t.ClassifiedCount++
	} else if call.Cause != ColdStart {
		t.UnclassifiedCount++
	}
	if call.Flags.Has(OutputUnknown) {
		t.UnknownOutputCount++
	}
	switch call.Pricing {
	case Estimated:
		t.EstimatedCount++
	case OnSubscription:
		t.SubscriptionCount++
	case Unpriced:
		t.UnpricedCount++
	case Recorded:
	}
}

// Merge adds other totals.
func (t *Totals) Merge(other Totals) {
	t.Add(other.Usage)
	t.CallCount += other.CallCount
	t.BreakCount += other.BreakCount
	t.EstimatedCount += other.EstimatedCount
	t.SubscriptionCount += other.SubscriptionCount
	t.UnpricedCount += other.UnpricedCount
	t.UnknownOutputCount += other.UnknownOutputCount
	t.ClassifiedCount += other.ClassifiedCount
	t.UnclassifiedCount += other.UnclassifiedCount
	t.PricedBreakCount += other.PricedBreakCount
	t.LostTokens += other.LostTokens
	t.CostUSD += other.CostUSD
	t.WastedUSD += other.WastedUSD
}

// SumCalls returns the totals of calls.
func SumCalls(calls []Call) Totals {
	var totals Totals
	for i := range calls {
		totals.AddCall(&calls[i])
	}
	return totals
}

// PricedCount returns the number of calls included in the USD totals.
func (t *Totals) PricedCount() int { return t.CallCount - t.SubscriptionCount - t.UnpricedCount }

// QualifyUSD returns amount, or an unknown value if some calls are unpriced and the others cost nothing.
func (t *Totals) QualifyUSD(amount float64) Optional[float64] {
	return OptionalIf(t.PricedCount() == t.CallCount || t.CostUSD > 0, amount)
}

// Cost returns the total USD of the priced calls.
func (t *Totals) Cost() Optional[float64] { return t.QualifyUSD(t.CostUSD) }

// AreBreaksKnown reports whether any call had the usage needed to detect a break.
func (t *Totals) AreBreaksKnown() bool {
	return t.ClassifiedCount > 0 || t.BreakCount > 0 || t.UnclassifiedCount == 0
}

// Wasted returns the USD lost to breaks in the priced calls.
func (t *Totals) Wasted() Optional[float64] {
	return OptionalIf(t.Cost().Known && t.AreBreaksKnown() && (t.BreakCount == 0 || t.PricedBreakCount > 0), t.WastedUSD)
}

// KnownOutput returns the output tokens, which are unknown if no call recorded any.
func (t *Totals) KnownOutput() Optional[int64] {
	return OptionalIf(t.CallCount == 0 || t.UnknownOutputCount < t.CallCount, t.Output)
}
