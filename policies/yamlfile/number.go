package yamlfile

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var grouped = regexp.MustCompile(`^([1-9]\d{0,2}(?:(?:,\d{3})+|(?:_\d{3})+))([^\d,_].*)?$`)

// Ungroup drops the thousands separators of the number that text begins with.
func Ungroup(text string) string {
	if !strings.ContainsAny(text, ",_") {
		return text
	}
	if parts := grouped.FindStringSubmatch(text); parts != nil {
		return strings.NewReplacer(",", "", "_", "").Replace(parts[1]) + parts[2]
	}
	return text
}

// ParseWhole reads a whole number that is not negative, with or without
// thousands separators.
func ParseWhole(text string) (int64, error) {
	whole, err := strconv.ParseInt(Ungroup(strings.TrimSpace(text)), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errors.New("is too large; write a smaller number")
	case err != nil:
		return 0, errors.New("is not a whole number; write digits only, such as 60")
	case whole < 0:
		return 0, errors.New("is negative; write 0 or more")
	}
	return whole, nil
}
