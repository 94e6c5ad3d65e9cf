package recording

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/reference"
	"github.com/limitrig/limitrig/reference/conform"
	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/reference/wire"
	"github.com/limitrig/limitrig/sim/gauge"
)

// DefaultUncertainty allows for machines that do not keep good time.
const DefaultUncertainty = time.Second

// Config says how to judge files. Only Policy is required.
type Config struct {
	Policy *policies.Policy
	// Adjust, if set, changes the judge's options: those that a recording holds, or
	// for other files the defaults.
	Adjust func(*conform.Options)
	// Thresholds, if any, take the place of those that a recording of load holds.
	Thresholds []gauge.Threshold

	// The rest tells what HAR files and vegeta's results leave out.

	// Header, if not empty, holds the headers of every request that the file does not show.
	Header http.Header
	// Identities gives the organisation, plan and so on of each key.
	Identities *policies.Identities
	// URLs, if any, are the beginnings of the URLs to judge.
	URLs []string
	// Uncertainty is how wrong each file's clock may be, when there are several.
	Uncertainty time.Duration
}

// A Checker reads files, and then judges them once.
type Checker struct {
	config   Config
	runs     []run
	imported *importer
}

// NewChecker checks the configuration.
func NewChecker(config Config) (*Checker, error) {
	c := &Checker{config: config}
	options, err := config.options(config.Policy, conform.Options{Tolerance: conform.DefaultTolerance})
	if err != nil {
		return nil, err
	}
	c.imported, err = newImporter(config, options, wire.New(reference.New(config.Policy)))
	return c, err
}

func (c *Config) options(p *policies.Policy, o conform.Options) (conform.Options, error) {
	if c.Adjust != nil {
		c.Adjust(&o)
	}
	return o, o.Check(p)
}

// Read takes a file of any kind, which it knows by its content. It may be gzipped.
func (c *Checker) Read(ctx context.Context, file File) error {
	in, err := open(ctx, file)
	switch {
	case err != nil:
	case in.kind == ownKind:
		err = c.readOwn(file.Name, in)
	default:
		err = c.imported.read(file.Name, in)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	return nil
}

func (c *Checker) readOwn(name string, in *input) error {
	r, err := readOwn(name, in)
	if err != nil || r.Head == nil {
		return cmp.Or(err, damaged("the head is cut off"))
	}
	if err := r.checkLabels(); err != nil {
		return err
	}
	if r.policy, r.notes, err = r.policyFor(c.config.Policy); err != nil {
		return err
	}
	format := wire.New(reference.New(r.policy))
	for _, h := range format.Headers {
		if !slices.Contains(r.Headers, h.Key) {
			return fmt.Errorf("it was recorded for the policy %q, and so lacks the header %s; check it against that policy, or record again", r.Policy, h.Name)
		}
	}
	known := conform.Checks(format)
	r.Options.Ignore = slices.DeleteFunc(r.Options.Ignore, func(check string) bool { return !slices.Contains(known, check) })
	if r.Options, err = c.config.options(r.policy, r.Options); err != nil {
		return err
	}
	c.runs, err = addToRuns(c.runs, r)
	return err
}

// Judge returns the verdict on all that was read. The shards of a run are one
// history, and so are all HAR and vegeta files. Separate runs share no labels, so
// each is judged alone, unless they loaded one target at once.
func (c *Checker) Judge() (*evidence.Result, error) {
	var results []*evidence.Result
	if c.config.Thresholds != nil && !slices.ContainsFunc(c.runs, func(r run) bool { return r[0].Options.Load }) {
		return nil, errNoLoad
	}
	for _, crowd := range crowds(c.runs) {
		if len(crowd) > 1 {
			results = append(results, c.judgeCrowd(crowd)...)
		} else {
			results = append(results, c.judgeRun(crowd[0]))
		}
	}
	if len(c.imported.files) > 0 {
		result, err := c.imported.judge(len(c.runs) > 0)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	if len(results) == 0 {
		return nil, errors.New("no file was read")
	}
	return combine(results), nil
}

func (c *Checker) judgeRun(shards run) (result *evidence.Result) {
	p, options := shards[0].policy, shards[0].Options
	history, notes := shards.history(p)
	for _, r := range shards {
		options.Exclusive, options.Timeout = options.Exclusive && r.Options.Exclusive, max(options.Timeout, r.Options.Timeout)
	}
	// The other files may hold more of its traffic.
	if options.Exclusive = options.Exclusive && !c.overlapped(shards); options.Load {
		result = shards.judgeLoad(p, history, options, c.config.Thresholds)
	} else {
		result = conform.Judge(p, history, options)
	}
	result.Notes = slices.Concat(shards[0].notes, result.Notes, notes)
	return result
}

// combine returns the worst of the results, with the totals and findings of all.
func combine(results []*evidence.Result) *evidence.Result {
	order := []evidence.Verdict{evidence.Fail, evidence.Inconclusive, evidence.Pass}
	slices.SortStableFunc(results, func(a, b *evidence.Result) int {
		return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict)
	})
	worst := results[0]
	for _, r := range results[1:] {
		worst.Totals.Add(r.Totals)
		for i, rule := range r.Rules {
			worst.Rules[i].Admitted, worst.Rules[i].Rejected = worst.Rules[i].Admitted+rule.Admitted, worst.Rules[i].Rejected+rule.Rejected
		}
		adopt(worst, r.Findings)
		worst.Partial = worst.Partial || r.Partial
		worst.Notes = append(worst.Notes, fmt.Sprintf("The run of %s was judged apart, and is not in the plots. Its verdict is %s: %s", r.Start.Format(time.RFC3339), r.Verdict, r.Summary))
	}
	return worst
}

// adopt adds findings to a result, but for those that it has, and fails their checks.
func adopt(r *evidence.Result, findings []evidence.Finding) {
	for _, f := range findings {
		if slices.ContainsFunc(r.Findings, func(had evidence.Finding) bool { return had.Rule == f.Rule && had.Message == f.Message }) {
			continue
		}
		failed := evidence.Check{Name: f.Check, Rule: f.Rule, Outcome: evidence.Failed, Detail: f.Message}
		if i := slices.IndexFunc(r.Checks, func(c evidence.Check) bool { return c.Name == f.Check && c.Rule == f.Rule }); i >= 0 {
			r.Checks[i] = failed
		} else {
			r.Checks = append(r.Checks, failed)
		}
		r.Findings = append(r.Findings, f)
		r.Verdict, r.Summary = evidence.Fail, conform.Summarise(r.Findings)
	}
}
