package storm

import (
	"os"
	"path/filepath"
	"testing"

	in "github.com/weir-sidecar/weir/instrumentation"
)

func TestIdleCoresComeFromTwoLooksAtTheKernel(t *testing.T) {
	machine := localMachine{proc: t.TempDir()}
	look := func(total string) in.Maybe[float64] {
		const core = " 0 0 0 0 0 0 0 0 0 0\n"
		must(t, os.WriteFile(filepath.Join(machine.proc, "stat"), []byte("cpu "+total+" 0 0\ncpu0"+core+"cpu1"+core), 0o600))
		return machine.idleCores()
	}
	same(t, "the first look", look("100 0 100 100 0 0 0 0"), in.Maybe[float64]{})
	// Of 800 ticks, 100 were idle and 100 waited for a disk. Stolen ones are not to be had.
	same(t, "the second", look("500 0 200 200 100 0 0 100"), in.Known(0.5))
	same(t, "a kernel that keeps no account", look("500 0 200 200 100 0 0 100"), in.Maybe[float64]{})
}
