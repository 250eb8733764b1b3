package decode

import "github.com/warmtop/warmtop/model"

// DecodeEntryReport returns the prompt report in one session entry, or nil.
func DecodeEntryReport(entry []byte) (report *model.PromptReport) {
	var r JSONReader
	if r.ReadDocument(entry, func(key []byte) { readReportField(&r, key, &report) }) != nil {
		return nil
	}
	return report
}

// DecodeStoreReports returns the prompt reports in sessions.json for the session keys that isSelected accepts.
func DecodeStoreReports(store []byte, isSelected func(key string) bool) map[string]*model.PromptReport {
	reports := map[string]*model.PromptReport{}
	var r JSONReader
	_ = r.ReadDocument(store, func(key []byte) { // DecodeEntries reports the file's errors.
		if name := string(key); isSelected(name) {
			var report *model.PromptReport
			r.ReadObject(func(fieldName []byte) { readReportField(&r, fieldName, &report) })
			reports[name] = report
		} else {
			r.Skip()
		}
	})
	return reports
}

func readReportField(r *JSONReader, key []byte, result **model.PromptReport) {
	if string(key) != "systemPromptReport" {
		r.Skip()
		return
	}
	report := &model.PromptReport{}
	r.ReadObject(func(key []byte) {
		*result = report
		switch string(key) {
		case "generatedAt":
			report.Time = r.ReadTimestamp()
		case "systemPrompt":
			systemPrompt := readSection(r)
			report.SystemChars = systemPrompt.Chars
			report.SystemDigest = systemPrompt.Digest
		case "injectedWorkspaceFiles":
			report.Files = readSections(r)
		case "tools":
			r.ReadMember("entries", func() { report.Tools = readSections(r) })
		case "skills":
			r.ReadObject(func(key []byte) {
				switch string(key) {
				case "promptChars":
					report.SkillsChars = r.ReadCount()
				case "entries":
					report.Skills = readSections(r)
				default:
					r.Skip()
				}
			})
		default:
			r.Skip()
		}
	})
}

func readSections(r *JSONReader) (sections []model.PromptSection) {
	r.ReadArray(func() {
		if section := readSection(r); section.Name != "" {
			sections = append(sections, section)
		}
	})
	return sections
}

// readSection reads a file, skill or tool from a prompt report, or a tool definition.
func readSection(r *JSONReader) (section model.PromptSection) {
	r.ReadObject(func(key []byte) {
		switch string(key) {
		case "name":
			section.Name = r.ReadLabel()
		case "path":
			section.Path = string(r.ReadBytes())
		case "chars", "injectedChars", "blockChars", "summaryChars", "schemaChars":
			section.Chars += r.ReadCount()
		case "rawChars":
			section.RawChars = r.ReadCount()
		case "truncated":
			section.IsTruncated = r.ReadTrue()
		case "hash", "summaryHash", "schemaHash":
			section.Digest += r.readDigest()
		case "description", "parameters":
			definition := r.ReadRaw()
			section.Chars += int64(len(definition))
			section.Digest += computeDigest(definition)
		default:
			r.Skip()
		}
	})
	return section
}
