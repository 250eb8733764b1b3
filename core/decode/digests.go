package decode

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/go-faster/jx"

	"github.com/warmtop/warmtop/model"
)

// CacheBoundary separates the stable prefix of a system prompt from its variable suffix.
const CacheBoundary = "<!-- OPENCLAW_CACHE_BOUNDARY -->"

// absentDigest is the digest of a section that a prompt is known not to contain.
const absentDigest = 1

// DigestSystemPrompt sets the system prompt's fields of digests from text.
func DigestSystemPrompt(text []byte, digests *model.Digests) {
	prefix, suffix, _ := bytes.Cut(text, []byte(CacheBoundary))
	digests.Prefix = xxhash.Sum64(prefix) | 1
	digests.Suffix = xxhash.Sum64(suffix) | 1
	digests.System = (digests.Prefix*31 + digests.Suffix) | 1
	digests.SystemChars = int32(utf8.RuneCount(text))
	digests.SuffixChars = int32(utf8.RuneCount(suffix))
	digests.Date = absentDigest
	for i := range digests.Sections {
		digests.Sections[i] = absentDigest
	}
	sectionIndex := -1
	for line := range bytes.Lines(text) {
		sectionIndex = FindSectionIndex(sectionIndex, line)
		if sectionIndex >= 0 {
			digests.Sections[sectionIndex] = (digests.Sections[sectionIndex]*31 + uint32(xxhash.Sum64(line))) | 1
		} else if bytes.HasPrefix(line, []byte("Current date")) {
			digests.Date = computeDigest(line)
		}
	}
}

// sectionTerminators are prefixes of the lines with which OpenClaw ends a workspace file or the skill list.
var sectionTerminators = []string{
	CacheBoundary, "<!-- /openclaw:", "</available_skills>", "## Silent Replies", "## Heartbeats", "## Runtime", "# Dynamic Project Context",
}

// FindSectionIndex returns the index in model.WorkspaceSections of the section that contains line, given
// previousIndex for the preceding line. It returns -1 for text that OpenClaw generates.
func FindSectionIndex(previousIndex int, line []byte) int {
	if len(line) == 0 || line[0] != '#' && line[0] != '<' {
		return previousIndex
	}
	line = bytes.TrimSpace(line)
	if heading, ok := bytes.CutPrefix(line, []byte("## ")); ok {
		name := heading[bytes.LastIndexAny(heading, `/\`)+1:]
		if index := slices.Index(model.WorkspaceSections[:], string(name)); index >= 0 {
			return index
		}
	}
	if string(line) == "<available_skills>" {
		return slices.Index(model.WorkspaceSections[:], model.SkillFile)
	}
	if slices.ContainsFunc(sectionTerminators, func(start string) bool { return hasPrefix(line, start) }) {
		return -1
	}
	return previousIndex
}

// DigestTools sets the tool fields of digests from the complete list tools.
func DigestTools(tools []model.PromptSection, digests *model.Digests) {
	var names, definitions uint64
	for _, tool := range tools {
		names = (names*31 + xxhash.Sum64String(tool.Name)) | 1
		definitions = definitions*31 + tool.Digest
	}
	digests.ToolNames = names
	digests.ToolChars = int32(model.SumChars(tools))
	if definitions != 0 {
		digests.Tools = (names + definitions) | 1
	}
}

// DigestSectionSizes sets digests.SectionSizes from report, which may be nil.
func DigestSectionSizes(report *model.PromptReport, digests *model.Digests) {
	if report == nil || len(report.Files) == 0 {
		return
	}
	for i, name := range model.WorkspaceSections {
		digests.SectionSizes[i] = absentDigest
		if name == model.SkillFile {
			digests.SectionSizes[i] += uint32(report.SkillsChars)
		} else if index := slices.IndexFunc(report.Files, func(file model.PromptSection) bool { return file.Name == name }); index >= 0 {
			digests.SectionSizes[i] += uint32(report.Files[index].Chars + report.Files[index].RawChars)
		}
	}
}

// readSystemPrompt reads a system prompt into digests and returns its text. It returns nil for a placeholder, from
// which it takes only the size.
func readSystemPrompt(r *JSONReader, digests *model.Digests) (text []byte) {
	if r.json.Next() == jx.Object {
		r.ReadMember("originalChars", func() { digests.SystemChars = int32(r.ReadCount()) })
		return nil
	}
	text = r.ReadText()
	if isPlaceholder := len(text) < 80 && bytes.HasPrefix(text, []byte("[")); len(text) == 0 || isPlaceholder {
		return nil
	}
	DigestSystemPrompt(text, digests)
	return text
}

// systemPromptCache caches the digests of the last system prompt, since most runs repeat it.
type systemPromptCache struct {
	rawDigest uint64
	digests   model.Digests
	reader    JSONReader
}

// read is readSystemPrompt without the text.
func (c *systemPromptCache) read(r *JSONReader, digests *model.Digests) {
	if raw := r.ReadRaw(); computeDigest(raw) != c.rawDigest {
		c.rawDigest, c.digests = computeDigest(raw), model.Digests{}
		c.reader.reset(raw)
		readSystemPrompt(&c.reader, &c.digests)
	}
	cached := &c.digests
	if digests.SystemChars = cmp.Or(cached.SystemChars, digests.SystemChars); cached.System != 0 {
		digests.System, digests.Prefix, digests.Suffix = cached.System, cached.Prefix, cached.Suffix
		digests.SuffixChars, digests.Date, digests.Sections = cached.SuffixChars, cached.Date, cached.Sections
	}
}

// toolListCache caches the last decoded tool list, since most runs repeat it.
type toolListCache struct {
	digest uint64
	tools  []model.PromptSection
}

// read returns the tool list only if it is complete. Newer releases truncate it at a variable length.
func (l *toolListCache) read(r *JSONReader, digests *model.Digests) []model.PromptSection {
	if list := r.ReadRaw(); computeDigest(list) != l.digest {
		*l = toolListCache{digest: computeDigest(list)}
		if !bytes.Contains(list, []byte(`"[Truncated]"`)) {
			var items JSONReader
			items.json.ResetBytes(list)
			l.tools = readSections(&items)
		}
	}
	if digests.ToolCount != 0 && len(l.tools) != int(digests.ToolCount) {
		return nil
	}
	DigestTools(l.tools, digests)
	return l.tools
}
