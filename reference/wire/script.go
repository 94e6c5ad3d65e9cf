package wire

import (
	"encoding/json"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A script is a JSON body as one flat template, with its own text already escaped.
type script struct {
	parts []policies.Part
	size  int
}

func (s *script) addValue(v *value) {
	switch {
	case v.literal != "":
		s.add(policies.Part{Text: v.literal})
	case v.template.Sole().Numeric():
		s.add(policies.Part{Quantity: v.template.Sole()})
	case v.node.Kind == yamlfile.Scalar:
		s.add(policies.Part{Text: `"`})
		for _, part := range v.template.Parts {
			part.Text, part.Plural = escape(part.Text), escape(part.Plural)
			s.add(part)
		}
		s.add(policies.Part{Text: `"`})
	default:
		s.addChildren(v)
	}
}

func (s *script) addChildren(v *value) {
	brackets := map[yamlfile.Kind]string{yamlfile.List: "[]", yamlfile.Map: "{}"}[v.node.Kind]
	s.add(policies.Part{Text: brackets[:1]})
	for i, child := range v.children {
		if i > 0 {
			s.add(policies.Part{Text: ","})
		}
		if v.node.Kind == yamlfile.Map {
			s.add(policies.Part{Text: `"` + escape(child.node.Key) + `":`})
		}
		s.addValue(child)
	}
	s.add(policies.Part{Text: brackets[1:]})
}

func (s *script) add(part policies.Part) {
	s.parts, s.size = append(s.parts, part), s.size+len(part.Text)
}

func (s *script) write(f *Facts) []byte {
	const numbers = 64 // bytes, which is room for a few
	escaped := *f
	escaped.Path, escaped.Rule = escape(f.Path), escape(f.Rule)
	return escaped.appendParts(make([]byte, 0, s.size+len(f.Path)+numbers), s.parts, seconds)
}

// escape returns text as it stands between the quotes of a JSON string.
func escape(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' || r > '~' || r == '"' || r == '\\' || r == '<' || r == '>' || r == '&'
	}) {
		return text
	}
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted[1 : len(quoted)-1])
}
