// Package status builds the card that OpenClaw's /status shows, with the cache's countdown.
package status

import (
	"slices"
	"sync"
	"time"

	"github.com/warmtop/warmtop/core/heartbeat"
	"github.com/warmtop/warmtop/core/session"
	"github.com/warmtop/warmtop/model"
)

// CardBuilder builds the cards of the sessions in one snapshot. It is safe for concurrent use.
type CardBuilder struct {
	Snapshot  *session.Snapshot
	agents    []session.AgentSessions
	schedules sync.Map
}

// NewCardBuilder returns a CardBuilder for snapshot.
func NewCardBuilder(snapshot *session.Snapshot) *CardBuilder {
	return &CardBuilder{Snapshot: snapshot, agents: session.GroupByAgent(snapshot.Sessions)}
}

// GetSchedule returns the heartbeat schedule of agent id, or nil if it has no session. The first result is cached.
func (b *CardBuilder) GetSchedule(id model.AgentID, now model.Millis) *heartbeat.ScheduleState {
	cached, ok := b.schedules.Load(id)
	if i := slices.IndexFunc(b.agents, func(agent session.AgentSessions) bool { return agent.AgentID == id }); !ok && i >= 0 {
		cached, _ = b.schedules.LoadOrStore(id, heartbeat.NewScheduleState(b.Snapshot, b.agents[i], now))
	}
	schedule, _ := cached.(*heartbeat.ScheduleState)
	return schedule
}

// Card is the status of one session at Now.
type Card struct {
	Fields
	Now     model.Millis
	Session *model.Session
	// Route is the route of the next call, and LastCall is the newest call that is not dated in the future. Either
	// can be nil.
	Route    *model.Route
	LastCall *model.Call
	// TTL and TTLRoute belong to the call that started the countdown.
	TTL            model.CacheTTL
	TTLRoute       *model.Route
	IsTTLEstimated bool
}

// Fields is the part of a Card that JSON output and --format templates expose. Templates use these Go names.
type Fields struct {
	model.Identity
	Provider model.Optional[string] `json:"provider"`
	Model    model.Optional[string] `json:"model"`
	Counters
	HitRate model.Optional[float64] `json:"hitRate"`
	// CostUSD is the cost of the last turn.
	CostUSD       model.Optional[float64] `json:"costUsd"`
	CostEstimated bool                    `json:"costEstimated"`
	Subscription  bool                    `json:"subscription"`

	ContextUsed    model.Optional[int64] `json:"contextUsed"`
	ContextAtLeast bool                  `json:"contextIsLowerBound"`
	ContextLimit   model.Optional[int64] `json:"contextLimit"`

	Retention  model.Optional[string] `json:"retention"`
	TTLSeconds model.Optional[int64]  `json:"ttlSeconds"`
	// TTLSource is display text, which the presentation layer sets.
	TTLSource model.Optional[string] `json:"ttlSource"`
	Cache     CacheState             `json:"cache"`
	ExpiresAt model.Millis           `json:"expiresAt"`
	// CachedTokens is the size of the cache entry. The next call costs NextWarmUSD before ExpiresAt, and
	// NextColdUSD after.
	CachedTokens model.Optional[int64]   `json:"cachedTokens"`
	NextWarmUSD  model.Optional[float64] `json:"nextWarmUsd"`
	NextColdUSD  model.Optional[float64] `json:"nextColdUsd"`

	NextHeartbeatAt model.Millis                     `json:"nextHeartbeatAt"`
	HeartbeatExact  bool                             `json:"nextHeartbeatIsExact"`
	HeartbeatEffect model.Optional[heartbeat.Effect] `json:"heartbeatEffect"`

	LastCallAt    model.Millis `json:"lastCallAt"`
	InFlightSince model.Millis `json:"inFlightSince"`
	// NoUsage is true when the session has replies, and its provider reported usage for none.
	NoUsage bool `json:"noUsageReported"`
	// TurnHitRate is the hit rate of the last turn.
	TurnHitRate model.Optional[float64] `json:"turnHitRate"`
	FutureCalls int                     `json:"futureCalls"`
}

// requestTimeout is the age after which an unanswered request no longer counts as in flight.
const requestTimeout = 10 * time.Minute

// BuildCard returns the status of session at now.
func (b *CardBuilder) BuildCard(session *model.Session, now model.Millis) Card {
	gateway := b.Snapshot.GetGateway(session.AgentID)
	view := newSessionView(session, gateway.Activities[session.ID], b.Snapshot.At, now)
	card := Card{Now: now, Session: session, Route: view.resolveRoute(gateway), LastCall: view.lastCall}
	card.Identity = session.Identity()
	card.Counters = view.mergeCounters()
	card.FutureCalls = len(session.Calls) - len(view.session.Calls)
	if route := card.Route; route != nil {
		card.Provider = model.NonZero(route.Provider)
		card.Model = model.NonZero(route.Model)
		card.ContextLimit = model.NonZero(route.ContextWindow)
		card.Subscription = route.IsSubscription
	}
	if session.Entry != nil && session.Entry.ContextWindow > 0 {
		card.ContextLimit = model.Some(session.Entry.ContextWindow)
	}
	card.ContextUsed, card.ContextAtLeast = view.getContextUsed(card.ContextLimit.Value)
	view.fillLastTurn(&card, b.Snapshot.CostMode)
	view.fillCacheState(&card)
	if requestedAt := view.getPendingRequestTime(); requestedAt != 0 && requestedAt <= now.AddClockSkew() && now.Sub(requestedAt) < requestTimeout {
		card.InFlightSince = requestedAt
	}
	if schedule := b.GetSchedule(session.AgentID, now); schedule != nil && schedule.HostSession != nil && schedule.HostSession.SessionID == session.SessionID {
		card.NextHeartbeatAt, card.HeartbeatExact = schedule.PredictNextRun(now)
		if card.NextHeartbeatAt != 0 && (card.ExpiresAt != 0 || schedule.IsSkipped) {
			card.HeartbeatEffect = model.Some(schedule.PredictEffect(card.NextHeartbeatAt, card.ExpiresAt))
		}
	}
	return card
}
