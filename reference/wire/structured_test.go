package wire_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestIETFFieldsAreReadAsRFC9651Says(t *testing.T) {
	const means, invalid = "a remaining=5 reset=2000000", "is not a structured field, as RFC 9651 defines it"
	for _, c := range []struct{ header, lines, means, problem string }{
		{draft8, `"a";r=5;t=2`, means, "<nil>"},
		{draft8, `"a";  t=2; pk=:cGs=:; r=5`, means, "<nil>"},
		{draft8, `"a";r=9;t=2;r=5`, means, "<nil>"}, // The last of a name counts.
		{draft8, `"a";r=005;t=2;flag;on=@1;note="\";r=1, \\"`, means, "<nil>"},
		{draft8, "\"a\";r=5;t=2\t,\t\"b\";r=1;t=0\n\"c\";r=2;t=0", means + " | b remaining=1 reset=0 | c remaining=2 reset=0", "<nil>"},
		{draft8, `"a" ;r=5;t=2`, means, invalid},
		{draft8, `"a";r=5;t=2,`, means, invalid},
		{draft8, `"a";r=5;t=2;`, means, invalid},
		{draft8, `"a";r=5;t=2;Key=1`, means, invalid},
		{draft8, `"a";r=5;t=2;pk=:?:`, means, invalid},
		{draft8, `"a";r=5.0;t=2`, means, "is not a whole number"},
		{draft8, `"a";r="5";t=2`, "a reset=2000000", "cannot be read"},
		{draft8, strings.Repeat(`"a";r=5;t=2,`, 2) + `"a";r=5;t=2`, "", "is sent more than once"},
		{draft7, "limit=9;x=1\nreset=5,\tremaining=3, other=(1 2)", "limit=9 remaining=3 reset=5000000", "<nil>"},
		{draft7, "limit=9, remaining=3,, reset=5", "limit=9 remaining=3 reset=5000000", invalid},
		{`"{remaining} of {limit}"`, "3 of 9", "remaining=3 limit=9", "<nil>"}, // The policy's own form is none.
	} {
		format, _, _ := refusal(t, "headers: {RateLimit: "+c.header+"}", "/")
		statements, err := format.Headers[0].Parse(strings.Split(c.lines, "\n"))
		if summary(statements) != c.means || fmt.Sprint(err) != c.problem {
			t.Errorf("%q means %q (%v), want %q (%s)", c.lines, summary(statements), err, c.means, c.problem)
		}
	}
}
