package classify

import (
	"strings"
	"unicode/utf8"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

// PromptLayout estimates the tokens in each part of a prompt, in order. Reused is the offset at which reuse
// stopped.
type PromptLayout struct {
	Tools        int64 `json:"tools"`
	SystemPrefix int64 `json:"systemPrefix"`
	SystemSuffix int64 `json:"systemSuffix"`
	History      int64 `json:"history"`
	Reused       int64 `json:"reused"`
	// IsCombined is true if no file has the sizes, in which case SystemPrefix includes everything before the
	// history.
	IsCombined bool `json:"lumped"`
}

func estimateLayout(call *model.Call, pair RequestPair) PromptLayout {
	prefix, suffix := getSystemSizes(pair.After)
	tools := countToolChars(pair.After)
	if pair.LatestReport != nil && prefix == 0 {
		prefix = pair.LatestReport.SystemChars
	}
	base := min(int64(call.MinPromptTokens), call.Prompt())
	layout := PromptLayout{Reused: call.CacheRead, SystemPrefix: min(prefix/model.CharsPerToken, call.Prompt())}
	layout.SystemSuffix = min(suffix/model.CharsPerToken, call.Prompt()-layout.SystemPrefix)
	// If the size of the tools is unknown, it is the smallest prompt minus the system prompt.
	layout.Tools = max(base-layout.SystemPrefix-layout.SystemSuffix, 0)
	if tools > 0 {
		layout.Tools = min(layout.Tools, tools/model.CharsPerToken)
	}
	layout.IsCombined = prefix == 0
	if layout.IsCombined {
		layout.Tools = 0
		layout.SystemPrefix = base
	}
	layout.History = call.Prompt() - layout.Tools - layout.SystemPrefix - layout.SystemSuffix
	return layout
}

// getSystemSizes returns the characters above and below the cache boundary. If the text is unavailable, the entire
// prompt counts as above.
func getSystemSizes(structures model.RequestStructures) (prefix, suffix int64) {
	for _, structure := range structures {
		if structure != nil && structure.SystemText != "" {
			above, below, _ := strings.Cut(structure.SystemText, decode.CacheBoundary)
			return int64(utf8.RuneCountInString(above)), int64(utf8.RuneCountInString(below))
		}
	}
	for _, structure := range structures {
		if structure != nil && structure.SystemChars > 0 {
			return int64(structure.SystemChars), 0
		}
	}
	return 0, 0
}
