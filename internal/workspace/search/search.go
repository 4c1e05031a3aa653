// Package search finds the lines of files that match a pattern, on all cores.
package search

import (
	"context"
	"iter"
	"regexp"
	"runtime"
	"sync"
)

// Query says what to find.
type Query struct {
	Pattern *regexp.Regexp
	// Multiline matches the pattern against whole files, and not against each line.
	Multiline bool
	// Before and After count the lines of context around a match.
	Before, After int
	// Most is how many matches of one file are wanted. Those before Skip are only counted.
	Skip, Most int
}

// Line is a line of a file, cut to a part around its match if it is long.
type Line struct {
	Number  int
	Text    string
	IsMatch bool
}

// Match is a match with the context that no earlier match has shown.
type Match []Line

// File is a file that has matches, or that could not be searched.
type File struct {
	Path    string
	Count   int // of its matches, up to Query.Most
	Matches []Match
	Err     error
}

// batchSize is enough files to make the cost of handing them to a worker small.
const batchSize = 64

type batch struct {
	paths []string
	found chan []File
}

// Run searches files, and yields what it finds in their order. It works only a little ahead of its reader.
// It has finished with paths when it returns.
func (q Query) Run(ctx context.Context, paths iter.Seq[string]) iter.Seq[File] {
	return func(yield func(File) bool) {
		var group sync.WaitGroup
		defer group.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		workers := runtime.GOMAXPROCS(0)
		todo, inOrder := make(chan batch, 4*workers), make(chan batch, 4*workers)
		group.Go(func() { divide(ctx, paths, todo, inOrder) })
		filter := newFilter(q.Pattern)
		for range workers {
			group.Go(func() {
				s := newSearcher(q, filter)
				for next := range todo {
					next.found <- s.searchAll(ctx, next.paths)
				}
			})
		}
		for next := range inOrder {
			for _, file := range <-next.found {
				if !yield(file) {
					return
				}
			}
		}
	}
}

// divide sends each batch to the workers, and to the reader that waits for it.
func divide(ctx context.Context, paths iter.Seq[string], todo, inOrder chan<- batch) {
	defer close(todo)
	defer close(inOrder)
	var gathered []string
	send := func() {
		next := batch{paths: gathered, found: make(chan []File, 1)}
		gathered = make([]string, 0, batchSize)
		todo <- next
		select {
		case inOrder <- next:
		case <-ctx.Done():
		}
	}
	for path := range paths {
		if ctx.Err() != nil {
			return
		}
		if gathered = append(gathered, path); len(gathered) == batchSize {
			send()
		}
	}
	send()
}
