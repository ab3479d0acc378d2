package nimbus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/time/rate"
)

const (
	// uploadChunk is well under Nimbus's default nimbus.thrift.max_buffer_size of 1 MiB.
	uploadChunk     = 256 << 10
	transferTimeout = time.Minute
)

func jarKey(topologyID string) string { return topologyID + "-stormjar.jar" }

// ReadJar copies a topology's jar out of the blob store, or returns [ErrNotAlive].
func (c *Client) ReadJar(ctx context.Context, id string, to io.Writer) error {
	return c.transfer(ctx, "read the jar of "+id, func(ctx context.Context, s *session) error {
		download, err := s.api.BeginBlobDownload(ctx, jarKey(id))
		if err != nil {
			return err
		}
		for {
			chunk, err := s.api.DownloadBlobChunk(ctx, download.Session)
			if err != nil || len(chunk) == 0 {
				return err
			}
			if _, err := to.Write(chunk); err != nil {
				return err
			}
		}
	})
}

// ReplaceJar replaces a topology's jar, whole or not at all. Supervisors then restart its workers.
// confirm, unless nil, is asked just before the new jar takes effect, and its error stops that.
func (c *Client) ReplaceJar(ctx context.Context, id string, from io.Reader, confirm func(context.Context) error) error {
	return c.transfer(ctx, "replace the jar of "+id, func(ctx context.Context, s *session) error {
		upload, err := s.api.BeginUpdateBlob(ctx, jarKey(id))
		if err != nil {
			return err
		}
		err = sendChunks(ctx, s, upload, from)
		if err == nil && confirm != nil {
			err = confirm(ctx)
		}
		if err != nil {
			_ = s.api.CancelBlobUpload(ctx, upload) // otherwise Nimbus lets it expire
			return err
		}
		if err := s.api.FinishBlobUpload(ctx, upload); err != nil {
			return err
		}
		// This tells the other Nimbuses that their copies are old.
		return s.api.CreateStateInZookeeper(ctx, jarKey(id))
	})
}

func sendChunks(ctx context.Context, s *session, upload string, from io.Reader) error {
	chunk := make([]byte, uploadChunk)
	for {
		n, err := from.Read(chunk)
		if n > 0 {
			if err := s.api.UploadBlobChunk(ctx, upload, chunk[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// transfer uses up a connection to the leader. It is exempt from the client's rate, at which the
// thousands of chunks of a large jar would take minutes.
func (c *Client) transfer(ctx context.Context, what string, calls func(context.Context, *session) error) error {
	ctx, cancel := c.bind(ctx)
	defer cancel()
	s, err := c.acquire(ctx, 0)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	defer s.close()
	s.limit = rate.NewLimiter(rate.Inf, 0)
	ctx, done := limit(ctx, transferTimeout)
	defer done()
	if err := plain(calls(ctx, s)); err != nil {
		return fmt.Errorf("%s: Nimbus at %s: %w", what, s.addr, err)
	}
	return nil
}
