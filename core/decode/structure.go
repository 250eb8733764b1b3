package decode

import (
	"cmp"

	"github.com/warmtop/warmtop/model"
)

// MergeTraceLine merges a trace line into structure, which holds the attempt's earlier lines. It ignores a
// malformed line.
func MergeTraceLine(structure *model.RequestStructure, line []byte, withMessages bool) {
	next := *structure
	next.Roles = nil
	next.Fingerprints = nil
	next.Messages = nil
	var r, content JSONReader
	var options traceOptions
	err := r.ReadDocument(line, func(key []byte) {
		switch name := string(key); {
		case name == "options":
			options.read(&r)
		case name == "system":
			var digests model.Digests
			next.SystemText = cmp.Or(string(readSystemPrompt(&r, &digests)), next.SystemText)
			next.SystemChars = cmp.Or(digests.SystemChars, next.SystemChars)
		case name == "systemDigest":
			next.System = r.readDigest()
		case name == "messageFingerprints":
			r.ReadArray(func() { next.Fingerprints = append(next.Fingerprints, r.readDigest()) })
		case name == "messageRoles" && withMessages:
			r.ReadArray(func() { next.Roles = append(next.Roles, r.ReadLabel()) })
		case name == "messages" && withMessages:
			r.ReadArray(func() {
				var item message
				item.read(&r, func() {})
				next.Messages = append(next.Messages, item.summarize(&content))
			})
		default:
			r.Skip()
		}
	})
	if err != nil {
		return
	}
	if state := options.snapshot; state.Prefix != 0 || state.ToolNames != 0 {
		next.Retention = state.Retention
		next.Prefix = state.Prefix
		next.Suffix = state.Suffix
		next.ToolCount = state.ToolCount
		next.ToolNames = state.ToolNames
		next.Tools = state.Tools
		next.ToolList = state.ToolList
		next.AreToolsOrdered = state.AreToolsOrdered
	}
	next.Thinking = cmp.Or(options.thinking, next.Thinking)
	*structure = next
}

// RunStructureDecoder decodes the first events of a run, retaining the text and lists that its digests omit.
type RunStructureDecoder struct {
	trajectory trajectoryDecoder
	structure  model.RequestStructure
}

// AddLine processes the next event, and reports whether more events are needed.
func (s *RunStructureDecoder) AddLine(line []byte) bool {
	t := &s.trajectory
	t.structure = &s.structure
	return t.DecodeLine(line, 0) != nil || len(t.records.Runs) < 2 && string(t.event.kind) != runCompiled
}

// Structure returns the request structure decoded so far.
func (s *RunStructureDecoder) Structure() *model.RequestStructure {
	if runs := s.trajectory.records.Runs; len(runs) > 0 {
		s.structure.Digests = runs[0].Digests
	}
	return &s.structure
}
