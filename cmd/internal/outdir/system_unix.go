//go:build linux || darwin

package outdir

import (
	"os"

	"golang.org/x/sys/unix"
)

// lock makes runs that write beside each other take turns, where the file system can.
func lock(dir string) (unlock func()) {
	file, err := os.Open(dir)
	if err != nil {
		return func() {}
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	return func() { file.Close() }
}
