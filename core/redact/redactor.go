// Package redact replaces the user's own names with pseudonyms. A name is retained only if it is on
// the allowlist of names that OpenClaw, its runtimes and the providers define.
package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/warmtop/warmtop/model"
)

// NameKind selects a name's allowlist. It is also the prefix of the name's pseudonym.
type NameKind string

// The kinds of name.
const (
	GatewayName  NameKind = "gateway"
	AgentName    NameKind = "agent"
	SessionName  NameKind = "session"
	KeyPart      NameKind = "id"
	JobName      NameKind = "job"
	LabelName    NameKind = "label"
	ChannelName  NameKind = "channel"
	ProviderName NameKind = "provider"
	ModelName    NameKind = "model"
	ToolName     NameKind = "tool"
	SkillName    NameKind = "skill"
	FileName     NameKind = "file"
	PathName     NameKind = "path"
	ValueName    NameKind = "value"
)

// The number of hash bytes in a pseudonym. Session ids and key parts are numerous, so they need more to stay distinct.
const (
	nameHashBytes = 4
	idHashBytes   = 8
)

// Redactor computes pseudonyms as keyed hashes, so that they cannot be reversed or checked against a
// guess. It is safe for concurrent use. Every method of a nil Redactor returns its argument unchanged.
type Redactor struct {
	getKey func() []byte
	// cache maps a qualifiedName to its redacted form.
	cache sync.Map
}

type qualifiedName struct {
	kind NameKind
	name string
}

// New returns a redactor. It calls loadKey once, when the first pseudonym is needed.
func New(loadKey func() []byte) *Redactor { return &Redactor{getKey: sync.OnceValue(loadKey)} }

// RedactName returns name if it is empty or on the allowlist of kind, and otherwise a pseudonym such as agent-5e0c91d7.
func (r *Redactor) RedactName(kind NameKind, name string) string {
	if r == nil || name == "" {
		return name
	}
	if cached, ok := r.cache.Load(qualifiedName{kind, name}); ok {
		return cached.(string)
	}
	redacted := name
	if !kind.isAllowed(name) {
		redacted = r.computePseudonym(kind, name)
	}
	r.cache.Store(qualifiedName{kind, name}, redacted)
	return redacted
}

func (r *Redactor) computePseudonym(kind NameKind, name string) string {
	byteCount := nameHashBytes
	if kind == SessionName || kind == KeyPart {
		byteCount = idHashBytes
	}
	mac := hmac.New(sha256.New, r.getKey())
	mac.Write([]byte(name))
	return fmt.Sprintf("%s-%x", kind, mac.Sum(nil)[:byteCount])
}

// RedactNames returns a copy of names with each one redacted.
func (r *Redactor) RedactNames(kind NameKind, names []string) []string {
	return Map(names, func(name string) string { return r.RedactName(kind, name) })
}

// RedactAgent redacts the agent's name and its gateway's label.
func (r *Redactor) RedactAgent(id model.AgentID) model.AgentID {
	return model.AgentID{Gateway: r.RedactName(GatewayName, id.Gateway), Agent: r.RedactName(AgentName, id.Agent)}
}

// RedactSessionKey redacts each colon-separated part of key, so that a chat can still be distinguished from a job.
func (r *Redactor) RedactSessionKey(key string) string {
	if r == nil {
		return key
	}
	agent, suffix := model.SplitKey(key)
	suffix = strings.Join(r.RedactNames(KeyPart, strings.Split(suffix, ":")), ":")
	if agent == "" {
		return suffix
	}
	return "agent:" + r.RedactName(AgentName, agent) + ":" + suffix
}

// RedactModelKey redacts a provider/model key, or a model name alone.
func (r *Redactor) RedactModelKey(key string) string {
	provider, name, isQualified := strings.Cut(key, "/")
	if !isQualified || provider == "" {
		return r.RedactName(ModelName, key)
	}
	return r.RedactName(ProviderName, provider) + "/" + r.RedactName(ModelName, name)
}

// RedactPath redacts filePath, and retains its base name if that is on the allowlist.
func (r *Redactor) RedactPath(filePath string) string {
	dir, base := path.Split(strings.ReplaceAll(filePath, `\`, "/"))
	if r != nil && dir != "" && PathName.isAllowed(base) {
		return r.RedactName(PathName, strings.TrimSuffix(dir, "/")) + "/" + base
	}
	return r.RedactName(PathName, filePath)
}

// settingNamePattern captures an agent id (group 2), a provider (4) or a model key (7) in a config path.
var settingNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(?:(agents\.entries\.|agents\.list\[)([^.\]]+)|(models\.providers\.)(.+)(\.auth$))|(models\[")(.*)("\])`)
})

// RedactSettingPath redacts the agent, provider and model in the path of an OpenClaw setting.
func (r *Redactor) RedactSettingPath(settingPath string) string {
	if r == nil {
		return settingPath
	}
	return settingNamePattern().ReplaceAllStringFunc(settingPath, func(match string) string {
		groups := settingNamePattern().FindStringSubmatch(match)
		groups[2] = r.RedactName(AgentName, groups[2])
		groups[4] = r.RedactName(ProviderName, groups[4])
		groups[7] = r.RedactModelKey(groups[7])
		return strings.Join(groups[1:], "")
	})
}

// RedactReadError redacts the path of readError and replaces its message, which can quote the file.
func (r *Redactor) RedactReadError(readError model.ReadError) model.ReadError {
	if r != nil {
		readError.Path = r.RedactPath(readError.Path)
		readError.Message = "could not be read in full (the reason is hidden)"
	}
	return readError
}
