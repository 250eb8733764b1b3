package model

// RequestStructure is the structure of a request according to one source, fetched on demand. Zero fields are
// unknown.
type RequestStructure struct {
	Digests
	Retention Retention
	// ToolList is in request order if AreToolsOrdered is set. It lacks digests if only the names are known.
	ToolList        []PromptSection
	AreToolsOrdered bool
	// SystemText is the system prompt, if it was recorded completely.
	SystemText string

	Roles        []string
	Fingerprints []uint64
	// Messages is set only when evidence is displayed, and may be shorter than Roles.
	Messages []Message

	Report *PromptReport
}

// Message describes one message of a request without its text.
type Message struct {
	Role                           string
	Time                           Millis
	Chars                          int64
	ImageCount, ThinkingBlockCount int
	IsHeartbeat, IsPruned          bool
}

// StructureSource is a kind of file that records a request's structure.
type StructureSource uint8

// The sources of a request's structure.
const (
	FromTrace StructureSource = iota
	FromTrajectory
	FromReport
	structureSourceCount
)

func (s StructureSource) String() string {
	return [...]string{"cache trace", "trajectory", "prompt report"}[s]
}

// RequestStructures has one request's structure from each source, the most precise first.
type RequestStructures [structureSourceCount]*RequestStructure
