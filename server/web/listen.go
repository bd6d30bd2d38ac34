package web

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/nestling/nestling/internal/auth"
)

// Server is an HTTP server that is bound to its address, and knows who may use it.
// Add routes to it, then call Run.
type Server struct {
	listener net.Listener
	tls      *tls.Config // Nil for plain HTTP.
	mutual   bool
	keys     *auth.Keyring
	log      *slog.Logger
	routes   *http.ServeMux
	// hasPage is set if there is a page, whose form is the answer to a stranger at "/".
	hasPage bool
}

// Listen binds a server, under the same rules for TLS as the gRPC one.
func Listen(address string, security auth.Options, keys *auth.Keyring, log *slog.Logger) (*Server, error) {
	config, err := security.ServerTLS(address)
	if err != nil {
		return nil, err
	}
	s := &Server{tls: config, keys: keys, log: log, routes: http.NewServeMux()}
	s.mutual = config != nil && config.ClientCAs != nil
	if s.mutual {
		// A container's health check has no certificate. ServeHTTP asks for one elsewhere.
		config.ClientAuth = tls.VerifyClientCertIfGiven
	}
	if s.listener, err = net.Listen("tcp", address); err != nil {
		return nil, err
	}
	return s, nil
}

// URL has the real port if port 0 was asked for.
func (s *Server) URL() string {
	if s.tls != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Run serves until ctx ends, then cuts all connections and returns nil.
func (s *Server) Run(ctx context.Context) error {
	server := &http.Server{
		Handler: s, TLSConfig: s.tls, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		ReadTimeout: 20 * time.Second, WriteTimeout: time.Hour, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		DisableGeneralOptionsHandler: true,
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	var err error
	if s.tls != nil {
		err = server.ServeTLS(s.listener, "", "")
	} else {
		err = server.Serve(s.listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Close frees the address, whether or not the server has been run.
func (s *Server) Close() { s.listener.Close() }

type viewerKey struct{}

// ServeHTTP checks the token before it looks for a route, so none can be left open.
//
// The token is taken from the Authorization header alone. A browser never adds that
// by itself, so another site can send nothing in the user's name, even one that has
// pointed its own host name at this address.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range guardHeaders {
		w.Header().Set(name, value)
	}
	if r.URL.Path == "/healthz" {
		_, _ = w.Write([]byte("ok\n")) // Nobody is left to tell if it fails.
		return
	}
	if s.mutual && len(r.TLS.VerifiedChains) == 0 {
		http.Error(w, "This service takes only clients that show a certificate.", http.StatusForbidden)
		return
	}
	viewer, err := s.keys.Authenticate(auth.BearerToken(r.Header.Get("Authorization")))
	if err == nil {
		w.Header().Set("Nestling-Viewer", url.PathEscape(viewer.Name)) // So that the page has it even from an error.
		s.routes.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), viewerKey{}, viewer)))
		return
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="nestling"`)
	if r.URL.Path == "/" && s.hasPage {
		writePage(w, http.StatusUnauthorized)
		return
	}
	http.Error(w, "The token is missing or wrong.", http.StatusUnauthorized)
}

var guardHeaders = map[string]string{
	"Content-Security-Policy":      "default-src 'none'; frame-ancestors 'none'; sandbox",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "no-referrer",
	"Cache-Control":                "no-store",
}

// handle adds a route for the holders of tokens whom allowed accepts.
func (s *Server) handle(pattern string, allowed func(auth.Principal) bool, next handler) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		viewer := r.Context().Value(viewerKey{}).(auth.Principal)
		if !allowed(viewer) {
			http.Error(w, "A token with the role "+string(viewer.Role)+" does not allow this.", http.StatusForbidden)
			return
		}
		next(w, r, viewer)
	})
}

// AddMetrics serves /metrics.
func (s *Server) AddMetrics(metrics http.Handler) {
	s.handle("GET /metrics", auth.Principal.ReadsMetrics, func(w http.ResponseWriter, r *http.Request, _ auth.Principal) {
		metrics.ServeHTTP(w, r)
	})
}
