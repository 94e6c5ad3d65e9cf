package conform

// A mark is a cost at an instant. In a tally, total is the cost of all before it.
type mark struct {
	at          micros
	cost, total int64
}

// mostMarks bounds the memory of a tally.
const mostMarks = 1 << 13

// A tally sums costs by time. Of very many it joins neighbours, at the first of
// their instants or, if late, at the last: either only loosens its bound.
type tally struct {
	marks queue[mark]
	total int64
	late  bool
}

func (t *tally) add(at micros, cost int64) {
	if cost == 0 {
		return
	}
	if len(t.marks.items()) >= mostMarks {
		t.coarsen()
	}
	if marks := t.marks.items(); len(marks) > 0 && marks[len(marks)-1].at == at {
		marks[len(marks)-1].cost, t.total = marks[len(marks)-1].cost+cost, t.total+cost
		return
	}
	t.marks.push(mark{})
	marks := t.marks.items()
	i, before := len(marks)-1, t.total
	for ; i > 0 && marks[i-1].at > at; i-- { // Answers come nearly in order.
		before = marks[i-1].total
		marks[i] = marks[i-1]
		marks[i].total += cost
	}
	marks[i], t.total = mark{at, cost, before}, t.total+cost
}

// coarsen leaves one mark in each step of a grid. Each grid holds those that are
// coarser, so a cost never moves further than one step of the coarsest.
func (t *tally) coarsen() {
	marks, shift := t.marks.items(), 0
	for (marks[len(marks)-1].at-marks[0].at)>>shift >= mostMarks/2 {
		shift++
	}
	kept := marks[:1]
	for _, m := range marks[1:] {
		if last := &kept[len(kept)-1]; last.at>>shift != m.at>>shift {
			kept = append(kept, m)
		} else if last.cost += m.cost; t.late {
			last.at = m.at
		}
	}
	t.marks.room = t.marks.room[:t.marks.head+len(kept)]
}

// search returns the first mark that is past, given that all after it are.
func search(marks []mark, past func(*mark) bool) (lo int) {
	for hi := len(marks); lo < hi; {
		if middle := (lo + hi) >> 1; past(&marks[middle]) {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo
}

// since is the cost at and after an instant.
func (t *tally) since(at micros) int64 {
	marks := t.marks.items()
	if len(marks) == 0 || marks[len(marks)-1].at < at {
		return 0
	}
	return t.total - marks[search(marks, func(m *mark) bool { return m.at >= at })].total
}

// reaching is the latest instant since which there is at least cost, or -far.
func (t *tally) reaching(cost int64) micros {
	i := search(t.marks.items(), func(m *mark) bool { return t.total-m.total < cost })
	if i == 0 {
		return -far
	}
	return t.marks.items()[i-1].at
}

func (t *tally) forget(before micros) {
	for len(t.marks.items()) > 0 && t.marks.items()[0].at < before {
		t.marks.pop()
	}
}
