//go:build !linux

package threads

import "github.com/weir-sidecar/weir/instrumentation"

func (thread) schedule(Request) instrumentation.Scheduling {
	return instrumentation.Scheduling{Class: instrumentation.Normal, Cause: "priorities need Linux"}
}

func (thread) unpin([]int) {}
