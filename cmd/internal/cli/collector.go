package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

var tuneOnce = sync.OnceFunc(tuneCollector)

// tuneCollector lets a small heap gather some garbage. Little stays alive in most calls, so by
// default the collector would run every few rules or objects, and take a quarter of the time.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const garbage, smallestHeap, leastPercent = 64 << 20, 4 << 20, 100
	alive := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(alive)
	debug.SetGCPercent(int(max(100*garbage/max(alive[0].Value.Uint64(), smallestHeap), leastPercent)))
	runtime.AddCleanup(new(*byte), func(struct{}) { tuneCollector() }, struct{}{}) // after the next collection
}
