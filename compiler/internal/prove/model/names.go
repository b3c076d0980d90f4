package model

import (
	"fmt"
	"slices"
	"strings"
)

// MostListed keeps a diagnostic about a great many mutations readable. Its Names has them all.
const MostListed = 12

func ListOf(names []string) string {
	if len(names) > MostListed {
		names = append(slices.Clip(names[:MostListed-1]), fmt.Sprint(len(names)-MostListed+1, " more"))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
