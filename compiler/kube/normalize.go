package kube

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Default does to obj, in place, what the API server does when it decodes an object: it drops nulls,
// unknown fields and omitted zero values, makes quantities canonical, and fills in defaults.
// Numbers come out as int64 or float64. A value of the wrong type is a *ValueError.
func (k *Kind) Default(obj map[string]any) error {
	_, err := k.Schema.Normalize(obj)
	return err
}

// Normalize is Kind.Default for a part of an object. Maps and lists are changed in place.
func (s *Schema) Normalize(value any) (any, error) {
	value, err := s.normalize(value)
	if err != nil {
		return nil, err
	}
	return value, nil
}

// A ValueError is a value that its place cannot hold.
type ValueError struct {
	// Path is written as in spec.containers[0].image.
	Path    string
	Problem string
}

func (e *ValueError) Error() string {
	if e.Path == "" {
		return e.Problem
	}
	return e.Path + ": " + e.Problem
}

func (e *ValueError) under(step string) *ValueError {
	if e.Path != "" && e.Path[0] != '[' {
		step += "."
	}
	e.Path = step + e.Path
	return e
}

func (s *Schema) normalize(value any) (any, *ValueError) {
	if s.Type == Any {
		return value, nil
	}
	switch v := value.(type) {
	case nil:
		return s.normalizeNull()
	case map[string]any:
		if s.Type == Object || s.Type == Map {
			return value, s.normalizeFields(v)
		}
	case []any:
		if s.Type == List {
			return value, s.normalizeItems(v)
		}
	case bool:
		if s.Type == Bool {
			return value, nil
		}
	case string:
		return s.normalizeString(value, v)
	default:
		return s.normalizeNumber(value)
	}
	return nil, s.mismatch(value)
}

// normalizeNull handles a null list item or map value, which cannot just be left out.
func (s *Schema) normalizeNull() (any, *ValueError) {
	switch {
	case s.nullable:
		return nil, nil
	case s.Default != nil:
		return s.normalize(ir.Clone(s.Default))
	case s.custom:
		return nil, s.mismatch(nil)
	}
	return s.normalize(s.zero())
}

func (s *Schema) normalizeFields(fields object) *ValueError {
	var first *ValueError
	for name, value := range fields {
		field := s.Field(name)
		if field == nil || value == nil && s.dropsNull(field) {
			delete(fields, name)
			continue
		}
		value, err := field.normalize(value)
		switch {
		case err != nil:
			// Maps have no order; the same object should always give the same error.
			if err = err.under(name); first == nil || err.Path < first.Path {
				first = err
			}
		case field.OmitZero && !field.NullWhenAbsent && isZero(value):
			delete(fields, name)
		default:
			fields[name] = value
		}
	}
	if first != nil {
		return first
	}
	for i := range s.rules {
		if err := s.rules[i].apply(s, fields); err != nil {
			return err
		}
	}
	return nil
}

func (s *Schema) dropsNull(field *Schema) bool {
	if field.nullable || field == anything {
		return false
	}
	return s.Type == Object || s.custom && field.Default == nil
}

func (s *Schema) normalizeItems(items []any) *ValueError {
	for i, item := range items {
		item, err := s.Elem.normalize(item)
		if err != nil {
			return err.under("[" + strconv.Itoa(i) + "]")
		}
		items[i] = item
	}
	return nil
}

var timeLayouts = map[string]string{FormatTime: time.RFC3339, FormatMicroTime: "2006-01-02T15:04:05.000000Z07:00"}

// normalizeString takes the string boxed as well, so that returning it unchanged allocates nothing.
func (s *Schema) normalizeString(boxed any, text string) (any, *ValueError) {
	switch {
	case s.Type == Quantity:
		return s.normalizeQuantity(boxed)
	case s.Type != String && s.Type != IntOrString:
		return nil, s.mismatch(boxed)
	case s.Format == "":
	case s.Format == FormatBytes:
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			return nil, &ValueError{Problem: "the value is not base64"}
		}
	case timeLayouts[s.Format] != "" && !s.custom:
		instant, err := time.Parse(timeLayouts[s.Format], text)
		if err != nil {
			return nil, &ValueError{Problem: fmt.Sprintf("%q is not a time such as %s", text, s.Sample())}
		}
		return instant.UTC().Format(timeLayouts[s.Format]), nil
	}
	return boxed, nil
}

func (s *Schema) normalizeNumber(value any) (any, *ValueError) {
	value = plainNumber(value)
	whole, isWhole := value.(int64)
	_, isFraction := value.(float64)
	switch {
	case s.Type == Quantity:
		return s.normalizeQuantity(value)
	case s.Type == Number && (isWhole || isFraction):
		return value, nil
	case !isWhole || s.Type != Int && s.Type != IntOrString:
		return nil, s.mismatch(value)
	case s.Format == FormatInt32 && (whole > math.MaxInt32 || whole < math.MinInt32):
		return nil, &ValueError{Problem: fmt.Sprintf("%d does not fit in 32 bits", whole)}
	}
	return value, nil
}

// plainNumber makes a whole number an int64 and another a float64. It leaves other values alone.
func plainNumber(value any) any {
	switch v := value.(type) {
	case int:
		return int64(v)
	case int32:
		return int64(v)
	case uint64:
		return plainNumber(json.Number(strconv.FormatUint(v, 10)))
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < math.MaxInt64 {
			return int64(v)
		}
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return whole
		}
		if fraction, err := v.Float64(); err == nil {
			return plainNumber(fraction)
		}
	}
	return value
}

func (s *Schema) normalizeQuantity(value any) (any, *ValueError) {
	q, err := parseQuantity(value)
	if err != nil {
		return nil, &ValueError{Problem: err.Error()}
	}
	if s.Format == FormatMilli {
		q.RoundUp(resource.Milli)
	}
	return q.String(), nil
}

// CanonicalQuantity returns a string or number as the API server writes that quantity: "1000m" is "1".
func CanonicalQuantity(value any) (string, error) {
	q, err := parseQuantity(value)
	if err != nil {
		return "", err
	}
	return q.String(), nil
}

func parseQuantity(value any) (resource.Quantity, error) {
	text, ok := value.(string)
	if !ok {
		encoded, _ := json.Marshal(value) // What cannot be encoded is no quantity either.
		text = string(encoded)
	}
	q, err := resource.ParseQuantity(strings.TrimSpace(text))
	if err != nil {
		return q, fmt.Errorf("%s is not a quantity such as 250m or 1Gi", describeValue(value))
	}
	return q, nil
}

func (s *Schema) mismatch(value any) *ValueError {
	return &ValueError{Problem: fmt.Sprintf("expected %s, found %s", s.Type, describeValue(value))}
}

func describeValue(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return strconv.Quote(v)
	}
	return fmt.Sprint(value)
}

// zero returns what Go's zero value of s is encoded as.
func (s *Schema) zero() any {
	switch s.Type {
	case Object, Map:
		return object{}
	case List:
		return []any{}
	case String:
		return ""
	case Int, Number, IntOrString:
		return int64(0)
	case Bool:
		return false
	case Quantity:
		return "0"
	default:
		return nil
	}
}

func isZero(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return value == "" || value == false || value == int64(0)
}
