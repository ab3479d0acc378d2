package engine

// Attacher is an engine whose Apply takes the knob [instrumentation.Probe].
type Attacher interface {
	// Attachment answers as of the latest Observe, by the topology's ID.
	Attachment(topology string) Attachment
}

// Attachment is what a topology's stored settings say of the probe. Its workers follow when they restart.
type Attachment struct {
	Attached bool
	// Obstacle, if not empty, says in a clause why that cannot be changed.
	Obstacle string
}
