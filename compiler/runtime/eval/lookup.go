package eval

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Resolver asks one provider for a batch of keys, which are sorted and distinct.
// An error, like a key that is left out, is a failure of the lookups concerned.
// Calls for different providers run side by side.
type Resolver func(ctx context.Context, provider string, keys []string) (map[string]Answer, error)

// Answer is what a provider says about one key.
type Answer struct {
	Value string
	Err   error
}

type question struct{ provider, key string }

// maxRounds bounds a chain of lookups whose keys come from earlier answers.
const maxRounds = 8

// errNoAnswer makes a step leave its item alone.
var errNoAnswer = errors.New("the provider gave no value")

// fetchAnswers rehearses the pass on a copy to learn its keys, and fetches them.
// Unless one lookup feeds another, each provider is called once.
func (p *plan) fetchAnswers() {
	if p.request.Resolve == nil {
		return
	}
	p.answers = map[question]Answer{}
	defer func() { p.wanted = nil }()
	for range maxRounds {
		p.wanted = map[string][]string{}
		reserved := p.reserved
		// A failure here may come from a missing answer. A real one will recur.
		_ = p.newPass(p.cloneObject(p.request.Object), nil).runAll()
		if !p.reserve(reserved-p.reserved+p.wantedBytes()) || len(p.wanted) == 0 {
			return
		}
		p.fetchWanted()
	}
}

// wantedBytes allows for each key in a request, with JSON's escapes, in a response and in the answers.
func (p *plan) wantedBytes() (bytes int) {
	for _, keys := range p.wanted {
		for _, key := range keys {
			bytes += 512 + 16*len(key)
		}
	}
	return bytes
}

func (p *plan) fetchWanted() {
	providers := slices.Collect(maps.Keys(p.wanted))
	answers, errs := make([]map[string]Answer, len(providers)), make([]error, len(providers))
	var calls sync.WaitGroup
	for i, provider := range providers {
		keys := slices.Compact(slices.Sorted(slices.Values(p.wanted[provider])))
		calls.Go(func() { answers[i], errs[i] = p.resolve(provider, keys) })
	}
	calls.Wait()
	for i, provider := range providers {
		for _, key := range p.wanted[provider] {
			answer, ok := answers[i][key]
			if errs[i] != nil {
				answer.Err = errs[i]
			} else if !ok {
				answer.Err = errors.New("the response lacks the key")
			}
			p.answers[question{provider, key}] = answer
		}
	}
}

// resolve runs in a goroutine of its own, where the caller could not catch a panic.
func (p *plan) resolve(provider string, keys []string) (_ map[string]Answer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return p.request.Resolve(p.ctx, provider, keys)
}

// lacksAnswer tries every lookup that the edits would write, before the first of
// them does. So a rehearsal learns all keys, and an item is edited whole or not at all.
func (t *task) lacksAnswer() (lacks bool) {
	for i := range t.step.Edits {
		edit := &t.step.Edits[i]
		if edit.Op == ir.Default && !t.hasAbsentTarget(edit) {
			continue
		}
		edit.Value.Walk(func(part ir.Value) {
			if part.Lookup != nil {
				_, err := t.lookup(part.Lookup)
				lacks = lacks || errors.Is(err, errNoAnswer)
			}
		})
	}
	return lacks
}

// hasAbsentTarget leaves failures for the edit itself to report.
func (t *task) hasAbsentTarget(edit *ir.Edit) bool {
	path, err := t.withConstantKeys(edit.Path)
	if err != nil {
		return false
	}
	targets, _ := t.reach(nil, t.item, path)
	return slices.ContainsFunc(targets, func(target *location) bool { return target.value == nil })
}

func (t *task) lookup(lookup *ir.Lookup) (any, error) {
	computed, err := t.compute(&lookup.Key)
	if err != nil {
		return nil, err
	}
	key, ok := computed.(string)
	if !ok {
		return nil, fmt.Errorf("the key for provider %s is %s, not a string", lookup.Provider, shapeOf(computed))
	}
	plan := t.pass.plan
	answer, known := plan.answers[question{lookup.Provider, key}]
	switch {
	case !known && plan.wanted != nil:
		plan.wanted[lookup.Provider] = append(plan.wanted[lookup.Provider], key)
		return nil, errNoAnswer
	case !known && plan.request.Resolve == nil:
		answer.Err = errors.New("external data is not available")
	case !known:
		answer.Err = fmt.Errorf("more than %d lookups depend on each other", maxRounds)
	}
	switch {
	case answer.Err == nil:
		return answer.Value, nil
	case lookup.OnFailure == ir.LookupIgnore:
		return nil, errNoAnswer
	case lookup.OnFailure == ir.LookupUseDefault:
		return lookup.Default, nil
	}
	return nil, fmt.Errorf("provider %s gave no value for %q: %w", lookup.Provider, key, answer.Err)
}

func (s *scope) lookup(lookup *ir.Lookup) (any, error) {
	return nil, fmt.Errorf("a policy cannot ask provider %s", lookup.Provider)
}
