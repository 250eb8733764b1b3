package classify

import (
	"cmp"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

// RequestPair is the fetched structure of a request and of the previous one.
type RequestPair struct {
	Before, After model.RequestStructures
	// LatestReport is the session's newest prompt report, which gives approximate sizes for any call.
	LatestReport *model.PromptReport
}

// iterateStructures yields the structures from each source that has both requests, the most precise first.
func (p *RequestPair) iterateStructures(yield func(before, after *model.RequestStructure) bool) {
	for source, before := range p.Before {
		if after := p.After[source]; before != nil && after != nil && !yield(before, after) {
			return
		}
	}
}

// Compare returns the changes between the requests, taking each part from the most precise source that has it.
func (p *RequestPair) Compare() (changes model.RequestChanges) {
	for before, after := range p.iterateStructures {
		// OpenClaw computes its digests before it masks the text, so they take precedence.
		changes = MergeChanges(changes, CompareDigests(&before.Digests, &after.Digests))
		changes = MergeChanges(changes, CompareDigests(computeContentDigests(before), computeContentDigests(after)))
		if len(before.Fingerprints) > 0 && len(after.Fingerprints) > 0 {
			changes.History = toDifference(findFirstDifference(before, after) < len(before.Fingerprints))
		}
	}
	for _, before := range p.Before {
		if before != nil {
			changes.Retention = cmp.Or(changes.Retention, before.Retention)
		}
	}
	return changes
}

// computeContentDigests returns the digests of the text and tools in structure.
func computeContentDigests(structure *model.RequestStructure) *model.Digests {
	digests := &model.Digests{}
	decode.DigestTools(structure.ToolList, digests)
	if structure.SystemText != "" {
		decode.DigestSystemPrompt([]byte(structure.SystemText), digests)
	}
	return digests
}

// CompareDigests returns the changes between before and after, which must come from the same kind of source.
func CompareDigests(before, after *model.Digests) model.RequestChanges {
	changes := model.RequestChanges{
		From: computePrefixID(before), To: computePrefixID(after),
		Tools: selectFirstExact(
			weakenSame(compareValues(before.ToolNames, after.ToolNames)), compareValues(before.Tools, after.Tools), weakenSame(compareValues(before.ToolCount, after.ToolCount)),
		),
		Date: compareValues(before.Date, after.Date), Thinking: compareValues(before.Thinking, after.Thinking),
	}
	if changes.From == 0 || changes.To == 0 {
		changes.From = 0
		changes.To = 0
	}
	compareSystem(before, after, &changes)
	for i := range model.WorkspaceSections {
		difference := selectFirstExact(compareValues(before.Sections[i], after.Sections[i]), weakenSame(compareValues(before.SectionSizes[i], after.SectionSizes[i])))
		if difference == model.Changed {
			changes.Sections = changes.Sections.With(model.SectionIndex(i))
		}
		changes.Workspace = difference
	}
	if changes.Sections != 0 {
		changes.Workspace = model.Changed
	}
	if prefixChars := after.SystemChars - after.SuffixChars; prefixChars > 0 {
		changes.StableChars = prefixChars + cmp.Or(after.ToolChars, prefixChars/2)
	}
	return changes
}

func compareSystem(before, after *model.Digests, changes *model.RequestChanges) {
	system := compareValues(before.System, after.System)
	prefix := compareValues(before.Prefix, after.Prefix)
	suffix := compareValues(before.Suffix, after.Suffix)
	switch {
	case suffix.IsExact() && prefix.IsExact():
		changes.System = toDifference(prefix == model.Changed || suffix == model.Changed)
		changes.Prefix = prefix
		changes.Suffix = suffix
	case prefix == model.Same && system == model.Changed:
		changes.System = model.Changed
		changes.Prefix = model.Same
		changes.Suffix = model.Changed
	case prefix == model.Changed || system == model.Changed:
		// Without a suffix digest, OpenClaw's other digest may cover the whole prompt.
		changes.System = model.Changed
	case prefix == model.Same || system == model.Same:
		changes.System = model.Same
		changes.Prefix = model.Same
		changes.Suffix = model.Same
	default:
		changes.System = weakenSame(compareValues(before.SystemChars, after.SystemChars))
	}
}

// MergeChanges returns primary, with its inconclusive fields filled from secondary.
func MergeChanges(primary, secondary model.RequestChanges) model.RequestChanges {
	system := selectFirstExact(primary.System, secondary.System)
	if secondary.System == system && (primary.System != system || primary.Prefix == model.NotKnown) {
		primary.Prefix = secondary.Prefix
		primary.Suffix = secondary.Suffix
	}
	primary.System = system
	if !primary.Workspace.IsExact() {
		primary.Sections = secondary.Sections
	}
	if primary.From == 0 {
		primary.From = secondary.From
		primary.To = secondary.To
	}
	if secondary.Prefix.IsExact() && secondary.Date != model.NotKnown { // Only the text shows the position of the cache boundary.
		primary.StableChars = secondary.StableChars
	}
	primary.StableChars = cmp.Or(primary.StableChars, secondary.StableChars)
	primary.Tools = selectFirstExact(primary.Tools, secondary.Tools)
	primary.Workspace = selectFirstExact(primary.Workspace, secondary.Workspace)
	primary.Date = cmp.Or(primary.Date, secondary.Date)
	primary.Thinking = cmp.Or(primary.Thinking, secondary.Thinking)
	primary.History = cmp.Or(primary.History, secondary.History)
	primary.Retention = cmp.Or(primary.Retention, secondary.Retention)
	primary.SavedSections |= secondary.SavedSections
	return primary
}

// computePrefixID returns a hash of a request's tools and system prompt, or zero if both are unknown.
func computePrefixID(d *model.Digests) (sum uint64) {
	for _, value := range [...]uint64{d.Tools, d.ToolNames, d.System, d.Prefix, uint64(d.ToolCount), uint64(d.SystemChars)} {
		sum = sum*31 + value
	}
	return sum
}

func selectFirstExact(differences ...model.Difference) model.Difference {
	for _, difference := range differences {
		if difference.IsExact() {
			return difference
		}
	}
	return cmp.Or(differences...)
}

// weakenSame converts Same to SameSize, since equal sizes do not prove equal content.
func weakenSame(difference model.Difference) model.Difference {
	if difference == model.Same {
		return model.SameSize
	}
	return difference
}

func toDifference(hasChanged bool) model.Difference {
	if hasChanged {
		return model.Changed
	}
	return model.Same
}

// compareValues compares before and after, where zero means unknown.
func compareValues[T comparable](before, after T) model.Difference {
	var unknown T
	if before == unknown || after == unknown {
		return model.NotKnown
	}
	return toDifference(before != after)
}
