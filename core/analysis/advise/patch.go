package advise

import (
	"maps"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/model"
)

// DesiredSettings holds the settings that one agent should have.
type DesiredSettings struct {
	Agent string
	// IsOnlyAgent is true if the transcripts show no other agent. It is used only if there is no config.
	IsOnlyAgent bool
	// Retention applies to the Claude models among Routes, which are the routes that the agent calls.
	Retention model.Retention
	Routes    []*model.Route
	// Heartbeat has the fields to set in a heartbeat block.
	Heartbeat gatewayconfig.Tree
}

// Edit sets the value at Path in the block of Agent, or in agents.defaults if Agent is empty.
type Edit struct {
	Agent string
	Path  []string
	Value any
}

// ManualEditReason is the reason that some edits cannot be part of a patch.
type ManualEditReason string

// The values of ManualEditReason.
const (
	NoConfig ManualEditReason = "no-config"
	// SensitiveList means that agents.list, which a patch would have to repeat, may hold a secret.
	SensitiveList ManualEditReason = "private-list"
	// NoPatchCommand means that the release has no `config patch`.
	NoPatchCommand ManualEditReason = "no-command"
	Redacted       ManualEditReason = "hidden"
)

// Patch is the input for `openclaw config patch`, which merges objects, replaces arrays and deletes null values.
// Apply and Undo are JSON, or empty if they would change nothing.
type Patch struct {
	Apply, Undo      string
	ManualEdits      []Edit
	ManualEditReason ManualEditReason
}

// BuildPatch returns one patch for all desired settings that CanSetRetention accepts, and changes nothing else.
func BuildPatch(gateway *gatewayconfig.Resolver, allDesired []DesiredSettings) (p Patch) {
	switch {
	case gateway.Redactor != nil:
		return Patch{ManualEditReason: Redacted}
	case !gateway.HasConfig:
		p.ManualEditReason = NoConfig
	case !gateway.SupportsSetting(nil, gatewayconfig.ConfigPatch):
		p.ManualEditReason = NoPatchCommand
	case !gateway.UsesEntries() && !isSecretFree(gatewayconfig.GetPath(gateway.Config.Tree, "agents.list"), "", gateway.Config.Secrets):
		p.ManualEditReason = SensitiveList
	}
	var patched []Edit
	for _, desired := range allDesired {
		retention, _ := findRetentionEdits(gateway, desired)
		for _, edit := range append(retention, buildHeartbeatEdits(gateway, desired, allDesired)...) {
			if p.ManualEditReason == "" || p.ManualEditReason == SensitiveList && edit.Agent == "" {
				patched = append(patched, edit)
			} else {
				p.ManualEdits = append(p.ManualEdits, edit)
			}
		}
	}
	if p.ManualEdits == nil {
		p.ManualEditReason = ""
	}
	changed := applyEdits(gateway, patched)
	p.Apply = encodeTree(diffTrees(gateway.Config.Tree, changed))
	p.Undo = encodeTree(diffTrees(changed, gateway.Config.Tree))
	return p
}

// CanSetRetention reports whether some config path gives the agent desired.Retention without affecting another
// route.
func CanSetRetention(gateway *gatewayconfig.Resolver, desired DesiredSettings) bool {
	_, ok := findRetentionEdits(gateway, desired)
	return ok
}

// findRetentionEdits tries each config path for cacheRetention, narrowest first, and returns the first that takes
// precedence in the resolver.
func findRetentionEdits(gateway *gatewayconfig.Resolver, desired DesiredSettings) (edits []Edit, ok bool) {
	if desired.Retention == model.Unset {
		return nil, true
	}
	agent := gateway.OriginalAgentID(desired.Agent)
	var claudeRoutes []*model.Route
	var defaultsEdits, agentEdits []Edit
	areAllListed := true
	newEdit := func(agent string, path ...string) Edit {
		return Edit{agent, append(path, "params", "cacheRetention"), desired.Retention.String()}
	}
	for _, route := range desired.Routes {
		if key := route.Original().Provider + "/" + route.Original().Model; route.IsTunable && route.HasLongWritePrice() {
			claudeRoutes = append(claudeRoutes, route)
			defaultsEdits = append(defaultsEdits, newEdit("", "models", key))
			agentEdits = append(agentEdits, newEdit(agent, "models", key))
			// On older releases, a new key would change which models are allowed.
			areAllListed = areAllListed && getListedModels(gateway)[key] != nil
		}
	}
	isOnlyAgent, canSetAgentWide := len(gateway.ListAgentIDs()) <= 1, !hasRetentionSensitiveModel(gateway, desired)
	for _, location := range []struct {
		isAllowed bool
		edits     []Edit
	}{
		{!gateway.HasConfig && canSetAgentWide, []Edit{newEdit(agent)}},
		{isOnlyAgent && areAllListed || !gateway.HasConfig, defaultsEdits},
		{isOnlyAgent && canSetAgentWide, []Edit{newEdit("")}},
		{canSetAgentWide, []Edit{newEdit(agent)}},
		{gateway.SupportsSetting(nil, gatewayconfig.AgentModelParams), agentEdits},
	} {
		if location.isAllowed && takesPrecedence(gateway, location.edits, desired, claudeRoutes) {
			return location.edits, true
		}
	}
	return nil, false
}

