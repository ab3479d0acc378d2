package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// draft is a file's next content, on the disk beside it. Several can be made ready before any takes effect.
type draft struct {
	*renameio.PendingFile
	path string
}

// newDraft writes one with the mode, owner and extended attributes of the file at path.
// If there is none, anyone may read it. The caller must discard it in the end.
func newDraft(path string, data []byte) (draft, error) {
	// Its name ends in a number, so no wildcard in a class path matches it.
	file, err := renameio.TempFile(filepath.Dir(path), path)
	if err != nil {
		return draft{}, fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), cause(err))
	}
	d := draft{file, path}
	_, err = file.Write(data)
	if err = errors.Join(cause(err), copyMetadata(file.File, path), file.Sync()); err != nil {
		d.discard()
		return draft{}, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return d, nil
}

// discard does nothing after replace has succeeded.
func (d draft) discard() { _ = d.Cleanup() }

func (d draft) replace() error {
	if err := d.CloseAtomicallyReplace(); err != nil {
		return fmt.Errorf("cannot write %s: %w", d.path, cause(err))
	}
	// The jar must be durable before storm.yaml names it, and renameio does not sync the folder.
	// Not every file system can, and the file is in place either way.
	if folder, err := os.Open(filepath.Dir(d.path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

func copyMetadata(file *os.File, path string) error {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file.Chmod(0o644)
	} else if err != nil {
		return err
	}
	owner := old.Sys().(*syscall.Stat_t)
	if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
		return fmt.Errorf(
			"its owner %d:%d cannot be kept, so run this as that user or as root: %w",
			owner.Uid,
			owner.Gid,
			cause(err),
		)
	}
	copyAttributes(file, path)
	return file.Chmod(old.Mode())
}

// copyAttributes keeps ACLs and security labels, which a daemon may need to read the file.
// It skips those that this user may not set.
func copyAttributes(file *os.File, path string) {
	const maxBytes = 64 << 10
	names, value := make([]byte, maxBytes), make([]byte, maxBytes)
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
