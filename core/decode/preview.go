package decode

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/warmtop/warmtop/model"
)

// MessagePreviews collects the first line of each user message in a transcript, for --text.
type MessagePreviews struct {
	messages              []messagePreview
	reader, contentReader JSONReader
	event                 transcriptEvent
}

type messagePreview struct {
	time model.Millis
	line string
}

// maxPreviewBytes exceeds the displayed length by far, so that a secret is masked before truncation.
const maxPreviewBytes = 2000

// AddLine processes the next transcript line.
func (o *MessagePreviews) AddLine(line []byte) {
	e := &o.event
	if e.read(&o.reader, line, true) != nil || e.message.role != userRole {
		return
	}
	preview := messagePreview{time: cmp.Or(e.message.time, e.time)}
	e.message.visitBlocks(&o.contentReader, func(item contentBlock) {
		if preview.line == "" {
			firstLine := findFirstUserLine(item.text)
			preview.line = string(firstLine[:min(len(firstLine), maxPreviewBytes)])
		}
	})
	o.messages = append(o.messages, preview)
}

// metadataPrefixes start the lines that OpenClaw inserts above the user's text.
var metadataPrefixes = []string{"System:", "System (", "[media attached", "[Queued messages", "[message_id:", "---", "Queued #"}

func findFirstUserLine(text []byte) []byte {
	isInCodeFence := false
	for line := range bytes.Lines(text) {
		switch line = bytes.TrimSpace(line); {
		case hasPrefix(line, "```"):
			isInCodeFence = !isInCodeFence
		case isInCodeFence, len(line) == 0, bytes.Contains(line, []byte(" (untrusted")):
		case !slices.ContainsFunc(metadataPrefixes, func(prefix string) bool { return hasPrefix(line, prefix) }):
			return line
		}
	}
	return nil
}

// FindLast returns the preview of the last message with a time in (after, until], or "".
func (o *MessagePreviews) FindLast(after, until model.Millis) string {
	for _, message := range slices.Backward(o.messages) {
		if message.time > after && message.time <= until {
			return message.line
		}
	}
	return ""
}
