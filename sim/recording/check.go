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
)

// DefaultUncertainty allows for machines that do not keep good time.
const DefaultUncertainty = time.Second

// Config says how to judge files. Only Policy is required.
type Config struct {
	Policy *policies.Policy
	// Adjust, if set, changes the judge's options: those that a recording holds, or
	// for other files the defaults.
	Adjust func(*conform.Options)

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
	format   *wire.Format
	runs     []run
	imported *importer
}

// NewChecker checks the configuration.
func NewChecker(config Config) (*Checker, error) {
	c := &Checker{config: config, format: wire.New(reference.New(config.Policy))}
	options, err := c.options(conform.Options{Tolerance: conform.DefaultTolerance})
	if err != nil {
		return nil, err
	}
	c.imported, err = newImporter(config, options, c.format)
	return c, err
}

func (c *Checker) options(o conform.Options) (conform.Options, error) {
	if c.config.Adjust != nil {
		c.config.Adjust(&o)
	}
	return o, o.Check(c.config.Policy)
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
	for _, h := range c.format.Headers {
		if !slices.Contains(r.Headers, h.Key) {
			return fmt.Errorf("it was recorded for the policy %q, and so lacks the header %s; check it against that policy, or record again", r.Policy, h.Name)
		}
	}
	known := conform.Checks(c.format)
	r.Options.Ignore = slices.DeleteFunc(r.Options.Ignore, func(check string) bool { return !slices.Contains(known, check) })
	if r.Options, err = c.options(r.Options); err != nil {
		return err
	}
	c.runs, err = addToRuns(c.runs, r)
	return err
}

// Judge returns the verdict on all that was read. The shards of a run are one
// history, and so are all HAR and vegeta files. Separate runs share no labels, so
// each is judged alone.
func (c *Checker) Judge() (*evidence.Result, error) {
	var results []*evidence.Result
	for _, shards := range c.runs {
		history, notes := shards.history(c.config.Policy)
		options := shards[0].Options
		for _, r := range shards {
			options.Exclusive, options.Timeout = options.Exclusive && r.Options.Exclusive, max(options.Timeout, r.Options.Timeout)
		}
		// The other files may hold more of its traffic.
		options.Exclusive = options.Exclusive && !c.overlapped(shards, history)
		result := conform.Judge(c.config.Policy, history, options)
		result.Notes = append(result.Notes, notes...)
		results = append(results, result)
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

// overlapped reports that another history may have been going on during this one.
func (c *Checker) overlapped(own run, h *evidence.History) bool {
	return len(c.imported.files) > 0 || slices.ContainsFunc(c.runs, func(other run) bool {
		return other[0] != own[0] && other[0].Start.Before(own[0].finish()) && h.Start.Before(other[0].finish())
	})
}

func (r *recorded) finish() time.Time {
	if r.rows.size == 0 {
		return r.Start
	}
	return r.Start.Add(r.rows.at(r.rows.size - 1).received.Duration())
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
