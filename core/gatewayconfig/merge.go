package gatewayconfig

import (
	"maps"
	"slices"
)

func concatenateLists(base, overlay []any) []any { return slices.Concat(base, overlay) }

// mergeValues deep-merges overlay into base without modifying either. mergeLists combines two arrays.
func mergeValues(base, overlay any, mergeLists func(base, overlay []any) []any) any {
	switch overlayValue := overlay.(type) {
	case Tree:
		if baseValue, isObject := base.(Tree); isObject && baseValue != nil {
			merged := maps.Clone(baseValue)
			for key, value := range overlayValue {
				merged[key] = mergeValues(baseValue[key], value, mergeLists)
			}
			return merged
		}
	case []any:
		if baseValue, isList := base.([]any); isList {
			return mergeLists(baseValue, overlayValue)
		}
	}
	return overlay
}

// Overlay returns base with fragment merged into it. Array items with the same id, such as agents, are merged.
func Overlay(base, fragment Tree) Tree {
	merged, _ := mergeValues(base, fragment, mergeByID).(Tree)
	return merged
}

func mergeByID(base, overlay []any) []any {
	getID := func(item any) string {
		object, _ := item.(Tree)
		id, _ := object["id"].(string)
		return id
	}
	merged := slices.Clone(base)
	for _, item := range overlay {
		if getID(item) == "" {
			return overlay
		}
		if i := slices.IndexFunc(merged, func(existing any) bool { return getID(existing) == getID(item) }); i >= 0 {
			merged[i] = mergeValues(merged[i], item, mergeByID)
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}
