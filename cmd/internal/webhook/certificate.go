package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"
)

// Polling sees the kubelet's swap of symbolic links as surely as a plain write.
const certificatePollInterval = time.Second

// certificate is the last valid key pair that its two files held.
type certificate struct {
	certFile, keyFile string
	certPEM, keyPEM   []byte
	current           atomic.Pointer[tls.Certificate]
}

func loadCertificate(certFile, keyFile string) (*certificate, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile}
	if _, err := c.reload(); err != nil {
		return nil, fmt.Errorf("loading the TLS certificate: %w", err)
	}
	return c, nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return c.current.Load(), nil
}

func (c *certificate) reload() (changed bool, err error) {
	certPEM, certErr := os.ReadFile(c.certFile)
	keyPEM, keyErr := os.ReadFile(c.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return false, err
	}
	if c.current.Load() != nil && bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
		return false, nil
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return false, err
	}
	c.certPEM, c.keyPEM = certPEM, keyPEM
	c.current.Store(&pair)
	return true, nil
}

// watch keeps the old pair for as long as the files hold no valid one, as when
// only one of them has been replaced yet.
func (c *certificate) watch(ctx context.Context, log *slog.Logger) {
	ticks := time.Tick(certificatePollInterval)
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		changed, err := c.reload()
		if changed {
			log.Info("certificate reloaded", "expires", c.current.Load().Leaf.NotAfter)
		} else if err != nil && !failing {
			log.Warn("keeping the old certificate", "error", err)
		}
		failing = err != nil
	}
}
