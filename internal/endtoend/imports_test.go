package endtoend_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/warmtop/warmtop/"

func TestImports_FollowLayerOrder(t *testing.T) {
	layers := map[string]struct{ allowed, forbidden []string }{
		"model":   {nil, []string{"os", "github.com/charmbracelet/"}},
		"core":    {[]string{"model", "core"}, []string{"os", "database/sql", "github.com/charmbracelet/"}},
		"watcher": {[]string{"model", "core", "watcher"}, []string{"github.com/charmbracelet/"}},
		"themes":  {nil, nil},
		"demo":    {[]string{"model"}, []string{"github.com/charmbracelet/"}},
		"ui":      {[]string{"model", "core", "watcher", "themes", "demo", "ui"}, []string{"database/sql"}},
	}
	output, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	getLayer := func(path string) string {
		return strings.Split(strings.TrimPrefix(strings.TrimPrefix(path, module), "internal/"), "/")[0]
	}
	checked := map[string]bool{}
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		rules, isLayer := layers[getLayer(paths[0])]
		if !isLayer {
			continue
		}
		checked[getLayer(paths[0])] = true
		for _, imported := range paths[1:] {
			isForbidden := imported == "net" || imported == "net/http" || slices.ContainsFunc(rules.forbidden, func(forbidden string) bool {
				return imported == forbidden || strings.HasPrefix(imported, strings.TrimSuffix(forbidden, "/")+"/")
			})
			if isForbidden || strings.HasPrefix(imported, module) && !slices.Contains(rules.allowed, getLayer(imported)) {
				t.Errorf("%s imports %s, which its layer may not import", paths[0], imported)
			}
		}
	}
	if len(checked) != len(layers) {
		t.Errorf("found the layers %v, expected %d", checked, len(layers))
	}
}
