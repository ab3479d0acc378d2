package zookeeper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/weir-sidecar/weir/internal/text"
)

// maxPublicNodeSize is within what ZooKeeper takes in one request.
const maxPublicNodeSize = 1000 << 10

// ErrForeign means that a node, or the right to make it, belongs to another identity.
var ErrForeign = errors.New("another identity owns it")

// Post keeps a value in a node that anyone may read, and only Weir's identity may change. Once
// the coordinator has joined the election, ZooKeeper takes the write only while this sidecar leads.
func (c *Coordinator) Post(ctx context.Context, node string, value []byte) error {
	if len(value) > maxPublicNodeSize {
		return fmt.Errorf("%d bytes are over the limit of %d for %s", len(value), maxPublicNodeSize, node)
	}
	if !c.options.hasSharedIdentity() && c.options.OwnPasswordFile == "" {
		return errNoIdentity
	}
	err := c.post(ctx, node, value)
	if errors.Is(err, ErrForeign) && c.takeOver(ctx, node) == nil {
		return c.post(ctx, node, value)
	}
	return err
}

func (c *Coordinator) post(ctx context.Context, node string, value []byte) error {
	s, write := c.joined.Load(), (*session).fenced
	if s == nil {
		var err error
		if s, err = c.open(ctx); err != nil {
			return err
		}
		defer s.end(nil)
		write = (*session).unfenced
	} else if !s.leads.Load() {
		return errors.New("this sidecar does not lead")
	}
	return do(ctx, s, "write "+node, func() error {
		// The first write is made even if it changes nothing, as it shows whose the node is.
		_, owned := c.owned.Load(node)
		err := s.writePublicNode(node, value, !owned, write)
		if errors.Is(err, zk.ErrNoAuth) {
			c.owned.Delete(node)
			return ErrForeign
		}
		if err == nil {
			c.owned.Store(node, true)
		}
		return err
	})
}

func (s *session) writePublicNode(node string, value []byte, always bool, write func(*session, ...any) error) error {
	stored, _, err := s.conn.Get(node)
	if errors.Is(err, zk.ErrNoNode) {
		if err := s.ensureParent(node); err != nil {
			return err
		}
		if err := s.secureParents(node); err != nil {
			return err
		}
		return write(s, &zk.CreateRequest{Path: node, Data: value, Acl: publicACL()})
	}
	if err != nil {
		return err
	}
	if err := s.securePublicNode(node); err != nil || bytes.Equal(stored, value) && !always {
		return err
	}
	return write(s, &zk.SetDataRequest{Path: node, Data: value, Version: -1})
}

func (s *session) securePublicNode(node string) error {
	acl, _, err := s.conn.GetACL(node)
	if err != nil || !grantsWorld(acl, zk.PermAll&^zk.PermRead) {
		return err
	}
	if err := s.secureParents(node); err != nil {
		return err
	}
	_, err = s.conn.SetACL(node, publicACL(), -1)
	return err
}

// takeOver gives the cluster's identity a node that this sidecar made while it was on its own.
func (c *Coordinator) takeOver(ctx context.Context, node string) error {
	if !c.options.hasSharedIdentity() || c.options.OwnPasswordFile == "" {
		return ErrForeign
	}
	password, err := text.ReadPassword(c.options.OwnPasswordFile, "")
	if err != nil {
		return err
	}
	both := New(c.options)
	defer both.Close()
	s, err := both.open(ctx)
	if err != nil {
		return err
	}
	defer s.end(nil)
	return do(ctx, s, "take over "+node, func() error {
		if err := s.conn.AddAuth("digest", []byte(DefaultUser+":"+password)); err != nil {
			return err
		}
		// This names both identities, as both are logged in.
		if _, err := s.conn.SetACL(node, publicACL(), -1); err != nil {
			return err
		}
		acl, _, err := s.conn.GetACL(node)
		if err != nil {
			return err
		}
		former := zk.DigestACL(zk.PermAll, DefaultUser, password)[0]
		_, err = s.conn.SetACL(node, slices.DeleteFunc(acl, func(entry zk.ACL) bool { return entry == former }), -1)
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
