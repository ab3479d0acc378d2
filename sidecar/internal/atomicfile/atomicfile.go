// Package atomicfile replaces files so that a reader, or a crash, finds the old or the new and nothing between.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Draft is a file's next content, on the disk beside it. Several can be made ready before any takes effect.
type Draft struct{ name, path string }

// Prepare writes a draft with the mode, owner and extended attributes of the file at path.
// If there is none, anyone may read it. The caller must Discard it in the end.
func Prepare(path string, data []byte) (Draft, error) {
	// The name must not end as the file's does, or a wildcard in a class path would take it up.
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return Draft{}, fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), cause(err))
	}
	d := Draft{file.Name(), path}
	_, err = file.Write(data)
	if err = errors.Join(cause(err), takeAfter(file, path), file.Sync(), file.Close()); err != nil {
		d.Discard()
		return Draft{}, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return d, nil
}

// Name is where the draft can be read meanwhile.
func (d Draft) Name() string { return d.name }

// Replace puts the draft in the file's place.
func (d Draft) Replace() error { return d.settle(os.Rename(d.name, d.path)) }

// Create is Replace for a file that must not exist.
func (d Draft) Create() error { return d.settle(os.Link(d.name, d.path)) }

// Discard removes the draft, if it is still there.
func (d Draft) Discard() { _ = os.Remove(d.name) }

func (d Draft) settle(err error) error {
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", d.path, cause(err))
	}
	// Not every file system can sync a folder, and the file is in place either way.
	if folder, err := os.Open(filepath.Dir(d.path)); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
	return nil
}

func takeAfter(file *os.File, path string) error {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file.Chmod(0o644)
	} else if err != nil {
		return err
	}
	owner := old.Sys().(*syscall.Stat_t)
	if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
		return fmt.Errorf("its owner %d:%d cannot be kept, so run this as that user or as root: %w", owner.Uid, owner.Gid, cause(err))
	}
	copyAttributes(file, path)
	return file.Chmod(old.Mode())
}

// copyAttributes keeps an ACL or a security label, by which alone a daemon may be let in. Those that it may not set are the system's to give.
func copyAttributes(file *os.File, path string) {
	const largest = 64 << 10
	names, value := make([]byte, largest), make([]byte, largest)
	size, err := unix.Listxattr(path, names)
	if err != nil {
		return
	}
	for name := range strings.SplitSeq(string(names[:size]), "\x00") {
		if size, err := unix.Getxattr(path, name, value); err == nil {
			_ = unix.Fsetxattr(int(file.Fd()), name, value[:size], 0)
		}
	}
}

// cause leaves out the draft's name, which means nothing to the user.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
