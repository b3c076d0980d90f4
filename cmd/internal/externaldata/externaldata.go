// Package externaldata stands in for providers where there is no cluster.
package externaldata

import (
	"context"
	"errors"
	"fmt"
	"os"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/spec"
)

// Usage describes the flag --external-data, which names a file for Read.
const Usage = "read the values of providers from this YAML `FILE`: {PROVIDER: {KEY: VALUE}}"

// Read returns a resolver that answers from a file. A key that the file lacks is
// a failure of the provider, so the lookup's failure policy applies. Without a
// file every lookup fails so.
func Read(file string) (eval.Resolver, error) {
	if file == "" {
		return func(context.Context, string, []string) (map[string]eval.Answer, error) {
			return nil, errors.New("providers are not asked offline; give their values with --external-data FILE")
		}, nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	documents, problems := spec.Documents(spec.Source{Name: file, Content: content})
	var values map[string]map[string]string
	if len(documents) == 1 {
		problems = append(problems, documents[0].DecodeNode(documents[0].Node, "external data", &values)...)
	}
	if problems.HasErrors() {
		return nil, fmt.Errorf("%s: %s", problems[0].Pos, problems[0].Message)
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("%s: external data is one document, {PROVIDER: {KEY: VALUE}}", file)
	}
	return func(_ context.Context, provider string, keys []string) (map[string]eval.Answer, error) {
		answers := make(map[string]eval.Answer, len(keys))
		for _, key := range keys {
			if value, ok := values[provider][key]; ok {
				answers[key] = eval.Answer{Value: value}
			} else {
				answers[key] = eval.Answer{Err: fmt.Errorf("%s lacks the key", file)}
			}
		}
		return answers, nil
	}, nil
}
