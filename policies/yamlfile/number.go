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
	case err != nil && spelledOut(text) != "":
		return 0, errors.New("is not a whole number; write " + spelledOut(text))
	case err != nil:
		return 0, errors.New("is not a whole number; write digits only, such as 60")
	case whole < 0:
		return 0, errors.New("is negative; write 0 or more")
	}
	return whole, nil
}

var abbreviated = regexp.MustCompile(`^(\d{1,9})(?:\.(\d{1,3}))? ?([kKMB])$`)

// spelledOut returns the digits of such a number as 40k or 1.5M, or else "".
func spelledOut(text string) string {
	parts := abbreviated.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return ""
	}
	zeros := 3 * (1 + strings.Index("KMB", strings.ToUpper(parts[3])))
	return strings.TrimLeft(parts[1]+parts[2]+strings.Repeat("0", zeros-len(parts[2])), "0")
}
