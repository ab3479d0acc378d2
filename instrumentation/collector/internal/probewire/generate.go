// Package probewire holds the generated messages of the probe's protocol.
package probewire

//go:generate protoc -I ../../../probe --go_out=. --go_opt=paths=source_relative report.proto
//go:generate protoc --go_out=. --go_opt=paths=source_relative relay.proto
