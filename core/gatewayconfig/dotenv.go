package gatewayconfig

import (
	"regexp"
	"strings"
	"sync"

	"github.com/warmtop/warmtop/core/sanitize"
)

// dotenvStatement matches one statement of a .env file at the start of its input, as OpenClaw's
// loader splits it. Group 1 is the name, group 2 a quoted value, which may span lines, and group 3 an
// unquoted value with any comment. The Go dotenv libraries expand $NAME and backslash escapes, so
// they would yield a different secret from the one that the gateway holds.
var dotenvStatement = sync.OnceValue(func() *regexp.Regexp {
	var quotedForms []string
	for _, quote := range []string{`'`, `"`, "`"} {
		quotedForms = append(quotedForms, quote+`(?:\\`+quote+`|[^`+quote+`])*`+quote)
	}
	return regexp.MustCompile(`\A(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|:[ \t])[ \t]*` +
		`(?:(` + strings.Join(quotedForms, "|") + `)[ \t]*(?:#.*)?|(.*))(?:\n|\z)`)
})

// Dotenv is the content of a .env file.
type Dotenv struct {
	Variables Env
	// Secrets holds every value, including one that a later assignment overrides.
	Secrets sanitize.Secrets
	// HasInvalidLine is true if a line is neither an assignment, a comment nor blank.
	HasInvalidLine bool
}

// ParseDotenv parses the text of a .env file. Values are literal, except that \n and \r between
// double quotes are line breaks. An invalid line is skipped.
func ParseDotenv(text string) Dotenv {
	dotenv := Dotenv{Variables: Env{}}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		match := dotenvStatement().FindStringSubmatch(text)
		if match == nil {
			dotenv.HasInvalidLine = dotenv.HasInvalidLine || text[0] != '#'
			_, text, _ = strings.Cut(text, "\n")
			continue
		}
		text = text[len(match[0]):]
		name, rawValue := match[1], match[2]
		if rawValue == "" {
			rawValue, _, _ = strings.Cut(match[3], "#")
			// OpenClaw ends an unquoted value at any #, but the user's secret continues unless a space precedes it.
			intendedValue, _, _ := strings.Cut(strings.ReplaceAll(" "+match[3], "\t#", " #"), " #")
			dotenv.Secrets.AddPrivate(name, unquote(strings.TrimSpace(intendedValue)))
		}
		rawValue = strings.TrimSpace(rawValue)
		value := unquote(rawValue)
		if strings.HasPrefix(rawValue, `"`) {
			// A shell that sources the file removes these escapes, which OpenClaw retains.
			dotenv.Secrets.AddPrivate(name, strings.NewReplacer(`\"`, `"`, `\$`, `$`, `\\`, `\`).Replace(value))
			value = strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(value)
		}
		dotenv.Variables[name] = value
		dotenv.Secrets.AddPrivate(name, value)
	}
	return dotenv
}

// unquote removes one matching pair of single quotes, double quotes or backticks around value.
func unquote(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && strings.ContainsAny(value[:1], "'\"`") {
		return value[1:last]
	}
	return value
}
