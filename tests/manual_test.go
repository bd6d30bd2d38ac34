package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	markdownCode    = regexp.MustCompile("(?s)```.*?```")
	markdownLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`) // Without a colon, so not to the web.
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.+)`)
	notInAnchor     = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestManualLinksLeadSomewhere(t *testing.T) {
	prose := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Error(err)
		}
		return markdownCode.ReplaceAllString(string(text), "")
	}
	hasAnchor := func(path, anchor string) bool {
		for _, heading := range markdownHeading.FindAllStringSubmatch(prose(path), -1) {
			if anchor == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") {
				return true
			}
		}
		return false
	}
	for _, pattern := range []string{"../*.md", "../docs/*.md", "../examples/*/README.md"} {
		pages, _ := filepath.Glob(pattern)
		if len(pages) == 0 {
			t.Errorf("no page matches %s", pattern)
		}
		for _, page := range pages {
			for _, link := range markdownLink.FindAllStringSubmatch(prose(page), -1) {
				target, anchor := page, link[2]
				if link[1] != "" {
					target = filepath.Join(filepath.Dir(page), link[1])
				}
				if _, err := os.Stat(target); err != nil || anchor != "" && !hasAnchor(target, anchor) {
					t.Errorf("%s has a broken link: %s", page, link[0])
				}
			}
		}
	}
}
