package watcher

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/history"
	"github.com/warmtop/warmtop/watcher/store"
)

// source is a file or one session in a database, or the stored records of one that no longer exists.
type source struct {
	store.Source
	gateway *gateway
	// reader is nil while no store lists the source.
	reader *storeReader
	readResult
	// mutex guards records while they are loaded.
	mutex sync.Mutex
	// fragments are in the catalog, one for each session in the source.
	fragments []*session.Fragment

	// partition is nil until the source is stored or queued for a write. row describes it there.
	partition *partition
	row       history.Row

	// isRead is true once the summaries can be published, even if the source has changed since.
	isRead, isQueued, isRemoved bool
	// isUnsaved is true until the records are queued for a write. isInChangeSet prevents duplicates there.
	isUnsaved, isInChangeSet bool
	// needsVerification requests a check of the whole prefix in the next read.
	needsVerification bool
	// lastReadCost is the cost of the last read, in bytes.
	lastReadCost int64
	// lastAppendAt is the time of the last read that Follow resumed. summarizer is nil without a recent one.
	lastAppendAt time.Time
	summarizer   *session.Summarizer
}

// readState is the result of reading a source, without the records. Only the build that stored it can load it.
type readState struct {
	// ReadVersion and PromptsHash identify the input. IsComplete is false if an error ended the read.
	ReadVersion store.Version
	PromptsHash uint64
	IsComplete  bool
	Cursor      store.Cursor
	Summaries   []model.Summary
	LineErrors  []model.ReadError
	// PartialLineNumber is the number of an incomplete last line, or zero.
	PartialLineNumber int64
	// DecoderStates has one element for a runtime's log that can be resumed.
	DecoderStates []model.DecoderState
}

// readResult is the result of reading a source.
type readResult struct {
	readState
	// records is nil if they are only in the source's partition.
	records []model.SessionRecords
	// err is the error that ended the read.
	err error
}

// ID identifies the source within its gateway.
func (s *source) ID() string {
	if s.reader == nil {
		return s.row.Name
	}
	return s.reader.location.Path + "\x00" + s.Name
}

// isUpToDate reports whether state describes the listed version of the source.
func (s *source) isUpToDate(state *readState) bool {
	return state.IsComplete && state.ReadVersion == s.Version && state.PromptsHash == s.gateway.promptsHash && !state.Cursor.IsPrefixUnverified
}

// LoadRecords returns the records of the source's i-th session. If the stored ones are unreadable, it decodes the
// source again, or else returns none.
func (s *source) LoadRecords(i int) *model.SessionRecords {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.records != nil {
		return &s.records[i]
	}
	records, _, err := s.partition.load(s.row.Name)
	if err == nil && len(records) != len(s.Summaries) {
		err = fs.ErrNotExist // Another process has stored a later version.
	}
	if err != nil && s.reader != nil {
		reread := s.decodeFrom(readResult{}, store.UsageRows)
		if err = reread.err; err == nil && len(reread.records) >= len(s.Summaries) {
			s.records = reread.records
			s.gateway.addFailedLoad(s, nil)
			return &s.records[i]
		}
	}
	if err != nil || i >= len(records) {
		s.gateway.addFailedLoad(s, cmp.Or(err, fs.ErrNotExist))
		return &model.SessionRecords{}
	}
	if len(records) > 1 {
		s.records = records // Each of the other sessions would load them all again.
	}
	return &records[i]
}

// HasFormat reports whether the source has format.
func (s *source) HasFormat(format decode.Format) bool { return s.Format == format }

// ReadLines reads the source from position, with no row omitted.
func (s *source) ReadLines(position int64, visit fileio.Visitor) error {
	if s.reader == nil {
		return fs.ErrNotExist
	}
	_, err := s.reader.store.Read(s.Source, store.Cursor{Position: position}, store.AllRows, visit)
	return err
}

// read reads the appended lines, or the whole source after a rewrite, and reports whether the records may have
// changed. After a transient error or a deletion, the previous result is retained.
func (s *source) read() (hasChanged bool) {
	s.lastReadCost = s.estimateReadCost()
	next := readResult{err: store.ErrRewritten}
	if s.reader == nil {
		next.records, _, next.err = s.partition.load(s.row.Name)
	} else if previous, mode := s.loadResumeState(); previous.Cursor.Checksum != 0 {
		if next = s.decodeFrom(previous, mode); s.gateway.isFollowing && s.isRead {
			s.lastAppendAt = time.Now()
		}
		if next.err == nil && s.isRead && s.needsVerification && s.Cursor.Version == next.Cursor.Version && s.ReadVersion == next.ReadVersion {
			s.Cursor, s.needsVerification, s.err = next.Cursor, false, nil
			return false
		}
	}
	if errors.Is(next.err, store.ErrRewritten) {
		next = s.decodeFrom(readResult{}, store.UsageRows)
	}
	if store.IsTransient(next.err) || errors.Is(next.err, fs.ErrNotExist) || next.err != nil && s.reader == nil {
		s.err = next.err
		return false
	}
	for _, records := range next.records {
		next.Summaries = append(next.Summaries, s.summarize(records))
	}
	isSameFailure := next.err != nil && s.partition != nil && !s.IsComplete && history.NewExtent(next.records) == s.row.Extent
	s.readResult, s.needsVerification, s.isUnsaved = next, false, s.isUnsaved || !isSameFailure
	return true
}

