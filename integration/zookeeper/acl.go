package zookeeper

import (
	"errors"
	"path"
	"slices"

	"github.com/go-zookeeper/zk"
)

// privateACL gives every permission to the identity that is logged in, and none to others.
func privateACL() []zk.ACL { return zk.AuthACL(zk.PermAll) }

// publicACL also lets anyone read.
func publicACL() []zk.ACL { return append(zk.WorldACL(zk.PermRead), privateACL()...) }

// parentACL lets other clusters, with other identities, have their nodes beside Weir's.
func parentACL() []zk.ACL { return append(zk.WorldACL(zk.PermRead|zk.PermCreate), privateACL()...) }

// grantsWorld reports whether everyone has any of the permissions.
func grantsWorld(acl []zk.ACL, permissions int32) bool {
	return slices.ContainsFunc(acl, func(entry zk.ACL) bool {
		return entry.Scheme == "world" && entry.Perms&permissions != 0
	})
}

// secureRoot closes the nodes that were made without an identity. The root comes last, so one
// that is closed shows that all of them are.
func (s *session) secureRoot() error {
	acl, _, err := s.conn.GetACL(s.root)
	if err != nil || !grantsWorld(acl, zk.PermAll) {
		return err
	}
	if err := errors.Join(s.secureParents(s.root), s.secureChildren(s.root)); err != nil {
		return err
	}
	_, err = s.conn.SetACL(s.root, privateACL(), -1)
	return err
}

// secureChildren closes each node before it lists that node's children, so that it misses none.
func (s *session) secureChildren(parent string) error {
	children, _, err := s.conn.Children(parent)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := s.secure(parent + "/" + child); err != nil && !errors.Is(err, zk.ErrNoNode) {
			return err
		}
	}
	return nil
}

func (s *session) secure(node string) error {
	acl, _, err := s.conn.GetACL(node)
	if err != nil {
		return err
	}
	if grantsWorld(acl, zk.PermAll) {
		if path.Dir(node) == s.election() {
			// A sidecar without an identity can no longer lead, and must not block the election.
			return s.conn.Delete(node, -1)
		}
		if _, err := s.conn.SetACL(node, privateACL(), -1); err != nil {
			return err
		}
	}
	return s.secureChildren(node)
}

// secureParents closes the nodes above one, since whoever may delete there can replace it. It
// changes only those with the ACL that Weir gives them without an identity: others are not Weir's.
func (s *session) secureParents(node string) error {
	open := append(zk.WorldACL(zk.PermRead|zk.PermCreate), zk.WorldACL(zk.PermAll)...)
	for parent := path.Dir(node); parent != "/"; parent = path.Dir(parent) {
		acl, _, err := s.conn.GetACL(parent)
		if err == nil && slices.Equal(acl, open) {
			_, err = s.conn.SetACL(parent, parentACL(), -1)
		}
		if err != nil && !errors.Is(err, zk.ErrNoAuth) {
			return err
		}
	}
	return nil
}
