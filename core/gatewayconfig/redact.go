package gatewayconfig

import (
	"maps"
	"slices"

	"github.com/warmtop/warmtop/core/redact"
)

// Redact returns a resolver for the same settings whose results contain pseudonyms, and which accepts
// an agent's pseudonym as its id. The receiver must not be redacted. A nil redactor returns the receiver.
func (g *Resolver) Redact(redactor *redact.Redactor) *Resolver {
	if redactor == nil {
		return g
	}
	if ok := g.redacted.Load(); ok != nil && ok.Redactor == redactor {
		return ok
	}
	inputs := g.Inputs
	inputs.Redactor = redactor
	inputs.originalLabel = inputs.Label
	inputs.Label = redactor.RedactName(redact.GatewayName, inputs.Label)
	inputs.StateDir = redactor.RedactPath(inputs.StateDir)
	inputs.ConfigPath = redactor.RedactPath(inputs.ConfigPath)
	inputs.Release = inputs.Release.trimSuffix()
	redacted := NewResolver(inputs)
	g.redacted.Store(redacted)
	return redacted
}

// OriginalLabel returns the gateway's label before redaction. It is for lookups, never for output.
func (g *Resolver) OriginalLabel() string {
	if g.Redactor == nil {
		return g.Label
	}
	return g.originalLabel
}

// OriginalAgentID returns the configured agent whose pseudonym is id. It returns id for any other
// agent, since no setting applies to one by name. The result is for lookups, never for output.
func (g *Resolver) OriginalAgentID(id string) string {
	if g.Redactor == nil {
		return id
	}
	candidates := slices.AppendSeq([]string{NormalizeAgentID(g.defaults.SystemAgent.AgentID)}, maps.Keys(g.AgentCatalogs))
	if g.defaults.Heartbeat != nil {
		candidates = append(candidates, NormalizeAgentID(g.defaults.Heartbeat.AgentID))
	}
	for _, agent := range g.agents {
		candidates = append(candidates, agent.ID)
	}
	for _, candidate := range candidates {
		if g.Redactor.RedactName(redact.AgentName, candidate) == id {
			return candidate
		}
	}
	return id
}
