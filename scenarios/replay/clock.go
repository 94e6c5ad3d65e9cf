package replay

import (
	"regexp"
	"strings"
	"time"
)

// A clock reads timestamps. The date and the zone seldom change from one line to
// the next, so it keeps the last of them and reads only the time of day afresh.
type clock struct {
	zone  *time.Location
	order DateOrder

	day
	days map[[2]string]day
}

// A day is what the text around a time of day says.
type day struct {
	date, suffix string
	valid        bool
	// midnight is in seconds as if the zone were UTC. If the date reads two ways it
	// is the day-first one, and other is the month-first one; or else they are equal.
	midnight, other int64
	// shows is the order that this date proves.
	shows DateOrder
	// offset is in seconds east of UTC, and holds if zoned.
	offset        int64
	zoned, am, pm bool
}

// A stamp is an instant in microseconds, and what reading the month first adds.
type stamp struct {
	time, swap int64
	shows      DateOrder
}

func (c *clock) read(text string) (stamp, bool) {
	colon := strings.IndexByte(text, ':')
	if colon < 0 {
		return c.readNumber(text)
	}
	start := colon
	for start > 0 && isDigit(text[start-1]) {
		start--
	}
	if colon-start == 4 { // 17/May/2015:10:05:03
		start = colon + 1
	}
	hour, rest := digits(text[start:])
	if len(text)-start-len(rest) > 2 {
		return stamp{}, false
	}
	minute, rest, ok := sixtieths(rest)
	seconds, rest, _ := sixtieths(rest)
	micros, rest := fraction(rest)
	if text[:start] != c.date || rest != c.suffix {
		c.turnTo(text[:start], rest)
	}
	d := &c.day
	if d.am && hour == 12 {
		hour = 0
	} else if d.pm && hour < 12 {
		hour += 12
	}
	seconds += hour*3600 + minute*60
	s := stamp{time: c.instant(d.midnight+seconds)*second + micros, shows: d.shows}
	if d.other != d.midnight {
		s.swap = c.instant(d.other+seconds)*second + micros - s.time
	}
	return s, ok && d.valid && hour < 24
}

// ParseInstant reads a date and a time of day that state their zone, and that read
// only one way. It returns them in UTC.
func ParseInstant(text string) (time.Time, bool) {
	var c clock
	at, ok := c.read(text)
	return time.UnixMicro(at.time).UTC(), ok && c.zoned && at.swap == 0
}

// turnTo changes the day. Days are remembered, for logs that jump between them.
func (c *clock) turnTo(date, suffix string) {
	const most, longest = 4096, 64
	var found bool
	if c.day, found = c.days[[2]string{date, suffix}]; found || len(date)+len(suffix) > longest {
		return
	}
	if c.days == nil || len(c.days) == most {
		c.days = map[[2]string]day{}
	}
	c.day = c.readDay(date, suffix)
	c.date, c.suffix = strings.Clone(date), strings.Clone(suffix)
	c.days[[2]string{c.date, c.suffix}] = c.day
}

// instant converts seconds on the wall clock to seconds since the epoch.
func (c *clock) instant(wall int64) int64 {
	if c.zoned || c.zone == nil {
		return wall - c.offset
	}
	return time.Date(1970, 1, 1+int(wall/86400), 0, 0, int(wall%86400), 0, c.zone).Unix()
}

var compactTime = regexp.MustCompile(`^((?:19|20)\d{6})[T _]?(\d\d)(\d\d)(\d\d(?:\D.*)?)$`)

// readNumber reads a time since the epoch, whose size shows its unit.
func (c *clock) readNumber(text string) (stamp, bool) {
	whole, rest := digits(text)
	length := len(text) - len(rest)
	micros, rest := fraction(rest)
	var t int64
	switch length {
	case 9, 10:
		t = whole*second + micros
	case 12, 13:
		t = whole*1000 + micros/1000
	case 15, 16:
		t = whole
	case 18, 19:
		t = whole / 1000
	case 8, 14:
		if m := compactTime.FindStringSubmatch(text); m != nil {
			return c.read(m[1] + " " + m[2] + ":" + m[3] + ":" + m[4])
		}
	}
	return stamp{time: t}, t > 0 && rest == ""
}

