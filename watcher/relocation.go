package watcher

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/warmtop/warmtop/watcher/discovery"
	"github.com/warmtop/warmtop/watcher/fileio"
)

// identify finds the stored sessions of the gateway under the name of another directory or agent, and reassigns
// them. It reports whether the history changed. A failure is retried by the next run.
func (g *gateway) identify() (hasChanged bool) {
	for _, p := range g.partitions {
		if p.isHistory() && p.isListed && !g.isIdentified {
			hasChanged = g.renameAgents(p) || g.adoptGateway(p) || hasChanged
		}
	}
	isListed := len(g.partitions) > 0 && g.partitions[0].isListed
	g.isIdentified = g.isIdentified || !hasChanged && isListed && slices.ContainsFunc(g.readers, func(reader *storeReader) bool { return len(reader.sources) > 0 })
	return hasChanged
}

// adoptGateway gives p the history of another directory that had the same sessions, if p has none of them. If that
// directory still has them, it retains its history too.
func (g *gateway) adoptGateway(p *partition) bool {
	var names []string
	for _, reader := range g.readers {
		if _, isStored := reader.prefixes[p]; !isStored || !discovery.IsWithin(p.root, reader.location.Path) {
			continue
		}
		for name, source := range reader.sources {
			if source.partition == p {
				return false
			}
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, deleted := range p.unlisted {
		if _, isListed := slices.BinarySearch(names, deleted.Name); isListed {
			return false
		}
	}
	if names == nil {
		return false
	}
	match, err := p.file.FindElsewhere(p.path, names)
	if err != nil || match.GatewayPath == "" {
		return false
	}
	// The location of a database's source is a file.
	location := filepath.Join(match.GatewayPath, match.Location)
	info, err := os.Stat(location)
	if err == nil && (!info.IsDir() || fileio.MayExist(filepath.Join(location, match.Name))) && !discovery.IsSameDir(match.GatewayPath, p.path) {
		return p.file.CopyGateway(match.GatewayPath, p.path) == nil
	}
	return p.file.MoveGateway(match.GatewayPath, p.path) == nil
}

// renameAgents assigns the history of each agent that no longer has a store to the agent that has its sessions.
func (g *gateway) renameAgents(p *partition) (hasRenamed bool) {
	agents := map[string]bool{}
	for _, location := range g.layout.Locations {
		agents[location.Agent] = true
	}
	for _, deleted := range p.unlisted {
		for i := 0; !agents[deleted.row.Agent] && i < len(g.readers); i++ {
			if reader := g.readers[i]; reader.location.Agent != "" && reader.location.Runtime == "" && reader.sources[deleted.Name] != nil {
				agents[deleted.row.Agent] = true
				hasRenamed = p.file.RenameAgent(p.path, deleted.row.Agent, reader.location.Agent) == nil || hasRenamed
			}
		}
	}
	return hasRenamed
}
