// Package failure tells which messages of failed calls have the same cause.
package failure

import (
	"strings"
	"unicode"
)

// Gist is the line of a message that names the error: the end of a traceback, or
// what comes before a Go stack.
func Gist(message string) string {
	const longest = 200
	message, _, _ = strings.Cut(message, "\n\ngoroutine ")
	message = strings.TrimSpace(message)
	line := message[strings.LastIndexByte(message, '\n')+1:]
	return strings.Clone(strings.ToValidUTF8(line[:min(len(line), longest)], ""))
}

// Kind is the start of the gist, with # for each number or list of numbers, since
// those differ from point to point. Digits within a name, as in H2O, stay.
func Kind(message string) string {
	const longest = 120 // Well short of a gist, whose end moves with the lengths of its numbers.
	var kind []rune
	inName, inNumber, afterNumber := false, false, 0
	for _, r := range Gist(message) {
		switch {
		case inNumber && (unicode.IsDigit(r) || strings.ContainsRune(".eE+-", r)):
		case unicode.IsDigit(r) && !inName:
			before := strings.TrimRight(string(kind[afterNumber:]), "+-.")
			if afterNumber > 0 && strings.Trim(before, ", ") == "" {
				kind = kind[:afterNumber]
			} else {
				kind = append(kind[:afterNumber], []rune(strings.TrimRight(before, " ")+" #")...)
			}
			inNumber, afterNumber = true, len(kind)
		default:
			kind, inNumber = append(kind, r), false
			inName = unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_'
		}
	}
	return strings.TrimSpace(string(kind[:min(len(kind), longest)]))
}
