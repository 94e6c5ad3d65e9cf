package tune

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// A field is one thing to vary. Its values have positions from 0, the tightest.
type field struct {
	// path is as --set takes it: owner, a dot, and name.
	path, owner, name string
	// target is the path that is set, which for one plan's value may differ.
	target string
	// listed holds the values, unless they are first, first+step and so on.
	listed      []string
	first, step int64
	last        int64 // the highest position
	// open says that the user gave no end.
	open bool
	// sizes is what each listed value adds to an amount or, for per, divides it by.
	sizes []float64
}

// parseField reads RULE.FIELD, RULE.FIELD=LOW..HIGH[:STEP] or RULE.FIELD=A,B,C.
func parseField(argument string, p *policies.Policy) (f field, err error) {
	path, values, given := strings.Cut(argument, "=")
	f.path, f.target = strings.TrimSpace(path), strings.TrimSpace(path)
	dot := strings.LastIndexByte(f.path, '.')
	if dot < 0 || p.Rule(f.path) != nil {
		return f, fmt.Errorf("--vary %s: the field is missing; write RULE.FIELD, such as %s.limit", yamlfile.Quote(argument), cmp.Or(p.Rule(f.path), p.Rules[0]).Name)
	}
	switch f.owner, f.name = f.path[:dot], f.path[dot+1:]; {
	case f.isAmount() && f.rule(p) == nil:
		err = fmt.Errorf("there is no rule %s; %s", yamlfile.Quote(f.owner), yamlfile.Suggest(f.owner, p.RuleNames()))
	case !given && f.isAmount():
		f.first, f.step, f.last, f.open = 1, 1, policies.MaxCount-1, true
	case !given && yamlfile.Guess(f.name, "limit", "burst") != "":
		err = fmt.Errorf("there is no field %s; %s", yamlfile.Quote(f.name), yamlfile.Guess(f.name, "limit", "burst"))
	case !given:
		err = fmt.Errorf("only limit and burst have a range of their own; check the spelling, or list the values to try, as in %s.per=1s,10s,1m", f.owner)
	case strings.Contains(values, ".."):
		err = f.parseRange(values)
	default:
		err = f.parseList(values, p)
	}
	if err != nil {
		return f, fmt.Errorf("--vary %s: %w", yamlfile.Quote(argument), err)
	}
	return f, nil
}

func (f *field) isAmount() bool { return f.name == "limit" || f.name == "burst" }

// rule returns the rule that the field belongs to, on any plan, or nil.
func (f *field) rule(p *policies.Policy) *policies.Rule {
	if plan := f.plan(p); plan != "" {
		return p.Rule(strings.TrimPrefix(f.owner, planPath(plan)))
	}
	return p.Rule(f.owner)
}

// plan returns the plan that the path names, if any.
func (f *field) plan(p *policies.Policy) string {
	for plan := range p.Plans {
		if name, found := strings.CutPrefix(f.owner, planPath(plan)); found && p.Rule(name) != nil {
			return plan
		}
	}
	return ""
}

func planPath(plan string) string { return "plans." + plan + "." }

func (f *field) parseRange(text string) error {
	if !f.isAmount() {
		return errors.New("only limit and burst take a range; list the values to try, separated by commas")
	}
	ends, step, _ := strings.Cut(text, ":")
	low, high, _ := strings.Cut(ends, "..")
	var numbers [3]int64
	for i, part := range []string{cmp.Or(low, "1"), cmp.Or(high, strconv.Itoa(policies.MaxCount)), cmp.Or(step, "1")} {
		var err error
		if numbers[i], err = yamlfile.ParseWhole(strings.TrimSpace(part)); err != nil || numbers[i] < 1 || numbers[i] > policies.MaxCount {
			return fmt.Errorf("%s is not a whole number from 1; write a range such as 10..500, or 10..500:10 for steps of 10", yamlfile.Quote(part))
		}
	}
	if numbers[1] < numbers[0] {
		return errors.New("the range ends before it begins; put the lower number first")
	}
	f.first, f.step, f.last, f.open = numbers[0], numbers[2], (numbers[1]-numbers[0])/numbers[2], high == ""
	return nil
}

// parseList puts amounts and periods in order, and takes other values as they come.
func (f *field) parseList(text string, p *policies.Policy) error {
	sizes := map[string]float64{}
	for value := range strings.SplitSeq(text, ",") {
		value = strings.TrimSpace(value)
		size, err := f.sizeOf(value, p)
		if err != nil {
			return err
		}
		if _, repeated := sizes[value]; !repeated {
			f.listed, sizes[value] = append(f.listed, value), size
		}
	}
	slices.SortStableFunc(f.listed, func(a, b string) int {
		if f.name == "per" {
			a, b = b, a
		}
		return cmp.Compare(sizes[a], sizes[b])
	})
	for _, value := range f.listed {
		f.sizes = append(f.sizes, sizes[value])
	}
	f.last = int64(len(f.listed) - 1)
	return nil
}

func (f *field) sizeOf(value string, p *policies.Policy) (float64, error) {
	if f.isAmount() {
		n, err := yamlfile.ParseWhole(value)
		if err != nil || n < 1 {
			return 0, fmt.Errorf("%s is not a whole number from 1; write a list such as 10,20,50, or a range such as 10..50", yamlfile.Quote(value))
		}
		return float64(n), nil
	}
	node, err := yamlfile.ParseArgument(value, value)
	if err == nil {
		_, err = p.With(policies.Setting{Path: f.path, Value: node})
	}
	var per policies.Period
	if err == nil && f.name == "per" {
		err = per.UnmarshalText([]byte(value))
	}
	return float64(per.Length) / float64(time.Second), err
}

func (f *field) setting(value string) (policies.Setting, error) {
	node, err := yamlfile.ParseArgument("--vary "+f.path+"="+value, value)
	return policies.Setting{Path: f.target, Value: node, KeepPlans: true}, err
}

func (f *field) value(position int64) string {
	if f.listed != nil {
		return f.listed[position]
	}
	return strconv.FormatInt(f.first+position*f.step, 10)
}

func (f *field) size(position int64) float64 {
	if f.listed != nil {
		return f.sizes[position]
	}
	return float64(f.first + position*f.step)
}
