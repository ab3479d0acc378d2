package nimbus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

const (
	// uploadChunk is well under Nimbus's default nimbus.thrift.max_buffer_size of 1 MiB.
	uploadChunk     = 256 << 10
	transferTimeout = time.Minute
)

func jarKey(topologyID string) string { return topologyID + "-stormjar.jar" }

// ReadJar copies a topology's jar out of the blob store, or returns [ErrNotAlive].
func (c *Client) ReadJar(ctx context.Context, id string, to io.Writer) error {
	return c.readBlob(ctx, "read the jar of "+id, jarKey(id), to)
}

// ReadDependency copies one of a topology's dependency jars out of the blob store, or returns [ErrNotAlive].
func (c Deployer) ReadDependency(ctx context.Context, key string, to io.Writer) error {
	return c.readBlob(ctx, "read the dependency "+oneLine(key), key, to)
}

func (c *Client) readBlob(ctx context.Context, what, key string, to io.Writer) error {
	return c.transfer(ctx, what, func(ctx context.Context, s *session) error {
		download, err := s.api.BeginBlobDownload(ctx, key)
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
		return writeBlob(ctx, s, jarKey(id), upload, from, confirm)
	})
}

// CreateDependency stores a dependency jar under a new key, with the rights that Storm's own client gives one.
func (c Deployer) CreateDependency(ctx context.Context, key string, from io.Reader) error {
	const everyone, creator, mayRead, mayDoAll = 1, 2, 1, 7
	rights := &wire.Rights{Rights: []*wire.Right{
		{Holder: creator, Access: mayDoAll}, {Holder: everyone, Access: mayRead},
	}}
	return c.transfer(ctx, "store the dependency "+oneLine(key), func(ctx context.Context, s *session) error {
		upload, err := s.api.BeginCreateBlob(ctx, key, rights)
		if err != nil {
			return err
		}
		return writeBlob(ctx, s, key, upload, from, nil)
	})
}

// DeleteDependency removes a dependency jar. Nimbus does not check whether a topology uses it.
func (c Deployer) DeleteDependency(ctx context.Context, key string) error {
	return c.transfer(ctx, "delete the dependency "+oneLine(key), func(ctx context.Context, s *session) error {
		return s.api.DeleteBlob(ctx, key)
	})
}

func writeBlob(
	ctx context.Context, s *session, key, upload string, from io.Reader, confirm func(context.Context) error,
) error {
	err := sendChunks(from, func(chunk []byte) error { return s.api.UploadBlobChunk(ctx, upload, chunk) })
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
	return s.api.CreateStateInZookeeper(ctx, key)
}

func sendChunks(from io.Reader, send func([]byte) error) error {
	chunk := make([]byte, uploadChunk)
	for {
		n, err := from.Read(chunk)
		if n > 0 {
			if err := send(chunk[:n]); err != nil {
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
