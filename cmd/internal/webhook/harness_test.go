package webhook

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"admitc.dev/admitc/compiler/runtime/bundle"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// labelling has a mutation for each pair of a name and CEL, which sets the label of that name on Pods.
func labelling(pairs ...string) *ir.Program {
	program := &ir.Program{}
	for i := 0; i < len(pairs); i += 2 {
		steps := []ir.Step{{Edits: []ir.Edit{{
			Op: ir.Set, Path: ir.Fields("metadata", "labels", pairs[i]), Value: ir.Value{Expr: &ir.Expr{Source: pairs[i+1]}},
		}}}}
		program.Mutations = append(program.Mutations, ir.Mutation{
			Name: pairs[i], Rules: []ir.Rule{{Kind: ir.Kind{Kind: "Pod"}, Create: steps, Update: steps}},
		})
	}
	return program
}

func podReview(namespace, object string) string {
	return fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "u-1", "kind": {"version": "v1", "kind": "Pod"}, "operation": "CREATE", "name": "web", "namespace": %q,
		"userInfo": {"username": "ann"}, "object": %s, "oldObject": null}}`, namespace, object)
}

var plainReview = podReview("shop", `{"metadata": {"labels": {}}}`)

// keyPair is a self-signed certificate for 127.0.0.1.
type keyPair struct{ cert, key []byte }

func newKeyPair(serial int64) keyPair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(serial), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour),
	}
	return keyPair{
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}),
	}
}

var firstPair, secondPair = newKeyPair(1), newKeyPair(2)

func newTransport() *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(firstPair.cert)
	roots.AppendCertsFromPEM(secondPair.cert)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
}

// output collects what a replica writes.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// replica is the whole command, run in this process.
type replica struct {
	address, metrics  string
	certFile, keyFile string
	stdout, stderr    output
	client            *http.Client
	terminate         func()
	status            func() int
}

func launch(t *testing.T, encoded []byte, flags ...string) *replica {
	folder := t.TempDir()
	r := &replica{
		certFile: write(t, filepath.Join(folder, "tls.crt"), firstPair.cert),
		keyFile:  write(t, filepath.Join(folder, "tls.key"), firstPair.key),
		client:   &http.Client{Transport: newTransport()},
	}
	args := append([]string{
		"--bundle", write(t, filepath.Join(folder, "bundle"), encoded), "--tls-cert-file", r.certFile, "--tls-key-file", r.keyFile,
		"--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0",
	}, flags...)
	ctx, cancel := context.WithCancel(t.Context())
	exited := make(chan int, 1)
	go func() { exited <- Main(ctx, args, &r.stdout, &r.stderr) }()
	r.terminate, r.status = cancel, sync.OnceValue(func() int { return <-exited })
	t.Cleanup(func() { r.status() })
	return r
}

var addresses = regexp.MustCompile(`"address":"([^"]+)"`)

func start(t *testing.T, program *ir.Program, flags ...string) *replica {
	t.Helper()
	r := launch(t, must(bundle.Encode(program)), flags...)
	eventually(t, "both ports", func() bool {
		found := addresses.FindAllStringSubmatch(r.stderr.String(), -1)
		if len(found) == 2 {
			r.metrics, r.address = found[0][1], found[1][1]
		}
		return len(found) == 2
	})
	return r
}

// reply has status 0 if there was no response.
type reply struct {
	status int
	body   string
	serial int64
}

func replyOf(response *http.Response, err error) reply {
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	r := reply{status: response.StatusCode, body: string(body)}
	if response.TLS != nil {
		r.serial = response.TLS.PeerCertificates[0].SerialNumber.Int64()
	}
	return r
}

func post(client *http.Client, url, body string) reply {
	return replyOf(client.Post(url, "application/json", strings.NewReader(body)))
}

func (r *replica) mutate(body string) reply {
	return post(r.client, "https://"+r.address+"/mutate", body)
}

func (r *replica) get(url string) reply { return replyOf(r.client.Get(url)) }

func (r *replica) ready() bool { return r.get("https://"+r.address+"/readyz").status == http.StatusOK }

// response is empty if the reply is no review.
func (r reply) response() *admissionv1.AdmissionResponse {
	review := admissionv1.AdmissionReview{Response: &admissionv1.AdmissionResponse{}}
	_ = json.Unmarshal([]byte(r.body), &review)
	return review.Response
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
