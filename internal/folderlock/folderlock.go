// Package folderlock gives a folder to one process, even among the hosts of a
// cluster whose file system has no locks, or only locks that are local to a host,
// as Lustre's localflock makes them.
//
// Within a host it uses the kernel's lock, which dies with its process. Between
// hosts it uses a lease: the holder keeps an empty file that names its host, and
// touches it often. Neither needs room on the disk.
package folderlock

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// A lease that has not been renewed for its whole term may be taken over. These
// are variables for the sake of tests.
var (
	term    = 15 * time.Second
	renewal = time.Second
)

var (
	// ErrHeld means that another process has the folder.
	ErrHeld = errors.New("another nestling process is using this folder")
	// ErrLost means that another process has taken the folder over.
	ErrLost = errors.New("another nestling process has taken over this folder, after this one was silent for too long")
)

// thisHost names the kernel too, since hosts and containers may share a name.
var thisHost = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Only Linux has one.
	return fmt.Sprintf("%s@%.8s", url.QueryEscape(name), boot)
})

// Lock is held until Close.
type Lock struct {
	kernel  *flock.Flock
	lease   string
	stop    context.CancelFunc
	renewer sync.WaitGroup
}

// Acquire takes the lock whose file is path. After a crash on another host, it
// waits for what is left of that host's lease.
func Acquire(ctx context.Context, path string) (*Lock, error) {
	l := &Lock{kernel: flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))}
	// Inspect holds the lock for a moment, and so may a process that is dying.
	brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	locked, err := l.kernel.TryLock()
	if err == nil && !locked {
		locked, err = l.kernel.TryLockContext(brief, 20*time.Millisecond)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, ErrHeld
	} else if err != nil && !unsupported(err) {
		return nil, err
	}
	if l.lease, err = takeLease(ctx, path, locked); err != nil {
		return nil, errors.Join(err, l.kernel.Close())
	}
	held, stop := context.WithCancel(context.Background())
	l.stop = stop
	l.renewer.Go(func() { l.keepRenewing(held) })
	return l, nil
}

func unsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK)
}

// takeLease makes its file before it looks for others, so that of two processes
// that start together, at least one sees the other.
func takeLease(ctx context.Context, path string, hostLocked bool) (string, error) {
	host := thisHost()
	if !hostLocked {
		host += "-unlocked" // Its neighbors have to watch it as they would another host.
	}
	for {
		own := fmt.Sprintf("%s.%s@%s", path, host, strings.ToLower(rand.Text()[:8]))
		if err := os.WriteFile(own, nil, 0o666); err != nil {
			return "", err
		}
		var rivals []lease
		for _, other := range leases(path) {
			switch {
			case other.path == own:
			case other.lapsed() || hostLocked && other.host == thisHost():
				if err := os.Remove(other.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return "", errors.Join(err, os.Remove(own))
				}
			default:
				rivals = append(rivals, other)
			}
		}
		if len(rivals) == 0 {
			return own, nil
		}
		if err := errors.Join(os.Remove(own), rivals[0].outlast(ctx)); err != nil {
			return "", err
		}
	}
}

func (l *Lock) keepRenewing(held context.Context) {
	ticker := time.NewTicker(renewal)
	defer ticker.Stop()
	for {
		select {
		case <-held.Done():
			return
		case <-ticker.C:
			_ = l.Renew() // The holder learns of a loss when it next writes.
		}
	}
}

// Renew returns ErrLost if the lock is no longer held. Call it before each write,
// since a job that was suspended may find that its folder has gone to another.
func (l *Lock) Renew() error {
	now := time.Now()
	if err := os.Chtimes(l.lease, now, now); errors.Is(err, fs.ErrNotExist) {
		return ErrLost
	}
	return nil // Any other fault of the disk shows in the write itself.
}

// Close gives up the lock. It may be called again.
func (l *Lock) Close() error {
	l.stop()
	l.renewer.Wait()
	_ = os.Remove(l.lease) // One that stays behind lapses.
	return l.kernel.Close()
}

// State is what a reader can learn of a lock.
type State struct {
	Held bool
	// Unseen means that it may be held without this host's kernel knowing, which
	// then knows nothing of the holder's locks on other files either.
	Unseen bool
	// Unsupported means that the file system has no locks at all.
	Unsupported bool
}

// Inspect changes nothing.
func Inspect(path string) State {
	kernel := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer kernel.Close()
	free, err := kernel.TryRLock()
	if err == nil && !free {
		return State{Held: true}
	}
	state := State{Unsupported: unsupported(err)}
	for _, other := range leases(path) {
		if !other.lapsed() && other.host != thisHost() {
			state.Held, state.Unseen = state.Held || time.Since(other.renewed) < 2*term, true
		}
	}
	return state
}

// lease is the file of a process that holds the lock, or did.
type lease struct {
	path, host string
	renewed    time.Time
}

func leases(path string) (found []lease) {
	entries, _ := os.ReadDir(filepath.Dir(path)) // A folder that is absent has none.
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), filepath.Base(path)+".")
		if !ours || strings.Count(rest, "@") != 2 {
			continue
		}
		l := lease{path: filepath.Join(filepath.Dir(path), entry.Name()), host: rest[:strings.LastIndex(rest, "@")]}
		var present bool
		l.renewed, present = renewedAt(l.path)
		if present {
			found = append(found, l)
		}
	}
	return found
}

// renewedAt opens the file, which makes an NFS client drop what it has cached.
func renewedAt(path string) (renewed time.Time, present bool) {
	if file, err := os.Open(path); err == nil {
		file.Close()
	}
	info, err := os.Stat(path)
	if err != nil {
		return renewed, false
	}
	return info.ModTime(), true
}

// lapsed allows for clocks that disagree by minutes. A younger lease is watched.
func (l lease) lapsed() bool {
	const mostSkew = 5 * time.Minute
	return time.Since(l.renewed) > mostSkew
}

// outlast returns ErrHeld if the lease is renewed, and otherwise sees it gone.
func (l lease) outlast(ctx context.Context) error {
	for start := time.Now(); time.Since(start) < term; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(mathrand.N(renewal / 2)): // At random, so that two rivals fall out of step.
		}
		renewed, present := renewedAt(l.path)
		if !present {
			return nil
		}
		if !renewed.Equal(l.renewed) {
			name, _, _ := strings.Cut(l.host, "@")
			return fmt.Errorf("%w, on the host %s", ErrHeld, name)
		}
	}
	if err := os.Remove(l.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
