package model

// PromptSection is a named section of the system prompt or tool list.
type PromptSection struct {
	Name  string
	Chars int64
	// RawChars is a workspace file's size before truncation.
	RawChars    int64
	IsTruncated bool
	Digest      uint64
	Path        string
}

// SumChars returns the total size of sections.
func SumChars(sections []PromptSection) (chars int64) {
	for _, part := range sections {
		chars += part.Chars
	}
	return chars
}

// PromptReport has the sizes of the sections of one run's system prompt.
type PromptReport struct {
	Time                     Millis
	SystemChars, SkillsChars int64
	SystemDigest             uint64
	Files, Skills, Tools     []PromptSection
}

// HistoryItemSize is the size of a tool result or image in a session's history.
type HistoryItemSize struct {
	Time    Millis
	Name    string
	IsImage bool
	// IsOld is true for an item that precedes the last three finished turns.
	IsOld bool
	// Chars is the length of the text, or of the image's encoding.
	Chars int64
}

// WorkspaceSections are the sections of a system prompt that come from workspace files.
var WorkspaceSections = [...]string{
	"AGENTS.md", "SOUL.md", "TOOLS.md", "IDENTITY.md", "USER.md", "HEARTBEAT.md", "BOOTSTRAP.md", "MEMORY.md", SkillFile,
}

// SkillFile is the section name of the skill list, which is built from the files of that name.
const SkillFile = "SKILL.md"

// Digests summarize the tools, system prompt and thinking level of a request. Zero fields are unknown. Digests are
// comparable only between sources of the same kind.
type Digests struct {
	Thinking string
	// Tools is the hash of the definitions, and ToolNames that of the names alone.
	Tools, ToolNames uint64
	// System is the hash of the entire prompt. Prefix and Suffix are those of the text above and below the cache
	// boundary.
	System, Prefix, Suffix uint64
	// Date is the hash of the date line, or 1 if the prompt has none.
	Date uint64
	// Sections has the hash of each of WorkspaceSections, and SectionSizes its length plus one. Both are 1 for an
	// absent section.
	Sections, SectionSizes [len(WorkspaceSections)]uint32

	ToolCount                           int32
	ToolChars, SystemChars, SuffixChars int32
}
