// Package themes provides the built-in color themes and parses user-defined ones.
package themes

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Auto is the name of the theme that follows the terminal's background.
const Auto = "auto"

// Background classifies the terminal's background color.
type Background uint8

// The backgrounds.
const (
	UnknownBackground Background = iota
	Dark
	Light
)

// Roles lists the UI elements that a theme assigns colors to.
var Roles = []string{"accent", "dim", "border", "selection", "read", "write", "uncached", "warm", "expiring", "cold", "fault"}

// Theme maps a role to its color. A role may be absent.
type Theme map[string]string

type adaptiveColor struct{ Dark, Light string }

func (c *adaptiveColor) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		c.Dark, c.Light = node.Value, node.Value
	} else if err := node.Decode((*struct{ Dark, Light string })(c)); err != nil {
		return fmt.Errorf("line %d: expected a colour", node.Line)
	}
	if !isValidColor(c.Dark) || !isValidColor(c.Light) {
		return fmt.Errorf(`line %d: expected a colour such as "#5fc9a8", in quotes, or a number from 0 to 255`, node.Line)
	}
	return nil
}

func isValidColor(text string) bool {
	if digits, isHex := strings.CutPrefix(text, "#"); isHex {
		_, err := strconv.ParseUint(digits, 16, 32)
		return err == nil && (len(digits) == 6 || len(digits) == 3)
	}
	_, err := strconv.ParseUint(text, 10, 8)
	return err == nil
}

type themeDefinition struct {
	base   string
	colors map[string]adaptiveColor
}

//go:embed builtin.yaml
var builtinYAML []byte

// BuiltinNames lists the themes in builtin.yaml.
var BuiltinNames = []string{"dark", "light", "colorblind", "terminal", "mono"}

// Set holds the built-in and the user-defined themes.
type Set struct {
	definitions    map[string]themeDefinition
	userThemeNames []string
}

// Load parses the built-in themes and userThemes. A user theme inherits from its `base`, or from Auto if it has
// none.
func Load(userThemes map[string]yaml.Node) (*Set, error) {
	set := &Set{definitions: map[string]themeDefinition{}, userThemeNames: slices.Sorted(maps.Keys(userThemes))}
	var builtinThemes map[string]map[string]adaptiveColor
	if err := yaml.Unmarshal(builtinYAML, &builtinThemes); err != nil {
		return nil, err
	}
	for name, colors := range builtinThemes {
		set.definitions[name] = themeDefinition{colors: colors}
	}
	for _, name := range set.userThemeNames {
		node := userThemes[name]
		if slices.Contains(BuiltinNames, name) || name == Auto || node.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("line %d: a theme must be a map from roles to colours, under a name that is not built in",
				node.Line)
		}
		theme, err := parseDefinition(node.Content)
		if err != nil {
			return nil, err
		}
		set.definitions[name] = theme
	}
	return set, nil
}

func parseDefinition(pairs []*yaml.Node) (themeDefinition, error) {
	theme := themeDefinition{base: Auto, colors: map[string]adaptiveColor{}}
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0], pair[1]
		var color adaptiveColor
		switch {
		case key.Value == "base" && slices.Contains(BuiltinNames, value.Value):
			theme.base = value.Value
		case key.Value == "base":
			return theme, fmt.Errorf("line %d: base is one of %s", value.Line, strings.Join(BuiltinNames, ", "))
		case !slices.Contains(Roles, key.Value):
			return theme, fmt.Errorf("line %d: a theme's roles are %s", key.Line, strings.Join(Roles, ", "))
		default:
			if err := color.UnmarshalYAML(value); err != nil {
				return theme, err
			}
			theme.colors[key.Value] = color
		}
	}
	return theme, nil
}

// Names lists the themes in the order in which the dashboard offers them.
func (s *Set) Names() []string { return slices.Concat([]string{Auto}, BuiltinNames, s.userThemeNames) }

// Resolve returns the colors of the theme called name for background.
func (s *Set) Resolve(name string, background Background) Theme {
	name = cmp.Or(name, Auto)
	if name == Auto {
		name = [...]string{"terminal", "dark", "light"}[background]
	}
	definition, theme := s.definitions[name], Theme{}
	if definition.base != "" {
		theme = s.Resolve(definition.base, background)
	}
	for role, color := range definition.colors {
		theme[role] = color.Dark
		if background == Light {
			theme[role] = color.Light
		}
	}
	return theme
}
