package state

import "slices"

// Pauses are what an operator has stopped.
type Pauses struct {
	All        bool     `json:"all"`
	Topologies []string `json:"topologies,omitempty"`
	ByTenants  []string `json:"by_tenants,omitempty"`
	// Unshared are those of them that a cluster's coordinator has yet to hear of.
	Unshared []PauseEdit `json:"unshared,omitempty"`
	// Seen is the last edit that the coordinator was seen to have. It shows when that has lost data.
	Seen PauseMark `json:"seen,omitzero"`
}

// PauseMark is a place in a cluster's edits of its pauses.
type PauseMark struct {
	Revision uint64 `json:"revision"`
	Edit     string `json:"edit"`
}

// PauseEdit pauses or resumes a topology, or with no name all. A tenant lifts only its own pause.
type PauseEdit struct {
	// ID lets several sidecars pass on one edit, which counts once.
	ID       string `json:"id"`
	Topology string `json:"topology,omitempty"`
	Resume   bool   `json:"resume,omitempty"`
	ByTenant bool   `json:"by_tenant,omitempty"`
}

// Covers reports whether a topology is paused.
func (p Pauses) Covers(name string) bool {
	return p.All || slices.Contains(p.Topologies, name) || slices.Contains(p.ByTenants, name)
}

// With returns the pauses after an edit.
func (p Pauses) With(e PauseEdit) Pauses {
	edited := func(names []string, add bool) []string {
		names = slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == e.Topology })
		if add {
			return append(names, e.Topology)
		}
		return names
	}
	switch {
	case e.Topology == "":
		p.All = !e.Resume
	case e.ByTenant:
		p.ByTenants = edited(p.ByTenants, !e.Resume)
	default:
		p.Topologies, p.ByTenants = edited(p.Topologies, !e.Resume), edited(p.ByTenants, false)
	}
	return p
}
