package instrumentation

// Limited reports whether the node has a CPU limit of its own, below its machine's cores.
func (n *Node) Limited() bool {
	cores, known := n.Cores.Get()
	return known && cores < n.MachineCores.Or(0)
}

// Pool is the same for nodes whose Cores are the same cores: those of one machine that are not [Node.Limited].
func (n *Node) Pool() string {
	if n.Machine == "" || n.Limited() {
		return n.ID
	}
	return n.Machine
}
