package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/limitrig/limitrig/reference/evidence"
)

// maxResultMB is far above any real result, whose size does not grow with the
// run. It is no higher because a list of empty objects takes some seventy times
// its size in memory.
const maxResultMB = 16

// Read reads a result that JSON wrote, in UTF-8 or, as PowerShell saves it, UTF-16.
// It refuses input over 16 MB, input that is not the result of a simulation,
// an attack or a lint, and a version newer than evidence.Version. Unknown fields are
// ignored. Every writer can render what it returns.
//
// An error about the content is one Plain line, for the caller to prefix with
// the name of the file.
func Read(r io.Reader) (*evidence.Result, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxResultMB<<20+1))
	if err != nil {
		return nil, fmt.Errorf("reading the result: %w", err)
	}
	if len(data) > maxResultMB<<20 {
		return nil, notAResult("it is larger than %d MB", maxResultMB)
	}
	if err := checkVersion(data); err != nil {
		return nil, err
	}
	var result evidence.Result
	if err := json.Unmarshal(data, &result); err != nil {
		return nil, explain(data, err)
	}
	if err := checkWords(&result); err != nil {
		return nil, err
	}
	return &result, nil
}

// checkVersion looks at the version alone, since a newer one may have retyped
// any other field.
func checkVersion(data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return notAResult("it is empty")
	}
	var head struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return explain(data, err)
	case head.Version < 1:
		return notAResult(`it has no "version" of 1 or more`)
	case head.Version > evidence.Version:
		return fmt.Errorf("the result has version %d, and this limitrig reads up to version %d; upgrade limitrig",
			head.Version, evidence.Version)
	}
	return nil
}

func checkWords(r *evidence.Result) error {
	if r.Mode == "discover" {
		return errors.New("what discover finds is a policy, and has no report; save it with discover -o, and give that file to lint or attack with --report")
	}
	if r.Mode != evidence.Simulation && r.Mode != evidence.Attack && r.Mode != evidence.Lint {
		return notAResult(`"mode" is %.64q, not sim, attack or lint`, r.Mode)
	}
	switch r.Verdict {
	case "", evidence.Pass, evidence.Fail, evidence.Inconclusive:
		return nil
	default:
		return notAResult(`"verdict" is %.64q, not pass, fail or inconclusive`, r.Verdict)
	}
}

// explain rewords an error of encoding/json, and gives its place in data.
func explain(data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return notAResult("%s: %s", place(data, syntax.Offset), prose(syntax.Error()))
	}
	if date, ok := errors.AsType[*time.ParseError](err); ok {
		return notAResult(`"start" is %.64q, not a time such as 2026-01-31T12:00:00Z`, date.Value)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return notAResult("%s", clip(err.Error(), cellLength))
	case mismatch.Field == "":
		return notAResult("it is a JSON %s, not an object", name(mismatch.Value))
	default:
		return notAResult(`%s: "%s" cannot hold this %s`, place(data, mismatch.Offset), name(mismatch.Field), name(mismatch.Value))
	}
}

// place locates the last of the first offset bytes of data.
func place(data []byte, offset int64) string {
	before := data[:max(0, min(int(offset), len(data))-1)]
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n'))
}

func notAResult(format string, args ...any) error {
	return fmt.Errorf("not a limitrig result: %s; give a file that sim, tune, lint, attack or check wrote with --json",
		fmt.Sprintf(format, args...))
}
