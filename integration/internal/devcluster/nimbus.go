package devcluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
)

// The cluster makes two calls of its own. They stay apart from Weir's Nimbus client, which must
// not be able to kill a topology, and which is tested against this cluster.

const callTimeout = 30 * time.Second

type summary struct {
	hasLeader   bool
	supervisors int
	topologyIDs map[string]string // by name
}

func clusterInfo(ctx context.Context, address string) (summary, error) {
	reply, err := call(ctx, address, "getClusterInfo", record{})
	if err != nil {
		return summary{}, err
	}
	cluster, _ := reply[0].(record)
	s := summary{supervisors: len(cluster.records(1)), topologyIDs: map[string]string{}}
	for _, topology := range cluster.records(3) {
		s.topologyIDs[topology.text(2)] = topology.text(1)
	}
	for _, nimbus := range cluster.records(4) {
		s.hasLeader = s.hasLeader || nimbus[4] == true
	}
	return s, nil
}

func killTopology(ctx context.Context, address, name string) error {
	_, err := call(ctx, address, "killTopologyWithOpts", record{1: name, 2: record{1: int32(0)}})
	return err
}

func call(ctx context.Context, address, method string, args record) (record, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("reach Nimbus: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	conf := &thrift.TConfiguration{}
	protocol := thrift.NewTBinaryProtocolConf(thrift.NewTFramedTransportConf(thrift.NewStreamTransportRW(conn), conf),
		conf)
	reply := record{}
	if _, err := thrift.NewTStandardClient(protocol, protocol).Call(ctx, method, args, reply); err != nil {
		return nil, fmt.Errorf("%s: %w", method, errors.Join(ctx.Err(), err))
	}
	// Field 0 is the result; any other is an exception with a message.
	for id, value := range reply {
		if exception, ok := value.(record); ok && id != 0 {
			return nil, fmt.Errorf("%s: %s", method, exception.text(1))
		}
	}
	return reply, nil
}

// record is a Thrift struct by field id, with only the types that the two calls need.
type record map[int16]any

func (r record) text(id int16) string {
	s, _ := r[id].(string)
	return s
}

func (r record) records(id int16) []record {
	list, _ := r[id].([]record)
	return list
}

func (r record) Write(ctx context.Context, p thrift.TProtocol) error {
	errs := []error{p.WriteStructBegin(ctx, "")}
	for id, value := range r {
		switch v := value.(type) {
		case string:
			errs = append(errs, p.WriteFieldBegin(ctx, "", thrift.STRING, id), p.WriteString(ctx, v))
		case int32:
			errs = append(errs, p.WriteFieldBegin(ctx, "", thrift.I32, id), p.WriteI32(ctx, v))
		case record:
			errs = append(errs, p.WriteFieldBegin(ctx, "", thrift.STRUCT, id), v.Write(ctx, p))
		default:
			return fmt.Errorf("cannot encode a %T", value)
		}
	}
	return errors.Join(append(errs, p.WriteFieldStop(ctx))...)
}

// Read relies on the binary protocol, in which only the beginnings of things are on the wire.
func (r record) Read(ctx context.Context, p thrift.TProtocol) error {
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP {
			return err
		}
		if r[id], err = readValue(ctx, p, kind); err != nil {
			return err
		}
	}
}

func readValue(ctx context.Context, p thrift.TProtocol, kind thrift.TType) (any, error) {
	switch kind {
	case thrift.STRING:
		return p.ReadString(ctx)
	case thrift.BOOL:
		return p.ReadBool(ctx)
	case thrift.STRUCT:
		r := record{}
		return r, r.Read(ctx, p)
	case thrift.LIST:
		element, size, err := p.ReadListBegin(ctx)
		var list []record
		for i := 0; i < size && err == nil; i++ {
			var value any
			value, err = readValue(ctx, p, element)
			if r, ok := value.(record); ok {
				list = append(list, r)
			}
		}
		return list, err
	default:
		return nil, p.Skip(ctx, kind)
	}
}
