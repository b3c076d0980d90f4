package provider

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/util/cert"
	clocktesting "k8s.io/utils/clock/testing"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// serve starts a provider on loopback, with a certificate of its own.
func serve(t *testing.T, name string, handler http.HandlerFunc) ir.Provider {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{freshCertificate(t)}, ClientAuth: tls.RequestClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.TLS.Certificates[0].Certificate[1]})
	return ir.Provider{Name: name, URL: server.URL, CABundle: string(authority), TimeoutSeconds: 30}
}

func freshCertificate(t *testing.T) tls.Certificate {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		t.Fatal(err)
	}
	return pair
}

// upperCaser answers each key in upper case, except "nobody", and records its calls.
type upperCaser struct {
	mu    sync.Mutex
	calls [][]string
}

func (u *upperCaser) handle(w http.ResponseWriter, r *http.Request) {
	var asked providerRequest
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.calls = append(u.calls, asked.Request.Keys)
	var items []item
	for _, key := range asked.Request.Keys {
		if items = append(items, item{Key: key, Value: strings.ToUpper(key)}); key == "nobody" {
			items[len(items)-1].Error = "unknown"
		}
	}
	encoded, _ := json.Marshal(items)
	_, _ = fmt.Fprintf(w, `{"response": {"idempotent": true, "items": %s}}`, encoded)
}

