package classify

import (
	"cmp"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/model"
)

// Explanation is a break's classification and all its evidence.
type Explanation struct {
	Time model.Millis `json:"time"`
	model.Identity
	Model           string                  `json:"model"`
	IsHeartbeat     bool                    `json:"heartbeat"`
	Cause           model.Cause             `json:"cause"`
	Origin          model.Optional[string]  `json:"origin"`
	Certainty       model.Optional[string]  `json:"certainty"`
	SecondaryCauses []model.Cause           `json:"also,omitempty"`
	IsAvoidable     bool                    `json:"avoidable"`
	ReusableTokens  int32                   `json:"reusable"`
	CacheRead       int64                   `json:"cacheRead"`
	CacheWrite      int64                   `json:"cacheWrite"`
	LostTokens      int32                   `json:"lostTokens"`
	WastedUSD       model.Optional[float64] `json:"wastedUsd"`

	Tools    *ToolChanges    `json:"tools,omitempty"`
	System   *SystemChange   `json:"system,omitempty"`
	Thinking *ThinkingChange `json:"thinking,omitempty"`
	History  *HistoryEdit    `json:"history,omitempty"`
	Prompt   PromptLayout    `json:"prompt"`
	Sources  []string        `json:"evidenceFrom"`
	// MessagePreview is the start of the message that started the turn. It is fetched only on request.
	MessagePreview string `json:"opening,omitempty"`

	Ref      model.CallRef           `json:"-"`
	Resolver *gatewayconfig.Resolver `json:"-"`
}

// ThinkingChange has the thinking levels before and after a change.
type ThinkingChange struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Explain combines the classification of the call at ref with the evidence in pair. The result contains no prompt
// text.
func Explain(ref model.CallRef, pair RequestPair, resolver *gatewayconfig.Resolver) Explanation {
	call := ref.Call()
	e := Explanation{
		Time: call.Time, Identity: ref.Session.Identity(), Model: call.Model, IsHeartbeat: call.Trigger == model.Heartbeat,
		Cause: call.Cause, Origin: model.NonZero(call.Origin.String()), Certainty: model.NonZero(call.Certainty.String()),
		IsAvoidable: call.IsAvoidable, ReusableTokens: call.ReusableTokens, CacheRead: call.CacheRead, CacheWrite: call.CacheWrite,
		LostTokens: call.LostTokens, WastedUSD: call.Wasted(), Prompt: estimateLayout(call, pair), Sources: []string{"transcript"},
		Ref: ref, Resolver: resolver,
	}
	if call.Break == nil {
		return e
	}
	e.SecondaryCauses = call.Break.SecondaryCauses.List()
	for source := range pair.Before {
		if pair.Before[source] != nil && pair.After[source] != nil {
			e.Sources = append(e.Sources, model.StructureSource(source).String())
		}
	}
	causes := call.Break.SecondaryCauses.With(call.Cause)
	if causes.Has(model.ToolsChange) {
		e.Tools = findToolChanges(ref.Original(), pair, resolver.Redactor)
	}
	if causes.Has(model.SystemPrefix) || causes.Has(model.SystemSuffix) {
		e.System = findSystemChange(ref, pair, causes.Has(model.SystemPrefix))
	}
	if causes.Has(model.ThinkingChange) {
		e.Thinking = findThinkingChange(ref.Original(), pair, resolver.Redactor)
	}
	if causes.Has(model.HistoryEdit) {
		e.History = findHistoryEdit(ref, pair)
		e.History.Role.Value = resolver.Redactor.RedactName(redact.ValueName, e.History.Role.Value)
	}
	return e
}

// iterateDigests yields the digests from each source that has both requests, the most precise first.
func (p *RequestPair) iterateDigests(ref model.CallRef) func(yield func(before, after *model.Digests) bool) {
	return func(yield func(before, after *model.Digests) bool) {
		for before, after := range p.iterateStructures {
			if !yield(&before.Digests, &after.Digests) {
				return
			}
		}
		if before, after := ref.Session.FindRunOfCall(ref.Index-1), ref.Session.FindRunOfCall(ref.Index); before != nil && after != nil {
			yield(&before.Digests, &after.Digests)
		}
	}
}

func findThinkingChange(ref model.CallRef, pair RequestPair, redactor *redact.Redactor) *ThinkingChange {
	var change ThinkingChange
	event := ref.Session.FindLastEvent(model.ThinkingEvent, ref.Call().Time)
	if event != nil && ref.Call().PrecedingFlags.Has(model.AfterThinkingChange) {
		change = ThinkingChange{event.From, event.To}
	}
	for before, after := range pair.iterateDigests(ref) {
		if compareValues(before.Thinking, after.Thinking) == model.Changed {
			change = cmp.Or(change, ThinkingChange{before.Thinking, after.Thinking})
		}
	}
	return &ThinkingChange{redactor.RedactName(redact.ValueName, change.From), redactor.RedactName(redact.ValueName, change.To)}
}
