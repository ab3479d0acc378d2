package engine

// Fit is what a topology would take of its cluster once a change is in force.
type Fit struct {
	// Shortage, if not empty, says in a sentence what the cluster would have no room for.
	Shortage string
	// Workers is how many workers the engine would start by itself, or 0 if it starts those that it is told to.
	// WorkersRule then says how it chooses, in a sentence without the full stop.
	Workers     int
	WorkersRule string
}
