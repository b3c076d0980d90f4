package audit

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

const spoolMemory = 1 << 20

// spool holds bytes for later, and all but the last megabyte in a temporary file.
type spool struct {
	file *os.File
	size int64 // of the file
	tail bytes.Buffer
}

func (s *spool) Write(p []byte) (int, error) {
	if s.tail.Len() >= spoolMemory {
		if err := s.spill(); err != nil {
			return 0, fmt.Errorf("cannot set data aside in a temporary file: %w", err)
		}
	}
	return s.tail.Write(p)
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "admitc-"); err != nil {
			return err
		}
		// Input may hold Secrets. Where an open file can be removed, not even a crash leaves it behind.
		_ = os.Remove(s.file.Name())
	}
	written, err := s.tail.WriteTo(s.file)
	s.size += written
	return err
}

// reader returns all that was written, from the start.
func (s *spool) reader() io.Reader {
	tail := bytes.NewReader(s.tail.Bytes())
	if s.file == nil {
		return tail
	}
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.size), tail)
}

func (s *spool) discard() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
