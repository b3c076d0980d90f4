package document

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

const blocks = `
apiVersion: v1
"quoted": 'a: b'
metadata:
  creationTimestamp: 2020-01-02T03:04:05Z
  f:spec:
    k:{"name":"a"}: {}

spec:
  containers:
  - args:
    - --listen=:8080
    -   - ~
    env: []
  - "1"
  numbers:
    - -1
    - 0x1F
    - 1.5e3
  on:
    true
`

func wantTheLibrarysNodes(t *testing.T, text string) (read bool) {
	got := parseBlocks(text, 3)
	if want, err := parseSlowly([]byte(text), 3); got != nil && !reflect.DeepEqual(got, want) {
		t.Fatalf("%q gives other nodes than the library's (%v)", text, err)
	}
	return got != nil
}

func FuzzBlocks(f *testing.F) {
	f.Add(blocks)
	f.Fuzz(func(t *testing.T, text string) { wantTheLibrarysNodes(t, text) })
}

func TestBlocksWithSmallChangesGiveTheLibrarysNodesOrNone(t *testing.T) {
	if !wantTheLibrarysNodes(t, blocks) {
		t.Fatal("what kubectl writes is left to the library")
	}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Split("| |  |\n|\n  |- |-|:|: |#|'|\"|\\|\t|{}|[|&a|*|?|!|<<|é|---|%|\x00|,|=|>", "|")
	for range 5000 {
		text := blocks
		for range 1 + random.IntN(2) {
			at := random.IntN(len(text) - 2)
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[at+random.IntN(3):]
		}
		wantTheLibrarysNodes(t, text)
	}
}
