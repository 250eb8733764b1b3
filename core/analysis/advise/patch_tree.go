package advise

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/warmtop/warmtop/core/gatewayconfig"
)

// applyEdits returns a copy of the gateway's config with edits applied.
func applyEdits(gateway *gatewayconfig.Resolver, edits []Edit) gatewayconfig.Tree {
	tree, _ := cloneValue(gateway.Config.Tree).(gatewayconfig.Tree)
	for _, edit := range edits {
		node := ensureAgentBlock(gateway, tree, edit.Agent)
		last := len(edit.Path) - 1
		for _, key := range edit.Path[:last] {
			node = ensureChild(node, key)
		}
		node[edit.Path[last]] = cloneValue(edit.Value)
	}
	return tree
}

// ensureAgentBlock returns the block of agent id in tree, or the defaults if id is empty. It creates a missing
// block.
func ensureAgentBlock(gateway *gatewayconfig.Resolver, tree gatewayconfig.Tree, id string) gatewayconfig.Tree {
	if existing := (&gatewayconfig.Config{Tree: tree}).GetAgentBlock(id); existing != nil {
		return existing
	}
	agents := ensureChild(tree, "agents")
	switch {
	case id == "":
		return ensureChild(agents, "defaults")
	case gateway.UsesEntries():
		return ensureChild(ensureChild(agents, "entries"), id)
	}
	added := gatewayconfig.Tree{"id": id}
	list, _ := agents["list"].([]any)
	agents["list"] = append(list, added)
	return added
}

// ensureChild returns the object under key, and creates it if it is missing.
func ensureChild(node gatewayconfig.Tree, key string) gatewayconfig.Tree {
	object, _ := node[key].(gatewayconfig.Tree)
	if object == nil {
		object = gatewayconfig.Tree{}
		node[key] = object
	}
	return object
}

func cloneValue(value any) any {
	switch node := value.(type) {
	case gatewayconfig.Tree:
		copied := make(gatewayconfig.Tree, len(node))
		for key, item := range node {
			copied[key] = cloneValue(item)
		}
		return copied
	case []any:
		copied := make([]any, len(node))
		for i, item := range node {
			copied[i] = cloneValue(item)
		}
		return copied
	}
	return value
}

// diffTrees returns the merge patch that transforms from into to.
func diffTrees(from, to gatewayconfig.Tree) gatewayconfig.Tree {
	patch := gatewayconfig.Tree{}
	for key := range from {
		if _, ok := to[key]; !ok {
			patch[key] = nil
		}
	}
	for key, value := range to {
		before, _ := from[key].(gatewayconfig.Tree)
		after, _ := value.(gatewayconfig.Tree)
		switch {
		case reflect.DeepEqual(from[key], value):
		case before != nil && after != nil:
			patch[key] = diffTrees(before, after)
		default:
			patch[key] = value
		}
	}
	return patch
}

func encodeTree(patch gatewayconfig.Tree) string {
	if len(patch) == 0 {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(patch) // Only values that isSecretFree accepts are encoded, and those are valid JSON.
	return text.String()
}
