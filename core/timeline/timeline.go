// Package timeline merges sessions into one time-ordered list of calls per agent, in a representation compact
// enough to hold a month in memory.
package timeline

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/query"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

// Call is the subset of model.Call that a replay uses.
type Call struct {
	Time model.Millis
	*model.Billing
	CostUSD                              float64
	Input, Output, CacheRead, CacheWrite int32
	TTL                                  model.CacheTTL
	GapSeconds, GapTTLSeconds            int32
	// ConversationIndex is the index of the call's conversation in Agent.Conversations.
	ConversationIndex int32
	Trigger           model.Trigger
	Caching           model.CachingMode
	Pricing           model.Pricing

	OpensTurn, IsColdStart, IsAfterCompaction bool
	// IsLongWrite is true if cache writes were priced at the one-hour rate. IsShortWrite is true if they were
	// recorded as five-minute writes.
	IsLongWrite, IsShortWrite          bool
	IsBeforeExpiry, RefreshesChatCache bool
	// IsTurnTotal is true for a row that sums all the calls of a turn.
	IsTurnTotal bool
}

// Usage returns the call's token counts.
func (c *Call) Usage() model.Usage {
	return model.Usage{Input: int64(c.Input), Output: int64(c.Output), CacheRead: int64(c.CacheRead), CacheWrite: int64(c.CacheWrite)}
}

// Prompt returns the sum of input, cacheRead and cacheWrite tokens.
func (c *Call) Prompt() int32 { return c.Input + c.CacheRead + c.CacheWrite }

// IsAfterMediumGap reports whether the idle time before the call exceeds the short TTL but not the long TTL.
func (c *Call) IsAfterMediumGap() bool {
	gap := time.Duration(c.GapSeconds) * time.Second
	return gap > gatewayconfig.ShortTTL && gap <= gatewayconfig.LongTTL
}

// IsUserTriggered reports whether c.Trigger is Chat or UnknownTrigger, which is assumed to be a user.
func (c *Call) IsUserTriggered() bool {
	return c.Trigger == model.Chat || c.Trigger == model.UnknownTrigger
}

// Conversation is the part of a session between two resets.
type Conversation struct {
	// FirstPrompt and FirstTrigger describe the conversation's first call, which may precede the period.
	FirstPrompt  int32
	FirstTrigger model.Trigger
	// IsMain is true for the session that heartbeats share by default, and for a session with no key.
	IsMain bool
}

// Break is an avoidable cache break with a known origin.
type Break struct {
	Time       model.Millis
	WastedUSD  model.Optional[float64]
	LostTokens int32
	Origin     model.Origin
}

// Release is the OpenClaw release that made the call at Time.
type Release struct {
	Time model.Millis
	Name string
}

// Agent is one agent's calls in a period, oldest first.
type Agent struct {
	model.AgentID
	Calls         []Call
	Conversations []Conversation
	Breaks        []Break
	Releases      []Release
	// ZeroUsageHeartbeats are the start times of heartbeats that failed or reported no usage.
	ZeroUsageHeartbeats []model.Millis
	// LastDay holds the sessions used in the 24 hours before the agent's newest call, newest first.
	LastDay session.AgentSessions
}

// MaxCalls limits the calls that Collect retains for one agent.
const MaxCalls = 250_000

// Collect returns the agents that have calls matching filter, sorted by label. It excludes calls dated after now,
// and drops an agent's oldest days until it has at most MaxCalls. No agent's result depends on another's calls.
func Collect(sessions iter.Seq[*model.Session], filter query.Filter, now model.Millis) (agents []*Agent) {
	filter.Until = min(cmp.Or(filter.Until, now.AddClockSkew()+1), now.AddClockSkew()+1)
	type collector struct {
		Agent
		filter        query.Filter
		lastEventTime model.Millis
	}
	collectors := map[model.AgentID]*collector{}
	for session := range sessions {
		if !filter.IncludesSession(session) {
			continue
		}
		agent := collectors[session.AgentID]
		if agent == nil {
			agent = &collector{Agent: Agent{AgentID: session.AgentID}, filter: filter}
			agent.LastDay.AgentID = session.AgentID
			collectors[session.AgentID] = agent
		}
		agent.addSession(session, agent.filter)
		agent.lastEventTime = max(agent.lastEventTime, min(session.LastEventTime, filter.Until-1))
		for len(agent.Calls) > MaxCalls && agent.filter.Since < agent.lastEventTime.Midnight() {
			agent.filter.Since = agent.dropOldestDay(agent.lastEventTime.Midnight())
		}
	}
	for _, agent := range collectors {
		if len(agent.Calls) > 0 {
			agent.sortByTime()
			agents = append(agents, agent.Slice(agent.filter.Since, filter.Until))
		}
	}
	slices.SortFunc(agents, func(a, b *Agent) int { return strings.Compare(a.Label(), b.Label()) })
	return agents
}

