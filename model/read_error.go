package model

import "fmt"

// ReadError describes input that could not be read. The remaining input is still counted.
type ReadError struct {
	Path string `json:"path"`
	// Line is the first line or row with the error, and Count the number of such lines.
	Line    int64  `json:"line,omitempty"`
	Count   int    `json:"count,omitempty"`
	Message string `json:"message"`
	// HasLostUsage is true if calls may be missing from the totals.
	HasLostUsage bool `json:"lostUsage"`
}

func (p ReadError) String() string {
	location := p.Path
	if p.Line > 0 {
		location += fmt.Sprintf(":%d", p.Line)
	}
	if p.Count > 1 {
		return fmt.Sprintf("%s: %s (and %d more lines)", location, p.Message, p.Count-1)
	}
	return location + ": " + p.Message
}
