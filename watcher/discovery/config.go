package discovery

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/store"
)

// maxCatalogBytes bounds models.json and a plugin's catalog.
const maxCatalogBytes = 64 << 20

// LoadedConfig holds a gateway's config and model catalogs, and the versions of their files.
type LoadedConfig struct {
	Config *gatewayconfig.Config
	// Path is the config's path, whether or not it exists. IsFound is false if no config could be read.
	Path       string
	IsFound    bool
	Catalogs   map[string]gatewayconfig.Catalog
	ReadErrors []model.ReadError
	// SaveTimes are the newest modification time and the newest status change time of the config's files. It is
	// empty if there is no such file.
	SaveTimes []model.Millis
	files     map[string]fileio.FileVersion
	// isInvalid is true if a config file could not be parsed. isValid is true if Config is the result of a
	// successful parse.
	isInvalid, isValid bool
	// hasTransientError is true if a read should be retried.
	hasTransientError bool
}

// IsStale reports whether any file has changed, appeared or been deleted, or had a transient error.
func (s *LoadedConfig) IsStale() bool {
	for path, version := range s.files {
		if fileio.StatFile(path) != version {
			return true
		}
	}
	return s.hasTransientError
}

// Fingerprint returns a text that changes whenever one of the files does.
func (s *LoadedConfig) Fingerprint() string { return fmt.Sprint(s.files) }

