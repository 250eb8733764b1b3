package gatewayconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/sanitize"
)

// Config is the part of OpenClaw's config that affects caching and cost. Field names match the keys of
// openclaw.json.
type Config struct {
	Meta   struct{ LastTouchedVersion string }
	Agents struct {
		Defaults *AgentBlock
		List     []AgentBlock
		Entries  map[string]AgentBlock
	}
	Models struct {
		Providers map[string]ProviderBlock
		Pricing   struct{ Enabled *bool }
	}
	Auth struct {
		Profiles map[string]struct{ Provider, Mode string }
		Order    map[string][]string
	}
	Session     struct{ Store, Scope, MainKey string }
	Cron        struct{ Enabled *bool }
	Skills      struct{ Limits SkillLimits }
	Diagnostics struct {
		CacheTrace struct {
			Enabled                        bool
			FilePath                       string
			IncludeMessages, IncludeSystem *bool
		}
	}

	// Tree is the config before variable substitution. Env includes the variables that the config declares.
	Tree Tree `json:"-"`
	Env  Env  `json:"-"`
	// ModelsJSON is the `models` block, for the catalog decoder.
	ModelsJSON     []byte           `json:"-"`
	UnsetVariables []string         `json:"-"`
	Secrets        sanitize.Secrets `json:"-"`
}

// AgentBlock is one agent's block, or the defaults for all.
type AgentBlock struct {
	ID                  string
	Default             bool
	AgentDir, Workspace string
	Model               ModelChoice
	Params              Params
	Models              map[string]ModelEntry
	Heartbeat           *HeartbeatBlock
	ContextPruning      struct{ Mode, TTL Scalar }
	ContextTokens       int64
	UserTimezone        string
	SystemAgent         struct{ AgentID string }

	BootstrapMaxChars, BootstrapTotalMaxChars, ImageMaxDimensionPx int64

	SkillsLimits  SkillLimits
	ContextLimits struct {
		ToolResultMaxChars, MemoryGetMaxChars, MemoryGetDefaultLines, PostCompactionMaxChars int64
	}
}

// ModelEntry holds the per-model settings of one agent or of the defaults.
type ModelEntry struct {
	Alias        string
	Params       Params
	AgentRuntime struct{ ID string }
}

// SkillLimits caps the skill list in the system prompt.
type SkillLimits struct{ MaxSkillsPromptChars int64 }

// HeartbeatBlock is a heartbeat block. Absent fields are inherited.
type HeartbeatBlock struct {
	Every                           *Scalar
	AgentID, Session, Model, Prompt string
	IsolatedSession, LightContext   *bool
	ActiveHours                     *struct{ Start, End, Timezone string }
}

// ProviderBlock is a block of models.providers.
type ProviderBlock struct {
	BaseURL, API, Auth string
	APIKey             KeyKind
	Models             []struct {
		ID, API, BaseURL string
		Compat           Compat
	}
}

// KeyKind is the only information retained about a provider's apiKey.
type KeyKind struct{ IsSet, IsPlanToken bool }

// UnmarshalJSON distinguishes a Claude plan's token from an API key. A secret reference is neither.
func (k *KeyKind) UnmarshalJSON(data []byte) error {
	key := string(data)
	k.IsSet = len(key) > 2 && key[0] == '"' && !strings.HasPrefix(key, `"${`)
	k.IsPlanToken = strings.HasPrefix(key, `"sk-ant-oat`) || strings.Contains(key, "claude-cli")
	return nil
}

// Compat lists the optional features of an OpenAI-compatible endpoint.
type Compat struct {
	SupportsPromptCacheKey, SupportsLongCacheRetention, SupportsUsageInStreaming *bool
}

// Params are the parameters passed with a model request.
type Params map[string]Scalar

// Scalar is a value of any type, as text.
type Scalar string

// UnmarshalJSON stores the text of a string, or the raw JSON of any other value.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = Scalar(data)
	return nil
}

// ModelChoice is a model key, written alone or as the `primary` of an object.
type ModelChoice string

// UnmarshalJSON accepts a string, or an object with a `primary` key.
func (m *ModelChoice) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, &struct{ Primary *string }{(*string)(m)})
	}
	return json.Unmarshal(data, (*string)(m))
}

// Resolve substitutes variables from env in tree, and decodes it into a Config. A value of the wrong type is
// reported and omitted, and the rest still applies.
func Resolve(tree Tree, env Env) (*Config, error) {
	substituter := substitution{env: env.WithDefaults(getDeclaredVariables(tree))}
	substituted, _ := substituter.substituteValue("", tree).(Tree)
	for name, value := range substituter.env {
		substituter.secrets.Add(name, value)
	}
	slices.Sort(substituter.unset)
	config := &Config{Tree: tree, Env: substituter.env, UnsetVariables: substituter.unset, Secrets: substituter.secrets}
	data, err := json.Marshal(substituted)
	if err != nil {
		return config, errors.New("config cannot be encoded as JSON: unsupported value type")
	}
	if config.ModelsJSON, err = json.Marshal(substituted["models"]); err == nil {
		err = json.Unmarshal(data, config)
	}
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(typeErr.Value, " ")
		err = fmt.Errorf("%s cannot be a %s", strings.ToLower(typeErr.Field), kind)
	}
	return config, err
}

// NormalizeAgentID normalizes rawID as OpenClaw does.
func NormalizeAgentID(rawID string) string {
	id := strings.Join(strings.FieldsFunc(strings.ToLower(rawID), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' && r != '-'
	}), "-")
	if id != strings.ToLower(strings.TrimSpace(rawID)) {
		id = strings.Trim(id, "-")
	}
	if id == "" {
		return "main"
	}
	return id[:min(len(id), 64)]
}

// ListAgents returns the configured agents with normalized ids.
func (c *Config) ListAgents() []AgentBlock {
	agents := slices.Clone(c.Agents.List)
	if c.Agents.Entries != nil {
		agents = nil
		for id, agent := range c.Agents.Entries {
			agent.ID = id
			agents = append(agents, agent)
		}
		slices.SortFunc(agents, func(a, b AgentBlock) int { return strings.Compare(a.ID, b.ID) })
	}
	for i := range agents {
		agents[i].ID = NormalizeAgentID(agents[i].ID)
	}
	return agents
}

// GetAgentBlock returns the raw block of agent id, or of the defaults if id is empty. It returns nil if there is
// none.
func (c *Config) GetAgentBlock(id string) Tree {
	if id == "" {
		block, _ := GetPath(c.Tree, "agents.defaults").(Tree)
		return block
	}
	entries, _ := GetPath(c.Tree, "agents.entries").(Tree)
	for rawID, entry := range entries {
		if block, isObject := entry.(Tree); isObject && NormalizeAgentID(rawID) == id {
			return block
		}
	}
	list, _ := GetPath(c.Tree, "agents.list").([]any)
	for _, item := range list {
		block, _ := item.(Tree)
		if rawID, _ := block["id"].(string); NormalizeAgentID(rawID) == id {
			return block
		}
	}
	return nil
}

// GetPath returns the value at a dotted path in tree, or nil.
func GetPath(tree Tree, path string) any {
	var value any = tree
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(Tree)
		value = object[key]
	}
	return value
}
