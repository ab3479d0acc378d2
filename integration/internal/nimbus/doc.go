// Package nimbus is a client for Storm's Nimbus over binary Thrift: plain, with SASL, or with TLS.
//
// A [Client] finds the leader from a list of seeds and confirms it each second and before every rebalance,
// so callers see neither connections nor elections. Reads name a topology by its id
// and writes by its name, as Nimbus does. Every error is one line and names the
// address at fault.
//
// Settings may hold passwords. They appear in no error, and must not be logged.
package nimbus

// The committed code comes from the Thrift compiler 0.17.0.
//go:generate thrift -out . --gen go:skip_remote nimbus.thrift
//go:generate gofmt -w wire
