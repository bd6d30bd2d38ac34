package auth

import (
	"cmp"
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
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const (
	ledgerFile = "tokens.json"
	// shortestSecret keeps a chosen token from being found from its digest.
	shortestSecret = 16
)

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
func (l Ledger) Add(grant Grant, secret string) error {
	grant, err := grant.Checked()
	if err != nil {
		return err
	}
	if len(secret) < shortestSecret {
		return fmt.Errorf("a named token needs at least %d characters", shortestSecret)
	}
	grant.Digest, grant.Created = digestOf(secret), time.Now().UTC().Truncate(time.Second)
	return l.change(func(grants []Grant) ([]Grant, error) {
		for _, g := range grants {
			switch same, live := g.Digest == grant.Digest, g.Revoked.IsZero(); {
			case same && !live:
				return nil, fmt.Errorf("that secret was the token %q, which has been revoked; use a new one", g.Name)
			case same && g.Name == grant.Name && g.Role == grant.Role && g.Owner == grant.Owner:
				return grants, nil
			case same:
				return nil, fmt.Errorf("that secret is already the %s token %q; use a new one", g.Role, g.Name)
			case live && g.Name == grant.Name:
				return nil, fmt.Errorf("there is already a token %q; revoke it first, or choose another name", g.Name)
			}
		}
		return append(grants, grant), nil
	})
}

// Revoke ends a token for good. Its owner's runs go on.
func (l Ledger) Revoke(name string) error {
	return l.change(func(grants []Grant) ([]Grant, error) {
		i := slices.IndexFunc(grants, func(g Grant) bool { return g.Name == name && g.Revoked.IsZero() })
		if i < 0 {
			return nil, fmt.Errorf("there is no token %q in %s; nestling token list shows those there are", name, l)
		}
		grants[i].Revoked = time.Now().UTC().Truncate(time.Second)
		return grants, nil
	})
}

func (l Ledger) change(edit func([]Grant) ([]Grant, error)) error {
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return fmt.Errorf("cannot make the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(string(l), "tokens.lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("cannot lock the tokens: %w", err)
	}
	defer lock.Close()
	grants, err := l.Grants()
	if err != nil {
		return err
	}
	if grants, err = edit(grants); err != nil {
		return err
	}
	data, err := json.MarshalIndent(grants, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(l.path(), append(data, '\n'), 0o600, renameio.WithTempDir(string(l)))
}
