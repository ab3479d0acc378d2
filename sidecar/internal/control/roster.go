package control

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// nodeMemory is how long a node that has left is remembered.
	nodeMemory = 24 * time.Hour
	// maxNodesNamed keeps an event short when a whole cluster comes or goes.
	maxNodesNamed = 20
)

// roster follows which nodes the cluster has, by their IDs. The zero value knows of none.
type roster struct {
	nodes map[string]rosterEntry
}

type rosterEntry struct {
	seen time.Time
	left bool
	// madeFor names the topology for which the engine found this node, if it finds them on demand.
	madeFor string
}

// update returns at most one event for each kind of change. While the sidecar is starting, new nodes are no news.
// The events name no topology, so tenants do not get them.
func (r *roster) update(s instrumentation.Snapshot, starting bool) []Event {
	madeFor, unreadable := map[string]string{}, map[string]bool{}
	for i := range s.Topologies {
		t := &s.Topologies[i]
		if t.Phase == instrumentation.Unreadable {
			unreadable[t.Name] = true
		}
		if t.OnDemand {
			for _, w := range t.Workers {
				madeFor[w.Node] = t.Name
			}
		}
	}

	var left, returned, joined []string
	nodes := make(map[string]rosterEntry, len(s.Nodes))
	for _, node := range s.Nodes {
		before, known := r.nodes[node.ID]
		if before.left {
			returned = append(returned, node.ID)
		} else if !known && !starting {
			joined = append(joined, node.ID)
		}
		nodes[node.ID] = rosterEntry{seen: s.TakenAt, madeFor: madeFor[node.ID]}
	}
	for id, entry := range r.nodes {
		_, present := nodes[id]
		if present || entry.left && s.TakenAt.Sub(entry.seen) > nodeMemory {
			continue
		}
		// An engine knows of a node that it made for a topology only through that topology.
		if !entry.left && !unreadable[entry.madeFor] {
			entry.left = true
			left = append(left, id)
		}
		nodes[id] = entry
	}
	r.nodes = nodes
	return slices.Concat(
		nodeEvents(left, Warning, "left", "left the cluster"),
		nodeEvents(returned, Info, "returned", "returned to the cluster"),
		nodeEvents(joined, Info, "joined", "joined the cluster"),
	)
}

// nodeEvents returns one event for all the nodes, or none without any.
func nodeEvents(ids []string, severity Severity, reason, happened string) []Event {
	if len(ids) == 0 {
		return nil
	}
	slices.Sort(ids)
	subject := "Node " + ids[0]
	if len(ids) > 1 {
		subject = "Nodes " + strings.Join(ids[:min(len(ids), maxNodesNamed)], ", ")
	}
	if len(ids) > maxNodesNamed {
		subject += fmt.Sprintf(" and %d more", len(ids)-maxNodesNamed)
	}
	return []Event{{Kind: NodeEvent, Severity: severity, Reason: reason, Text: subject + " " + happened + "."}}
}
