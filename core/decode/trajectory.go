package decode

import (
	"bytes"
	"cmp"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// The trajectory's events that warmtop reads. The others repeat whole histories.
const (
	runStarted   = "session.started"
	runMetadata  = "trace.metadata"
	runCompiled  = "context.compiled"
	runCompleted = "model.completed"
)

// runEvent holds the header fields of one trajectory line. Its slices point into the line.
type runEvent struct {
	kind, session, key, run, model []byte
	time                           model.Millis
}

type trajectoryDecoder struct {
	records model.SessionRecords
	reader  JSONReader
	event   runEvent
	tools   toolListCache
	prompt  systemPromptCache
	// structure, if not nil, receives the text and lists of a run.
	structure *model.RequestStructure
}

func (t *trajectoryDecoder) Records() []model.SessionRecords {
	return []model.SessionRecords{t.records}
}

func (t *trajectoryDecoder) DecodeLine(line []byte, position int64) error {
	runs := t.records.Runs
	run, err := t.readRun(line)
	switch kind := string(t.event.kind); {
	case err != nil:
		return err
	case kind == runStarted:
		t.startRun(run, position)
	case kind != "" && len(runs) > 0:
		if kind == runCompleted {
			run.End = t.event.time
		}
		runs[len(runs)-1] = run
	}
	t.records.Release = cmp.Or(run.Release, t.records.Release)
	return nil
}

// readRun returns the line's run, updated with the line's data. It stops early for unneeded event types.
func (t *trajectoryDecoder) readRun(line []byte) (run model.Run, err error) {
	r := &t.reader
	e := &t.event
	*e = runEvent{}
	var deferredData []byte
	readField := func(key []byte) { t.readDataField(key, &run) }
	err = r.ReadDocument(line, func(key []byte) {
		switch string(key) {
		case "type":
			switch kind := r.ReadBytes(); string(kind) {
			case runStarted:
				e.kind = kind
			case runMetadata, runCompiled, runCompleted:
				e.kind = kind
				if runs := t.records.Runs; len(runs) > 0 {
					run = runs[len(runs)-1]
				}
			default:
				r.Stop()
			}
		case "ts":
			e.time = r.ReadTimestamp()
		case "sessionId":
			e.session = r.ReadBytes()
		case "sessionKey":
			e.key = r.ReadBytes()
		case "runId":
			e.run = r.ReadBytes()
		case "modelId":
			e.model = r.ReadBytes()
		case "data":
			if e.kind != nil && e.time != 0 {
				r.ReadObject(readField)
			} else {
				deferredData = r.ReadRaw()
			}
		default:
			r.Skip()
		}
	})
	if err == nil && e.kind != nil && deferredData != nil {
		_ = r.ReadDocument(deferredData, readField) // Data that is not an object is ignored.
	}
	return run, err
}

func (t *trajectoryDecoder) startRun(run model.Run, position int64) {
	e := &t.event
	run.Start = e.time
	run.Position = position
	run.ID = computeDigest(e.run)
	run.Model = computeDigest(e.model)
	if bytes.HasPrefix(e.run, []byte(announcePrefix)) {
		run.Trigger = model.SubagentResult
	}
	if runs := t.records.Runs; len(runs) > 0 && run.ID != 0 && runs[len(runs)-1].ID == run.ID {
		failed := &runs[len(runs)-1]
		run.IsFallback = failed.IsFallback || failed.Model != run.Model
	}
	t.records.Runs = append(t.records.Runs, run)
	t.records.SessionID = cmp.Or(t.records.SessionID, sanitize.Label(string(e.session)))
	t.records.SessionKey = sanitize.Label(string(e.key))
}

// readDataField reads one field of an event's data into run.
func (t *trajectoryDecoder) readDataField(key []byte, run *model.Run) {
	r := &t.reader
	structure := t.structure
	if structure == nil {
		structure = &model.RequestStructure{}
	}
	if string(t.event.kind) == runCompleted {
		readKeyAndStop(r, key, "promptCache", func() {
			r.ReadMember("retention", func() { run.Retention = model.ParseRetention(string(r.ReadBytes())) })
		})
		return
	}
	switch string(key) {
	case "trigger":
		run.Trigger = cmp.Or(run.Trigger, parseTriggerName(r.ReadBytes()))
	case "messageProvider":
		run.Channel = r.ReadLabel()
	case "toolCount":
		run.ToolCount = int32(r.ReadCount())
	case "harness":
		r.ReadMember("version", func() { run.Release = r.ReadLabel() })
	case "model":
		r.ReadMember("thinkLevel", func() { run.Thinking = r.ReadLabel() })
	case "config":
		r.ReadMember("redacted", func() {
			if config := r.ReadRaw(); !bytes.Contains(config, []byte(`"[Truncated]"`)) {
				run.Config = computeDigest(config)
			}
		})
	case "prompting":
		r.ReadObject(func(key []byte) { readReportField(r, key, &structure.Report) })
		DigestSectionSizes(structure.Report, &run.Digests)
	case "systemPrompt":
		if t.structure == nil {
			t.prompt.read(r, &run.Digests)
		} else {
			structure.SystemText = string(readSystemPrompt(r, &run.Digests))
		}
	case "tools":
		structure.ToolList = t.tools.read(r, &run.Digests)
	default:
		r.Skip()
	}
}
