package lineproto

// LastWords gives the last lines of a program's output as the end of a message.
func LastWords(output []byte) string { return tail(output).quote() }
