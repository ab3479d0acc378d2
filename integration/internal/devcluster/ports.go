package devcluster

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
)

// A cluster takes an aligned block of ports. Slots are bound only while a worker runs, so it is
// the daemons' ports in the same block that keep other clusters away from them; and the blocks lie
// below Linux's default range for outgoing connections, which could otherwise take a slot's port.
const (
	portBlock = 16
	firstPort = 12000
	lastPort  = 32000
)

// freePorts returns the first port of a free block.
func freePorts() (uint16, error) {
	for _, block := range rand.Perm((lastPort - firstPort) / portBlock) {
		base := firstPort + block*portBlock
		if free, err := blockIsFree(base); err != nil {
			return 0, fmt.Errorf("look for free ports: %w", err)
		} else if free {
			return uint16(base), nil
		}
	}
	return 0, fmt.Errorf("no %d adjacent ports are free between %d and %d", portBlock, firstPort, lastPort)
}

// blockIsFree tries every interface, as Storm's own checks do, but never listens.
func blockIsFree(base int) (bool, error) {
	for port := base; port < base+portBlock; port++ {
		if err := tryBind(port); errors.Is(err, syscall.EADDRINUSE) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

func tryBind(port int) error {
	// Held throughout, so that no child inherits the socket and with it the port.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	return syscall.Bind(fd, &syscall.SockaddrInet4{Port: port})
}
