package merge

import (
	"slices"
	"strconv"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

// naming is the identities of a list's items. It is never changed.
type naming struct {
	// own are the items' own identities, and names the same with repeats numbered.
	own, names []string
	// index finds an item by its name.
	index map[string]int
}

// Identities names each item of a list. Repeats get "#2", "#3" and so on. The result must not be changed.
func (s *Shape) Identities(list []any) []string { return slices.Clip(s.name(list).names) }

func (s *Shape) name(list []any) *naming {
	own := s.identities.Map(list, s.Identity)
	for i := range s.recent {
		if known := s.recent[i].Load(); known != nil && slices.Equal(own, known.own) {
			return known
		}
	}
	n := numberRepeats(own)
	if len(list) >= resource.LongList {
		s.recent[s.named.Add(1)%uint32(len(s.recent))].Store(n)
	}
	return n
}

func numberRepeats(own []string) *naming {
	names, index := make([]string, len(own)), make(map[string]int, len(own))
	repeats := map[string]int{}
	for i, name := range own {
		// An item's own name may look like a repeat's.
		for _, taken := index[name]; taken; _, taken = index[name] {
			repeats[name]++
			name += "#" + strconv.Itoa(1+repeats[name])
		}
		names[i], index[name] = name, i
	}
	return &naming{own: own, names: names, index: index}
}
