// Package auth opens nestling's gRPC servers and connections, so that the rules
// on tokens, TLS, keepalive and message size are in one place.
package auth

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// TokenVariable is the environment variable that holds a token.
const TokenVariable = "NESTLING_TOKEN"

const maxTokenBytes = 4096

// DefaultTokenFile is where a server keeps the token that it made, and where the
// same user's clients and workers look for it.
func DefaultTokenFile() (string, error) {
	folder, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("no place for a token file (%w); set %s", err, TokenVariable)
	}
	return filepath.Join(folder, "nestling", "token"), nil
}

// givenToken is the token that the user set, or "" if there is none.
func givenToken(token, file string) (string, error) {
	switch {
	case token != "":
		return checkToken(token, "the token")
	case file != "":
		return readToken(file, false)
	case os.Getenv(TokenVariable) != "":
		return checkToken(os.Getenv(TokenVariable), TokenVariable)
	}
	return "", nil
}

func checkToken(token, source string) (string, error) {
	token = strings.TrimSpace(token)
	if token == "" || len(token) >= maxTokenBytes || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", fmt.Errorf("%s must be one line of printable ASCII, shorter than %d bytes", source, maxTokenBytes)
	}
	return token, nil
}

func readToken(path string, private bool) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && private && info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("other users have access to the token in %s; delete the file, and nestling makes a new one", path)
	}
	content, err := io.ReadAll(io.LimitReader(file, 2*maxTokenBytes))
	if err != nil {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	return checkToken(string(content), "the token in "+path)
}

// ownToken is a server's token: the one that was set, else the default one, which
// it makes if need be.
func (o Options) ownToken() (string, error) {
	if token, err := givenToken(o.Token, o.TokenFile); token != "" || err != nil {
		return token, err
	}
	path, err := DefaultTokenFile()
	if err != nil {
		return "", err
	}
	if token, err := readToken(path, true); !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	if err := createToken(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("cannot make a token file (%w); set %s", err, TokenVariable)
	}
	return readToken(path, true)
}

// EnsureTokenFile reads the token in a file. If there is no such file, it first
// makes one that only its owner can read.
func EnsureTokenFile(path string) (string, error) {
	if token, err := readToken(path, false); !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	if err := createToken(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("cannot make the token file: %w", err)
	}
	return readToken(path, false)
}

// createToken links a finished file into place, so that servers that start
// together agree on one token and nobody reads half of it.
func createToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".token")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(rand.Text() + "\n")
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Link(draft.Name(), path)
}
