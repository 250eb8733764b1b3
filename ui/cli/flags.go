package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/themes"
)

// globalFlags holds the flags that every command shares.
type globalFlags struct {
	agent, session, model, trigger string
	since, until, on, at           string
	cost, theme, configPath        string
	profiles                       []string
	hide, noIndex, quota, mouse    bool
	json, csv                      bool
}

func listTriggerNames() (names []string) {
	for _, trigger := range model.Triggers {
		names = append(names, trigger.String())
	}
	return names
}

func (f *globalFlags) registerFlags(root *cobra.Command) {
	set := root.PersistentFlags()
	set.SortFlags = false
	themeNames := append([]string{themes.Auto}, themes.BuiltinNames...)
	set.StringVar(&f.agent, "agent", "", "only this `agent`")
	set.StringVar(&f.session, "session", "", "only the session with this `key`, name or id")
	set.StringVar(&f.model, "model", "", "only calls to this `model`: its id, or a word of it such as opus")
	set.StringVar(&f.trigger, "trigger", "", "only turns with this `trigger`: "+strings.Join(listTriggerNames(), ", "))
	set.StringVar(&f.since, "since", "", "from this `time`: 90m, 7d, 2026-10-05, today, yesterday, week, month")
	set.StringVar(&f.until, "until", "", "up to this `time`; a day, week or month is included whole")
	set.StringVar(&f.on, "on", "", "only this `day`, week or month")
	set.StringVar(&f.at, "at", "", "set the clock to this `time` and ignore everything later")
	set.StringArrayVar(&f.profiles, "profile", nil, "read this OpenClaw `profile`; may be repeated")
	set.StringVar(&f.cost, "cost", string(pricing.Auto),
		"`when` to show dollars: auto, always (also on a subscription) or never")
	set.BoolVar(&f.hide, "hide", false, "replace your own names with pseudonyms, for a shared screen")
	set.StringVar(&f.theme, "theme", "", "`name`: "+strings.Join(themeNames, ", ")+" or your own")
	set.StringVar(&f.configPath, "config", "", "warmtop's config `file`")
	set.BoolVar(&f.noIndex, "no-index", false, "use neither the history nor the cache")
	root.Flags().BoolVar(&f.mouse, "mouse", false, "click and scroll in the dashboard")
	registerCompletion(root, "trigger", listTriggerNames()...)
	registerCompletion(root, "cost", "auto", "always", "never")
	registerCompletion(root, "theme", themeNames...)
	for _, name := range []string{"since", "until", "on"} {
		registerCompletion(root, name, "today", "yesterday", "week", "month")
	}
}

func (a *app) addJSONFlag(command *cobra.Command) {
	command.Flags().BoolVar(&a.flags.json, "json", false, "print JSON")
}

func (a *app) addOutputFlags(command *cobra.Command) {
	a.addJSONFlag(command)
	command.Flags().BoolVar(&a.flags.csv, "csv", false, "print CSV")
	command.MarkFlagsMutuallyExclusive("json", "csv")
}

func (a *app) addQuotaFlag(command *cobra.Command) {
	command.Flags().BoolVar(&a.flags.quota, "quota", false,
		"show provider quota windows; this makes OpenClaw contact its providers")
}

// parseOptions validates the flags, and parses the times relative to now.
func (f *globalFlags) parseOptions(now model.Millis) (options session.Options, filter query.Filter, err error) {
	options.CostMode = pricing.Mode(f.cost)
	filter.Agent = f.agent
	filter.Session = f.session
	filter.Model = f.model
	filter.Trigger = strings.ToLower(f.trigger)
	if f.trigger != "" && !slices.Contains(listTriggerNames(), filter.Trigger) {
		return options, filter, fmt.Errorf("--trigger %q: expected one of %s", f.trigger, strings.Join(listTriggerNames(), ", "))
	}
	if !slices.Contains([]pricing.Mode{pricing.Auto, pricing.Always, pricing.Never}, options.CostMode) {
		return options, filter, fmt.Errorf("--cost %q: expected auto, always or never", f.cost)
	}
	parsePeriod := func(name, text string) (period query.Period) {
		if text != "" && err == nil {
			if period, err = query.ParseTime(text, now); err != nil {
				err = fmt.Errorf("--%s %q: %w", name, text, err)
			}
		}
		return period
	}
	options.At = parsePeriod("at", f.at).Start
	if options.At != 0 {
		now = options.At
	}
	filter.Since = parsePeriod("since", f.since).Start
	filter.Until = parsePeriod("until", f.until).End
	switch day := parsePeriod("on", f.on); {
	case err != nil:
	case f.on != "" && (f.since+f.until != "" || day.Start == day.End):
		err = errors.New("--on takes a day, week or month, in place of --since and --until")
	case f.on != "":
		filter.Since = day.Start
		filter.Until = day.End
	case filter.Until != 0 && filter.Until <= filter.Since:
		err = fmt.Errorf("--until %q is not after --since %q", f.until, f.since)
	}
	return options, filter, err
}
