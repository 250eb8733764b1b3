package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/themes"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// getUserDir returns warmtop's directory under the XDG directory in xdgVariable, the Windows directory in
// windowsVariable, or homeSubdir. It is empty if there is no home directory.
func (a *app) getUserDir(xdgVariable, windowsVariable, homeSubdir string) string {
	switch {
	case filepath.IsAbs(a.Env[xdgVariable]):
		return filepath.Join(a.Env[xdgVariable], "warmtop")
	case runtime.GOOS == "windows" && a.Env[windowsVariable] != "":
		return filepath.Join(a.Env[windowsVariable], "warmtop")
	case a.Env["HOME"] != "":
		return filepath.Join(a.Env["HOME"], homeSubdir, "warmtop")
	}
	return ""
}

// getConfigPath returns the path of warmtop's config. isExplicit is true if the user specified it, in which case
// it must exist.
func (a *app) getConfigPath() (path string, isExplicit bool) {
	if path := cmp.Or(a.flags.configPath, a.Env["WARMTOP_CONFIG"]); path != "" {
		return path, true
	}
	if dir := a.getUserDir("XDG_CONFIG_HOME", "APPDATA", ".config"); dir != "" {
		if ymlPath := filepath.Join(dir, "config.yml"); fileio.MayExist(ymlPath) && !fileio.MayExist(filepath.Join(dir, "config.yaml")) {
			return ymlPath, false
		}
		return filepath.Join(dir, "config.yaml"), false
	}
	return "", false
}

func (a *app) loadUserConfig() (err error) {
	// Go accepts only zone names in TZ, and silently falls back to UTC.
	if zoneName := strings.TrimPrefix(a.Env["TZ"], ":"); time.Local.String() == "UTC" && !slices.Contains([]string{"", "UTC", "UTC0"}, zoneName) {
		a.printWarning(fmt.Sprintf("TZ=%s is not the name of a time zone, so days and times are in UTC; use a name such as Asia/Tokyo", zoneName))
	}
	a.userConfig, a.themes, err = a.readUserConfig()
	return err
}

func (a *app) readUserConfig() (userConfig *userconfig.Config, themeSet *themes.Set, err error) {
	path, isExplicit := a.getConfigPath()
	text, err := fileio.ReadText(path, gatewayconfig.MaxFileBytes)
	if err != nil && (isExplicit || !errors.Is(err, fs.ErrNotExist) && fileio.StatFile(path).Exists()) {
		return nil, nil, errors.New(fileio.NewReadError(path, err, false).String())
	}
	if userConfig, err = userconfig.Parse(text); err == nil {
		themeSet, err = themes.Load(userConfig.Themes)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	userConfig.Quota.Enabled = userConfig.Quota.Enabled || a.flags.quota
	userConfig.Mouse = userConfig.Mouse || a.flags.mouse
	userConfig.Theme.Value = cmp.Or(a.flags.theme, userConfig.Theme.Value, themes.Auto)
	if !slices.Contains(themeSet.Names(), userConfig.Theme.Value) {
		location := "--theme"
		if a.flags.theme == "" {
			location = fmt.Sprintf("%s: line %d: theme", path, userConfig.Theme.Line)
		}
		return nil, nil, fmt.Errorf("%s %q: expected one of %s", location, userConfig.Theme.Value, strings.Join(themeSet.Names(), ", "))
	}
	return userConfig, themeSet, nil
}

// newConfigReloader returns a function that a long-running command polls about once a second. That function
// returns nil until the config file has changed and is unchanged across two polls, since it may be partly written.
// It also passes the new config to the watcher. It returns each error once.
func (a *app) newConfigReloader() func() (*userconfig.Config, *themes.Set, error) {
	statConfig := func() fileio.FileVersion {
		path, _ := a.getConfigPath()
		return fileio.StatFile(path)
	}
	loadedVersion := statConfig()
	polledVersion := loadedVersion
	return func() (*userconfig.Config, *themes.Set, error) {
		previousVersion := polledVersion
		if polledVersion = statConfig(); polledVersion != previousVersion || polledVersion == loadedVersion {
			return nil, nil, nil
		}
		loadedVersion = polledVersion
		userConfig, themeSet, err := a.readUserConfig()
		if err != nil {
			return nil, nil, fmt.Errorf("%w; the previous config stays in effect", err)
		}
		a.getWatcher().SetUserConfig(userConfig)
		return userConfig, themeSet, nil
	}
}

func (a *app) getThemeName() string { return a.userConfig.Theme.Value }
