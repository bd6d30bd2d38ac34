package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// A record is a row of a text file that is not blank.
type record struct {
	line   int
	fields []string
}

// blanks, as a separator, stands for any run of spaces and tabs.
const blanks = ' '

// sampleRows is how many rows are studied for the separator and the header.
const sampleRows = 200

var (
	// Spreadsheets' errors begin as comments do.
	spreadsheetError = regexp.MustCompile(`^#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|#+[,;]\s*[-\d])`)
	separatorLine    = regexp.MustCompile(`^"?sep=([,;|\t])"?[,;]*$`)
)

func isComment(text string) bool {
	return strings.HasPrefix(text, "#") && !spreadsheetError.MatchString(text)
}

// splitText returns the records, and the comments, without their mark, split in the same way.
func splitText(text string) (records, comments []record, separator rune, err error) {
	var kept strings.Builder
	var sample []string
	var remarks []record
	kept.Grow(len(text) + 1)
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSuffix(line, "\n")
		switch trimmed := strings.TrimSpace(line); {
		case len(sample) == 0 && separatorLine.MatchString(line):
			separator, line = rune(separatorLine.FindStringSubmatch(line)[1][0]), ""
		case isComment(trimmed):
			line, remarks = "", append(remarks, record{number, []string{strings.TrimLeft(strings.ReplaceAll(trimmed, "\u00a0", " "), "# ")}})
		case trimmed != "" && len(sample) < sampleRows:
			sample = append(sample, line)
		}
		kept.WriteString(line) // Blank lines keep the lines' numbers.
		kept.WriteByte('\n')
	}
	if separator == 0 {
		separator = findSeparator(sample)
	}
	for _, remark := range remarks {
		if found, _ := split(remark.fields[0], separator); len(found) > 0 { // A comment may hold any quotes.
			comments = append(comments, record{remark.line, found[0].fields})
		}
	}
	records, err = split(kept.String(), separator)
	return records, comments, separator, err
}

func split(text string, separator rune) ([]record, error) {
	if separator == blanks {
		text = strings.ReplaceAll(text, "\t", " ")
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace, reader.LazyQuotes = separator, -1, separator != '\t', true
	var records []record
	for {
		start := reader.InputOffset()
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		// Stray quotes are allowed, as in 5" disk, but not one that swallows the rows below it.
		if raw := text[start:reader.InputOffset()]; slices.ContainsFunc(fields, hasLineBreak) && !quotesPair(raw, separator) {
			return nil, fmt.Errorf("row %d has a quote that is not closed where its cell ends; correct or remove it", line)
		}
		for j := range fields {
			fields[j] = strings.TrimSpace(fields[j])
		}
		if separator == blanks {
			if end := slices.IndexFunc(fields[1:], isComment); end >= 0 { // A first cell with # was in quotes.
				fields = fields[:end+1]
			}
			fields = fields[:filled(fields)]
		}
		if filled(fields) > 0 {
			records = append(records, record{line, fields})
		}
	}
}

func hasLineBreak(field string) bool { return strings.Contains(field, "\n") }

func quotesPair(raw string, separator rune) bool {
	strict := csv.NewReader(strings.NewReader(raw))
	strict.Comma, strict.TrimLeadingSpace = separator, separator != '\t'
	_, err := strict.Read()
	return err == nil
}

// filled counts the fields up to the last that is not empty.
func filled(fields []string) int {
	count := len(fields)
	for count > 0 && fields[count-1] == "" {
		count--
	}
	return count
}

// findSeparator takes, of those that split most lines, the one that leaves the most numbers.
// Commas lose a tie, since they may be decimal marks.
func findSeparator(sample []string) rune {
	best, most := blanks, -1
	for _, separator := range "\t;|," {
		var parted, runOn, numbers int
		for _, line := range sample {
			records, _ := split(line, separator)
			if len(records) == 0 || len(records[0].fields) < 2 {
				continue
			}
			parted++
			for _, field := range records[0].fields {
				if isNumber(field) {
					numbers++
				}
			}
			if slices.ContainsFunc(records[0].fields, holdsNumbers) && (separator == '\t' || separator == ',') {
				runOn++
			}
		}
		if 3*parted > len(sample) && 2*runOn < parted && numbers > most {
			best, most = separator, numbers
		}
	}
	return best
}

// holdsNumbers reports whether a field is several numbers with blanks between them.
func holdsNumbers(field string) bool {
	words := strings.Fields(field)
	return len(words) > 1 && isNumber(words[0]) && isNumber(words[1]) && !isNumber(field)
}
