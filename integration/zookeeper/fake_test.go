package zookeeper

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/go-zookeeper/zk"
)

// fakeServer is ZooKeeper's tree in memory. It stores ACLs, and does not enforce them.
type fakeServer struct {
	mu       sync.Mutex
	nodes    map[string]fakeNode
	watches  map[string][]chan zk.Event
	sequence int
	// beforeMulti, unless nil, can fail a transaction.
	beforeMulti func(operations []any) error
}

type fakeNode struct {
	data []byte
	acl  []zk.ACL
	stat zk.Stat
}

func newFakeServer() *fakeServer {
	return &fakeServer{nodes: map[string]fakeNode{"/": {}}, watches: map[string][]chan zk.Event{}}
}

func (f *fakeServer) notify(node string) {
	for _, watch := range f.watches[node] {
		close(watch)
	}
	delete(f.watches, node)
}

func (f *fakeServer) watch(node string) <-chan zk.Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	watch := make(chan zk.Event)
	f.watches[node] = append(f.watches[node], watch)
	return watch
}

// find returns a node if it has the version, or for -1 any. The lock must be held.
func (f *fakeServer) find(node string, version int32) (fakeNode, error) {
	n, exists := f.nodes[node]
	if !exists {
		return n, zk.ErrNoNode
	}
	if version >= 0 && version != n.stat.Version {
		return n, zk.ErrBadVersion
	}
	return n, nil
}

// fakeClient is one session with a fakeServer.
type fakeClient struct {
	*fakeServer
	id int64
}

func (c fakeClient) SessionID() int64                 { return c.id }
func (c fakeClient) AddAuth(string, []byte) error     { return nil }
func (c fakeClient) Sync(node string) (string, error) { return node, nil }

func (c fakeClient) read(node string) (fakeNode, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.find(node, -1)
}

func (c fakeClient) Exists(node string) (bool, *zk.Stat, error) {
	n, err := c.read(node)
	return err == nil, &n.stat, nil
}

func (c fakeClient) Get(node string) ([]byte, *zk.Stat, error) {
	n, err := c.read(node)
	return n.data, &n.stat, err
}

func (c fakeClient) GetW(node string) ([]byte, *zk.Stat, <-chan zk.Event, error) {
	data, stat, err := c.Get(node)
	return data, stat, c.watch(node), err
}

func (c fakeClient) Children(parent string) (names []string, _ *zk.Stat, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, node := range slices.Sorted(maps.Keys(c.nodes)) {
		if node != "/" && path.Dir(node) == parent {
			names = append(names, path.Base(node))
		}
	}
	n, err := c.find(parent, -1)
	return names, &n.stat, err
}

func (c fakeClient) ChildrenW(parent string) ([]string, *zk.Stat, <-chan zk.Event, error) {
	names, stat, err := c.Children(parent)
	return names, stat, c.watch(parent), err
}

func (c fakeClient) GetACL(node string) ([]zk.ACL, *zk.Stat, error) {
	n, err := c.read(node)
	return n.acl, &n.stat, err
}

func (c fakeClient) SetACL(node string, acl []zk.ACL, _ int32) (*zk.Stat, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, err := c.find(node, -1)
	if err == nil {
		n.acl = acl
		c.nodes[node] = n
	}
	return &n.stat, err
}

func (c fakeClient) Create(node string, data []byte, flags int32, acl []zk.ACL) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if flags&zk.FlagSequence != 0 {
		c.sequence++
		node += fmt.Sprintf("%010d", c.sequence)
	}
	return node, c.apply(&zk.CreateRequest{Path: node, Data: data, Acl: acl, Flags: flags})
}

func (c fakeClient) Set(node string, data []byte, version int32) (*zk.Stat, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.apply(&zk.SetDataRequest{Path: node, Data: data, Version: version})
	return new(c.nodes[node].stat), err
}

func (c fakeClient) Delete(node string, version int32) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.apply(&zk.DeleteRequest{Path: node, Version: version})
}

func (c fakeClient) Multi(operations ...any) ([]zk.MultiResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.beforeMulti != nil {
		if err := c.beforeMulti(operations); err != nil {
			return nil, err
		}
	}
	before := maps.Clone(c.nodes)
	results := make([]zk.MultiResponse, len(operations))
	for i, operation := range operations {
		if err := c.apply(operation); err != nil {
			c.nodes = before
			results[i].Error = err
			return results, err
		}
	}
	return results, nil
}

// apply carries out one operation. The lock must be held.
func (c fakeClient) apply(operation any) error {
	switch o := operation.(type) {
	case *zk.CheckVersionRequest:
		_, err := c.find(o.Path, o.Version)
		return err
	case *zk.CreateRequest:
		if _, exists := c.nodes[o.Path]; exists {
			return zk.ErrNodeExists
		}
		if _, err := c.find(path.Dir(o.Path), -1); err != nil {
			return err
		}
		n := fakeNode{data: o.Data, acl: o.Acl}
		if o.Flags&zk.FlagEphemeral != 0 {
			n.stat.EphemeralOwner = c.id
		}
		c.nodes[o.Path] = n
		c.notify(path.Dir(o.Path))
	case *zk.SetDataRequest:
		n, err := c.find(o.Path, o.Version)
		if err != nil {
			return err
		}
		n.data = o.Data
		n.stat.Version++
		c.nodes[o.Path] = n
		c.notify(o.Path)
	case *zk.DeleteRequest:
		if _, err := c.find(o.Path, o.Version); err != nil {
			return err
		}
		delete(c.nodes, o.Path)
		c.notify(path.Dir(o.Path))
	}
	return nil
}
