package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/nestling/nestling/internal/folderlock"
)

const (
	ledgerFile = "tokens.json"
	markPrefix = "tokens.revoked."
	// shortestSecret keeps a chosen token from being found from its digest.
	shortestSecret = 16
)

// ErrRevoked means that a secret cannot be a token again.
var ErrRevoked = errors.New("has been revoked")

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.@-]{0,63}$`)

// Grant is a named token, without its secret.
type Grant struct {
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	Owner   string    `json:"owner,omitempty"`
	Digest  string    `json:"sha256"`
	Created time.Time `json:"created"`
	// Revoked grants are kept, so that a set-up script cannot bring one back.
	Revoked time.Time `json:"revoked,omitzero"`
}

func digestOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// Ledger is a data folder, seen as the place of its named tokens. It can be
// changed whether or not a service is running there.
type Ledger string

func (l Ledger) path() string { return filepath.Join(string(l), ledgerFile) }

// Grants lists the tokens, oldest first.
func (l Ledger) Grants() ([]Grant, error) {
	marks := l.marks() // First, since a save moves them into the file.
	data, err := os.ReadFile(l.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the tokens: %w", err)
	}
	var grants []Grant
	if err := json.Unmarshal(data, &grants); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); restore it, or delete it and make the tokens again", l.path(), err)
	}
	for i, g := range grants {
		grants[i].Revoked = cmp.Or(g.Revoked, marks[g.Digest])
	}
	return grants, nil
}

// Checked fills in the owner of a new grant, or says what is wrong with it.
func (g Grant) Checked() (Grant, error) {
	if g.Role == Admin || g.Role == User {
		g.Owner = cmp.Or(g.Owner, g.Name)
	}
	switch {
	case !slices.Contains([]Role{Admin, User, Worker, Metrics}, g.Role):
		return g, fmt.Errorf("there is no role %q; choose user, worker, metrics or admin", g.Role)
	case !validName.MatchString(g.Name) || g.Owner != "" && !validName.MatchString(g.Owner):
		return g, errors.New("the name of a token or an owner has 1 to 64 small letters, digits and the signs _.@-, and starts with a letter or digit")
	case g.Name == Operator.Name || g.Owner == Operator.Owner && g.Role != Admin:
		return g, fmt.Errorf("%q stands for the token that the service is started with; choose another name", Operator.Name)
	case g.Role == Metrics && g.Owner != "":
		return g, errors.New("a metrics token has no owner")
	}
	return g, nil
}

// Add makes secret a token. Adding the same token again changes nothing.
func (l Ledger) Add(grant Grant, secret string) error { return l.enter(grant, secret, false) }

// Replace is like Add, but revokes any earlier secret of the same token.
func (l Ledger) Replace(grant Grant, secret string) error { return l.enter(grant, secret, true) }

func (l Ledger) enter(grant Grant, secret string, replace bool) error {
	grant, err := grant.Checked()
	if err != nil {
		return err
	}
	if len(secret) < shortestSecret {
		return fmt.Errorf("a named token needs at least %d characters", shortestSecret)
	}
	grant.Digest, grant.Created = digestOf(secret), time.Now().UTC().Truncate(time.Second)
	return l.change(func(grants []Grant) ([]Grant, error) {
		for i, g := range grants {
			alike := g.Name == grant.Name && g.Role == grant.Role && g.Owner == grant.Owner
			switch same, live := g.Digest == grant.Digest, g.Revoked.IsZero(); {
			case same && !live:
				return nil, fmt.Errorf("that secret was the token %q, which %w; use a new one", g.Name, ErrRevoked)
			case same && alike:
				return grants, nil
			case same:
				return nil, fmt.Errorf("that secret is already the %s token %q; use a new one", g.Role, g.Name)
			case live && alike && replace:
				grants[i].Revoked = grant.Created
			case live && g.Name == grant.Name:
				return nil, fmt.Errorf("there is already a token %q; revoke it first, or choose another name", g.Name)
			}
		}
		return append(grants, grant), nil
	})
}

// Rotate gives a token, which may have been revoked, a new secret in place of its
// last. If file is not "", the secret also replaces that token's in the file.
func (l Ledger) Rotate(name, file string) (string, error) {
	grants, err := l.Grants()
	if err != nil {
		return "", err
	}
	grants = slices.DeleteFunc(grants, func(g Grant) bool { return g.Name != name })
	if len(grants) == 0 {
		return "", l.noToken(name)
	}
	secret := rand.Text()
	// The file comes first, so that whoever is cut off finds the new secret there.
	if file != "" {
		old, err := readToken(file, false)
		if !errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(grants, func(g Grant) bool { return g.Digest == digestOf(old) }) {
			return "", cmp.Or(err, fmt.Errorf("%s holds no secret of the token %q; name its file, or a new one", file, name))
		}
		err = renameio.WriteFile(file, []byte(secret+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(file)), renameio.WithExistingPermissions())
		if err != nil {
			return "", fmt.Errorf("cannot write the new secret: %w", err)
		}
	}
	last := grants[len(grants)-1]
	return secret, l.Replace(Grant{Name: name, Role: last.Role, Owner: last.Owner}, secret)
}

func (l Ledger) noToken(name string) error {
	return fmt.Errorf("there is no token %q in %s; nestling token list shows those there are", name, l)
}

// Revoke ends a token for good, even on a full disk. Its owner's runs go on.
func (l Ledger) Revoke(name string) error {
	return l.change(func(grants []Grant) ([]Grant, error) {
		i := slices.IndexFunc(grants, func(g Grant) bool { return g.Name == name && g.Revoked.IsZero() })
		if i < 0 {
			return nil, l.noToken(name)
		}
		grants[i].Revoked = time.Now().UTC().Truncate(time.Second)
		return grants, nil
	})
}

// change saves an edit, which may revoke grants and append others.
func (l Ledger) change(edit func([]Grant) ([]Grant, error)) error {
	try := func() (before, after []Grant, err error) {
		if before, err = l.Grants(); err == nil {
			after, err = edit(slices.Clone(before))
		}
		return before, after, err
	}
	// An edit that changes nothing does not even make the lock's files.
	if before, after, err := try(); err != nil || slices.Equal(before, after) {
		return err
	}
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return fmt.Errorf("cannot make the data folder: %w", err)
	}
	lock, err := awaitLock(filepath.Join(string(l), "tokens.lock"))
	if err != nil {
		return fmt.Errorf("cannot lock the tokens: %w", err)
	}
	defer lock.Close()
	before, after, err := try()
	if err != nil {
		return err
	}
	if err = l.save(after); err == nil {
		return nil
	}
	for i, g := range before {
		if after[i] != g && l.markRevoked(g) != nil {
			return fmt.Errorf("cannot revoke %q: %w", g.Name, err)
		}
	}
	if len(after) > len(before) {
		return fmt.Errorf("cannot save the new token: %w", err)
	}
	return nil
}

func (l Ledger) save(grants []Grant) error {
	data, err := json.MarshalIndent(grants, "", "  ")
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(l.path(), append(data, '\n'), 0o600, renameio.WithTempDir(string(l))); err != nil {
		return err
	}
	for digest := range l.marks() {
		_ = os.Remove(filepath.Join(string(l), markPrefix+digest)) // One that stays is still true.
	}
	return nil
}

// markRevoked revokes a grant with an empty file, for which a full disk has room.
func (l Ledger) markRevoked(g Grant) error {
	if err := os.WriteFile(filepath.Join(string(l), markPrefix+g.Digest), nil, 0o600); err != nil {
		return err
	}
	info, err := os.Stat(l.path())
	if err != nil {
		return err
	}
	// A Keyring watches this time, which some file systems keep only in seconds.
	return os.Chtimes(l.path(), time.Time{}, info.ModTime().Add(time.Second))
}

// marks gives the time of each revocation by markRevoked, by digest.
func (l Ledger) marks() map[string]time.Time {
	marks := map[string]time.Time{}
	entries, _ := os.ReadDir(string(l)) // A folder that is absent has none.
	for _, entry := range entries {
		digest, isMark := strings.CutPrefix(entry.Name(), markPrefix)
		if !isMark {
			continue
		}
		if info, err := entry.Info(); err == nil {
			marks[digest] = info.ModTime().UTC().Truncate(time.Second)
		}
	}
	return marks
}

// awaitLock waits its turn for a lock that is only ever held for a moment.
func awaitLock(path string) (*folderlock.Lock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for {
		lock, err := folderlock.Acquire(ctx, path)
		if !errors.Is(err, folderlock.ErrHeld) || ctx.Err() != nil {
			return lock, err
		}
	}
}
