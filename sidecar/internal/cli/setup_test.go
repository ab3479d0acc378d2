package cli

import (
	"archive/zip"
	"errors"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

// jar runs "jar FILE ENTRY", which makes an archive with that one empty entry.
func jar(ts *testscript.TestScript, _ bool, args []string) {
	file, err := os.Create(ts.MkAbs(args[0]))
	ts.Check(err)
	archive := zip.NewWriter(file)
	_, err = archive.Create(args[1])
	ts.Check(errors.Join(err, archive.Close(), file.Close()))
}
