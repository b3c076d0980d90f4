// Package provider asks external data providers for values, in Gatekeeper's protocol.
package provider

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

const (
	// cacheEntries and maxCachedBytes, for a key with its value, bound the cache to 16 MiB.
	cacheEntries   = 8192
	maxCachedBytes = 2048
	cacheLifetime  = time.Minute

	idleConnections = 16
	idleTimeout     = 90 * time.Second
)

// Client asks the providers of one program. It is safe for concurrent use.
type Client struct {
	endpoints map[string]*endpoint
	values    *cache.LRUExpireCache
}

type cacheKey struct{ provider, key string }

// New returns a client that trusts, for each provider, only that provider's CA.
// Certificate, which may be nil, gives the one to show where a provider asks for it.
func New(providers []ir.Provider, certificate func() *tls.Certificate) (*Client, error) {
	client := &Client{endpoints: map[string]*endpoint{}, values: cache.NewLRUExpireCache(cacheEntries)}
	for _, p := range providers {
		config := &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: x509.NewCertPool()}
		if !config.RootCAs.AppendCertsFromPEM([]byte(p.CABundle)) {
			return nil, fmt.Errorf("provider %s: its CA bundle holds no certificate", p.Name)
		}
		if certificate != nil {
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate(), nil }
		}
		client.endpoints[p.Name] = &endpoint{
			url:     p.URL,
			timeout: time.Duration(p.TimeoutSeconds) * time.Second,
			client: &http.Client{
				Transport: &http.Transport{TLSClientConfig: config, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: idleTimeout},
				// Keys may be user names. They go to the Provider's address and nowhere else.
				CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			},
		}
	}
	return client, nil
}

// Resolve is an eval.Resolver. It makes at most one call, for the keys that the
// cache lacks. If that fails, the keys that it has keep their values.
func (c *Client) Resolve(ctx context.Context, provider string, keys []string) (map[string]eval.Answer, error) {
	to, known := c.endpoints[provider]
	if !known {
		return nil, errors.New("there is no such provider")
	}
	answers := make(map[string]eval.Answer, len(keys))
	var missing []string
	for _, key := range keys {
		cached, _ := c.values.Get(cacheKey{provider, key})
		if value, ok := cached.(string); ok {
			answers[key] = eval.Answer{Value: value}
		} else {
			missing = append(missing, key)
		}
	}
	if len(missing) == 0 {
		return answers, nil
	}
	fetched, err := to.ask(ctx, missing)
	for _, key := range missing {
		answer, answered := fetched[key]
		switch {
		case err != nil:
			answer.Err = err
		case !answered:
			answer.Err = errors.New("the response lacks the key")
		case answer.Err == nil && len(key)+len(answer.Value) <= maxCachedBytes:
			// The key may be a part of a review, all of which it would keep in memory.
			c.values.Add(cacheKey{provider, strings.Clone(key)}, answer.Value, cacheLifetime)
		}
		answers[key] = answer
	}
	return answers, nil
}
