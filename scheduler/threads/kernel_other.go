//go:build !linux

package threads

import in "github.com/weir-sidecar/weir/instrumentation"

func (thread) schedule(Request) in.Scheduling {
	return in.Scheduling{Class: in.Normal, Cause: "priorities need Linux"}
}

func (thread) unpin([]int) {}
