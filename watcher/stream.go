package watcher

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

const (
	streamName = "standard input"
	// streamIdleTimeout is the time without input after which a message is considered complete.
	streamIdleTimeout = 300 * time.Millisecond
)

// stream decodes a pipe as it arrives.
type stream struct {
	// updated receives a value when there is data to collect. ended is closed at the end of input.
	updated, ended chan struct{}
	// fragments and readErrors are the results of the last collect.
	fragments  []*session.Fragment
	readErrors []model.ReadError

	mutex      sync.Mutex
	decoder    decode.StreamDecoder
	lineErrors []model.ReadError
	lineNumber int64
	hasUpdate  bool
}

// readStream starts to decode input in the background. now provides the timestamp of each line.
func readStream(input io.Reader, now func() model.Millis) *stream {
	s := &stream{updated: make(chan struct{}, 1), ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		idleTimer := time.AfterFunc(streamIdleTimeout, func() { s.applyLocked(0, s.decoder.Flush) })
		defer idleTimer.Stop()
		_, err := fileio.ReadLines(fileio.DecodeBOM(input), fileio.Line{}, func(line fileio.Line) bool {
			s.applyLocked(line.Number, func() error {
				if line.Err != nil {
					return line.Err
				}
				return s.decoder.DecodeLine(line.Data, now())
			})
			idleTimer.Reset(streamIdleTimeout)
			return true
		})
		s.applyLocked(0, func() error { return err })
		s.applyLocked(0, s.decoder.Close)
	}()
	return s
}

func (s *stream) applyLocked(line int64, update func() error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.lineNumber, s.hasUpdate = max(s.lineNumber, line), true
	if err := update(); err != nil {
		s.lineErrors = addLineError(s.lineErrors, streamName, fileio.Line{Number: s.lineNumber, Err: err}, true)
	}
	select {
	case s.updated <- struct{}{}:
	default:
	}
}

// collect publishes the records so far as a session of gateway, and reports whether they changed.
func (s *stream) collect(gateway string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.hasUpdate {
		return false
	}
	s.hasUpdate = false
	if records := s.decoder.Records()[0]; len(records.Requests) > 0 {
		id := model.SessionID{AgentID: model.AgentID{Gateway: gateway, Agent: "stdin"}, ID: records.SessionID}
		s.fragments = []*session.Fragment{{Session: id, Summary: new(session.SummarizeRecords(records)), Source: streamSource{&records}}}
	}
	s.readErrors = slices.Clone(s.lineErrors)
	return true
}

type streamSource struct{ records *model.SessionRecords }

func (streamSource) ID() string { return streamName }

func (c streamSource) LoadRecords(int) *model.SessionRecords { return c.records }
