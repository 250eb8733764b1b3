package model

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strings"
)

// ToolList is the names of one request's tool calls, in order. Requests refer to it by Key.
type ToolList struct {
	Key   uint32
	Names []string
}

// ToolResult is the size of one of several parallel results for the request at Time.
type ToolResult struct {
	Time            Millis
	Position, Bytes int32
}

// ToolCalls holds the tool calls of a session's requests.
type ToolCalls struct {
	ToolLists   []ToolList
	ToolResults []ToolResult
}

// NewToolList returns names with their key, which is zero if names is empty.
func NewToolList(names []string) ToolList {
	if len(names) == 0 {
		return ToolList{}
	}
	return ToolList{crc32.ChecksumIEEE([]byte(strings.Join(names, "\n"))) | 1, slices.Clone(names)}
}

// AddToolNames stores names, and returns the key for Request.ToolListKey.
func (t *ToolCalls) AddToolNames(names []string) uint32 {
	for i := 0; len(names) > 0 && i < len(t.ToolLists); i++ {
		if slices.Equal(t.ToolLists[i].Names, names) {
			return t.ToolLists[i].Key
		}
	}
	return t.AddToolList(NewToolList(names))
}

// AddToolList is AddToolNames for a list that many sessions share.
func (t *ToolCalls) AddToolList(list ToolList) uint32 {
	if list.Key != 0 && t.GetToolNames(list.Key) == nil {
		t.ToolLists = append(t.ToolLists, list)
	}
	return list.Key
}

// AddResult records the size of the next result for request. Only parallel results are stored, since the growth of
// the prompt gives the size of a single one.
func (t *ToolCalls) AddResult(request *Request, bytes int) {
	result := ToolResult{Time: request.Time, Bytes: int32(bytes)}
	if count := len(t.ToolResults); count > 0 && t.ToolResults[count-1].Time == request.Time {
		result.Position = t.ToolResults[count-1].Position + 1
	}
	if count := len(t.GetToolNames(request.ToolListKey)); count > 1 && int(result.Position) < count {
		t.ToolResults = append(t.ToolResults, result)
	}
}

// GetToolNames returns the names in the list with key, or nil.
func (t *ToolCalls) GetToolNames(key uint32) []string {
	for i := 0; key != 0 && i < len(t.ToolLists); i++ {
		if t.ToolLists[i].Key == key {
			return t.ToolLists[i].Names
		}
	}
	return nil
}

// Merge returns the union of t and other, two sources of one session. It modifies neither.
func (t ToolCalls) Merge(other ToolCalls) ToolCalls {
	if len(t.ToolLists) == 0 && slices.IsSortedFunc(other.ToolResults, compareResults) {
		return other
	}
	results := slices.Concat(t.ToolResults, other.ToolResults)
	slices.SortFunc(results, compareResults)
	return ToolCalls{slices.Concat(t.ToolLists, other.ToolLists), results}
}

func compareResults(a, b ToolResult) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Position, b.Position))
}

// ToolUse is one tool call of a model call.
type ToolUse struct {
	Name string
	// Tokens is the growth of the next prompt due to the result, or zero if that is unknown.
	Tokens int32
	// IsEvenSplit is true if the result sizes are unknown, so that the growth is divided equally.
	IsEvenSplit bool
}

// GetToolUses returns the tool calls of call i.
func (s *Session) GetToolUses(i int) []ToolUse {
	call := &s.Calls[i]
	names := s.GetToolNames(call.ToolListKey)
	if len(names) == 0 {
		return nil
	}
	var addedTokens int64
	if i+1 < len(s.Calls) {
		next := &s.Calls[i+1]
		if next.Turn == call.Turn && !next.PrecedingFlags.Has(AfterCompaction) && !(call.Flags | next.Flags).Has(TurnSum) {
			addedTokens = max(next.Prompt()-call.Prompt()-call.Output, 0)
		}
	}
	uses := make([]ToolUse, len(names))
	sizes := make([]int64, len(names))
	var total int64
	for position := range names {
		sizes[position] = 1
		target := ToolResult{Time: call.Time, Position: int32(position)}
		if index, ok := slices.BinarySearchFunc(s.ToolResults, target, compareResults); ok {
			sizes[position] += int64(s.ToolResults[index].Bytes)
		}
		total += sizes[position]
	}
	for position, name := range names {
		uses[position] = ToolUse{name, int32(addedTokens * sizes[position] / total), len(names) > 1 && total == int64(len(names))}
	}
	return uses
}
