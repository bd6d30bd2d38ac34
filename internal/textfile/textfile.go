// Package textfile reads a file of settings, whichever system saved it.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read gives the text of a file of at most limit bytes, with Unix line ends. A
// byte-order mark is heeded and dropped. Other bytes stay as they are.
func Read(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	switch text := string(data); {
	case err != nil:
		return "", err
	case len(text) > limit:
		return "", fmt.Errorf("%s is larger than the limit of %d KiB; keep data in files of their own", path, limit>>10)
	case strings.Contains(text, "\x00"):
		return "", fmt.Errorf("%s is not plain text; save it as UTF-8", path)
	default:
		return lineEnds.Replace(text), nil
	}
}
