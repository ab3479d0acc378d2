// Command plugin serves the Flink autoscaler to "weir simulate", run from the repository's root.
package main

import (
	"log"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/flink"
	"github.com/weir-sidecar/weir/plugins"
)

func main() {
	policy, err := flink.Start(".")
	if err != nil {
		log.Fatal(err)
	}
	plugins.Serve(policy)
	if err := policy.Close(); err != nil {
		log.Fatal(err)
	}
}
