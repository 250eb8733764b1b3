package redact_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/model"
)

func newRedactor(key string) *redact.Redactor {
	return redact.New(func() []byte { return []byte(key) })
}

func TestRedactName_Allowlist(t *testing.T) {
	redactor := newRedactor("key")
	for kind, names := range map[redact.NameKind][2]string{
		redact.ModelName: {
			"claude-opus-4-6 us.anthropic.claude-haiku-4-5-20251001-v1:0 gpt-5.1-codex-mini o4-mini gpt-4o qwen3:30b moonshotai/kimi-k2.5 claude-opus-5[1m]",
			"/home/alice/q.gguf ft:gpt-4o:acme:1 alice-llama 15557654321 gpt-15557654321 arn:aws:bedrock:eu:123456789012:profile/x --",
		},
		redact.ToolName:     {"read web_search Bash", "gmail-alice__send rea read_alice"},
		redact.FileName:     {"MEMORY.md", "clients/acme.md alice/MEMORY.md"},
		redact.ProviderName: {"anthropic ollama", "acme-proxy"},
		redact.AgentName:    {"main", "alice ma"},
		redact.JobName:      {"", "morning-digest main"},
		redact.ValueName:    {"long 2026.9.6 2026.3.23-2", "10.0.0.7 2026.9.6-alice"},
	} {
		for name := range strings.FieldsSeq(names[0]) {
			if actual := redactor.RedactName(kind, name); actual != name {
				t.Errorf("RedactName(%s, %q) = %q, expected only allowlisted names to be unchanged", kind, name, actual)
			}
		}
		for name := range strings.FieldsSeq(names[1]) {
			if actual := redactor.RedactName(kind, name); !regexp.MustCompile(`^` + string(kind) + `-[0-9a-f]{8}$`).MatchString(actual) {
				t.Errorf("RedactName(%s, %q) = %q, expected only allowlisted names to be unchanged", kind, name, actual)
			}
		}
	}
}

func TestRedactName_DistinctAndStable(t *testing.T) {
	first, second, otherUser := newRedactor("key"), newRedactor("key"), newRedactor("other key")
	names := map[string]string{}
	for i := range 5000 {
		name := fmt.Sprint("skill ", i*i)
		pseudonym := first.RedactName(redact.SkillName, name)
		if existing, ok := names[pseudonym]; ok {
			t.Fatalf("%q and %q share the pseudonym %s", existing, name, pseudonym)
		}
		names[pseudonym] = name
		if actual := second.RedactName(redact.SkillName, name); actual != pseudonym {
			t.Fatalf("RedactName(%q) = %s under the same key, expected %s", name, actual, pseudonym)
		}
		if otherUser.RedactName(redact.SkillName, name) == pseudonym {
			t.Fatalf("RedactName(%q) = %s under two different keys", name, pseudonym)
		}
	}
}

func TestRedactSession_Idempotent(t *testing.T) {
	redactor, session := newRedactor("key"), &model.Session{Key: "agent:alice:telegram:5550123"}
	redacted := redactor.RedactSession(session)
	if redactor.RedactSession(redacted) != redacted || redacted.Original() != session || strings.Contains(redacted.Key, "5550123") {
		t.Errorf("RedactSession gave key %q with original %p, expected one redacted copy of %p", redacted.Key, redacted.Original(), session)
	}
}
