package plainjson

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func FuzzAgreesWithTheAPIServersDecoder(f *testing.F) {
	for _, seed := range []string{
		``, ` { "a" : [ 1 , -2 , 3.5 , 1e3 , true , false , null ] , "b" : { } , "c" : [ ] } `, `{"a":1,"a":{"b":2}}`,
		`["\"\\\u00e9\ud83d\ude00\ud83d", "é<>", "` + "\xff\x7f" + `"]`, `"` + "\n" + `"`, `"\x"`, `"\`, `9223372036854775808`,
		`[01]`, `[+1]`, `[-0]`, `[1e999]`, `[1 2]`, `[1,]`, `[,]`, `{"a":}`, `{"a"}`, `{a:1}`, `{"a":1,}`, `[1}`, `[nul]`, `{} {}`,
		strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000), strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Decode(text, func(int) error { return nil })
		want, wantErr := decodeSlowly(text)
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v (%v), want %#v (%v)", got, err, want, wantErr)
		}
		if err != nil {
			return
		}
		encoded, err := Append(nil, got)
		standard, _ := json.Marshal(want)
		got, _ = decodeSlowly(string(encoded))
		want, _ = decodeSlowly(string(standard))
		if err != nil || !json.Valid(encoded) || len(encoded) > MaxLength(want) || !reflect.DeepEqual(got, want) {
			t.Fatalf("wrote %s (%v), want the meaning of %s", encoded, err, standard)
		}
	})
}
