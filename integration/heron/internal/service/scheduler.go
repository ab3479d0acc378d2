package service

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

var hostAndPort = regexp.MustCompile(`^[\w.-]+:\d{1,5}$`)

// IsEndpoint tells the address of a scheduler that runs as a service from the words that stand for a library.
func IsEndpoint(endpoint string) bool {
	_, err := netip.ParseAddrPort(endpoint)
	return err == nil || hostAndPort.MatchString(endpoint)
}

// Repack has a scheduler put a plan in place of the present one. It refuses unless that equals the one that is stored.
func Repack(ctx context.Context, endpoint string, present, proposed Packing, timeout time.Duration) error {
	const path, statusOK = "/update", 1
	if !IsEndpoint(endpoint) {
		return fmt.Errorf("%.100q is no scheduler's address", endpoint)
	}
	c := newClient("the scheduler", "http://"+endpoint, nil, false)
	body, err := c.do(ctx, request{
		path:      path,
		mediaType: "application/octet-stream",
		body:      message{}.child(1, present.encode()).child(2, proposed.encode()),
		timeout:   timeout,
	})
	if err != nil {
		return err
	}
	switch code, n := protowire.ConsumeVarint(firstField(firstField(body))); {
	case n < 0:
		return unanswered{c.wrapError(path, errors.New("it answered with "+summarize(body)))}
	case code != statusOK:
		return unanswered{c.wrapError(path, errors.New("it refused the plan or failed on the way; its log says why"))}
	}
	return nil
}

// firstField returns the contents of field 1, if a message begins with that.
func firstField(data []byte) []byte {
	number, kind, n := protowire.ConsumeTag(data)
	if n < 0 || number != 1 {
		return nil
	} else if kind == protowire.VarintType {
		return data[n:]
	}
	contents, _ := protowire.ConsumeBytes(data[n:])
	return contents
}

// message is protobuf. Heron's fields are required, so zeros are written too.
type message []byte

func (m message) child(field protowire.Number, contents []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), contents)
}

func (m message) whole(field protowire.Number, value int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (p Packing) encode() message {
	plan := message{}.child(1, []byte(p.ID))
	for _, c := range p.Containers {
		container := message{}.whole(1, int64(c.ID))
		for _, i := range c.Instances {
			container = container.child(
				2,
				message{}.child(1, []byte(i.Component)).
					whole(2, int64(i.Task)).
					whole(3, int64(i.Index)).
					child(4, i.Resources.encode()),
			)
		}
		container = container.child(3, c.Required.encode())
		if c.Scheduled != (Resources{}) {
			container = container.child(4, c.Scheduled.encode())
		}
		plan = plan.child(2, container)
	}
	return plan
}

func (r Resources) encode() message {
	cores := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(r.CPU))
	return message(cores).whole(2, r.RAM).whole(3, r.Disk)
}