// dropOldestDay removes the calls of the oldest day, unless it is lastDay. It returns the start of the remaining
// period.
func (a *Agent) dropOldestDay(lastDay model.Millis) (start model.Millis) {
	for i := range a.Calls {
		start = model.MinTime(start, a.Calls[i].Time)
	}
	start = min(start.DayStart(1), lastDay)
	a.Calls = slices.DeleteFunc(a.Calls, func(call Call) bool { return call.Time < start })
	return start
}

func (a *Agent) addSession(session *model.Session, filter query.Filter) {
	_, keySuffix := model.SplitKey(session.Key)
	previousIndex := -1
	for i, call := range filter.IterateCalls(session) {
		if previousIndex < 0 || call.Cause == model.ColdStart {
			firstIndex := i
			for firstIndex > 0 && session.Calls[firstIndex].Cause != model.ColdStart {
				firstIndex--
			}
			firstCall := &session.Calls[firstIndex]
			a.Conversations = append(a.Conversations, Conversation{clampTokens(firstCall.Prompt()), firstCall.Trigger, keySuffix == "main" || session.Key == ""})
		}
		compact := NewCall(call)
		compact.ConversationIndex = int32(len(a.Conversations) - 1)
		compact.OpensTurn = previousIndex < 0 || session.Calls[previousIndex].Turn != call.Turn
		a.Calls = append(a.Calls, compact)
		if call.IsAvoidable && call.Origin != model.NoOrigin {
			a.Breaks = append(a.Breaks, Break{call.Time, call.Wasted(), call.LostTokens, call.Origin})
		}
		if name := session.GetReleaseAt(call.Time); name != "" && compact.OpensTurn {
			a.Releases = append(a.Releases, Release{call.Time, name})
		}
		previousIndex = i
	}
	for request := range filter.IterateZeroUsage(session) {
		if request.Trigger == model.Heartbeat && request.Flags.Has(model.OpensTurn) && !hasCallInTurn(session, request) {
			a.ZeroUsageHeartbeats = append(a.ZeroUsageHeartbeats, request.Time)
		}
	}
	if previousIndex >= 0 {
		a.addToLastDay(session, filter.Until)
	}
}

// hasCallInTurn reports whether a call follows the failed request in the same turn.
func hasCallInTurn(session *model.Session, request model.ZeroUsageRequest) bool {
	next := session.FindCallIndex(request.Time)
	return next < len(session.Calls) && session.Calls[next].Turn == request.Turn
}

// NewCall returns the compact form of call. It does not set ConversationIndex or OpensTurn.
func NewCall(call *model.Call) Call {
	recordedLong := call.TTL.Source == model.TTLRecorded && call.TTL.Retention == model.Long
	return Call{
		Time:               call.Time,
		Billing:            call.Billing,
		CostUSD:            call.CostUSD,
		Input:              clampTokens(call.Input),
		Output:             clampTokens(call.Output),
		CacheRead:          clampTokens(call.CacheRead),
		CacheWrite:         clampTokens(call.CacheWrite),
		TTL:                call.TTL,
		GapSeconds:         call.GapSeconds,
		GapTTLSeconds:      call.GapTTL.Seconds,
		Trigger:            call.Trigger,
		Caching:            call.Caching,
		Pricing:            call.Pricing,
		IsColdStart:        call.Cause == model.ColdStart,
		IsAfterCompaction:  call.PrecedingFlags.Has(model.AfterCompaction),
		IsLongWrite:        call.LongWriteTokens > 0 || call.CacheWrite == 0 && recordedLong,
		IsShortWrite:       call.Flags.Has(model.ShortWrite),
		IsBeforeExpiry:     call.IsBeforeExpiry,
		RefreshesChatCache: call.RefreshesChatCache,
		IsTurnTotal:        !call.IsSingleRequest(),
	}
}

// maxTokens is the clamp that keeps the sum of a call's four counts within an int32.
const maxTokens = 1 << 28

func clampTokens(tokens int64) int32 { return int32(min(tokens, maxTokens)) }

