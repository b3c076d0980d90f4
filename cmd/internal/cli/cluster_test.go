package cli_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"admitc.dev/admitc/cmd/internal/cli"
)

func TestAuditSignsInWithOIDCAndOutlivesAContinueToken(t *testing.T) {
	const secret = `{"apiVersion": "v1", "kind": "SecretList", "metadata": {"continue": %q}, "items": [{"metadata": {"name": %q, "namespace": "a"}}]}`
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 4102444800}`)) + ".c2ln"
	replies := map[string]string{
		"/api":                  `{"kind": "APIVersions", "versions": ["v1"]}`,
		"/apis":                 `{"kind": "APIGroupList", "apiVersion": "v1", "groups": []}`,
		"/api/v1":               `{"kind": "APIResourceList", "groupVersion": "v1", "resources": [{"name": "secrets", "kind": "Secret", "namespaced": true, "verbs": ["list", "create"]}]}`,
		"/api/v1/secrets":       fmt.Sprintf(secret, "stale", "first"),
		"/api/v1/secrets-stale": `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Expired", "code": 410, "metadata": {"continue": "fresh"}}`,
		"/api/v1/secrets-fresh": fmt.Sprintf(secret, "", "second"),
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := strings.TrimSuffix(r.URL.Path+"-"+r.URL.Query().Get("continue"), "-")
		w.Header().Set("Content-Type", "application/json")
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
		} else if strings.HasSuffix(key, "stale") {
			w.WriteHeader(http.StatusGone)
		}
		_, _ = io.WriteString(w, replies[key])
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	err := os.WriteFile(kubeconfig, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
  clusters: [{name: a, cluster: {server: %q, insecure-skip-tls-verify: true}}],
  users: [{name: a, user: {auth-provider: {name: oidc, config: {idp-issuer-url: %[1]q, client-id: a, id-token: %q}}}}]}`, server.URL, token), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	policy := `{apiVersion: admitc.dev/v1, kind: Policy, metadata: {name: p}, spec: {severity: LOW, match: {kinds: [Secret]}, checks: [{require: "true", message: m}]}}`
	var out strings.Builder
	if status := cli.Run([]string{"audit", "-p", "-", "--cluster", "--kubeconfig", kubeconfig}, strings.NewReader(policy), &out, &out); status != 0 ||
		!strings.Contains(out.String(), "2 objects") {
		t.Errorf("exit %d: %s", status, &out)
	}
}
