// Package sanitize makes text from files safe to print: it removes terminal control sequences and masks secrets.
package sanitize

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	maskedText     = "[masked]"
	maxLabelBytes  = 200
	minKnownLength = 10
	// minKeyLength is the shortest match of prefixedKeyPattern.
	minKeyLength = 15
	// minPrivateLength excludes flags and ports. A secret shorter than minSubstringLength is masked only as a
	// whole word.
	minPrivateLength   = 6
	minSubstringLength = 4
)

// Text replaces control characters, bidirectional overrides and invalid bytes, so that text cannot control a
// terminal or reorder adjacent text.
func Text(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= ' ' && r < 0x7f:
			return r
		case r == '\t' || r == '\n' || r == '\r':
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

var keyPrefixes = []string{
	"sk-", "sk_", "AIza", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "xai-", "gsk_", "hf_", "npm_", "AKIA", "eyJ",
}

var prefixedKeyPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:` + strings.Join(keyPrefixes, "|") + `)[\w.-]{12,}`)
})

// Name sanitizes a path or message, and masks API keys with a known prefix.
func Name(name string) string {
	// Every prefix has one of these letters, and most ids have none.
	if len(name) >= minKeyLength && strings.ContainsAny(name, "kxIJ_p") &&
		slices.ContainsFunc(keyPrefixes, func(prefix string) bool { return strings.Contains(name, prefix) }) {
		name = prefixedKeyPattern().ReplaceAllString(name, maskedText)
	}
	return Text(name)
}

// Label is Name for a short name. It truncates the result to maxLabelBytes.
func Label(label string) string {
	label = Name(label)
	if len(label) > maxLabelBytes {
		return strings.ToValidUTF8(label[:maxLabelBytes], "") + "…"
	}
	return label
}

var (
	assignedSecretPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)((?:key|token|secret|passw(?:or)?d|passphrase|credentials?|authorization)["'*]*\s*(?:[:=]|\bis\b)[\s"'*]*(?:bearer\s+|basic\s+)?|bearer\s+|://[^/\s:@]+:)[^\s"'@]{4,}`)
	})
	longWordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w+/=-]{28,}`) })
)

// Secrets is the set of values from OpenClaw's config and .env files that must not be printed. A value maps to
// true if its key names a credential, and to false if it may be one.
type Secrets map[string]bool

// Add records value if name indicates a credential.
func (s *Secrets) Add(name, value string) {
	if isSecretName(name) {
		s.addLines(value, true)
	}
}

// AddPrivate records a value from a location that stores secrets under any name, such as .env or headers.
func (s *Secrets) AddPrivate(name, value string) {
	if isCredential := isSecretName(name); isCredential || len(value) >= minPrivateLength && !strings.HasPrefix(name, "OPENCLAW_") {
		s.addLines(value, isCredential)
	}
}

// Merge returns the union of s and other.
func (s Secrets) Merge(other Secrets) Secrets {
	merged := maps.Clone(s)
	for value, isCredential := range other {
		merged.addLines(value, isCredential)
	}
	return merged
}

// addLines adds each line of a value, since text is masked a line at a time.
func (s *Secrets) addLines(value string, isCredential bool) {
	if *s == nil {
		*s = Secrets{}
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimPrefix(strings.TrimSpace(line), "Bearer "); line != "" {
			(*s)[line] = (*s)[line] || isCredential
		}
	}
}

// findIn returns the secrets that occur in text, longest first, since one can contain another.
func (s Secrets) findIn(text string) (matches []string) {
	for secret := range s {
		if strings.Contains(text, secret) {
			matches = append(matches, secret)
		}
	}
	slices.SortFunc(matches, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return matches
}

// MaskKnown masks the credentials in a config value, since a variable can put a secret anywhere. It ignores short
// ones, because placeholder keys such as "ollama" are also names.
func (s Secrets) MaskKnown(text string) string {
	for _, secret := range s.findIn(text) {
		if s[secret] && len(secret) >= minKnownLength {
			text = strings.ReplaceAll(text, secret, maskedText)
		}
	}
	return Name(text)
}

var wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN]+`) })

// Mask sanitizes prompt or conversation text, masking known secrets and key-like strings.
func (s Secrets) Mask(text string) string {
	const placeholder = "\x00" // No secret can match inside it, as one could inside the word "masked".
	text = strings.ReplaceAll(text, placeholder, "\uFFFD")
	for _, secret := range s.findIn(text) {
		if len(secret) >= minSubstringLength || wordPattern().FindString(secret) != secret {
			text = strings.ReplaceAll(text, secret, placeholder)
			continue
		}
		text = wordPattern().ReplaceAllStringFunc(text, func(match string) string {
			if match == secret {
				return placeholder
			}
			return match
		})
	}
	text = assignedSecretPattern().ReplaceAllString(Name(strings.ReplaceAll(text, placeholder, maskedText)), "${1}"+maskedText)
	return longWordPattern().ReplaceAllStringFunc(text, func(word string) string {
		if strings.ContainsFunc(word, unicode.IsDigit) && strings.ContainsFunc(word, unicode.IsLetter) {
			return maskedText
		}
		return word
	})
}

var secretNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)secret|passw|passphrase|credential|(keys?|tokens?|pass|pwd|authorization|cookie)$|(^|_)(pin|pw)$`)
})

// isSecretName reports whether a config key or variable called name contains a credential.
func isSecretName(name string) bool {
	return secretNamePattern().MatchString(name) && !slices.Contains([]string{"mainKey", "sessionKey", "PWD", "OLDPWD"}, name)
}
