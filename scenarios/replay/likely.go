package replay

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/limitrig/limitrig/policies"
)

// A sample is the values of each column in the first lines of a log.
type sample struct {
	columns []string
	values  map[string][]string
}

func (s *sample) add(column, value string) {
	if value = strings.TrimSpace(value); value == "" || value == "-" {
		return
	}
	if s.values[column] == nil {
		s.columns = append(s.columns, column)
	}
	s.values[column] = append(s.values[column], value)
}

func (s *sample) addMembers(prefix string, object gjson.Result) {
	const longest = 100
	object.ForEach(func(key, value gjson.Result) bool {
		switch path := prefix + key.Str; {
		case len(path) > longest:
		case value.IsObject():
			s.addMembers(path+".", value)
		default:
			s.add(path, jsonText(value))
		}
		return true
	})
}

func (f *format) sample(lines []string) *sample {
	s, inner := &sample{values: map[string][]string{}}, f.ofRequests()
	columns := inner.shownColumns()
	for _, line := range lines[f.skip:] {
		if inner != f {
			line = f.unwrap(nil, line)
		}
		if inner.keys != nil {
			s.addMembers("", gjson.Parse(line[max(strings.IndexByte(line, '{'), 0):]))
			continue
		}
		cells := inner.split(nil, line, len(columns))
		for i, cell := range cells[:min(len(cells), len(columns))] {
			s.add(columns[i], cell)
		}
	}
	return s
}

// noteLikely looks among the columns that a file does not use for the fields that it lacks.
func (j *job) noteLikely(f *format, head string, found []string) {
	const most = 3
	s := f.sample(firstLines(head))
	for i, field := range j.fields {
		for _, column := range s.columns {
			likely := j.table.likely[field.name]
			if found[i] == "" && len(likely) < most && j.mayHold(field, column, s.values[column]) &&
				!slices.Contains(likely, column) && !slices.ContainsFunc(found, func(used string) bool { return fold(used) == fold(column) }) {
				j.table.likely[field.name] = append(likely, column)
			}
		}
	}
}

// mayHold judges a column by its name, and for a plan or a cost by its values too.
func (j *job) mayHold(f field, column string, values []string) bool {
	const shortest = 3
	name, own := fold(column), strings.TrimSuffix(fold(f.name), "s")
	holds := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return len(word) >= shortest && strings.Contains(name, word) })
	}
	switch {
	case f.name == policies.AttrPlan:
		plans := map[string]bool{}
		for _, value := range values {
			if plan := j.planNamed(value); j.lists(plan) {
				plans[plan] = true
			}
		}
		return len(plans) > 1 || len(plans) == 1 && holds(own, "tier", "subscription", "package", "level")
	case f.cost:
		return holds(own, "cost", "usage", "unit", "credit", "weight", "quantity") && slices.ContainsFunc(values, isCost)
	}
	return holds(own) || len(name) > shortest && strings.HasPrefix(own, name)
}

func (j *job) lists(plan string) bool {
	_, listed := j.policy.Plans[plan]
	return listed
}

// planNamed gives a plan of the policy its own letter case.
func (j *job) planNamed(value string) string {
	if j.lists(value) {
		return value
	}
	if i := slices.IndexFunc(j.plans, func(plan string) bool { return strings.EqualFold(plan, value) }); i >= 0 {
		return j.plans[i]
	}
	return value
}
