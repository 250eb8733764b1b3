// Package classify prices a session's calls, detects cache breaks, determines their causes and origins, and
// assembles the evidence for them.
package classify

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/warmtop/warmtop/core/gatewayconfig"
	"github.com/warmtop/warmtop/core/pricing"
	"github.com/warmtop/warmtop/model"
)

// Input holds everything that a session's classification depends on.
type Input struct {
	// Records are those of all the session's sources, in time order, each request once.
	Records *model.SessionRecords
	// DuplicateIDs are the IDs of the requests that belong to an earlier session.
	DuplicateIDs map[uint64]bool
	Resolver     *gatewayconfig.Resolver
	Estimates    *TTLEstimates
	CostMode     pricing.Mode
	// Restarts are the gateway's start times, oldest first.
	Restarts []model.Millis
	// FetchChanges returns the changes that the trace and prompt reports show for a break. It is called at most
	// once per break.
	FetchChanges func(model.CallRef) model.RequestChanges
}

// Classifier classifies a session's requests in order, each from only the preceding ones. It can thus resume
// after an append. The zero value has classified nothing.
type Classifier struct {
	Input
	// records is a copy of the slice headers in Input.Records.
	records    model.SessionRecords
	session    *model.Session
	routes     []routeState
	keyTrigger model.Trigger
	zone       *time.Location

	turn         int32
	pendingFlags model.Flags
	// previous is the last call. lastRefresh is the last call that refreshed any cache, and lastChatRefresh the
	// last that refreshed the chat's.
	previous, lastRefresh, lastChatRefresh *model.Call
	// chatCachedTokens is the cached size after the last chat call. hasHeartbeatMissed is set once a heartbeat
	// within the TTL fails to read it.
	chatCachedTokens   int64
	hasHeartbeatMissed bool
	minPromptTokens    int64
	// previousPrefixID identifies the tools and system prompt before their last change.
	previousPrefixID uint64
	// turnStarts has the index of the first call of the last explained turn and of the preceding turns, newest first.
	turnStarts [imageRetentionTurns + 2]int
}

// routeState is the pricer and TTL estimates for one of the session's ModelRates.
type routeState struct {
	pricing.Pricer
	routeEstimates
}

// Classify sets the calls and totals of session, whose names and times are already set. The session of the
// previous call is not modified. If an earlier request has become a duplicate, or the estimates or the evidence
// have changed, use a new Classifier.
func (c *Classifier) Classify(session *model.Session, input Input) {
	records := input.Records
	if c.canResume(session, input) {
		session.Calls, session.ZeroUsageRequests, session.Totals = c.session.Calls, c.session.ZeroUsageRequests, c.session.Totals
		session.LastEventTime = max(session.LastEventTime, c.session.LastEventTime)
	} else {
		*c = Classifier{keyTrigger: inferTriggerFromKey(session.Key)}
		for i := range c.turnStarts {
			c.turnStarts[i] = -1
		}
		session.Calls = make([]model.Call, 0, max(len(records.Requests)-len(input.DuplicateIDs), 0))
	}
	firstRequest, firstCall := len(c.records.Requests), len(session.Calls)
	c.Input, c.records, c.session = input, *records, session
	for _, rates := range records.ModelRates[len(c.routes):] {
		c.routes = append(c.routes, routeState{pricing.NewPricer(input.Resolver, session, rates), input.Estimates.getRouteEstimates(session.AgentID, rates)})
	}
	session.Runs = records.Runs
	session.ToolCalls = records.ToolCalls
	for i := firstRequest; i < len(records.Requests); i++ {
		if request := &records.Requests[i]; len(input.DuplicateIDs) == 0 || !input.DuplicateIDs[request.ID] {
			c.addRequest(request)
			session.LastEventTime = max(session.LastEventTime, request.Time)
		}
	}
	if last := session.LastCall(); last != nil {
		session.FirstCallTime = session.Calls[0].Time
		if last.RefreshesChatCache && !last.Trigger.IsTask() {
			session.WarmUntil = last.Time.Add(last.TTL.Duration())
		}
	}
	c.explainBreaks(firstCall)
	for i := firstCall; i < len(session.Calls); i++ {
		session.Totals.AddCall(&session.Calls[i])
	}
}

// canResume reports whether input differs from the previous one only by records after its last request.
func (c *Classifier) canResume(session *model.Session, input Input) bool {
	before, after := &c.records, input.Records
	if len(before.Requests) == 0 || session.Key != c.session.Key || session.LastEventTime < before.LastEventTime || input.Resolver != c.Resolver ||
		!slices.Equal(input.Restarts, c.Restarts) || !model.IsAppendedTo(before.Requests, after.Requests) {
		return false
	}
	lastTime := before.Requests[len(before.Requests)-1].Time
	return model.IsAppendedTo(before.ModelRates, after.ModelRates) &&
		isExtendedAfter(before.Events, after.Events, lastTime, (*model.SessionEvent).GetTime) && isExtendedAfter(before.Runs, after.Runs, lastTime, (*model.Run).GetStart)
}

