package document

import (
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Object returns the document as kubectl would send it, or nil if it is no map.
func (d *Document) Object() map[string]any {
	object, _ := d.Plain(d.Node).(map[string]any)
	return object
}

// Plain returns one of the document's nodes as kubectl would send it: maps, slices,
// strings, bools, int64, float64 and nil.
func (d *Document) Plain(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for key, value := range Fields(node) {
			fields[Key(key)] = d.Plain(value)
		}
		return fields
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = d.Plain(item)
		}
		return items
	}
	value := Scalar(node)
	// kubectl turns YAML into JSON text, in which 1e3 and 1.0 lose their fraction.
	if number, ok := value.(float64); ok && !d.IsJSON && number == math.Trunc(number) && math.Abs(number) < math.MaxInt64 {
		return int64(number)
	}
	return value
}

// Key returns a map's key as kubectl would send it.
func Key(key *yaml.Node) string {
	converted, _ := convert(key)
	switch value := converted.(type) {
	case string:
		return value
	case nil:
		return key.Value
	case float64:
		return strconv.FormatFloat(value, 'g', -1, 32)
	default:
		return fmt.Sprint(value)
	}
}

// IsNull reports whether node is null, ~ or nothing.
func IsNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && Scalar(node) == nil }

var decimal = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

// Scalar returns a scalar's value by the rules of YAML 1.1, which kubectl follows
// and the node's tag does not: yes is true, 0755 is 493, and a date is text.
func Scalar(node *yaml.Node) any {
	if value, converted := convert(node); converted {
		return value
	}
	return node.Value
}

// convert is Scalar for those that are not the text as it stands. Most are, and making an any of each is slow.
func convert(node *yaml.Node) (value any, converted bool) {
	text := node.Value
	if node.Style != 0 {
		switch node.Tag {
		case yaml.NodeTagBool, yaml.NodeTagInt, yaml.NodeTagFloat, yaml.NodeTagNull:
		case "!!binary":
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
				return string(decoded), true
			}
			return nil, false
		default:
			return nil, false
		}
	}
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, true
	case "true", "True", "TRUE", "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	case ".nan", ".NaN", ".NAN":
		return math.NaN(), true
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1), true
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1), true
	}
	if strings.IndexByte("+-.0123456789", text[0]) < 0 {
		return nil, false
	}
	digits := strings.ReplaceAll(text, "_", "")
	if integer, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return integer, true
	}
	if number, err := strconv.ParseFloat(digits, 64); err == nil && decimal.MatchString(digits) {
		return number, true
	}
	return nil, false
}
