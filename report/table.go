package report

import (
	"slices"
	"strings"
)

// A table is rows of Plain text, ready for any format.
type table struct {
	Headings []heading
	Rows     [][]string
	// Rest remarks on the rows left out.
	Rest string
}

// A kind says how a column is laid out. It is also the column's CSS class.
type kind string

const (
	labelKind   kind = "label"
	numberKind  kind = "number"
	proseKind   kind = "prose"
	outcomeKind kind = "outcome"
	wireKind    kind = "wire"
)

type heading struct {
	Title string
	Kind  kind
}

// A column makes one cell of each row.
type column[T any] struct {
	title string
	kind  kind
	cell  func(T) string
	// wanted, if set, hides the column unless it holds for some row.
	wanted func(T) bool
}

func textColumn[T any](title string, k kind, cell func(T) string) column[T] {
	return column[T]{title, k, cell, func(item T) bool { return cell(item) != "" }}
}

func countColumn[T any](title string, count func(T) int64) column[T] {
	return column[T]{title: title, kind: numberKind, cell: func(item T) string { return number(count(item)) }}
}

// rareColumn is a countColumn that is hidden when every count is zero.
func rareColumn[T any](title string, count func(T) int64) column[T] {
	return countColumn(title, count).when(func(item T) bool { return count(item) != 0 })
}

func (c column[T]) when(wanted func(T) bool) column[T] {
	c.wanted = wanted
	return c
}

// tabulate makes a row of each of the first limit items, which noun names.
func tabulate[T any](items []T, limit int, noun string, columns ...column[T]) table {
	var t table
	items, t.Rest = first(items, limit, noun)
	t.Rows = make([][]string, len(items))
	for _, c := range columns {
		if c.wanted != nil && !slices.ContainsFunc(items, c.wanted) {
			continue
		}
		t.Headings = append(t.Headings, heading{c.title, c.kind})
		for i, item := range items {
			t.Rows[i] = append(t.Rows[i], clip(c.cell(item), cellLength))
		}
	}
	return t
}

func (t table) titles() []string {
	titles := make([]string, len(t.Headings))
	for i, h := range t.Headings {
		titles[i] = h.Title
	}
	return titles
}

// lines returns t aligned for a fixed-width font, or nothing if it has no rows.
func (t table) lines() []string {
	if len(t.Rows) == 0 {
		return nil
	}
	rows := append([][]string{t.titles()}, t.Rows...)
	widths := make([]int, len(t.Headings))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], columns(cell))
		}
	}
	var lines []string
	for _, row := range rows {
		lines = append(lines, t.line(row, widths))
	}
	return append(lines, t.Rest)
}

// line pads by hand because text/tabwriter cannot align only some columns right.
func (t table) line(row []string, widths []int) string {
	var b strings.Builder
	for i, cell := range row {
		if padding := strings.Repeat(" ", widths[i]-columns(cell)); t.Headings[i].Kind == numberKind {
			b.WriteString(padding + cell + "  ")
		} else {
			b.WriteString(cell + padding + "  ")
		}
	}
	return strings.TrimRight(b.String(), " ")
}
