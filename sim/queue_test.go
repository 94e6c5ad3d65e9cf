package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestQueueIsAStableSort(t *testing.T) {
	type item struct {
		at     time.Duration
		number int
	}
	random := rand.New(rand.NewPCG(1, 0))
	var q queue[item]
	var want, got []item
	drain := func(now time.Duration) {
		for q.len() > 0 && q.due() <= now {
			got = append(got, item{})
			q.pop(&got[len(got)-1])
		}
	}
	for number, now := 0, time.Duration(0); number < 20_000; number++ {
		now += time.Duration(random.IntN(3))
		drain(now)
		next := item{now + time.Duration(cmp.Or(random.IntN(2)*random.IntN(1+number%500), 20)), number}
		q.push(now, next.at, &next)
		want = append(want, next)
	}
	drain(never)
	if slices.SortStableFunc(want, func(a, b item) int { return cmp.Compare(a.at, b.at) }); !slices.Equal(got, want) {
		t.Error("the items left in another order")
	}
}
