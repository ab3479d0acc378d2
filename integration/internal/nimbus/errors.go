package nimbus

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

var (
	// ErrNotAlive means that the topology was killed or never existed.
	ErrNotAlive = errors.New("the topology is not running")
	// ErrOutcomeUnknown means that a rebalance or a kill may have been applied. Look at the
	// topology before sending another.
	ErrOutcomeUnknown = errors.New("the request may or may not have been applied")
	// ErrInvalid means that Nimbus found fault with what it was sent, and would do so again.
	ErrInvalid = errors.New("refused as invalid")
	// ErrNameTaken means that a topology or a blob has that name already.
	ErrNameTaken = errors.New("the name is taken")

	errClosed = errors.New("the client is closed")
	// Nimbus drops the reason of any failure that its interface does not declare.
	errUnexplained = errors.New("it failed without giving a reason, which nimbus.log will have")
)

// linkError is a failure that leaves a connection unusable.
type linkError struct {
	cause error
	sent  bool // the whole request was written, so Nimbus may have acted on it
}

func (e *linkError) Error() string { return e.cause.Error() }
func (e *linkError) Unwrap() error { return e.cause }

// withheld is the caller's own reason not to send a request after all.
type withheld struct{ error }

func (e *withheld) Unwrap() error { return e.error }

// aclFor says what would permit a call, which Storm's authorizers name first in their refusal.
func aclFor(refusal string) string {
	switch call, _, _ := strings.Cut(refusal, " "); call {
	case "getLeader", "getClusterInfo", "getNimbusConf":
		return "; Weir's identity must be in nimbus.users by its local name, or in nimbus.groups or nimbus.admins, " +
			"and not only in nimbus.supervisor.users"
	case "getTopologyInfo", "getTopology", "getTopologyConf":
		return "; Weir's identity must be in the topology's topology.readonly.users or topology.users, their groups, " +
			"or nimbus.admins"
	case "rebalance":
		return "; Weir's identity must be in the topology's topology.users or topology.groups, or in nimbus.admins"
	}
	return ""
}

// plain turns what the generated client returns into an error free of Thrift's types.
func plain(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*wire.Gone](err); ok {
		return ErrNotAlive
	}
	if _, ok := errors.AsType[*wire.NoSuchBlob](err); ok {
		return ErrNotAlive // the only blobs that are asked for are those of topologies
	}
	if e, ok := errors.AsType[*wire.Denied](err); ok {
		return fmt.Errorf("not authorized: %s%s", oneLine(e.Message), aclFor(e.Message))
	}
	if e, ok := errors.AsType[*wire.Rejected](err); ok {
		return fmt.Errorf("%w: %s", ErrInvalid, oneLine(e.Message))
	}
	if _, ok := errors.AsType[*wire.Taken](err); ok {
		return ErrNameTaken
	}
	if e, ok := errors.AsType[thrift.TApplicationException](err); ok {
		if e.TypeId() == thrift.UNKNOWN_METHOD {
			return errors.New(
				"it speaks Thrift but lacks Nimbus's methods; " +
					"is this the port of a supervisor or another service, or a Storm before 1.1? Weir needs Storm 2",
			)
		}
		return errUnexplained
	}
	return err
}

// oneLine makes a remote message safe for a log line or a terminal.
func oneLine(message string) string {
	const limit = 400
	words := strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > limit {
		return string(line[:limit]) + "..."
	}
	return string(line)
}
