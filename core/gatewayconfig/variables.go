package gatewayconfig

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warmtop/warmtop/core/sanitize"
)

// Env is the environment that the gateway would see.
type Env map[string]string

// WithDefaults returns the environment with the variables of defaults added where it has no value.
func (e Env) WithDefaults(defaults Env) Env {
	merged := make(Env, len(e)+len(defaults))
	maps.Copy(merged, defaults)
	for name, value := range e {
		if value != "" {
			merged[name] = value
		}
	}
	return merged
}

// GetBool parses the boolean variable name. isSet is false if it has no boolean value.
func (e Env) GetBool(name string) (value, isSet bool) {
	switch strings.ToLower(strings.TrimSpace(e[name])) {
	case "1", "true", "yes", "on":
		return true, true
	case "0", "false", "no", "off":
		return false, true
	}
	return false, false
}

// getDeclaredVariables returns the variables in the config's `env` and `env.vars`.
func getDeclaredVariables(tree Tree) Env {
	env := Env{}
	block, _ := tree["env"].(Tree)
	vars, _ := block["vars"].(Tree)
	for _, source := range []Tree{vars, block} {
		for name, value := range source {
			if text, isText := value.(string); isText {
				env[name] = text
			}
		}
	}
	return env
}

var variablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\$\{[A-Z_][A-Z0-9_]*\}`) })

// substitution copies a tree with its variables substituted, and collects secrets and the names of unset
// variables.
type substitution struct {
	env     Env
	unset   []string
	secrets sanitize.Secrets
}

func (s *substitution) substituteValue(key string, value any) any {
	switch node := value.(type) {
	case Tree:
		substituted := make(Tree, len(node))
		for name, item := range node {
			substituted[name] = s.substituteValue(name, item)
			if text, isText := substituted[name].(string); isText && (key == "env" || key == "vars" || key == "headers") {
				s.secrets.AddPrivate(name, text)
			}
		}
		return substituted
	case []any:
		substituted := make([]any, len(node))
		for i, item := range node {
			substituted[i] = s.substituteValue(key, item)
		}
		return substituted
	case float64:
		if math.IsInf(node, 0) || math.IsNaN(node) {
			return nil
		}
	case string:
		if strings.Contains(node, "${") {
			node = variablePattern().ReplaceAllStringFunc(node, s.substituteVariable)
		}
		s.secrets.Add(key, node)
		return node
	}
	return value
}

func (s *substitution) substituteVariable(reference string) string {
	if strings.HasPrefix(reference, "$$") {
		return reference[1:]
	}
	name := reference[2 : len(reference)-1]
	if value := s.env[name]; value != "" {
		return value
	}
	if !slices.Contains(s.unset, name) {
		s.unset = append(s.unset, name)
	}
	return reference
}
