package replay

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/limitrig/limitrig/policies"
)

// An interner gives each distinct text a handle, counting up from 0.
type interner struct {
	handles map[string]int32
	texts   []string
	size    int // of all texts, in bytes
}

func (in *interner) handle(text string) int32 {
	handle, found := in.handles[text]
	if !found {
		if in.handles == nil {
			in.handles = map[string]int32{}
		}
		handle, text = int32(len(in.texts)), strings.Clone(text)
		in.handles[text], in.texts, in.size = handle, append(in.texts, text), in.size+len(text)
	}
	return handle
}

// describeRoutes fills in the table's routes, and notes what they have.
func (j *job) describeRoutes(has map[string]bool) {
	j.table.Routes = make([]Route, len(j.routes.texts))
	var anyMethod, anyPath bool
	for i, text := range j.routes.texts {
		method, path, _ := strings.Cut(text, " ")
		j.table.Routes[i] = Route{method, path}
		anyMethod, anyPath = anyMethod || method != "", anyPath || path != ""
	}
	has[policies.AttrMethod], has[policies.AttrPath] = anyMethod, anyPath
}

// describeCallers decodes what block.addValue wrote, and labels the secrets.
func (j *job) describeCallers(has map[string]bool) {
	var keys interner
	clients := interner{handles: make(map[string]int32, len(j.callers.texts)), texts: make([]string, 0, len(j.callers.texts))}
	secrets := make([]interner, len(j.fields))
	t := j.table
	t.labels, t.plans = map[attribute]string{}, map[string][]int32{}
	t.Callers, t.attributes = make([]Caller, len(j.callers.texts)), make([][]attribute, len(j.callers.texts))
	for i, text := range j.callers.texts {
		t.Callers[i] = Caller{Client: None, Key: None}
		for text != "" {
			head := []byte(text[:min(len(text), 2*binary.MaxVarintLen32)])
			tag, n := binary.Uvarint(head)
			length, m := binary.Uvarint(head[n:])
			field, value := int(tag/2), text[n+m:][:length]
			text = text[n+m+len(value):]

			name := j.fields[field].name
			if name == policies.AttrPlan {
				value = j.planNamed(value)
			}
			shown := value
			if tag%2 == 1 || name == policies.AttrIdempotencyKey {
				shown = fmt.Sprintf("<%s %d>", name, secrets[field].handle(value)+1)
			}
			switch field {
			case clientField:
				name, t.Callers[i].Client = policies.AttrIP, clients.handle(shown)
			case keyField:
				t.Callers[i].Key = keys.handle(shown)
			}
			if shown != value && !j.needs(name, value) {
				value = shown
			} else if shown != value {
				t.labels[attribute{name, value}] = shown
			}
			if name == policies.AttrPlan {
				t.plans[value] = append(t.plans[value], int32(i))
			}
			t.attributes[i], has[name] = append(t.attributes[i], attribute{name, value}), true
		}
	}
	t.Clients, t.Keys = clients.texts, keys.texts
}

// needs reports whether a label would change what the policy decides. A key stands
// for its organisation where there is none.
func (j *job) needs(name, value string) bool {
	return j.policy.Mentions(name, value) || name == policies.AttrKey && j.policy.Mentions(policies.AttrOrganisation, value)
}
