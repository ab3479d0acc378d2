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
	dropPoll                                    = 500 * time.Millisecond
	namesPerTurn                                = 1024
	// lockPatience is how long a new file may go without its lock.
	lockPatience = 10 * time.Second
)

// drops is the folder in which JVMs without Unix sockets leave their reports. The kernel
// vouches for these too: it knows a file's owner, and which process holds its lock.
type drops struct {
	collector *Collector
	path      string
	open      map[string]*drop
	listing   *os.File
	buffer    bytes.Buffer
}

type drop struct {
	feed
	file    *os.File
	process *peer
	release func()
}

func (c *Collector) openDrops(path string) (*drops, error) {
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
	return &drops{collector: c, path: path, open: map[string]*drop{}}, os.Chmod(path, fs.ModeSticky|0o733)
}

func ownerID(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

func (d *drops) watch(ctx context.Context) {
	defer func() {
		_ = d.listing.Close()
		for name, file := range d.open {
			file.farewell()
			d.close(name)
		}
	}()
	for tick := time.Tick(dropPoll); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		d.findNew()
		for name, file := range d.open {
			if err := d.read(file); err != nil {
				d.discard(name, err)
			}
		}
	}
}

func (d *drops) findNew() {
	var err error
	if d.listing == nil {
		if d.listing, err = os.Open(d.path); err != nil {
			return
		}
	}
	// Each turn goes on where the last stopped, so that no user's litter hides another's file.
	names, _ := d.listing.Readdirnames(namesPerTurn)
	if len(names) < namesPerTurn {
		_, d.listing = d.listing.Close(), nil
	}
	for _, name := range names {
		if d.open[strings.TrimSuffix(strings.TrimSuffix(name, commandSuffix), steeringSuffix)] != nil {
			continue
		}
		if err := d.take(name); err != nil {
			d.discard(name, err)
		}
	}
}

// errAbandoned is for a file whose worker has ended.
var errAbandoned = errors.New("nobody holds the file")

func (d *drops) take(name string) error {
	if !strings.HasSuffix(name, reportSuffix) {
		return errAbandoned
	}
	path := filepath.Join(d.path, name)
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		// Its probe may be about to make it readable.
		return unlessYoung(path)
	}
	found := &drop{file: file, release: func() {}}
	found.command = func(command []byte) error { return leaveCommand(path+commandSuffix, command) }
	found.steering = func(command []byte) error { return leaveCommand(path+steeringSuffix, command) }
	d.open[name] = found
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Nlink != 1 {
		return errAbandoned
	}
	pid, held := lockHolder(file)
	if !held {
		d.close(name)
		return unlessYoung(path)
	}
	process, release, err := d.collector.admit(pid, ownerID(info))
	if err != nil {
		return err
	}
	found.process, found.release = process, release
	found.owner, err = d.collector.identify(process)
	return err
}

func unlessYoung(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && time.Since(info.ModTime()).Abs() < lockPatience {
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
func (d *drops) read(from *drop) error {
	info, err := from.file.Stat()
	if pid, held := lockHolder(from.file); err != nil || !held || pid != from.process.pid || info.Sys().(*syscall.Stat_t).Nlink == 0 {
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
	body, err := readFrame(summed, &d.buffer, maxFrame)
	if whole := err == nil && binary.Read(rest, binary.BigEndian, &stated) == nil && stated == sum.Sum32(); !whole {
		return nil
	}
	report, err := decodeReport(body)
	if err == nil {
		err = from.process.vouch(report)
	}
	if last := from.latest.report; err == nil && (last == nil || last.Clock != report.Clock) {
		// A file that was left by a worker which hangs is as old as it looks.
		now := time.Now()
		d.collector.steer(&from.feed, from.process, report)
		d.collector.record(&from.feed, report, now.Add(-max(0, now.Sub(info.ModTime()))))
	}
	return err
}

func (d *drops) close(name string) {
	if from := d.open[name]; from != nil {
		d.collector.forget(&from.feed)
		from.release()
		_ = from.file.Close()
		delete(d.open, name)
	}
}

func (d *drops) discard(name string, cause error) {
	if d.close(name); !errors.Is(cause, errAbandoned) {
		d.collector.refuse(cause)
	}
	_ = os.Remove(filepath.Join(d.path, name))
}

// leaveCommand never writes to a file that is there, which may be anyone's.
func leaveCommand(path string, command []byte) error {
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
