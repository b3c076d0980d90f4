package rego

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// Two control characters structure the text in which messages travel.
var (
	betweenMessages = expr.String("\x1e")
	afterDetails    = expr.String("\x1f")
)

// maxDistinct is the number of messages up to which repeats are dropped. That takes quadratic time, and the API server
// cuts the text before this many anyway.
const maxDistinct = 64

// violations returns the list of messages. It does what Gatekeeper does with the rule violation: it takes msg and
// details from each member, and keeps the distinct pairs.
func (t *translator) violations() *expr.Node {
	members := ast.RefTerm(t.violation().Append(ast.VarTerm(ast.WildcardPrefix + "member"))...)
	p := t.term(members, nil, func(_ *env, member value) plan { return t.report(member) })
	tagged := needDetails(results(p))
	canFault := only[fault](p) != nil

	p = factor(mapLeaves(p, func(leaf plan) plan {
		var details, message *expr.Node
		if f, ok := leaf.(fault); ok {
			details, message = expr.String(""), expr.String(f.message)
		} else {
			pair := leaf.(result).value.(tuple)
			details, message = pair[0].(dynamic).node, pair[1].(dynamic).node
		}
		if tagged {
			message = expr.Concat(details, afterDetails, message)
		}
		return result{printed(message, nil)}
	}))
	l := lister{translator: t, flatten: flattenMessages, unordered: true, name: "messages"}
	p = either(l.merged(branches(p))...)
	messages := l.list(withoutSeparators(p, false)).Named("messages")
	if loopDepth(p) > 0 {
		messages = distinctMessages(messages, maxDistinct)
	} else if all := results(p); mayRepeat(all) {
		messages = distinctMessages(messages, len(all))
	}
	if tagged {
		messages = messages.Map("entry", func(entry *expr.Node) *expr.Node {
			return entry.Method("split", expr.ListOf(expr.StringType), afterDetails, expr.Int(2)).Index(expr.Int(1))
		})
	}
	if canFault {
		messages = firstFaultAlone(messages.Named("distinct_messages"))
	}
	return messages
}

// report yields the [details, message] texts of a member of the violation set.
func (t *translator) report(member value) plan {
	return t.when(t.is(member, expr.Object), func() plan {
		return t.lookup(member, text("msg"), func(msg value) plan {
			return either(
				t.faultIf(expr.Not(t.is(msg, expr.Text)), "the msg of a violation is not a string"),
				t.when(t.is(msg, expr.Text), func() plan {
					return t.get(member, text("details"), constant{ast.NewObject()}, func(details value) plan {
						message := t.build(msg)
						return yield(tuple{beyondMessage(t.show(details, true), message), message})
					})
				}),
			)
		})
	})
}

// beyondMessage drops from the text of the details the computed pieces that the message has too.
func beyondMessage(details, message dynamic) dynamic {
	kept := slices.DeleteFunc(slices.Clone(details.node.Pieces()), func(piece *expr.Node) bool {
		return !piece.IsConstant() && slices.ContainsFunc(message.node.Pieces(), piece.Same)
	})
	return printed(expr.Concat(kept...), nil)
}

// needDetails reports whether each message must carry its details: if they can tell two equal messages apart, or if a
// message can be empty, which flattenMessages would lose.
func needDetails(reports []value) bool {
	for i, report := range reports {
		details, message := report.(tuple)[0].(dynamic).node, report.(tuple)[1].(dynamic).node
		hasText := slices.ContainsFunc(message.Pieces(), func(piece *expr.Node) bool { return piece.IsConstant() && !piece.Same(expr.String("")) })
		if !details.IsConstant() || !hasText {
			return true
		}
		for _, other := range reports[:i] {
			if mayEqual(message, other.(tuple)[1].(dynamic).node) && !details.Same(other.(tuple)[0].(dynamic).node) {
				return true
			}
		}
	}
	return false
}

// flattenMessages joins lists of messages by way of one string, in linear time.
func flattenMessages(lists *expr.Node) *expr.Node {
	all := join(lists.Map("some", func(list *expr.Node) *expr.Node { return join(list, betweenMessages) }), betweenMessages)
	return split(all, betweenMessages).Filter("m", func(m *expr.Node) *expr.Node { return expr.Not(m.Eq(expr.String(""))) })
}

// withoutSeparators makes safe the messages that will pass through flattenMessages.
func withoutSeparators(p plan, flattened bool) plan {
	switch p := p.(type) {
	case result:
		if flattened {
			return result{printed(withoutSeparator(p.value.(dynamic).node), nil)}
		}
		return p
	case loop:
		return wrap(p, withoutSeparators(p.body, flattened || !atMostOne(p.body)))
	case guard, share:
		return wrap(p, withoutSeparators(bodyOf(p), flattened))
	}
	return mapBranches(p, func(branch plan) plan { return withoutSeparators(branch, flattened) })
}

func withoutSeparator(message *expr.Node) *expr.Node {
	if known, ok := asText(scalar(message)); ok && !strings.Contains(known, "\x1e") {
		return message
	}
	return replace(message, betweenMessages, expr.String(" "))
}

// mayRepeat reports whether two of the messages can be equal.
func mayRepeat(messages []value) bool {
	for i, message := range messages {
		if slices.ContainsFunc(messages[:i], func(other value) bool { return mayEqual(message.(dynamic).node, other.(dynamic).node) }) {
			return true
		}
	}
	return false
}

// mayEqual tells two texts apart by how they begin.
func mayEqual(a, b *expr.Node) bool {
	if a.IsConstant() && b.IsConstant() {
		return a.Same(b)
	}
	this, _ := asText(scalar(a.Pieces()[0]))
	that, _ := asText(scalar(b.Pieces()[0]))
	return strings.HasPrefix(this, that) || strings.HasPrefix(that, this)
}

func distinctMessages(messages *expr.Node, limit int) *expr.Node {
	return messages.Let("all", func(all *expr.Node) *expr.Node {
		noRepeats := all.All("m", func(m *expr.Node) *expr.Node { return indexOf(all, m).Eq(all.Method("lastIndexOf", expr.IntType, m)) })
		indexes := firstNumbers(limit).Named("positions").Filter("i", func(i *expr.Node) *expr.Node { return i.Compare("<", all.Len()) })
		return expr.If(expr.Or(all.Len().Compare(">", expr.Int(limit)), noRepeats), all, firstOccurrences(all, indexes))
	})
}

func firstFaultAlone(messages *expr.Node) *expr.Node {
	faults := messages.Filter("m", func(m *expr.Node) *expr.Node {
		return m.Method("startsWith", expr.BoolType, expr.String(faultPrefix))
	}).Named("faults")
	return expr.If(faults.Len().Compare(">", expr.Int(0)), expr.List(faults.Index(expr.Int(0))), messages)
}
