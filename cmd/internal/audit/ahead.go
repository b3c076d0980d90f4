package audit

import (
	"context"
	"iter"
	"time"
)

// readAhead starts on the items at once, and holds them until the result is ranged over, which may
// happen once. It does so for half a second at most, in which the parser fills a few dozen megabytes.
// The reading ends with the context.
func readAhead(ctx context.Context, items iter.Seq[Item]) iter.Seq[Item] {
	early, endEarly := context.WithTimeout(ctx, time.Second/2)
	batches := make(chan []Item, 16)
	go func() {
		defer close(batches)
		defer endEarly()
		var held []Item
		send := func() bool {
			select {
			case batches <- held:
				held = nil
				return true
			case <-ctx.Done():
				return false
			}
		}
		for item := range items {
			if held = append(held, item); early.Err() != nil && !send() {
				return
			}
		}
		send()
	}()
	return func(yield func(Item) bool) {
		endEarly()
		for batch := range batches {
			for _, item := range batch {
				if !yield(item) {
					return
				}
			}
		}
	}
}
