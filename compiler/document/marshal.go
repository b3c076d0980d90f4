package document

import (
	"encoding/json"
	"fmt"
	"regexp"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// unprintable matches what encoding/json leaves as it is, and a YAML parser refuses or takes for a line break.
var unprintable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// Marshal is sigs.k8s.io/yaml's, for any text. That one parses its JSON as YAML, and so fails on some control characters.
func Marshal(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(unprintable.ReplaceAllFunc(data, func(character []byte) []byte {
		code, _ := utf8.DecodeRune(character)
		return fmt.Appendf(nil, `\u%04x`, code)
	}))
}
