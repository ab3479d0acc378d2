package collector

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

const (
	magic           = "WEIR"
	protocolVersion = 1
	maxFrame        = 4 << 20
	// These are checked before decoding, since two bytes on the wire become
	// hundreds in memory.
	maxExecutors = 4096
	maxCounts    = 1 << 16

	executorsField     = 8
	serializationField = 17
	keysField          = 26

	keyedStagesField = 3

	tuplesInField  = 6
	tuplesOutField = 7
	positionsField = 17
)

func readGreeting(r io.Reader) error {
	var greeting [len(magic) + 1]byte
	if _, err := io.ReadFull(r, greeting[:]); err != nil {
		return err
	}
	if string(greeting[:len(magic)]) != magic {
		return errors.New("it is not a probe")
	}
	if version := greeting[len(magic)]; version != protocolVersion {
		return fmt.Errorf("it speaks protocol version %d, and this sidecar %d", version, protocolVersion)
	}
	return nil
}

func framed(body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

// readFrame reads one frame into buffer, which grows only as bytes arrive.
func readFrame(r io.Reader, buffer *bytes.Buffer, limit uint32) ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header[:])
	if length > limit {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", length, limit)
	}
	buffer.Reset()
	_, err := io.CopyN(buffer, r, int64(length))
	return buffer.Bytes(), err
}

func readReport(r io.Reader, buffer *bytes.Buffer) (*probewire.Report, error) {
	body, err := readFrame(r, buffer, maxFrame)
	if err != nil {
		return nil, err
	}
	return decodeReport(body)
}

// decodeReport keeps the fields that it does not know, which a newer leader may.
func decodeReport(body []byte) (*probewire.Report, error) {
	if err := checkSize(body); err != nil {
		return nil, err
	}
	report := &probewire.Report{}
	if err := proto.Unmarshal(body, report); err != nil {
		return nil, fmt.Errorf("a frame is not a report: %w", err)
	}
	return report, check(report)
}

func checkSize(report []byte) error {
	var executors, counts int
	for executor := range children(report, executorsField) {
		executors++
		for range children(executor, tuplesInField, tuplesOutField, positionsField) {
			counts++
		}
	}
	for range children(report, serializationField) {
		counts++
	}
	for keys := range children(report, keysField) {
		for range children(keys, keyedStagesField) {
			counts++
		}
	}
	if executors > maxExecutors || counts > maxCounts {
		return fmt.Errorf("a report of %d executors and %d streams is over the limit of %d and %d",
			executors, counts, maxExecutors, maxCounts)
	}
	return nil
}

// children yields the messages in some fields of an encoded message, as far as it is well formed.
func children(message []byte, fields ...protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			if kind == protowire.BytesType && slices.Contains(fields, number) {
				_, _, tagSize := protowire.ConsumeTag(rest)
				if child, _ := protowire.ConsumeBytes(rest[tagSize:]); !yield(child) {
					return
				}
			}
			rest = rest[size:]
		}
	}
}

// check refuses whatever the arithmetic on reports could not stand.
func check(report *probewire.Report) error {
	if report.Topology == "" || report.Port <= 0 || report.Clock < 0 || report.Cores < 0 {
		return errors.New("a report does not say which worker it is from")
	}
	for _, stage := range report.Keys.GetStages() {
		if !isKeyedStage(stage) {
			return errors.New("a report's key groups do not match its stage")
		}
	}
	for _, e := range report.Executors {
		tasks := int64(e.LastTask) - int64(e.FirstTask) + 1
		switch {
		case tasks < 1 || e.Running != nil && int64(len(e.TaskIn)) != tasks:
			return fmt.Errorf("a report's tasks %d to %d do not match its counts", e.FirstTask, e.LastTask)
		case min(e.GetRunning(), e.GetBacklog(), e.GetQueue()) < 0,
			slices.ContainsFunc(e.Positions, func(p *probewire.Position) bool { return p.Next < 0 }):
			return errors.New("a report holds a negative total")
		case !isHistogram(e.Latencies, e.LatencyCounts) ||
			!isHistogram(e.Realtime.GetCosts(), e.Realtime.GetCostCounts()):
			return errors.New("a report's latencies are not a histogram")
		}
	}
	return nil
}

func isHistogram(latencies, counts []int64) bool {
	if len(latencies) != len(counts) {
		return false
	}
	previous := int64(-1)
	for i, latency := range latencies {
		if latency <= previous || counts[i] < 0 {
			return false
		}
		previous = latency
	}
	return true
}
