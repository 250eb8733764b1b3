package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/model"
)

// Scenario is the demo: several days of history, followed by a script that triggers each kind of break.
type Scenario struct {
	gateway                          *Gateway
	start                            model.Millis
	main, research, groupChat, coder *Chat
	random                           *rand.Rand
	// waitUntil, if set, blocks until the given simulated time.
	waitUntil     func(model.Millis)
	nextStepIndex int
}

const (
	historyDays       = 6
	heartbeatInterval = 30 * time.Minute
	// firstHeartbeatOffset is the time of the scripted heartbeat, relative to the start.
	firstHeartbeatOffset = 21 * time.Second
	// retentionChangeSlot is the number of half hours before the start at which the research agent changed from
	// short to long retention.
	retentionChangeSlot = 3 * 48
)

// NewScenario writes the history up to now in the state directory dir.
func NewScenario(dir string, now model.Millis) (*Scenario, error) {
	gateway := New(dir, Options{Reports: true, Agents: []Agent{
		{ID: "main", Model: Opus, Retention: model.Short, Heartbeat: heartbeatInterval},
		{ID: "research", Model: Opus, Retention: model.Long},
		{ID: "alerts", Model: Sonnet, Retention: model.None},
		{ID: "coder", Model: GPT, Runtime: model.Codex},
	}})
	s := &Scenario{
		gateway:   gateway,
		start:     now,
		random:    rand.New(rand.NewPCG(7, 11)),
		main:      gateway.NewChat("main", "main"),
		research:  gateway.NewChat("research", "main"),
		groupChat: gateway.NewChat("main", "telegram:crew"),
		coder:     gateway.NewChat("coder", "main"),
	}
	s.coder.Thinking = "medium"
	alerts := gateway.NewChat("alerts", "main")
	for heartbeatAt := now.Add(firstHeartbeatOffset - historyDays*model.Day); heartbeatAt < now.Add(-time.Minute); heartbeatAt = heartbeatAt.Add(heartbeatInterval) {
		s.main.RunTurn(heartbeatAt, Turn{Heartbeat: true})
		if timeBeforeStart := now.Sub(heartbeatAt); timeBeforeStart > time.Hour {
			s.writeHalfHour(heartbeatAt, alerts, int(timeBeforeStart/heartbeatInterval))
		}
	}
	gateway.Trace = true
	s.spawnSubagents(now.Add(-50 * time.Minute))
	for _, age := range []time.Duration{2300, 2050, 1500, 760} {
		s.coder.RunTurn(now.Add(-age*time.Second), Turn{Results: []int{900, 400, int(age)}})
	}
	alerts.RunTurn(now.Add(-26*time.Minute), Turn{})
	s.research.RunTurn(now.Add(-18*time.Minute), Turn{Results: []int{5200}})
	for _, age := range []time.Duration{1130, 1010, 940, 545, 470, 350} {
		s.main.RunTurn(now.Add(-age*time.Second), s.newRandomTurn())
	}
	// This cache expires ten seconds after the start.
	s.groupChat.RunTurn(now.Add(-291*time.Second), Turn{Results: []int{9000}})
	for _, age := range []time.Duration{240, 170, 95, 20} {
		s.main.RunTurn(now.Add(-age*time.Second), s.newRandomTurn())
	}
	return s, gateway.Err()
}

// writeHalfHour writes the traffic that follows the heartbeat at from. slotsBeforeStart is the number of half
// hours until the start.
func (s *Scenario) writeHalfHour(from model.Millis, alerts *Chat, slotsBeforeStart int) {
	if slotsBeforeStart%24 == 0 {
		s.main.Compact(from.Add(time.Minute))
		s.research.Compact(from.Add(time.Minute))
	}
	s.research.Retention = model.Long
	if slotsBeforeStart > retentionChangeSlot {
		s.research.Retention = model.Short
	}
	switch slotsBeforeStart % 12 {
	case 3:
		s.gateway.RunJob("main", "tide-digest", from.Add(20*time.Minute), Turn{Results: []int{2600, 700}})
	case 5:
		for _, minutes := range []time.Duration{2, 11, 19, 27} {
			s.research.RunTurn(from.Add(minutes*time.Minute), s.newRandomTurn())
		}
		return
	case 9:
		s.main.RunTurn(from.Add(8*time.Minute), Turn{Results: []int{40}, Edit: "USER.md"})
		s.main.Files["USER.md"] += fmt.Sprintf("- Prefers berth %d.\n", slotsBeforeStart)
		s.main.RunTurn(from.Add(10*time.Minute), Turn{})
		return
	}
	if hour := from.Time().Hour(); hour < 8 && slotsBeforeStart > 12 || s.random.IntN(5) > 1 {
		return
	}
	chat := []*Chat{s.main, s.main, s.research, alerts}[s.random.IntN(4)]
	for timestamp, remainingTurns := from.Add(3*time.Minute), 1+s.random.IntN(3); remainingTurns > 0; remainingTurns-- {
		chat.RunTurn(timestamp, s.newRandomTurn())
		timestamp = timestamp.Add(time.Duration(40+s.random.IntN(400)) * time.Second)
	}
	if chat == alerts {
		alerts.history = nil
	}
}

