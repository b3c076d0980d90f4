package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"admitc.dev/admitc/cmd/internal/webhook/provider"
	"admitc.dev/admitc/compiler/runtime/bundle"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// server is the process: its listeners, its probes and its life cycle.
type server struct {
	options
	log         *slog.Logger
	certificate *certificate
	reviewer    *reviewer
	draining    atomic.Bool
}

// newServer does all that can fail before a port is open, so that a bad bundle
// never becomes ready.
func newServer(o options, log *slog.Logger, decisions io.Writer) (*server, error) {
	s := &server{options: o, log: log}
	data, err := os.ReadFile(o.bundle)
	if err != nil {
		return nil, fmt.Errorf("reading the bundle: %w", err)
	}
	program, digest, err := bundle.Decode(data)
	if err == nil {
		s.reviewer, err = newReviewer(program, digest, log)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.bundle, err)
	}
	if s.certificate, err = loadCertificate(o.certFile, o.keyFile); err != nil {
		return nil, err
	}
	s.reviewer.metrics.watchExpiry(s.certificate)
	if err := s.reachCluster(program); err != nil {
		return nil, err
	}
	providers, err := provider.New(program.Providers, s.certificate.current.Load)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.bundle, err)
	}
	s.reviewer.resolve = providers.Resolve
	if o.decisionLog {
		s.reviewer.decisions = slog.New(slog.NewJSONHandler(decisions, nil))
	}
	return s, nil
}

// reachCluster prepares what the bundle reads from the API server. Most bundles read nothing.
func (s *server) reachCluster(program *ir.Program) error {
	v, sources := s.reviewer, program.Sources()
	var need string
	switch {
	case v.evaluator.ReadsNamespaces():
		need = "reads namespaces"
	case len(sources) > 0:
		need = "reads other objects"
	case program.Uses(ir.VarAuthorizer):
		need = "asks the authorizer"
	default:
		return nil
	}
	cluster, err := connect(s.kubeconfig)
	if err != nil {
		return fmt.Errorf("the bundle %s: %w", need, err)
	}
	v.authorize = cluster.authorize
	if len(sources) > 0 {
		if v.inventory, err = newInventory(sources, cluster); err != nil {
			return err
		}
		v.metrics.watchInventory(v.inventory)
	}
	if v.evaluator.ReadsNamespaces() {
		v.namespaces, err = newNamespaces(cluster)
	}
	return err
}

func (s *server) run(ctx context.Context) error {
	// The watchers outlive ctx, because requests are still served while draining.
	var watchers sync.WaitGroup
	defer watchers.Wait()
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	watchers.Go(func() { s.certificate.watch(serving, s.log) })
	if namespaces := s.reviewer.namespaces; namespaces != nil {
		watchers.Go(func() { namespaces.watch(serving, s.log) })
	}

	if inventory := s.reviewer.inventory; inventory != nil {
		watchers.Go(func() { inventory.watch(serving, s.log) })
	}
	failed := make(chan error, 2)
	if s.metricsListen != "" {
		metrics := s.newHTTPServer(s.reviewer.metrics.handler())
		defer metrics.Close()
		if err := s.start(metrics, "metrics", s.metricsListen, failed); err != nil {
			return err
		}
	}
	admission := s.newHTTPServer(s.routes())
	defer admission.Close()
	admission.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: s.certificate.get}
	if err := s.start(admission, "admission", s.listen, failed); err != nil {
		return err
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return s.drain(serving, admission)
	}
}

func (s *server) newHTTPServer(handler http.Handler) *http.Server {
	// Over HTTP/2, requests that wait for memory would fill a connection's window, and stall the one that has it.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Server{
		Protocols:         &protocols,
		Handler:           handler,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: maxHeaderTime,
		ReadTimeout:       maxRequestTime,
		WriteTimeout:      2 * maxRequestTime,
		IdleTimeout:       maxIdleTime,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
}

func (s *server) start(httpServer *http.Server, role, address string, failed chan<- error) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("serving %s: %w", role, err)
	}
	s.log.Info("serving "+role, "address", listener.Addr().String(), "bundle", s.reviewer.digest)
	go func() {
		if httpServer.TLSConfig != nil {
			failed <- httpServer.ServeTLS(listener, "", "")
		} else {
			failed <- httpServer.Serve(listener)
		}
	}()
	return nil
}

// drain goes on serving until clients have learnt that this replica is leaving,
// and then finishes the requests in flight.
func (s *server) drain(ctx context.Context, admission *http.Server) error {
	s.draining.Store(true)
	s.log.Info("draining", "delay", s.shutdownDelay.String())
	time.Sleep(s.shutdownDelay)
	ctx, cancel := context.WithTimeout(ctx, maxRequestTime)
	defer cancel()
	if err := admission.Shutdown(ctx); err != nil {
		return fmt.Errorf("draining: %w", err)
	}
	return nil
}

const validatePath = "/validate"

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	review := func(w http.ResponseWriter, r *http.Request) {
		if s.draining.Load() {
			// Closing an idle connection would race with the client's next request.
			w.Header().Set("Connection", "close")
		}
		s.reviewer.ServeHTTP(w, r)
	}
	mux.HandleFunc("POST /mutate", review)
	mux.HandleFunc("POST "+validatePath, review)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.readiness(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

func (s *server) readiness() error {
	if s.draining.Load() {
		return errors.New("shutting down")
	}
	if namespaces := s.reviewer.namespaces; namespaces != nil && !namespaces.informer.HasSynced() {
		return errors.New("the namespaces have not been listed yet")
	}
	if inventory := s.reviewer.inventory; inventory != nil {
		return inventory.readiness()
	}
	return nil
}
