package replay_test

import (
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/warmtop/warmtop/core/timeline"
	"github.com/warmtop/warmtop/model"
)

// This file simulates a gateway and a provider, and shares no logic with the replay. The gateway builds each
// request from blocks, and the provider caches exact prefixes of them.

type promptBlock struct {
	text         string
	tokens       int32
	isToolResult bool
}

type providerEntry struct {
	expiresAt model.Millis
	ttl       time.Duration
}

// fakeProvider holds a cache entry for each prefix that ended at a breakpoint.
type fakeProvider map[uint64]*providerEntry

var hashSeed = maphash.MakeSeed()

func (p fakeProvider) serveRequest(now model.Millis, name string, blocks []promptBlock, breakpoints []int, ttl time.Duration) (read, written int32) {
	keys, sizes := make([]uint64, len(blocks)), make([]int32, len(blocks))
	key, size := maphash.String(hashSeed, name), int32(0)
	for i, b := range blocks {
		key = 31*key + maphash.String(hashSeed, b.text)
		size += b.tokens
		keys[i], sizes[i] = key, size
	}
	for i := range keys {
		if entry := p[keys[i]]; entry != nil && now <= entry.expiresAt {
			read = sizes[i]
		}
	}
	for i, key := range keys {
		if entry := p[key]; entry != nil && now <= entry.expiresAt && (sizes[i] == read || slices.Contains(breakpoints, i)) {
			entry.expiresAt = now.Add(entry.ttl)
		} else if slices.Contains(breakpoints, i) {
			p[key] = &providerEntry{now.Add(ttl), ttl}
		}
	}
	return read, size - read
}

func newClaudeBilling(name string, input float64) *model.Billing {
	rates := model.Rates{Input: input, Output: 5 * input, CacheRead: input / 10, CacheWrite: 1.25 * input}
	return &model.Billing{Rates: rates, Route: &model.Route{
		Provider: "anthropic", Model: name, Family: model.Anthropic, IsTunable: true, ShortTTL: 5 * time.Minute, LongTTL: time.Hour,
		Price: model.Price{Rates: rates}, ContextWindow: 200_000,
	}}
}

var opus, haiku = newClaudeBilling("opus", 5), newClaudeBilling("haiku", 1)

// gatewaySettings configures fakeGateway.
type gatewaySettings struct {
	retention                                   model.Retention
	interval                                    time.Duration
	isIsolated, hasLightContext, usesSmallModel bool
	isPruningEnabled                            bool
}

// workload is the user activity, which is independent of the settings.
type workload struct {
	turns []workloadTurn
	end   time.Duration
	// keepsHeartbeats retains heartbeat turns in the history, as older releases do.
	keepsHeartbeats                                                bool
	toolTokens, heartbeatToolTokens, systemTokens, workspaceTokens int32
}

type workloadTurn struct {
	offset       time.Duration
	chatIndex    int
	resultTokens []int32
	isReset      bool
}

func generateWorkload(seed uint64) workload {
	random := rand.New(rand.NewPCG(seed, 1))
	s := workload{keepsHeartbeats: seed%3 == 0, toolTokens: 3000 + random.Int32N(4000), systemTokens: 5000 + random.Int32N(5000), workspaceTokens: 1000 + random.Int32N(6000)}
	s.heartbeatToolTokens = s.toolTokens - 1000 - random.Int32N(1500)
	idleTimes := []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute, 12 * time.Minute, 25 * time.Minute, 50 * time.Minute, 3 * time.Hour}
	for range 60 {
		turn := workloadTurn{offset: s.end, isReset: random.IntN(25) == 0}
		if len(s.turns) > 0 && random.IntN(4) == 0 {
			turn.chatIndex = 1
		}
		for range random.IntN(4) {
			turn.resultTokens = append(turn.resultTokens, 200+random.Int32N(3000))
		}
		s.turns = append(s.turns, turn)
		s.end += idleTimes[random.IntN(len(idleTimes))] + time.Duration(random.IntN(40))*time.Second
	}
	s.end = s.turns[len(s.turns)-1].offset
	return s
}

type conversation struct {
	index        int32
	history      []promptBlock
	lastCallTime model.Millis
}

type fakeGateway struct {
	workload
	gatewaySettings
	cache        fakeProvider
	agent        *timeline.Agent
	chats        [2]*conversation
	now          model.Millis
	messageCount int
}

const epoch model.Millis = 1_790_000_000_000

