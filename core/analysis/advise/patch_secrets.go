package advise

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/sanitize"
)

// nonSecretKeys are the keys of an agent's block whose value is a name, a path or an enum. No pattern matches
// every password, so a string under any other key is treated as secret.
var nonSecretKeys = strings.Fields(`
	id name emoji theme avatar workspace agentDir workspaceRoot cwd skills
	model primary fallbacks alias provider runtime type agent backend mode scope workspaceAccess image network
	cacheRetention cacheControlTtl thinking thinkingDefault reasoningDefault verboseDefault transport serviceTier contextInjection
	every target session directPolicy start end timezone
	profile allow alsoAllow deny allowAgents host security ask safeBins mentionPatterns sources extraPaths`)

// userDefinedObjects are the objects whose keys and values are arbitrary.
var userDefinedObjects = []string{"env", "headers", "remote"}

var envReferencePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$\{[A-Z_][A-Z0-9_]*\}$`) })

// isSecretFree reports whether value, which is stored under key in the config, cannot contain a secret.
func isSecretFree(value any, key string, secrets sanitize.Secrets) bool {
	switch node := value.(type) {
	case gatewayconfig.Tree:
		for name, item := range node {
			if slices.Contains(userDefinedObjects, key) {
				name = key
			}
			if !isSecretFree(item, name, secrets) {
				return false
			}
		}
	case []any:
		return !slices.ContainsFunc(node, func(item any) bool { return !isSecretFree(item, key, secrets) })
	case float64:
		return !math.IsInf(node, 0) && !math.IsNaN(node) && !slices.Contains(userDefinedObjects, key)
	case string:
		isNonSecret := slices.Contains(nonSecretKeys, key) && secrets.MaskKnown(node) == node && !strings.Contains(node, "://")
		return isNonSecret || node == "" || envReferencePattern().MatchString(node)
	}
	return true
}