func takesPrecedence(gateway *gatewayconfig.Resolver, edits []Edit, desired DesiredSettings, routes []*model.Route) bool {
	trial, err := gateway.WithFragment(diffTrees(gateway.Config.Tree, applyEdits(gateway, edits)))
	return err == nil && len(routes) > 0 && !slices.ContainsFunc(routes, func(route *model.Route) bool {
		routeKey := gatewayconfig.NewRouteKey(desired.Agent, route)
		routeKey.Runtime = ""
		return trial.ResolveRoute(routeKey).Retention != desired.Retention
	})
}

// hasRetentionSensitiveModel reports whether the agent can use a model on which an agent-wide retention has side
// effects: OpenAI models leave the Codex runtime, and Gemini models incur storage charges.
func hasRetentionSensitiveModel(gateway *gatewayconfig.Resolver, desired DesiredSettings) bool {
	var modelReferences []any
	for _, block := range []gatewayconfig.Tree{gateway.Config.GetAgentBlock(""), gateway.Config.GetAgentBlock(gateway.OriginalAgentID(desired.Agent))} {
		modelReferences = append(modelReferences, block["model"], block["models"], gatewayconfig.GetPath(block, "heartbeat.model"))
	}
	for _, route := range desired.Routes {
		modelReferences = append(modelReferences, route.Name())
	}
	text := encodeTree(gatewayconfig.Tree{"": modelReferences})
	return slices.ContainsFunc([]string{"openai", "openai-codex", "codex", "google"}, func(provider string) bool {
		return strings.Contains(text, `"`+provider+"/")
	})
}

// buildHeartbeatEdits returns the edits for desired.Heartbeat. Once one agent has a heartbeat block, only agents
// with a block run heartbeats, so it adds an empty block for the others.
func buildHeartbeatEdits(gateway *gatewayconfig.Resolver, desired DesiredSettings, all []DesiredSettings) (edits []Edit) {
	owner := desired.Agent
	if (gateway.HasConfig || desired.IsOnlyAgent) && len(gateway.ListAgentIDs()) <= 1 && gateway.GetAgent(owner).Heartbeat == nil {
		owner = ""
	}
	for _, key := range slices.Sorted(maps.Keys(desired.Heartbeat)) {
		edits = append(edits, Edit{owner, []string{"heartbeat", key}, desired.Heartbeat[key]})
	}
	first := slices.IndexFunc(all, func(other DesiredSettings) bool { return len(other.Heartbeat) > 0 })
	if edits == nil || owner == "" || all[first].Agent != desired.Agent {
		return edits
	}
	for _, other := range gateway.ListAgentIDs() {
		isChanged := slices.ContainsFunc(all, func(w DesiredSettings) bool { return w.Agent == other && len(w.Heartbeat) > 0 })
		if !isChanged && gateway.GetAgent(other).Heartbeat == nil && gateway.ResolveHeartbeat(other).Interval > 0 {
			edits = append(edits, Edit{other, []string{"heartbeat"}, gatewayconfig.Tree{}})
		}
	}
	return edits
}

func getListedModels(gateway *gatewayconfig.Resolver) gatewayconfig.Tree {
	listed, _ := gateway.Config.GetAgentBlock("")["models"].(gatewayconfig.Tree)
	return listed
}

// IsModelAvailable reports whether route is on the gateway's model allowlist, if any, and is served by the
// provider's custom endpoint, if any.
func IsModelAvailable(gateway *gatewayconfig.Resolver, route *model.Route) bool {
	allowed, _ := gatewayconfig.GetPath(gateway.Config.GetAgentBlock(""), "modelPolicy.allow").([]any)
	if len(allowed) > 0 && !slices.Contains(allowed, any(route.Name())) && !slices.Contains(allowed, any(route.Provider+"/*")) {
		return false
	}
	if listed := getListedModels(gateway); len(listed) > 0 && len(allowed) == 0 && listed[route.Name()] == nil {
		return false
	}
	provider := gateway.Config.Models.Providers[route.Provider]
	for _, served := range provider.Models {
		if served.ID == route.Model {
			return true
		}
	}
	return provider.BaseURL == ""
}
