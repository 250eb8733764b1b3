package sanitize_test

import (
	"testing"

	"github.com/warmtop/warmtop/core/sanitize"
)

func TestMask_KnownSecretsOfAnyLength(t *testing.T) {
	var secrets sanitize.Secrets
	for name, value := range map[string]string{
		"password": "ask", "botToken": "hunter2", "apiKey": "hunter2-extended", "privateKey": "line-one\nline-two",
		"Authorization": "Bearer opaque", "NAS_PIN": "4711", "mainKey": "home", "PWD": "/srv", "name": "Skipper",
	} {
		secrets.Add(name, value)
	}
	secrets.AddPrivate("DSN", "db/alice")
	secrets.AddPrivate("DEBUG", "true")
	for text, expected := range map[string]string{
		"ask for a task":              "[masked] for a task",
		"hunter2-extended, xhunter2x": "[masked], x[masked]x",
		"+line-two":                   "+[masked]",
		"opaque 4711 db/alice":        "[masked] [masked] [masked]",
		"home /srv Skipper true":      "home /srv Skipper true",
		"token: unknown\x1b":          "token: [masked]",
	} {
		if actual := secrets.Mask(text); actual != expected {
			t.Errorf("Mask(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestMaskKnown_IgnoresPlaceholderKey(t *testing.T) {
	var secrets sanitize.Secrets
	secrets.Add("apiKey", "ollama")
	secrets.Add("apiKey", "a-real-long-key")
	secrets.AddPrivate("MODEL", "anthropic/claude-opus-5")
	if actual := secrets.MaskKnown("ollama/q a-real-long-key anthropic/claude-opus-5"); actual != "ollama/q [masked] anthropic/claude-opus-5" {
		t.Errorf("MaskKnown = %s, expected only the long key to be masked", actual)
	}
}
