package model

import "slices"

// Difference is the result of comparing one part of two requests.
type Difference uint8

// The differences. SameSize only suggests that nothing changed.
const (
	NotKnown Difference = iota
	SameSize
	Same
	Changed
)

// IsExact reports whether the comparison is conclusive.
func (d Difference) IsExact() bool { return d == Same || d == Changed }

// IsUnchanged reports whether the available evidence shows no change.
func (d Difference) IsUnchanged() bool { return d == Same || d == SameSize }

// SectionIndex is an index into WorkspaceSections.
type SectionIndex uint8

// NewSectionSet returns the set of the section called name, which is empty for an unknown name.
func NewSectionSet(name string) BitSet[SectionIndex] {
	if index := slices.Index(WorkspaceSections[:], name); index >= 0 {
		return 1 << index
	}
	return 0
}

// ListSectionNames returns the names of sections, in the order of WorkspaceSections.
func ListSectionNames(sections BitSet[SectionIndex]) (names []string) {
	for _, index := range sections.List() {
		names = append(names, WorkspaceSections[index])
	}
	return names
}

// RequestChanges is the comparison of a request with the previous one.
type RequestChanges struct {
	// From and To identify the tools and system prompt of each request.
	From, To uint64
	// StableChars approximates the size of the tools and of the system prompt above the cache boundary.
	StableChars int32
	// Sections are the workspace sections that differ, and SavedSections those whose files were modified between
	// the requests.
	Sections, SavedSections BitSet[SectionIndex]

	Tools, System, Prefix, Suffix, Workspace, Date, Thinking, History Difference
	// Retention is the retention of the previous request.
	Retention Retention
}

// IsPrefixUnchanged reports whether the tools and the system prompt appear unchanged.
func (c *RequestChanges) IsPrefixUnchanged() bool {
	return c.Tools.IsUnchanged() && c.System.IsUnchanged()
}

// BreakDetails is the evidence for a break's cause and origin.
type BreakDetails struct {
	RequestChanges
	// SecondaryCauses are the causes that apply in addition to the call's Cause.
	SecondaryCauses BitSet[Cause]
	// FirstUncachedCallIndex is the first call of the session whose prompt was not fully reread. It is
	// BeforeHistory if reuse stopped in or just after the tools and system prompt.
	FirstUncachedCallIndex int32
	// EditedSections are the sections of a WorkspaceEdit. IsEditedByAgent is true if the agent's tool calls
	// changed them.
	EditedSections  BitSet[SectionIndex]
	IsEditedByAgent bool
	// IsReversal marks the return from a Fallback or from Pruning.
	IsReversal bool
	// Command is the chat command that precedes a FollowOn.
	Command string
}

// BeforeHistory is the FirstUncachedCallIndex of a break that read none of the conversation.
const BeforeHistory = -1
