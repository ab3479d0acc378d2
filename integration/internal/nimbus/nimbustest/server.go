// Package nimbustest provides a fake Nimbus: a real Thrift server on loopback that
// serves what a test puts in it and fails on request.
package nimbustest

import (
	"context"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// State is what a Server serves.
type State struct {
	// Nimbuses starts as the server alone, leading. The server refuses rebalances
	// unless the first entry, which stands for itself, is the leader.
	Nimbuses    []nimbus.Nimbus
	Settings    map[string]any
	Supervisors []nimbus.Supervisor
	Topologies  []Topology
	// Removed are those that no longer run, and whose jars, definitions and settings Nimbus still has.
	Removed []Topology
	// Dependencies are the blobs of dependency jars, by key.
	Dependencies map[string][]byte
	// Validate, unless nil, stands for Nimbus's validator, and may change what is submitted.
	Validate func(*Topology) error
}

// Topology is one running topology. Its line in the cluster's list follows from Info,
// whose Status is ACTIVE if left empty.
type Topology struct {
	Info       nimbus.Info
	Definition nimbus.Definition
	Settings   map[string]any
	Jar        []byte
	// DependencyJars are keys of the state's Dependencies.
	DependencyJars []string
	// Failures are the latest errors, by component.
	Failures map[string]nimbus.Failure
	// KillWait is that of the kill which made its status KILLED.
	KillWait time.Duration
}

// Rebalance is a request that the server accepted.
type Rebalance struct {
	Name string
	nimbus.Rebalance
}

// Method is a call of Nimbus's protocol.
type Method string

// The calls that the server answers.
const (
	MethodLeader           Method = "getLeader"
	MethodSettings         Method = "getNimbusConf"
	MethodCluster          Method = "getClusterInfo"
	MethodInfo             Method = "getTopologyInfoWithOpts"
	MethodDefinition       Method = "getTopology"
	MethodTopologySettings Method = "getTopologyConf"
	MethodRebalance        Method = "rebalance"
	MethodUploadChunk      Method = "uploadBlobChunk"
	MethodUserTopology     Method = "getUserTopology"
	MethodBeginFileUpload  Method = "beginFileUpload"
	MethodSubmit           Method = "submitTopologyWithOpts"
	MethodKill             Method = "killTopologyWithOpts"
)

// Fault is a way for one call to go wrong.
type Fault int

// The faults. Only with LoseReply does the call take effect.
const (
	LoseReply   Fault = iota + 1 // close the connection in place of the reply
	LoseRequest                  // close the connection and do nothing
	Hang                         // never answer
	Untyped                      // fail without a reason, as Nimbus does for undeclared exceptions
	Deny                         // fail authorization
)

// Server is a fake Nimbus. It records rebalances and does not carry them out: the
// test decides, with Update, what becomes of the topology. Likewise, a killed
// topology stays listed, and a submitted one has no executors.
type Server struct {
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu         sync.Mutex
	state      State
	faults     map[Method][]Fault
	calls      map[Method]int
	rebalances []Rebalance
	conns      map[net.Conn]bool
}

// Start runs an empty cluster until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := Listen()
	if err != nil {
		t.Fatalf("start a fake Nimbus: %v", err)
	}
	t.Cleanup(s.Close)
	return s
}

// Listen runs an empty cluster until Close.
func Listen() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{
		listener: listener, stop: stop,
		faults: map[Method][]Fault{}, calls: map[Method]int{}, conns: map[net.Conn]bool{},
	}
	s.SetLeader(s)
	s.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() { s.serve(ctx, conn) })
		}
	})
	return s, nil
}

// Addr is the server's host:port.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Close stops the server. It may be called more than once.
func (s *Server) Close() {
	s.stop()
	s.listener.Close()
	s.running.Wait()
}

// Update changes the state. The state must not be touched outside change.
func (s *Server) Update(change func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
}

// SetLeader makes the server a standby of another, or the sole leader if given itself.
func (s *Server) SetLeader(leader *Server) {
	members := []nimbus.Nimbus{s.member(leader == s)}
	if leader != s {
		members = append(members, leader.member(true))
	}
	s.Update(func(state *State) { state.Nimbuses = members })
}

func (s *Server) member(leader bool) nimbus.Nimbus {
	host, port, _ := net.SplitHostPort(s.Addr())
	number, _ := strconv.Atoi(port)
	return nimbus.Nimbus{Host: host, Port: number, Leader: leader, Version: "2.8.3"}
}

// FailNext makes the next calls of a method go wrong, one for each fault. The client
// repeats a failed read once, so it takes two faults to fail one.
func (s *Server) FailNext(method Method, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[method] = append(s.faults[method], faults...)
}

// DropConnections closes every connection, as a restart of Nimbus would.
func (s *Server) DropConnections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.conns {
		conn.Close()
	}
}

// Calls counts the calls of a method that have arrived, failed ones included.
func (s *Server) Calls(method Method) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// AllCalls counts the calls of every method.
func (s *Server) AllCalls() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, calls := range s.calls {
		n += calls
	}
	return n
}

// Rebalances returns the accepted rebalances, oldest first.
func (s *Server) Rebalances() []Rebalance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rebalances)
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	s.mu.Lock()
	s.conns[conn] = true
	s.mu.Unlock()
	defer func() {
		conn.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, conn)
	}()

	conf := &thrift.TConfiguration{MaxFrameSize: 1 << 30, MaxMessageSize: 1 << 30}
	framed := thrift.NewTFramedTransportConf(thrift.NewStreamTransportRW(conn), conf)
	protocol := thrift.NewTBinaryProtocolConf(framed, conf)
	processor := wire.NewMasterProcessor(&handler{server: s, conn: conn})
	for {
		if ok, _ := processor.Process(ctx, protocol, protocol); !ok {
			return
		}
	}
}
