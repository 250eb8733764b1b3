// Package discovery finds state directories, and their stores, traces and config, as OpenClaw does.
package discovery

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// Rebase maps a path or pattern from the gateway's files to this machine. The state directory may have moved, or
// be a container's volume.
func (d *StateDirectory) Rebase(recorded string) string {
	path := expandHome(recorded, GetHomeDir(d.Env))
	if d.Root == "" || IsWithin(d.Root, path) {
		return path
	}
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "/") && !strings.Contains(path, `:\`) {
		return filepath.Join(d.Root, path)
	}
	matches := func(pattern string) bool {
		paths, _ := filepath.Glob(pattern)
		return len(paths) > 0
	}
	if d.IsNative && matches(path) {
		return path
	}
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	joinSuffix := func(i int) string { return filepath.Join(d.Root, filepath.Join(segments[i:]...)) }
	for i, segment := range slices.Backward(segments) {
		if (strings.HasPrefix(segment, ".openclaw") || segment == ".clawdbot") && (!d.IsNative || matches(joinSuffix(i+1))) {
			return joinSuffix(i + 1)
		}
	}
	for i := 1; i < len(segments); i++ {
		if matches(joinSuffix(i)) {
			return joinSuffix(i)
		}
	}
	return path
}

// IsWithin reports whether path is dir, or is inside it.
func IsWithin(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator))+string(filepath.Separator))
}

// Contains reports whether path is inside the state directory.
func (d *StateDirectory) Contains(path string) bool { return d.Root != "" && IsWithin(d.Root, path) }

// StateDirectory is one gateway's state directory, or a set of files outside any.
type StateDirectory struct {
	// Label is empty if there is only one state directory.
	Label string
	// Root is empty for files outside a state directory.
	Root string
	// IsWhole is true if all of Root is selected. ExplicitPaths are the directories and files that were passed in
	// addition.
	IsWhole       bool
	ExplicitPaths []string
	// IsDefault is true for the gateway that OpenClaw uses by default. IsNative is also true for a single profile.
	// Paths in a native gateway's config are valid as written.
	IsDefault, IsNative bool
	Env                 gatewayconfig.Env
}

// GetHomeDir returns the directory that ~ expands to in OpenClaw's paths.
func GetHomeDir(env gatewayconfig.Env) string {
	system := getUserHome(env)
	return expandHome(cmp.Or(strings.TrimSpace(env["OPENCLAW_HOME"]), system), system)
}

// getUserHome returns the home directory of the user, which is empty if the system has none.
func getUserHome(env gatewayconfig.Env) string {
	system, _ := os.UserHomeDir()
	return cmp.Or(env["HOME"], env["USERPROFILE"], system)
}

func expandHome(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		return filepath.Join(home, path[1:])
	}
	return path
}

func toAbsolutePath(path string, env gatewayconfig.Env) string {
	path = expandHome(path, GetHomeDir(env))
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// findStateDir returns the state directory of profile, or the default one if profile is empty.
func findStateDir(profile string, env gatewayconfig.Env) string {
	if dir := strings.TrimSpace(env["OPENCLAW_STATE_DIR"]); dir != "" {
		return toAbsolutePath(dir, env)
	}
	current := filepath.Join(GetHomeDir(env), ".openclaw")
	legacy := filepath.Join(GetHomeDir(env), ".clawdbot")
	switch {
	case profile != "" && !strings.EqualFold(profile, "default"):
		return toAbsolutePath(current+"-"+profile, env)
	case profile == "" && !fileio.MayExist(current) && fileio.MayExist(legacy):
		return toAbsolutePath(legacy, env)
	}
	return toAbsolutePath(current, env)
}

// ResolveStateDirs groups paths and profiles by gateway. If both are empty, it returns the default gateway.
func ResolveStateDirs(paths, profiles []string, env gatewayconfig.Env) []*StateDirectory {
	var stateDirs []*StateDirectory
	getOrAdd := func(root string) *StateDirectory {
		i := slices.IndexFunc(stateDirs, func(stateDir *StateDirectory) bool { return IsSameDir(stateDir.Root, root) })
		if i < 0 {
			i = len(stateDirs)
			isDefault := root == findStateDir("", env)
			stateDirs = append(stateDirs, &StateDirectory{Root: root, IsDefault: isDefault, IsNative: isDefault, Env: env})
		}
		return stateDirs[i]
	}
	if len(paths)+len(profiles) == 0 {
		profiles = []string{""}
	}
	for _, profile := range profiles {
		stateDir := getOrAdd(findStateDir(profile, env))
		stateDir.IsWhole = true
		stateDir.IsNative = stateDir.IsNative || len(profiles) == 1
	}
	var standalone []string
	for _, path := range paths {
		switch path, root := findRoot(toAbsolutePath(path, env)); root {
		case path:
			getOrAdd(root).IsWhole = true
		case "":
			standalone = append(standalone, path)
		default:
			stateDir := getOrAdd(root)
			stateDir.ExplicitPaths = append(stateDir.ExplicitPaths, path)
		}
	}
	if len(standalone) > 0 {
		if len(stateDirs) != 1 {
			stateDirs = append(stateDirs, &StateDirectory{Env: env})
		}
		last := stateDirs[len(stateDirs)-1]
		last.ExplicitPaths = append(last.ExplicitPaths, standalone...)
	}
	assignLabels(stateDirs)
	return stateDirs
}

// findRoot returns path and the state directory that equals or contains it, if any.
func findRoot(path string) (resolved, root string) {
	if isRuntimePath(path) {
		return path, ""
	}
	info, err := os.Stat(path)
	isFile := err == nil && !info.IsDir() || err != nil &&
		(strings.Contains(filepath.Base(path), ".json") || strings.HasSuffix(path, ".sqlite"))
	if inner := filepath.Join(path, ".openclaw"); !isFile && !isStateDir(path) && isStateDir(inner) {
		return inner, inner
	}
	if base := filepath.Base(path); isFile && (base == "openclaw.json" || base == "clawdbot.json") {
		return filepath.Dir(path), filepath.Dir(path)
	}
	for inside, depth := path, 0; depth < 5 && !isStateDir(path); inside, depth = filepath.Dir(inside), depth+1 {
		base, parent := filepath.Base(inside), filepath.Dir(inside)
		if (base == "agents" || base == "logs") && isStateDir(parent) {
			return path, parent
		}
	}
	if isFile {
		return path, ""
	}
	return path, path
}

func isStateDir(path string) bool {
	return slices.ContainsFunc([]string{"agents", "openclaw.json", "clawdbot.json"}, func(name string) bool {
		return fileio.StatFile(filepath.Join(path, name)).Exists()
	})
}

// assignLabels labels each of several state directories by its profile or base name, using ancestors until the
// labels differ.
func assignLabels(stateDirs []*StateDirectory) {
	if len(stateDirs) < 2 {
		return
	}
	getName := func(stateDir *StateDirectory, ancestorLevel int) string {
		dir := stateDir.Root
		for range ancestorLevel {
			dir = filepath.Dir(dir)
		}
		switch base := filepath.Base(dir); {
		case stateDir.Root == "":
			return "files"
		case base == ".openclaw":
			return "default"
		default:
			return sanitize.Label(strings.TrimPrefix(strings.TrimPrefix(base, ".openclaw-"), "."))
		}
	}
	for i, stateDir := range stateDirs {
		stateDir.Label = fmt.Sprintf("%s-%d", getName(stateDir, 0), i+1)
		for ancestorLevel := range 3 {
			if !slices.ContainsFunc(stateDirs, func(other *StateDirectory) bool {
				return other != stateDir && getName(other, ancestorLevel) == getName(stateDir, ancestorLevel)
			}) {
				stateDir.Label = getName(stateDir, ancestorLevel)
				break
			}
		}
	}
}
