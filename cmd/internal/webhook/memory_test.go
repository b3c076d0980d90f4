package webhook

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"admitc.dev/admitc/compiler/runtime/bundle"
	"admitc.dev/admitc/compiler/runtime/ir"
)

var memoryLimit = flag.Int("memory", 128, "the limit in MiB that the memory test holds the webhook to; its reviews have their full size at 512")

// TestMain makes the test binary the webhook, so that its memory can be measured alone.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_WEBHOOK") != "" {
		os.Exit(Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
	}
	m.Run()
}

// startAlone runs the webhook with the GOMEMLIMIT that is emitted for the limit, and returns its URL and a reader of its peak.
func startAlone(t *testing.T, program *ir.Program) (url string, peakMiB func() int) {
	file := func(name string, data []byte) string { return write(t, filepath.Join(t.TempDir(), name), data) }
	command := exec.CommandContext(t.Context(), os.Args[0], "--listen", "127.0.0.1:0", "--bundle", file("bundle", must(bundle.Encode(program))),
		"--tls-cert-file", file("tls.crt", firstPair.cert), "--tls-key-file", file("tls.key", firstPair.key))
	var stderr output
	command.Env, command.Stderr = []string{"BE_THE_WEBHOOK=1", fmt.Sprintf("GOMEMLIMIT=%dMiB", *memoryLimit*8/10)}, &stderr
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	eventually(t, "the port", func() bool { return addresses.MatchString(stderr.String()) })
	return "https://" + addresses.FindStringSubmatch(stderr.String())[1], func() int {
		// The kernel can drop the pages of the program itself, so they do not count against a limit.
		status := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))))
		kib := func(field string) (value int) {
			must(fmt.Sscan(status[strings.Index(status, field)+len(field):], &value))
			return value
		}
		return (kib("VmHWM:") - kib("RssFile:")) >> 10
	}
}

