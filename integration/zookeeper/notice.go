package zookeeper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"
)

// largestNotice is within what ZooKeeper takes in one request.
const largestNotice = 1000 << 10

// Post keeps a value in a node that anyone may read, and only Weir's identity may change. It needs no place in the line.
func (c *Coordinator) Post(ctx context.Context, node string, value []byte) error {
	if len(value) > largestNotice {
		return fmt.Errorf("%d bytes are over the limit of %d for %s", len(value), largestNotice, node)
	}
	s, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer s.end(nil)
	s.root = node
	acl := s.acl
	if acl[0].Scheme != "world" {
		acl = append(zk.WorldACL(zk.PermRead), acl...)
	}
	return do(ctx, s, "write "+node, func() error {
		if err := s.ensure(node, value, acl); err != nil {
			return err
		}
		present, _, err := s.conn.GetACL(node)
		open := func(entry zk.ACL) bool { return entry.Scheme == "world" && entry.Perms != zk.PermRead }
		if err == nil && slices.ContainsFunc(present, open) && !open(acl[0]) {
			// It was made before Weir had an identity.
			_, err = s.conn.SetACL(node, acl, -1)
		}
		stored, _, failure := s.conn.Get(node)
		if err = errors.Join(err, failure); err == nil && !bytes.Equal(stored, value) {
			_, err = s.conn.Set(node, value, -1)
		}
		return err
	})
}

// Read returns a node's value, or nil if there is no such node.
func (c *Coordinator) Read(ctx context.Context, node string) ([]byte, error) {
	s, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	defer s.end(nil)
	s.root = node
	return call(ctx, s, "read "+node, func() ([]byte, error) {
		value, _, err := s.conn.Get(node)
		if errors.Is(err, zk.ErrNoNode) {
			return nil, nil
		}
		return value, err
	})
}
