package webhook

import (
	"os"
	"runtime"
	"runtime/debug"
)

// tuneCollector gives back what loading left behind, and lets a small heap gather
// some garbage. By default it would be collected every few dozen requests.
func tuneCollector() {
	debug.FreeOSMemory()
	if os.Getenv("GOGC") != "" {
		return
	}
	const garbage, leastPercent, mostPercent = 12 << 20, 100, 300
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	debug.SetGCPercent(min(max(int(100*garbage/memory.HeapAlloc), leastPercent), mostPercent))
}
