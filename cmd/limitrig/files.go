package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

// checkWritable finds, before a run, that the file which a flag names could not be
// written after it, or is among those taken. An empty path names none.
func checkWritable(flag, path string, taken []string) error {
	if path == "" {
		return nil
	}
	err := tryWriting(path, taken)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot be written (%w); create its folder, or choose another path", failure.Err)
	}
	if err != nil {
		return fmt.Errorf("--%s: %s %w", flag, path, err)
	}
	return nil
}

func tryWriting(path string, taken []string) error {
	info, err := os.Stat(path)
	exists, target := err == nil, destination(path)
	same := func(other string) bool {
		known, _ := os.Stat(other)
		return other != "" && (destination(other) == target || os.SameFile(info, known))
	}
	switch {
	case strings.HasPrefix(path, "-"):
		return errors.New("is no name for a file; put one after the flag")
	case !exists && !errors.Is(err, fs.ErrNotExist):
		return err
	case exists && info.IsDir() || os.IsPathSeparator(path[len(path)-1]):
		return errors.New("is a folder; name a file in it")
	case isStream(path):
		return nil
	case slices.ContainsFunc(taken, same) || isRedirected(os.Stdin, info) || isRedirected(os.Stdout, info):
		return errors.New("is also read or written by this run; choose another name")
	case exists && info.Mode().Perm()&0o222 == 0:
		return errors.New("is read-only; choose another name")
	}
	trial, err := os.CreateTemp(filepath.Dir(target), ".limitrig")
	if err != nil {
		return err
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

func isRedirected(stream *os.File, to fs.FileInfo) bool {
	info, _ := stream.Stat()
	return os.SameFile(info, to)
}

// isStream reports whether a path is a pipe, a device or an open descriptor, which is
// written through, as replacing it would break it.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/std") || filepath.Base(filepath.Dir(path)) == "fd")
}

// destination is the one spelling of the file that a path leads to, which need not exist.
func destination(path string) string {
	const mostLinks = 40
	for range mostLinks {
		dir, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(dir + "."); err == nil {
			path = filepath.Join(resolved, name)
		}
		link, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(link) {
			link = filepath.Join(filepath.Dir(path), link)
		}
		path = link
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// writeWhole leaves the file either complete or as it was.
func writeWhole(path string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if isStream(path) {
		return os.WriteFile(path, content.Bytes(), 0o644)
	}
	if err := maybe.WriteFile(destination(path), content.Bytes(), 0o644); err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	return nil
}

// streamWhole is writeWhole for what is too large for memory. It grows under another name.
func streamWhole(path string, write func(io.Writer) error) error {
	growing := path
	if !isStream(path) {
		path = destination(path)
		growing = fmt.Sprintf("%s.%d.partial", path, os.Getpid())
		defer os.Remove(growing)
	}
	file, err := os.Create(growing)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil || growing == path {
		return err
	}
	return os.Rename(growing, path)
}
