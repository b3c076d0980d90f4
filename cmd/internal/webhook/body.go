package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
)

var errTooLarge = fmt.Errorf("the body is larger than %d MiB", maxBodyBytes>>20)

var bodyBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// readBody spends memory on the bytes that have come, not on those announced.
func readBody(w http.ResponseWriter, r *http.Request, c *claim) (string, *httpError) {
	if r.ContentLength > maxBodyBytes {
		return "", &httpError{http.StatusRequestEntityTooLarge, errTooLarge}
	}
	body := bodyBuffers.Get().(*bytes.Buffer)
	_, err := body.ReadFrom(reservingReader{http.MaxBytesReader(w, r.Body, maxBodyBytes), c})
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return "", &httpError{http.StatusRequestEntityTooLarge, errTooLarge}
	} else if err != nil {
		return "", httpErrorf(http.StatusBadRequest, "reading the body: %w", err)
	}
	text := body.String()
	_ = c.reserve(-2 * len(text)) // Giving back is never refused.
	// Each request in flight may hold one of these without having reserved it.
	const worthKeeping = 16 << 10
	if body.Reset(); body.Cap() <= worthKeeping {
		bodyBuffers.Put(body)
	}
	return text, nil
}

// reservingReader reserves for a buffer that doubles, and for the string that is made of it.
type reservingReader struct {
	io.Reader
	claim *claim
}

func (r reservingReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	if refusal := r.claim.reserve(3 * n); refusal != nil {
		return n, refusal
	}
	return n, err
}
