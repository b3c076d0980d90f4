package webhook

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"admitc.dev/admitc/compiler/runtime/bundle"
)

func TestDecisionsReachTheAuditLogTheMetricsAndTheDecisionLog(t *testing.T) {
	program := labelling("same", `"x"`, "team", "object.metadata.labels[object.key]")
	digest := bundle.Digest(must(bundle.Encode(program)))
	r := start(t, program, "--decision-log")

	allowed := r.mutate(podReview("shop", `{"key": "k", "metadata": {"labels": {"k": "s3cret", "same": "x"}}}`)).response()
	got := fmt.Sprintln(allowed.UID, allowed.Allowed, string(allowed.Patch), allowed.AuditAnnotations)
	if want := `u-1 true [{"op":"add","path":"/metadata/labels/team","value":"s3cret"}] map[bundle:` + digest + " mutations:team]\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if same := r.mutate(podReview("shop", `{"key": "team", "metadata": {"labels": {"team": "a", "same": "x"}}}`)).response(); !same.Allowed || same.Patch != nil {
		t.Errorf("an object that needs nothing got %v", same)
	}
	denial := r.mutate(podReview("shop", `{"key": "s3cret"}`)).response()
	if denial.Allowed || denial.Patch != nil {
		t.Errorf("a failing mutation gave %v", denial)
	}
	wantAll(t, denial.Result.Message, "mutation team", "no such key")

	wantAll(t, r.get("http://"+r.metrics+"/metrics").body,
		`admitc_webhook_bundle_info{digest="`+digest+`"} 1`, `admitc_webhook_request_duration_seconds_count 3`,
		`requests_total{outcome="patched"} 1`, `requests_total{outcome="unchanged"} 1`, `requests_total{outcome="denied"} 1`,
		`changes_total{mutation="team"} 1`, `changes_total{mutation="same"} 0`, `errors_total{mutation="team"} 1`,
		`admitc_webhook_certificate_expiry_timestamp_seconds`)
	wantAll(t, r.stdout.String(), `"name":"web"`, `"user":"ann"`, `"mutations":["team"]`, `"failedMutation":"team"`)
	if logs := r.stdout.String() + r.stderr.String(); strings.Contains(logs, "s3cret") {
		t.Errorf("an object's content is in the logs:\n%s", logs)
	}
}

func TestWhatCannotBeServedStopsTheStart(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	good := must(bundle.Encode(labelling("a", `"x"`)))
	for want, c := range map[string]struct {
		encoded []byte
		flags   []string
		status  int
	}{
		"the bundle is corrupt":        {bytes.Replace(good, []byte("labels"), []byte("lapels"), 1), nil, 1},
		"needs a newer admitc-webhook": {bytes.Replace(good, []byte(`"format":1`), []byte(`"format":3`), 1), nil, 1},
		"mutation a: invalid CEL":      {must(bundle.Encode(labelling("a", "future()"))), nil, 1},
		"needs --kubeconfig":           {must(bundle.Encode(labelling("a", "namespaceObject.metadata.name"))), nil, 1},
		"loading the TLS certificate":  {good, []string{"--tls-key-file", "missing"}, 1},
		"--listen is required":         {good, []string{"--listen="}, 2},
	} {
		r := launch(t, c.encoded, c.flags...)
		if status := r.status(); status != c.status || strings.Contains(r.stderr.String(), "serving") {
			t.Errorf("%s: exit status %d, want %d before any port is open", want, status, c.status)
		}
		wantAll(t, r.stderr.String(), want)
	}
}

// service sends new connections to its endpoints by turns, and like kube-proxy
// leaves established ones where they are.
type service struct {
	endpoints atomic.Pointer[[]*replica]
	turn      atomic.Int64
}

func (s *service) route(to ...*replica) { s.endpoints.Store(&to) }

func (s *service) client(keepAlive bool) *http.Client {
	transport := newTransport()
	transport.DisableKeepAlives = !keepAlive
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		endpoints := *s.endpoints.Load()
		return new(net.Dialer).DialContext(ctx, network, endpoints[int(s.turn.Add(1))%len(endpoints)].address)
	}
	return &http.Client{Transport: transport}
}

