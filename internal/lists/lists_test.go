package lists

import (
	"slices"
	"strconv"
	"testing"
)

func TestEachOperationKeepsTheOrderAndItsInput(t *testing.T) {
	items, isOdd := []int{4, 3, 2, 1}, func(n int) bool { return n%2 == 1 }
	if got := Map(items, strconv.Itoa); !slices.Equal(got, []string{"4", "3", "2", "1"}) {
		t.Errorf("Map gives %q", got)
	}
	if got, none := Filter(items, isOdd), Filter(items[:1], isOdd); !slices.Equal(got, []int{3, 1}) || none != nil {
		t.Errorf("Filter gives %v and %#v", got, none)
	}
	if got, found := Find(items, isOdd); got != 3 || !found {
		t.Errorf("Find gives %d, %t", got, found)
	}
	if got, found := Find(items[:1], isOdd); got != 0 || found {
		t.Errorf("with no match, Find gives %d, %t", got, found)
	}
	if got := AppendNew(items, 5, 3, 5, 0); !slices.Equal(got, []int{4, 3, 2, 1, 5, 0}) {
		t.Errorf("AppendNew gives %v", got)
	}
}
