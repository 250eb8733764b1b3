package cli

import (
	"testing"

	"github.com/warmtop/warmtop/model"
)

func TestTakeNewCalls_DefersUnfinishedCall(t *testing.T) {
	now := model.Millis(1_800_000_000_000)
	printed := callDeduplicator{printedTimes: map[uint64]model.Millis{}, now: func() model.Millis { return now }}
	newSessions := func(id uint64, flags model.Flags) []*model.Session {
		call := model.Call{Request: &model.Request{ID: id, Time: now, Flags: flags}}
		return []*model.Session{{Calls: []model.Call{call}, FirstCallTime: now, LastEventTime: now}}
	}
	assertPrinted := func(label string, sessions []*model.Session, expected int) {
		t.Helper()
		if actual := len(printed.takeNewCalls(printed.filterChanged(sessions), printed.window)); actual != expected {
			t.Errorf("%s: printed %d calls, expected %d", label, actual, expected)
		}
	}
	assertPrinted("its first block", newSessions(1, model.Unfinished), 0)
	assertPrinted("its last", newSessions(1, 0), 1)
	assertPrinted("a copy", newSessions(1, 0), 0)
	abandoned := newSessions(2, model.Unfinished)
	assertPrinted("another", abandoned, 0)
	now += 61_000
	assertPrinted("a minute later", abandoned, 1)
}