func TestNoReviewTakesTheWebhookPastItsMemoryLimit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the peak is read from /proc")
	}
	scaled := func(n int) int { return n * *memoryLimit / 512 }
	items := func(item string, bytes int) string {
		return `{"text": "` + strings.Repeat("x", 20_000) + `", "items": [` + strings.Repeat(item+",", scaled(bytes)/(len(item)+1)) + item + "]}"
	}
	const (
		storable, largest = 1536 << 10, maxBodyBytes/2 - 32<<10
		small             = `{"name":"item-12345","value":"v"}`
		answered, refused = http.StatusOK, http.StatusRequestEntityTooLarge
	)
	cel := func(source string) ir.Value { return ir.Value{Expr: &ir.Expr{Source: source}} }
	// setting writes to each item, behind a gate, for which the object is copied and mutated twice.
	setting := func(value ir.Value) *ir.Program {
		program, target := labelling("a", `"x"`), ir.Fields("added")
		program.Mutations[0].Rules[0].Update = []ir.Step{{
			Each: ir.Fields("items").Join(ir.Segment{Items: &ir.Items{}}), Target: ir.Fields("absent"), Gate: ir.TargetChanged,
			Edits: []ir.Edit{{Op: ir.Remove, Path: target}},
		}, {
			Index: 1, Each: ir.Fields("items").Join(ir.Segment{Items: &ir.Items{}}), Target: target, Edits: []ir.Edit{{Op: ir.Set, Path: target, Value: value}},
		}}
		return program
	}
	quoting := &ir.Program{Policies: []ir.Policy{{
		Name: "p", Action: ir.Deny, Kinds: []ir.Kind{{Kind: "Pod"}}, Operations: []ir.Operation{ir.Update}, On: []string{ir.MainResource},
		Checks: []ir.Check{{On: []string{ir.MainResource}, Loops: []ir.Expr{{Source: "object.items"}}, Require: &ir.Expr{Source: "false"}, Message: cel("object.text")}},
	}}}
	label := labelling("a", `"x"`)
	for name, c := range map[string]struct {
		program         *ir.Program
		object          string
		clients, status int
	}{
		"small items":           {setting(ir.Value{Const: "x"}), items(small, 1_350_000), 8, answered},
		"empty maps":            {label, items("{}", storable), 8, answered},
		"maps of one field":     {label, items(`{"":0}`, storable), 4, answered},
		"deep lists":            {label, `{"a":` + strings.Repeat("[", 9990) + strings.Repeat("]", 9990) + "}", scaled(256), answered},
		"long bodies":           {label, items(`"`+strings.Repeat("x", 1000)+`"`, largest), 16, answered},
		"every connection":      {label, items(small, 10_000), scaled(maxConcurrent), answered},
		"millions of lists":     {label, items("[]", largest), 4, refused},
		"millions of numbers":   {label, items("0", largest), 4, refused},
		"maps within maps":      {label, items(`{"":{"":{"":{"":{}}}}}`, largest), 4, refused},
		"a write to each":       {setting(ir.Value{Const: map[string]any{"a": "b"}}), items("{}", storable), 2, refused},
		"a copy in each":        {setting(cel("oldObject")), items(small, 1_350_000), 2, refused},
		"a long string in each": {setting(ir.Value{Const: strings.Repeat("<", 20_000)}), items(small, 1_350_000), 2, refused},
		"strings built in CEL":  {labelling("a", "string(size(object.items.map(i, object.text + i.name)))"), items(small, 1_350_000), 2, refused},
		"a message for each":    {quoting, items(small, 1_350_000), 2, refused},
	} {
		t.Run(name, func(t *testing.T) {
			url, peakMiB := startAlone(t, c.program)
			if url += "/mutate"; c.program == quoting {
				url = strings.Replace(url, "/mutate", validatePath, 1)
			}
			body := strings.NewReplacer("CREATE", "UPDATE", `"oldObject": null`, `"oldObject": `+c.object).Replace(podReview("shop", c.object))
			client := &http.Client{Transport: newTransport()}
			var clients sync.WaitGroup
			var inTime atomic.Bool
			for range c.clients {
				clients.Go(func() {
					// A loaded machine may not get to a request, or to its handshake, in time.
					if got := post(client, url, body); got.status == c.status {
						inTime.Store(true)
					} else if got.status != http.StatusServiceUnavailable && got.status != 0 {
						t.Errorf("got %d %.400s, want %d", got.status, got.body, c.status)
					}
				})
			}
			if clients.Wait(); !inTime.Load() {
				t.Errorf("no request got %d", c.status)
			}
			wantReply(t, post(client, url, strings.Replace(podReview("shop", "null"), "CREATE", "DELETE", 1)), http.StatusOK, `"allowed":true`)
			if t.Logf("%d MiB", peakMiB()); peakMiB() > *memoryLimit {
				t.Errorf("the peak is over the limit of %d MiB", *memoryLimit)
			}
		})
	}
}

func TestLargeRequestsTakeTurnsAndOrdinaryOnesDoNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemory(100 << 20)
		ctx, cancel := context.WithCancelCause(t.Context())
		reserving := func(bytes int) (*claim, chan error) {
			c, result := &claim{memory: m, ctx: ctx}, make(chan error, 1)
			go func() { result <- c.reserve(bytes) }()
			synctest.Wait()
			return c, result
		}
		first, firstResult := reserving(70 << 20)
		_, sharing := reserving(7 << 20)
		_, second := reserving(70 << 20)
		_, third := reserving(7 << 20)
		_, ordinary := reserving(100 << 10)
		if len(firstResult)+len(sharing)+len(ordinary) != 3 || len(second)+len(third) != 0 {
			t.Fatal("the wrong requests wait")
		}
		if err := first.reserve(20 << 20); !errors.Is(err, errMemory) {
			t.Errorf("past the most for one request: %v", err)
		}
		first.release()
		if err := <-second; err != nil {
			t.Error(err)
		}
		if cancel(errTimeout); !errors.Is(<-third, errTimeout) {
			t.Error("a request waited past its time")
		}
	})
}
