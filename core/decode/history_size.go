package decode

import (
	"unicode/utf8"

	"github.com/warmtop/warmtop/core/sanitize"
	"github.com/warmtop/warmtop/model"
)

// HistorySizeCounter counts the characters of each tool result and image retained after the last compaction or
// reset.
type HistorySizeCounter struct {
	// Until, if not zero, excludes later events.
	Until model.Millis
	items []model.HistoryItemSize
	// itemCountByEvent maps an event id to the number of items that precede the event.
	itemCountByEvent map[string]int
	// turnStarts has the index of the first item of each finished turn, and openTurnStart that of the turn in
	// progress.
	turnStarts            []int
	openTurnStart         model.Optional[int]
	firstRetainedIndex    int
	reader, contentReader JSONReader
	event                 transcriptEvent
}

// AddLine processes the next transcript line. It ignores a malformed line.
func (s *HistorySizeCounter) AddLine(line []byte) {
	e := &s.event
	if e.read(&s.reader, line, false) != nil || s.Until != 0 && e.time > s.Until {
		return
	}
	if s.itemCountByEvent == nil {
		s.itemCountByEvent = map[string]int{}
	}
	s.itemCountByEvent[string(e.id)] = len(s.items)
	if kind := string(e.kind); kind == "compaction" || kind == "reset" {
		s.firstRetainedIndex = len(s.items)
		if index, ok := s.itemCountByEvent[string(e.firstKeptEntryID)]; ok && len(e.firstKeptEntryID) > 0 {
			s.firstRetainedIndex = index
		}
		return
	}
	if e.message.role == userRole {
		s.openTurnStart = model.Some(len(s.items))
	} else if e.message.role == assistantRole && s.openTurnStart.Known {
		s.turnStarts = append(s.turnStarts, s.openTurnStart.Value)
		s.openTurnStart.Known = false
	}
	if e.message.role != toolRole && e.message.role != userRole {
		return
	}
	text := model.HistoryItemSize{Time: e.time, Name: sanitize.Label(string(e.message.toolName))}
	e.message.visitBlocks(&s.contentReader, func(item contentBlock) {
		if item.isImage() {
			s.items = append(s.items, model.HistoryItemSize{Time: e.time, Name: text.Name, IsImage: true, Chars: item.dataChars})
		}
		text.Chars += int64(utf8.RuneCount(item.text))
	})
	if e.message.role == toolRole && text.Chars > 0 {
		s.items = append(s.items, text)
	}
}

// recentTurnCount is the number of finished turns whose images OpenClaw retains.
const recentTurnCount = 3

// Items returns the items retained by the last compaction or reset, and all later ones.
func (s *HistorySizeCounter) Items() []model.HistoryItemSize {
	if old := len(s.turnStarts) - recentTurnCount; old > 0 {
		for i := range s.turnStarts[old] {
			s.items[i].IsOld = true
		}
	}
	return s.items[s.firstRetainedIndex:]
}