// summarize returns the summary of records. It retains its state for a source that is being appended to.
func (s *source) summarize(records model.SessionRecords) model.Summary {
	if time.Since(s.lastAppendAt) > residencyPeriod || s.Format == decode.Trace {
		s.summarizer = nil
		return session.SummarizeRecords(records)
	}
	s.summarizer = cmp.Or(s.summarizer, &session.Summarizer{})
	return s.summarizer.Summarize(records)
}

// loadResumeState returns the result from which the next read resumes, whose cursor is zero if there is none, and
// the mode of that read.
func (s *source) loadResumeState() (previous readResult, mode store.ReadMode) {
	switch {
	case s.Cursor.Checksum == 0 || s.PromptsHash != s.gateway.promptsHash:
		return previous, store.UsageRows
	case s.records == nil:
		if stored, ok := s.loadStoredResult(); ok && stored.PromptsHash == s.PromptsHash {
			previous = stored
		}
		return previous, store.UsageRows
	case s.gateway.isFollowing && !s.needsVerification:
		return s.readResult, store.AppendedRows
	}
	return s.readResult, store.UsageRows
}

// loadStoredResult returns the stored records with their own read state, which another process may have advanced.
func (s *source) loadStoredResult() (stored readResult, ok bool) {
	records, state, err := s.partition.load(s.row.Name)
	if err != nil || !decodeReadState(state, &stored.readState) {
		return readResult{}, false
	}
	for i, decoderState := range stored.DecoderStates {
		records[i].DecoderState = decoderState
	}
	stored.records = records
	return stored, true
}

func (s *source) decodeFrom(previous readResult, mode store.ReadMode) (next readResult) {
	next.ReadVersion, next.PromptsHash, next.LineErrors = s.Version, s.gateway.promptsHash, slices.Clone(previous.LineErrors)
	buffers := recordsPool.Get().(*model.SessionRecords)
	defer recordsPool.Put(buffers)
	start := previous.records
	if start == nil && s.Format != decode.Trace {
		start = []model.SessionRecords{{Requests: buffers.Requests[:0], Runs: buffers.Runs[:0]}}
	}
	decoder := s.newDecoder(start)
	next.Cursor, next.err = s.reader.store.Read(s.Source, previous.Cursor, mode, func(line fileio.Line) bool {
		if line.Err == nil && line.IsUnterminated && !decode.IsCompleteLine(line.Data) {
			next.PartialLineNumber = max(line.Number, 1)
			return false
		}
		if line.Err == nil {
			line.Err = decoder.DecodeLine(line.Data, line.Position)
		}
		if line.Err != nil {
			next.LineErrors = addLineError(next.LineErrors, s.describe(), line, s.Format != decode.Trajectory)
		}
		return true
	})
	if next.IsComplete = next.err == nil; !next.IsComplete {
		next.Cursor = store.Cursor{}
	}
	next.records = append([]model.SessionRecords{}, decoder.Records()...)
	for i := 0; previous.records == nil && i < len(next.records); i++ {
		records := &next.records[i]
		buffers.Requests, records.Requests = records.Requests, append([]model.Request(nil), records.Requests...)
		buffers.Runs, records.Runs = records.Runs, append([]model.Run(nil), records.Runs...)
	}
	if s.Runtime != "" && next.Cursor.Checksum != 0 {
		next.DecoderStates = []model.DecoderState{next.records[0].DecoderState}
	}
	return next
}

// recordsPool reuses the Requests and Runs buffers of a full decode. The result is copied to slices without spare
// capacity.
var recordsPool = sync.Pool{New: func() any { return new(model.SessionRecords) }}

func (s *source) newDecoder(previous []model.SessionRecords) decode.Decoder {
	if s.Runtime != "" {
		return session.NewLogDecoder(s.Runtime, previous, s.gateway.heartbeatPrompts)
	}
	return decode.New(s.Format, previous, s.gateway.heartbeatPrompts)
}

// describe returns the display name of the source.
func (s *source) describe() string {
	if s.reader == nil {
		return s.partition.file.Path + " (" + s.row.Name + ")"
	}
	return s.reader.store.Describe(s.Source)
}
