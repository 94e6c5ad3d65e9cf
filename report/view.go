package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/limitrig/limitrig/reference/evidence"
)

// maxRows is the most items that the terminal or a page shows of any list.
const maxRows = 256

// A view is what the terminal and the page both say. All its text is Plain.
type view struct {
	Title    string
	Question string
	// Verdict is empty for a simulation that expects nothing.
	Verdict string
	Summary string

	Totals, Rules, Groups, Plans, Replicas, Checks table
	// Idle names the rules that saw no traffic.
	Idle string
	// Unjudged says why the rules' counts fall short of the totals.
	Unjudged string

	// Only a simulation has these.
	Calls, Losers, Compared table
	Estimates               []table
	Backend                 string

	// Load is nil unless the run was one.
	Load *loadView
	// Only a replay has these.
	logs, hurt []panel
	// Only a search has this.
	tradeOff []panel

	// Explained are the rules of a linted policy.
	Explained    []finding
	Findings     []finding
	MoreFindings string
	Notes        []string
}

// newView shows up to limit items of each list. A verbose view adds what would
// crowd a terminal: limits in words, bodies, and an attack's probes and replicas.
func newView(r *evidence.Result, limit int, verbose bool) view {
	exercised, idle := splitRules(r.Rules)
	v := view{
		Title:    title(r),
		Question: prose(r.Question),
		Verdict:  name(string(r.Verdict)),
		Summary:  summary(r),
		Totals:   totalsTable(r.Totals),
		Rules:    ruleTable(exercised, limit, verbose, verbose || r.Mode == evidence.Simulation),
		Checks:   checkTable(r.Checks, limit),
		Notes:    notes(r.Notes, limit),
		Load:     newLoadView(r),
		logs:     logPanels(r, limit), hurt: hurtPanels(r, limit, verbose), tradeOff: tradeOffPanels(r, limit),

		Calls: callTable(r, limit), Losers: loserTable(r, limit, verbose), Backend: backendText(r.Backend),
		Estimates: []table{estimateTable(r, limit, verbose)},
	}
	if len(idle) > 0 {
		v.Idle = prose("Never exercised: " + strings.Join(idle, ", "))
	}
	if r.Mode == evidence.Attack && len(exercised) > 0 && len(r.Timeline.Outages)+len(r.Timeline.Unjudged) > 0 {
		v.Unjudged = "The rules' counts leave out outages, other events and the recovery from them."
	}
	if verbose || r.Mode == evidence.Simulation || r.Load != nil {
		v.Groups = shareTable(several(r.Groups), limit, groupTitle(r.Mode, r.Load))
		v.Plans = shareTable(shownPlans(r), limit, "Plan")
		v.Replicas = shareTable(several(r.Replicas), limit, "Replica")
	}
	findings, moreFindings := first(r.Findings, limit, "finding")
	for _, f := range findings {
		v.Findings = append(v.Findings, describeFinding(f, verbose))
	}
	v.MoreFindings = moreFindings
	if r.Mode == evidence.Lint {
		return lintView(v, r, limit)
	}
	if len(r.Compared) > 0 {
		return comparedView(v, r, limit, verbose)
	}
	return v
}

func notes(all []string, limit int) []string {
	all, rest := first(all, limit, "note")
	var texts []string
	for _, note := range all {
		texts = append(texts, prose(note))
	}
	if rest != "" {
		texts = append(texts, rest)
	}
	return texts
}

// shownPlans is empty where the groups tell as much.
func shownPlans(r *evidence.Result) []evidence.Share {
	if len(r.Logs) == 0 && len(r.Plans) == len(r.Groups) {
		return nil
	}
	return several(r.Plans)
}

func groupTitle(mode evidence.Mode, load *evidence.Load) string {
	if mode == evidence.Simulation || load != nil {
		return "Group"
	}
	return "Probe"
}

// title says what was run, and under which policy.
func title(r *evidence.Result) string {
	if r.Mode == evidence.Lint {
		return "Lint of policy " + name(r.PolicyName)
	}
	run := join(" of ", "Simulation", name(r.Scenario))
	if r.Mode != evidence.Simulation {
		run = join(" on ", "Attack", targets(r.Targets))
	}
	if r.Tuning != nil {
		run = join(" on ", "Tuning", name(r.Scenario))
	}
	if len(r.Compared) > 0 {
		return run + ", policies " + policyNames(r)
	}
	return join(", policy ", run, name(r.PolicyName))
}

func policyNames(r *evidence.Result) string {
	var names []string
	for _, other := range compared(r) {
		names = append(names, name(other.PolicyName))
	}
	return cmp.Or(strings.Join(names, ", "), r.PolicyName)
}

func targets(all []string) string {
	if len(all) == 0 {
		return ""
	}
	text := clip(all[0], 2*nameLength)
	if len(all) > 1 {
		text += " and " + counted(len(all)-1, "other target")
	}
	return text
}

// summary is the result's own, after the expectation that failed and before a
// warning if it covers only part of the run.
func summary(r *evidence.Result) string {
	var unmet, partial string
	failed := slices.DeleteFunc(slices.Clone(r.Checks), func(c evidence.Check) bool { return c.Outcome != evidence.Failed })
	if r.Mode == evidence.Simulation && r.Tuning == nil && len(failed) > 0 {
		unmet = "The expectation on " + subject(failed[0].Name, failed[0].Rule) + " is not met: " + clip(failed[0].Detail, cellLength) + "."
		if len(failed) > 1 {
			unmet += " In all, " + number(len(failed)) + " are not."
		}
	}
	if r.Partial {
		partial = "(Partial: the run was stopped before its end.)"
	}
	return join(" ", unmet, prose(r.Summary), partial)
}
