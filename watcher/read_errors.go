package watcher

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/store"
)

// maxErrorKinds limits the distinct read errors of one source.
const maxErrorKinds = 8

// addLineError adds the error of line to readErrors, or increments the count of an equal one.
func addLineError(readErrors []model.ReadError, path string, line fileio.Line, hasUsage bool) []model.ReadError {
	message := line.Err.Error()
	i := slices.IndexFunc(readErrors, func(existing model.ReadError) bool { return existing.Message == message })
	if i < 0 && len(readErrors) < maxErrorKinds {
		_, isUnknownEvent := errors.AsType[decode.UnknownEventError](line.Err)
		return append(readErrors, model.ReadError{
			Path: sanitize.Name(path), Line: line.Number, Count: 1, Message: message, HasLostUsage: hasUsage && !isUnknownEvent,
		})
	}
	if i < 0 {
		i = len(readErrors) - 1
	}
	readErrors[i].Count++
	return readErrors
}

var errPartialLine = errors.New("the last line is cut short, or still being written")

// listReadErrors returns the errors of the gateway's files. While following, it omits incomplete last lines, and
// transient errors for the first maxSilentRetries.
func (g *gateway) listReadErrors(catalog *session.Catalog) []model.ReadError {
	readErrors := slices.Concat(g.layout.ReadErrors, g.config.ReadErrors, g.listHistoryErrors())
	if g.shared.err != nil {
		readErrors = append(readErrors, fileio.NewReadError(g.StateDir.SharedDatabasePath(), g.shared.err, false))
	}
	for _, file := range g.Traces {
		if file.ReadError != nil {
			readErrors = append(readErrors, *file.ReadError)
		}
	}
	for _, reader := range g.readers {
		if !reader.isRetryingSilently() || !reader.state.IsBusy {
			readErrors = append(readErrors, reader.state.ReadErrors...)
		}
	}
	for source := range g.sourcesWithErrors {
		if source.reader != nil && !source.isPersonalLog(catalog) {
			readErrors = append(readErrors, source.listReadErrors()...)
		}
	}
	return readErrors
}

func (s *storeReader) isRetryingSilently() bool {
	return s.gateway.isFollowing && s.backoff.retryCount < maxSilentRetries
}

// isPersonalLog reports whether the source is a log in the user's own runtime home that no session of the gateway
// owns.
func (s *source) isPersonalLog(catalog *session.Catalog) bool {
	return s.reader != nil && s.reader.location.IsShared && !slices.ContainsFunc(s.fragments, func(fragment *session.Fragment) bool { return !catalog.IsIgnored(fragment) })
}

// listReadErrors returns the errors of a listed source.
func (s *source) listReadErrors() []model.ReadError {
	hasUsage := s.Format != decode.Trajectory
	readErrors := slices.Clone(s.LineErrors)
	if s.err != nil && !errors.Is(s.err, fs.ErrNotExist) && (!s.reader.isRetryingSilently() || !store.IsTransient(s.err)) {
		readErrors = append(readErrors, fileio.NewReadError(s.describe(), s.err, hasUsage))
	}
	if s.PartialLineNumber > 0 && !s.gateway.isFollowing {
		readErrors = addLineError(readErrors, s.describe(), fileio.Line{Number: s.PartialLineNumber, Err: errPartialLine}, hasUsage)
	}
	return readErrors
}

// listHistoryErrors returns the errors that prevent reading or writing the history, or one of its sources.
func (g *gateway) listHistoryErrors() (readErrors []model.ReadError) {
	for _, partition := range g.partitions {
		err, consequence := partition.listErr, "stored calls cannot be read, and no more are stored"
		if err == nil {
			err, consequence = partition.writeErr, "new calls are not being stored"
		}
		if err != nil && partition.isHistory() {
			err = fmt.Errorf("%s: %s", consequence, fileio.UnwrapPathError(err).Error())
			readErrors = append(readErrors, fileio.NewReadError(partition.file.Path, err, partition.listErr != nil))
		}
	}
	for source := range g.sourcesWithErrors {
		if source.reader == nil && source.err != nil && source.partition.isHistory() && !errors.Is(source.err, fs.ErrNotExist) {
			readErrors = append(readErrors, fileio.NewReadError(source.describe(), source.err, true))
		}
	}
	return readErrors
}
