package timeline_test

import (
	"slices"
	"testing"
	"time"

	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/internal/fixture"
	"github.com/warmtop/warmtop/model"
)

func TestCollect_SortsCallsAndAssignsConversations(t *testing.T) {
	sessions := fixture.NewSnapshot(fixture.NewResolver(t, "", ""),
		fixture.Session{Key: "agent:main:main", Turns: []fixture.Turn{
			{Write: 1000}, {At: 2 * time.Hour, Write: 5000}, {At: 50 * time.Hour, Write: 2000, Flags: model.AfterReset}, {At: 900 * time.Hour, Write: 1},
		}},
		fixture.Session{Key: "agent:main:other", Turns: []fixture.Turn{{At: 3 * time.Hour, Write: 3000}}},
	).Sessions
	for range 2 {
		slices.Reverse(sessions)
		agent := timeline.Collect(slices.Values(sessions), query.Filter{Since: fixture.At(time.Hour)}, fixture.At(60*time.Hour))[0]
		var actual []timeline.Conversation
		for _, call := range agent.Calls {
			actual = append(actual, agent.Conversations[call.ConversationIndex])
		}
		expected := []timeline.Conversation{
			{FirstPrompt: 1000, FirstTrigger: model.Chat, IsMain: true}, {FirstPrompt: 3000, FirstTrigger: model.Chat},
			{FirstPrompt: 2000, FirstTrigger: model.Chat, IsMain: true},
		}
		if !slices.Equal(actual, expected) || len(agent.LastDay.Sessions) != 1 {
			t.Errorf("conversations = %v with %d sessions in LastDay, expected three and one", actual, len(agent.LastDay.Sessions))
		}
	}
}

func TestCollect_DropsOldestDaysAboveMaxCalls(t *testing.T) {
	const dayCount, callsPerDay = 27, 10_000
	sample := fixture.NewSnapshot(fixture.NewResolver(t, "", ""), fixture.Session{Key: "agent:main:main", Turns: []fixture.Turn{{Write: 1000}}}).Sessions[0]
	for _, stride := range []int{1, 5} {
		sessions := func(yield func(*model.Session) bool) {
			quiet := *sample
			quiet.Agent = "quiet"
			yield(&quiet)
			for i := range dayCount {
				session, call, request := *sample, sample.Calls[0], *sample.Calls[0].Request
				request.Time = fixture.At(12*time.Hour + time.Duration(i*stride%dayCount)*model.Day)
				call.Request = &request
				session.Calls = slices.Repeat([]model.Call{call}, callsPerDay)
				session.FirstCallTime = request.Time
				session.LastEventTime = request.Time
				yield(&session)
			}
		}
		agents := timeline.Collect(sessions, query.Filter{}, fixture.At(99*model.Day))
		if len(agents) != 2 || len(agents[1].Calls) != 1 {
			t.Fatalf("%d agents, expected the quiet one to retain its call on the first day", len(agents))
		}
		agent := agents[0]
		if len(agent.Calls) != timeline.MaxCalls || agent.FirstCallTime() != fixture.At(12*time.Hour+2*model.Day) {
			t.Errorf("%d calls from %v, expected MaxCalls from the third day", len(agent.Calls), agent.FirstCallTime())
		}
	}
}
