package eval

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// table holds the objects of one Source.
type table struct {
	source   ir.Source
	selector labels.Selector
	kept     *projection
	seed     maphash.Seed
	unserved atomic.Bool
	// prepared counts the rows made so far.
	prepared atomic.Int64

	mu   sync.RWMutex
	held int
	rows map[string]map[string]*row // by namespace and name
	// byKey serves all of the source's indexes. Keys that share a hash only make more candidates.
	byKey map[uint64][]*row
}

// row is an object, which never changes. It has decoded or encoded.
type row struct {
	namespace, name string
	decoded         map[string]any
	encoded         []byte
	keys            []uint64
}

// decodedRows is how many rows of a table are kept ready to read. The others are
// kept as JSON, which takes a tenth of the memory and nothing of the collector's time.
const decodedRows = 2000

func newTable(source ir.Source) (*table, error) {
	selector, err := newSelector(source.LabelSelector)
	return &table{
		source: source, selector: selector, kept: newProjection(source), seed: maphash.MakeSeed(),
		rows: map[string]map[string]*row{}, byKey: map[uint64][]*row{},
	}, err
}

func (t *table) selects(namespace, name string, own labelMap) bool {
	if t.source.Kind.IsNamespace() {
		namespace = name
	}
	return (len(t.source.Namespaces) == 0 || (namespace != "" && ir.MatchesAny(t.source.Namespaces, namespace))) &&
		(len(t.source.Names) == 0 || ir.MatchesAny(t.source.Names, name)) &&
		(t.selector == nil || t.selector.Matches(own))
}

func (t *table) newRow(namespace, name string, object map[string]any) *row {
	if t.source.WithoutRecord {
		object = ir.WithoutRecord(object)
	}
	r := &row{namespace: namespace, name: name}
	r.decoded, _ = t.kept.of(object).(map[string]any)
	for n, path := range t.source.Indexes {
		for _, key := range keysAt(nil, object, path) {
			r.keys = append(r.keys, t.hash(n, key))
		}
	}
	slices.Sort(r.keys)
	r.keys = slices.Clip(slices.Compact(r.keys))
	// Updates of a small table must not push its rows out of the ready ones.
	if t.prepared.Add(1) > decodedRows && (t.size() == 0 || t.size() > decodedRows) {
		if encoded, err := json.Marshal(r.decoded); err == nil {
			r.decoded, r.encoded = nil, encoded
		}
	}
	return r
}

func (r *row) object() map[string]any {
	object := r.decoded
	if object == nil {
		_ = utiljson.Unmarshal(r.encoded, &object) // newRow encoded it
	}
	return object
}

// hash is the same for keys that CEL finds equal, since JSON sorts a map's fields and writes 1.0 as 1.
func (t *table) hash(index int, key any) uint64 {
	text, isText := key.(string)
	if !isText {
		encoded, _ := json.Marshal(key) // It came from JSON.
		text = string(encoded)
	}
	return maphash.String(t.seed, text) + uint64(index)
}

// keysAt appends the values at a path, with nil for one that is absent. CEL walks a map by its keys.
func keysAt(keys []any, value any, path ir.Path) []any {
	fields, isMap := value.(map[string]any)
	switch {
	case len(path) == 0:
		return append(keys, value)
	case path[0].Items == nil:
		return keysAt(keys, fields[path[0].Field], path[1:])
	case isMap:
		for name := range fields {
			keys = keysAt(keys, name, path[1:])
		}
	}
	list, _ := value.([]any)
	for _, item := range list {
		keys = keysAt(keys, item, path[1:])
	}
	return keys
}

// put replaces the row of that name. Nil removes it.
func (t *table) put(namespace, name string, r *row) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if old := t.rows[namespace][name]; old != nil {
		t.held--
		for _, key := range old.keys {
			t.drop(key, func(other *row) bool { return other == old })
		}
		if delete(t.rows[namespace], name); len(t.rows[namespace]) == 0 {
			delete(t.rows, namespace)
		}
	}
	if r != nil {
		t.add(r)
	}
}

func (t *table) add(r *row) {
	if t.rows[r.namespace] == nil {
		t.rows[r.namespace] = map[string]*row{}
	}
	t.rows[r.namespace][r.name] = r
	t.held++
	for _, key := range r.keys {
		t.byKey[key] = append(t.byKey[key], r)
	}
}

func (t *table) drop(key uint64, gone func(*row) bool) {
	if t.byKey[key] = slices.DeleteFunc(t.byKey[key], gone); len(t.byKey[key]) == 0 {
		delete(t.byKey, key)
	}
}

func (t *table) replace(watch ir.Watch, rows []*row) {
	t.mu.Lock()
	defer t.mu.Unlock()
	covered := func(r *row) bool { return watch.Covers(r.namespace, r.name) }
	for key := range t.byKey {
		t.drop(key, covered)
	}
	maps.DeleteFunc(t.rows, func(_ string, byName map[string]*row) bool {
		before := len(byName)
		maps.DeleteFunc(byName, func(_ string, r *row) bool { return covered(r) })
		t.held -= before - len(byName)
		return len(byName) == 0
	})
	for _, r := range rows {
		t.add(r)
	}
}

func (t *table) size() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.held
}

// find returns the rows of a namespace, or with nil of all, that have one of each list of keys.
func (t *table) find(namespace *string, conditions [][]uint64) []*row {
	found := slices.DeleteFunc(t.candidates(namespace, conditions), func(r *row) bool {
		lacks := func(keys []uint64) bool {
			return !slices.ContainsFunc(keys, func(key uint64) bool { _, has := slices.BinarySearch(r.keys, key); return has })
		}
		return (namespace != nil && r.namespace != *namespace) || slices.ContainsFunc(conditions, lacks)
	})
	slices.SortFunc(found, func(a, b *row) int { return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name)) })
	return slices.Compact(found)
}

// candidates takes the shortest way to a list that holds all that find must return.
func (t *table) candidates(namespace *string, conditions [][]uint64) (rows []*row) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	count := func(keys []uint64) (count int) {
		for _, key := range keys {
			count += len(t.byKey[key])
		}
		return count
	}
	if len(conditions) > 0 {
		best := slices.MinFunc(conditions, func(a, b []uint64) int { return count(a) - count(b) })
		if namespace == nil || count(best) < len(t.rows[*namespace]) {
			for _, key := range best {
				rows = append(rows, t.byKey[key]...)
			}
			return rows
		}
	}
	if namespace != nil {
		return slices.Collect(maps.Values(t.rows[*namespace]))
	}
	for _, byName := range t.rows {
		rows = slices.AppendSeq(rows, maps.Values(byName))
	}
	return rows
}
