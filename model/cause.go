package model

// Cause names why a call lost its cache.
type Cause uint8

// The causes, in order of precedence.
const (
	Healthy Cause = iota
	ColdStart
	Compaction
	ModelChange
	TTLExpired
	ToolsChange
	SystemPrefix
	SystemSuffix
	ThinkingChange
	HistoryEdit
	Unexplained
)

func (c Cause) String() string {
	switch c {
	case ColdStart:
		return "cold-start"
	case Compaction:
		return "compaction"
	case ModelChange:
		return "model"
	case TTLExpired:
		return "ttl-expired"
	case ToolsChange:
		return "tools"
	case SystemPrefix:
		return "system-prefix"
	case SystemSuffix:
		return "system-suffix"
	case ThinkingChange:
		return "thinking"
	case HistoryEdit:
		return "history"
	case Unexplained:
		return "unexplained"
	case Healthy:
	}
	return ""
}

// MarshalText returns the cause's name.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// IsExpected reports whether the cause is a normal cost of using the agent.
func (c Cause) IsExpected() bool { return c == ColdStart || c == Compaction || c == ModelChange }

// Certainty distinguishes a cause that evidence proves from one that is inferred.
type Certainty uint8

// The certainties.
const (
	NoCertainty Certainty = iota
	Likely
	Proven
)

func (c Certainty) String() string { return [...]string{"", "likely", "proven"}[c] }
