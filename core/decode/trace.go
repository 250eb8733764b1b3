package decode

import (
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// Stages of the cache trace that warmtop reads.
const (
	StageLoaded  = "session:loaded"
	StageState   = "cache:state"
	StageRequest = "stream:context"
	stageResult  = "cache:result"
	stagePrompt  = "prompt:before"
	stageAfter   = "session:after"
)

// TraceHeader holds the fields that identify a line of the cache trace. Its slices point into the line.
type TraceHeader struct {
	Time                model.Millis
	Session, Stage, Run []byte
	seq                 int64
}

// ReadTraceHeader stops as soon as it has the header, since a line can contain an entire history.
func ReadTraceHeader(line []byte) (header TraceHeader, err error) {
	var r JSONReader
	err = r.ReadDocument(line, func(key []byte) {
		switch string(key) {
		case "ts":
			header.Time = r.ReadTimestamp()
		case "sessionId":
			header.Session = r.ReadBytes()
		case "stage":
			header.Stage = r.ReadBytes()
		case "runId":
			header.Run = r.ReadBytes()
		case "seq":
			header.seq = r.ReadCount()
		default:
			r.Skip()
		}
		if header.Time != 0 && header.Session != nil && header.Stage != nil && header.Run != nil && header.seq != 0 {
			r.Stop()
		}
	})
	return header, err
}

// IsAttemptStart reports whether the line is the first of an attempt at a turn.
func (l TraceHeader) IsAttemptStart() bool { return l.seq == 1 }

// traceOptions are the `options` of a line, whose meaning depends on its stage.
type traceOptions struct {
	snapshot model.RequestStructure
	thinking string
	counts   model.Usage
	// isPerCall distinguishes one call's result from the run total that releases before 2026.9 write.
	isPerCall bool
}

func (o *traceOptions) read(r *JSONReader) {
	r.ReadObject(func(key []byte) {
		switch string(key) {
		case "snapshot":
			readSnapshot(r, &o.snapshot)
		case "thinkingLevel":
			o.thinking = r.ReadLabel()
		case "reasoning":
			o.thinking = cmp.Or(o.thinking, r.ReadLabel())
		case "requestIndex":
			_, o.isPerCall = r.ReadNumber()
		case "input":
			o.counts.Input = r.ReadCount()
		case "cacheRead":
			o.counts.CacheRead = r.ReadCount()
		case "cacheWrite":
			o.counts.CacheWrite = r.ReadCount()
		default:
			r.Skip()
		}
	})
}

func readOptions(line []byte) (options traceOptions, err error) {
	var r JSONReader
	err = r.ReadDocument(line, func(key []byte) { readKeyAndStop(&r, key, "options", func() { options.read(&r) }) })
	return options, err
}

func readSnapshot(r *JSONReader, structure *model.RequestStructure) {
	r.ReadObject(func(key []byte) {
		switch string(key) {
		case "cacheRetention":
			structure.Retention = model.ParseRetention(string(r.ReadBytes()))
		case "systemPromptDigest":
			structure.Prefix = r.readDigest()
		case "systemPromptSuffixDigest":
			structure.Suffix = r.readDigest()
		case "toolDigest":
			structure.ToolNames = r.readDigest()
		case "toolCount":
			structure.ToolCount = int32(r.ReadCount())
		case "toolNames":
			r.ReadArray(func() { structure.ToolList = append(structure.ToolList, model.PromptSection{Name: r.ReadLabel()}) })
		default:
			r.Skip()
		}
	})
	if slices.ContainsFunc(structure.ToolList, func(tool model.PromptSection) bool { return tool.Name == "[Truncated]" }) {
		structure.ToolList = nil
	}
	if structure.Suffix != 0 { // Before 2026.9 the digest covers names alone, and there is no suffix digest.
		structure.Tools = structure.ToolNames
	}
	structure.AreToolsOrdered = structure.ToolList != nil
}

// UpdateActivity applies a trace line to the activity of its session in activities, and returns the session id.
func UpdateActivity(activities map[string]model.TraceActivity, header TraceHeader, line []byte) (string, error) {
	session := sanitize.Label(string(header.Session))
	activity := activities[session]
	switch stage := string(header.Stage); stage {
	case StageRequest:
		activity.RequestedAt = header.Time
	case stageAfter:
		activity.FinishedAt = header.Time
	case StageState, stageResult:
		options, err := readOptions(line)
		if err != nil {
			return session, err
		}
		activity.Retention = cmp.Or(options.snapshot.Retention, activity.Retention)
		if stage == stageResult {
			activity.FinishedAt = header.Time
			if options.isPerCall && options.counts.Prompt() > 0 {
				activity.Result = options.counts
				activity.ResultAt = header.Time
			}
		}
	}
	activities[session] = activity
	return session, nil
}
