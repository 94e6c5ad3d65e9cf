package scenarios

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // so that zones work where the system has none
)

// A Zone is a time zone. The zero value is UTC.
type Zone struct{ location *time.Location }

// UnmarshalText reads a name such as Europe/Paris, or an offset such as +02:00.
func (z *Zone) UnmarshalText(text []byte) (err error) {
	name := string(text)
	for _, layout := range []string{"Z07:00", "Z0700", "Z07", "UTC", "UTCZ07:00"} {
		if t, err := time.Parse(layout, strings.ToUpper(name)); err == nil {
			_, offset := t.Zone()
			z.location = time.FixedZone(name, offset)
			return nil
		}
	}
	if z.location, err = time.LoadLocation(name); err != nil {
		return errors.New("is not a time zone; write one such as Europe/Paris, with its capitals, or UTC or +02:00")
	}
	return nil
}
