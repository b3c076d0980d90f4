package rego

import (
	"maps"
	"math"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// unitSizes returns the suffixes of units.parse_bytes, in lower case, or of units.parse, which tells m from M.
func unitSizes(ofBytes bool) map[string]float64 {
	sizes := map[string]float64{"": 1}
	for i, prefix := range strings.Split("kmgtpe", "") {
		decimal, binary := math.Pow(1000, float64(i+1)), math.Pow(1024, float64(i+1))
		sizes[prefix], sizes[prefix+"i"] = decimal, binary
		if ofBytes {
			sizes[prefix+"b"], sizes[prefix+"ib"] = decimal, binary
		}
	}
	return sizes
}

// parseUnits implements units.parse and units.parse_bytes.
func (t *translator) parseUnits(v value, ofBytes bool, k next) plan {
	return t.when(t.is(v, expr.Text), func() plan {
		s := replace(t.node(v), expr.String(`"`), expr.String(""))
		amount := find(s, "^"+decimalNumber).Named("amount")
		suffix := substring(s, amount.Len())
		unit := lowerCase.ascii(suffix).Named("unit")

		sizes := unitSizes(ofBytes)
		names := slices.Sorted(maps.Keys(sizes))
		factors := make([]*expr.Node, len(names))
		for i, name := range names {
			factors[i] = expr.Double(sizes[name])
		}
		table := expr.Map(names, factors).Named("units")

		return t.sharing(amount, func() plan {
			valid := expr.And(expr.Not(amount.Eq(expr.String(""))), amount.Len().Compare("<=", expr.Int(maxDigits)), unit.In(table))
			return t.when(valid, func() plan {
				digits, scale := spelledDecimal(amount)
				total := digits.Arithmetic("*", table.Index(unit)).Arithmetic("/", scale)
				if ofBytes {
					return k(scalar(total.SharedIn(expr.If(fitsInt(total), truncated(total), total))))
				}
				milli := digits.Arithmetic("/", scale.Arithmetic("*", expr.Double(1000)))
				return k(scalar(expr.If(suffix.Eq(expr.String("m")), milli, total)))
			})
		})
	})
}