// addToLastDay inserts session into a.LastDay and evicts older sessions, each of which retains all its calls in
// memory.
func (a *Agent) addToLastDay(session *model.Session, until model.Millis) {
	getLastUse := func(session *model.Session) model.Millis { return session.Calls[session.FindCallIndex(until)-1].Time }
	recent := a.LastDay.Sessions
	// recent is in descending order of last use, so the sessions used at or after from are a prefix.
	countUsedSince := func(from model.Millis) int {
		index, _ := slices.BinarySearchFunc(recent, from-1, func(other *model.Session, limit model.Millis) int {
			return cmp.Compare(limit, getLastUse(other))
		})
		return index
	}
	recent = slices.Insert(recent, countUsedSince(getLastUse(session)), session)
	a.LastDay.Sessions = slices.Delete(recent, countUsedSince(getLastUse(recent[0]).Add(-model.Day)), len(recent))
}

func (a *Agent) sortByTime() {
	slices.SortFunc(a.Calls, func(x, y Call) int {
		if x.Time != y.Time {
			return cmp.Compare(x.Time, y.Time)
		}
		return cmp.Or(cmp.Compare(x.Prompt(), y.Prompt()), cmp.Compare(x.CacheRead, y.CacheRead))
	})
	slices.SortFunc(a.Releases, func(x, y Release) int { return cmp.Compare(x.Time, y.Time) })
}

// FindCallIndex returns the index of the first call at or after from.
func (a *Agent) FindCallIndex(from model.Millis) int {
	return model.SearchByTime(a.Calls, from, func(call *Call) model.Millis { return call.Time })
}

// Slice returns a copy of a that is restricted to the interval [from, until).
func (a *Agent) Slice(from, until model.Millis) *Agent {
	result := *a
	result.Calls = a.Calls[a.FindCallIndex(from):a.FindCallIndex(until)]
	result.Breaks = slices.DeleteFunc(slices.Clone(a.Breaks), func(b Break) bool { return b.Time < from || b.Time >= until })
	result.Releases = slices.DeleteFunc(slices.Clone(a.Releases), func(r Release) bool { return r.Time < from || r.Time >= until })
	result.ZeroUsageHeartbeats = slices.DeleteFunc(slices.Clone(a.ZeroUsageHeartbeats), func(t model.Millis) bool { return t < from || t >= until })
	return &result
}

// FirstCallTime returns the time of the oldest call.
func (a *Agent) FirstCallTime() model.Millis { return a.Calls[0].Time }

// LastCallTime returns the time of the newest call.
func (a *Agent) LastCallTime() model.Millis { return a.Calls[len(a.Calls)-1].Time }

// ExtrapolateCost scales usd from the time span of a.Calls to length. The result is unknown if that span is under
// a day.
func (a *Agent) ExtrapolateCost(length time.Duration, usd model.Optional[float64]) model.Optional[float64] {
	span := a.LastCallTime().Sub(a.FirstCallTime())
	return model.OptionalIf(usd.Known && span >= model.Day, usd.Value*float64(length)/float64(max(span, model.Day)))
}

// ListHeartbeatTimes returns the start times of the agent's heartbeats, oldest first.
func (a *Agent) ListHeartbeatTimes() []model.Millis {
	times := slices.Clone(a.ZeroUsageHeartbeats)
	for i := range a.Calls {
		if call := &a.Calls[i]; call.Trigger == model.Heartbeat && call.OpensTurn {
			times = append(times, call.Time)
		}
	}
	slices.Sort(times)
	return times
}

// Totals holds the counters of a set of calls.
type Totals struct {
	CallCount, TurnCount, PricedCallCount int
	// TokenCount is the unweighted sum of prompt and output tokens, unlike model.Cost.Tokens.
	TokenCount int64
	CostUSD    float64
}

// Add adds one call.
func (t *Totals) Add(call *Call) {
	t.CallCount++
	t.TokenCount += call.Usage().Tokens()
	t.CostUSD += call.CostUSD
	if call.OpensTurn {
		t.TurnCount++
	}
	if call.Pricing.HasCost() {
		t.PricedCallCount++
	}
}

// IsCostKnown is false if there are calls and none has a price.
func (t Totals) IsCostKnown() bool { return t.CallCount == 0 || t.PricedCallCount > 0 }

// SumCalls returns the totals of a.Calls.
func (a *Agent) SumCalls() (totals Totals) {
	for i := range a.Calls {
		totals.Add(&a.Calls[i])
	}
	return totals
}
