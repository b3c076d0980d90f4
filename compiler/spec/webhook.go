package spec

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"admitc.dev/admitc/compiler/diag"
)

// Webhook describes the runtime that serves mutations.
type Webhook struct {
	Pos            diag.Pos
	Namespace      Text `spec:"namespace"`
	FailurePolicy  Text `spec:"failurePolicy" enum:"Fail,Ignore"`
	TimeoutSeconds *int `spec:"timeoutSeconds"`
	// URL names a runtime outside the cluster. The fields after CABundle then have no effect.
	URL Text `spec:"url"`
	// CABundle signs the certificate at URL, or the one in TLSSecret.
	CABundle Text `spec:"caBundle"`

	// TLSSecret names an existing Secret, to be used in place of cert-manager.
	TLSSecret         Text         `spec:"tlsSecret"`
	CreateNamespace   *bool        `spec:"createNamespace"`
	Image             Text         `spec:"image"`
	ImagePullSecrets  []Text       `spec:"imagePullSecrets"`
	Replicas          *int         `spec:"replicas"`
	Autoscaling       *Autoscaling `spec:"autoscaling"`
	CPU               Text         `spec:"cpu"`
	Memory            Text         `spec:"memory"`
	PriorityClassName Text         `spec:"priorityClassName"`
	DecisionLog       bool         `spec:"decisionLog"`
}

// Autoscaling adds replicas to the runtime as its CPU use grows.
type Autoscaling struct {
	Pos                  diag.Pos
	MaxReplicas          int  `spec:"maxReplicas,required"`
	TargetCPUUtilization *int `spec:"targetCPUUtilization"`
}

const defaultReplicas = 2

// MinReplicas returns the number of replicas, before any autoscaling.
func (w *Webhook) MinReplicas() int {
	if w.Replicas == nil {
		return defaultReplicas
	}
	return *w.Replicas
}

// Check returns what an API server would refuse, or what could not work.
func (w *Webhook) Check() diag.List {
	var found diag.List
	text := func(field string, text Text, check func(string) error) {
		if text.Given() {
			if err := check(text.Value); err != nil {
				found.Errorf(diag.Spec, text.Pos, "webhook.%s %v", field, err)
			}
		}
	}
	number := func(field string, pos diag.Pos, value *int, least, most int) {
		if value != nil && (*value < least || *value > most) {
			found.Errorf(diag.Spec, pos, "webhook.%s must be from %d to %d, not %d", field, least, most, *value)
		}
	}
	text("namespace", w.Namespace, checkNamespaceName)
	text("url", w.URL, checkBaseURL)
	text("caBundle", w.CABundle, checkCertificates)
	text("tlsSecret", w.TLSSecret, checkObjectName)
	text("image", w.Image, checkImageName)
	text("cpu", w.CPU, checkQuantityFrom("1m"))
	text("memory", w.Memory, checkQuantityFrom("64Mi"))
	text("priorityClassName", w.PriorityClassName, checkObjectName)
	for _, secret := range w.ImagePullSecrets {
		text("imagePullSecrets", secret, checkObjectName)
	}
	const mostReplicas = 1000
	number("timeoutSeconds", w.Pos, w.TimeoutSeconds, 1, 30)
	number("replicas", w.Pos, w.Replicas, 1, mostReplicas)
	if a := w.Autoscaling; a != nil {
		number("autoscaling.maxReplicas", a.Pos, &a.MaxReplicas, w.MinReplicas(), mostReplicas)
		number("autoscaling.targetCPUUtilization", a.Pos, a.TargetCPUUtilization, 1, 1000)
	}
	switch {
	case w.URL.Given():
	case w.TLSSecret.Given() && !w.CABundle.Given():
		found.Errorf(diag.Spec, w.TLSSecret.Pos, "webhook.tlsSecret needs webhook.caBundle, the CA that signed its certificate")
	case w.CABundle.Given() && !w.TLSSecret.Given():
		found.Errorf(diag.Spec, w.CABundle.Pos, "webhook.caBundle needs webhook.url or webhook.tlsSecret; otherwise cert-manager supplies the CA")
	}
	return found
}

func checkNamespaceName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return errors.New("must be up to 63 lower-case letters, digits and dashes")
	}
	return nil
}

func checkObjectName(name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return errors.New("must be up to 253 lower-case letters, digits, dashes and dots")
	}
	return nil
}

func checkImageName(image string) error {
	if image == "" || strings.ContainsAny(image, " \t\r\n") || strings.Contains(image, "://") {
		return errors.New("must be an image reference, such as example.org/name:1")
	}
	return nil
}

func checkQuantityFrom(least string) func(string) error {
	return func(text string) error {
		if quantity, err := resource.ParseQuantity(text); err != nil || quantity.Cmp(resource.MustParse(least)) < 0 {
			return errors.New("must be a quantity of at least " + least)
		}
		return nil
	}
}

func checkBaseURL(text string) error {
	base, err := url.Parse(text)
	switch {
	case err != nil || base.Scheme != "https" || base.Host == "":
		return errors.New("must be a URL such as https://HOST:PORT")
	case base.User != nil || strings.ContainsAny(text, "?#"):
		return errors.New("cannot have a user, a query or a fragment")
	case strings.HasSuffix(strings.TrimRight(base.Path, "/"), "/mutate"):
		return errors.New("is a base, to which /mutate is added: leave that out")
	}
	return nil
}

func checkCertificates(text string) error {
	block, rest := pem.Decode([]byte(text))
	if block == nil {
		return errors.New("must be PEM, from -----BEGIN CERTIFICATE----- on, and not encoded in base64 again")
	}
	for ; block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			return errors.New("is published, so it must hold certificates only, but it has a block of type " + block.Type)
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return errors.New("has a damaged certificate: " + err.Error())
		}
	}
	return nil
}