func TestARotationAndARolloutUnderLoadFailNoRequest(t *testing.T) {
	const patch = `[{"op":"add","path":"/metadata/labels/a","value":%[1]q},{"op":"add","path":"/metadata/labels/b","value":%[1]q}]`
	startWith := func(value string) *replica { return start(t, labelling("a", value, "b", value), "--shutdown-delay=1s") }
	replicas := []*replica{startWith(`"old"`), startWith(`"old"`)}
	var front service
	front.route(replicas[0], replicas[1])

	var old, fresh, rotated atomic.Int64
	var clients sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer clients.Wait()
	defer stop()
	for i := range 4 {
		clients.Go(func() {
			for client := front.client(i > 0); ctx.Err() == nil; {
				reply := post(client, "https://127.0.0.1/mutate", plainReview)
				switch string(reply.response().Patch) {
				case fmt.Sprintf(patch, "old"):
					old.Add(1)
				case fmt.Sprintf(patch, "new"):
					fresh.Add(1)
				default:
					t.Errorf("a request got %+v", reply)
					return
				}
				if reply.serial == 2 {
					rotated.Add(1)
				}
			}
		})
	}

	for _, r := range replicas {
		write(t, r.certFile, secondPair.cert)
	}
	eventually(t, "half a key pair to be seen", func() bool { return strings.Contains(replicas[0].stderr.String(), "keeping the old") })
	for _, r := range replicas {
		write(t, r.keyFile, secondPair.key)
	}
	eventually(t, "the new certificate", func() bool { return rotated.Load() > 0 })

	for i, leaving := range replicas {
		replicas[i] = startWith(`"new"`)
		leaving.terminate()
		eventually(t, "the old replica to be unready", func() bool { return !leaving.ready() })
		front.route(replicas[0], replicas[1])
		if status := leaving.status(); status != 0 {
			t.Errorf("exit status %d:\n%s", status, leaving.stderr.String())
		}
	}
	if old.Load() == 0 || fresh.Load() == 0 {
		t.Error("one of the bundles answered nothing")
	}
	t.Logf("%d responses from the old bundle, %d from the new", old.Load(), fresh.Load())
}

func TestShutdownFinishesTheRequestsInFlight(t *testing.T) {
	r := start(t, labelling("a", `"x"`))
	body, rest := io.Pipe()
	begun, replies := make(chan struct{}), make(chan reply)
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { close(begun) }})
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, "https://"+r.address+"/mutate", body))
	request.Header.Set("Expect", "100-continue")
	go func() { replies <- replyOf(r.client.Do(request)) }()

	<-begun
	r.terminate()
	eventually(t, "the port to close", func() bool { return r.get("https://"+r.address+"/healthz").status == 0 })
	must(io.WriteString(rest, plainReview))
	rest.Close()
	if reply := <-replies; !reply.response().Allowed || r.status() != 0 {
		t.Errorf("got %+v and exit status %d", reply, r.status())
	}
}

func TestNamespacesComeFromTheCacheAndThenFromTheServer(t *testing.T) {
	const namespace = `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %q, "labels": {"source": %q}}}`
	mayList := make(chan struct{})
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch name := strings.TrimPrefix(r.URL.Path, "/api/v1/namespaces"); {
		case name == "/broken" || r.URL.Query().Has("sendInitialEvents"):
			w.WriteHeader(http.StatusInternalServerError)
		case name != "":
			fmt.Fprintf(w, namespace, name[1:], "get")
		case r.URL.Query().Has("watch"):
			<-r.Context().Done()
		default:
			<-mayList
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "NamespaceList", "items": [`+namespace+`]}`, "shop", "list")
		}
	}))
	t.Cleanup(api.Close)
	kubeconfig := write(t, filepath.Join(t.TempDir(), "kubeconfig"), fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", api.URL))
	r := start(t, labelling("a", "namespaceObject.metadata.labels.source"), "--kubeconfig", kubeconfig)

	if r.ready() || r.get("https://"+r.address+"/healthz").status != http.StatusOK {
		t.Error("before the list, the webhook should be alive and not ready")
	}
	close(mayList)
	eventually(t, "readiness", r.ready)
	wantAll(t, string(r.mutate(podReview("shop", "{}")).response().Patch), `"list"`)
	wantAll(t, string(r.mutate(podReview("newer", "{}")).response().Patch), `"get"`)
	if reply := r.mutate(podReview("broken", "{}")); reply.status != http.StatusServiceUnavailable {
		t.Errorf("an unreadable namespace should be left to the failure policy, but gave %+v", reply)
	}
}
