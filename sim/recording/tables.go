package recording

import (
	"runtime"
	"strings"
	"sync"
)

// A pile is a list that grows without copying.
type pile[T any] struct {
	chunks [][]T
	size   int
}

const chunk = 1024

func (p *pile[T]) add(item T) {
	if p.size%chunk == 0 {
		p.chunks = append(p.chunks, make([]T, chunk))
	}
	p.size++
	*p.at(p.size - 1) = item
}

func (p *pile[T]) at(i int) *T { return &p.chunks[i/chunk][i%chunk] }

// inParallel visits every item, on all cores.
func (p *pile[T]) inParallel(visit func(i int, item *T)) {
	var workers sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for core := range cores {
		workers.Go(func() {
			for i := p.size * core / cores; i < p.size*(core+1)/cores; i++ {
				visit(i, p.at(i))
			}
		})
	}
	workers.Wait()
}

// definitions holds all that a file defines, and which of it each ID now names.
type definitions[T any] struct {
	pile[T]
	byID []int32
}

func (d *definitions[T]) define(id int, item T) error {
	switch {
	case d.size >= mostExchanges:
		return errTooMany
	case id < 0 || id > len(d.byID):
		return damaged("the id %d skips the next, %d", id, len(d.byID))
	case id == len(d.byID):
		d.byID = append(d.byID, 0)
	}
	d.byID[id] = int32(d.size)
	d.add(item)
	return nil
}

// A numbering keeps one copy of each text.
type numbering struct {
	numbers map[string]int32
	texts   []string
}

// number keeps nothing of text, which may be part of a buffer.
func (n *numbering) number(text string) int32 {
	number, known := n.numbers[text]
	if !known {
		if n.numbers == nil {
			n.numbers = map[string]int32{}
		}
		number, n.texts = int32(len(n.texts)), append(n.texts, strings.Clone(text))
		n.numbers[n.texts[number]] = number
	}
	return number
}

func (n *numbering) keep(text string) string {
	number := n.number(text)
	return n.texts[number]
}
