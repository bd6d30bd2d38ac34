package tests

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
)

func TestPageOverTLSAndBehindAProxy(t *testing.T) {
	s := newSite(t)
	s.needs("chromium")
	s.start("certificate", "authority", "tls", "127.0.0.1").exits(0)
	w := s.serveHTTP("--tls-cert", "tls/server.pem", "--tls-key", "tls/server.key")
	token := w.grant("alice", "user")
	s.write("run.yaml", box+"  sum: {derived: true}\nlikelihood: {command: gaussians}\nsearch: 0.01\n"+roughTarget)
	p := s.start("run", "run.yaml", "--seed", "1", "--parallel", "32", "--workers", "1", "--server", w.grpc, "--token-file", "alice", "--tls-ca", "tls/ca.pem")
	id := p.awaits(`watching run (\S+)`)
	p.exits(0)

	target, err := url.Parse(w.url)
	s.must(err)
	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM([]byte(s.read("tls/ca.pem")))
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority}}
	proxy := httptest.NewServer(http.StripPrefix("/lab/nestling", forward))
	defer proxy.Close()

	// The browser trusts the service's key, and no other.
	pair, err := tls.LoadX509KeyPair(s.path("tls/server.pem"), s.path("tls/server.key"))
	s.must(err)
	key := sha256.Sum256(pair.Leaf.RawSubjectPublicKeyInfo)
	b := s.openBrowser(chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:])))
	for _, address := range []string{"https://" + target.Host, proxy.URL + "/lab/nestling/", proxy.URL + "/lab/nestling"} {
		b.do(chromedp.Navigate(address))
		b.signIn(token)
		b.click(`a[href$="` + id + `"]`)
		b.shows("alice", "Priors")
		b.holds(`document.querySelector("img.corner")?.naturalWidth > 0`)
		_, err = chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: s.dir})
		s.must(err)
		b.click(`[data-file="result.json"]`)
		s.until("the download from "+address, func() bool {
			data, _ := os.ReadFile(s.path(id + "-result.json")) // It is absent at first.
			return string(data) == s.read("run.out/result.json")
		})
		s.must(os.Remove(s.path(id + "-result.json")))
		b.click("#sign-out")
	}

	b.signIn(token)
	b.shows("Priors")
	w.kill()
	b.shows("does not answer", "Priors")
}
