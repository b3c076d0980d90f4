package webhook

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

func (d *deployment) servingSecret() string { return d.name + "-tls" }

// fields is the spec of a cert-manager object. Its module is too large to import for two types.
type fields = map[string]any

func (d *deployment) usesCertManager() bool { return !d.URL.Given() && !d.TLSSecret.Given() }

// certificates has cert-manager keep a long-lived CA, and sign the serving
// certificate with it. A renewal then leaves the API server's trust as it is, so
// no request falls between the injection of a CA and a Pod's reload.
func (d *deployment) certificates() []runtime.Object {
	if !d.usesCertManager() {
		return nil
	}
	name, caName, selfSignedName := d.name, d.name+"-ca", d.name+"-self-signed"
	return []runtime.Object{
		d.certManager("Issuer", selfSignedName, fields{"selfSigned": fields{}}),
		d.certManager("Certificate", caName, fields{
			"isCA": true, "commonName": caName, "secretName": caName, "duration": "87600h0m0s",
			// With the same key, a renewed CA still vouches for what the old one signed.
			"privateKey": fields{"algorithm": "ECDSA", "rotationPolicy": "Never"},
			"issuerRef":  fields{"kind": "Issuer", "name": selfSignedName},
		}),
		d.certManager("Issuer", caName, fields{"ca": fields{"secretName": caName}}),
		d.certManager("Certificate", name, fields{
			"secretName":     d.servingSecret(),
			"secretTemplate": fields{"annotations": fields{"cert-manager.io/allow-direct-injection": "true"}},
			// The wildcard covers the Service under a kustomize namePrefix. Nothing else trusts this CA.
			"dnsNames": []any{name + "." + d.namespace + ".svc", "*." + d.namespace + ".svc"},
			// Providers of external data see it as a client certificate.
			"usages":     []any{"digital signature", "server auth", "client auth"},
			"privateKey": fields{"algorithm": "ECDSA", "rotationPolicy": "Always"},
			"issuerRef":  fields{"kind": "Issuer", "name": caName},
		}),
	}
}

func (d *deployment) certManager(kind, name string, spec fields) runtime.Object {
	return &unstructured.Unstructured{Object: fields{
		"apiVersion": "cert-manager.io/v1", "kind": kind,
		"metadata": fields{"name": name, "namespace": d.namespace},
		"spec":     spec,
	}}
}
