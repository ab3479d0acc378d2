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
		for i := range state.Topologies {
			if isJar && state.Topologies[i].Info.ID == id {
				edit(&state.Topologies[i].Jar)
				err = nil
			}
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