// ListFiles returns the paths of the files that were read.
func (s *LoadedConfig) ListFiles() (paths []string) {
	for path, version := range s.files {
		if version.Exists() {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func (s *LoadedConfig) readFile(path string, limit int64) ([]byte, error) {
	s.files[path] = fileio.StatFile(path)
	text, err := fileio.ReadText(path, limit)
	s.hasTransientError = s.hasTransientError || store.IsTransient(err)
	return text, err
}

// readOptional reads a file that need not exist.
func (s *LoadedConfig) readOptional(path string, limit int64) []byte {
	text, err := s.readFile(path, limit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.ReadErrors = append(s.ReadErrors, fileio.NewReadError(path, err, false))
	}
	return text
}

// LoadConfig reads the config. As in OpenClaw, the last valid config, previous, stays in effect while the files
// are invalid or missing.
func (d *StateDirectory) LoadConfig(previous *LoadedConfig) *LoadedConfig {
	loaded := d.readFiles()
	if previous != nil && previous.isValid && (loaded.isInvalid || !loaded.IsFound) {
		lastGood := *previous.Config
		lastGood.Secrets = lastGood.Secrets.Merge(loaded.Config.Secrets)
		loaded.Config = &lastGood
		loaded.markAsLastGood()
	} else if loaded.isInvalid && !loaded.IsFound {
		d.useLastGoodFile(loaded)
	}
	return loaded
}

// useLastGoodFile falls back to OpenClaw's copy of the config that it last started with.
func (d *StateDirectory) useLastGoodFile(loaded *LoadedConfig) {
	text, err := loaded.readFile(loaded.Path+".last-good", gatewayconfig.MaxFileBytes)
	if err != nil {
		return
	}
	tree, fileErrors := gatewayconfig.Load(loaded.Path, func(path string) ([]byte, error) {
		if path == loaded.Path {
			return text, nil
		}
		return d.readInclude(loaded, loaded.Config.Env, path)
	})
	if lastGood, err := gatewayconfig.Resolve(tree, loaded.Config.Env); err == nil && len(fileErrors) == 0 {
		lastGood.Secrets = lastGood.Secrets.Merge(loaded.Config.Secrets)
		loaded.Config = lastGood
		loaded.markAsLastGood()
	}
}

func (s *LoadedConfig) markAsLastGood() {
	s.IsFound = true
	s.isValid = true
	if len(s.ReadErrors) == 0 {
		s.ReadErrors = append(s.ReadErrors, fileio.NewReadError(s.Path, errors.New("the file is gone"), false))
	}
	for i := range s.ReadErrors {
		s.ReadErrors[i].Message += "; the last good settings are used"
	}
}

func (d *StateDirectory) readFiles() *LoadedConfig {
	loaded := &LoadedConfig{files: map[string]fileio.FileVersion{}, Catalogs: map[string]gatewayconfig.Catalog{}}
	env, secrets := d.loadEnvironment(loaded)
	var tree gatewayconfig.Tree
	loaded.Path = d.findConfigPath(loaded, env)
	if loaded.Path != "" && (fileio.MayExist(loaded.Path) || d.IsNative && env["OPENCLAW_CONFIG_PATH"] != "") {
		var fileErrors []*gatewayconfig.FileError
		tree, fileErrors = gatewayconfig.Load(loaded.Path, func(path string) ([]byte, error) { return d.readInclude(loaded, env, path) })
		for _, fileError := range fileErrors {
			readError := fileio.NewReadError(fileError.Path, fileError.Err, false)
			readError.Line = fileError.Line
			loaded.ReadErrors = append(loaded.ReadErrors, readError)
		}
		loaded.isInvalid = len(fileErrors) > 0
	}
	var err error
	if loaded.Config, err = gatewayconfig.Resolve(tree, env); err != nil {
		loaded.ReadErrors = append(loaded.ReadErrors, fileio.NewReadError(loaded.Path, err, false))
	}
	loaded.Config.Secrets = loaded.Config.Secrets.Merge(secrets)
	loaded.IsFound = tree != nil
	loaded.isValid = loaded.IsFound && !loaded.isInvalid
	var modifiedAt, changedAt model.Millis
	for _, version := range loaded.files {
		modifiedAt, changedAt = max(modifiedAt, version.ModTime()), max(changedAt, model.Millis(version.ChangedNanos/1e6))
	}
	if now := model.ToMillis(time.Now()); modifiedAt != 0 {
		loaded.SaveTimes = []model.Millis{min(modifiedAt, now), min(changedAt, now)}
	}
	return loaded
}

func (d *StateDirectory) loadEnvironment(loaded *LoadedConfig) (env gatewayconfig.Env, secrets sanitize.Secrets) {
	env = d.Env
	if d.Root == "" {
		return env, secrets
	}
	files := []string{filepath.Join(d.Root, ".env")}
	if d.Root == filepath.Join(GetHomeDir(env), ".openclaw") {
		files = append(files, filepath.Join(GetHomeDir(env), ".config", "openclaw", "gateway.env"))
	}
	for _, path := range files {
		dotenv := gatewayconfig.ParseDotenv(string(loaded.readOptional(path, gatewayconfig.MaxFileBytes)))
		if dotenv.HasInvalidLine {
			loaded.ReadErrors = append(loaded.ReadErrors, fileio.NewReadError(path, errors.New("a line is not of the form NAME=value"), false))
		}
		secrets = secrets.Merge(dotenv.Secrets)
		env = env.WithDefaults(dotenv.Variables)
	}
	return env, secrets
}

func (d *StateDirectory) findConfigPath(loaded *LoadedConfig, env gatewayconfig.Env) string {
	if d.Root == "" {
		return ""
	}
	var candidates []string
	override := strings.TrimSpace(env["OPENCLAW_CONFIG_PATH"])
	if d.IsNative && override != "" {
		candidates = []string{toAbsolutePath(override, env)}
	} else {
		dirs := []string{d.Root}
		legacy := filepath.Join(GetHomeDir(env), ".clawdbot")
		if d.Root == filepath.Join(GetHomeDir(env), ".openclaw") && env["OPENCLAW_STATE_DIR"] == "" {
			dirs = append(dirs, legacy)
		}
		for _, dir := range dirs {
			candidates = append(candidates, filepath.Join(dir, "openclaw.json"), filepath.Join(dir, "clawdbot.json"))
		}
		if override != "" {
			candidates = append(candidates, toAbsolutePath(override, env))
		}
	}
	for _, path := range candidates {
		loaded.files[path] = fileio.StatFile(path)
		if fileio.MayExist(path) {
			return path
		}
	}
	return candidates[0]
}

// readInclude reads a config file. As in OpenClaw, it must be in the config's directory or an include root.
func (d *StateDirectory) readInclude(loaded *LoadedConfig, env gatewayconfig.Env, path string) ([]byte, error) {
	if path == loaded.Path {
		return loaded.readFile(path, gatewayconfig.MaxFileBytes)
	}
	isAllowed := func(path string) bool {
		roots := append(filepath.SplitList(env["OPENCLAW_INCLUDE_ROOTS"]), filepath.Dir(loaded.Path))
		return slices.ContainsFunc(roots, func(root string) bool {
			return root != "" && IsWithin(fileio.ResolveSymlinks(toAbsolutePath(root, env)), fileio.ResolveSymlinks(path))
		})
	}
	if !isAllowed(path) && !fileio.MayExist(path) {
		path = d.Rebase(path)
	}
	if !isAllowed(path) {
		return nil, errors.New("an include must be in the config's directory or in OPENCLAW_INCLUDE_ROOTS")
	}
	return loaded.readFile(path, gatewayconfig.MaxFileBytes)
}

// LoadCatalog adds the models.json and plugin catalogs of agent to loaded.
func (d *StateDirectory) LoadCatalog(loaded *LoadedConfig, agent string) {
	catalog := gatewayconfig.Catalog{}
	loaded.Catalogs[agent] = catalog
	if d.Root == "" {
		return
	}
	dir := filepath.Join(d.Root, "agents", agent, "agent")
	for _, agentConfig := range loaded.Config.ListAgents() {
		if agentConfig.ID == agent && agentConfig.AgentDir != "" {
			dir = d.Rebase(agentConfig.AgentDir)
		}
	}
	paths := []string{filepath.Join(dir, "models.json")}
	for _, plugin := range listSubdirs(filepath.Join(dir, "plugins")) {
		paths = append(paths, filepath.Join(plugin, "catalog.json"))
	}
	for _, path := range paths {
		if text := loaded.readOptional(path, maxCatalogBytes); len(text) > 0 {
			if err := catalog.Add(text, filepath.Base(path)); err != nil {
				loaded.ReadErrors = append(loaded.ReadErrors, fileio.NewReadError(path, err, false))
			}
		}
	}
}
