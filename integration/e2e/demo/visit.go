package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// highestRate is about what the executors of all four workers can carry.
const highestRate = 1800

// host lets a visitor set the load, until the input or ctx ends.
func (s *show) host(ctx context.Context, input io.Reader) error {
	fmt.Fprintf(s.out, "\nIt stays up. To change the policy or the goal, sign in at http://%s/ with the token %s\n",
		s.sidecar.Client.Address, s.sidecar.Client.Token)
	lines := make(chan string)
	// A read of the terminal cannot be cancelled, so this ends with the process.
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(input); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	for {
		fmt.Fprintf(s.out, "Type a load from 0 to %d sentences a second, or Ctrl-D to end: ", highestRate)
		select {
		case <-ctx.Done():
			return nil
		case line, open := <-lines:
			if !open {
				return nil
			}
			rate, err := strconv.ParseFloat(strings.TrimSpace(line), 64)
			if err != nil || math.IsNaN(rate) || rate < 0 || rate > highestRate {
				fmt.Fprintf(s.out, "%q is no such number.\n", line)
			} else if err := s.driver.SetRate(rate); err != nil {
				return err
			}
		}
	}
}
