package decode

import (
	"slices"

	"github.com/warmtop/warmtop/model"
)

// Runtime describes an external program that runs turns for OpenClaw and writes its own logs.
type Runtime struct {
	Name string
	// ListHomes returns the home directories that the runtime may use for a gateway.
	ListHomes func(GatewayEnvironment) []RuntimeHome
	// LogDirs are the subdirectories of a home that contain logs, at most MaxDepth levels deep. The rest of a home
	// is never opened, since it contains credentials.
	LogDirs  []string
	MaxDepth int
	// IsLogName identifies a log by its file name, and IsLogLine by one of its first lines.
	IsLogName func(name string) bool
	IsLogLine func(line []byte) bool
	// WrapBuilder returns the decoder that fills a builder.
	WrapBuilder func(*RecordBuilder) Decoder
}

// GatewayEnvironment holds the inputs that determine where a runtime stores a gateway's logs.
type GatewayEnvironment struct {
	// Config is the tree of openclaw.json, and Env the gateway's environment.
	Config   map[string]any
	Env      map[string]string
	UserHome string
	Agents   []AgentDirs
}

// AgentDirs is an agent's id, agent directory and workspace.
type AgentDirs struct {
	ID, Dir, Workspace string
}

// RuntimeHome is a runtime's home directory. The last element of Path may be *.
type RuntimeHome struct {
	Path string
	// Agent is empty for the user's home, which also contains sessions that OpenClaw did not start.
	Agent string
	// IsFallback marks a home that is read only if no agent has a home.
	IsFallback bool
	// AgentSubdirs maps an agent id to the subdirectory of a log directory that contains its logs.
	AgentSubdirs map[string]string
}

// NewDecoder returns a decoder that resumes from previous. prompts are the configured heartbeat prompts.
func (r *Runtime) NewDecoder(previous []model.SessionRecords, prompts []string) Decoder {
	builder := &RecordBuilder{prompts: prompts}
	if len(previous) > 0 {
		builder.records = previous[0]
	}
	builder.Runtime = r.Name
	builder.DecoderState.Rates.Runtime = r.Name
	builder.DecoderState.Tools = slices.Clone(builder.DecoderState.Tools)
	builder.publish()
	return r.WrapBuilder(builder)
}
