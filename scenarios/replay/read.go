package replay

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/limitrig/limitrig/policies"
	"github.com/limitrig/limitrig/policies/yamlfile"
)

// Read reads the named logs, of any mix of formats, into one table. The name "-"
// is Options.Stdin.
//
// p says which attributes to look for and where requests carry them. The table
// serves any policy that differs from p only in its amounts and algorithms.
//
// Read returns the context's error as soon as that is done, even while input is
// stalled. Any other error is a fault of the input, and quotes no secret.
func Read(ctx context.Context, names []string, p *policies.Policy, options Options) (*Table, error) {
	fields, err := fieldsFor(p, options.Columns)
	if err != nil {
		return nil, err
	}
	if orders := options.Dates.Choices(); options.Dates != "" && !slices.Contains(orders, string(options.Dates)) {
		return nil, fmt.Errorf("--dates: %q is not an order; %s", options.Dates, yamlfile.Suggest(string(options.Dates), orders))
	}
	if err := checkNames(names); err != nil {
		return nil, err
	}
	j := &job{Options: options, policy: p, fields: fields, plans: slices.Sorted(maps.Keys(p.Plans)), table: &Table{likely: map[string][]string{}}}
	done := make(chan error, 1)
	go func() { done <- j.run(ctx, names) }()
	select {
	case <-ctx.Done():
	case err = <-done:
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return j.table, nil
}

// checkNames finds a log that is missing or repeated, before the others are read.
func checkNames(names []string) error {
	var seen []os.FileInfo
	for _, name := range names {
		info, err := os.Stat(name)
		if name == "-" {
			continue
		} else if failure, ok := errors.AsType[*fs.PathError](err); ok {
			return fmt.Errorf("%s: %w; give the path of a log, or - for standard input", name, failure.Err)
		}
		switch {
		case info.IsDir():
			return fmt.Errorf("%s is a folder; name the logs in it, as with %s", name, filepath.Join(name, "*"))
		case info.Mode().IsRegular() && slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }):
			return fmt.Errorf("%s is given twice, so its requests would count twice; name each log once", name)
		}
		seen = append(seen, info)
	}
	return nil
}

// A job is one call of Read.
type job struct {
	Options
	policy *policies.Policy
	fields []field
	plans  []string

	blocks          []*block // one for each goroutine
	table           *Table
	callers, routes interner
}

func (j *job) run(ctx context.Context, names []string) error {
	const mostUseful = 8 // Reading and interning take turns, so more would only wait.
	for range min(runtime.GOMAXPROCS(0)+1, mostUseful) {
		j.blocks = append(j.blocks, &block{job: j, buffer: make([]byte, blockSize)})
	}
	for _, name := range names {
		if err := j.readNamed(ctx, name); err != nil {
			return err
		}
	}
	if j.table.Len() == 0 {
		return fmt.Errorf("%s: there are no requests; give a log that has some", strings.Join(names, ", "))
	}
	if err := j.checkMapping(); err != nil {
		return err
	}
	j.callers.handles, j.routes.handles = nil, nil
	j.table.rows.sort(0)
	j.table.has = map[string]bool{}
	j.describeRoutes(j.table.has)
	j.describeCallers(j.table.has)
	return nil
}

// checkMapping catches a misspelt column in a format that has no header.
func (j *job) checkMapping() error {
	for i, f := range j.fields {
		supplies := func(file File) bool { return file.Columns[f.name] != "" }
		if f.mapped && i != forwardedField && !slices.ContainsFunc(j.table.Files, supplies) {
			return fmt.Errorf("--column %s: no line has a value for %s; check its spelling against the log", f.name, yamlfile.Quote(f.columns[0]))
		}
	}
	return nil
}

func (j *job) readNamed(ctx context.Context, name string) error {
	input := j.Stdin
	if name == "-" && input != nil {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		input = file
	}
	first := j.table.Len()
	file, err := j.readFile(ctx, input)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if j.Spread && file.WholeSeconds {
		j.table.rows.spread(first, rand.New(rand.NewPCG(j.Seed, uint64(len(j.table.Files)))))
	}
	file.Name = name
	j.table.Files = append(j.table.Files, file)
	return nil
}

// unpack turns a log's bytes into lines of UTF-8.
func unpack(input io.Reader) (lines io.Reader, har bool, err error) {
	buffered := bufio.NewReader(input)
	head, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	if bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, false, err
		}
		buffered = bufio.NewReader(unzipped)
		head, _ = buffered.Peek(buffered.Size()) // The next read meets the error again.
	}
	if len(head) > 0 && head[0] >= 0xef { // The decoder is too slow for text that has no mark.
		buffered = bufio.NewReader(transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)))
		head, _ = buffered.Peek(buffered.Size())
	}
	if har = harStart.Match(head); har || arrayStart.Match(head) {
		return newEntries(buffered, har, false), har, nil
	}
	if indentedStart.Match(head) {
		return newEntries(buffered, false, true), false, nil
	}
	return buffered, false, nil
}
