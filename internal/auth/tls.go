package auth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
)

// ServerTLS is the TLS of a server at address, or nil if it may do without.
func (o Options) ServerTLS(address string) (*tls.Config, error) {
	local, err := resolve(address)
	if err != nil {
		return nil, err
	}
	config, err := o.identity()
	switch {
	case err != nil:
		return nil, err
	case o.CertFile == "" && o.ClientCAFile != "":
		return nil, errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	case o.CertFile == "" && !local.IP.IsLoopback() && !o.Plaintext:
		return nil, fmt.Errorf("%q can be reached from other machines, so it needs TLS; "+
			"give --tls-cert and --tls-key, or --plaintext if the network is trusted", address)
	case o.CertFile == "":
		return nil, nil
	case o.ClientCAFile != "":
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = readAuthorities(o.ClientCAFile)
	}
	return config, err
}

func (o Options) clientTLS() (*tls.Config, error) {
	config, err := o.identity()
	if err == nil && o.CAFile != "" {
		config.RootCAs, err = readAuthorities(o.CAFile)
	}
	return config, err
}

// identity holds the certificate that this end shows, if it has one.
func (o Options) identity() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	} else if o.CertFile == "" {
		return config, nil
	}
	certificate, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("loading the TLS certificate: %w", err)
	}
	config.Certificates = []tls.Certificate{certificate}
	return config, nil
}

func readAuthorities(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("loading the TLS certificates to trust: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return authorities, nil
}

func resolve(address string) (*net.TCPAddr, error) {
	local, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q (%w); give HOST:PORT, such as 127.0.0.1:7000", address, err)
	}
	return local, nil
}
