package audit

import (
	"iter"
	"runtime"
)

// inParallel applies work to each item on all cores, and yields the results in
// the items' order. It reads only a few items ahead.
func inParallel[Result any](items iter.Seq[Item], work func(Item) (Result, *Fault)) iter.Seq2[Result, *Fault] {
	type job struct {
		item   Item
		result Result
		fault  *Fault
		done   chan struct{}
	}
	return func(yield func(Result, *Fault) bool) {
		cores := runtime.GOMAXPROCS(0)
		todo, inOrder := make(chan *job, 16*cores), make(chan *job, 16*cores)
		stop := make(chan struct{})
		defer close(stop)

		go func() {
			defer close(todo)
			defer close(inOrder)
			for item := range items {
				next := &job{item: item, done: make(chan struct{})}
				select {
				case inOrder <- next:
					todo <- next
				case <-stop:
					return
				}
			}
		}()
		for range cores {
			go func() {
				for next := range todo {
					next.result, next.fault = work(next.item)
					close(next.done)
				}
			}()
		}
		for next := range inOrder {
			if <-next.done; !yield(next.result, next.fault) {
				return
			}
		}
	}
}