// runWorkload simulates s under settings, and returns the resulting calls.
func runWorkload(s workload, settings gatewaySettings) *timeline.Agent {
	g := &fakeGateway{workload: s, gatewaySettings: settings, cache: fakeProvider{}, agent: &timeline.Agent{}}
	dueAt := 7 * time.Minute
	for _, turn := range s.turns {
		for ; settings.interval > 0 && dueAt < turn.offset; dueAt += settings.interval {
			g.now = max(g.now, epoch.Add(dueAt))
			g.runHeartbeat()
		}
		g.now = max(g.now, epoch.Add(turn.offset))
		if g.chats[turn.chatIndex] == nil || turn.isReset {
			g.chats[turn.chatIndex] = g.startConversation(model.Chat, turn.chatIndex == 0)
		}
		g.runTurn(g.chats[turn.chatIndex], model.Chat, turn.resultTokens)
	}
	return g.agent
}

func (g *fakeGateway) startConversation(trigger model.Trigger, isMain bool) *conversation {
	g.agent.Conversations = append(g.agent.Conversations, timeline.Conversation{FirstTrigger: trigger, IsMain: isMain})
	return &conversation{index: int32(len(g.agent.Conversations) - 1)}
}

func (g *fakeGateway) runHeartbeat() {
	chat := g.chats[0]
	if g.isIsolated {
		chat = g.startConversation(model.Heartbeat, false)
	}
	before := len(chat.history)
	g.runTurn(chat, model.Heartbeat, nil)
	if !g.keepsHeartbeats {
		chat.history = chat.history[:before]
	}
}

func (g *fakeGateway) appendMessage(chat *conversation, tokens int32, isToolResult bool) {
	g.messageCount++
	chat.history = append(chat.history, promptBlock{fmt.Sprint(g.messageCount), tokens, isToolResult})
}

func (g *fakeGateway) runTurn(chat *conversation, trigger model.Trigger, results []int32) {
	if g.isPruningEnabled && g.now.Sub(chat.lastCallTime) >= 5*time.Minute {
		pruneHistory(chat.history)
	}
	g.appendMessage(chat, 30, false)
	for i := 0; i <= len(results); i++ {
		g.sendRequest(chat, trigger, i == 0)
		g.appendMessage(chat, 20, false)
		if i < len(results) {
			g.appendMessage(chat, results[i], true)
		}
		g.now += 2000
	}
}

// pruneHistory trims long tool results before the last three replies, once messages fill 30% of the window.
func pruneHistory(history []promptBlock) {
	var size int32
	var replies []int
	for i, b := range history {
		size += b.tokens
		if b.tokens == 20 {
			replies = append(replies, i)
		}
	}
	if size < 60_000 {
		return
	}
	for i, b := range history[:replies[len(replies)-3]] {
		if b.isToolResult && b.tokens > 1000 {
			history[i] = promptBlock{b.text + " trimmed", 750, true}
		}
	}
}

func (g *fakeGateway) sendRequest(chat *conversation, trigger model.Trigger, opensTurn bool) {
	billing := opus
	blocks := []promptBlock{{"tools", g.toolTokens, false}, {"system", g.systemTokens + g.workspaceTokens, false}}
	if trigger == model.Heartbeat {
		blocks[0] = promptBlock{"heartbeat tools", g.heartbeatToolTokens, false}
		if g.hasLightContext {
			blocks[1] = promptBlock{"light system", g.systemTokens, false}
		}
		if g.usesSmallModel {
			billing = haiku
		}
	}
	blocks = append(append(blocks, promptBlock{fmt.Sprint("session ", chat.index), 1200, false}), chat.history...)
	ttl := billing.GetTTL(g.retention)
	call := timeline.Call{
		Time: g.now, Billing: billing, Input: 3, Output: 20, ConversationIndex: chat.index, Trigger: trigger, Pricing: model.Recorded, OpensTurn: opensTurn,
		IsColdStart: chat.lastCallTime == 0, Caching: model.ReportsWrites, IsLongWrite: g.retention == model.Long,
		TTL: model.CacheTTL{Seconds: int32(ttl.Seconds()), Source: model.TTLRecorded, Retention: g.retention},
	}
	call.CacheRead, call.CacheWrite = g.cache.serveRequest(g.now, billing.Model, blocks, []int{1, len(blocks) - 1}, ttl)
	writeFactor := map[model.Retention]float64{model.Short: 1.25, model.Long: 2}[g.retention]
	if g.retention == model.None {
		call.Input += call.CacheRead + call.CacheWrite
		call.CacheRead = 0
		call.CacheWrite = 0
	}
	call.CostUSD = (float64(call.Input) + 5*float64(call.Output) + 0.1*float64(call.CacheRead) + writeFactor*float64(call.CacheWrite)) * billing.Rates.Input / 1e6
	if call.IsColdStart {
		g.agent.Conversations[chat.index].FirstPrompt = call.Prompt()
	}
	chat.lastCallTime = g.now
	g.agent.Calls = append(g.agent.Calls, call)
}
