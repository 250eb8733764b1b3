package classify

import (
	"cmp"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// SystemChange describes where a system prompt changed.
type SystemChange struct {
	// Sections are workspace files. They are inferred if IsLikely is set.
	Sections    []string              `json:"places"`
	IsLikely    bool                  `json:"likely"`
	Boundary    string                `json:"boundary,omitempty"`
	CharsBefore model.Optional[int64] `json:"charsBefore"`
	CharsAfter  model.Optional[int64] `json:"charsAfter"`
	// Diff has lines that start with +, -, a space, or @ for a section name. It is computed only on request.
	Diff []string `json:"diff,omitempty"`
	// HasText is true if a source has the text of both prompts, so that a diff is available.
	HasText bool `json:"-"`
}

const (
	maxDiffLines   = 40
	maxDiffColumns = 240
	// maxDiffBytes limits the text that is compared line by line.
	maxDiffBytes = 2 << 20
)

func findSystemChange(ref model.CallRef, pair RequestPair, isAboveBoundary bool) *SystemChange {
	details := ref.Call().Break
	change := &SystemChange{Sections: append([]string{}, model.ListSectionNames(cmp.Or(details.EditedSections, details.Sections))...), Boundary: "below"}
	change.IsLikely = details.EditedSections != 0 && details.Sections == 0
	if isAboveBoundary {
		change.Boundary = "above"
	}
	for before, after := range pair.iterateDigests(ref) {
		if before.SystemChars > 0 && after.SystemChars > 0 {
			change.CharsBefore = model.Some(int64(before.SystemChars))
			change.CharsAfter = model.Some(int64(after.SystemChars))
			break
		}
	}
	_, _, change.HasText = pair.getSystemTexts()
	return change
}

// getSystemTexts returns both system prompts, if a source has them and they differ.
func (p *RequestPair) getSystemTexts() (before, after string, ok bool) {
	for before, after := range p.iterateStructures {
		if before.SystemText != "" && after.SystemText != "" && before.SystemText != after.SystemText && len(before.SystemText)+len(after.SystemText) < maxDiffBytes {
			return before.SystemText, after.SystemText, true
		}
	}
	return "", "", false
}

// AddDiff adds the changed lines of the system prompt, with secrets masked. It does nothing for a redacted
// session.
func (e *Explanation) AddDiff(pair RequestPair) {
	if before, after, ok := pair.getSystemTexts(); ok && e.System != nil && !e.Ref.Session.IsRedacted() {
		e.System.Diff = computeDiff(before, after, e.Resolver.Config.Secrets)
	}
}

var diffPrefixes = map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}

func computeDiff(before, after string, secrets sanitize.Secrets) (output []string) {
	unified, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), 1)
	if err != nil {
		return nil
	}
	lines := strings.Split(before, "\n")
	for _, hunk := range unified.Hunks {
		// A hunk begins with the line above its first change.
		output = append(output, "@ "+secrets.Mask(findSectionName(lines[:min(max(hunk.FromLine, 0), len(lines))])))
		for _, line := range hunk.Lines {
			if len(output) >= maxDiffLines {
				return append(truncateDiffLines(output), " …")
			}
			output = append(output, diffPrefixes[line.Kind]+secrets.Mask(strings.TrimSuffix(line.Content, "\n")))
		}
	}
	return truncateDiffLines(output)
}

// truncateDiffLines shortens long lines, retaining the position at which a replaced line first differs.
func truncateDiffLines(lines []string) []string {
	const contextLength, longPrefix = 20, 60
	for i := 1; i < len(lines); i++ {
		if lines[i-1][0] != '-' || lines[i][0] != '+' {
			continue
		}
		old := []rune(lines[i-1])
		replacement := []rune(lines[i])
		commonLength := 1
		for commonLength < min(len(old), len(replacement)) && old[commonLength] == replacement[commonLength] {
			commonLength++
		}
		if commonLength > longPrefix {
			lines[i-1] = "-…" + string(old[commonLength-contextLength:])
			lines[i] = "+…" + string(replacement[commonLength-contextLength:])
		}
	}
	for i, line := range lines {
		if runes := []rune(line); len(runes) > maxDiffColumns {
			lines[i] = string(runes[:maxDiffColumns]) + "…"
		}
	}
	return lines
}

// findSectionName returns the workspace file or heading that contains the line after precedingLines.
func findSectionName(precedingLines []string) string {
	sectionIndex, section := -1, "top"
	for _, line := range precedingLines {
		sectionIndex = decode.FindSectionIndex(sectionIndex, []byte(line))
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			section = heading
		}
	}
	if sectionIndex >= 0 {
		return model.WorkspaceSections[sectionIndex]
	}
	return section
}
