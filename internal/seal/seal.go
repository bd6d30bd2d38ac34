// Package seal puts a line before a file's contents that vouches for them:
//
//	MAGIC FORMAT LENGTH SHA256
//
// The length in bytes and the checksum are those of all after that line.
package seal

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const maxFirstLineBytes = 128

// Kind is one kind of file.
type Kind struct {
	Magic            string // It ends with a space.
	Format, MaxBytes int
	// Foreign is the error for a file of another kind, and Remedy ends that for a damaged one.
	Foreign, Remedy string
}

// Seal returns the whole file.
func (k Kind) Seal(body []byte) []byte {
	return append(fmt.Appendf(nil, "%s%d %d %x\n", k.Magic, k.Format, len(body), sha256.Sum256(body)), body...)
}

// Open returns what follows the first line, once that has vouched for it. Its errors speak of the file as "it".
func (k Kind) Open(r io.Reader) (body []byte, checksum string, err error) {
	start, err := io.ReadAll(io.LimitReader(r, maxFirstLineBytes))
	if err != nil {
		return nil, "", err
	}
	if !bytes.HasPrefix(start, []byte(k.Magic)) && !strings.HasPrefix(k.Magic, string(start)) {
		return nil, "", errors.New(k.Foreign)
	}
	line, rest, whole := bytes.Cut(start, []byte("\n"))
	fields := append(strings.Fields(string(line)), "", "", "", "")
	if format, _ := strconv.Atoi(fields[1]); format > k.Format {
		return nil, "", fmt.Errorf("it has format %d, from a later nestling, and this one reads format %d; upgrade nestling", format, k.Format)
	}
	length, err := strconv.ParseUint(fields[2], 10, 63)
	switch {
	case !whole && len(start) < maxFirstLineBytes:
		return nil, "", fmt.Errorf("it is cut short, at %d bytes; %s", len(start), k.Remedy)
	case err != nil || fields[1] != strconv.Itoa(k.Format):
		return nil, "", errors.New("its first line is damaged; " + k.Remedy)
	case length > uint64(k.MaxBytes):
		return nil, "", fmt.Errorf("it holds %d bytes, and the limit is %d", length, k.MaxBytes)
	}
	if body, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(rest), r), int64(length)+1)); err != nil {
		return nil, "", err
	}
	switch checksum = fmt.Sprintf("%x", sha256.Sum256(body)); {
	case len(body) < int(length):
		return nil, "", fmt.Errorf("it is cut short, with %d of its %d bytes; %s", len(body), length, k.Remedy)
	case checksum != fields[3]:
		return nil, "", errors.New("it has been changed or damaged, and fails its checksum; " + k.Remedy)
	}
	return body, checksum, nil
}
