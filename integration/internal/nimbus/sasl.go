package nimbus

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/weir-sidecar/weir/integration/internal/secure"
)

var saslServer = secure.Server{DigestURI: "storm_thrift_server/localhost", Service: "storm"}

// A message of Thrift's SASL transport is one of these, a length, and a token. After the last
// come ordinary frames.
const (
	saslStart = iota + 1
	saslOK
	saslBad
	saslError
	saslComplete
)

func (c *conn) logIn(mechanism string, talk secure.Conversation) error {
	if err := c.sendSASL(saslStart, []byte(mechanism)); err != nil {
		return err
	}
	var token []byte
	for accepted := false; ; {
		answer, done, err := talk.Step(token)
		switch {
		case err != nil || done && accepted:
			return err
		case accepted:
			return errors.New("it ended the login before it had proved itself")
		}
		if err := c.sendSASL(saslOK, answer); err != nil {
			return err
		}
		token, accepted, err = c.receiveSASL()
		if err != nil || done && accepted {
			return err
		} else if done {
			return errors.New("it does not end the login")
		}
	}
}

func (c *conn) sendSASL(status byte, token []byte) error {
	frame := append(binary.BigEndian.AppendUint32([]byte{status}, uint32(len(token))), token...)
	if _, err := c.socket.Write(frame); err != nil {
		return errNoSASL
	}
	return nil
}

var errNoSASL = errors.New("it does not answer a login; does it expect SASL on this port?")

func (c *conn) receiveSASL() (token []byte, accepted bool, _ error) {
	var header [1 + headerSize]byte
	_, err := io.ReadFull(c.socket, header[:])
	status, size := header[0], binary.BigEndian.Uint32(header[1:])
	if err != nil || status < saslOK || status > saslComplete || size > maxGreeting {
		return nil, false, errNoSASL
	}
	token = make([]byte, size)
	if _, err := io.ReadFull(c.socket, token); err != nil {
		return nil, false, errNoSASL
	}
	if status == saslBad || status == saslError {
		return nil, false, fmt.Errorf("it refuses: %s", oneLine(string(token)))
	}
	return token, status == saslComplete, nil
}
