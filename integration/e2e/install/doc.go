// Package install tests what "make dist" and "make install" give an operator. Its tests take the tags cluster and slow.
package install
