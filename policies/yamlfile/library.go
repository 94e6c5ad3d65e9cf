package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Library resolves references to one kind of file: the name of a built-in, or
// a path.
type Library struct {
	// Kind names the files in messages: "policy".
	Kind string
	// Builtin holds NAME.yaml for each built-in.
	Builtin fs.FS
}

// A Source is the text of a file.
type Source struct {
	// File is the path, or NAME.yaml for a built-in.
	File    string
	Data    []byte
	Builtin bool
	// Secret says that the file holds secrets, so that errors quote none of it.
	Secret bool
	// Example is a short file of this kind, for when the text is nothing like one.
	Example string
}

// Names lists the built-ins in order.
func (l Library) Names() []string {
	names, _ := fs.Glob(l.Builtin, "*.yaml") // Fails only for a malformed pattern.
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	slices.Sort(names)
	return names
}

// Open returns the built-in that ref names, or else the file at that path. A
// relative path is taken from the folder dir.
func (l Library) Open(ref, dir string) (Source, error) {
	if slices.Contains(l.Names(), ref) {
		data, err := fs.ReadFile(l.Builtin, ref+".yaml")
		return Source{File: ref + ".yaml", Data: data, Builtin: true}, err
	}
	path := ref
	if !filepath.IsAbs(ref) {
		path = filepath.Join(dir, ref)
	}
	data, err := ReadFile(path, MaxBytes)
	switch {
	case errors.Is(err, os.ErrNotExist) && strings.ContainsAny(ref, `./\`):
		err = fmt.Errorf("there is no %s file %s; check the path, or see the built-ins with limitrig list", l.Kind, Quote(path))
	case errors.Is(err, os.ErrNotExist):
		err = fmt.Errorf("%s is neither a built-in %s nor a file; %s", Quote(ref), l.Kind, Suggest(ref, l.Names()))
	}
	return Source{File: path, Data: data}, err
}

// ReadFile returns the bytes of a file that has at most so many.
func ReadFile(path string, most int) ([]byte, error) {
	var data []byte
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, int64(most)+1))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w; give the path of a file that can be read", path, failure.Err)
	}
	if len(data) > most {
		return nil, fmt.Errorf("%s: the file is larger than %d MB; check that it is the one you meant", path, most>>20)
	}
	return data, err
}

// Dir is the folder that paths in the file are taken from.
func (s Source) Dir() string { return filepath.Dir(s.File) }

// Stem is the file's name without folder and extension.
func (s Source) Stem() string {
	return strings.TrimSuffix(filepath.Base(s.File), filepath.Ext(s.File))
}

// Parse reads the source, which must be a map of a version no later than this.
func (s Source) Parse(version int64) (*Node, error) {
	root, err := s.parse()
	model := cmp.Or(s.Example, "one that limitrig show prints")
	switch {
	case err != nil:
		return nil, err
	case root.Kind == Null:
		return nil, root.Errorf("the file is empty; start from %s", model)
	case root.Kind != Map:
		return nil, root.Errorf("the file does not hold key: value lines; start from %s", model)
	}
	// Before any key is judged: a later format has keys that this one lacks.
	if n := root.Get("version"); n != nil {
		var written int64
		if err := n.Decode(&written); err != nil {
			return nil, err
		}
		if written < 1 || written > version {
			return nil, n.Invalid("is not a format that this limitrig reads; write %d, or upgrade limitrig", version)
		}
	}
	return root, nil
}
