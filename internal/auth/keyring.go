package auth

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"
)

// ErrToken says no more than this, whatever was wrong with a token.
var ErrToken = errors.New("the token is missing or wrong, or has been revoked; set " + TokenVariable + " or --token-file to a token of the server")

// revocationDelay is the longest that a stream outlives its token.
const revocationDelay = 500 * time.Millisecond

// Keyring knows the tokens of a service: the operator's, and those of a Ledger,
// whose changes it follows.
type Keyring struct {
	operator string // A digest.
	ledger   Ledger // Empty if there is only the operator's token.
	log      *slog.Logger
	stop     context.CancelFunc
	watching sync.WaitGroup

	mu      sync.Mutex
	keys    map[string]key // By digest, so the time of a look-up says nothing of a secret.
	revoked map[string]bool
	loaded  os.FileInfo
	problem string
}

type key struct {
	Principal
	revoke context.CancelFunc
}

// OpenKeyring takes the operator's token as ListenService does. Close it when done.
func (o Options) OpenKeyring(ledger Ledger, log *slog.Logger) (*Keyring, error) {
	token, err := o.ownToken()
	if err != nil {
		return nil, err
	}
	k := &Keyring{operator: digestOf(token), ledger: ledger, log: log}
	if err := k.reload(); err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, k.stop = context.WithCancel(context.Background())
	k.watching.Go(func() {
		for ticks := time.Tick(revocationDelay); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				k.find("")
			}
		}
	})
	return k, nil
}

// Close stops following the ledger.
func (k *Keyring) Close() {
	k.stop()
	k.watching.Wait()
}

// Authenticate gives the holder of a token, or ErrToken.
func (k *Keyring) Authenticate(token string) (Principal, error) {
	digest := digestOf(token)
	if digest == k.operator {
		return Operator, nil
	}
	if found, ok := k.find(digest); ok {
		return found.Principal, nil
	}
	return Principal{}, ErrToken
}

// find looks at the ledger first, so a token works, or stops working, at once.
func (k *Keyring) find(digest string) (key, bool) {
	if k.ledger == "" {
		return key{}, false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	// A shared file system's hiccup must not throw every worker out.
	if err := k.reload(); err == nil {
		k.problem = ""
	} else if err.Error() != k.problem {
		k.problem = err.Error()
		k.log.Error("the tokens stay as they were", "error", err)
	}
	found, ok := k.keys[digest]
	return found, ok
}

func (k *Keyring) reload() error {
	now, err := os.Stat(k.ledger.path())
	if was := k.loaded; err == nil && was != nil && os.SameFile(was, now) && was.ModTime().Equal(now.ModTime()) && was.Size() == now.Size() {
		return nil
	}
	grants, err := k.ledger.Grants()
	if err != nil {
		return err
	}
	keys, revoked := map[string]key{}, map[string]bool{}
	for _, g := range grants {
		switch old, known := k.keys[g.Digest]; {
		case !g.Revoked.IsZero():
			revoked[g.Digest] = true
		case known && old.Name == g.Name && old.Role == g.Role && old.Owner == g.Owner:
			keys[g.Digest] = old
			delete(k.keys, g.Digest)
		default:
			valid, revoke := context.WithCancel(context.Background())
			keys[g.Digest] = key{Principal{Name: g.Name, Role: g.Role, Owner: g.Owner, valid: valid}, revoke}
		}
	}
	for _, gone := range k.keys {
		k.log.Info("token revoked", "token", gone.Name)
		gone.revoke()
	}
	k.keys, k.revoked, k.loaded = keys, revoked, now
	return nil
}
