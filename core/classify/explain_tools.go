package classify

import (
	"slices"

	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/model"
)

// countToolChars returns the size of the tool definitions, or zero.
func countToolChars(structures model.RequestStructures) (chars int64) {
	for _, structure := range structures {
		if structure != nil && chars == 0 {
			chars = model.SumChars(structure.ToolList)
		}
	}
	return chars
}

// ToolChanges describes how a tool list changed.
type ToolChanges struct {
	Added       []string `json:"added,omitempty"`
	Removed     []string `json:"removed,omitempty"`
	Redefined   []string `json:"redefined,omitempty"`
	IsReordered bool     `json:"reordered,omitempty"`
	CountBefore int32    `json:"countBefore,omitempty"`
	CountAfter  int32    `json:"countAfter,omitempty"`
}

func (t ToolChanges) hasChanges() bool {
	return len(t.Added)+len(t.Removed)+len(t.Redefined) > 0 || t.IsReordered
}

func diffTools(before, after *model.RequestStructure) (changes ToolChanges) {
	if len(before.ToolList) == 0 || len(after.ToolList) == 0 {
		return changes
	}
	changes.Added, changes.Removed, changes.Redefined = diffSections(before.ToolList, after.ToolList,
		func(a, b model.PromptSection) bool { return a.Digest != b.Digest })
	sameOrder := slices.EqualFunc(before.ToolList, after.ToolList, func(a, b model.PromptSection) bool { return a.Name == b.Name })
	changes.IsReordered = !changes.hasChanges() && !sameOrder && before.AreToolsOrdered
	return changes
}

// diffSections compares two lists of sections by name.
func diffSections(before, after []model.PromptSection, isDifferent func(a, b model.PromptSection) bool) (added, removed, changed []string) {
	previous := make(map[string]model.PromptSection, len(before))
	for _, section := range before {
		previous[section.Name] = section
	}
	for _, section := range after {
		if old, ok := previous[section.Name]; !ok {
			added = append(added, section.Name)
		} else if isDifferent(old, section) {
			changed = append(changed, section.Name)
		}
	}
	for _, section := range after {
		delete(previous, section.Name)
	}
	for name := range previous {
		removed = append(removed, name)
	}
	slices.Sort(removed)
	return added, removed, changed
}

func findToolChanges(ref model.CallRef, pair RequestPair, redactor *redact.Redactor) *ToolChanges {
	var changes ToolChanges
	for before, after := range pair.iterateStructures {
		if !changes.hasChanges() {
			changes = diffTools(before, after)
		}
	}
	if before, after := getRuntimeTools(ref.Session, ref.Index-1), getRuntimeTools(ref.Session, ref.Index); !changes.hasChanges() {
		changes = diffTools(before, after)
	}
	for _, names := range [][]string{changes.Added, changes.Removed, changes.Redefined} {
		for i, name := range names {
			names[i] = redactor.RedactName(redact.ToolName, name)
		}
	}
	for before, after := range pair.iterateDigests(ref) {
		if compareValues(before.ToolCount, after.ToolCount) == model.Changed {
			changes.CountBefore = before.ToolCount
			changes.CountAfter = after.ToolCount
			break
		}
	}
	return &changes
}

// getRuntimeTools returns the tools that a runtime's log lists for the run of call callIndex.
func getRuntimeTools(session *model.Session, callIndex int) *model.RequestStructure {
	structure := &model.RequestStructure{}
	if run := session.FindRunOfCall(callIndex); run != nil && session.Calls[callIndex].Runtime != "" {
		for _, name := range session.GetToolNames(uint32(run.ToolNames)) {
			structure.ToolList = append(structure.ToolList, model.PromptSection{Name: name})
		}
	}
	return structure
}
