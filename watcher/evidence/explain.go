package evidence

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/parallel"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
	"github.com/warmtop/warmtop/watcher/store"
)

// Explain loads the evidence for calls that have a cause, for display.
func (l *Loader) Explain(refs []model.CallRef) []classify.Explanation {
	return l.explainWith(refs, func(*classify.Explanation, classify.RequestPair) {})
}

func (l *Loader) explainWith(refs []model.CallRef, addText func(*classify.Explanation, classify.RequestPair)) []classify.Explanation {
	descriptors := make([]*session.Descriptor, len(refs))
	for i, ref := range refs {
		descriptors[i] = l.Catalog.Find(ref.Session.Original().SessionID)
	}
	reports := l.readReports(descriptors)
	explanations := make([]classify.Explanation, len(refs))
	parallel.ForEach(len(refs), func(i int) {
		ref := refs[i].Original()
		pair, _ := l.loadRequestPair(ref, ref.Call().Cause == model.HistoryEdit) // Evidence that cannot be read is omitted.
		pair.After[model.FromTrajectory] = l.loadRunStructure(ref)
		if ref.Index > 0 {
			pair.Before[model.FromTrajectory] = l.loadRunStructure(model.CallRef{Session: ref.Session, Index: ref.Index - 1})
		}
		pair.LatestReport = reports[ref.Session.SessionID]
		explanations[i] = classify.Explain(refs[i], pair, l.getResolver(refs[i].Session))
		addText(&explanations[i], pair)
	})
	return explanations
}

// loadRequestPair returns the structures of a call and its predecessor from the trace and the prompt reports.
func (l *Loader) loadRequestPair(ref model.CallRef, withMessages bool) (pair classify.RequestPair, err error) {
	pair.After, err = l.loadRequest(ref, withMessages)
	if ref.Index > 0 && err == nil {
		pair.Before, err = l.loadRequest(model.CallRef{Session: ref.Session, Index: ref.Index - 1}, withMessages)
	}
	return pair, err
}

func (l *Loader) loadRequest(ref model.CallRef, withMessages bool) (structures model.RequestStructures, err error) {
	for _, file := range l.getGateway(ref.Session.AgentID).Traces {
		if structures[model.FromTrace] == nil && !store.IsTransient(err) {
			structures[model.FromTrace], err = file.FindRequest(ref, withMessages)
		}
	}
	if report := l.findTurnReport(ref); report != nil {
		structure := &model.RequestStructure{ToolList: report.Tools, Report: report}
		structure.System = report.SystemDigest
		structure.SystemChars = int32(report.SystemChars)
		decode.DigestTools(report.Tools, &structure.Digests)
		decode.DigestSectionSizes(report, &structure.Digests)
		structures[model.FromReport] = structure
	}
	return structures, err
}

// loadRunStructure returns the request structure at the start of the run that made a call, or nil.
func (l *Loader) loadRunStructure(ref model.CallRef) *model.RequestStructure {
	run := ref.Session.FindRunOfCall(ref.Index)
	if run == nil {
		return nil
	}
	for _, fragment := range l.listFragments(ref.Session.SessionID, decode.Trajectory) {
		runs := fragment.LoadRecords().Runs
		i := slices.IndexFunc(runs, func(other model.Run) bool { return other.Start == run.Start })
		var reader decode.RunStructureDecoder
		if i >= 0 && readLines(fragment, runs[i].Position, func(line fileio.Line) bool { return reader.AddLine(line.Data) }) == nil {
			return reader.Structure()
		}
	}
	return nil
}

// findModifiedSections returns the workspace files whose modification time is between the previous turn and the
// call.
func (l *Loader) findModifiedSections(ref model.CallRef) (sections model.BitSet[model.SectionIndex]) {
	gateway := l.getGateway(ref.Session.AgentID)
	if gateway.StateDir.Root == "" {
		return 0
	}
	first, _ := ref.Session.GetTurnRange(ref.Index - 1)
	from := ref.Session.Calls[first].Time
	dir := gateway.StateDir.Rebase(gateway.Resolver.GetWorkspaceDir(ref.Session.Agent))
	for _, name := range gateway.Resolver.ListPromptFiles() {
		if modifiedAt := fileio.StatFile(filepath.Join(dir, name)).ModTime(); modifiedAt > from && modifiedAt <= ref.Call().Time.Add(time.Second) {
			sections |= model.NewSectionSet(name)
		}
	}
	return sections
}

// hasSystemSizeChanged reports whether the runs of a call and its predecessor had system prompts of different
// sizes.
func hasSystemSizeChanged(ref model.CallRef) bool {
	before, after := ref.Session.FindRunOfCall(ref.Index-1), ref.Session.FindRunOfCall(ref.Index)
	return before != nil && after != nil && before.SystemChars != after.SystemChars
}
