package decode

import (
	"bytes"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/warmtop/warmtop/model"
)

// RowPrefix describes how each row of a runtime's log begins.
type RowPrefix struct {
	Text string
	// Signature is text that cannot occur inside a JSON string, at byte SignatureOffset of a row. It starts with a
	// rare character, which makes the search fast.
	Signature       string
	SignatureOffset int
}

// IsSingleRow reports whether line appears to be exactly one complete row, so that it can be skipped without
// parsing.
func (o *RowPrefix) IsSingleRow(line []byte) bool {
	for rest := line; len(rest) > o.SignatureOffset; {
		distance := bytes.Index(rest[o.SignatureOffset+1:], []byte(o.Signature))
		if distance < 0 {
			break
		}
		if rest = rest[distance+1:]; bytes.HasPrefix(rest, []byte(o.Text)) {
			return false
		}
	}
	return bytes.HasSuffix(bytes.TrimSpace(line), []byte("}"))
}

// ReadRow calls read for line, with recovery from a torn write.
func (o *RowPrefix) ReadRow(line []byte, read func(row []byte) error) error {
	return readWithRecovery(line, o.Text, read)
}

// Digest returns a hash of value. It is never zero, which means unknown.
func Digest(value []byte) uint64 { return xxhash.Sum64(value) | 1 }

// ToolSet summarizes the tool definitions sent to the model.
type ToolSet struct {
	text        []byte
	definitions uint64
	list        model.ToolList
}

// maxToolNames limits the names retained from one tool list.
const maxToolNames = 1000

// toolSetCache caches decoded lists, indexed by length, since each session starts with the same 100 KB or more of
// definitions.
var toolSetCache [31]atomic.Pointer[ToolSet]

const maxCachedToolBytes = 512 << 10

// ReadToolSet summarizes a JSON array of tools, each of which may be a group with nested tools. It returns nil if
// list is not a valid array.
func ReadToolSet(list []byte) *ToolSet {
	slot := &toolSetCache[len(list)%len(toolSetCache)]
	if existing := slot.Load(); existing != nil && bytes.Equal(existing.text, list) {
		return existing
	}
	var names []string
	var j JSONReader
	var readTool func()
	readTool = func() {
		var name string
		isGroup := false
		j.ReadObject(func(key []byte) {
			switch string(key) {
			case "name":
				name = j.ReadLabel()
			case "tools":
				isGroup = true
				j.ReadArray(readTool)
			default:
				j.Skip()
			}
		})
		if !isGroup && len(names) < maxToolNames {
			names = append(names, name)
		}
	}
	if !j.readArrayDocument(list, readTool) {
		return nil
	}
	tools := &ToolSet{definitions: Digest(list), list: model.NewToolList(names)}
	if len(list) <= maxCachedToolBytes {
		tools.text = bytes.Clone(list)
		slot.Store(tools)
	}
	return tools
}

// TrimToLastBracket returns data up to and including its last closing bracket.
func TrimToLastBracket(data []byte) []byte { return data[:bytes.LastIndexByte(data, ']')+1] }

// SetToolDigests stores tools, unless nil, in digests. ToolNames is set to the key of a ToolList.
func (b *RecordBuilder) SetToolDigests(tools *ToolSet, digests *model.Digests) {
	if tools != nil {
		digests.Tools = tools.definitions
		digests.ToolNames = uint64(b.AddToolList(tools.list))
		digests.ToolCount = int32(len(tools.list.Names))
	}
}
