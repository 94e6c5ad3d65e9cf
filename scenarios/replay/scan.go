package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
)

// A scan reads one log. Its goroutines take turns to cut a block, parse their
// blocks at once, and commit them in the order that they were cut.
type scan struct {
	*job
	format *format

	cutting sync.Mutex
	input   io.Reader
	ended   bool
	// carry has been read and is in no block yet.
	carry []byte
	// skip is the number of title and header lines that the next block begins with.
	skip int
	// committed is closed when the last block that was cut has been committed.
	committed chan struct{}

	// first is the number of rows that earlier logs gave.
	first int
	account
	swaps []swap
}

// A swap is what to add to some rows if their dates prove to have the month first.
type swap struct {
	from, to int
	by       int64
}

func (j *job) readFile(ctx context.Context, input io.Reader) (File, error) {
	lines, har, err := unpack(input)
	if err != nil {
		return File{}, err
	}
	s := &scan{job: j, input: lines, first: j.table.Len(), committed: make(chan struct{}), account: account{found: make([]string, len(j.fields))}}
	close(s.committed)
	head, err := s.fill(j.blocks[0].buffer)
	if s.carry = []byte(head); err != nil || s.ended && strings.TrimSpace(head) == "" {
		return File{Format: "empty"}, err
	}
	head = strings.Clone(head)
	if s.format, err = j.detect(head); err != nil {
		return File{}, err
	}
	if s.skip = s.format.skip; har {
		s.format.name = "HAR"
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var workers sync.WaitGroup
	for _, b := range j.blocks {
		workers.Go(func() { s.work(ctx, stop, b) })
	}
	workers.Wait()
	if err := context.Cause(ctx); err != nil {
		return File{}, err
	}
	j.noteLikely(s.format, head, s.found)
	return s.finish()
}

func (s *scan) work(ctx context.Context, stop context.CancelCauseFunc, b *block) {
	b.use(s.format)
	for more := true; more && ctx.Err() == nil; {
		s.cutting.Lock()
		text, err := s.cut(b.buffer)
		skip, previous, done := s.skip, s.committed, make(chan struct{})
		s.skip, s.committed, more = 0, done, !s.ended
		s.cutting.Unlock()

		lineErr := b.parse(text, skip)
		<-previous
		s.commit(b)
		if lineErr != nil {
			stop(fmt.Errorf("line %d: %w", s.lines, lineErr))
		} else if err = cmp.Or(err, s.checkSize()); err != nil {
			stop(err)
		}
		close(done)
	}
}

// fill returns what was carried and as much more as the buffer holds.
func (s *scan) fill(buffer []byte) (string, error) {
	n := copy(buffer, s.carry)
	s.carry = s.carry[:0]
	for n < len(buffer) && !s.ended { // io.ReadFull would take a cut-off gzip file for a whole one.
		more, err := s.input.Read(buffer[n:])
		n, s.ended = n+more, err != nil
		if err != nil && !errors.Is(err, io.EOF) {
			return "", fmt.Errorf("it cannot be read to its end: %w", err)
		}
	}
	return asString(buffer[:n]), nil
}

func (s *scan) cut(buffer []byte) (string, error) {
	text, err := s.fill(buffer)
	if s.ended {
		return text, err
	}
	if end := s.format.blockEnd(text); end > 0 { // Or else parse refuses the line as too long.
		s.carry, text = append(s.carry, text[end:]...), text[:end]
	}
	return text, nil
}

func (s *scan) commit(b *block) {
	rows, names, start := &s.table.rows, asString(b.names), int32(0)
	for _, r := range b.requests {
		if r.swap != 0 {
			s.noteSwap(rows.len, r.swap)
		}
		rows.add(Row{r.time, s.callers.handle(names[start:r.callerEnd]), s.routes.handle(names[r.callerEnd:r.routeEnd])})
		start = r.routeEnd
	}
	s.add(&b.account)
}

// Limits on what is read, far above real use. They stop a small archive that unpacks
// without end.
const (
	maxRequests = 500_000_000
	maxNames    = 1 << 30    // bytes of distinct callers, and of distinct paths
	maxIdle     = 10_000_000 // lines without a request, beyond ten for each with one
)

func (s *scan) checkSize() error {
	switch requests := s.table.Len() - s.first; {
	case s.table.Len() > maxRequests:
		return fmt.Errorf("the logs hold more than the limit of %d million requests; replay a part of them", maxRequests/1_000_000)
	case max(s.callers.size, s.routes.size) > maxNames:
		return fmt.Errorf("the distinct callers or paths take more than the limit of %d GiB; replay a part of the logs", maxNames>>30)
	case s.lines-requests > maxIdle+10*requests:
		return cmp.Or(s.check(requests, s.format.name), fmt.Errorf("only %d of its first %d lines are requests; leave out the others, as with grep", requests, s.lines))
	}
	return nil
}

func (s *scan) noteSwap(row int, by int64) {
	if last := len(s.swaps) - 1; last >= 0 && s.swaps[last].to == row && s.swaps[last].by == by {
		s.swaps[last].to++
	} else {
		s.swaps = append(s.swaps, swap{row, row + 1, by})
	}
}

func (s *scan) finish() (File, error) {
	requests := s.table.Len() - s.first
	if s.monthFirst.line > 0 {
		for _, swap := range s.swaps {
			for i := swap.from; i < swap.to; i++ {
				s.table.rows.at(i).Time += swap.by
			}
		}
	}
	file := File{
		Format: s.format.name, Columns: map[string]string{}, Problems: s.problems,
		Requests: requests, Unreadable: s.unreadable, Skipped: s.skipped, WholeSeconds: requests > 0 && !s.fractions,
	}
	for i, column := range s.found {
		if column != "" {
			file.Columns[s.fields[i].name] = column
		}
	}
	return file, s.check(requests, s.format.name)
}
