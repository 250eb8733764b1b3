package discovery

import (
	"os"
	"path/filepath"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/session"
)

// ListOwnDirs returns the user's own state directories and runtime homes: the default ones, those of every profile,
// and those among configuredPaths. Some may not exist.
func ListOwnDirs(configuredPaths, profiles []string, env gatewayconfig.Env) []string {
	dirs, _ := filepath.Glob(filepath.Join(GetHomeDir(env), ".openclaw-*")) // A malformed pattern has no matches.
	dirs = append(dirs, filepath.Join(GetHomeDir(env), ".openclaw"))
	for _, profile := range append([]string{""}, profiles...) {
		dirs = append(dirs, findStateDir(profile, env))
	}
	for _, runtime := range session.Runtimes {
		for _, home := range runtime.ListHomes(decode.GatewayEnvironment{Env: env, UserHome: getUserHome(env)}) {
			dirs = append(dirs, toAbsolutePath(home.Path, env))
		}
	}
	for _, path := range configuredPaths {
		path = toAbsolutePath(path, env)
		if base := filepath.Base(path); base == "openclaw.json" || base == "clawdbot.json" {
			path = filepath.Dir(path)
		}
		dirs = append(dirs, path, filepath.Join(path, ".openclaw"))
	}
	return dirs
}

// ListWholeDirs returns the directories that are read completely: the root if all of it is selected, and the
// explicit directories outside it.
func (d *StateDirectory) ListWholeDirs() (dirs []string) {
	if d.IsWhole {
		dirs = append(dirs, d.Root)
	}
	for _, path := range d.ExplicitPaths {
		if !d.Contains(path) && !isFile(path) {
			dirs = append(dirs, path)
		}
	}
	return dirs
}

// IsSameDir reports whether a and b are the same path, or lead to the same directory.
func IsSameDir(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return a == b || errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
