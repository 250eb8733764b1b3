package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/warmtop/warmtop/core/analysis/status"
	"github.com/warmtop/warmtop/model"
)

// sessionNode is a row of the session list: a session with its subagents, or a group of sessions.
type sessionNode struct {
	// session is the newest member if the node is a group.
	session *model.Session
	// isGroup marks the runs of a job, or an agent's subagents whose parents are not listed.
	isGroup  bool
	parent   *sessionNode
	children []*sessionNode
	// totals and lastEventTime include the children.
	totals        model.Totals
	lastEventTime model.Millis
}

type nodeKey struct {
	model.SessionID
	isGroup bool
}

func (node *sessionNode) key() nodeKey {
	id := getSessionID(node.session)
	if node.isGroup {
		id.ID = node.session.Original().Job
	}
	return nodeKey{id, node.isGroup}
}

func (node *sessionNode) depth() (depth int) {
	for ancestor := node.parent; ancestor != nil; ancestor = ancestor.parent {
		depth++
	}
	return depth
}

// addChild appends child to the node, unless that would create a cycle.
func (node *sessionNode) addChild(child *sessionNode) {
	for ancestor := node; ancestor != nil; ancestor = ancestor.parent {
		if ancestor == child {
			return
		}
	}
	child.parent = node
	node.children = append(node.children, child)
}

func (node *sessionNode) aggregateChildren() {
	for _, child := range node.children {
		child.aggregateChildren()
		node.totals.Merge(child.totals)
		node.lastEventTime = max(node.lastEventTime, child.lastEventTime)
	}
}

// sessionTree is the sessions of the period as a forest.
type sessionTree struct {
	// roots lists the warm chats first and then the other nodes, each by last use.
	roots []*sessionNode
	// nodes has one node per session, in the order of the sessions.
	nodes []sessionNode
	// nextExpiry is when the first warm chat expires, which changes the order. It is zero if no chat is warm.
	nextExpiry model.Millis
}

func (s *sharedState) buildSessionTree(sessions []*model.Session) (tree sessionTree) {
	tree.nodes = make([]sessionNode, len(sessions))
	parents := map[model.SessionID]*sessionNode{}
	for i, session := range sessions {
		tree.nodes[i] = sessionNode{session: session, totals: computeTotals(session, s.data.view.filter), lastEventTime: session.LastEventTime}
		if session.Parent.ID != "" {
			parents[session.Parent] = nil
		}
	}
	for i, session := range sessions {
		if _, isParent := parents[session.SessionID]; isParent {
			parents[session.SessionID] = &tree.nodes[i]
		}
	}
	groups := map[model.SessionID]*sessionNode{}
	for i, session := range sessions {
		node := &tree.nodes[i]
		if parent := parents[session.Parent]; parent != nil {
			parent.addChild(node)
		} else if !isTopLevelSession(session) && len(sessions) > 1 {
			name := model.SessionID{AgentID: session.AgentID, ID: session.Job}
			if groups[name] == nil {
				groups[name] = &sessionNode{session: session, isGroup: true}
				tree.roots = append(tree.roots, groups[name])
			}
			groups[name].addChild(node)
		}
		if node.parent == nil {
			tree.roots = append(tree.roots, node)
		}
	}
	var warm, otherNodes []*sessionNode
	for _, root := range tree.roots {
		root.aggregateChildren()
		if expires, isWarm := s.getChatExpiry(root.session); isWarm {
			warm = append(warm, root)
			tree.nextExpiry = min(cmp.Or(tree.nextExpiry, expires), expires)
		} else {
			otherNodes = append(otherNodes, root)
		}
	}
	slices.SortStableFunc(otherNodes, func(a, b *sessionNode) int { return cmp.Compare(b.lastEventTime, a.lastEventTime) })
	tree.roots = slices.Concat(warm, otherNodes)
	return tree
}

func isTopLevelSession(session *model.Session) bool {
	return session.Job == "" && session.Parent.ID == "" && !strings.Contains(session.Key, ":subagent:")
}

func (s *sharedState) getChatExpiry(session *model.Session) (expires model.Millis, isWarm bool) {
	if !isTopLevelSession(session) || session.IsDeleted || s.renderer.Now.Sub(session.LastEventTime) > model.Day {
		return 0, false
	}
	if session.WarmUntil != 0 { // The common case avoids building a card for each of thousands of sessions.
		return session.WarmUntil, session.WarmUntil > s.renderer.Now
	}
	if last := session.LastCall(); last == nil || last.Trigger.IsTask() {
		return 0, false
	}
	card := s.data.cardBuilder.BuildCard(session, s.renderer.Now)
	return card.ExpiresAt, card.Cache == status.Warm
}
