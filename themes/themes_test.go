package themes

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

func loadYAML(t *testing.T, text string) (*Set, error) {
	t.Helper()
	var userThemes map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &userThemes); err != nil {
		t.Fatal(err)
	}
	return Load(userThemes)
}

func TestLoad_BuiltinThemesMatchNamesAndRoles(t *testing.T) {
	set, err := Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	if actual, expected := slices.Sorted(maps.Keys(set.definitions)), slices.Sorted(slices.Values(BuiltinNames)); !slices.Equal(actual, expected) {
		t.Errorf("themes = %q, expected %q", actual, expected)
	}
	for _, name := range []string{"dark", "light", "colorblind"} {
		if actual, expected := slices.Sorted(maps.Keys(set.Resolve(name, Dark))), slices.Sorted(slices.Values(Roles)); !slices.Equal(actual, expected) {
			t.Errorf("roles of %s = %q, expected %q", name, actual, expected)
		}
	}
}

func TestResolve_InheritsAndFollowsBackground(t *testing.T) {
	set, err := loadYAML(t, `{plain: {base: mono, accent: "#abc"}, adaptive: {accent: {dark: 255, light: "#010203"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	if actual, expected := set.Names(), slices.Concat([]string{Auto}, BuiltinNames, []string{"adaptive", "plain"}); !slices.Equal(actual, expected) {
		t.Errorf("Names = %q, expected %q", actual, expected)
	}
	for _, test := range []struct {
		name       string
		background Background
		// The expected theme is expectedBase, with expectedAccent if that is set.
		expectedBase, expectedAccent string
	}{
		{"", Dark, "dark", ""},
		{Auto, Light, "light", ""},
		{Auto, UnknownBackground, "terminal", ""},
		{"plain", Light, "mono", "#abc"},
		{"adaptive", Dark, "dark", "255"},
		{"adaptive", Light, "light", "#010203"},
		{"adaptive", UnknownBackground, "terminal", "255"},
	} {
		expected := set.Resolve(test.expectedBase, test.background)
		expected["accent"] = cmp.Or(test.expectedAccent, expected["accent"])
		if actual := set.Resolve(test.name, test.background); !maps.Equal(actual, expected) {
			t.Errorf("Resolve(%q, %d) = %v, expected %v", test.name, test.background, actual, expected)
		}
	}
}

func TestLoad_RejectsInvalidTheme(t *testing.T) {
	for text, expected := range map[string]string{
		"dark: {accent: 1}":          "line 1: a theme must be a map",
		"auto: {accent: 1}":          "line 1: a theme must be a map",
		"user: red":                  "line 1: a theme must be a map",
		"user:\n  base: user":        "line 2: base is one of",
		"user:\n  title: 1":          "line 2: a theme's roles are",
		"user:\n  accent: 256":       "line 2: expected a colour",
		"user:\n  accent: '#12345'":  "line 2: expected a colour",
		"user:\n  accent: '#12345g'": "line 2: expected a colour",
		"user:\n  accent: #123456":   "line 2: expected a colour",
		"user:\n  accent: {dark: 1}": "line 2: expected a colour",
		"user:\n  accent: [1]":       "line 2: expected a colour",
	} {
		if _, err := loadYAML(t, text); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("%q: error = %v, expected the prefix %q", text, err, expected)
		}
	}
}
