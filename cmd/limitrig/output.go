package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/limitrig/limitrig/reference/evidence"
	"github.com/limitrig/limitrig/report"
)

type writer func(io.Writer, *evidence.Result) error

// outputs says where a result goes.
type outputs struct {
	json  bool
	files []*outputFile
}

type outputFile struct {
	form
	path string
}

// A form is a kind of file that a result can be written as.
type form struct {
	flag, extension, usage string
	write                  writer
}

var forms = []form{
	{"report", ".html", "write a page with plots to this HTML `FILE`", report.HTML},
	{"junit", ".xml", "write the checks to this JUnit `FILE`", report.JUnit},
	{"markdown", ".md", "write a summary for a pull request to this Markdown `FILE`", report.Markdown},
	{"csv", ".csv", "write the tables and the plots' data to this CSV `FILE`", report.CSV},
	{"svg", ".svg", "draw the plots in this SVG `FILE`", report.SVG},
	{"png", ".png", "draw the plots in this PNG `FILE`", report.PNG},
}

func (o *outputs) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON instead of tables")
	for _, f := range forms {
		file := &outputFile{form: f}
		cmd.Flags().StringVar(&file.path, f.flag, "", f.usage)
		o.files = append(o.files, file)
	}
}

// check finds, before a run, a file that could not be written after it or that
// would replace one of its inputs.
func (o *outputs) check(inputs ...string) error {
	for _, file := range o.files {
		if file.path == "" {
			continue
		}
		for _, other := range forms {
			if other.flag != file.flag && strings.EqualFold(filepath.Ext(file.path), other.extension) {
				return fmt.Errorf("--%s: %s is named like another kind of file; pass it to --%s, or end it in %s", file.flag, file.path, other.flag, file.extension)
			}
		}
		if err := checkWritable(file.flag, file.path, inputs); err != nil {
			return err
		}
		inputs = append(inputs, file.path)
	}
	return nil
}

// deliver writes every output, and returns the exit status of the verdict.
func (o *outputs) deliver(cmd *cobra.Command, r *evidence.Result) error {
	var failures []error
	for _, file := range o.files {
		if file.path != "" {
			failures = append(failures, writeWhole(file.path, func(w io.Writer) error { return file.write(w, r) }))
		}
	}
	show := report.Terminal
	if o.json {
		show = report.JSON
	}
	if err := errors.Join(append(failures, show(cmd.OutOrStdout(), r))...); err != nil {
		return err
	}
	return statusOf(r)
}

func statusOf(r *evidence.Result) error {
	switch {
	case r.Verdict == evidence.Fail:
		return exitFailed
	case r.Verdict == evidence.Inconclusive || r.Partial:
		return exitInconclusive
	}
	return nil
}
