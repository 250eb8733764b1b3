package session

import (
	"cmp"
	"strings"

	"github.com/warmtop/warmtop/model"
)

// sessionNames are a session's key, job, labels and parent.
type sessionNames struct {
	key, job string
	model.Labels
	parent model.SessionID
}

// getEntryMetadata returns the metadata of the session's entry, from the history if the entry was deleted.
func (l *Descriptor) getEntryMetadata() (metadata model.EntryMetadata) {
	if entry := l.Entry; entry != nil {
		return model.EntryMetadata{
			Key: entry.Key, Labels: model.Labels{Title: entry.Title, ParentKey: entry.ParentKey, Channel: entry.Channel}, CorrelationID: entry.CorrelationID,
		}
	}
	for _, fragment := range l.Fragments {
		metadata = cmp.Or(metadata, fragment.StoredEntry)
	}
	return metadata
}

// Key returns the session's key, or "" if no file records it.
func (l *Descriptor) Key() string {
	key := l.getEntryMetadata().Key
	for _, fragment := range l.Fragments {
		key = cmp.Or(key, fragment.SessionKey)
	}
	return key
}

// GetEntryMetadata returns the metadata of the session's entry, with the labels that the gateway or a runtime's log
// gives it.
func (c *Catalog) GetEntryMetadata(descriptor *Descriptor) model.EntryMetadata {
	metadata := descriptor.getEntryMetadata()
	labels := &metadata.Labels
	if len(descriptor.Fragments) == 0 && descriptor.Entry == nil {
		*labels = descriptor.Logs[0].Labels
	}
	spawn := c.getGateway(descriptor.AgentID).Subagents[descriptor.Key()]
	labels.Title = cmp.Or(labels.Title, spawn.Label)
	labels.ParentKey = cmp.Or(labels.ParentKey, spawn.ParentKey)
	return metadata
}

func (c *Catalog) resolveNames(descriptor *Descriptor) sessionNames {
	names := sessionNames{key: descriptor.Key(), Labels: c.GetEntryMetadata(descriptor).Labels}
	names.job = c.resolveJob(descriptor, names)
	if descriptor.root != nil {
		names.parent = descriptor.root.SessionID
	} else if names.ParentKey != "" {
		names.parent = c.findParent(descriptor, names.ParentKey)
	}
	if names.parent == descriptor.SessionID {
		names.parent = model.SessionID{}
	}
	return names
}

// resolveJob returns the name of the cron job that the session is a run of, or "". A chat into which a job only
// posts is not a run.
func (c *Catalog) resolveJob(descriptor *Descriptor, names sessionNames) string {
	_, suffix := model.SplitKey(names.key)
	id, isRun := strings.CutPrefix(suffix, "cron:")
	if !isRun && names.key != "" {
		return ""
	}
	id, _, _ = strings.Cut(id, ":")
	job := c.getGateway(descriptor.AgentID).Jobs[id]
	for _, fragment := range descriptor.Fragments {
		job = cmp.Or(job, fragment.Job)
	}
	if isRun {
		return cmp.Or(job, strings.TrimPrefix(names.Title, "Cron: "), id)
	}
	return job
}

// findParent returns the session that had key when child started. A reset transfers the key, and older releases do
// not record its previous owner. In that case it returns the agent's largest keyless session that was active at
// that time.
func (c *Catalog) findParent(child *Descriptor, key string) model.SessionID {
	agent, _ := model.SplitKey(key)
	if c.byKey == nil {
		c.byKey = map[model.SessionID][]*Descriptor{}
		for _, descriptor := range c.Sessions {
			keyed := model.SessionID{AgentID: descriptor.AgentID, ID: descriptor.Key()}
			c.byKey[keyed] = append(c.byKey[keyed], descriptor)
		}
	}
	owner := model.AgentID{Gateway: child.Gateway, Agent: cmp.Or(agent, child.Agent)}
	startTime := cmp.Or(child.startTime, child.LastEventTime)
	var parent *Descriptor
	for _, descriptor := range c.byKey[model.SessionID{AgentID: owner, ID: key}] {
		if descriptor.startTime <= startTime && (parent == nil || descriptor.startTime > parent.startTime) {
			parent = descriptor
		}
	}
	if parent == nil {
		for _, descriptor := range c.byKey[model.SessionID{AgentID: owner}] {
			if descriptor.LastEventTime < startTime {
				break
			}
			if descriptor.startTime <= startTime && (parent == nil || descriptor.countRequests() > parent.countRequests()) {
				parent = descriptor
			}
		}
	}
	if parent == nil {
		return model.SessionID{}
	}
	return parent.SessionID
}

func (n sessionNames) newSession(id model.SessionID) *model.Session {
	return &model.Session{SessionID: id, Key: n.key, Parent: n.parent, Job: n.job, Title: n.Title, Channel: n.Channel}
}

func (c *Catalog) getGateway(agent model.AgentID) *GatewayState {
	return findGateway(c.Gateways, agent)
}
