// Package web serves a service's page and its metrics over HTTP.
//
// The page is one document that holds no data. Its script asks for the token, and
// then reads JSON from /api, which gives each viewer what gRPC would give them.
package web

import (
	"crypto/sha256"
	_ "embed" // For the page.
	"encoding/base64"
	"io"
	"net/http"
	"strings"
)

var (
	//go:embed page/page.html
	markup string
	//go:embed page/page.css
	style string
	//go:embed page/parts.js
	parts string
	//go:embed page/views.js
	views string
	//go:embed page/main.js
	control string
)

// writePage puts the style and the script inline, since a browser would ask for
// separate files without the token.
func writePage(w http.ResponseWriter, status int) {
	// A browser hashes the text as its parser leaves it, with no carriage returns.
	lineFeeds := strings.NewReplacer("\r\n", "\n")
	style, script := lineFeeds.Replace(style), lineFeeds.Replace(parts+views+control)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src "+hashSource(script)+"; style-src "+hashSource(style)+
		"; connect-src 'self'; img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"+
		"; require-trusted-types-for 'script'; trusted-types 'none'")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, strings.NewReplacer("<style>", "<style>"+style, "<script>", "<script>"+script).Replace(markup))
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
