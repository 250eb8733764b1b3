package evidence

import (
	"github.com/warmtop/warmtop/core/classify"
	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// ExplainWithText is Explain with the changed prompt lines and a preview of each turn's message.
func (l *Loader) ExplainWithText(refs []model.CallRef) []classify.Explanation {
	explanations := l.explainWith(refs, (*classify.Explanation).AddDiff)
	for i, preview := range l.LoadMessagePreviews(refs) {
		explanations[i].MessagePreview = preview
	}
	return explanations
}

// maxPreviewChars is the length limit of a message preview.
const maxPreviewChars = 120

// LoadMessagePreviews returns the first words of the message that started each call's turn, with secrets masked.
func (l *Loader) LoadMessagePreviews(refs []model.CallRef) []string {
	bySession := map[*model.Session][]int{}
	for i, ref := range refs {
		if !ref.Session.IsRedacted() {
			bySession[ref.Session] = append(bySession[ref.Session], i)
		}
	}
	texts := make([]string, len(refs))
	for session, indexes := range bySession {
		var previews decode.MessagePreviews
		for _, fragment := range l.listFragments(session.SessionID, decode.Transcript) {
			_ = readLines(fragment, 0, func(line fileio.Line) bool { // Read errors are reported when the session is loaded.
				previews.AddLine(line.Data)
				return true
			})
		}
		for _, i := range indexes {
			first, _ := session.GetTurnRange(refs[i].Index)
			var after model.Millis
			if first > 0 {
				after = session.Calls[first-1].Time
			}
			texts[i] = l.getResolver(session).Config.Secrets.Mask(previews.FindLast(after, session.Calls[first].Time))
			if runes := []rune(texts[i]); len(runes) > maxPreviewChars {
				texts[i] = string(runes[:maxPreviewChars]) + "…"
			}
		}
	}
	return texts
}
