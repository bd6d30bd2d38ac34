package lineproto

// ParseNumber reads a number as it may stand in an answer.
func ParseNumber(field []byte) (float64, bool) { return parseNumber(field) }

// LastWords gives the last lines of a program's output as the end of a message.
func LastWords(output []byte) string { return tail(output).quote() }
