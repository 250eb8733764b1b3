package decode

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/go-faster/jx"

	"github.com/warmtop/warmtop/model"
)

// StreamDecoder decodes the output of a CLI backend or raw provider responses: JSON lines, indented JSON or
// server-sent events.
type StreamDecoder struct {
	RecordBuilder
	reader JSONReader
	// partialDocument buffers an indented document until its last line arrives.
	partialDocument []byte
	// pendingMessage is the message whose usage may still be repeated or increased. If isStreaming is set, its end
	// event is awaited.
	pendingMessage *message
	isStreaming    bool
	recordedIDs    map[string]bool
	// callsSinceTotal counts the calls since the last turn total, which includes them.
	callsSinceTotal int
	model           []byte
}

// maxDocumentBytes limits the size of an indented document.
const maxDocumentBytes = 64 << 20

// Records returns the calls that are complete.
func (s *StreamDecoder) Records() []model.SessionRecords {
	records := s.records
	records.SessionID = "stdin"
	return []model.SessionRecords{records}
}

// DecodeLine processes a line that arrived at now.
func (s *StreamDecoder) DecodeLine(line []byte, now model.Millis) error {
	if s.partialDocument != nil && line[0] != '{' {
		if len(s.partialDocument) > maxDocumentBytes {
			return s.dropPartialDocument()
		}
		s.partialDocument = append(s.partialDocument, line...)
		if isClosing := line[0] == '}' || line[0] == ']'; !isClosing || !jx.Valid(s.partialDocument) {
			return nil
		}
		line, s.partialDocument = s.partialDocument, nil
		return s.decodeDocument(line, now)
	}
	dropErr := s.dropPartialDocument()
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("data:")))
	switch {
	case string(line) == "{":
		s.partialDocument = []byte("{")
		return dropErr
	case string(line) == "[DONE]":
		return cmp.Or(dropErr, s.closeMessage())
	case len(line) == 0 || hasPrefix(line, "event:") || hasPrefix(line, "id:") || hasPrefix(line, "retry:") || line[0] == ':':
		return dropErr
	}
	return cmp.Or(dropErr, s.decodeDocument(bytes.Clone(line), now))
}

func (s *StreamDecoder) dropPartialDocument() error {
	if s.partialDocument == nil {
		return nil
	}
	s.partialDocument = nil
	return fmt.Errorf("the indented document before this is %w", errMalformed)
}

// Flush records the pending message, unless it is still streaming. Call it when no more input is available yet.
func (s *StreamDecoder) Flush() error {
	if s.isStreaming {
		return nil
	}
	return s.closeMessage()
}

// Close ends the stream.
func (s *StreamDecoder) Close() error { return cmp.Or(s.closeMessage(), s.dropPartialDocument()) }

func (s *StreamDecoder) decodeDocument(data []byte, now model.Millis) error {
	var c streamChunk
	if err := s.reader.ReadDocument(data, func(key []byte) { c.readField(&s.reader, key, 0) }); err != nil {
		return err
	}
	c.time = cmp.Or(c.time, now)
	if len(c.model) > 0 {
		s.model = c.model
	}
	hasUsage := c.usage.normalize().Tokens() > 0 || c.usage.isTooLarge
	switch {
	case c.kind == "result" || c.kind == "turn.completed" || c.perModel != nil:
		return s.closeTurn(&c, hasUsage)
	case c.kind == "message_stop" || c.kind == "user":
		return s.closeMessage()
	case !hasUsage:
		return nil
	}
	var err error
	if s.pendingMessage != nil && (c.kind == "message_delta" ||
		bytes.Equal(s.pendingMessage.responseID, c.responseID) && (s.isStreaming || len(c.responseID) > 0)) {
		s.pendingMessage.usage.merge(&c.usage)
	} else {
		err = s.closeMessage()
		s.pendingMessage, s.isStreaming = &c.message, false
	}
	s.isStreaming = !c.isFinished && (s.isStreaming || c.kind == "message_start" || c.kind == "candidates" ||
		c.kind == "chat.completion.chunk")
	return err
}

// closeTurn records a turn total as a call only if the turn had no individual calls.
func (s *StreamDecoder) closeTurn(c *streamChunk, hasUsage bool) error {
	err := s.closeMessage()
	if s.callsSinceTotal == 0 {
		if c.perModel == nil && hasUsage {
			c.perModel = []message{c.message}
		}
		for i := range c.perModel {
			c.perModel[i].time = c.time
			c.perModel[i].responseID = nil
			s.pendingMessage = &c.perModel[i]
			err = cmp.Or(err, s.closeMessage())
		}
	}
	s.callsSinceTotal = 0
	s.PendingFlags = model.OpensTurn
	return err
}

func (s *StreamDecoder) closeMessage() error {
	m := s.pendingMessage
	s.pendingMessage, s.isStreaming = nil, false
	if m == nil || s.recordedIDs[string(m.responseID)] {
		return nil
	}
	if len(m.responseID) == 0 {
		// Equal responses that arrive together are still separate calls.
		m.responseID = fmt.Appendf(nil, "stdin %d", len(s.Requests))
	} else {
		if s.recordedIDs == nil {
			s.recordedIDs = map[string]bool{}
		}
		s.recordedIDs[string(m.responseID)] = true
	}
	if len(m.model) == 0 {
		m.model = s.model
	}
	if len(m.provider) == 0 {
		m.provider = []byte(inferProvider(string(m.model)))
	}
	s.callsSinceTotal++
	return s.addRequest(m, m.time)
}

// inferProvider returns the likely provider of the model called name, or "".
func inferProvider(name string) string {
	for _, rule := range [...][2]string{
		{"/", "openrouter"}, {"anthropic.", "amazon-bedrock"}, {"claude", "anthropic"}, {"gemini", "google"},
		{"deepseek", "deepseek"}, {"gpt", "openai"},
	} {
		if strings.Contains(name, rule[0]) {
			return rule[1]
		}
	}
	return ""
}
