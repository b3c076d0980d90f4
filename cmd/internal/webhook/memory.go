package webhook

import (
	"context"
	"errors"
	"math"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
)

// tuneCollector gives back what loading left behind, and lets a small heap gather some
// garbage. By default it would be collected every few dozen requests. It returns the
// memory that requests may hold, which leaves room for garbage, connections and caches.
func tuneCollector() int {
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	loaded := int64(stats.HeapAlloc)
	if os.Getenv("GOGC") == "" {
		const garbage, leastPercent, mostPercent = 12 << 20, 100, 300
		debug.SetGCPercent(min(max(int(100*garbage/loaded), leastPercent), mostPercent))
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(loaded + defaultMemoryLimit)
	}
	const least = 16 << 20
	return int(min(max((debug.SetMemoryLimit(-1)-loaded)/4*3, least), math.MaxInt))
}

// memory shares out what requests may hold. How much one needs shows only as it is read,
// decoded and evaluated, so requests that hold some may wait for more. That cannot
// deadlock, since most of the memory is set aside for one of them at a time, which never waits.
type memory struct {
	// shared is the part that is not set aside, and free what is left of it.
	shared int64
	free   atomic.Int64
	// perRequest is the part that is set aside, and so the most that a request gets.
	perRequest int
	// setAside is full while a request has that part.
	setAside chan struct{}
	// freed wakes a request that waits.
	freed chan struct{}
}

func newMemory(bytes int) *memory {
	m := &memory{shared: int64(bytes / 5), perRequest: bytes / 5 * 4, setAside: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
	m.free.Store(m.shared)
	return m
}

var errMemory = errors.New("the request needs more memory than the webhook has for one")

// claim is the memory of one request.
type claim struct {
	*memory
	ctx context.Context
	// used is at most held, which only grows.
	used, held  int
	hasSetAside bool
	// err is the first refusal, which stands.
	err error
}

// reserve is eval.Request's Reserve.
func (c *claim) reserve(bytes int) error {
	if c.used += bytes; c.used > c.held && c.err == nil {
		c.err = c.grow()
	}
	return c.err
}

func (c *claim) grow() error {
	if c.used > c.perRequest {
		return errMemory
	}
	for !c.takeShared(min(c.used+c.used/4, c.perRequest)) {
		select {
		case c.setAside <- struct{}{}:
			c.release()
			c.held, c.hasSetAside = c.perRequest, true
			return nil
		case <-c.freed:
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		}
	}
	return nil
}

// takeShared keeps large requests out of half of the shared part, so that ordinary ones do not wait for them.
func (c *claim) takeShared(wanted int) bool {
	const large = 1 << 20
	more, leave := int64(wanted-c.held), int64(0)
	if wanted > large {
		leave = c.shared / 2
	}
	for free := c.free.Load(); free-more >= leave; free = c.free.Load() {
		if c.free.CompareAndSwap(free, free-more) {
			c.held = wanted
			return true
		}
	}
	return false
}

// problem is the answer to a request that was refused memory, or did not get it in time.
func (c *claim) problem() *httpError {
	if errors.Is(c.err, errMemory) {
		return &httpError{http.StatusRequestEntityTooLarge, c.err}
	}
	return &httpError{http.StatusServiceUnavailable, c.err}
}

func (c *claim) release() {
	if c.hasSetAside {
		<-c.setAside
		return
	}
	c.free.Add(int64(c.held))
	select {
	case c.freed <- struct{}{}:
	default:
	}
}
