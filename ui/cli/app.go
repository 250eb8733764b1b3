package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/redact"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/core/userconfig"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/themes"
	"github.com/warmtop/warmtop/ui/format"
	"github.com/warmtop/warmtop/watcher"
)

// app holds the state of one command invocation.
type app struct {
	Host
	flags        globalFlags
	out          *bufio.Writer
	userConfig   *userconfig.Config
	themes       *themes.Set
	filter       query.Filter
	options      watcher.Options
	watcher      *watcher.Watcher
	warnedErrors map[string]bool
}

func (a *app) initialize(paths []string) (err error) {
	if err := a.loadUserConfig(); err != nil {
		return err
	}
	a.options = watcher.Options{Profiles: a.flags.profiles, Env: a.Env, UserConfig: a.userConfig, Now: a.now, Progress: a.newProgressReporter()}
	if a.options.Session, a.filter, err = a.flags.parseOptions(a.Now()); err != nil {
		return err
	}
	if len(paths)+len(a.flags.profiles) == 0 {
		paths = a.userConfig.Paths
	}
	if slices.Contains(paths, "-") {
		a.options.Stream = a.Stdin
	}
	a.options.Paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "-" })
	if !a.flags.noIndex {
		a.options.CacheDir = a.getUserDir("XDG_CACHE_HOME", "LOCALAPPDATA", ".cache")
		a.options.HistoryDir = a.getUserDir("XDG_STATE_HOME", "APPDATA", ".local/state")
	}
	return nil
}

func (a *app) now() model.Millis { return cmp.Or(a.options.Session.At, a.Now()) }

// newProgressReporter returns a callback that shows the progress of a long read on a terminal, or nil if stderr is
// not one.
func (a *app) newProgressReporter() func(operation string, done, total int) {
	if getTerminal(a.Stderr) == nil {
		return nil
	}
	const interval, clearLine = 300 * time.Millisecond, "\r\x1b[K"
	lastShownAt, isShown := time.Now(), false
	return func(operation string, done, total int) {
		if done == total && isShown {
			_, _ = fmt.Fprint(a.Stderr, clearLine)
		} else if done < total && time.Since(lastShownAt) > interval {
			lastShownAt, isShown = time.Now(), true
			_, _ = fmt.Fprintf(a.Stderr, clearLine+"%s %s of %s", operation, format.Count(done), format.Count(total))
		}
	}
}

func (a *app) getWatcher() *watcher.Watcher {
	if a.watcher == nil {
		a.watcher = watcher.New(a.options)
	}
	return a.watcher
}

// loadSnapshot returns the sessions of request, and warns of read errors.
func (a *app) loadSnapshot(request watcher.SessionQuery) (*session.Snapshot, error) {
	return a.checkReadErrors(a.getWatcher().Load(request))
}

// scanSessions is the streaming form of loadSnapshot, for commands that only aggregate.
func (a *app) scanSessions(request watcher.SessionQuery) (watcher.Scan, error) {
	scan := a.getWatcher().Scan(request)
	_, err := a.checkReadErrors(scan.Snapshot)
	return a.redactScan(scan), err
}

// redactScan applies --hide to scan.
func (a *app) redactScan(scan watcher.Scan) watcher.Scan {
	if !a.flags.hide {
		return scan
	}
	redactor := a.getRedactor()
	return watcher.Scan{
		Snapshot: scan.Redact(redactor, nil),
		Sessions: func(yield func(*model.Session) bool) {
			scan.Sessions(func(session *model.Session) bool { return yield(redactor.RedactSession(session)) })
		},
		Slices: func(yield func(query.Filter, []*model.Session) bool) {
			scan.Slices(func(sliceFilter query.Filter, sessions []*model.Session) bool {
				return yield(sliceFilter, redact.Map(sessions, redactor.RedactSession))
			})
		},
	}
}

// getRedactor returns the redactor under --hide, and otherwise nil, which redacts nothing.
func (a *app) getRedactor() *redact.Redactor {
	if !a.flags.hide {
		return nil
	}
	return a.getWatcher().Redactor()
}
