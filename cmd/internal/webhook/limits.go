package webhook

import "time"

// The limits lie above what an API server sends. docs/runtime.md lists them.
const (
	// A review holds a request of up to 3 MiB and a stored object of up to 1.5 MiB,
	// which JSON's escapes can make six times as long.
	maxBodyBytes = 32 << 20
	// An API server runs 600 requests at once by default, and clusters have a few.
	maxConcurrent = 2048
	// Without GOMEMLIMIT, this is the room that the emitted one leaves.
	defaultMemoryLimit = 400 << 20
	// A webhook's timeoutSeconds is at most 30.
	maxRequestTime = 30 * time.Second

	maxHeaderBytes = 64 << 10
	maxHeaderTime  = 10 * time.Second
	// The API server drops an idle connection after 90 s. Were we first, it could
	// send a request into one that is closing.
	maxIdleTime = 120 * time.Second
)
