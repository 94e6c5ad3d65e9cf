package send

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/limitrig/limitrig/reference/evidence"
)

// A Failure is the kind of reason why no response came, or why the body of a success
// did not end. It is empty otherwise.
type Failure string

// The failures.
const (
	Timeout   Failure = "timeout"
	Refused   Failure = "refused"
	Reset     Failure = "reset"
	TLS       Failure = "tls"
	DNS       Failure = "dns"
	Malformed Failure = "malformed"
	// Truncated is a success whose connection ended before its body did.
	Truncated Failure = "truncated"
	// Local is this machine running out of files or ports.
	Local Failure = "local"
	Other Failure = "other"
	// Interrupted is the run ending first.
	Interrupted Failure = "interrupted"
)

// Failures lists those that a run may count as errors.
var Failures = []Failure{Timeout, Refused, Reset, TLS, DNS, Malformed, Truncated, Local, Other}

var errTooLong = errors.New("the headers exceeded the limit")

// The texts of the failures that have only one.
const (
	timeoutText     = "no answer in time"
	interruptedText = "the run stopped first"
)

// FailureOf tells, as far as it can, the kind of an exchange's Error.
func FailureOf(text string) Failure {
	switch {
	case text == timeoutText:
		return Timeout
	case text == interruptedText:
		return Interrupted
	case strings.HasSuffix(text, syscall.ECONNREFUSED.Error()):
		return Refused
	}
	return Other
}

// FailureNamed returns Other for a name that it does not know.
func FailureNamed(name string) Failure {
	if i := slices.Index(Failures, Failure(name)); i >= 0 {
		return Failures[i]
	} else if Failure(name) == Interrupted {
		return Interrupted
	}
	return Other
}

// cutOff says what became of a success whose body ended in err.
func cutOff(run context.Context, err error) Failure {
	switch {
	case err == nil:
		return ""
	case run.Err() != nil:
		return Interrupted
	case classify(err) == Timeout:
		return Timeout
	}
	return Truncated
}

// fail notes an error in the exchange. run is the context that ends with the run.
func fail(run context.Context, x *evidence.Exchange, err error) Failure {
	kind := classify(err)
	if run.Err() != nil {
		kind = Interrupted
	}
	switch kind {
	case Timeout:
		x.Error = timeoutText
	case Interrupted:
		x.Error = interruptedText
	case Malformed: // Its text would quote the target, in a form that may hide a secret from scrubbing.
		x.Error = "the answer is not HTTP, or its headers are malformed or too long"
	default:
		x.Error = err.Error()
	}
	if _, unknown := errors.AsType[*tls.CertificateVerificationError](err); unknown {
		x.Error += "; if a private authority signed it, pass --ca"
	}
	return kind
}

func classify(err error) Failure {
	is := func(targets ...error) (found bool) {
		for _, target := range targets {
			found = found || errors.Is(err, target)
		}
		return found
	}
	// Neither net/http nor crypto/tls gives these errors a type.
	says := func(texts ...string) (found bool) {
		for _, text := range texts {
			found = found || strings.Contains(err.Error(), text)
		}
		return found
	}
	_, lookup := errors.AsType[*net.DNSError](err)
	switch {
	case is(syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.ENOBUFS):
		return Local
	case lookup:
		return DNS
	case is(context.DeadlineExceeded, os.ErrDeadlineExceeded):
		return Timeout
	case is(syscall.ECONNREFUSED):
		return Refused
	case says("malformed", "exceeded", "Content-Length", "transfer encoding", "invalid header", "too many 1xx", "bad trailer"):
		return Malformed
	case says("tls: "):
		return TLS
	case is(io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE, errResent), says("server closed", "stream error", "GOAWAY"):
		return Reset
	}
	return Other
}