func digits(text string) (n int64, rest string) {
	i := 0
	for ; i < len(text) && isDigit(text[i]); i++ {
		n = n*10 + int64(text[i]-'0')
	}
	return n, text[i:]
}

// sixtieths reads a colon and minutes or seconds, a leap second included.
func sixtieths(text string) (n int64, rest string, ok bool) {
	if len(text) < 3 || text[0] != ':' || text[1]-'0' > 6 || !isDigit(text[2]) {
		return 0, text, false
	}
	if n = int64(text[1]-'0')*10 + int64(text[2]-'0'); n > 60 {
		return 0, text, false
	}
	return n, text[3:], true
}

// fraction reads a decimal point or comma and its digits, as millionths.
func fraction(text string) (millionths int64, rest string) {
	if len(text) < 2 || text[0] != '.' && text[0] != ',' || !isDigit(text[1]) {
		return 0, text
	}
	i := 1
	for unit := int64(second / 10); i < len(text) && isDigit(text[i]); i, unit = i+1, unit/10 {
		millionths += unit * int64(text[i]-'0')
	}
	return millionths, text[i:]
}

var (
	// The parts are AM or PM, an offset, the name of a zone, and a year as date(1)
	// writes it.
	afterTime = regexp.MustCompile(`(?i)^[\s\x{202f}]*([ap]m)?\s*(?:(?:UTC|GMT)?([+-]\d\d(?::?\d\d)?))?\s*([a-z]{1,5})?( \d{4})?\]?$`)
	dateNoise = regexp.MustCompile(`(?i)^\[?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)?|(\d)(?:st|nd|rd|th|t)\b|\bat\b|[-/.,:_@]`)
	dottedDay = regexp.MustCompile(`^\d\d?\. ?\d\d?\.`)
)

func (c *clock) readDay(date, suffix string) day {
	after := afterTime.FindStringSubmatch(suffix)
	if after == nil {
		return day{}
	}
	order := c.order
	if order == "" && dottedDay.MatchString(date) { // Nobody puts the month first with dots.
		order = DayFirst
	}
	d := readDate(strings.Join(strings.Fields(dateNoise.ReplaceAllString(date, "$1 ")+after[4]), " "), order)
	d.am, d.pm = strings.EqualFold(after[1], "am"), strings.EqualFold(after[1], "pm")
	offset, name := after[2], strings.ToUpper(after[3])
	d.zoned = offset != "" || name != ""
	switch {
	case offset != "":
		t, ok := parseAny(offset, "-0700", "-07:00", "-07")
		_, east := t.Zone()
		d.offset, d.valid = int64(east), d.valid && ok
	case name == "" || name == "Z" || name == "UTC" || name == "GMT":
	case c.zone == nil: // Abbreviations mean different things in different places.
		d.valid = false
	default:
		t, err := time.ParseInLocation(time.DateOnly+" MST", time.Unix(d.midnight, 0).UTC().Format(time.DateOnly)+" "+name, c.zone)
		d.offset, d.valid = d.midnight-t.Unix(), d.valid && err == nil && t.Location() == c.zone
	}
	return d
}

// readDate reads a date whose parts are set apart by single spaces.
func readDate(date string, order DateOrder) day {
	on := func(t, other time.Time, shows DateOrder) day {
		return day{valid: t.Year() > 1970 && t.Year() < 2300, midnight: t.Unix(), other: other.Unix(), shows: shows}
	}
	if t, ok := parseAny(date, "2006 1 2", "2 Jan 2006", "Jan 2 2006", "2 January 2006", "January 2 2006", "2006 Jan 2", "2 Jan 06", "20060102"); ok {
		return on(t, t, "")
	}
	dayFirst, dayFits := parseAny(date, "2 1 2006", "2 1 06")
	monthFirst, monthFits := parseAny(date, "1 2 2006", "1 2 06")
	dayFits, monthFits = dayFits && order != MonthFirst, monthFits && order != DayFirst
	switch {
	case dayFits && monthFits:
		return on(dayFirst, monthFirst, "")
	case dayFits:
		return on(dayFirst, dayFirst, DayFirst)
	case monthFits:
		return on(monthFirst, monthFirst, MonthFirst)
	}
	return day{}
}

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