// isExtendedAfter reports whether current has the items of previous, and otherwise only items after timestamp.
func isExtendedAfter[T comparable](previous, current []T, timestamp model.Millis, getTime func(*T) model.Millis) bool {
	if len(current) < len(previous) || !model.IsAppendedTo(previous, current) && !slices.Equal(previous, current[:len(previous)]) {
		return false
	}
	return !slices.ContainsFunc(current[len(previous):], func(item T) bool { return getTime(&item) <= timestamp })
}

// noRun is the placeholder for a request without a recorded run.
var noRun model.Run

// getRunAt returns the run that covers timestamp, or &noRun.
func (c *Classifier) getRunAt(timestamp model.Millis) *model.Run {
	if run := c.session.FindRunAt(timestamp); run != nil && run.Covers(timestamp) {
		return run
	}
	return &noRun
}

func (c *Classifier) addRequest(request *model.Request) {
	run := c.getRunAt(request.Time)
	route := &c.routes[request.RatesIndex]
	trigger := c.resolveTrigger(request, run)
	c.pendingFlags |= request.Flags & model.PrecedingEventFlags
	if request.Flags.Has(model.OpensTurn) {
		c.turn++
	}
	if request.Tokens() == 0 {
		c.session.ZeroUsageRequests = append(c.session.ZeroUsageRequests,
			model.ZeroUsageRequest{Request: request, Route: route.ResolveRouteAt(request.Time), Turn: c.turn, Trigger: trigger})
		return
	}
	c.session.Calls = append(c.session.Calls, model.Call{
		Request: request, Turn: c.turn, Trigger: trigger, PrecedingFlags: c.pendingFlags, Caching: route.getCachingMode(request.Time),
	})
	call := c.session.LastCall()
	route.PriceCall(call, run.Retention, c.CostMode)
	if c.previous == nil || c.pendingFlags.Has(model.AfterReset) {
		call.Cause = model.ColdStart
		call.Certainty = model.Proven
		c.lastRefresh = nil
		c.lastChatRefresh = nil
		c.chatCachedTokens = 0
		c.minPromptTokens = 0
	} else {
		c.detectBreak(call)
	}
	call.TTL = route.estimateTTL(call, run.Retention, call.Time)
	if call.CacheWrite == 0 && call.TTL.Source != model.TTLRecorded && c.lastRefresh != nil &&
		c.lastRefresh.TTL.Source == model.TTLRecorded && c.lastRefresh.IsSameModel(call.Route) && call.CacheRead > 0 {
		call.TTL = c.lastRefresh.TTL // A read refreshes the entry with the TTL it was written with.
	}
	c.refreshCaches(call)
	c.previous = call
	c.pendingFlags = 0
	size := call.Prompt()
	if call.IsTurnSum(request) {
		size = int64(request.ContextTokens)
	}
	if size > 0 && (c.minPromptTokens == 0 || size < c.minPromptTokens && !hasPartialUsage(request)) {
		c.minPromptTokens = size
	}
	call.MinPromptTokens = int32(c.minPromptTokens)
}

// refreshCaches records which TTLs call restarts.
func (c *Classifier) refreshCaches(call *model.Call) {
	// These families cache automatically, which shows only in a later call.
	isImplicit := call.Caching == model.NoCaching && (call.Family == model.OpenAI || call.Family == model.Gemini || call.Family == model.DeepSeek)
	if call.CachedTokensAfter() == 0 && !hasPartialUsage(call.Request) && !isImplicit {
		return
	}
	c.lastRefresh = call
	switch {
	case call.Trigger != model.Heartbeat:
		call.RefreshesChatCache = true
		c.chatCachedTokens = cmp.Or(call.CachedTokensAfter(), c.chatCachedTokens)
		c.hasHeartbeatMissed = false
	case c.lastChatRefresh == nil:
	case c.previous.Turn == call.Turn:
		call.RefreshesChatCache = c.previous.RefreshesChatCache
	default:
		// After one has missed, later heartbeats can only be reading their own prefix.
		call.RefreshesChatCache = !c.hasHeartbeatMissed && c.lastChatRefresh.IsSameModel(call.Route) && model.IsNearlyFullRead(c.chatCachedTokens, call.CacheRead)
		call.IsBeforeExpiry = c.lastChatRefresh.TTL.Covers(call.Time.Sub(c.lastChatRefresh.Time))
		c.hasHeartbeatMissed = c.hasHeartbeatMissed || call.IsBeforeExpiry && !call.RefreshesChatCache
	}
	if call.RefreshesChatCache {
		c.lastChatRefresh = call
	}
}

func inferTriggerFromKey(key string) model.Trigger {
	switch _, suffix := model.SplitKey(key); {
	case key == "":
		return model.UnknownTrigger
	case strings.HasPrefix(suffix, "cron:"):
		return model.Cron
	case strings.HasPrefix(suffix, "subagent:"):
		return model.Subagent
	case strings.HasSuffix(suffix, ":heartbeat"):
		return model.Heartbeat
	}
	return model.Chat
}

func (c *Classifier) resolveTrigger(request *model.Request, run *model.Run) model.Trigger {
	if request.Trigger == model.UnknownTrigger || request.Trigger == model.Chat {
		if run.Trigger == model.Cron || run.Trigger == model.SubagentResult || run.Trigger == model.MemoryFlush {
			return run.Trigger
		}
		return cmp.Or(c.keyTrigger, request.Trigger)
	}
	return request.Trigger
}
