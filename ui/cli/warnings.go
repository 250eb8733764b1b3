package cli

import (
	"errors"
	"fmt"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/ui/present"
)

// checkReadErrors warns of the read errors in snapshot and applies --hide. It returns an error only if no session
// could be read.
func (a *app) checkReadErrors(snapshot *session.Snapshot) (*session.Snapshot, error) {
	a.warnReadErrors(snapshot.ReadErrors)
	isFiltered := a.filter.Agent != "" || a.filter.Session != ""
	switch lost := snapshot.HasLostUsage(); {
	case lost && len(snapshot.Agents) == 0 && !isFiltered && len(a.options.Paths) == 0 && a.options.Stream == nil:
		return nil, errors.New("nothing could be read; give the state directory as a PATH, or try warmtop demo")
	case lost && len(snapshot.Agents) == 0 && !isFiltered:
		return nil, errors.New("nothing could be read")
	case lost:
		a.printWarning("some usage could not be read, so the figures leave it out")
	}
	if isFiltered && len(snapshot.Agents) == 0 {
		a.printWarning("no session matches " + present.FormatFilterFlags(query.Filter{Agent: a.filter.Agent, Session: a.filter.Session}))
	}
	return snapshot.Redact(a.getRedactor(), nil), nil
}

// maxWarnings limits the read errors that are printed at once, so that the result stays visible.
const maxWarnings = 20

// warnReadErrors prints each read error once.
func (a *app) warnReadErrors(readErrors []model.ReadError) {
	if a.warnedErrors == nil {
		a.warnedErrors = map[string]bool{}
	}
	newCount := 0
	for _, readError := range readErrors {
		key := readError.Path + readError.Message
		if a.warnedErrors[key] {
			continue
		}
		a.warnedErrors[key] = true
		newCount++
		if newCount <= maxWarnings {
			a.printWarning(a.getRedactor().RedactReadError(readError).String())
		}
	}
	if newCount > maxWarnings {
		a.printWarning(fmt.Sprintf("%d more problems; warmtop doctor lists them all", newCount-maxWarnings))
	}
}

func (a *app) printWarning(message string) {
	_, _ = fmt.Fprintln(a.Stderr, "warmtop:", sanitize.Name(message))
}
