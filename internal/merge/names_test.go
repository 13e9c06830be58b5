package merge

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lanekeeper/rollouts-plugin-trafficrouter-lanekeeper/internal/resource"
)

func TestALongListIsNamedAsIfAfreshButOnlyItsNewItemsAreRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	newItem := func() any { return resource.Object{"name": fmt.Sprint("r", random.IntN(300))} }
	nameOf := func(item any) string { return resource.String(item, "name") }
	read := 0
	shape := &Shape{Identity: func(item any) string {
		read++
		return nameOf(item)
	}}
	list := make([]any, 4*resource.LongList)
	for i := range list {
		list[i] = newItem()
	}
	shape.Identities(list)
	for round := range 200 {
		at, added := random.IntN(len(list)-3), []any{newItem(), newItem(), newItem()}[:random.IntN(4)]
		list, read = slices.Replace(slices.Clone(list), at, at+random.IntN(4), added...), 0
		got := shape.Identities(list)
		if want := (&Shape{Identity: nameOf}).Identities(list); !slices.Equal(got, want) || read != len(added) {
			t.Fatalf("round %d read %d items for %d new ones, and gave\n%v\nnot\n%v", round, read, len(added), got, want)
		}
	}
}
