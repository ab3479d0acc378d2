//go:build cgo

package kafka

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

// The keys of Kafka's requests.
const (
	metadataKey        = 3
	offsetFetchKey     = 9
	findCoordinatorKey = 10
	apiVersionsKey     = 18
)

func TestACoordinatorThatHasMovedIsAnErrorAndNoCrash(t *testing.T) {
	c, err := dial(settings{"bootstrap.servers": startFormerCoordinator(t), "group.id": "g"})
	if err != nil {
		t.Fatal(err)
	}
	defer c.close()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if _, err := c.commits(ctx, "g", []partition{{"t", 0}}); err == nil ||
		!strings.Contains(err.Error(), "Not coordinator") {
		t.Errorf("got %v", err)
	}
}

// startFormerCoordinator starts a broker that names itself as any group's coordinator, and then denies it.
func startFormerCoordinator(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	const none, one, notCoordinator = "\x00\x00\x00\x00", "\x00\x00\x00\x01", "\x00\x10"
	port := binary.BigEndian.AppendUint32(nil, uint32(listener.Addr().(*net.TCPAddr).Port))
	broker := one + "\x00\x09127.0.0.1" + string(port)
	only := func(key, version byte) string { return string([]byte{0, key, 0, version, 0, version, 0}) }
	answers := map[byte]string{
		apiVersionsKey: "\x00\x00\x04" + only(metadataKey, 0) + only(offsetFetchKey, 2) + only(findCoordinatorKey, 0) +
			none + "\x00",
		metadataKey:        one + broker + none,
		findCoordinatorKey: "\x00\x00" + broker,
		offsetFetchKey:     none + notCoordinator,
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go answerByKey(conn, answers)
		}
	}()
	return listener.Addr().String()
}

func answerByKey(conn net.Conn, answers map[byte]string) {
	defer conn.Close()
	var size uint32
	for binary.Read(conn, binary.BigEndian, &size) == nil {
		request := make([]byte, size)
		if _, err := io.ReadFull(conn, request); err != nil {
			return
		}
		key, correlation := request[1], request[4:8]
		answer := string(correlation) + answers[key]
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(answer))), answer...))
	}
}
