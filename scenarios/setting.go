package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// With returns a copy of s that has other values at some dotted paths: duration, start,
// events, deployment.FIELD or GROUP.FIELD. Its logs must not have been read.
func (s *Scenario) With(settings ...policies.Setting) (*Scenario, error) {
	if settings == nil {
		return s, nil
	}
	tree := s.tree.Clone()
	for _, setting := range settings {
		parent, path := tree, setting.Path
		if i, rest := s.groupAt(path); i >= 0 {
			parent, path = tree.At("traffic").Item(i), rest
		}
		keys := strings.Split(path, ".")
		switch {
		case s.flagged && keys[0] == "replay":
			return nil, setting.Value.Place.Errorf("--replay and its flags say how the log is read; to change more, write replay: LOG in a scenario")
		case keys[0] == "attributes" || keys[0] == "plans": // Their names may hold dots.
			keys = strings.SplitN(path, ".", 2)
		}
		if err := put(parent, keys, setting.Value.Clone()); err != nil {
			return nil, err
		}
	}
	changed, err := decode(yamlfile.Source{File: s.file, Builtin: s.Builtin}, tree)
	if err == nil && s.flagged {
		changed.Name, changed.flagged, changed.Traffic[0].Replay = s.Name, true, s.Traffic[0].Replay
	}
	return changed, err
}

// put sets the value at a path of keys, or removes it for null.
func put(parent *yamlfile.Node, keys []string, value *yamlfile.Node) error {
	short := map[string]string{"client": Client{}.ShortField(), "replay": Replay{}.ShortField()}
	for _, key := range keys[:len(keys)-1] {
		member := &yamlfile.Node{Kind: yamlfile.Map, Place: value.Place, Key: key, KeyPlace: value.Place}
		switch old := parent.Get(key); {
		case old == nil:
		case old.Kind == yamlfile.Map:
			member = old
		case short[key] != "":
			member.Children = []*yamlfile.Node{old.Clone()}
			member.Children[0].Key = short[key]
		default:
			return value.Place.Errorf("%s has no named parts; set the whole of it", yamlfile.Quote(key))
		}
		parent.Put(member)
		parent = member
	}
	value.Key, value.KeyPlace = keys[len(keys)-1], value.Place
	switch {
	case value.Kind != yamlfile.Null:
		parent.Put(value)
	case parent.Get(value.Key) == nil:
		return value.Place.Errorf("there is no %s to remove; %s", value.QuoteKey(), yamlfile.Suggest(value.Key, parent.Names()))
	default:
		parent.Delete(value.Key)
	}
	return nil
}

// writtenGroups names the groups as the file has them, before any is split by plans.
func (s *Scenario) writtenGroups() (names []string) {
	for i, n := range s.tree.At("traffic").Items() {
		if names = append(names, unnamedGroup(i)); n.Get("name") != nil {
			names[i] = n.Get("name").Text
		}
	}
	return names
}

func unnamedGroup(i int) string { return fmt.Sprint("group-", i+1) }

// groupAt returns the position of the group that a path begins with, or -1, and the rest.
func (s *Scenario) groupAt(path string) (int, string) {
	names := s.writtenGroups()
	if name := longestOwner(path, names); name != "" && name != "deployment" {
		return slices.Index(names, name), path[len(name)+1:]
	}
	return -1, path
}

// longestOwner returns the longest of the names that a path goes on from, or "".
func longestOwner(path string, names []string) (owner string) {
	for _, name := range names {
		if len(name) > len(owner) && strings.HasPrefix(path, name+".") {
			owner = name
		}
	}
	return owner
}

// owns reports whether a path is one for With. Where a rule or a section of the policy has
// the name of a group, the field decides. ruleNames is called only if they matter.
func (s *Scenario) owns(path string, ruleNames func() []string) bool {
	owner, keys := longestOwner(path, append(s.writtenGroups(), "deployment")), yamlfile.Keys[Group]()
	switch owner {
	case "":
		return slices.Contains([]string{"duration", "start", "events", "deployment"}, path)
	case "attributes", "headers", "plans", "assumed": // Any key may follow these in a policy.
		return false
	case "deployment":
		keys = yamlfile.Keys[Deployment]()
	}
	field, _, _ := strings.Cut(path[len(owner)+1:], ".")
	rival := longestOwner(path, slices.Concat(ruleNames(), yamlfile.Keys[policies.Policy]()))
	return len(rival) < len(owner) || rival == owner && field != "name" && slices.Contains(keys, field)
}