func newClient(t *testing.T, providers ...ir.Provider) *Client {
	t.Helper()
	client, err := New(providers, nil)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// outcomes gives each key's value, or its error after "!".
func outcomes(ctx context.Context, t *testing.T, client *Client, provider string, keys ...string) map[string]string {
	t.Helper()
	answers, err := client.Resolve(ctx, provider, keys)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for key, answer := range answers {
		if got[key] = answer.Value; answer.Err != nil {
			got[key] = "!" + answer.Err.Error()
		}
	}
	return got
}

func TestRequestIsInGatekeepersProtocolAndShowsOurCertificate(t *testing.T) {
	seen := make(chan string, 1)
	provider := serve(t, "p", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprintln(r.Method, r.Header.Get("Content-Type"), len(r.TLS.PeerCertificates) > 0, string(body))
	})
	ours := freshCertificate(t)
	client, err := New([]ir.Provider{provider}, func() *tls.Certificate { return &ours })
	if err != nil {
		t.Fatal(err)
	}
	outcomes(t.Context(), t, client, "p", "a", "b")
	const want = `POST application/json true {"apiVersion":"externaldata.gatekeeper.sh/v1beta1","kind":"ProviderRequest","request":{"keys":["a","b"]}}` + "\n"
	if got := <-seen; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestValuesAreCachedForAWhileAndFailuresAreNot(t *testing.T) {
	var provider upperCaser
	client, clock := newClient(t, serve(t, "p", provider.handle)), clocktesting.NewFakeClock(time.Now())
	client.values = cache.NewLRUExpireCacheWithClock(cacheEntries, clock)

	outcomes(t.Context(), t, client, "p", "a", "nobody")
	got := outcomes(t.Context(), t, client, "p", "a", "b", "nobody")
	outcomes(t.Context(), t, client, "p", "a", "b")
	clock.Step(cacheLifetime + time.Second)
	outcomes(t.Context(), t, client, "p", "a")

	if diff := cmp.Diff(map[string]string{"a": "A", "b": "B", "nobody": "!unknown"}, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([][]string{{"a", "nobody"}, {"b", "nobody"}, {"a"}}, provider.calls); diff != "" {
		t.Error(diff)
	}
}

func TestCacheIsBounded(t *testing.T) {
	client := newClient(t, serve(t, "p", new(upperCaser).handle))
	outcomes(t.Context(), t, client, "p", strings.Repeat("x", maxCachedBytes))
	if held := len(client.values.Keys()); held != 0 {
		t.Errorf("a large value was cached")
	}
	keys := make([]string, cacheEntries+100)
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	if got := outcomes(t.Context(), t, client, "p", keys...); len(got) != len(keys) || len(client.values.Keys()) != cacheEntries {
		t.Errorf("%d answers and %d cached, want %d and %d", len(got), len(client.values.Keys()), len(keys), cacheEntries)
	}
}

func TestBadRepliesAreFailures(t *testing.T) {
	const good = `{"response": {"idempotent": true, "items": [{"key": "a", "value": "A"}]}}`
	cases := map[string]struct {
		status int
		body   string
	}{
		"not marked idempotent": {200, `{"response": {"items": [{"key": "a", "value": "A"}]}}`},
		"system error: no LDAP": {500, `{"response": {"systemError": "no LDAP"}}`},
		"HTTP status 503":       {503, good},
		"HTTP status 307":       {307, good},
		"invalid character":     {200, `<html>`},
		"unexpected end":        {200, `{"response": {`},
		"cannot unmarshal":      {200, `{"response": {"idempotent": true, "items": {"a": "A"}}}`},
		`it has no "response"`:  {200, `{}`},
		"lacks the key":         {200, `{"response": {"idempotent": true, "items": [{"key": "b", "value": "B"}]}}`},
		"not a string":          {200, `{"response": {"idempotent": true, "items": [{"key": "a", "value": 7}]}}`},
		"larger than 4 MiB":     {200, good + strings.Repeat(" ", maxResponseBytes)},
	}
	provider := serve(t, "p", func(w http.ResponseWriter, r *http.Request) {
		reply := cases[strings.TrimPrefix(r.URL.Path, "/")]
		w.Header().Set("Location", "/lacks the key")
		w.WriteHeader(reply.status)
		_, _ = io.WriteString(w, reply.body)
	})
	for want := range cases {
		asked := provider
		asked.URL += "/" + want
		client := newClient(t, asked)
		if got := outcomes(t.Context(), t, client, "p", "a")["a"]; !strings.HasPrefix(got, "!") || !strings.Contains(got, want) {
			t.Errorf("got %q, want a failure with %q", got, want)
		}
		if len(client.values.Keys()) > 0 {
			t.Errorf("%s: something was cached", want)
		}
	}
}

func TestSlowProviderIsGivenUpOn(t *testing.T) {
	provider := serve(t, "p", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"response": `)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	provider.TimeoutSeconds = 1
	if got := outcomes(t.Context(), t, newClient(t, provider), "p", "a")["a"]; got != "!no response within 1s" {
		t.Errorf("at the Provider's timeout: got %q", got)
	}
	provider.TimeoutSeconds = 3600
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if got := outcomes(ctx, t, newClient(t, provider), "p", "a")["a"]; !strings.HasPrefix(got, "!no response within") {
		t.Errorf("at the request's deadline: got %q", got)
	}
}

// endsOnHangUp is a provider that ends its half-written reply cleanly once the caller gives up.
type endsOnHangUp struct{}

func (endsOnHangUp) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"response": `))}, nil
}

func TestReplyCutShortByTheDeadlineIsATimeout(t *testing.T) {
	slow := endpoint{url: "https://127.0.0.1", timeout: 100 * time.Millisecond, client: &http.Client{Transport: endsOnHangUp{}}}
	if _, err := slow.ask(t.Context(), []string{"a"}); err == nil || err.Error() != "no response within 100ms" {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheProvidersOwnCAIsTrusted(t *testing.T) {
	var impostor upperCaser
	honest, other := serve(t, "honest", new(upperCaser).handle), serve(t, "other", impostor.handle)
	other.CABundle = honest.CABundle
	client := newClient(t, honest, other)
	if got := outcomes(t.Context(), t, client, "honest", "a")["a"]; got != "A" {
		t.Errorf("under its own CA: got %q", got)
	}
	if got := outcomes(t.Context(), t, client, "other", "a")["a"]; !strings.Contains(got, "unknown authority") || len(impostor.calls) > 0 {
		t.Errorf("under another CA: got %q after %d calls", got, len(impostor.calls))
	}
	other.CABundle = "not PEM"
	if _, err := New([]ir.Provider{other}, nil); err == nil {
		t.Error("a CA bundle without a certificate was accepted")
	}
}
