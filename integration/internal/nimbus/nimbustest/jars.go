package nimbustest

import (
	"context"
	"strings"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// downloadChunk is small, so that every jar takes several.
const downloadChunk = 100

// withJar edits the jar that a key names. The key also serves as a transfer's session.
func (h *handler) withJar(key string, edit func(jar *[]byte)) error {
	var err error = &wire.NoSuchBlob{Message: key}
	id, isJar := strings.CutSuffix(key, "-stormjar.jar")
	h.server.Update(func(state *State) {
		for _, list := range [][]Topology{state.Topologies, state.Removed} {
			for i := range list {
				if isJar && list[i].Info.ID == id {
					edit(&list[i].Jar)
					err = nil
				}
			}
		}
		if jar, found := state.Dependencies[key]; found {
			edit(&jar)
			state.Dependencies[key], err = jar, nil
		}
	})
	return err
}

func (h *handler) BeginBlobDownload(_ context.Context, key string) (*wire.Download, error) {
	return &wire.Download{Session: key}, h.withJar(key, func(jar *[]byte) { h.transfer = *jar })
}

func (h *handler) DownloadBlobChunk(context.Context, string) ([]byte, error) {
	chunk := append([]byte{}, h.transfer[:min(len(h.transfer), downloadChunk)]...)
	h.transfer = h.transfer[len(chunk):]
	return chunk, nil
}

func (h *handler) BeginUpdateBlob(_ context.Context, key string) (string, error) {
	return key, h.withJar(key, func(*[]byte) { h.transfer = nil })
}

func (h *handler) UploadBlobChunk(_ context.Context, _ string, chunk []byte) error {
	_, err := answer(h, MethodUploadChunk, func(*State) (struct{}, error) {
		h.transfer = append(h.transfer, chunk...)
		return struct{}{}, nil
	})
	return err
}

func (h *handler) FinishBlobUpload(_ context.Context, session string) error {
	return h.withJar(session, func(jar *[]byte) { *jar = h.transfer })
}

func (h *handler) CancelBlobUpload(context.Context, string) error { return nil }

func (h *handler) CreateStateInZookeeper(context.Context, string) error { return nil }

func (h *handler) BeginCreateBlob(_ context.Context, key string, _ *wire.Rights) (_ string, err error) {
	h.transfer = nil
	h.server.Update(func(state *State) {
		if _, taken := state.Dependencies[key]; taken {
			err = &wire.Taken{Message: key}
			return
		}
		if state.Dependencies == nil {
			state.Dependencies = map[string][]byte{}
		}
		state.Dependencies[key] = nil
	})
	return key, err
}

func (h *handler) DeleteBlob(_ context.Context, key string) error {
	h.server.Update(func(state *State) { delete(state.Dependencies, key) })
	return nil
}
