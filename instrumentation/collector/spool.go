package collector

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	reportSuffix, commandSuffix, steeringSuffix = ".report", ".commands", ".steering"
	spoolPollInterval                           = 500 * time.Millisecond
	namesPerPoll                                = 1024
	// barrierPollInterval is as often as the probes report while their spouts wait at a barrier.
	barrierPollInterval = 40 * time.Millisecond
	// lockTimeout is how long a new file may go without its lock.
	lockTimeout = 10 * time.Second
)

// spool is the folder in which JVMs without Unix sockets leave their reports. The kernel
// identifies their writers too: it knows a file's owner, and which process holds its lock.
type spool struct {
	collector *Collector
	path      string
	open      map[string]*spoolFile
	listing   *os.File
	buffer    bytes.Buffer
}

type spoolFile struct {
	feed
	file    *os.File
	process *peer
	release func()
}

func (c *Collector) openSpool(path string) (*spool, error) {
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	} else if !info.IsDir() || int(ownerID(info)) != os.Geteuid() {
		return nil, fmt.Errorf("%s is not a folder of the sidecar's user", path)
	}
	// Anyone may leave a file, and nobody can find or remove another's.
	return &spool{collector: c, path: path, open: map[string]*spoolFile{}}, os.Chmod(path, fs.ModeSticky|0o733)
}

func ownerID(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

func (s *spool) watch(ctx context.Context) {
	defer func() {
		_ = s.listing.Close()
		for name, file := range s.open {
			file.releaseControls()
			s.close(name)
		}
	}()
	var soon <-chan time.Time
	for tick := time.Tick(spoolPollInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			s.findNew()
		case <-soon:
		}
		soon = nil
		for name, file := range s.open {
			if err := s.read(file); err != nil {
				s.discard(name, err)
			} else if file.latest.report.GetBarrier() != nil {
				soon = time.After(barrierPollInterval)
			}
		}
	}
}

func (s *spool) findNew() {
	var err error
	if s.listing == nil {
		if s.listing, err = os.Open(s.path); err != nil {
			return
		}
	}
	// Each turn goes on where the last stopped, so that one user's stale files cannot hide another's report.
	names, _ := s.listing.Readdirnames(namesPerPoll)
	if len(names) < namesPerPoll {
		_, s.listing = s.listing.Close(), nil
	}
	for _, name := range names {
		if s.open[strings.TrimSuffix(strings.TrimSuffix(name, commandSuffix), steeringSuffix)] != nil {
			continue
		}
		if err := s.take(name); err != nil {
			s.discard(name, err)
		}
	}
}

// errAbandoned is for a file whose worker has ended.
var errAbandoned = errors.New("nobody holds the file")

func (s *spool) take(name string) error {
	if !strings.HasSuffix(name, reportSuffix) {
		return errAbandoned
	}
	path := filepath.Join(s.path, name)
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		// Its probe may be about to make it readable.
		return abandonedUnlessNew(path)
	}
	found := &spoolFile{file: file, release: func() {}}
	found.command = func(command []byte) error { return writeCommandFile(path+commandSuffix, command) }
	found.steering = func(command []byte) error { return writeCommandFile(path+steeringSuffix, command) }
	s.open[name] = found
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Nlink != 1 {
		return errAbandoned
	}
	pid, held := lockHolder(file)
	if !held {
		s.close(name)
		return abandonedUnlessNew(path)
	}
	process, release, err := s.collector.admit(pid, ownerID(info))
	if err != nil {
		return err
	}
	found.process, found.release = process, release
	found.owner, err = s.collector.identify(process)
	return err
}

func abandonedUnlessNew(path string) error {
	info, err := os.Lstat(path)
	if err == nil && info.Mode().IsRegular() && time.Since(info.ModTime()).Abs() < lockTimeout {
		return nil
	}
	return errAbandoned
}

func lockHolder(file *os.File) (pid int, held bool) {
	// Only a write lock stands in the way of reading, and only the file's writers can take one.
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock)
	return int(lock.Pid), err == nil && lock.Type == unix.F_WRLCK
}

// read passes over a report that is being written.
func (s *spool) read(from *spoolFile) error {
	info, err := from.file.Stat()
	pid, held := lockHolder(from.file)
	if err != nil || !held || pid != from.process.pid || info.Sys().(*syscall.Stat_t).Nlink == 0 {
		return errAbandoned
	}
	sum, rest := crc32.NewIEEE(), io.NewSectionReader(from.file, 0, info.Size())
	summed := io.TeeReader(rest, sum)
	err = readGreeting(summed)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	} else if err != nil {
		return err
	}
	var stated uint32
	body, err := readFrame(summed, &s.buffer, maxFrame)
	if whole := err == nil && binary.Read(rest, binary.BigEndian, &stated) == nil && stated == sum.Sum32(); !whole {
		return nil
	}
	report, err := decodeReport(body)
	if err == nil {
		err = from.process.verify(report)
	}
	if last := from.latest.report; err == nil && (last == nil || last.Clock != report.Clock) {
		// Date the report by the file, so that a hung worker's does not pass for fresh.
		now := time.Now()
		s.collector.steer(&from.feed, from.process, report)
		s.collector.record(&from.feed, report, now.Add(-max(0, now.Sub(info.ModTime()))))
	}
	return err
}

func (s *spool) close(name string) {
	if from := s.open[name]; from != nil {
		s.collector.forget(&from.feed)
		from.release()
		_ = from.file.Close()
		delete(s.open, name)
	}
}

func (s *spool) discard(name string, cause error) {
	s.close(name)
	if !errors.Is(cause, errAbandoned) {
		s.collector.refuse(cause)
	}
	_ = os.Remove(filepath.Join(s.path, name))
}

// writeCommandFile never writes to a file that is there, which may be anyone's. It does not use renameio,
// which names its temporary file after the target: that would reveal a report's secret name.
func writeCommandFile(path string, command []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(filepath.Dir(path)), ".command-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(framed(command))
	if err = errors.Join(err, draft.Chmod(0o644), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
