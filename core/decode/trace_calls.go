package decode

import (
	"cmp"
	"maps"
	"slices"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// traceDecoder extracts calls from a cache trace, for use when there is no transcript. Replies in a line's history
// have complete usage. A per-call result lacks the output, and is superseded by its reply.
type traceDecoder struct {
	sessions map[string]*tracedSession
	prompts  []string
	reader   JSONReader
}

type tracedSession struct {
	RecordBuilder
	seenIDs map[uint64]bool
	// isTurnStart is set from the start of an attempt until its first result.
	isTurnStart bool
	// promptTrigger is the attempt's trigger, detected from its prompt.
	promptTrigger model.Trigger
}

func newTraceDecoder(previous []model.SessionRecords, prompts []string) *traceDecoder {
	t := &traceDecoder{sessions: map[string]*tracedSession{}, prompts: prompts}
	for _, records := range previous {
		session := t.getSession(records.SessionID)
		session.records = records
		session.isTurnStart = records.PendingFlags.Has(model.OpensTurn)
		session.Runs = slices.Clone(records.Runs)
		session.promptTrigger = records.Trigger
		for i := range records.Requests {
			session.seenIDs[records.Requests[i].ID] = true
		}
	}
	return t
}

func (t *traceDecoder) getSession(id string) *tracedSession {
	if t.sessions[id] == nil {
		t.sessions[id] = &tracedSession{
			RecordBuilder: RecordBuilder{records: model.SessionRecords{SessionID: id}, prompts: t.prompts}, seenIDs: map[uint64]bool{},
		}
	}
	return t.sessions[id]
}

func (t *traceDecoder) Records() []model.SessionRecords {
	var all []model.SessionRecords
	for _, id := range slices.Sorted(maps.Keys(t.sessions)) {
		session := t.sessions[id]
		session.PendingFlags = 0
		session.Trigger = session.promptTrigger
		if session.isTurnStart {
			session.PendingFlags = model.OpensTurn
		}
		all = append(all, session.records)
	}
	return all
}

func (t *traceDecoder) DecodeLine(line []byte, _ int64) error {
	header, err := ReadTraceHeader(line)
	if err != nil || len(header.Session) == 0 {
		return err
	}
	session := t.getSession(sanitize.Label(string(header.Session)))
	session.isTurnStart = session.isTurnStart || header.IsAttemptStart()
	switch string(header.Stage) {
	case StageRequest, stageAfter, stageResult, StageState, stagePrompt:
		return t.readLine(session, header, line)
	}
	return nil
}

func (t *traceDecoder) readLine(session *tracedSession, header TraceHeader, line []byte) error {
	r, requestedAt := &t.reader, session.PendingRequestTime
	result := message{role: assistantRole, time: cmp.Or(requestedAt, header.Time)}
	var options traceOptions
	var requestErr error
	err := r.ReadDocument(line, func(key []byte) {
		switch string(key) {
		case "sessionKey":
			session.SessionKey = r.ReadLabel()
		case "provider":
			result.provider = r.ReadBytes()
		case "modelId":
			result.model = r.ReadBytes()
		case "modelApi":
			result.api = r.ReadBytes()
		case "prompt":
			session.promptTrigger = detectTrigger(r.ReadText(), t.prompts)
		case "options":
			options.read(r)
		case "messages":
			requestErr = session.readHistory(r)
		default:
			r.Skip()
		}
	})
	session.PendingRequestTime = requestedAt
	if err != nil {
		return err
	}
	switch string(header.Stage) {
	case StageState:
		session.Runs = append(session.Runs, model.Run{Start: header.Time, Retention: options.snapshot.Retention})
	case StageRequest:
		session.PendingRequestTime = header.Time
	case stageAfter:
		session.PendingRequestTime = 0
	case stageResult:
		if options.isPerCall && options.counts.Prompt() > 0 {
			return session.addResult(&result, options.counts, header.Time)
		}
	}
	return requestErr
}

func (s *tracedSession) readHistory(r *JSONReader) (requestErr error) {
	s.PendingFlags = 0
	r.ReadArray(func() {
		var item message
		item.read(r, func() {})
		if r.err != nil || item.role == assistantRole && item.time == 0 {
			return
		}
		requestCount := len(s.Requests)
		eventCount := len(s.Events)
		requestErr = cmp.Or(requestErr, s.addMessage(&item, 0))
		s.Events = s.Events[:eventCount] // Each line repeats the history, which would duplicate its events.
		if len(s.Requests) == requestCount {
			return
		}
		// Usage from before a compaction is zeroed in the history.
		if added := &s.Requests[requestCount]; s.seenIDs[added.ID] || added.Tokens() == 0 && !added.Flags.Has(model.Failed) {
			s.Requests = s.Requests[:requestCount]
		} else {
			s.seenIDs[added.ID] = true
		}
	})
	return requestErr
}

func (s *tracedSession) addResult(result *message, counts model.Usage, finishedAt model.Millis) error {
	result.usage.counts = [bucketCount]int64{input: counts.Input, cacheRead: counts.CacheRead, cacheWrite: counts.CacheWrite}
	s.PendingFlags = model.OutputUnknown
	if s.isTurnStart {
		s.PendingFlags |= model.OpensTurn
	}
	s.isTurnStart, s.Trigger = false, s.promptTrigger
	return s.addRequest(result, finishedAt)
}