// spawnSubagents makes the research chat spawn two subagents.
func (s *Scenario) spawnSubagents(now model.Millis) {
	s.research.RunTurn(now, Turn{Results: []int{200}})
	for i, label := range []string{"tide-tables", "berth-survey"} {
		s.research.SpawnSubagent(label).RunTurn(now.Add(time.Duration(3+i)*time.Second),
			Turn{Text: "[Subagent Task] Look into the " + label + ".", Results: []int{2400, 1100 + 900*i}})
	}
	s.research.RunTurn(now.Add(40*time.Second), Turn{Text: "[Internal task completion event]"})
}

func (s *Scenario) newRandomTurn() Turn {
	turn := Turn{Wait: s.waitUntil}
	for range s.random.IntN(3) {
		turn.Results = append(turn.Results, 300+s.random.IntN(1800))
	}
	return turn
}

// scriptStep is an action and its offset from the start of the scenario.
type scriptStep struct {
	offset time.Duration
	run    func(s *Scenario, now model.Millis)
}

func newChatAction(change func(chat *Chat)) func(*Scenario, model.Millis) {
	return func(s *Scenario, now model.Millis) {
		change(s.main)
		s.main.RunTurn(now, s.newRandomTurn())
	}
}

var plainChatAction = newChatAction(func(*Chat) {})

var script = []scriptStep{
	{1 * time.Second, plainChatAction},
	{4 * time.Second, func(s *Scenario, now model.Millis) {
		s.main.RunTurn(now, Turn{Results: []int{40}, Edit: "SOUL.md", Wait: s.waitUntil})
	}},
	{7 * time.Second, newChatAction(func(chat *Chat) {
		chat.Files["SOUL.md"] = strings.Replace(chat.Files["SOUL.md"], "Be brief and kind.", "Be brief and kind, and mention the tide.", 1)
	})},
	{10 * time.Second, plainChatAction},
	{13 * time.Second, func(s *Scenario, now model.Millis) { s.groupChat.RunTurn(now, Turn{Wait: s.waitUntil}) }},
	{15 * time.Second, newChatAction(func(chat *Chat) {
		chat.Tools = slices.DeleteFunc(chat.Tools, func(name string) bool { return name == "browser" })
	})},
	{18 * time.Second, plainChatAction},
	{firstHeartbeatOffset, func(s *Scenario, now model.Millis) { s.main.RunTurn(now, Turn{Heartbeat: true, Wait: s.waitUntil}) }},
	{23 * time.Second, plainChatAction},
	{26 * time.Second, newChatAction(func(chat *Chat) { chat.PruneResult() })},
	{29 * time.Second, func(s *Scenario, now model.Millis) { s.main.RunTurn(now, Turn{Fail: true, Wait: s.waitUntil}) }},
	{31 * time.Second, plainChatAction},
	{34 * time.Second, func(s *Scenario, now model.Millis) {
		s.coder.RunTurn(now, Turn{Results: []int{700, 300, 1200}, Wait: s.waitUntil})
	}},
}

// repeatInterval is the time between the turns that follow the script.
const repeatInterval = 9 * time.Second

func (s *Scenario) getStep(index int) scriptStep {
	if index < len(script) {
		return script[index]
	}
	repetition := index - len(script) + 1
	next := scriptStep{script[len(script)-1].offset + time.Duration(repetition)*repeatInterval, plainChatAction}
	switch {
	case repetition%25 == 0:
		s.gateway.recordError(os.Truncate(s.gateway.TracePath(), 0)) // A demo left running must not fill the disk.
		next.run = func(s *Scenario, now model.Millis) { s.main.Compact(now) }
	case repetition%7 == 0:
		next.run = newChatAction(func(chat *Chat) { chat.Suffix = fmt.Sprintf("## Runtime\nchannel: webchat\nunread: %d\n", repetition) })
	}
	return next
}

// RunUntil runs the script up to timestamp without waiting.
func (s *Scenario) RunUntil(timestamp model.Millis) error {
	for ; s.nextStepIndex < len(script) && s.start.Add(script[s.nextStepIndex].offset) <= timestamp; s.nextStepIndex++ {
		script[s.nextStepIndex].run(s, s.start.Add(script[s.nextStepIndex].offset))
	}
	return s.gateway.Err()
}

// Run runs the scenario in real time until ctx is canceled.
func (s *Scenario) Run(ctx context.Context) error {
	startedAt := time.Now()
	s.waitUntil = func(until model.Millis) {
		select {
		case <-time.After(until.Sub(s.start) - time.Since(startedAt)):
		case <-ctx.Done():
		}
	}
	for ; s.gateway.Err() == nil; s.nextStepIndex++ {
		next := s.getStep(s.nextStepIndex)
		s.waitUntil(s.start.Add(next.offset))
		if ctx.Err() != nil {
			break
		}
		next.run(s, s.start.Add(next.offset))
	}
	return s.gateway.Err()
}
