package nimbus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// Deployer adds to a client the calls that copy, kill and submit a topology.
type Deployer struct{ *Client }

// Submission is a topology to submit, but for its jar.
type Submission struct {
	Name     string
	Settings RawSettings
	Topology UserTopology
}

// Submit uploads a jar and starts a topology. After [ErrInvalid] or [ErrNameTaken] nothing was started. After any
// other error the cluster's list tells. It is safe to repeat, as Nimbus runs only one topology of a name.
func (c Deployer) Submit(ctx context.Context, submission Submission, jar io.Reader) error {
	return c.transfer(ctx, "submit "+submission.Name, func(ctx context.Context, s *session) error {
		location, err := uploadFile(ctx, s, jar)
		if err != nil {
			return err
		}
		return submit(ctx, s, submission, location)
	})
}

// CheckSubmit has Nimbus check a submission, and starts nothing. The name must be free.
//
// Nimbus has no dry run. It opens the jar only after it has authorized and validated all the rest, so this
// names a jar that is not there. A validator that fails with an undeclared exception looks the same, and passes.
func (c Deployer) CheckSubmit(ctx context.Context, submission Submission) error {
	return c.transfer(ctx, "check a submit", func(ctx context.Context, s *session) error {
		// This shows that uploads are allowed, and that this Nimbus leads.
		location, err := uploadFile(ctx, s, strings.NewReader(""))
		if err != nil {
			return err
		}
		err = plain(submit(ctx, s, submission, location+".absent-on-purpose"))
		if errors.Is(err, errUnexplained) {
			return nil
		}
		if _, isLost := errors.AsType[*linkError](err); isLost {
			return fmt.Errorf("%w; the definition may be larger than nimbus.thrift.max_buffer_size", err)
		}
		return err
	})
}

func uploadFile(ctx context.Context, s *session, from io.Reader) (location string, err error) {
	if location, err = s.api.BeginFileUpload(ctx); err != nil {
		return "", err
	}
	if err := sendChunks(
		from,
		func(chunk []byte) error { return s.api.UploadChunk(ctx, location, chunk) },
	); err != nil {
		return "", err
	}
	return location, s.api.FinishFileUpload(ctx, location)
}

func submit(ctx context.Context, s *session, submission Submission, jar string) error {
	const active = 1
	settings, err := json.Marshal(submission.Settings)
	if err != nil {
		return errors.New("the settings are not valid JSON")
	}
	args := structValue(
		textValue(submission.Name), textValue(jar), textValue(string(settings)),
		submission.Topology.graph, structValue(intValue(active)),
	)
	var result wire.MasterSubmitTopologyWithOptsResult
	switch _, err := s.Call(ctx, "submitTopologyWithOpts", args, &result); {
	case result.Taken != nil:
		return result.Taken
	case result.Rejected != nil:
		return result.Rejected
	case result.Denied != nil:
		return result.Denied
	default:
		return err
	}
}

// Kill deactivates a topology's spouts, and has Nimbus remove it after the wait. It returns [ErrNotAlive] unless
// that very deployment runs. After [ErrOutcomeUnknown] it may have been killed; after any other error it was not.
// confirm, unless nil, is asked just before the request is written, and its error stops that.
func (c Deployer) Kill(ctx context.Context, id string, wait time.Duration, confirm func(context.Context) error) error {
	return c.transfer(ctx, "kill "+id, func(ctx context.Context, s *session) error {
		ctx, cancel := limit(ctx, 2*c.timeout)
		defer cancel()
		cluster, err := s.api.GetClusterInfo(ctx)
		if err != nil {
			return err
		}
		// Nimbus takes the name, which a redeployed topology would share.
		i := slices.IndexFunc(cluster.Topologies, func(t *wire.Listing) bool { return t.ID == id })
		if i < 0 || Status(cluster.Topologies[i].Status) == Killed {
			return ErrNotAlive
		}
		s.lastWord = confirm
		stop := &wire.Stop{WaitSeconds: new(int32((wait + time.Second - 1) / time.Second))}
		err = plain(s.api.KillTopologyWithOpts(ctx, cluster.Topologies[i].Name, stop))
		if link, isLost := errors.AsType[*linkError](err); isLost && link.sent || errors.Is(err, errUnexplained) {
			return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
		}
		return err
	})
}
