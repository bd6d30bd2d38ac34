package store

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"unsafe"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/nestling/nestling/internal/atomicfile"
	"github.com/nestling/nestling/internal/folderlock"
)

// longestPath is what SQLite takes, less room for the names of its journals.
const longestPath = 480

// connect opens a database in one of SQLite's modes: ro, rw or rwc.
func connect(path, mode string) (*sql.DB, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	synchronous := "synchronous(FULL)"
	if !atomicfile.Durable {
		synchronous = "synchronous(OFF)"
	}
	query := url.Values{"mode": {mode}, "_pragma": {"busy_timeout(60000)", synchronous}}
	if folderlock.Inspect(filepath.Join(dir, lockName)).Unsupported {
		query.Set("nolock", "1")
	}
	var c connector
	if len(dir)+len(filepath.Base(path)) > longestPath {
		if runtime.GOOS != "linux" {
			return nil, fmt.Errorf("on this system its path can have at most %d bytes; choose a folder with a shorter one", longestPath)
		}
		if c.folder, err = os.Open(dir); err != nil {
			return nil, err
		}
		dir = fmt.Sprintf("/proc/self/fd/%d", c.folder.Fd())
		query.Set("vfs", literalPaths())
	}
	address := url.URL{Scheme: "file", Path: filepath.Join(dir, filepath.Base(path)), RawQuery: query.Encode()}
	if c.Connector, err = sqlite.NewConnector(address.String()); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	db := sql.OpenDB(c)
	db.SetMaxOpenConns(1)
	return db, nil
}

// connector keeps a folder open for as long as its database is.
type connector struct {
	driver.Connector
	folder *os.File
}

func (c connector) Close() error {
	if c.folder == nil {
		return nil
	}
	return c.folder.Close()
}

// literalVFS is a global because SQLite keeps its address.
var literalVFS sqlite3.Tsqlite3_vfs

// literalPaths names a copy of SQLite's file layer that takes a path as it is.
// The original would follow /proc/self/fd back to the path that is too long for it.
var literalPaths = sync.OnceValue(func() string {
	const name = "literal"
	tls := libc.NewTLS()
	defer tls.Close()
	address := uintptr(unsafe.Pointer(&literalVFS))
	libc.Xmemcpy(tls, address, sqlite3.Xsqlite3_vfs_find(tls, 0), libc.Tsize_t(unsafe.Sizeof(literalVFS)))
	literalVFS.FzName, _ = libc.CString(name) // It fails only with no memory left.
	// The translated C holds a function as the bits of a Go function value.
	function := copyPath
	literalVFS.FxFullPathname = *(*uintptr)(unsafe.Pointer(&function))
	sqlite3.Xsqlite3_vfs_register(tls, address, 0)
	return name
})

func copyPath(tls *libc.TLS, _, path uintptr, _ int32, out uintptr) int32 {
	libc.Xstrcpy(tls, out, path)
	return sqlite3.SQLITE_OK
}
