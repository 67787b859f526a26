package chartlist

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

// JSON is YAML, so one parser reads both. These are the corners of JSON that the YAML parser refuses.
var (
	// oddCharacter is an escaped slash, half of an escaped surrogate pair, which is how many programs write an emoji,
	// or a character that cannot be printed. An escaped backslash matches too, so that it hides what follows it.
	oddCharacter = regexp.MustCompile(`\\[\\/]|\\u[dD][89a-fA-F][[:xdigit:]]{2}|[\x{7f}-\x{84}\x{86}-\x{9f}\x{fffe}\x{ffff}]`)
	// quotedKey has to be short and on its colon's line, unless a question mark comes before it.
	quotedKey = regexp.MustCompile(`[{,]\s*"(?:[^"\\\n]|\\.)*"\s*:`)
	// margin is the space around the document, in which there may be no tab.
	margin = regexp.MustCompile(`\A\s+[{\[]|[}\]]\s+\z`)
)

// jsonAsYAML respells those corners. Every line keeps its number, and no name, namespace or duration changes.
func jsonAsYAML(text []byte) []byte {
	text = oddCharacter.ReplaceAllFunc(text, respell)
	text = quotedKey.ReplaceAllFunc(text, markOddKey)
	return margin.ReplaceAllFunc(text, func(space []byte) []byte { return bytes.ReplaceAll(space, []byte("\t"), []byte(" ")) })
}

func markOddKey(match []byte) []byte {
	const longest = 1024
	i := bytes.IndexByte(match, '"')
	if key := match[i:]; len(key) <= longest && !bytes.ContainsAny(key, "\r\n\u0085\u2028\u2029") {
		return match
	}
	return slices.Concat(match[:i], []byte("? "), match[i:])
}

// respell uses private-use characters, so that keys which differed still do.
func respell(odd []byte) []byte {
	switch {
	case odd[0] != '\\':
		return fmt.Appendf(nil, `\ue0%02x`, odd[len(odd)-1])
	case odd[1] == 'u':
		return fmt.Appendf(nil, `\ue%s`, odd[3:])
	case odd[1] == '/':
		return odd[1:]
	}
	return odd
}
