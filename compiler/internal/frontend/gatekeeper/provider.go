package gatekeeper

import (
	"crypto/x509"
	"encoding/base64"
	"net/url"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// defaultTimeoutSeconds is Gatekeeper's, for a Provider that states none.
const defaultTimeoutSeconds = 5

type providerSpec struct {
	Pos      diag.Pos
	URL      spec.Text `spec:"url,required"`
	CABundle spec.Text `spec:"caBundle,required"`
	Timeout  int       `spec:"timeout"`
}

func (t *translator) provider(doc document) {
	var source providerSpec
	if !t.decode(doc, &source) {
		return
	}
	if address, err := url.Parse(source.URL.Value); err != nil || address.Scheme != "https" || address.Host == "" {
		t.diags.Errorf(diag.Spec, source.URL.Pos, "a Provider's url must start with https:// and name a host")
	}
	pem, err := base64.StdEncoding.DecodeString(source.CABundle.Value)
	if err != nil || !x509.NewCertPool().AppendCertsFromPEM(pem) {
		t.diags.Errorf(diag.Spec, source.CABundle.Pos, "a Provider's caBundle must be PEM certificates, encoded in base64")
	}
	switch {
	case source.Timeout < 0:
		t.diags.Errorf(diag.Spec, source.Pos, "a Provider's timeout is a number of seconds, and cannot be negative")
	case source.Timeout == 0:
		source.Timeout = defaultTimeoutSeconds
	}
	t.providers = append(t.providers, spec.Provider{
		Name: doc.Name(), URL: source.URL.Value, CABundle: string(pem), TimeoutSeconds: source.Timeout,
	})
}
