package auth

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const (
	day               = 24 * time.Hour
	authorityLifetime = 3650 * day
	// leafLifetime is the longest that Apple's systems accept.
	leafLifetime = 825 * day
	// backdating allows for a peer whose clock is behind.
	backdating     = time.Hour
	authorityUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign
)

var hostName = regexp.MustCompile(`^(\*\.)?[\w-]+(\.[\w-]+)*$`)

// Authority signs the certificates of servers and clients.
type Authority struct {
	certificate *x509.Certificate
	key         crypto.Signer
}

// OpenAuthority reads ca.pem and ca.key in a folder, and makes them if need be.
func OpenAuthority(dir string) (*Authority, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the authority's folder: %w", err)
	}
	lock, err := awaitLock(filepath.Join(dir, "ca.lock"))
	if err != nil {
		return nil, fmt.Errorf("cannot lock the authority: %w", err)
	}
	defer lock.Close()
	stem := filepath.Join(dir, "ca")
	if absent(stem+".pem") && absent(stem+".key") {
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: "nestling authority"}, KeyUsage: authorityUsage, IsCA: true, MaxPathLenZero: true,
		}
		if err := issue(stem, template, authorityLifetime, nil); err != nil {
			return nil, err
		}
	}
	pair, err := tls.LoadX509KeyPair(stem+".pem", stem+".key")
	if err != nil {
		return nil, fmt.Errorf("cannot read the authority in %s (%w); restore its ca.pem and ca.key, or name a new folder", dir, err)
	}
	key, signs := pair.PrivateKey.(crypto.Signer)
	if !signs || !pair.Leaf.IsCA || time.Now().After(pair.Leaf.NotAfter) {
		return nil, fmt.Errorf("%s.pem has expired, or is not an authority's; name a new folder", stem)
	}
	return &Authority{pair.Leaf, key}, nil
}

func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// ServerRequest describes a server with these host names and IP addresses.
func ServerRequest(names []string) (Request, error) {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "nestling"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	for _, name := range names {
		switch ip := net.ParseIP(strings.Trim(name, "[]")); {
		case ip != nil:
			template.IPAddresses = append(template.IPAddresses, ip)
		case hostName.MatchString(name):
			template.DNSNames = append(template.DNSNames, name)
		default:
			return Request{}, fmt.Errorf("%q is neither a host name nor an IP address; give each by itself, with no port", name)
		}
	}
	return Request{"server", template}, nil
}

// ClientRequest describes a client or a worker, for mutual TLS.
func ClientRequest(name string) (Request, error) {
	if !validName.MatchString(name) || name == "ca" || name == "server" {
		return Request{}, fmt.Errorf("a client cannot be named %q; use small letters, digits and the signs _.@-, and neither ca nor server", name)
	}
	return Request{name, &x509.Certificate{Subject: pkix.Name{CommonName: name}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}}, nil
}

// Request is a certificate that is yet to be signed.
type Request struct {
	Stem     string // Of its files' names.
	template *x509.Certificate
}

// Issue writes the request's .pem and .key into a folder, with the authority's ca.pem.
// It replaces only the files of this authority.
func (a *Authority) Issue(request Request, dir string) error {
	stem, trusted := filepath.Join(dir, request.Stem), filepath.Join(dir, "ca.pem")
	if absent(stem+".pem") && !absent(stem+".key") {
		return fmt.Errorf("%s.key is in the way; move it, or choose another folder", stem)
	}
	for _, path := range []string{stem + ".pem", trusted} {
		if !absent(path) && !a.signed(path) {
			return fmt.Errorf("%s is not from this authority; move it and its key, or choose another folder", path)
		}
	}
	if absent(dir) { // A container's user has to reach the certificates, whatever the umask.
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
			return err
		}
	}
	public, err := a.public()
	if err != nil {
		return err
	}
	request.template.KeyUsage = x509.KeyUsageDigitalSignature
	if err := issue(stem, request.template, leafLifetime, a); err != nil {
		return err
	}
	return writePEM(trusted, "CERTIFICATE", public, 0o644)
}

func (a *Authority) signed(path string) bool {
	text, _ := os.ReadFile(path) // What cannot be read is not known to be ours.
	block, _ := pem.Decode(text)
	if block == nil {
		return false
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	return err == nil && (certificate.Equal(a.certificate) || certificate.CheckSignatureFrom(a.certificate) == nil)
}

// public is the certificate to hand out. Strict verifiers want it to state its key's usage,
// so one that does not is signed anew. Its name and key stay, so either copy verifies.
func (a *Authority) public() ([]byte, error) {
	if a.certificate.KeyUsage != 0 || !bytes.Equal(a.certificate.RawIssuer, a.certificate.RawSubject) {
		return a.certificate.Raw, nil
	}
	template := *a.certificate
	template.KeyUsage, template.SerialNumber = authorityUsage, nil
	return x509.CreateCertificate(rand.Reader, &template, &template, a.key.Public(), a.key)
}

// issue makes a key and its certificate, which signs itself if there is no authority.
func issue(stem string, template *x509.Certificate, lifetime time.Duration, by *Authority) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	if by == nil {
		by = &Authority{template, key}
	}
	template.NotBefore, template.BasicConstraintsValid = time.Now().Add(-backdating), true
	template.NotAfter = template.NotBefore.Add(lifetime)
	certificate, err := x509.CreateCertificate(rand.Reader, template, by.certificate, key.Public(), by.key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := writePEM(stem+".key", "PRIVATE KEY", private, 0o600); err != nil {
		return err
	}
	return writePEM(stem+".pem", "CERTIFICATE", certificate, 0o644)
}

func writePEM(path, kind string, der []byte, mode fs.FileMode) error {
	text := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
	if old, err := os.ReadFile(path); err == nil && slices.Equal(old, text) {
		return nil
	}
	if err := renameio.WriteFile(path, text, mode, renameio.WithTempDir(filepath.Dir(path)), renameio.IgnoreUmask()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
