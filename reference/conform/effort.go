package conform

// An effort rations the work of narrowing where one limit's windows begin, counted
// in tests of a beginning. That work is most of the judging of a window, and under
// steady load it finds the same thing over and over.
//
// Every response is held to the beginnings that are left, and one that refutes the
// first of them is always learned from. Leaving the rest as they are only loosens a
// bound. Probes are few and each may count, so they are not rationed.
type effort struct{ spent int }

const (
	// reserve covers the first tens of thousands of exchanges.
	reserve = 1 << 20
	// allowance is what each exchange adds to it.
	allowance = 1
)

// hurries decides whether s is judged without learning from it. The last half of
// the reserve is kept for requests that may show which window they fell in.
func (e *effort) hurries(w *window, s *stake) bool {
	e.spent = max(min(e.spent, 2*reserve)-allowance, 0)
	return e.spent > reserve || e.spent > reserve/2 && !w.telling(s)
}
