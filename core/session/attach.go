package session

import (
	"cmp"
	"maps"
	"slices"

	"github.com/warmtop/warmtop/core/decode"
	"github.com/warmtop/warmtop/model"
)

// correlationKey is a correlation ID within one gateway.
type correlationKey struct {
	gateway string
	hash    uint64
}

// mayOwnLog reports whether the session of draft has a log, or could correlate with one.
func (c *Catalog) mayOwnLog(draft *Descriptor) bool {
	entry := c.entries[draft.SessionID]
	return len(draft.Logs) > 0 || entry != nil && entry.CorrelationID != 0 ||
		slices.ContainsFunc(draft.Fragments, func(fragment *Fragment) bool {
			return len(fragment.CorrelationIDs) > 0 || fragment.StoredEntry.CorrelationID != 0
		}) ||
		slices.ContainsFunc(c.getGateway(draft.AgentID).Threads, func(thread model.Thread) bool { return thread.SessionID == draft.ID })
}

// detachLogs replaces each session that has logs with a draft that has none.
func (c *Catalog) detachLogs() {
	for _, descriptor := range c.Sessions {
		if len(descriptor.Logs) > 0 {
			c.getDraft(descriptor.SessionID).Logs = nil
		}
	}
}

// attachLogs assigns each runtime log to the sessions that share a correlation ID with it. A subagent's log
// becomes a separate session, whose parent is the earliest of them.
func (c *Catalog) attachLogs() {
	logs := slices.Collect(maps.Keys(c.logs))
	if len(logs) == 0 {
		return
	}
	correlated := c.indexCorrelationIDs()
	// ownersByLog maps a runtime session id to the sessions that own it.
	ownersByLog := map[model.SessionID][]*Descriptor{}
	getRuntimeID := func(log *Fragment, id string) model.SessionID {
		return model.SessionID{AgentID: model.AgentID{Gateway: log.Session.Gateway}, ID: id}
	}
	// Parents are sorted before their subagents.
	slices.SortFunc(logs, func(a, b *Fragment) int {
		if order := cmp.Or(model.CompareTrueFirst(a.Parent == "", b.Parent == ""), cmp.Compare(a.StartTime, b.StartTime)); order != 0 {
			return order
		}
		return compareFragments(a, b)
	})
	for _, log := range logs {
		sessions := slices.Clone(ownersByLog[getRuntimeID(log, cmp.Or(log.Parent, log.Session.ID))])
		for _, hash := range log.CorrelationIDs {
			for _, owner := range correlated[correlationKey{log.Session.Gateway, hash}] {
				sessions = append(sessions, c.getDraft(owner.SessionID))
			}
		}
		slices.SortFunc(sessions, func(a, b *Descriptor) int {
			return cmp.Or(cmp.Compare(a.creationOrder(), b.creationOrder()), compareIDs(a.SessionID, b.SessionID))
		})
		sessions = c.resolveLogOwners(log, slices.Compact(sessions))
		ownersByLog[getRuntimeID(log, log.Session.ID)] = sessions
		c.logs[log] = sessions == nil
		for _, descriptor := range sessions {
			descriptor.Logs = append(descriptor.Logs, log)
			// A fork includes only the calls before its start, so the log's later calls do not extend its time
			// range.
			if descriptor == sessions[0] {
				descriptor.extendTimeRange(log)
			}
		}
	}
}

// resolveLogOwners returns the sessions that own log, given the sessions that correlate with it.
func (c *Catalog) resolveLogOwners(log *Fragment, correlated []*Descriptor) []*Descriptor {
	switch {
	case len(correlated) > 0 && log.Parent != "":
		subagent := c.getDraft(model.SessionID{AgentID: correlated[0].AgentID, ID: log.Session.ID})
		subagent.root = correlated[0]
		return []*Descriptor{subagent}
	case len(correlated) > 0:
		return correlated
	case log.IsStandalone && log.StartTime != 0:
		return []*Descriptor{c.getDraft(log.Session)}
	}
	return nil
}

func (c *Catalog) indexCorrelationIDs() map[correlationKey][]*Descriptor {
	correlated := map[correlationKey][]*Descriptor{}
	for _, descriptor := range c.byID {
		add := func(hash uint64) {
			if key := (correlationKey{descriptor.Gateway, hash}); hash != 0 {
				correlated[key] = append(correlated[key], descriptor)
			}
		}
		add(descriptor.getEntryMetadata().CorrelationID)
		for _, fragment := range descriptor.Fragments {
			for _, hash := range fragment.CorrelationIDs {
				add(hash)
			}
		}
	}
	for _, gateway := range c.Gateways {
		for _, thread := range gateway.Threads {
			if descriptor := c.Find(model.SessionID{AgentID: model.AgentID{Gateway: gateway.Label, Agent: thread.Agent}, ID: thread.SessionID}); descriptor != nil {
				key := correlationKey{gateway.Label, decode.HashID(thread.ThreadID)}
				correlated[key] = append(correlated[key], descriptor)
			}
		}
	}
	return correlated
}

// creationOrder returns a sort key by start time, in which a parent precedes a fork that has the same header time.
func (l *Descriptor) creationOrder() model.Millis {
	var startTime, forkOffset model.Millis
	for _, fragment := range l.Fragments {
		startTime = model.MinTime(startTime, fragment.StartTime)
		if fragment.IsFork {
			forkOffset = 1
		}
	}
	return 2*cmp.Or(startTime, l.startTime, l.LastEventTime) + forkOffset
}

// CollectQuotas sets each gateway's quota windows to the last readings in its logs up to until, or up to the
// present if until is zero.
func (c *Catalog) CollectQuotas(until model.Millis) {
	for _, rollup := range c.Rollups {
		gateway := c.getGateway(rollup.AgentID)
		gateway.Quotas = selectNewestQuotas(slices.Concat(gateway.Quotas, rollup.Quotas))
	}
	for log, isIgnored := range c.logs {
		if isIgnored || len(log.Quotas) == 0 || until != 0 && until < log.StartTime {
			continue
		}
		gateway, metadata := c.getGateway(log.Session.AgentID), &log.RuntimeMetadata
		if until != 0 && slices.ContainsFunc(log.Quotas, func(last model.QuotaReading) bool { return last.Time > until }) {
			metadata = &log.LoadRecords().RuntimeMetadata
		}
		gateway.Quotas = MergeQuotas(gateway.Quotas, metadata, until)
	}
}
