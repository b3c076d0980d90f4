package validating

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

const (
	// denialLimit is the length in bytes past which the server drops a computed message.
	denialLimit = 5120
	// warningLimit keeps a warning, with the server's preface, inside the 4,096
	// characters past which it would be cut to 256.
	warningLimit = 3500
	// sharedLimit is what the texts in one denial share, less room for what stands between them.
	sharedLimit = 4600

	separator = "; "
	ellipsis  = " ..."
)

func label(policy *ir.Policy) string {
	if policy.Severity == "" {
		return policy.Name
	}
	return "[" + string(policy.Severity) + "] " + policy.Name
}

func heading(policy *ir.Policy) string { return label(policy) + ": " }

// cut makes a constant message one that the server will show. It drops a message
// that has a line break, and a warning that has any control character.
func cut(message string, limit int) string {
	message = strings.TrimSpace(strings.Join(strings.FieldsFunc(message, unicode.IsControl), " "))
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-len(ellipsis)], "") + ellipsis
}

// text is cut for a list of messages. CEL cuts by characters, so it allows for
// all of the text's extra bytes, or at worst for the widest characters.
func text(heading string, offenders *celast.Node, limit int) *celast.Node {
	room := limit - len(ellipsis)
	line := celast.Snippet(`_0.join(_1).findAll("[^[:cntrl:]]+").join(" ")`, offenders, celast.Literal(separator))
	if heading != "" {
		line = celast.Add(celast.Literal(heading), line)
	}
	return celast.Snippet(`[_0].map(text,
		size(bytes(text)) <= _1 ? text : text.substring(0, [_2 + size(text) - size(bytes(text)), _3].max()) + _4)[0]`,
		line, celast.Literal(limit), celast.Literal(room), celast.Literal(room/utf8.UTFMax), celast.Literal(ellipsis))
}
